//! `INSERT` into tables and directories. All targets are written before any appears.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use pilaster_hiveql::syntax::{self, Insert, PartitionSpec, Query, Target};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{Partition, Serde, Storage};
use pilaster_table::engine::{DEFAULT_PARTITION, Update, check_replaceable, parse_folder_name};

use super::Runner;
use super::commit::Touched;
use super::ownership::Claims;
use super::write::{Sink, Written};
use crate::bind::{Binder, Planned, Purpose};
use crate::error::{unknown, wrong};
use crate::scan::Origin;
use crate::storage::{self, Stored};
use crate::tables::{Found, local_path};
use crate::typed::Typed;
use crate::types::Type;

/// The type that a file holds such values in.
pub(super) fn storable(ty: &Type) -> Result<Type> {
    Ok(match ty {
        Type::Void | Type::Months | Type::Duration => Type::String,
        Type::Array(item) => Type::array(storable(item)?),
        Type::Map(key, value) => Type::Map(storable(key)?.into(), storable(value)?.into()),
        Type::Struct(fields) => {
            Type::Struct(fields.iter().map(|(name, own)| Ok((name.clone(), storable(own)?))).collect::<Result<_>>()?)
        }
        own => Type::parse(&own.to_string()).map_err(|_| Error::unsupported(format!("a table cannot hold {own}")))?,
    })
}

/// The values in the names of the last `count` folders of `folder`.
pub(super) fn values_in(folder: &Path, count: usize) -> Vec<String> {
    let names: Vec<_> = folder.iter().rev().take(count).collect();
    names
        .into_iter()
        .rev()
        .filter_map(|name| parse_folder_name(&name.to_string_lossy()))
        .map(|(_, value)| value)
        .collect()
}

/// Casts each value to the type of its column.
pub(super) fn converted(binder: &Binder, values: Vec<Typed>, sink: &Sink) -> Result<Vec<Typed>> {
    let convert = |(value, (name, ty)): (Typed, &(String, Type))| {
        let value = binder.context.cast(value, ty).map_err(|error| error.in_column(name))?;
        match ty.is_text() && sink.options.partition_by.contains(name) {
            true => binder.context.call("nullif", vec![value, Typed::text(DEFAULT_PARTITION)]),
            false => Ok(value),
        }
    };
    values.into_iter().zip(&sink.columns).map(convert).collect()
}

