//! Adds, drops, renames, finds and compacts partitions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pilaster_hiveql::syntax::{PartitionSpec, TableName};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{Edit, Partition};
use pilaster_table::engine::{data_files, parse_folder_name};
use pilaster_table::{CompactOptions, FileSize, ReadOptions, compact};

use super::Runner;
use super::create::{check_vacant, make_folder};
use super::drop::remove_files;
use super::ownership::Claims;
use crate::error::wrong;
use crate::rows::Rows;
use crate::scan::LineFormat;
use crate::storage::format_of;
use crate::tables::{Found, local_path, schema_of, without_steps_up};
use crate::types::Type;

/// Hive lists and reads partitions in the order of their names.
pub(super) fn sort(found: &mut Found) -> Result<()> {
    let partitions = std::mem::take(&mut found.table.partitions);
    let mut named = partitions
        .into_iter()
        .map(|own| Ok((found.partition_name(&own.values)?.into_os_string(), own)))
        .collect::<Result<Vec<_>>>()?;
    named.sort_by(|a, b| a.0.cmp(&b.0));
    found.table.partitions = named.into_iter().map(|(_, own)| own).collect();
    Ok(())
}

/// The partitions that have the values of `spec`. A table without partitions is one that has no values.
pub(super) fn chosen(found: &Found, spec: &PartitionSpec) -> Result<Vec<Partition>> {
    let partitions: Vec<Partition> =
        found.partitions_like(spec)?.into_iter().map(|at| found.table.partitions[at].clone()).collect();
    match partitions.is_empty() {
        true if !spec.is_empty() => wrong("there is no such partition"),
        true if found.table.partition_keys.is_empty() => Ok(vec![Partition::default()]),
        _ => Ok(partitions),
    }
}

fn exists_already(found: &Found, values: &[String]) -> Result<()> {
    wrong(format!("the partition {} exists already", found.partition_name(values)?.display()))
}

pub(super) fn add(
    found: &mut Found,
    partitions: &[(PartitionSpec, Option<String>)],
    if_not_exists: bool,
) -> Result<()> {
    let mut held: HashSet<Vec<String>> = found.usual_values(&found.table.partitions)?.into_iter().collect();
    let first_new = found.table.partitions.len();
    for (spec, location) in partitions {
        let values = found.whole_values(spec)?;
        // As in Hive, a relative location counts from the table's folder.
        let folder = |own: &String| {
            if own.starts_with('/') || own.contains(':') {
                local_path(own)
            } else {
                Ok(without_steps_up(&found.folder().join(own)))
            }
        };
        let location = location.as_ref().map(folder).transpose()?.map(|own| found.catalog.location(&own));
        if held.insert(values.clone()) {
            found.table.partitions.push(Partition { values, location, ..Partition::default() });
        } else if !if_not_exists {
            return exists_already(found, &values);
        }
    }
    found.table.partitions[first_new..].iter().try_for_each(|own| make_folder(&found.partition_folder(own)?))?;
    sort(found)
}

pub(super) fn drop(
    found: &mut Found,
    (edit, claims): (&mut Edit, &Claims),
    partitions: &[Vec<(String, String, String)>],
    may_be_missing: bool,
) -> Result<()> {
    let mut dropped = HashSet::new();
    for conditions in partitions {
        let positions = found.partitions_where(
            conditions.iter().map(|(key, operator, value)| (key.as_str(), operator.as_str(), value.as_str())),
        )?;
        if positions.is_empty() && !may_be_missing {
            return wrong("there is no such partition");
        }
        dropped.extend(positions);
    }
    let folders = take_out(found, &dropped)?.into_iter().map(|(_, folder)| folder).collect::<Vec<_>>();
    remove_files(found, &folders, claims, edit)
}

/// The partitions that were at `positions`, with their folders.
pub(super) fn take_out(found: &mut Found, positions: &HashSet<usize>) -> Result<Vec<(Partition, PathBuf)>> {
    let mut position = 0..;
    let is_taken = |_: &mut Partition| position.next().is_some_and(|own| positions.contains(&own));
    let taken: Vec<Partition> = found.table.partitions.extract_if(.., is_taken).collect();
    taken.into_iter().map(|own| found.partition_folder(&own).map(|folder| (own, folder))).collect()
}

pub(super) fn rename(
    found: &mut Found,
    (edit, claims): (&mut Edit, &Claims),
    old: &PartitionSpec,
    new: &PartitionSpec,
) -> Result<()> {
    let (position, values) = (found.partition(old)?, found.whole_values(new)?);
    if !found.partitions_like(new)?.is_empty() {
        return exists_already(found, &values);
    }
    let old = found.table.partitions.remove(position);
    let folder = found.partition_folder(&old)?;
    let from = found.catalog.location(&folder);
    let renamed = Partition { values, location: found.table.external.then(|| from.clone()), ..old };
    if !found.table.external {
        let to = found.partition_folder(&renamed)?;
        claims.check_giving_up(found, &[folder]).and(check_vacant(&to))?;
        edit.move_folder(&from, &found.catalog.location(&to));
    }
    found.table.partitions.push(renamed);
    sort(found)
}

