-- Exports orders as tab-separated files of exactly 4 rows, but for the last. They land in fixed_size_export.db/batches.
create database if not exists fixed_size_export;
use fixed_size_export;
create temporary table orders (id int, item string, price decimal(8,2)) row format delimited fields terminated by ',';
create table if not exists batches (id int, item string, price decimal(8,2)) row format delimited fields terminated by '\t';

load data local inpath 'orders.csv' into table orders;

-- The setting acts on INSERT OVERWRITE DIRECTORY and CREATE TABLE AS SELECT too. 0 turns it off.
set pilaster.rows.per.file=4;
insert overwrite table batches select * from orders order by id;
set pilaster.rows.per.file=0;

select file, count(*), min(id), max(id)
from (select substring_index(INPUT__FILE__NAME, '/', -1) as file, id from batches) exported
group by file order by file;
