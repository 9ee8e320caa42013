-- Nanoseconds and the years 1 and 9999 in text, ORC and Parquet.
create table t (k int, ts timestamp, d date) row format delimited fields terminated by ',';
load data local inpath 't.csv' into table t;
select * from t order by k;
select k, year(ts), month(ts), day(ts), hour(ts), second(ts), to_date(ts), cast(ts as string), year(d), cast(d as timestamp) from t order by k;
select k, unix_timestamp(ts), cast(ts as bigint), date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS'), datediff(d, '1970-01-01') from t where k > 1 order by k;
select k from t where ts > '2024-02-29 12:00:00.123456788' and ts <= timestamp '9999-12-31 23:59:59.999999999' order by k;
create table o stored as orc as select * from t;
create table p stored as parquet as select * from t;
select * from o order by ts desc;
select * from p order by ts;
select min(ts), max(ts), min(d), max(d), count(distinct ts) from p;
select date_add('0001-01-01', 1), date_sub('9999-12-31', 365), last_day('9999-12-01'), cast(timestamp '2024-02-29 12:00:00.123456789' as decimal(20,6)), cast(1700000000.123456789 as timestamp);
