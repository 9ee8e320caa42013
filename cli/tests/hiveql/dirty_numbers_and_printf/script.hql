create table cells (d double, code string, at timestamp, amount double) row format delimited fields terminated by ',';
load data local inpath 'cells.txt' into table cells;
select * from cells;
select cast('nan' as double), cast('inf' as float), cast('NaN' as double), cast('-Infinity' as float), 'nan' + 1;
select cast('2021-03-04 5:6:7' as timestamp), hour('2021-03-04 5:6:7'), locate('', 'abc', 10), locate('', 'abc', 2);
select code, code in (1, 2), code not in (10, 9), amount in ('2.5', '0.1250'), length(code) in ('1', '2.0') from cells;
select code from cells where code not in (10, 9);
select printf('%.2f|%.0f|%s|%8.1f%%|%f', amount, amount, amount, amount, amount) from cells;
select printf('%d', null);
