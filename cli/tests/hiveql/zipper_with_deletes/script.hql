-- A history table kept from daily snapshots: a full join finds new, changed and deleted keys.
create table snap (id int, tier string, city string) partitioned by (dt string) row format delimited fields terminated by ',';
load data local inpath 'd1.csv' into table snap partition (dt='2024-02-28');
load data local inpath 'd2.csv' into table snap partition (dt='2024-03-01');
create table hist (id int, tier string, city string, from_dt date, to_dt date) stored as orc;
insert into hist select id, tier, city, dt, '9999-12-31' from snap where dt = '2024-02-28';
create table diff as
select coalesce(n.id, h.id) id, n.tier, n.city,
  case when h.id is null then 'I' when n.id is null then 'D' when h.tier <=> n.tier and h.city <=> n.city then 'S' else 'U' end op
from (select * from hist where to_dt = '9999-12-31') h full outer join (select * from snap where dt = '2024-03-01') n on h.id = n.id;
select id, op from diff order by id;
insert overwrite table hist
select * from (
  select h.id, h.tier, h.city, h.from_dt, if(d.op in ('U', 'D'), date_sub('2024-03-01', 1), h.to_dt) to_dt from hist h left join diff d on h.id = d.id
  union all
  select id, tier, city, date '2024-03-01' from_dt, date '9999-12-31' to_dt from diff where op in ('I', 'U')) u;
select *, datediff(to_dt, from_dt) + 1 from hist order by id, from_dt;
select id, tier from hist where '2024-02-29' between from_dt and to_dt order by id;
