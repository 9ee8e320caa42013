-- Column names that CTAS and headers invent, and deeply nested values in default-delimited text.
create table ord (id int, lines array<struct<sku:string,n:int>>, attrs map<string,array<string>>);
load data local inpath 'ord.txt' into table ord;
select * from ord order by id;
create table flat row format delimited fields terminated by '|' as select id, l.sku, l.n * 2, size(attrs), o.attrs['tag'][1] as Second_Tag from ord o lateral view explode(lines) v as l;
show columns in flat;
create table if not exists flat as select 1 other;
create table shell as select * from flat where 1 = 0;
set hive.cli.print.header=true;
select * from flat order by id, sku;
select * from shell;
select `_c2`, ID, upper(sku), 'lit', f.Second_Tag from flat f where id = 2;
select id, lines.sku, lines[0].n from ord order by id;
select * from ord o lateral view inline(lines) v where id = 2;
select explode(attrs) from ord where id = 2;
select * from (select count(*), max(id) m from flat) t;