impl Runner<'_> {
    pub(super) fn insert(&self, inserts: &[Insert]) -> Result<u64> {
        let folder = |insert: &Insert| match &insert.target {
            Target::Table { name, .. } => self.tables.get_stored(name).map(|found| found.folder()),
            Target::Directory { path, .. } => local_path(path),
        };
        // The targets are locked before anything is read, since a query may read its own target.
        let mut update = Update::begin(inserts.iter().map(folder).collect::<Result<Vec<_>>>()?)?;
        let (mut rows, mut touched) = (0, Vec::new());
        for Insert { target, query } in inserts {
            rows += match target {
                Target::Directory { path, storage } => {
                    self.stage_directory(&mut update, &local_path(path)?, storage, query)?
                }
                Target::Table { name, partition, columns, overwrite, if_not_exists } => {
                    let found = self.tables.get_stored(name)?;
                    if *if_not_exists && found.whole_values(partition).is_err() {
                        return wrong("IF NOT EXISTS needs a static partition");
                    }
                    if *if_not_exists && !found.partitions_like(partition)?.is_empty() {
                        continue;
                    }
                    let staged = self.stage_table(&mut update, found, (partition, columns, *overwrite), query);
                    staged
                        .map(|(rows, partitions)| (rows, touched.push(partitions)).0)
                        .map_err(|error| error.in_script(name.at))?
                }
            };
        }
        self.commit(update, &touched).map(|()| rows)
    }

    fn stage_directory(
        &self,
        update: &mut Update,
        folder: &Path,
        clauses: &syntax::Storage,
        query: &Query,
    ) -> Result<u64> {
        Claims::besides(self.tables, [])?.check_directory(folder)?;
        check_replaceable(folder)?;
        let (storage, binder) = (storage::declared(Storage::default(), clauses)?, self.binder()?);
        let options = Stored { storage: &storage, table: &Default::default() }.for_writing(self.settings)?;
        let planned = binder.bind(query, Purpose::Write)?;
        let mut columns: Vec<(String, Type)> = Vec::new();
        for own in &planned.columns {
            // Hive leaves the columns of ORC nameless, so that any table declared over them reads them by position.
            let is_nameless = storage.serde == Serde::Orc || columns.iter().any(|(name, _)| *name == own.name);
            columns.push((
                if is_nameless { format!("_col{}", columns.len()) } else { own.name.clone() },
                storable(&own.value.ty)?,
            ));
        }
        let sink = Sink::new(folder, columns, pilaster_table::OutputOptions { overwrite: true, ..options });
        let values = converted(&binder, planned.values(), &sink)?;
        self.write(update, &binder, planned, values, sink).map(|written| written.rows)
    }

    fn check_dynamic_partitions(&self, static_keys: usize) -> Result<()> {
        if !self.settings.flag("hive.exec.dynamic.partition") {
            return Err(Error::invalid_argument("dynamic partitions are turned off")
                .with_help("set hive.exec.dynamic.partition=true"));
        }
        if static_keys == 0 && self.settings.is("hive.exec.dynamic.partition.mode", "strict") {
            return Err(Error::invalid_argument("strict mode needs a static partition column")
                .with_help("set hive.exec.dynamic.partition.mode=nonstrict"));
        }
        Ok(())
    }

    fn stage_table(
        &self,
        update: &mut Update,
        found: Found,
        (spec, listed, overwrite): (&PartitionSpec, &[String], bool),
        query: &Query,
    ) -> Result<(u64, Touched)> {
        let fixed = if spec.is_empty() { Vec::new() } else { found.static_values(spec)? };
        let dynamic_keys = found.table.partition_keys.len() - fixed.len();
        if dynamic_keys > 0 {
            self.check_dynamic_partitions(fixed.len())?;
        }
        let usual = found.usual_values(&found.table.partitions)?;
        let held: HashMap<&[String], &Partition> =
            usual.iter().map(Vec::as_slice).zip(&found.table.partitions).collect();
        let only = held.get(&fixed[..]).copied();
        let folder =
            found.partition_folder(only.unwrap_or(&Partition { values: fixed.clone(), ..Partition::default() }))?;
        let options = pilaster_table::OutputOptions {
            overwrite,
            ..found.stored(only.filter(|_| !overwrite)).for_writing(self.settings)?
        };
        let mut sink = Sink::new(&folder, found.columns()?, options).laid_out_as(&found, dynamic_keys)?;
        let binder = self.binder()?;
        if let Some(bucketing) = sink.options.bucketing.as_mut().filter(|own| own.version.is_none()) {
            bucketing.version = Some(Origin::Table(Box::new(found.clone())).hash_version(&binder.scans)?);
        }
        let mut by_folder = HashMap::new();
        for (values, partition) in held.iter().filter(|(values, _)| dynamic_keys > 0 && values.starts_with(&fixed)) {
            let (own, name) = (found.partition_folder(partition)?, found.partition_name(values)?);
            // A renamed partition of an external table is in the folder that rows with other values would go to.
            let named =
                Partition { values: [fixed.clone(), values_in(&own, dynamic_keys)].concat(), ..Partition::default() };
            let is_anothers = partition.location.is_some()
                && found.usual_values(&[named]).is_ok_and(|own| own[0].len() == values.len() && own[0] != *values);
            if let Some(inside) = own.strip_prefix(&folder).ok().filter(|_| !is_anothers) {
                sink.moved_partitions.insert(name.iter().skip(fixed.len()).collect(), inside.to_owned());
                by_folder.insert(own, values.to_vec());
            }
        }
        let (planned, values) = self.values_for(&binder, query, listed, &sink)?;
        let Written { rows, folders } = self.write(update, &binder, planned, values, sink)?;

        let with_values = |folder: PathBuf| {
            (
                by_folder
                    .get(&folder)
                    .cloned()
                    .unwrap_or_else(|| [fixed.clone(), values_in(&folder, dynamic_keys)].concat()),
                folder,
            )
        };
        let partitions: Vec<_> = if dynamic_keys > 0 {
            folders.into_iter().map(with_values).collect()
        } else {
            vec![(fixed.clone(), folder)]
        };
        for (values, folder) in partitions.iter().filter(|_| dynamic_keys > 0) {
            let is_apart = |own: &&Partition| {
                own.storage.is_some() && !overwrite || found.partition_folder(own).ok().as_ref() != Some(folder)
            };
            if held.get(&values[..]).is_some_and(is_apart) {
                let name = found.partition_name(values)?;
                return Err(Error::unsupported(format!(
                    "the partition {} has its own location or format",
                    name.display()
                ))
                .with_help("insert into it as a static partition"));
            }
        }
        self.check_count(partitions.len(), dynamic_keys)?;
        Ok((rows, Touched { found: found.clone(), partitions, replaces: overwrite }))
    }

    fn check_count(&self, partitions: usize, dynamic_keys: usize) -> Result<()> {
        match self.settings.count("hive.exec.max.dynamic.partitions")?.filter(|_| dynamic_keys > 0) {
            Some(most) if partitions as u64 > most.get() => wrong(format!(
                "the rows fall into {partitions} partitions, but hive.exec.max.dynamic.partitions is {most}"
            )),
            _ if partitions == 0 && self.settings.flag("hive.error.on.empty.partition") => {
                wrong("the query gave no rows, and hive.error.on.empty.partition is set")
            }
            _ => Ok(()),
        }
    }

    /// A value for each column of `sink`. Those that are not `listed` are NULL, unless none is.
    fn values_for(
        &self,
        binder: &Binder,
        query: &Query,
        listed: &[String],
        sink: &Sink,
    ) -> Result<(Planned, Vec<Typed>)> {
        let names = || sink.columns.iter().map(|(name, _)| name.as_str());
        let position =
            |name: &String| names().position(|own| own == name).ok_or_else(|| unknown("column", name, names()));
        let positions: Vec<usize> = if listed.is_empty() {
            (0..sink.columns.len()).collect()
        } else {
            listed.iter().map(position).collect::<Result<_>>()?
        };
        let mut seen = HashSet::new();
        if let Some(twice) = listed.iter().find(|name| !seen.insert(*name)) {
            return wrong(format!("`{twice}` is listed twice"));
        }
        let planned = binder
            .bind_for_insert(query, &positions.iter().map(|own| sink.columns[*own].1.clone()).collect::<Vec<_>>())?;
        if planned.columns.len() != positions.len() {
            let with_keys =
                if sink.options.partition_by.is_empty() { "" } else { ", with its dynamic partition columns last" };
            return wrong(format!(
                "the query gives {} columns, but the table takes {}{with_keys}",
                planned.columns.len(),
                positions.len()
            ));
        }
        let mut values = vec![Typed::null(Type::Void)?; sink.columns.len()];
        positions.into_iter().zip(planned.values()).for_each(|(position, value)| values[position] = value);
        Ok((planned, converted(binder, values, sink)?))
    }
}
