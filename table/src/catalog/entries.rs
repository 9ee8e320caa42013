//! What the catalog records. These types are its stored form, so a change to them needs a new version.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub type Properties = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Database {
    pub comment: Option<String>,
    /// Like every location, it counts from the warehouse unless it is absolute.
    pub location: PathBuf,
    pub properties: Properties,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<Column>,
    pub partition_keys: Vec<Column>,
    pub clustering: Option<Clustering>,
    pub storage: Storage,
    pub location: PathBuf,
    /// Its files are not the catalog's to remove or move.
    pub external: bool,
    pub properties: Properties,
    pub partitions: Vec<Partition>,
    pub view: Option<View>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// In Hive's syntax.
    #[serde(rename = "type")]
    pub type_name: String,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clustering {
    pub columns: Vec<String>,
    /// Each column, and whether it descends.
    pub sorted_by: Vec<(String, bool)>,
    pub buckets: u32,
    /// False if the table had files before it was declared so.
    pub holds_for_all_files: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Storage {
    pub serde: Serde,
    pub properties: Properties,
}

/// How rows are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Serde {
    #[default]
    Delimited,
    OpenCsv,
    Json,
    Regex,
    MultiDelimited,
    Orc,
    Parquet,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    /// As the names of folders have them, without the escapes.
    pub values: Vec<String>,
    /// If not given, the folder that the values name in the table's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<PathBuf>,
    /// If not given, the table's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
    /// Given if columns were added to the table without `CASCADE`. Those after this many are NULL in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column_count: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub text: String,
    /// The database in which the text names its tables.
    pub database: String,
    /// What the query called its columns. They are found by these names once a `*` in it has come to give others.
    pub source_columns: Vec<String>,
}
