-- String functions over empty, padded, numeric and NULL cells, with positions out of range.
create table w (k int, s string, n int, p string) row format delimited fields terminated by '|';
load data local inpath 'w.txt' into table w;
select k, substr(s, n), substr(s, n, 2), substring(s, 2, n), substr(s, -100), substr(s, 1, 0), substr(n, 1, 1) from w order by k;
select k, instr(s, p), locate(p, s), locate(p, s, 3), replace(s, 'a', ''), translate(s, 'aab', 'XY'), substring_index(s, ',', n), find_in_set(p, s) from w order by k;
select k, repeat(p, n), concat('[', space(n), ']'), lpad(s, 8, '*-'), rpad(s, 3, '.'), lpad(n, 4, 0), ascii(s), initcap(s), reverse(n), length(s) from w order by k;
select k, concat(s, n), concat_ws(p, s, 'z', null), concat_ws('/', split(s, ',')), ucase(s), lcase(s), elt(n, 'a', 'b'), field(p, 'na', ','), levenshtein(s, p) from w order by k;
select k, split(concat(s, ','), ','), size(split(s, p)), str_to_map(s, ',', '=')['a'], s like concat('%', p, '%'), s < p, s = '' from w order by k;
select printf('%s has %d, %05.2f%%', 'x', 3, cast(2.5 as double)), printf('%-5s|%5s|%x|%,d', 'a', 'b', 255, 1234567), printf('%s', null), soundex('warehouse'), chr(321), chr(-1), char_length('añb');
select format_number(1234567.891, 2), format_number(0.5, 0), format_number(-1234, 1), format_number(cast(2.675 as double), 2), format_number(12332.123, '#,###.#'), format_number(cast(null as int), 1);
select trim('\t a \t'), length(trim(' \n')), concat('a'), concat_ws(',', array()), substring_index('a.b', '.', 0), substring_index('a.b', '', 1);
