-- Sample statistics of one row, and aggregates of none.
create table t (g int, x double, s string);
insert into t values (1, 2.0, 'a'), (2, 1.0, 'b'), (2, 3.0, 'b'), (3, null, null);
select g, var_samp(x), stddev_samp(x), var_pop(x), covar_samp(x, x), round(corr(x, x), 6), percentile_approx(x, 0.5) from t group by g order by g;
select collect_set(s), min(s), percentile(g, 0.5) from t where g > 9;
select g, x, collect_set(s) over (order by g, x), count(s) over (order by g, x rows between 1 following and 2 following) from t order by g, x;
select g, lag(x, 1, g) over (order by g, x) l, sum(x) over (order by g, x rows between 2 preceding and 1 preceding) from t order by g, l;