/// Moves partitions, with their files, to a table with the same columns.
pub(super) fn exchange(from: &Found, to: &Found, spec: &PartitionSpec, claims: &Claims) -> Result<()> {
    let _only_writer = super::drop::lock([from, to])?;
    to.edit(|to, edit| {
        let mut from = from.refreshed(edit)?;
        let is_alike = from.columns()? == to.columns()?
            && from.keys()? == to.keys()?
            && from.table.clustering == to.table.clustering
            && from.bucketing()? == to.bucketing()?;
        if !is_alike || from.catalog != to.catalog {
            return wrong("the two tables differ in their columns or buckets");
        }
        let positions = from.partitions_like(spec)?.into_iter().collect();
        let (moved, folders): (Vec<_>, Vec<_>) = take_out(&mut from, &positions)?.into_iter().unzip();
        if moved.is_empty() {
            return wrong("there is no such partition");
        }
        claims.check_giving_up(&from, &folders)?;
        if let Some(&held) = to.partitions_like(spec)?.first() {
            return exists_already(to, &to.table.partitions[held].values);
        }
        for (partition, old_folder) in moved.iter().zip(&folders) {
            let storage = Some(from.stored(Some(partition)).storage.clone()).filter(|own| *own != to.table.storage);
            let arrived = Partition { location: None, storage, ..partition.clone() };
            let folder = to.partition_folder(&arrived)?;
            check_vacant(&folder)?;
            edit.move_folder(&from.catalog.location(old_folder), &to.catalog.location(&folder));
            to.table.partitions.push(arrived);
        }
        edit.set_table(&from.database, &from.name, Some(&from.table)).and_then(|()| sort(to))
    })
}

/// Adds to `all` the values of each folder below `folder` that has one for all the `keys`.
fn list(
    folder: &Path,
    keys: &[(String, Type)],
    values: &[String],
    all: &mut Vec<(Vec<String>, PathBuf)>,
) -> Result<()> {
    let Some(((key, _), deeper)) = keys.split_first() else {
        all.push((values.to_vec(), folder.to_owned()));
        return Ok(());
    };
    for entry in std::fs::read_dir(folder).map_err(|error| Error::from(error).in_file(folder.display()))? {
        let entry = entry?;
        let named = parse_folder_name(&entry.file_name().to_string_lossy())
            .filter(|(own, _)| own.to_lowercase() == *key && entry.path().is_dir());
        named.into_iter().try_for_each(|(_, value)| list(&entry.path(), deeper, &[values, &[value]].concat(), all))?;
    }
    Ok(())
}

impl Runner<'_> {
    /// Returns the lines that Hive prints.
    pub(super) fn repair(&self, name: &TableName, adds: bool, drops: bool) -> Result<Rows> {
        self.tables.get_stored(name)?.edit(|found, _| {
            if drops {
                let held = std::mem::take(&mut found.table.partitions);
                found.table.partitions =
                    held.into_iter().filter(|own| found.partition_folder(own).is_ok_and(|own| own.exists())).collect();
            }
            let (mut listed, mut added) = (Vec::new(), Vec::new());
            if adds && !found.table.partition_keys.is_empty() && found.folder().exists() {
                list(&found.folder(), &found.keys()?, &[], &mut listed)?;
            }
            listed.sort();
            let mut held: HashSet<Vec<String>> = found.usual_values(&found.table.partitions)?.into_iter().collect();
            let read: HashSet<_> =
                found.table.partitions.iter().map(|own| found.partition_folder(own)).collect::<Result<_>>()?;
            for (values, folder) in listed.into_iter().filter(|(_, folder)| !read.contains(folder)) {
                let mut partition = Partition { values, ..Partition::default() };
                let usual = found
                    .usual_values(std::slice::from_ref(&partition))
                    .map_err(|error| error.in_file(folder.display()))?
                    .remove(0);
                // Other programs escape other characters.
                partition.location =
                    (found.partition_folder(&partition)? != folder).then(|| found.catalog.location(&folder));
                match held.insert(usual) {
                    true => {
                        added.push(format!("{}:{}", found.name, found.partition_name(&partition.values)?.display()));
                        found.table.partitions.push(partition);
                    }
                    false => self.warnings.add([format!(
                        "{} is not read, since another folder is the partition with its values",
                        folder.display()
                    )]),
                }
            }
            added.sort();
            let heading = (!added.is_empty()).then(|| format!("Partitions not in metastore:\t{}", added.join("\t")));
            let lines = heading
                .into_iter()
                .chain(added.iter().map(|own| format!("Repair: Added partition to metastore {own}")));
            sort(found).map(|()| Rows::of_lines("result", lines))
        })
    }

    pub(super) fn concatenate(&self, found: &Found, spec: &PartitionSpec) -> Result<()> {
        for partition in chosen(found, spec)? {
            let (folder, stored, columns) =
                (found.partition_folder(&partition)?, found.stored(Some(&partition)), found.columns()?);
            let (format, is_by_line) =
                (format_of(stored.storage.serde), LineFormat::of(&stored, columns.len())?.is_some());
            let schema = format
                .is_text()
                .then(|| if is_by_line { schema_of(&[("line".into(), Type::String)]) } else { schema_of(&columns) });
            let bucketing = found
                .bucketing()?
                .filter(|_| found.table.clustering.as_ref().is_some_and(|own| own.holds_for_all_files));
            let options = CompactOptions {
                file_size: self
                    .settings
                    .count("hive.merge.size.per.task")?
                    .map(FileSize::Bytes)
                    .filter(|_| bucketing.is_none()),
                not_bucketed: bucketing.is_none(),
                write: pilaster_scan::WriteOptions {
                    sorted_by: if bucketing.is_some() { found.sorted_by() } else { Vec::new() },
                    ..Default::default()
                },
                bucketing,
                memory_limit: self.memory_limit,
                format: format.is_text().then_some(format),
                read: ReadOptions {
                    schema,
                    text: stored.for_reading()?,
                    workers: Some(self.engine.workers.clone()),
                    ..ReadOptions::default()
                },
                dry_run: false,
            };
            self.engine.canceller.check()?;
            if data_files(&folder)?.len() > 1 {
                self.warnings.add(compact(&folder, &options)?.warnings);
            }
        }
        Ok(())
    }
}
