-- Casting the text columns of a landing table to every scalar type.
create table l (s string) row format delimited fields terminated by '\t';
load data local inpath 'l.txt' into table l;
select s, cast(s as tinyint), cast(s as smallint), cast(s as int), cast(s as bigint), cast(s as float), cast(s as double), cast(s as decimal(8,2)) from l order by s;
select s, s > 0, s = 0, s + 0, s > '1' from l order by s;
create table d (s string) row format delimited fields terminated by '\t';
load data local inpath 'd.txt' into table d;
select s, cast(s as date), cast(s as timestamp), to_date(s), cast(regexp_replace(s, 'T|Z', ' ') as timestamp) from d order by s;
select cast(cast(1e7 as double) as string), cast(cast(0.0001 as double) as string), cast(cast(1234567.89 as float) as string), cast(1 / 3 as float), cast(0.9 as boolean), cast(false as double), bigint(2.9), float('1.1'), boolean(0), date('2024-01-02'), cast(date '2024-01-02' as int);
