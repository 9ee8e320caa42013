-- How operators bind without brackets, on columns and on literals.
create table n (a int, b int, c int, s string, f boolean) row format delimited fields terminated by ',';
load data local inpath 'n.csv' into table n;
select a, a + b * c, a - b - c, a / b * c, a % b * c, a div b * c, -a * -b, a - -b from n order by a;
select a, a | b & c, a & b + c, a ^ b * c, a + b ^ c, ~a + b, a | b + c, -a ^ b from n order by a;
select a, s || a + b, a * b || c, s || '-' || s = 'x-x', a || b from n order by a;
select a, not a = b, not f and a > b, f or a > b and b > c, not a in (7, 8), not s like 'x%', not a between 1 and 5 from n order by a;
select a, a between b and c + 10 and f, a not between c and b, a + 1 in (8, 9), (a + b) is null, not s is null, s not rlike '^x' from n order by a;
select a, (a > b) = f, (a > b) <> (b > c), f <=> null, a <=> 7 from n order by a;
select a from n where s = 'x' or s = 'y' and a < 0 and not f order by a;
select 2 + 3 * 4 % 5, 1 - 1 - 1, 8 / 4 / 2, 2 * 3 ^ 1, - 2 + + 3, 1 + case when true then 1 end * 5, -array(4, 5)[1];
select a from n where (a, b) in ((7, 2), (0, 0)) order by a;
