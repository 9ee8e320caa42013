-- Decimals of large precision, rounding functions, and mixing with integers, doubles and text.
create table m (k int, a decimal(38,18), b decimal(18,2), q int, z decimal(3,3)) row format delimited fields terminated by ',';
load data local inpath 'm.csv' into table m;
select * from m order by k;
select k, a + b, b * q, b / q, q / b, b * b, b % q, b * 0.06, b + '1' from m order by k;
select k, a * a, a / b, a * 100, a - z from m order by k;
select k, round(b, -1), round(b, 4), bround(b, 1), ceil(b), floor(b), abs(b), sign(b), negative(b), pmod(b, 3), round(z, 2) from m order by k;
select k, coalesce(b, 0), if(k = 1, b, z), greatest(b, z), case when k = 2 then b else 1 end, b = 10.25, b > q, b in (10.25, 0.00), cast(b as tinyint), cast(b as decimal(3,1)) from m order by k;
select sum(a), avg(a), sum(b), avg(b), max(z), sum(b) / count(b), sum(distinct z) from m;
create table p stored as parquet as select k, a, b * q total, b / 3 third from m;
select * from p order by k;
select 1.50, 0.000, 100.0, 1e-3, 10BD / 4, 12345678901234567890;
