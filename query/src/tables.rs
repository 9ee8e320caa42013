//! Finds tables by name, and works out their columns, partitions and folders.

use std::path::{Path, PathBuf};

use datafusion::arrow::array::{Array, ArrayRef, StringViewArray, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{Fields, Schema, SchemaRef};
use pilaster_hiveql::syntax::{PartitionSpec, TableName};
use pilaster_scan::{Error, Result, SortKey};
use pilaster_table::catalog::{Catalog, Column, DEFAULT_DATABASE, Edit, Partition, Serde, Table};
use pilaster_table::engine::{DEFAULT_PARTITION, folder_name};
use pilaster_table::{Bucketing, is_being_written};
use pilaster_text::spell_cells;
use tempfile::TempDir;

use crate::error::{unknown, wrong};
use crate::functions::Clock;
use crate::functions::cast::cast_array;
use crate::storage::Stored;
use crate::types::Type;

pub(crate) struct Tables {
    pub catalog: Catalog,
    /// A second warehouse, whose tables hide the first's and go with the session.
    temporary: Option<(Catalog, TempDir)>,
    pub database: String,
}

/// A table or view as it was when it was looked up.
#[derive(Clone)]
pub(crate) struct Found {
    pub catalog: Catalog,
    pub database: String,
    pub name: String,
    pub table: Table,
}

/// The local path that a location in a statement stands for.
pub(crate) fn local_path(location: &str) -> Result<PathBuf> {
    let path = location.strip_prefix("file://").or_else(|| location.strip_prefix("file:")).unwrap_or(location);
    if let Some((scheme, _)) = path.split_once("://") {
        return Err(
            Error::unsupported(format!("`{scheme}://` locations are not supported")).with_help("give a local path")
        );
    }
    Ok(without_steps_up(&std::path::absolute(path).map_err(|_| Error::invalid_argument("the path is empty"))?))
}

/// As in Hadoop's paths, `..` takes back the name before it. Folders are compared by how their paths start.
pub(crate) fn without_steps_up(absolute: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in absolute.components() {
        if part == std::path::Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}

pub(crate) fn schema_of(columns: &[(String, Type)]) -> SchemaRef {
    Schema::new(columns.iter().map(|(name, ty)| ty.field(name)).collect::<Fields>()).into()
}

impl Tables {
    pub fn open(warehouse: &Path) -> Result<Self> {
        Ok(Self {
            catalog: Catalog::new(&without_steps_up(&std::path::absolute(warehouse)?))?,
            temporary: None,
            database: DEFAULT_DATABASE.into(),
        })
    }

    pub fn temporary(&mut self) -> Result<Catalog> {
        let folder = || tempfile::Builder::new().prefix("pilaster-tables-").tempdir();
        let held = self
            .temporary
            .take()
            .map_or_else(|| Ok::<_, Error>(folder()?).and_then(|own| Ok((Catalog::new(own.path())?, own))), Ok)?;
        Ok(self.temporary.insert(held).0.clone())
    }

    pub fn is_temporary(&self, found: &Found) -> bool {
        found.catalog != self.catalog
    }

    pub fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        self.temporary.iter().map(|(catalog, _)| catalog).chain([&self.catalog])
    }

    pub fn database_of<'a>(&'a self, name: &'a TableName) -> &'a str {
        name.database.as_deref().unwrap_or(&self.database)
    }

    /// Refuses a database that is not there.
    pub fn database(&self, name: &str) -> Result<pilaster_table::catalog::Database> {
        let entries = self.catalog.read()?;
        entries
            .database(name)?
            .map_or_else(|| Err(unknown("database", name, entries.databases()?.iter().map(String::as_str))), Ok)
    }

    pub fn all_in(&self, database: &str) -> Result<Vec<String>> {
        let mut names =
            self.catalogs().map(|catalog| catalog.read()?.tables(database)).collect::<Result<Vec<_>>>()?.concat();
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub fn find(&self, name: &TableName) -> Result<Option<Found>> {
        let database = self.database_of(name).to_owned();
        for catalog in self.catalogs() {
            if let Some(table) =
                catalog.read()?.table(&database, &name.name).map_err(|error| error.in_script(name.at))?
            {
                let found = Found { catalog: catalog.clone(), database, name: name.name.clone(), table };
                // This puts back a folder that a killed writer had set aside.
                is_being_written(&found.folder());
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn get(&self, name: &TableName) -> Result<Found> {
        let missing = || {
            let known = self.database(self.database_of(name)).and_then(|_| self.all_in(self.database_of(name)))?;
            Err(unknown("table", &name.name, known.iter().map(String::as_str)))
        };
        self.find(name)?.map_or_else(missing, Ok).map_err(|error: Error| error.in_script(name.at))
    }

    /// A table that has files, and so is not a view.
    pub fn get_stored(&self, name: &TableName) -> Result<Found> {
        Some(self.get(name)?)
            .filter(|found| found.table.view.is_none())
            .ok_or_else(|| Error::invalid_argument(format!("`{}` is a view", name.name)).in_script(name.at))
    }
}

fn typed(columns: &[Column]) -> Result<Vec<(String, Type)>> {
    columns.iter().map(|column| Ok((column.name.clone(), Type::parse(&column.type_name)?))).collect()
}

/// The values that texts in the names of folders stand for. To a string column NULL's folder is its name.
fn partition_array<'a>(ty: &Type, texts: impl Iterator<Item = &'a str>) -> Result<ArrayRef> {
    // A cast would cut `7.5` down to the name of another partition.
    let is_value =
        |text: &&str| ty.is_text() || *text != DEFAULT_PARTITION && (!ty.is_integer() || text.parse::<i64>().is_ok());
    let texts: ArrayRef =
        std::sync::Arc::new(texts.map(|text| Some(text).filter(is_value)).collect::<StringViewArray>());
    cast_array(&texts, &Type::String, if ty.is_text() { &Type::String } else { ty }, &Clock::new("UTC")?)
}

impl Found {
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.database, self.name)
    }

    pub fn folder(&self) -> PathBuf {
        self.catalog.folder(&self.table.location)
    }

    /// The columns in the files. `OpenCSVSerde` has only strings, whatever was declared.
    pub fn columns(&self) -> Result<Vec<(String, Type)>> {
        let as_read = |(name, ty)| (name, if self.table.storage.serde == Serde::OpenCsv { Type::String } else { ty });
        Ok(typed(&self.table.columns)?.into_iter().map(as_read).collect())
    }

    pub fn keys(&self) -> Result<Vec<(String, Type)>> {
        typed(&self.table.partition_keys)
    }

    pub fn stored<'a>(&'a self, partition: Option<&'a Partition>) -> Stored<'a> {
        Stored {
            storage: partition.and_then(|own| own.storage.as_ref()).unwrap_or(&self.table.storage),
            table: &self.table.properties,
        }
    }

    /// It has no version if other programs may have written the files and the table does not state one.
    pub fn bucketing(&self) -> Result<Option<Bucketing>> {
        let stated = self
            .table
            .properties
            .get("bucketing_version")
            .map(|own| crate::settings::parse_number("bucketing_version", own))
            .transpose()?;
        Ok(self.table.clustering.as_ref().map(|own| Bucketing {
            columns: own.columns.clone(),
            count: own.buckets,
            version: stated,
        }))
    }

    pub fn sorted_by(&self) -> Vec<SortKey> {
        let keys = self.table.clustering.iter().flat_map(|own| &own.sorted_by);
        keys.map(|(column, descending)| SortKey { column: column.clone(), descending: *descending }).collect()
    }

    /// `day=1/region=east`, for the values of the first keys.
    pub fn partition_name(&self, values: &[String]) -> Result<PathBuf> {
        self.table.partition_keys.iter().zip(values).map(|(key, value)| folder_name(&key.name, Some(value))).collect()
    }

    pub fn partition_folder(&self, partition: &Partition) -> Result<PathBuf> {
        match &partition.location {
            Some(location) => Ok(self.catalog.folder(location)),
            None => Ok(self.folder().iter().chain(&self.partition_name(&partition.values)?).collect()),
        }
    }

    /// For each key, its values in `partitions`.
    pub fn partition_values(&self, partitions: &[Partition]) -> Result<Vec<ArrayRef>> {
        let column = |(position, (_, ty)): (usize, &(String, Type))| {
            partition_array(
                ty,
                partitions.iter().map(|own| own.values.get(position).map_or(DEFAULT_PARTITION, String::as_str)),
            )
        };
        self.keys()?.iter().enumerate().map(column).collect()
    }

    /// The values of each partition as a writer spells them, so that `07` is `7` for an integer.
    pub fn usual_values(&self, partitions: &[Partition]) -> Result<Vec<Vec<String>>> {
        let mut usual: Vec<Vec<String>> = partitions.iter().map(|own| own.values.clone()).collect();
        for (position, (array, (name, ty))) in self.partition_values(partitions)?.iter().zip(self.keys()?).enumerate() {
            for (values, text) in usual.iter_mut().zip(spell_cells(array, &ty.field(&name))?) {
                match (values.get_mut(position), text) {
                    (Some(value), Some(text)) => *value = if text.is_empty() { DEFAULT_PARTITION.into() } else { text },
                    (Some(value), None) if value != DEFAULT_PARTITION => {
                        return Err(
                            Error::bad_value(format!("the partition value `{value}` is not {ty}")).in_column(&name)
                        );
                    }
                    _ => {}
                }
            }
        }
        Ok(usual)
    }

    fn key_position(&self, key: &str) -> Result<usize> {
        let names = || self.table.partition_keys.iter().map(|own| own.name.as_str());
        if self.table.partition_keys.is_empty() {
            return wrong(format!("`{}` has no partitions", self.name));
        }
        names().position(|own| own == key).ok_or_else(|| unknown("partition column", key, names()))
    }

    /// The values that `spec` gives the first keys. All that follow those must be there without a value.
    pub fn static_values(&self, spec: &PartitionSpec) -> Result<Vec<String>> {
        let mut given = vec![None; self.table.partition_keys.len()];
        for (key, value) in spec {
            given[self.key_position(key)?] = Some(value.clone());
        }
        if spec.len() != given.len() || given.contains(&None) {
            let keys: Vec<&str> = self.table.partition_keys.iter().map(|own| own.name.as_str()).collect();
            return wrong(format!(
                "PARTITION must name each of the table's partition columns once: {}",
                keys.join(", ")
            ));
        }
        let values: Vec<String> = given.iter().map_while(|own| own.clone().flatten()).collect();
        if given[values.len()..].iter().flatten().any(Option::is_some) {
            return wrong("a dynamic partition column cannot come before a static one");
        }
        Ok(self.usual_values(&[Partition { values, ..Partition::default() }])?.remove(0))
    }

    /// The values of the one partition that `spec` names.
    pub fn whole_values(&self, spec: &PartitionSpec) -> Result<Vec<String>> {
        Some(self.static_values(spec)?)
            .filter(|own| own.len() == spec.len())
            .map_or_else(|| wrong("PARTITION must give every column a value"), Ok)
    }

    /// The positions of the partitions whose keys compare so with the values.
    pub fn partitions_where<'a>(
        &self,
        conditions: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>,
    ) -> Result<Vec<usize>> {
        let (keys, values) = (self.keys()?, self.partition_values(&self.table.partitions)?);
        let mut kept: Vec<usize> = (0..self.table.partitions.len()).collect();
        for (key, operator, text) in conditions {
            let position = self.key_position(key)?;
            let (held, given) = (&values[position], partition_array(&keys[position].1, [text].into_iter())?);
            if given.is_null(0) && text != DEFAULT_PARTITION {
                return wrong(format!("the partition value `{text}` is not {}", keys[position].1));
            }
            let compare = make_comparator(held, &given, SortOptions::default())?;
            let is_comparable = |at: usize| operator == "=" || held.is_valid(at);
            kept.retain(|&at| {
                is_comparable(at) && operator.contains(['<', '=', '>'][(compare(at, 0) as i8 + 1) as usize])
            });
        }
        Ok(kept)
    }

    /// The positions of the partitions that have the values in `spec`.
    pub fn partitions_like(&self, spec: &PartitionSpec) -> Result<Vec<usize>> {
        spec.iter().try_for_each(|(key, _)| self.key_position(key).map(drop))?;
        self.partitions_where(spec.iter().filter_map(|(key, value)| Some((key.as_str(), "=", value.as_deref()?))))
    }

    /// The position of the partition that `spec` names, which must be there.
    pub fn partition(&self, spec: &PartitionSpec) -> Result<usize> {
        let name = self.partition_name(&self.whole_values(spec)?)?;
        self.partitions_like(spec)?
            .first()
            .copied()
            .map_or_else(|| wrong(format!("there is no partition {}", name.display())), Ok)
    }

    /// The table as it is now, for whoever has waited for its lock.
    pub fn refreshed(&self, entries: &pilaster_table::catalog::Entries) -> Result<Self> {
        let table = entries.table(&self.database, &self.name)?.filter(|now| now.location == self.table.location);
        let gone =
            || Error::from(std::io::Error::other(format!("another process has dropped or moved `{}`", self.name)));
        Ok(Self {
            table: table.ok_or_else(gone)?,
            catalog: self.catalog.clone(),
            database: self.database.clone(),
            name: self.name.clone(),
        })
    }

    /// Changes the table's entry as it is now, with other processes locked out.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Self, &mut Edit) -> Result<T>) -> Result<T> {
        self.catalog.edit(|edit| {
            let mut now = self.refreshed(edit)?;
            let (before, outcome) = (now.table.clone(), change(&mut now, edit)?);
            if now.table != before || now.full_name() != self.full_name() {
                edit.set_table(&now.database, &now.name, Some(&now.table))?;
            }
            Ok(outcome)
        })
    }
}
