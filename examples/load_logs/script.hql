-- Loads a text log into an ORC table with a partition for each day.
create database if not exists load_logs;
use load_logs;
create table if not exists landing (at_time timestamp, visitor string, url string, status int, bytes bigint)
row format delimited fields terminated by ',';
create table if not exists visits (at_time timestamp, visitor string, page string, query string, status int, bytes bigint)
partitioned by (day date)
stored as orc tblproperties ('orc.compress' = 'SNAPPY');

load data local inpath 'access.txt' overwrite into table landing;

-- The last column chooses the partition. Days that get rows are replaced, and the others stay.
insert overwrite table visits partition (day)
select at_time, visitor, split(url, '\\?')[0], parse_url(concat('http://shop', url), 'QUERY', 'q'), status, bytes, to_date(at_time)
from landing;

show partitions visits;

select day, count(*), count(distinct visitor), sum(bytes), sum(if(status >= 400, 1, 0))
from visits group by day order by day;

-- This opens the file of one partition.
select visitor, page, query from visits where day = '2024-03-02' order by at_time;
