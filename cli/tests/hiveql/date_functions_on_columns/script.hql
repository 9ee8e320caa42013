-- Date functions over text, date and timestamp columns, at month ends and with cells that are not dates.
create table c (k int, s string, d date, ts timestamp, n int) row format delimited fields terminated by ',';
load data local inpath 'c.csv' into table c;
select k, to_date(s), year(s), month(s), dayofmonth(s), weekofyear(s), quarter(s), last_day(s), date_add(s, n), datediff(s, d), unix_timestamp(s) from c order by k;
select k, add_months(d, n), add_months(ts, -12), date_sub(ts, n), next_day(d, 'sunday'), next_day(d, 'Fri'), next_day(d, 'xx'), trunc(d, 'MON'), trunc(ts, 'YY'), trunc(d, 'DD') from c order by k;
select k, months_between(d, ts), months_between('2024-03-31', d), datediff(ts, d), unix_timestamp(d), to_unix_timestamp(ts), hour(ts), minute(ts), d < ts, d = s from c order by k;
select k, date_format(d, 'u E EEEE D'), date_format(d, 'YYYY-ww'), date_format(ts, 'hh:mm a'), date_format(ts, 'MMMM d, yy k K'), date_format(ts, 'yyyy-MM-dd\'T\'HH:mm:ssZ'), date_format(s, 'yyyyMM') from c order by k;
select k, date_sub(d, pmod(datediff(d, '1970-01-05'), 7)), date_sub(next_day(d, 'MO'), 7), date_add(last_day(add_months(d, -1)), 1), concat(year(d), 'Q', ceil(month(d) / 3)), cast(date_format(d, 'yyyyMMdd') as int) from c order by k;
select k, from_unixtime(n), from_unixtime(n * 86400L, 'yyyy/M/d'), from_utc_timestamp(ts, 'America/New_York'), to_utc_timestamp(ts, 'GMT+8'), from_utc_timestamp(ts, 'Asia/Kolkata') from c order by k;
select from_unixtime(cast(1709251199999 / 1000 as bigint)), from_unixtime(cast(substr('1709251199999', 1, 10) as int), 'HH'), from_utc_timestamp(1709251199999, 'PRC'), from_unixtime(253402300799), from_unixtime(cast(null as bigint));
select unix_timestamp('2024-03-01T08:00:00.250+08:00', 'yyyy-MM-dd\'T\'HH:mm:ss.SSSXXX'), unix_timestamp('1/2/2024 3:04 PM', 'M/d/yyyy h:mm a'), unix_timestamp('2024-03', 'yyyy-MM'), unix_timestamp('2024-03-01 10:00:00', 'yyyy-MM-dd'), unix_timestamp('', 'yyyy'), unix_timestamp('10:30', 'HH:mm'), hour('10:30:15');
