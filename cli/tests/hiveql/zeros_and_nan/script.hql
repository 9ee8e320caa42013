-- Negative zero and NaN in comparisons, groups and joins, read from text and from ORC.
create table t (k int, d double);
insert into t values (1, '0.0'), (2, '-0.0'), (3, 'NaN'), (4, '1.5'), (5, null);
create table o stored as orc as select * from t;
select k, d = 0, d < 0, d > 1 from t order by k;
select k from t where d = 0 order by k;
select k from o where d >= 0 and d < 1 order by k;
select max(d), min(abs(d)), sum(d) from t;
select k, round(d, 1), cast(d as int), cast(d as decimal(5,1)), floor(d) from t order by k;
