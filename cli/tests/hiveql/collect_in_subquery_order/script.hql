-- collect_list and collect_set keep the order that a subquery gave the rows.
create table clicks (who string, seq int, page string) stored as orc;
insert into clicks values ('b', 2, 'cart'), ('a', 3, 'pay'), ('a', 1, 'home'), ('b', 1, 'search'), ('a', 2, 'home');
set mapreduce.job.reduces=1;
select who, collect_list(page), collect_set(page) from (select * from clicks distribute by who sort by who, seq) c group by who order by who;
select who, concat_ws('>', collect_list(page)) from (select * from clicks order by seq desc, who) c group by who;
select page, count(*) from clicks group by page;
select distinct page from clicks;
