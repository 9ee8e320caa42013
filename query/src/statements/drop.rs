//! `DROP` and `TRUNCATE`.

use pilaster_hiveql::syntax::{PartitionSpec, TableName};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::{DEFAULT_DATABASE, Edit, Partition};
use pilaster_table::engine::Update;

use super::Runner;
use super::create::make_folder;
use crate::error::wrong;
use crate::tables::Found;

/// Has the folder of a partition removed, if the table owns its files.
pub(super) fn remove_files(found: &Found, partition: &Partition, edit: &mut Edit) -> Result<()> {
    let folder = found.partition_folder(partition)?;
    let is_purged =
        found.table.properties.get("external.table.purge").is_some_and(|own| own.eq_ignore_ascii_case("true"));
    if found.table.view.is_none() && (!found.table.external || is_purged) {
        found.check_may_empty(&folder)?;
        edit.remove_folder(&found.catalog.location(&folder));
    }
    Ok(())
}

/// Waits for the writers of those tables that are the catalog's own.
pub(super) fn lock<'a>(tables: impl IntoIterator<Item = &'a Found>) -> Result<Update> {
    Update::begin(tables.into_iter().filter(|own| own.table.view.is_none() && !own.table.external).map(Found::folder))
}

fn remove_table(found: &Found, edit: &mut Edit) -> Result<()> {
    let found = found.refreshed(edit)?;
    let is_elsewhere =
        |own: &&Partition| own.location.as_ref().is_some_and(|location| !location.starts_with(&found.table.location));
    let mut all = found.table.partitions.iter().filter(is_elsewhere).cloned().chain([Partition::default()]);
    all.try_for_each(|partition| remove_files(&found, &partition, edit))?;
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
        found.catalog.edit(|edit| remove_table(&found, edit))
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
        // One at a time, since a database may have more tables than a process may hold locks.
        for found in &tables {
            let _only_writer = lock([found])?;
            catalog.edit(|edit| remove_table(found, edit))?;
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
        let found = self.tables.get_stored(name)?;
        if found.table.external {
            return wrong(format!("`{}` is external, so its files are not the catalog's to remove", found.name));
        }
        let folders = super::partitions::chosen(&found, spec)?
            .iter()
            .map(|own| found.partition_folder(own))
            .collect::<Result<Vec<_>>>()?;
        folders.iter().try_for_each(|folder| found.check_may_empty(folder).and_then(|()| update.clear(folder)))?;
        self.warnings.add(update.commit()?);
        folders.iter().try_for_each(|folder| make_folder(folder))
    }
}
