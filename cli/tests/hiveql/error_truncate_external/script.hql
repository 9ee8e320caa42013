-- An external table cannot be truncated.
create external table t (id int) location '${hivevar:scratch}/t';
load data local inpath 'rows.txt' into table t;
select * from t;
truncate table t;
select 'not reached';
