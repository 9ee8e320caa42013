-- Surrogate keys, checksums, binary columns and the masking functions.
create table p (id int, code string, raw binary, big bigint, d double) row format delimited fields terminated by ',';
load data local inpath 'p.csv' into table p;
select id, md5(concat_ws('|', cast(id as string), nvl(code, ''))), sha(code), crc32(code), substr(sha2(code, 512), 1, 16), sha2(code, 224), sha2(code, 100) from p order by id;
select id, hash(id), hash(code), hash(big), hash(d), hash(id, code), pmod(hash(code), 10), hash(array(id, 1)), hash(id > 1) from p order by id;
select id, raw, length(raw), hex(raw), base64(raw), decode(raw, 'UTF-8'), md5(raw), hex(substr(raw, 2, 2)), hex(concat(raw, raw)) from p order by id;
select id, hex(encode(code, 'UTF-16BE')), base64(encode(code, 'UTF-8')), cast(unhex(hex(code)) as string), binary(code) = raw from p order by id;
select id, mask(code), mask_first_n(code, 2), mask_last_n(code, 4), mask_show_first_n(code, 3), mask_show_last_n(code, 2), mask(code, 'U', 'l', '#') from p where id <> 2 order by id;
select id, mask(code) from p where id = 1;
create table b stored as parquet as select id, raw from p;
select id, hex(raw) from b order by id;
