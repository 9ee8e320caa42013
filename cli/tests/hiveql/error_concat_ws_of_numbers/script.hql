-- concat_ws takes strings or arrays of strings, so collected numbers need a cast.
create table t (id int);
load data local inpath 'rows.txt' into table t;
select concat_ws(',', collect_list(cast(id as string))) from t;
select concat_ws(',', collect_list(id)) from t;
select 'not reached';
