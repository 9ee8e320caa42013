#!/bin/sh
# How `warehouse` was made. Never make it again: it stands for what users have stored.
set -e
printf 'id,plan\n1,free\n2,free\n' > 1.csv
printf 'id,plan\n1,paid\n' > 2.csv
pilaster sql -e "
create table visits (id bigint, at timestamp, tags array<string>) partitioned by (day date) stored as orc;
insert into visits select 1, '2024-01-30 23:59:59.123456789', array('a', 'b'), '2024-01-30';
insert into visits select 2, '9999-12-31 00:00:00', array('北'), '2024-01-31';
insert into visits (id, day) values (3, null);

create table notes (id int, body string, counts map<string,int>) partitioned by (kind string)
    row format delimited fields terminated by ',' escaped by '\\\\';
insert into notes select 1, 'a,b', map('k', 1), 'x/y';
alter table notes add columns (remark string);
alter table notes set fileformat orc;
insert into notes select 2, null, map('m', 2), 'late', 'z';

create database shop comment 'a second database';
create table shop.orders (id int, buyer varchar(8), price decimal(9,2)) clustered by (id) sorted by (id) into 2 buckets
    stored as parquet tblproperties ('owner'='sales');
insert into shop.orders values (1, 'ann', 10.5), (2, 'bo', 0.01), (3, 'ann', 0.25);
create view shop.totals as select buyer, sum(price) total from shop.orders group by buyer;

create external table plans (id int, plan string, start_date date, end_date date) stored as orc"
pilaster history merge warehouse/plans 1.csv --key id --date 2024-01-01 --schema 'id int, plan string'
pilaster history merge warehouse/plans 2.csv --key id --date 2024-01-02
pilaster convert 1.csv warehouse/exported --to parquet --bucket-by id --buckets 2
rm 1.csv 2.csv
