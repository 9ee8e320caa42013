-- A view cannot be the target of a load.
create table t (id int);
create view v as select id from t;
show tables;
load data local inpath 'rows.txt' into table v;
select 'not reached';
