-- Correlated IN, subqueries in HAVING, and CTEs that shadow a table or are used twice.
create table pay (id int, dept string, amt int) row format delimited fields terminated by ',';
create table dept (name string, open boolean, cap int) row format delimited fields terminated by ',';
load data local inpath 'pay.csv' into table pay;
load data local inpath 'dept.csv' into table dept;
select p.id from pay p where p.amt in (select d.cap from dept d where d.name = p.dept) order by id;
select dept, sum(amt) from pay group by dept having sum(amt) in (select cap * 2 from dept) order by dept;
select p.id from pay p where p.amt > 10 and not exists (select * from dept d where d.name = p.dept and d.open) order by id;
select p.id from pay p where p.amt in (select max(q.amt) from pay q group by q.dept) order by id;
with s as (select dept, sum(amt) t from pay group by dept) select x.dept l, y.dept r from s x join s y on x.t = y.t where x.dept < y.dept;
with dept as (select id, amt * 2 amt from pay where id < 3) select * from dept order by id;
with q as (select id from pay) from q select max(id);
select z + 1 from (select y * 2 z from (select amt y from pay where id = 1) i) o;
