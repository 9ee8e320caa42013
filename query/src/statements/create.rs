//! `CREATE DATABASE`, `CREATE TABLE` and `CREATE VIEW`.

use std::collections::HashSet;
use std::path::Path;

use pilaster_hiveql::syntax::{self, ColumnDefinition, CreateTable, CreateView, Query, TableName};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::{Error, Result};
use pilaster_table::Bucketing;
use pilaster_table::catalog::{self, Clustering, Column, Database, Partition, Table, View, check_name, hidden_beside};
use pilaster_table::engine::Update;

use super::Runner;
use super::insert::{converted, storable, values_in};
use super::write::Sink;
use crate::bind::Purpose;
use crate::error::{unknown, wrong};
use crate::scan::LineFormat;
use crate::settings::Settings;
use crate::storage;
use crate::tables::{Found, local_path};
use crate::types::Type;

pub(super) fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder.display()))
}

/// Refuses a folder that another's files are to be moved to, if it has any of its own.
pub(super) fn check_vacant(folder: &Path) -> Result<()> {
    match std::fs::read_dir(folder).map_or(folder.exists(), |mut entries| entries.next().is_some()) {
        true => Err(Error::invalid_argument("the folder is there already, and is not empty")
            .in_file(folder.display())
            .with_help("move it away")),
        false => Ok(()),
    }
}

pub(super) fn column(given: &ColumnDefinition) -> Column {
    Column { name: given.field.name().clone(), type_name: type_text(&given.field), comment: given.comment.clone() }
}

pub(super) fn clustering(given: &syntax::Clustering, holds_for_all_files: bool) -> Clustering {
    let sorted_by = given.sorted_by.iter().map(|key| (key.column.clone(), key.descending)).collect();
    Clustering { columns: given.columns.clone(), sorted_by, buckets: given.buckets, holds_for_all_files }
}

/// `EXTERNAL` is a property to Hive.
pub(super) fn add_properties(table: &mut Table, properties: &syntax::Properties) {
    for (key, value) in properties {
        match key.as_str() {
            "EXTERNAL" => table.external = value.eq_ignore_ascii_case("true"),
            _ => drop(table.properties.insert(key.clone(), value.clone())),
        }
    }
}

/// Version 2, unless the table has said otherwise or has a key that only version 1 can hash.
pub(super) fn state_hash_version(found: &mut Found) -> Result<()> {
    let Some(bucketing @ Bucketing { version: None, .. }) = found.bucketing()? else { return Ok(()) };
    let takes_second = found.table.columns.is_empty()
        || Bucketing { version: Some(2), ..bucketing }.check(&crate::tables::schema_of(&found.columns()?)).is_ok();
    found.table.properties.insert("bucketing_version".into(), if takes_second { "2" } else { "1" }.into());
    Ok(())
}

pub(super) fn exists_already(name: &str) -> Error {
    Error::invalid_argument(format!("`{name}` exists already"))
}

/// Refuses a declaration that no statement could use.
pub(super) fn check_table(found: &Found, settings: &Settings) -> Result<()> {
    let (columns, keys, mut seen) = (found.columns()?, found.keys()?, HashSet::new());
    if let Some((twice, _)) = columns.iter().chain(&keys).find(|(name, _)| !seen.insert(name)) {
        return wrong(format!("there are two columns called `{twice}`"));
    }
    if found.table.view.is_some() {
        return Ok(());
    }
    if columns.is_empty() {
        return wrong("a table needs a column besides those it is partitioned by");
    }
    if let Some((name, ty)) = keys.iter().find(|(name, ty)| {
        !ty.is_primitive() || matches!(ty, Type::Void | Type::Binary) || name.starts_with(['_', '.'])
    }) {
        return wrong(format!("`{name}` of type {ty} cannot be a partition column"));
    }
    let names = || columns.iter().map(|(name, _)| name.as_str());
    if let Some(own) = &found.table.clustering {
        let mut keys = own.columns.iter().chain(own.sorted_by.iter().map(|(name, _)| name));
        keys.find(|key| names().all(|name| name != *key)).map_or(Ok(()), |key| Err(unknown("column", key, names())))?;
    }
    found.bucketing()?.iter().try_for_each(|own| own.check(&crate::tables::schema_of(&columns)))?;
    let stored = found.stored(None);
    stored.for_reading().and(LineFormat::of(&stored, columns.len())).and(stored.write_options(settings)).map(drop)
}

