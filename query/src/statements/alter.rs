//! `ALTER`.

use pilaster_hiveql::syntax::{self, Change, PartitionSpec, Place, TableName};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{Column, Edit, Partition, check_name};
use pilaster_table::engine::data_files;

use super::create::{
    add_properties, check_table, check_vacant, clustering, column, exists_already, state_hash_version,
};
use super::ownership::Claims;
use super::{Runner, partitions};
use crate::error::{unknown, wrong};
use crate::storage::{self, format_of};
use crate::tables::{Found, local_path};
use crate::types::Type;

fn position_of(columns: &[Column], name: &str) -> Result<usize> {
    columns
        .iter()
        .position(|own| own.name == name)
        .ok_or_else(|| unknown("column", name, columns.iter().map(|own| own.name.as_str())))
}

/// Hive's test of whether old files will still read well.
fn is_compatible(old: &Type, new: &Type) -> bool {
    let widens = old.is_number()
        && new.is_number()
        && (old.common(new).as_ref() == Some(new) || matches!(new, Type::Decimal(..)) && !old.is_float());
    let is_spelled = new.is_text() && (old.is_text() || old.is_number() || old.is_time());
    !old.is_primitive()
        || !new.is_primitive()
        || old == new
        || widens
        || is_spelled
        || old.is_text() && matches!(new, Type::Double | Type::Decimal(..))
}

