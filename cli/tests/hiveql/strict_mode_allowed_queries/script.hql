-- Queries that strict mode accepts: a partition filter, ORDER BY with LIMIT, and an equality join.
create table fact (id int, k int) partitioned by (dt string, hr int) row format delimited fields terminated by ',';
create table dim (k int, name string) row format delimited fields terminated by ',';
load data local inpath 'fact.csv' into table fact partition (dt='2024-01-01', hr=9);
load data local inpath 'fact.csv' into table fact partition (dt='2024-01-02', hr=10);
load data local inpath 'dim.csv' into table dim;
set hive.mapred.mode=strict;
select id, dt from fact where hr = 9 order by id desc limit 2;
select count(*) from fact where substr(dt, 1, 7) = '2024-01' and k = 1;
select f.id, d.name from fact f, dim d where f.k = d.k and f.dt between '2024-01-02' and '2024-01-31' order by id limit 10;
select count(*) from (select * from fact) t where t.dt in ('2024-01-01', '2030-01-01');
select name from dim where k = 2;
set hive.mapred.mode=nonstrict;
select count(*) from fact cross join dim;
