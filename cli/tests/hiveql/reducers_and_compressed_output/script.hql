-- The reducer count sets the number of files, and compressed text reads back.
create table n as select p + 1 id from (select posexplode(split(space(11), ' ')) as (p, x)) t;
set hive.merge.mapfiles=false;
set hive.merge.mapredfiles=false;
set mapred.reduce.tasks=4;
create table four as select id from n distribute by id;
select count(*) c, min(id) lo, max(id) hi from four group by input__file__name order by lo;
set mapred.reduce.tasks=3;
set hive.exec.compress.output=true;
set mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec;
create table chunks as select id from n distribute by cast((id - 1) / 4 as int) sort by id;
set hive.exec.compress.output=false;
set mapred.reduce.tasks=-1;
select count(*) c, min(id) lo, max(id) hi, max(input__file__name like '%.gz') from chunks group by input__file__name order by lo;
select sum(id) from chunks;
