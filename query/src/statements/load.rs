//! `LOAD DATA`.

use std::path::{Path, PathBuf};

use pilaster_hiveql::parse_statement;
use pilaster_hiveql::syntax::{Insert, Load, Statement, Target};
use pilaster_scan::hive_type::quoted;
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{Partition, Table};
use pilaster_table::engine::{Update, files_to_load};

use super::Runner;
use super::commit::Touched;
use crate::error::wrong;
use crate::storage::format_of;
use crate::tables::{Found, local_path};

impl Runner<'_> {
    pub(super) fn load(&mut self, load: &Load) -> Result<()> {
        let (found, files) = (self.tables.get_stored(&load.table)?, files_to_load(&local_path(&load.path)?)?);
        if load.partition.is_empty() && !found.table.partition_keys.is_empty() {
            return wrong(format!("`{}` has partitions, so LOAD must name one", found.name));
        }
        let values = found.whole_values(&load.partition)?;
        let held = found.partitions_like(&load.partition)?.first().map(|&position| &found.table.partitions[position]);
        let folder =
            found.partition_folder(held.unwrap_or(&Partition { values: values.clone(), ..Partition::default() }))?;
        let real = |path: &Path| std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let is_in_place = |file: &PathBuf| file.parent().is_some_and(|own| real(own) == real(&folder));
        let in_place: Vec<bool> = files.iter().map(is_in_place).collect();
        // Moving a file to where it is leaves it there.
        let is_added = |(_, is_in_place): &(&PathBuf, &bool)| load.local || load.overwrite || !**is_in_place;
        let added: Vec<PathBuf> = files.iter().zip(&in_place).filter(is_added).map(|(own, _)| own.clone()).collect();
        if found.table.clustering.is_some() {
            self.load_into_buckets(load, &found, &added)?;
        } else {
            let mut update = Update::begin([found.folder()])?;
            if load.overwrite {
                update.clear(&folder)?;
            }
            let format = format_of(found.stored(held.filter(|_| !load.overwrite)).storage.serde);
            for file in &added {
                self.engine.canceller.check()?;
                update.add_file(&folder, file, format, load.overwrite, !load.local)?;
            }
            self.commit(
                update,
                &[Touched {
                    found: found.clone(),
                    partitions: vec![(values, folder.clone())],
                    replaces: load.overwrite,
                }],
            )?;
        }
        let moved = files.iter().zip(in_place).filter(|(_, is_in_place)| !load.local && !is_in_place);
        let kept = moved.filter_map(|(file, _)| {
            std::fs::remove_file(file)
                .err()
                .map(|cause| format!("{} was loaded, but could not be removed: {cause}", file.display()))
        });
        self.warnings.add(kept.collect::<Vec<_>>());
        Ok(())
    }

    /// The rows must be placed by their hash, so the files become a temporary table to insert from.
    fn load_into_buckets(&mut self, load: &Load, found: &Found, files: &[PathBuf]) -> Result<()> {
        const STAGING: &str = "pilaster_files_to_load";
        if self.settings.is_strict("bucketing")? {
            return Err(Error::invalid_argument("strict mode refuses LOAD into a bucketed table")
                .with_help("set hive.strict.checks.bucketing=false, and the rows are bucketed"));
        }
        let catalog = self.tables.temporary()?;
        let table = Table {
            partition_keys: Vec::new(),
            partitions: Vec::new(),
            clustering: None,
            location: STAGING.into(),
            ..found.table.clone()
        };
        let (folder, database) = (catalog.folder(&table.location), self.tables.database.clone());
        let mut update = Update::begin([folder.clone()])?;
        files
            .iter()
            .try_for_each(|file| update.add_file(&folder, file, format_of(table.storage.serde), false, true))?;
        update.commit()?;
        catalog.edit(|edit| edit.set_table(&database, STAGING, Some(&table)))?;
        let target = Target::Table {
            name: load.table.clone(),
            partition: load.partition.clone(),
            columns: Vec::new(),
            overwrite: load.overwrite,
            if_not_exists: false,
        };
        let inserted =
            parse_statement(&format!("select * from {}", quoted(STAGING)), load.table.at).and_then(|statement| {
                match statement {
                    Statement::Query(query) => self.insert(&[Insert { target, query: *query }]),
                    _ => Ok(0),
                }
            });
        catalog.edit(|edit| edit.set_table(&database, STAGING, None).map(|()| edit.remove_folder(&table.location)))?;
        inserted.map(drop)
    }
}
