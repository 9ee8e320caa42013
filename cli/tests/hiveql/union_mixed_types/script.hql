-- UNION widens numbers, decimals and text types, and feeds inserts and joins.
create table t (i int, b bigint, f float, m decimal(5,2), w decimal(8,4), s string, v varchar(4), c char(3), d date, ts timestamp) row format delimited fields terminated by ',';
load data local inpath 't.csv' into table t;
select x from (select i x from t union all select m x from t) u order by x;
select x from (select m x from t union select w x from t) u order by x;
select x from (select b x from t union all select f x from t) u order by x;
select x, length(x) from (select s x from t union select v x from t) u order by x;
select x from (select cast(d as timestamp) x from t union select ts x from t) u order by x;
select i x from t union all select 7 x union all select null x order by x desc limit 3;
select k, a from (select 1 k, array(s) a from t where i = 1 union all select 2 k, split('p q', ' ') a) u order by k;
create table sink (src string, n bigint) stored as parquet;
insert into sink select 'i' src, i n from t union all select 'b' src, b n from t;
select * from sink order by src, n;
