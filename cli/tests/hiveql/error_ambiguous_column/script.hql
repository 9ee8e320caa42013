-- A column that both sides of a join have must be qualified.
create table a (id int, x string);
create table b (id int, y string);
select count(*) from a;
select id, x, y from a join b on a.id = b.id;
select 'not reached';
