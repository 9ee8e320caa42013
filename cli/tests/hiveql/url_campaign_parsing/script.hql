-- URL parts, repeated and empty query keys, and parse_url_tuple in a campaign report.
create table u (k int, url string) row format delimited fields terminated by '\t';
load data local inpath 'u.txt' into table u;
select k, parse_url(url, 'PROTOCOL'), parse_url(url, 'HOST'), parse_url(url, 'AUTHORITY'), parse_url(url, 'USERINFO'), parse_url(url, 'PATH'), parse_url(url, 'FILE'), parse_url(url, 'REF') from u order by k;
select k, parse_url(url, 'QUERY'), parse_url(url, 'QUERY', 'src'), parse_url(url, 'QUERY', 'q'), parse_url(url, 'host'), parse_url(url, 'PORT'), parse_url(url, 'HOST', 'q') from u order by k;
select k, p.* from u lateral view parse_url_tuple(url, 'HOST', 'PATH', 'QUERY:src', 'QUERY:utm_src') p as host, path, src, utm order by k;
select parse_url_tuple(url, 'PROTOCOL', 'REF') as (scheme, anchor) from u where k = 1;
select k, str_to_map(parse_url(url, 'QUERY'), '&', '=')['q'], split(parse_url(url, 'PATH'), '/')[1], substring_index(parse_url(url, 'HOST'), '.', -2) from u order by k;
select nvl(parse_url(url, 'QUERY', 'src'), 'direct') src, count(*) from u group by nvl(parse_url(url, 'QUERY', 'src'), 'direct') order by src;
