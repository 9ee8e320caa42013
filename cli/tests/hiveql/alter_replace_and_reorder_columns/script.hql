-- REPLACE COLUMNS and CHANGE ... FIRST or AFTER alter the schema only, so text is re-read by position.
create table part (code string, qty string, price string) row format delimited fields terminated by ',';
load data local inpath 'part.csv' into table part;
set hive.metastore.disallow.incompatible.col.type.changes=false;
alter table part replace columns (sku string comment 'stock unit', qty int);
select * from part order by sku;
alter table part replace columns (sku string, qty double, price decimal(6,1), extra string);
select * from part order by sku;
alter table part change column price cost string comment 'moved' after sku;
show columns in part;
select * from part order by sku;
alter table part change extra remark string first;
show columns from part;
select remark, sku, cost from part order by remark;
alter table part change sku sku varchar(2);
select sku from part order by sku;
