-- Chinese aliases, partition values and text in string functions.
create table shop (id int comment '编号', name string comment '名称', addr string) comment '门店' partitioned by (prov string) row format delimited fields terminated by ',';
load data local inpath 'gd.csv' into table shop partition (prov='广东');
load data local inpath 'zj.csv' into table shop partition (prov='浙江');
show partitions shop;
select id, name, length(name), character_length(name), octet_length(name), reverse(name), substr(name, -2), instr(name, '店'), locate('茶', name), upper(name) from shop where prov = '广东' order by id;
select id, regexp_extract(addr, '^(.+?市)(.+?区)', 2), split(addr, '，'), translate(addr, '０１２，', '012'), addr like '__市%', name rlike '^[\\u4e00-\\u9fa5]+$', concat('[', trim(name), ']') from shop where prov = '浙江' order by id;
set hive.cli.print.header=true;
select prov as `省份`, count(*) as `门店数`, concat_ws('、', sort_array(collect_set(name))) `名单` from shop group by prov order by `省份` desc;
select t.`名称` from (select name `名称`, id `编号` from shop) t where `编号` > 2 order by `名称`;
set hive.cli.print.header=false;
select lpad('茶', 3, '好'), rpad('数据仓库', 2, '*'), hex(encode('中文', 'GBK')), decode(unhex('D6D0CEC4'), 'GBK'), length('😀'), date_format('2024-03-05', 'yyyy年M月d日'), from_unixtime(unix_timestamp('2024年03月05日', 'yyyy年MM月dd日'));
