-- Samples a bucketed table. Under hash version 1 an int is its own hash, so BUCKET x OUT OF y has the ids with id % y = x - 1.
create database if not exists bucket_sampling;
use bucket_sampling;
create temporary table landing (id int, name string) row format delimited fields terminated by ',';
create table if not exists users (id int, name string)
clustered by (id) sorted by (id) into 4 buckets
stored as orc tblproperties ('bucketing_version' = '1');

load data local inpath 'users.csv' into table landing;
insert overwrite table users select * from landing;

-- Each bucket is a file.
select substring_index(INPUT__FILE__NAME, '/', -1) as file, sort_array(collect_list(id))
from users group by substring_index(INPUT__FILE__NAME, '/', -1) order by file;

-- One file is read, then two, then one of which half is kept.
select '2 of 4', sort_array(collect_list(id)) from users tablesample (bucket 2 out of 4);
select '2 of 2', sort_array(collect_list(id)) from users tablesample (bucket 2 out of 2);
select '2 of 8', sort_array(collect_list(id)) from users tablesample (bucket 2 out of 8);

-- 3 and 4 share no divisor, so every file is read.
select '2 of 3', sort_array(collect_list(id)) from users tablesample (bucket 2 out of 3);
