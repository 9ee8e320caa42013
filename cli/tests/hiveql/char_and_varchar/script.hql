-- CHAR pads and ignores trailing spaces. VARCHAR cuts by characters and keeps them.
create table t (k int, c char(5), v varchar(5), s string) row format delimited fields terminated by '|';
load data local inpath 't.txt' into table t;
select k, c, v, length(c), length(v), concat(c, '|'), concat(v, '|'), concat(upper(c), '|'), upper(v) from t order by k;
select k, c = 'ab', v = 'ab', c = s, v = s, c = cast('ab' as char(10)), c like '%b', c in ('ab', 'x'), v + 1, cast(c as int) from t order by k;
select c, count(*) from t group by c order by c;
select count(distinct c), count(distinct v), max(c), min(v) from t;
create table o stored as orc as select * from t;
create table p stored as parquet as select * from t;
select * from o where k < 4 order by k;
select * from p where k > 2 order by k;
select cast(12345 as varchar(3)), cast(1.5 as char(6)), cast(date '2024-05-06' as varchar(7)), cast(cast('abc' as char(5)) as varchar(4)), array(cast('a' as char(3))), coalesce(cast(null as varchar(2)), 'longer');
