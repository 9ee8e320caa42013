-- Frames that exclude the current row, descending ranges, NULL keys and empty frames.
create table r (g string, t int, v int, m decimal(5,2)) row format delimited fields terminated by ',';
load data local inpath 'r.csv' into table r;
select g, t, sum(v) over (partition by g order by t rows between 2 preceding and 1 preceding), count(v) over (partition by g order by t rows between 1 following and 2 following), min(v) over (partition by g order by t rows 1 preceding), sum(m) over (partition by g order by t rows unbounded preceding) from r order by g, t;
select g, t, sum(v) over (partition by g order by t desc range between 2 preceding and current row), count(*) over (partition by g order by t desc range between current row and unbounded following) from r order by g, t;
select g, t, rank() over (partition by g order by v desc nulls first), count(*) over (partition by g order by v nulls last) from r order by g, t;
select g, t, first_value(v, true) over w2, last_value(v) over w2, lead(v, 1) over w1, lag(v, 1, -1) over w1, lag(v, 10) over w1 from r
window w1 as (partition by g order by t), w2 as (w1 rows between unbounded preceding and unbounded following) order by g, t;
select g, t, collect_list(v) over (partition by g order by t), size(collect_set(v) over (partition by g)), avg(m) over (partition by g), round(stddev_pop(v) over (partition by g), 4) from r order by g, t;
select t, v - avg(v) over (), max(g) over () from r where g = 'b' order by t;
