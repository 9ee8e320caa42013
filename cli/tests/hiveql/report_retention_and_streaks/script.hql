-- Next-day retention by cohort, and the longest run of consecutive days.
create table login (uid int, ts timestamp) row format delimited fields terminated by ',';
load data local inpath 'login.csv' into table login;
create temporary table active as select distinct uid, to_date(ts) d from login;
create temporary table cohort as select uid, min(d) d0 from active group by uid;
select c.d0, count(distinct c.uid) users, count(distinct case when datediff(a.d, c.d0) = 1 then a.uid end) d1,
  concat(round(100 * count(distinct if(datediff(a.d, c.d0) = 1, a.uid, null)) / count(distinct c.uid), 1), '%') rate
from cohort c join active a on a.uid = c.uid group by c.d0 order by d0;
select uid, min(d) first_day, max(d), count(*) days from (
  select uid, d, date_sub(d, row_number() over (partition by uid order by d)) grp from active) t
group by uid, grp having count(*) >= 2 order by uid, first_day;
select uid, d, datediff(d, lag(d) over (partition by uid order by d)) gap from active where uid = 1 order by d;
select date_format(d, 'yyyy-MM') m, count(distinct uid) from active group by date_format(d, 'yyyy-MM') order by m;
