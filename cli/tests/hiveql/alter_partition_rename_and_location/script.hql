-- Renaming partitions, pointing one at another folder, and dropping by a range.
create table meter (id int, kwh int) partitioned by (dt string, zone string) row format delimited fields terminated by ',';
load data local inpath 'a.csv' into table meter partition (dt='2024-03-01', zone='east');
load data local inpath 'b.csv' into table meter partition (dt='2024-03-02', zone='east');
load data local inpath 'a.csv' into table meter partition (dt='2024-03-03', zone='west');
alter table meter partition (dt='2024-03-01', zone='east') rename to partition (dt='2024-02-29', zone='north');
show partitions meter;
select * from meter order by dt, id;
create external table fixed (id int, kwh int) row format delimited fields terminated by ',' location '${hivevar:scratch}/fixed';
load data local inpath 'fixed.csv' into table fixed;
alter table meter partition (zone='east', dt='2024-03-02') set location 'file://${hivevar:scratch}/fixed';
select * from meter where dt = '2024-03-02';
alter table meter add partition (dt='2024-03-04', zone='east') partition (dt='2024-03-05', zone='west');
show partitions meter partition (zone='west');
alter table meter drop partition (dt < '2024-03-02');
alter table meter drop if exists partition (dt >= '2024-03-04', zone='west'), partition (dt='1999-01-01') purge;
show partitions meter;
select dt, sum(kwh) from meter group by dt order by dt;
