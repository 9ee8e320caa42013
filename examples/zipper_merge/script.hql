-- Keeps a history ("zipper") table: a row for each version of a user, with the first and the last day on which it held.
create database if not exists zipper_merge;
use zipper_merge;
drop table if exists user_history;
create table user_history (id int, plan string, start_date date, end_date date) stored as orc;
create temporary table user_changes (id int, plan string) row format delimited fields terminated by ',';

set hivevar:day=2024-01-01;
source merge_day.hql;
set hivevar:day=2024-01-02;
source merge_day.hql;
set hivevar:day=2024-01-03;
source merge_day.hql;

select * from user_history order by id, start_date;

-- The users as they were on one day.
select id, plan from user_history where date '2024-01-02' between start_date and end_date order by id;
