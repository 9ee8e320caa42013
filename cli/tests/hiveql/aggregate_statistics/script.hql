-- Statistical aggregates over groups of one row, only NULLs, and text that Hive converts.
create table s (g string, x int, y double, t string, d date) row format delimited fields terminated by ',';
load data local inpath 's.csv' into table s;
select g, round(var_pop(x), 6), round(stddev_pop(x), 6), round(std(t), 6), round(covar_pop(x, y), 6) from s group by g order by g;
select round(var_samp(x), 6), round(stddev_samp(y), 6), round(covar_samp(x, y), 6), round(corr(x, y), 6), round(regr_slope(y, x), 6), round(regr_intercept(y, x), 6), regr_count(y, x) from s where g = 'a';
select g, percentile(x, 0.5), percentile(x, array(0, 0.25, 1)), percentile(cast(y as bigint), 0.5) from s group by g order by g;
select g, sum(t), avg(t), min(t), max(t), min(d), max(d), sum(x) / count(*), sort_array(collect_set(t)), size(collect_list(x)) from s group by g order by g;
select count(distinct x), avg(distinct x), sum(distinct x), count(distinct g, x), count(distinct if(y > 2, g, null)), max(x) - min(x) from s;
select 'none', count(*) from s group by g having count(*) > 100;
select g from s group by g having sum(x) is null or avg(y) > 5 order by g;
select g, max(array(x, 0)), sort_array(collect_set(d)), sort_array(collect_list(named_struct('x', x))) from s where x is not null group by g order by g;
