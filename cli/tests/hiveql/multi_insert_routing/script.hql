-- One scan routes rows to good, rejected and summary tables and to a folder.
create table raw (id string, amt string, region string, tags string) row format delimited fields terminated by '|';
load data local inpath 'raw.txt' into table raw;
create table good (id int, amt decimal(8,2)) partitioned by (region string) stored as orc;
create table bad (id string, why string);
create table tag_count (tag string, n int);
set hive.exec.dynamic.partition.mode=nonstrict;
from (select *, cast(amt as decimal(8,2)) m from raw) r
insert overwrite table good partition (region) select id, m, lower(region) where m > 0
insert into table bad select id, case when m is null then 'not a number' else 'not positive' end where m is null or m <= 0
insert overwrite local directory '${hivevar:scratch}/ids' select distinct lower(region);
from raw lateral view explode(split(tags, ',')) t as tag
insert overwrite table tag_count select tag, count(*) group by tag having count(*) > 1
insert into table bad select id, 'test row' where tag = 'test';
select * from good order by id;
select * from bad order by id, why;
select * from tag_count order by tag;
create external table ids (r string) location '${hivevar:scratch}/ids';
select * from ids order by r;
