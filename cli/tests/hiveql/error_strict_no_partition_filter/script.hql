-- Strict mode refuses to scan a partitioned table without a partition filter.
create table log (id int) partitioned by (dt string);
load data local inpath 'rows.txt' into table log partition (dt='d1');
set hive.mapred.mode=strict;
select * from log where dt = 'd1' and id = 1;
select * from log where id = 1;
select 'not reached';
