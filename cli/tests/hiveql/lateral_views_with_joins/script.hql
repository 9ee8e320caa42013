-- Exploded tags joined to a dimension, two lateral views, zipping by position and a date series.
create table post (id int, tags string, w array<int>) row format delimited fields terminated by '|' collection items terminated by ',';
create table tag (name string, topic string) row format delimited fields terminated by ',';
load data local inpath 'post.txt' into table post;
load data local inpath 'tag.csv' into table tag;
select p.id, p.t, g.topic from (select id, t from post lateral view outer explode(split(tags, ',')) x as t) p left join tag g on p.t = g.name order by id, t;
select id, t, n from post lateral view posexplode(split(tags, ',')) a as i, t lateral view posexplode(w) b as j, n where i = j order by id, t;
select id, count(*) from post lateral view explode(split(tags, ',')) a as t lateral view outer explode(w) b as n group by id order by id;
select * from post lateral view outer posexplode(w) b where id > 1 order by id, pos;
select date_add('2024-02-27', i) d from (select 1) one lateral view posexplode(split(space(datediff('2024-03-01', '2024-02-27')), ' ')) s as i, x order by d;
select y from (select array(array(1, 2), array(3)) aa) t lateral view explode(aa) a as x lateral view explode(x) b as y order by y;
select g.topic, sum(p.n) from tag g join (select t, w[i] n from post lateral view posexplode(split(tags, ',')) a as i, t) p on g.name = p.t group by g.topic order by topic;
