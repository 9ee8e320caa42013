-- A database that holds tables is dropped only with CASCADE.
create database mart;
create table mart.t (id int);
show tables in mart;
drop database mart;
select 'not reached';
