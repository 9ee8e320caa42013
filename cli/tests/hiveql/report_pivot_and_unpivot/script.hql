-- Rows to columns with CASE and str_to_map, and back with stack, explode and inline.
create table score (class string, subject string, pts int) row format delimited fields terminated by ',';
load data local inpath 'score.csv' into table score;
create table wide as select class, max(case subject when '语文' then pts end) chinese, sum(case when subject = '数学' then pts else 0 end) maths, max(if(subject = '英语', pts, null)) english from score group by class;
select * from wide order by class;
select class, s, p from wide lateral view stack(3, 'zh', chinese, 'ma', int(maths), 'en', english) t as s, p order by class, s;
select class, s, p from wide lateral view explode(map('zh', chinese, 'en', english)) t as s, p where p is not null order by class, s;
select class, t.* from wide lateral view inline(array(named_struct('s', 'zh', 'p', chinese), named_struct('s', 'en', 'p', english))) t order by class, s;
select class, kv['语文'], kv['英语'] + 1 from (select class, str_to_map(concat_ws(',', collect_list(concat(subject, ':', pts)))) kv from score group by class) t order by class;
select stack(2, 1, 'a', 2) as (n, s);
select inline(array(struct(1, 'x'), struct(2, 'y')));
