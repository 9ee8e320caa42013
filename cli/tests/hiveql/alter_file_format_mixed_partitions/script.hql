-- One table whose partitions are text, ORC and Parquet after its format changed twice.
create table visit (id int, page string, ms double) partitioned by (dt string) row format delimited fields terminated by ',';
load data local inpath 'visit.csv' into table visit partition (dt='d1');
alter table visit set fileformat parquet;
insert into visit partition (dt='d2') select id + 10, page, ms * 2 from visit where dt = 'd1';
alter table visit add partition (dt='d3');
alter table visit partition (dt='d3') set fileformat orc;
alter table visit set fileformat orc;
insert overwrite table visit partition (dt='d3') select id + 20, upper(page), ms from visit where dt = 'd1';
select * from visit order by id;
select dt, count(*), count(ms), max(page) from visit where id % 10 < 3 group by dt order by dt;
insert overwrite table visit partition (dt='d1') select id, page, 0 from visit where dt = 'd2';
select * from visit where dt = 'd1' order by id;
show partitions visit;
