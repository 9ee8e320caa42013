-- Semi joins with extra conditions, anti joins, and chains of outer joins over NULL and repeated keys.
set hive.auto.convert.join=false;
create table a (k int, x string) row format delimited fields terminated by ',';
create table b like a;
create table c like a;
load data local inpath 'a.csv' into table a;
load data local inpath 'b.csv' into table b;
load data local inpath 'c.csv' into table c;
select * from a left semi join b on a.k = b.k and b.x <> 'b3' order by x;
select a.x from a left semi join (select k + 1 k from b) s on (a.k = s.k) left semi join c on a.k = c.k order by x;
select a.* from a left outer join b on a.k = b.k where b.k is null order by x;
select a.x ax, b.x bx, c.x cx from a full join b on a.k = b.k full join c on coalesce(a.k, b.k) = c.k order by ax, bx, cx;
select a.x ax, b.x bx, c.x cx from a left join b on a.k = b.k right join c on b.k = c.k order by ax, bx, cx;
select a.x ax, b.x bx from a inner join b on a.k <=> b.k order by ax, bx;
select * from a join c on a.k = c.k;
select l.x lx, r.x rx from a l left join a r on l.k = r.k - 1 order by lx;
