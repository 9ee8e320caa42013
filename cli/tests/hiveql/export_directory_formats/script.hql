-- Exports with delimiters, NULL text, escapes and columnar formats, read back through external tables.
create table src (id int, note string, m map<string,int>, ok boolean, amt decimal(6,2)) row format delimited fields terminated by '|' collection items terminated by '&' map keys terminated by '=';
load data local inpath 'src.txt' into table src;
insert overwrite directory '${hivevar:scratch}/csv' row format delimited fields terminated by ',' escaped by '\\' collection items terminated by '+' map keys terminated by ':' null defined as '' select id, note, m, ok from src;
create external table csv (line string) location '${hivevar:scratch}/csv';
select * from csv order by line;
insert overwrite local directory '${hivevar:scratch}/tsv' row format delimited fields terminated by '\t' stored as textfile select id, note, ok from src order by id desc limit 2;
create external table tsv (line string) location '${hivevar:scratch}/tsv';
select regexp_replace(line, '\t', '<tab>') l from tsv order by l;
insert overwrite directory '${hivevar:scratch}/orc' stored as orc select id, amt, m from src;
create external table from_orc (a int, b decimal(6,2), c map<string,int>) stored as orc location '${hivevar:scratch}/orc';
select * from from_orc order by a;
insert overwrite directory '${hivevar:scratch}/csv' select id from src where id > 99;
select count(*) from csv;
