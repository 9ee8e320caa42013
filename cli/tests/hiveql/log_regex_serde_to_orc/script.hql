-- Access logs parsed by RegexSerDe and loaded into daily ORC partitions. Lines that do not match are all NULL.
create table raw (ip string, ts string, verb string, path string, status int, bytes bigint, agent string)
row format serde 'org.apache.hadoop.hive.serde2.RegexSerDe'
with serdeproperties ('input.regex' = '(\\S+) - - \\[([^\\]]+)\\] "(\\w+) (\\S+) [^"]*" (\\d{3}) (\\S+)(?: "([^"]*)")?') stored as textfile;
load data local inpath 'access.log' into table raw;
select * from raw order by ts;
create table access (ip string, at_time timestamp, path string, status smallint, bytes bigint) partitioned by (dt string) stored as orc tblproperties ('orc.compress'='SNAPPY');
set hive.exec.dynamic.partition.mode=nonstrict;
insert overwrite table access partition (dt)
select ip, from_unixtime(unix_timestamp(ts, 'dd/MMM/yyyy:HH:mm:ss Z')), split(path, '\\?')[0], status, nvl(bytes, 0),
  from_unixtime(unix_timestamp(ts, 'dd/MMM/yyyy:HH:mm:ss Z'), 'yyyyMMdd') from raw where ip is not null;
show partitions access;
select * from access order by at_time;
select dt, count(*) pv, count(distinct ip) uv, sum(bytes), round(avg(if(status >= 400, 1, 0)) * 100, 1) from access group by dt order by dt;
