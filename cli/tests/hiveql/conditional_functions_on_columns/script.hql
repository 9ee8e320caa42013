-- CASE, IF, COALESCE, NVL and NULLIF with NULL conditions and branches of different types.
create table t (k int, i int, s string, d double, f boolean, dt date) row format delimited fields terminated by ',';
load data local inpath 't.csv' into table t;
select k, if(f, 'y', 'n'), if(i > 0, i, null), if(null, 1, 2), if(f, i, d), if(f, i, s), if(f, dt, 'none'), if(f, array(k, i), array(0, 0)) from t order by k;
select k, case i when 1 then 'one' when null then 'null' else 'other' end, case when i is null then -1 when i > 0 then 1.5 end, case s when '' then 'empty' when 'a' then s end, case when f then 1L else i end, case when not f then case when d < 0 then 'neg' end else 'x' end from t order by k;
select k, coalesce(i, d, 0), coalesce(s, i), coalesce(null, null, k), nvl(s, 'none'), nvl(i, 'none'), nvl(d, 0), nvl(dt, date '1970-01-01'), nvl(f, false) from t order by k;
select k, nullif(abs(i), 0), nullif(trim(s), ''), 10 / nullif(abs(i), 0), isnull(s), isnotnull(i), assert_true(k > 0) from t order by k;
select k, i in (0, 1), i not in (0, null), s in ('a', ''), i in ('1', '2'), d in (1, 2.5), dt in (date '2024-01-01'), i between null and 0, i between 5 and 0, f and i > 0, f or i > 0 from t order by k;
select k from t where s <> 'a' order by k;
select k from t where not (i = 1 and f) order by k;
select k from t where f order by k;
select sum(case when f then 1 else 0 end), count(if(f, 1, null)), sum(cast(f as int)), min(f), max(f), count(nullif(trim(s), '')) from t;
