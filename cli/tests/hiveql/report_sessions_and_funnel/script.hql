-- Clicks are cut into visits after 30 idle minutes, then joined into paths and a funnel.
create table click (uid string, ts string, page string) row format delimited fields terminated by ',';
load data local inpath 'click.csv' into table click;
create table visit stored as parquet as
with gaps as (select *, unix_timestamp(ts) - lag(unix_timestamp(ts), 1, 0L) over (partition by uid order by ts) idle from click)
select uid, ts, page, concat(uid, '-', sum(if(idle > 1800, 1, 0)) over (partition by uid order by ts)) vid from gaps;
select * from visit order by uid, ts;
select vid, max(unix_timestamp(ts)) - min(unix_timestamp(ts)) secs,
  regexp_replace(concat_ws('>', sort_array(collect_list(concat(ts, '#', page)))), '[^>#]+#', '') path from visit group by vid order by vid;
select sum(h), sum(h * c), sum(h * c * p) from (
  select vid, max(int(page = 'home')) h, max(int(page = 'cart')) c, max(int(page = 'pay')) p from visit group by vid) t;
select vid, min(struct(ts, page)).col2, max(named_struct('t', ts, 'p', page)) from visit group by vid order by vid;
select floor(unix_timestamp(ts) / 3600) % 24 h, count(*) from click group by floor(unix_timestamp(ts) / 3600) % 24 order by h;
