-- After ADD COLUMNS, old partitions show the new column only with CASCADE.
create table plain (id int) partitioned by (dt string) row format delimited fields terminated by ',';
create table cascaded like plain;
load data local inpath 'wide.csv' into table plain partition (dt='old');
load data local inpath 'wide.csv' into table cascaded partition (dt='old');
alter table plain add columns (channel string comment 'source', score int);
alter table cascaded add columns (channel string, score int) cascade;
load data local inpath 'wide.csv' into table plain partition (dt='new');
select * from plain order by dt, id;
select * from cascaded order by id;
alter table plain partition (dt='old') add columns (channel string);
select * from plain where dt = 'old' order by id;
create table columnar (id int) partitioned by (dt string) stored as orc;
insert into columnar partition (dt='old') select id from cascaded;
alter table columnar add columns (tags array<string>, amt decimal(5,2)) cascade;
insert into columnar partition (dt='new') select id, array(channel), score / 4 from cascaded;
select * from columnar order by dt, id;
select id, dt from columnar where amt is null order by id;
show columns in columnar;
