-- A column may be widened, but not changed from string to int.
create table t (id int, qty string);
alter table t change id id bigint;
show columns in t;
alter table t change qty qty int;
select 'not reached';
