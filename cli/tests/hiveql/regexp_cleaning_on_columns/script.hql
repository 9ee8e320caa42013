-- Cleaning and masking text with regular expressions and LIKE, with patterns taken from a column.
create table t (k int, s string, pat string) row format delimited fields terminated by '\t';
load data local inpath 't.txt' into table t;
select k, regexp_replace(s, '(\\d{3})\\d{4}(\\d{4})', '$1****$2'), regexp_replace(s, '[^0-9.]', ''), regexp_replace(s, '^\\s+|\\s+$', ''), regexp_replace(s, '<[^>]+>', ''), regexp_replace(s, '\\$', '\\$\\$') from t order by k;
select k, regexp_extract(s, '(\\d+)(\\.\\d+)?', 2), regexp_extract(s, '@([\\w.]+)', 1), regexp_extract(s, '(?i)(PRICE|tel)', 1), regexp_extract(s, '\\p{Alpha}+', 0), regexp_extract(s, '(\\w+)$', 1), regexp_extract(s, '(?<=>).+?(?=<)', 0) from t order by k;
select k, s rlike pat, regexp_replace(s, pat, '#'), regexp_extract(s, pat, 0), size(split(s, pat)), split(s, pat)[1] from t order by k;
select k, s like '%\\%%', s like '%.__', s like '%', s like '_%', s like '%$%', s not like '%(%', s like null from t order by k;
select regexp_replace('abc', '', '-'), regexp_replace('abc', 'x*', '-'), regexp_replace('a.b', '.', '$0$0'), regexp_replace('a\\b', '\\\\', '/'), regexp_replace('a\r\nb', '\r|\n', ''), regexp_replace('a\001b', '\\x01', ','), regexp_replace(12345, 3, 0), regexp_replace('aab', '(a)\\1', '$1x');
select '１２' rlike '\\d', 'é' rlike '\\w', 'a\nb' rlike 'a.b', 'ab\n' rlike 'b$', 'a+b' rlike '\\Qa+b\\E', 'b' rlike '[a-c&&[^b]]', '中' rlike '\\p{IsHan}', 123 like '1%', 'a\nb' like 'a%';
select split('a1b22c', '\\d+'), split(' a  b', '\\s+'), split('a|b', '|'), split('a,b\;c', '[,\;]'), split('camelCaseName', '(?=[A-Z])');
