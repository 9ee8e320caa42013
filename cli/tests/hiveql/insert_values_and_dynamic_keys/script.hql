-- VALUES with column lists, mixed static and dynamic keys, and overwriting only the partitions a query returns.
create table t (id int, note string, amt decimal(5,2), ok boolean, ts timestamp) partitioned by (src string, d date) stored as parquet;
insert into table t partition (src='web', d='2024-01-01') values (1, 'a', 1.005, true, '2024-01-01 10:00:00'), (-2, null, -3, null, null);
insert into t partition (src='web', d) (id, note, d) values (3, '中', '2024-01-02'), (4, '', '2024-01-03');
set hive.exec.dynamic.partition.mode=nonstrict;
insert into t partition (src, d) values (5, 'e', '7.5', true, null, 'app', '2024-01-02');
select * from t order by id;
insert overwrite table t partition (src='web', d) select id * 10, note, amt, ok, ts, date_add(d, 1) from t where id in (3, 4);
show partitions t;
select id, src, d from t order by id;
select id from t where d >= date_sub('2024-01-05', 2) and month(d) = 1 order by id;
select max(d), min(src) from t;
alter table t drop partition (d='2024-01-02');
show partitions t;
