-- A window function cannot be used in WHERE.
create table t (id int, g string);
select * from t;
select id from t where row_number() over (partition by g order by id) = 1;
select 'not reached';
