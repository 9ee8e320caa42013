-- A change log is deduplicated and merged into yesterday's partition. Running the load twice changes nothing.
create table cdc (id int, op char(1), seq bigint, qty int) row format delimited fields terminated by ',';
create table stock (id int, qty int) partitioned by (dt string) row format delimited fields terminated by ',';
load data local inpath 'cdc.csv' into table cdc;
load data local inpath 'stock.csv' into table stock partition (dt='d1');
select id, seq, count(*) from cdc group by id, seq having count(1) > 1;
create view merged as select id, qty from (
  select u.*, row_number() over (partition by id order by seq desc) rn from (
    select id, op, seq, qty from cdc union all select id, cast('I' as char(1)) op, 0L seq, qty from stock where dt = 'd1') u) r
where rn = 1 and op <> 'D';
insert overwrite table stock partition (dt='d2') select * from merged;
insert overwrite table stock partition (dt='d2') if not exists select 0, 0;
select * from stock order by dt, id;
insert overwrite table cdc select distinct * from cdc;
select count(*) from cdc;
insert overwrite table stock partition (dt='d3') select id, qty from stock where 1 = 0;
show partitions stock;