impl Runner<'_> {
    pub(super) fn alter_database(&self, name: &str, properties: &syntax::Properties) -> Result<()> {
        self.tables.catalog.edit(|edit| {
            let mut database = edit.database(name)?.ok_or_else(|| unknown("database", name, []))?;
            database.properties.extend(properties.iter().cloned());
            edit.set_database(name, Some(&database))
        })
    }

    pub(super) fn alter(&self, name: &TableName, spec: &PartitionSpec, change: &Change) -> Result<()> {
        let suits_views =
            matches!(change, Change::Rename(_) | Change::SetProperties(_) | Change::UnsetProperties { .. });
        let found = if suits_views { self.tables.get(name)? } else { self.tables.get_stored(name)? };
        if *change == Change::Concatenate {
            return self.concatenate(&found, spec);
        }
        if let Change::Exchange { partition, from } = change {
            let from = self.tables.get_stored(from)?;
            return partitions::exchange(&from, &found, partition, &Claims::besides(self.tables, [&from])?);
        }
        let _only_writer = super::drop::lock([&found])?;
        let takes_folders =
            matches!(change, Change::Rename(_) | Change::RenamePartition(_) | Change::DropPartitions { .. });
        let claims = takes_folders.then(|| Claims::besides(self.tables, [&found])).transpose()?;
        found.edit(|found, edit| {
            match (change, &claims, spec.is_empty()) {
                (Change::Rename(name), Some(claims), true) => self.rename(found, (edit, claims), name),
                (Change::DropPartitions { if_exists, partitions }, Some(claims), true) => {
                    let may_be_missing = *if_exists || self.settings.flag("hive.exec.drop.ignorenonexistent");
                    partitions::drop(found, (edit, claims), partitions, may_be_missing)
                }
                (Change::RenamePartition(new), Some(claims), false) => {
                    partitions::rename(found, (edit, claims), spec, new)
                }
                (.., true) => self.alter_table(found, change),
                (.., false) => self.alter_partition(found, spec, change),
            }?;
            check_table(found, self.settings)
        })
    }

    fn alter_partition(&self, found: &mut Found, spec: &PartitionSpec, change: &Change) -> Result<()> {
        let position = found.partition(spec)?;
        let own = &mut found.table.partitions[position];
        match change {
            Change::SetLocation(location) => own.location = Some(found.catalog.location(&local_path(location)?)),
            Change::SetStorage(clauses) => {
                own.storage =
                    Some(storage::declared(own.storage.take().unwrap_or_else(|| found.table.storage.clone()), clauses)?)
            }
            Change::AddColumns { columns, .. } => {
                own.column_count = own.column_count.map(|count| count + columns.len())
            }
            Change::Touch => {}
            _ => {
                return Err(
                    Error::unsupported("this change of one partition is not supported").with_help("change the table")
                );
            }
        }
        Ok(())
    }

    fn alter_table(&self, found: &mut Found, change: &Change) -> Result<()> {
        let (old_types, table) = (found.columns()?, &mut found.table);
        match change {
            Change::RenamePartition(_) => return wrong("name the partition to rename before RENAME TO"),
            Change::AddPartitions { if_not_exists, partitions } => {
                return partitions::add(found, partitions, *if_not_exists);
            }
            Change::AddColumns { columns, cascade } => {
                let count = Some(table.columns.len()).filter(|_| !cascade && format_of(table.storage.serde).is_text());
                table.partitions.iter_mut().for_each(|own| own.column_count = count.and(own.column_count.or(count)));
                table.columns.extend(columns.iter().map(column));
            }
            Change::ReplaceColumns { columns, cascade } => {
                table.partitions.iter_mut().filter(|_| *cascade).for_each(|own| own.column_count = None);
                table.columns = columns.iter().map(column).collect();
            }
            Change::ChangeColumn { old, new, place, cascade } => {
                table.partitions.iter_mut().filter(|_| *cascade).for_each(|own| own.column_count = None);
                let position = position_of(&table.columns, old)?;
                let before = table.columns.remove(position);
                let position = match place {
                    None => position,
                    Some(Place::First) => 0,
                    Some(Place::After(other)) => position_of(&table.columns, other)? + 1,
                };
                table
                    .columns
                    .insert(position, Column { comment: new.comment.clone().or(before.comment), ..column(new) });
                let keys = table
                    .clustering
                    .iter_mut()
                    .flat_map(|own| own.columns.iter_mut().chain(own.sorted_by.iter_mut().map(|(name, _)| name)));
                keys.filter(|name| *name == old).for_each(|name| *name = new.field.name().clone());
            }
            Change::SetProperties(properties) => {
                let version = table.properties.get("bucketing_version").cloned();
                add_properties(table, properties);
                if version.is_some_and(|own| table.properties.get("bucketing_version") != Some(&own)) {
                    doubt_buckets(found)?;
                }
            }
            Change::UnsetProperties { if_exists, keys } => {
                if let Some(missing) =
                    keys.iter().filter(|key| table.properties.remove(*key).is_none()).last().filter(|_| !if_exists)
                {
                    return Err(unknown("property", missing, []));
                }
            }
            Change::SetStorage(clauses) => {
                let before = std::mem::take(&mut table.storage);
                table.storage = storage::declared(before.clone(), clauses)?;
                // The partitions that are there keep their format.
                for own in &mut table.partitions {
                    own.storage = Some(own.storage.take().unwrap_or_else(|| before.clone()))
                        .filter(|held| *held != table.storage);
                }
            }
            Change::SetLocation(location) => {
                let folder =
                    |own: &Partition| found.partition_folder(own).map(|folder| found.catalog.location(&folder));
                let folders = found.table.partitions.iter().map(folder).collect::<Result<Vec<_>>>()?;
                found.table.partitions.iter_mut().zip(folders).for_each(|(own, folder)| own.location = Some(folder));
                found.table.location = found.catalog.location(&local_path(location)?);
            }
            Change::Cluster(new) => {
                table.clustering = new.as_ref().map(|own| clustering(own, true));
                state_hash_version(found)?;
                doubt_buckets(found)?;
            }
            Change::NotSorted => table.clustering.iter_mut().for_each(|own| own.sorted_by.clear()),
            Change::Touch
            | Change::Concatenate
            | Change::Exchange { .. }
            | Change::Rename(_)
            | Change::DropPartitions { .. } => {}
        }
        self.check_types(found, &old_types)
    }

    fn check_types(&self, found: &mut Found, old: &[(String, Type)]) -> Result<()> {
        let new = found.columns()?;
        let changed = || old.iter().zip(&new).filter(|(old, new)| old.1 != new.1);
        let is_checked = self.settings.flag("hive.metastore.disallow.incompatible.col.type.changes");
        if let Some((old, new)) = changed().find(|(old, new)| is_checked && !is_compatible(&old.1, &new.1)) {
            return Err(Error::invalid_argument(format!(
                "`{}` would be {} where the files have {}",
                new.0, new.1, old.1
            ))
            .with_help("set hive.metastore.disallow.incompatible.col.type.changes=false to allow that"));
        }
        let moves_rows =
            |key: &String| new.iter().position(|own| own.0 == *key).is_none_or(|at| old.get(at) != new.get(at));
        let mut keys = found
            .table
            .clustering
            .iter()
            .flat_map(|own| own.columns.iter().chain(own.sorted_by.iter().map(|(name, _)| name)));
        if keys.any(moves_rows) { doubt_buckets(found) } else { Ok(()) }
    }

    /// A managed table in its usual folder takes that along.
    fn rename(&self, found: &mut Found, (edit, claims): (&mut Edit, &Claims), name: &TableName) -> Result<()> {
        check_name(&name.name)?;
        let database = self.tables.database_of(name);
        if edit.table(database, &name.name)?.is_some() {
            return Err(exists_already(&name.name));
        }
        let usual =
            |database: &str, name: &str| Ok::<_, Error>(edit.database(database)?.map(|own| own.location.join(name)));
        let (from, to) = match self.tables.is_temporary(found) {
            true => (
                Some(format!("{}.{}", found.database, found.name).into()),
                Some(format!("{database}.{}", name.name).into()),
            ),
            false => (usual(&found.database, &found.name)?, usual(database, &name.name)?),
        };
        let to = to.ok_or_else(|| unknown("database", database, []))?;
        if let Some(from) =
            from.filter(|own| *own == found.table.location && !found.table.external && found.table.view.is_none())
        {
            let (gone, mut folders) = super::drop::emptied(found.clone());
            folders.retain(|own| own.starts_with(gone.folder()));
            claims.check_giving_up(&gone, &folders).and(check_vacant(&found.catalog.folder(&to)))?;
            edit.move_folder(&from, &to);
            for location in found.table.partitions.iter_mut().filter_map(|own| own.location.as_mut()) {
                *location = location.strip_prefix(&from).map_or(location.clone(), |inside| to.join(inside));
            }
            found.table.location = to;
        }
        edit.set_table(&found.database, &found.name, None)?;
        (found.database, found.name) = (database.to_owned(), name.name.clone());
        Ok(())
    }
}

/// Rows that were placed under another declaration may be in any bucket.
fn doubt_buckets(found: &mut Found) -> Result<()> {
    let has_files = !found.table.partitions.is_empty() || !data_files(&found.folder())?.is_empty();
    found.table.clustering.iter_mut().for_each(|own| own.holds_for_all_files &= !has_files);
    Ok(())
}
