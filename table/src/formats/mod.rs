//! Where each format's crate is plugged in.

pub(crate) mod arrow;
pub(crate) mod orc;
pub(crate) mod parquet;
pub(crate) mod parts;
pub(crate) mod text;

use std::sync::Arc;

use pilaster_scan::{Result, TableReader};

/// An open file.
pub(crate) struct Opened {
    pub reader: Arc<dyn TableReader>,
    /// An error if Hive cannot read such a file.
    pub hive_storage: Result<HiveStorage>,
}

/// The clauses of `CREATE TABLE` that tell Hive how files are stored.
#[derive(Clone, Default)]
pub(crate) struct HiveStorage {
    /// `ROW FORMAT ...` and `STORED AS ...`.
    pub clauses: String,
    /// Keys and values for `TBLPROPERTIES`.
    pub properties: Vec<(String, String)>,
}

impl HiveStorage {
    pub fn stored_as(format: &str) -> Self {
        Self { clauses: format!("STORED AS {format}"), properties: Vec::new() }
    }
}
