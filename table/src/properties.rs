//! What a catalog would know of a table, and its files and folders cannot say.
//!
//! Some readers refuse a folder that holds any other file, so a table gets a file of properties only if it is
//! bucketed, is text, or has no data. Otherwise they go into the footer of each data file.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use arrow_schema::{Fields, Schema, SchemaRef};
use pilaster_scan::hive_type::{parse_schema, schema_text};
use pilaster_scan::{Error, Result, SortKey};
use pilaster_text::{Quote, TextOptions};
use serde::{Deserialize, Serialize};

use crate::Bucketing;
use crate::partition::is_partition_folder;

pub(crate) const FILE_NAME: &str = "_pilaster.json";
pub(crate) const METADATA_KEY: &str = "pilaster.table";
const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Properties {
    version: u32,
    pub format: String,
    /// In Hive's syntax. Only text, and a table with no files, needs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitioned_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucketing: Option<Bucketing>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sorted_by: Vec<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Dialect>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Key {
    column: String,
    descending: bool,
}

/// The text options that hold for both reading and writing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Dialect {
    delimiter: Option<u8>,
    collection_delimiter: Option<u8>,
    map_key_delimiter: Option<u8>,
    null: Option<String>,
    escape: Option<u8>,
    /// Zero for none.
    quote: Option<u8>,
    header: Option<bool>,
    open_csv: bool,
    encoding: Option<String>,
    decimal_comma: Option<bool>,
}

impl Dialect {
    fn of(text: &TextOptions) -> Self {
        let TextOptions {
            delimiter,
            collection_delimiter,
            map_key_delimiter,
            escape,
            header,
            open_csv,
            decimal_comma,
            ..
        } = *text;
        let quote = text.quote.map(|quote| if let Quote::Byte(byte) = quote { byte } else { 0 });
        let (null, encoding) = (text.null.clone(), text.encoding.clone());
        Self {
            delimiter,
            collection_delimiter,
            map_key_delimiter,
            null,
            escape,
            quote,
            header,
            open_csv,
            encoding,
            decimal_comma,
        }
    }

    /// Fills in what `text` leaves open.
    fn under(&self, text: &TextOptions) -> TextOptions {
        TextOptions {
            delimiter: text.delimiter.or(self.delimiter),
            collection_delimiter: text.collection_delimiter.or(self.collection_delimiter),
            map_key_delimiter: text.map_key_delimiter.or(self.map_key_delimiter),
            null: text.null.clone().or(self.null.clone()),
            escape: text.escape.or(self.escape),
            quote: text.quote.or(self.quote.map(|byte| if byte == 0 { Quote::None } else { Quote::Byte(byte) })),
            header: text.header.or(self.header),
            open_csv: text.open_csv || self.open_csv,
            encoding: text.encoding.clone().or(self.encoding.clone()),
            decimal_comma: text.decimal_comma.or(self.decimal_comma),
            ..text.clone()
        }
    }
}

/// The part of `text` that says how text is spelled, without what only a reader takes.
pub(crate) fn dialect_of(text: &TextOptions) -> TextOptions {
    Dialect::of(text).under(&TextOptions::default())
}

/// `fields` in Hive's syntax, if there are any and it has their types.
pub(crate) fn columns_text(fields: &Fields) -> Option<String> {
    Some(schema_text(&Schema::new(fields.clone()))).filter(|text| !fields.is_empty() && parse_schema(text).is_ok())
}

impl Properties {
    pub fn new(format: crate::Format, sorted_by: &[SortKey], text: &TextOptions) -> Self {
        Self {
            version: VERSION,
            format: format.short_name().into(),
            sorted_by: sorted_by
                .iter()
                .map(|key| Key { column: key.column.clone(), descending: key.descending })
                .collect(),
            text: Some(Dialect::of(text)).filter(|dialect| *dialect != Dialect::default()),
            ..Self::default()
        }
    }

    /// Those in the file of the table that `path` is, or is a partition or a file of.
    pub fn of_table(path: &Path) -> Result<Option<Self>> {
        let Ok(path) = fs::canonicalize(if path.as_os_str().is_empty() { Path::new(".") } else { path }) else {
            return Ok(None);
        };
        for folder in path.ancestors().skip(usize::from(!path.is_dir())) {
            let file = folder.join(FILE_NAME);
            match fs::read(&file) {
                Ok(bytes) => return Self::parse(&bytes).map(Some).map_err(|error| error.in_file(file.display())),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::from(error).in_file(file.display()));
                }
                Err(_) if is_partition_folder(folder) => {}
                Err(_) => break,
            }
        }
        Ok(None)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause| Error::corrupt(format!("the table's properties cannot be parsed ({cause})"));
        let value: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
        if value["version"] != VERSION {
            return Err(Error::unsupported(format!(
                "table properties of version {} are not supported",
                value["version"]
            ))
            .with_help("use a newer Pilaster"));
        }
        serde_json::from_value(value).map_err(damaged)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string(self).unwrap_or_default() + "\n").into()
    }

    pub fn sorted_by(&self) -> Vec<SortKey> {
        self.sorted_by.iter().map(|key| SortKey { column: key.column.clone(), descending: key.descending }).collect()
    }

    pub fn stored_schema(&self) -> Result<Option<SchemaRef>> {
        self.columns
            .as_deref()
            .map(|text| parse_schema(text).map(Into::into).map_err(|error| error.at(FILE_NAME)))
            .transpose()
    }

    pub fn partition_fields(&self) -> Fields {
        self.partitioned_by
            .as_deref()
            .and_then(|text| parse_schema(text).ok())
            .map(|schema| schema.fields)
            .unwrap_or_default()
    }

    pub fn has_dialect(&self) -> bool {
        self.text.is_some()
    }

    /// `given`, with what it leaves open taken from the table.
    pub fn text_options(&self, given: &TextOptions) -> TextOptions {
        self.text.clone().unwrap_or_default().under(given)
    }
}
