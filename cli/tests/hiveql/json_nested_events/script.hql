-- Nested JSON events: paths, json_tuple twice over, and exploding a JSON array.
create table ev (k int, j string) row format delimited fields terminated by '\t';
load data local inpath 'ev.txt' into table ev;
select k, get_json_object(j, '$.dev.os'), get_json_object(j, '$.dev.ver[1]'), get_json_object(j, '$.dev.ver'), get_json_object(j, '$.amt'), get_json_object(j, '$.amt') * 2, get_json_object(j, '$.ok'), get_json_object(j, '$.msg') from ev order by k;
select k, get_json_object(j, '$.items'), get_json_object(j, '$.items[1]'), get_json_object(j, '$.items[*].n'), get_json_object(j, '$.items.sku'), get_json_object(j, '$.items[9].sku'), get_json_object(j, '$.DEV') from ev order by k;
select k, a.amt, b.os, b.ver from ev lateral view json_tuple(j, 'dev', 'amt') a as dev, amt lateral view json_tuple(a.dev, 'os', 'ver') b as os, ver order by k;
select get_json_object(item, '$.sku') sku, sum(cast(get_json_object(item, '$.n') as int)) from ev
lateral view explode(split(regexp_replace(regexp_replace(get_json_object(j, '$.items'), '^\\[|\\]$', ''), '\\},\\{', '}##{'), '##')) t as item
where item <> '' group by get_json_object(item, '$.sku') order by sku;
select json_tuple(j, 'ok', 'msg', 'none') from ev where k = 2;
select get_json_object('{"a":1}', '$'), get_json_object('{"a":1}', 'a'), get_json_object('{"a":1}', null), get_json_object('', '$.a'), get_json_object('{"a":[[1,2],[3]]}', '$.a[0][1]'), get_json_object('{"a_b":{"c1":""}}', '$.a_b.c1'), get_json_object('{"a":12345678901234567890}', '$.a');
