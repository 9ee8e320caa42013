-- Top N per group, shares of a total, running shares and month-on-month growth.
create table sales (mon string, cat string, sku string, amt decimal(10,2)) row format delimited fields terminated by ',';
load data local inpath 'sales.csv' into table sales;
select cat, sku, total, r from (select cat, sku, sum(amt) total, dense_rank() over (partition by cat order by sum(amt) desc) r from sales group by cat, sku) t where r <= 2 order by cat, r, sku;
select cat, sum(amt), round(sum(amt) / sum(sum(amt)) over (), 4) from sales group by cat order by cat;
select mon, m, lag(m) over (order by mon), round((m - lag(m) over (order by mon)) * 100 / lag(m) over (order by mon), 2), sum(m) over (partition by substr(mon, 1, 4) order by mon) ytd
from (select mon, sum(amt) m from sales group by mon) t order by mon;
select sku, mon, case ntile(3) over (order by amt desc, sku, mon) when 1 then 'A' when 2 then 'B' else 'C' end from sales order by sku, mon;
select sku, amt from sales order by amt desc, sku limit 2, 3;
select cat, format_number(sum(amt), 1), cast(avg(amt) as decimal(10,2)) from sales group by cat order by 1 desc;
