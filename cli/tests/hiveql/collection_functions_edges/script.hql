-- Empty and NULL collections, lookups by a column, and nested values built in a query.
create table c (k int, a array<int>, m map<string,string>, s struct<x:int,y:string>, i int, key string) row format delimited fields terminated by '|' collection items terminated by ',' map keys terminated by '=';
load data local inpath 'c.txt' into table c;
select k, a, size(a), a[i], a[size(a) - 1], array_contains(a, 3), array_contains(a, i), a is null from c order by k;
select k, sort_array(a) from c order by k;
select k, m, size(m), m[lower(key)], map_keys(m), map_values(m), array_contains(map_keys(m), 'os'), m['os'] is null from c order by k;
select k, s, s.x + 1, s is null, array(s.x, i), map(k, s.y), struct(k, a), named_struct('Outer', named_struct('inner', a)).`outer`.`inner`[0] from c order by k;
select array(), map(), size(array()), array(null), array(null, 1), map('a', 1, 'a', 2), map(1, 'x')[1], array(1.5, 2), sort_array(array('b', 'B', '', null, '中'));
select str_to_map('a:1,b,c:,d:4:5'), str_to_map(''), str_to_map('a=1&b=2', '&', '='), str_to_map('a=1|b=2', '\\|', '=')['b'], split('abc', ''), split(null, ',');
select array(named_struct('n', 1, 't', 'a'), named_struct('n', 2, 't', 'b')).t, array(date '2024-01-01'), map('t', timestamp '2024-01-01 00:00:00'), array(true), array('tab\there', 'back\\slash');
select sort_array_by(array(named_struct('n', 1, 't', 'a'), named_struct('n', 2, 't', 'b')), 'n', 'desc'), sort_array(array(struct(2, 'a'), struct(1, 'b')));
select k, mk, mv from c lateral view outer explode(m) e as mk, mv order by k, mk;
