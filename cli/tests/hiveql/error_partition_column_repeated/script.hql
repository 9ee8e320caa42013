-- A partition column may not also be an ordinary column.
create table ok (id int) partitioned by (dt string);
show tables;
create table bad (id int, dt string) partitioned by (dt string);
select 'not reached';
