-- LOAD takes a folder or a glob. Without LOCAL it moves the files away from their source.
create table hit (id int, url string) row format delimited fields terminated by '\t';
load data local inpath 'inbox' into table hit;
select * from hit order by id;
load data local inpath 'inbox/web-*.log' overwrite into table hit;
select * from hit order by id;
create external table landing (id int, url string) row format delimited fields terminated by '\t' location '${hivevar:scratch}/landing';
load data local inpath 'inbox/' into table landing;
create table kept (id int, url string) partitioned by (dt date) row format delimited fields terminated by '\t';
load data inpath '${hivevar:scratch}/landing/app-1.log' into table kept partition (dt='2024-01-01');
select 'left', id from landing order by id;
load data inpath '${hivevar:scratch}/landing/*' overwrite into table kept partition (dt='2024-01-02');
select 'left', count(*) from landing;
select id, url, dt, date_add(dt, 1) from kept order by id;
show partitions kept;
