-- Sampling on a column of an unbucketed table, and buckets inside partitions.
create table u (id int, seg string) row format delimited fields terminated by ',' tblproperties ('bucketing_version'='1');
load data local inpath 'u.csv' into table u;
select id from u tablesample (bucket 2 out of 3 on id) s order by id;
select s.id from u tablesample (bucket 1 out of 2 on seg) s where s.id > 4 order by id;
create table b (id int, seg string) partitioned by (dt string) clustered by (id) sorted by (id desc) into 4 buckets stored as orc tblproperties ('bucketing_version'='1');
insert overwrite table b partition (dt='d1') select * from u;
insert overwrite table b partition (dt='d2') select id + 100, seg from u where id < 5;
select id, dt from b tablesample (bucket 1 out of 4) order by id;
select id from b tablesample (bucket 2 out of 2 on id) x where dt = 'd2' order by id;
select x.id, u.seg from b tablesample (bucket 3 out of 8 on id) x join u on x.id = u.id order by id;
select id, seg from b where id in (3, 103) order by id;
alter table b not clustered;
insert into b partition (dt='d3') select * from u where id = 1;
select dt, count(*) from b group by dt order by dt;
