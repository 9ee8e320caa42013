//! Where each format's crate is plugged in.

pub(crate) mod arrow;
pub(crate) mod orc;
pub(crate) mod parquet;
pub(crate) mod parts;
pub(crate) mod text;

use std::sync::Arc;

use pilaster_scan::{ByteSource, Error, Result, TableReader, WriterHints};

use crate::Format;

/// Opens a file that is not text.
pub(crate) fn open_columnar(format: Format, source: Arc<dyn ByteSource>, hints: &WriterHints) -> Result<Opened> {
    match format {
        Format::Orc => orc::open(source, hints),
        Format::Parquet => parquet::open(source, hints),
        _ => Err(cannot_be_read(format)),
    }
}

pub(crate) fn cannot_be_read(format: Format) -> Error {
    Error::unsupported(format!("{format} can be written but not read"))
}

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
