-- Subtotal labels, expressions as keys, HAVING on subtotals and distinct counts in a rollup.
create table o (region string, city string, dt string, uid int, amt int) row format delimited fields terminated by ',';
load data local inpath 'o.csv' into table o;
select if(grouping(region) = 1, 'ALL', nvl(region, '?')) r, if(grouping(city) = 1, 'ALL', city) c, sum(amt), count(distinct uid) from o group by rollup (region, city) order by r, c;
select region, substr(dt, 1, 7) m, sum(amt) s, grouping__id g from o group by region, substr(dt, 1, 7) grouping sets (region, substr(dt, 1, 7)) order by g, region, m;
select region, city, uid, grouping__id g, sum(amt) s from o group by cube (region, city, uid) having sum(amt) >= 60 order by g, region, city, uid;
select * from (select region, city, count(*) n, grouping__id g from o group by region, city grouping sets ((city, region), (region))) t where n > 1 order by g, region, city;
select region, sum(amt) s, rank() over (order by sum(amt) desc) rk from o where region is not null group by region with rollup order by rk, region;
set hive.groupby.position.alias=true;
select substr(dt, 1, 4) y, uid % 2 odd, max(amt) from o group by 1, 2 order by y, odd desc;
