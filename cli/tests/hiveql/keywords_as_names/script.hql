-- Words that Hive does not reserve work as names of tables, columns and aliases.
create table data (key int, value string, type string, location string, day int, month int, count int, first string, last string, format string, index int, level int, status string, name string) row format delimited fields terminated by ',';
load data local inpath 'data.csv' into table data;
select key, value, type, location, day, month, count, first, last, format, index, level, status, name from data where count > 1 order by key;
select type, count(count) count, sum(day) sum, max(month) max from data group by type order by count desc, type;
select key offset, value comment, day hour, month minute, index second, level quarter, type view, name temporary, status role from data order by offset;
select source.key, file.value from data source join data file on source.key = file.index order by key;
select key as limit, value as sort, type as cluster, name as string, day as datetime, level as top, status as end_, first as replace from data where key = 1;
create table `select` (`from` string, `user` string, `timestamp` bigint, `_id` int, `a-b` int);
insert into `select` values ('f', 'u', 1, 2, 3);
select `from`, s.`user`, `timestamp` + `_id` * `a-b` from `select` s;
select key, named_struct('key', key, 'value', value).value, day(date '2024-01-09') + day from data order by key;
set hive.support.quoted.identifiers=none;
select `(from|user)?+.+` from `select`;
