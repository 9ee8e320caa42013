-- Numeric functions over integer, double and text columns, with zero, negative and NULL inputs.
create table x (k int, i int, d double, s string, f float, b bigint) row format delimited fields terminated by ',';
load data local inpath 'x.csv' into table x;
select k, round(d), round(d, 1), round(d, -1), bround(d), bround(d, 1), round(i, -1), round(i, 2), round(f, 1), round(s, 1), floor(d), ceiling(d), floor(s), ceil(i) from x order by k;
select k, abs(i), abs(d), abs(s), sign(d), sign(i), positive(i), negative(d), -s, pmod(i, 4), pmod(i, -4), pmod(d, 2), d % 2, i / 0 from x order by k;
select k, round(sqrt(d), 8), round(ln(d), 8), round(log2(i), 8), round(log(10, s), 8), round(log(1, 5), 8), power(i, 2), round(pow(d, 0.5), 8), round(exp(f), 6), round(cbrt(i), 8) from x order by k;
select k, round(sin(d), 8), round(cos(i), 8), round(atan(d), 8), round(acos(f), 8), round(degrees(d), 6), round(radians(i), 8), pi(), e() from x order by k;
select k, bin(i), hex(i), hex(s), conv(i, 10, 2), conv(i, 10, -16), conv(b, 10, 36), shiftleft(i, 2), shiftright(b, 1), shiftrightunsigned(i, 28), factorial(i), i & b from x order by k;
select k, greatest(i, d), least(i, b, 0), greatest(s, 'a'), f + 1, f * d, f = 0.1, b * 2, b / i, i + s, cast(d as int), cast(d as float), cast(f as double) from x order by k;
select conv('zz', 36, 10), conv('12', 2, 10), conv('10', 1, 10), unhex('zz'), factorial(20), factorial(21), round(cast(1.005 as double), 2), round(15Y, -1), floor(1e18), pow(2, -1);
