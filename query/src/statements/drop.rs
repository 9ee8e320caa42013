//! `DROP` and `TRUNCATE`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pilaster_hiveql::syntax::{PartitionSpec, TableName};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{DEFAULT_DATABASE, Edit};
use pilaster_table::engine::Update;

use super::Runner;
use super::create::make_folder;
use super::ownership::Claims;
use crate::error::wrong;
use crate::tables::Found;

fn owns_files(found: &Found) -> bool {
    let is_purged =
        found.table.properties.get("external.table.purge").is_some_and(|own| own.eq_ignore_ascii_case("true"));
    found.table.view.is_none() && (!found.table.external || is_purged)
}

/// Has `folders` removed, if the table owns its files. It no longer has their partitions.
pub(super) fn remove_files(found: &Found, folders: &[PathBuf], claims: &Claims, edit: &mut Edit) -> Result<()> {
    if owns_files(found) {
        claims.check_giving_up(found, folders)?;
        // One that lies in another goes with it.
        let all: BTreeSet<&Path> = folders.iter().map(PathBuf::as_path).collect();
        let outermost = all.iter().filter(|own| !own.ancestors().skip(1).any(|above| all.contains(above)));
        outermost.for_each(|folder| edit.remove_folder(&found.catalog.location(folder)));
    }
    Ok(())
}

/// Waits for the writers of those tables that are the catalog's own.
pub(super) fn lock<'a>(tables: impl IntoIterator<Item = &'a Found>) -> Result<Update> {
    Update::begin(tables.into_iter().filter(|own| own.table.view.is_none() && !own.table.external).map(Found::folder))
}

/// The table without its partitions, and its folder with those that have a location of their own.
pub(super) fn emptied(mut found: Found) -> (Found, Vec<PathBuf>) {
    let located = std::mem::take(&mut found.table.partitions).into_iter().filter_map(|own| own.location);
    let folders = std::iter::once(found.folder()).chain(located.map(|own| found.catalog.folder(&own))).collect();
    (found, folders)
}

fn remove_table(found: &Found, claims: &Claims, edit: &mut Edit) -> Result<()> {
    let (found, folders) = emptied(found.refreshed(edit)?);
    remove_files(&found, &folders, claims, edit)?;
    edit.set_table(&found.database, &found.name, None)
}

impl Runner<'_> {
    pub(super) fn drop_table(&self, name: &TableName, is_view: bool, if_exists: bool) -> Result<()> {
        let may_be_missing = if_exists || self.settings.flag("hive.exec.drop.ignorenonexistent");
        let Some(found) = (if may_be_missing { self.tables.find(name)? } else { Some(self.tables.get(name)?) }) else {
            return Ok(());
        };
        if found.table.view.is_some() != is_view {
            return wrong(format!("`{}` is a {}", found.name, if is_view { "table" } else { "view" }));
        }
        let _only_writer = lock([&found])?;
        let claims = Claims::besides(self.tables, [&found])?;
        found.catalog.edit(|edit| remove_table(&found, &claims, edit))
    }

    /// Its folder goes only if nothing is left in it, such as the files of an external table.
    pub(super) fn drop_database(&mut self, name: &str, if_exists: bool, cascade: bool) -> Result<()> {
        let catalog = &self.tables.catalog;
        if name == DEFAULT_DATABASE {
            return wrong("the default database cannot be dropped");
        }
        if (if_exists || self.settings.flag("hive.exec.drop.ignorenonexistent"))
            && catalog.read()?.database(name)?.is_none()
        {
            return Ok(());
        }
        let (folder, names) = (catalog.folder(&self.tables.database(name)?.location), catalog.read()?.tables(name)?);
        if !cascade && !names.is_empty() {
            return Err(Error::invalid_argument(format!("the database `{name}` has tables"))
                .with_help("add CASCADE to drop them too"));
        }
        let found = |table: &String| {
            Ok(catalog.read()?.table(name, table)?.map(|own| Found {
                catalog: catalog.clone(),
                database: name.into(),
                name: table.clone(),
                table: own,
            }))
        };
        let tables: Vec<Found> = names.iter().map(found).filter_map(Result::transpose).collect::<Result<_>>()?;
        let claims = Claims::besides(self.tables, &tables)?;
        let mut going = tables.iter().filter(|own| owns_files(own)).cloned().map(emptied);
        going.try_for_each(|(found, folders)| claims.check_giving_up(&found, &folders))?;
        // One at a time, since a database may have more tables than a process may hold locks.
        for found in &tables {
            let _only_writer = lock([found])?;
            catalog.edit(|edit| remove_table(found, &claims, edit))?;
        }
        catalog.edit(|edit| {
            if edit.tables(name)?.is_empty() {
                edit.set_database(name, None)
            } else {
                wrong("another process has just made a table in it")
            }
        })?;
        let _ = std::fs::remove_dir(folder);
        if self.tables.database == name {
            self.tables.database = DEFAULT_DATABASE.into();
        }
        Ok(())
    }

    pub(super) fn truncate(&self, name: &TableName, spec: &PartitionSpec) -> Result<()> {
        let mut update = Update::begin([self.tables.get_stored(name)?.folder()])?;
        let mut found = self.tables.get_stored(name)?;
        if found.table.external {
            return wrong(format!("`{}` is external, so its files are not the catalog's to remove", found.name));
        }
        let folders = super::partitions::chosen(&found, spec)?
            .iter()
            .map(|own| found.partition_folder(own))
            .collect::<Result<Vec<_>>>()?;
        let emptied = found.partitions_like(spec)?.into_iter().collect();
        super::partitions::take_out(&mut found, &emptied)?;
        Claims::besides(self.tables, [&found])?.check_emptying(&found, &folders)?;
        folders.iter().try_for_each(|folder| update.clear(folder))?;
        self.warnings.add(update.commit()?);
        folders.iter().try_for_each(|folder| make_folder(folder))
    }
}
