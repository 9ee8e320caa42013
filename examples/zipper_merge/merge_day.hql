-- Merges the changes of ${day} into user_history. Running it twice for a day changes nothing.
load data local inpath '${day}.csv' overwrite into table user_changes;

insert overwrite table user_history
-- Every version stays. A current one whose plan has changed ends on the day before.
select h.id, h.plan, h.start_date,
       if(c.id is null or c.plan <=> h.plan, h.end_date, date_sub('${day}', 1)) as end_date
from user_history h
left join user_changes c on c.id = h.id and h.end_date = date '9999-12-31'
union all
-- A new user or a new plan starts a version.
select c.id, c.plan, date '${day}' as start_date, date '9999-12-31' as end_date
from user_changes c
left join user_history h on h.id = c.id and h.end_date = date '9999-12-31'
where h.id is null or not (c.plan <=> h.plan);
