-- Interval literals, their printing, and date and timestamp arithmetic on columns.
create table job (k int, d date, t0 timestamp, t1 timestamp, n int) row format delimited fields terminated by ',';
load data local inpath 'job.csv' into table job;
select interval '1-2' year to month, interval '-14' month, interval '3' year, interval '1 2:03:04.5' day to second, interval '90' minute, interval '-1' day, interval '1.25' second;
select k, d + interval '1' year, d - interval '1' month, d + interval '1' day, d - interval '90' minute, interval '2' month + d from job order by k;
select k, t1 - t0, t0 - d, t0 + interval '1-1' year to month, t0 - interval '0 0:0:0.000000001' day to second from job order by k;
select k, t1 - t0 > interval '1' hour, day(t1 - t0), hour(t1 - t0), minute(t1 - t0) from job order by k;
select k, d + interval 3 days, t0 + interval (n) hour, d + 1 day, t0 - 30 seconds from job order by k;
select interval '1' year + interval '13' month, interval '1' day - interval '1' second, -interval '2' hour, interval '12' month = interval '1' year, year(interval '30' month);
select k, extract(year from t0), extract(quarter from d), extract(week from d), extract(dayofweek from d), extract(hour from t1), floor(t1 to hour), floor(t0 to month) from job order by k;
select k from job where t1 between t0 and t0 + interval '2' day order by k;
