-- Swapping a checked partition into a table, then compacting its small files.
create table stage (id int, v string) partitioned by (dt string) stored as orc;
create table live like stage;
insert into stage partition (dt='d1') values (1, 'a'), (2, 'b');
insert into stage partition (dt='d1') values (3, null);
insert into stage partition (dt='d2') values (4, 'd');
alter table live exchange partition (dt='d1') with table stage;
show partitions stage;
show partitions live;
select * from live order by id;
insert overwrite table live partition (dt='d1') select id, v from live where dt = 'd1' distribute by 1;
alter table live touch partition (dt='d1');
analyze table live partition (dt='d1') compute statistics;
select count(*), count(v), count(distinct input__file__name) from live;
