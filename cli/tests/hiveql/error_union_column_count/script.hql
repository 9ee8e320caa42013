-- Both sides of a UNION need the same number of columns.
create table t (id int, g string);
select 'before';
select id, g from t union all select id from t;
select 'not reached';
