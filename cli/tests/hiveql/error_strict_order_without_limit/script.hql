-- Strict mode refuses ORDER BY without LIMIT.
create table t (id int);
load data local inpath 'rows.txt' into table t;
set hive.mapred.mode=strict;
select id from t order by id limit 1;
select id from t order by id;
select 'not reached';