impl Runner<'_> {
    pub(super) fn create_database(
        &self,
        name: &str,
        if_not_exists: bool,
        comment: &Option<String>,
        location: Option<&str>,
        properties: &syntax::Properties,
    ) -> Result<()> {
        let catalog = &self.tables.catalog;
        let location = location
            .map(local_path)
            .transpose()?
            .map_or_else(|| format!("{name}.db").into(), |own| catalog.location(&own));
        let database =
            Database { comment: comment.clone(), location, properties: properties.iter().cloned().collect() };
        catalog.edit(|edit| match edit.database(name)? {
            Some(_) if if_not_exists => Ok(()),
            Some(_) => Err(exists_already(name)),
            None => {
                make_folder(&catalog.folder(&database.location)).and_then(|()| edit.set_database(name, Some(&database)))
            }
        })
    }

    /// A table that is not in any catalog yet.
    fn new_table(&mut self, name: &TableName, is_temporary: bool, table: Table) -> Result<Found> {
        check_name(&name.name)?;
        let database = self.tables.database_of(name).to_owned();
        let location = self.tables.database(&database)?.location.join(&name.name);
        let (catalog, location) = match is_temporary {
            true => (self.tables.temporary()?, format!("{database}.{}", name.name).into()),
            false => (self.tables.catalog.clone(), location),
        };
        Ok(Found { catalog, database, name: name.name.clone(), table: Table { location, ..table } })
    }

    /// Returns the number of rows written, if it had a query.
    pub(super) fn create_table(&mut self, create: &CreateTable) -> Result<Option<u64>> {
        let mut table = Table { storage: storage::usual(self.settings)?, ..Table::default() };
        if let Some(like) = &create.like {
            let model = self.tables.get(like)?.table;
            table = Table {
                storage: if model.view.is_some() { table.storage } else { model.storage },
                partitions: Vec::new(),
                view: None,
                ..model
            };
            table.properties.retain(|key, _| key != "comment" && !key.starts_with("skip."));
            table.clustering.iter_mut().for_each(|own| own.holds_for_all_files = true);
        }
        table.columns.extend(create.columns.iter().map(column));
        table.partition_keys.extend(create.partitioned_by.iter().map(column));
        table.clustering = create.clustering.as_ref().map(|own| clustering(own, true)).or(table.clustering);
        (table.storage, table.external) = (storage::declared(table.storage, &create.storage)?, create.external);
        add_properties(&mut table, &create.properties);
        table.properties.extend(create.comment.clone().map(|text| ("comment".into(), text)));
        let mut found = self.new_table(&create.name, create.temporary, table)?;
        if let Some(location) = &create.location {
            found.table.location = found.catalog.location(&local_path(location)?);
        }
        // Files that are there already may be of either hash version.
        if found.table.clustering.is_some() && check_vacant(&found.folder()).is_ok() {
            state_hash_version(&mut found)?;
        }
        let is_free = |entries: &catalog::Entries| match entries.table(&found.database, &found.name)? {
            Some(_) if !create.if_not_exists => Err(exists_already(&found.name).in_script(create.name.at)),
            held => Ok(held.is_none()),
        };
        if let Some(query) = &create.query {
            let _only_writer = Update::begin([found.folder()])?;
            let is_free = is_free(&found.catalog.read()?)?;
            return is_free.then(|| self.create_from_query(found.clone(), query)).transpose();
        }
        check_table(&found, self.settings)?;
        found.catalog.edit(|edit| match is_free(edit)? {
            true => make_folder(&found.folder())
                .and_then(|()| edit.set_table(&found.database, &found.name, Some(&found.table))),
            false => Ok(()),
        })?;
        Ok(None)
    }

    /// The files are written out of sight, and take their place in the step that declares the table.
    fn create_from_query(&self, mut found: Found, query: &Query) -> Result<u64> {
        if !found.table.columns.is_empty() || found.table.partition_keys.iter().any(|key| key.type_name != "void") {
            return wrong("with AS SELECT the query gives the columns and their types");
        }
        check_vacant(&found.folder())?;
        let binder = self.binder()?;
        let mut planned = binder.bind(query, Purpose::Write)?;
        let key_count = found.table.partition_keys.len();
        for key in std::mem::take(&mut found.table.partition_keys) {
            let position = planned
                .columns
                .iter()
                .position(|own| own.name == key.name)
                .ok_or_else(|| unknown("column", &key.name, []))?;
            planned.columns[position..].rotate_left(1);
        }
        for own in &planned.columns {
            found.table.columns.push(Column {
                name: own.name.clone(),
                type_name: storable(&own.value.ty)?.to_string(),
                comment: None,
            });
        }
        found.table.partition_keys = found.table.columns.split_off(planned.columns.len().saturating_sub(key_count));
        check_table(&found, self.settings)?;

        let staging = Staging(hidden_beside(&found.folder(), "new"));
        staging.clear();
        let mut update = Update::begin([staging.0.clone()])?;
        let options =
            pilaster_table::OutputOptions { overwrite: true, ..found.stored(None).for_writing(self.settings)? };
        let sink = Sink::new(&staging.0, found.columns()?, options).laid_out_as(&found, key_count)?;
        let values = converted(&binder, planned.values(), &sink)?;
        let written = self.write(&mut update, &binder, planned, values, sink)?;
        self.warnings.add(update.commit()?);
        make_folder(&staging.0)?;
        let partitions = written.folders.iter().filter(|_| key_count > 0);
        found.table.partitions = partitions
            .map(|folder| Partition { values: values_in(folder, key_count), ..Partition::default() })
            .collect();
        found.catalog.edit(|edit| {
            if edit.table(&found.database, &found.name)?.is_some() {
                return Err(exists_already(&found.name));
            }
            edit.move_folder(&found.catalog.location(&staging.0), &found.table.location);
            edit.set_table(&found.database, &found.name, Some(&found.table)).map(|()| written.rows)
        })
    }

    pub(super) fn create_view(&mut self, create: &CreateView) -> Result<()> {
        let binder = self.binder()?;
        let results = binder.bind(&create.query, Purpose::Subquery)?.columns;
        if binder.views.into_inner().contains(&format!(
            "{}.{}",
            self.tables.database_of(&create.name),
            create.name.name
        )) {
            return wrong("a view cannot refer to itself");
        }
        if !create.columns.is_empty() && create.columns.len() != results.len() {
            return wrong(format!("there are {} names for {} columns", create.columns.len(), results.len()));
        }
        let source_columns = results.iter().map(|own| own.name.clone()).collect();
        let mut table = Table {
            view: Some(View { text: create.text.clone(), database: self.tables.database.clone(), source_columns }),
            ..Table::default()
        };
        for (position, own) in results.iter().enumerate() {
            let (name, comment) = create.columns.get(position).cloned().unwrap_or((own.name.clone(), None));
            table.columns.push(Column { name, type_name: storable(&own.value.ty)?.to_string(), comment });
        }
        table.properties.extend(
            create.properties.iter().cloned().chain(create.comment.clone().map(|text| ("comment".into(), text))),
        );
        let found = self.new_table(&create.name, false, table)?;
        check_table(&found, self.settings)?;
        found.catalog.edit(|edit| match edit.table(&found.database, &found.name)? {
            Some(_) if create.if_not_exists => Ok(()),
            Some(held) if !create.replace || held.view.is_none() => Err(exists_already(&found.name)),
            _ => edit.set_table(&found.database, &found.name, Some(&found.table)),
        })
    }
}

/// A hidden folder that goes unless it has been moved into place.
struct Staging(std::path::PathBuf);

impl Staging {
    fn clear(&self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.clear();
    }
}
