//! The settings under which Hive reads a file as it is read here.

use pilaster_scan::{Error, Result};

use super::plan::Plan;
use crate::dialect::Family;

/// What `ROW FORMAT SERDE ... WITH SERDEPROPERTIES` and `TBLPROPERTIES` must say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HiveSerde {
    /// The Java class.
    pub class: &'static str,
    /// For `WITH SERDEPROPERTIES`.
    pub serde_properties: Vec<(String, String)>,
    /// For `TBLPROPERTIES`.
    pub table_properties: Vec<(String, String)>,
}

fn properties<const N: usize>(pairs: [(&str, Option<String>); N]) -> Vec<(String, String)> {
    pairs.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

pub fn of(plan: &Plan, encoding: Option<&'static encoding_rs::Encoding>) -> Result<HiveSerde> {
    let dialect = &plan.dialect;
    let is_lazy = dialect.family == Family::Hive || dialect.family == Family::Csv && dialect.quote.is_none();
    let is_in_order = plan.sources.iter().copied().eq(0..plan.sources.len());
    let is_nested = plan.schema.fields().iter().any(|field| field.data_type().is_nested());
    let is_foreign = encoding.is_some_and(|encoding| !is_lazy || encoding.output_encoding() != encoding);
    if !is_in_order
        || is_foreign
        || dialect.padded
        || is_nested && !matches!(dialect.family, Family::Hive | Family::Json)
    {
        return Err(Error::unsupported("Hive cannot read this text as it stands").with_help("convert it to ORC first"));
    }
    let character = |byte: u8| char::from(byte).to_string();
    // A digit would be taken for a byte's number, and a byte above 127 for a character.
    let separator =
        |byte: u8| if byte.is_ascii() && !byte.is_ascii_digit() { character(byte) } else { (byte as i8).to_string() };
    let unusual =
        |level: usize| Some(dialect.separators[level]).filter(|&byte| usize::from(byte) != level + 1).map(separator);
    let count = |lines: u64| (lines > 0).then(|| lines.to_string());
    let (class, serde_properties) = match dialect.family {
        Family::Json => ("org.apache.hive.hcatalog.data.JsonSerDe", Vec::new()),
        _ if is_lazy => (
            "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
            properties([
                ("field.delim", unusual(0)),
                ("collection.delim", unusual(1)),
                // Hive 2 knows the key only in this spelling.
                ("colelction.delim", unusual(1)),
                ("mapkey.delim", unusual(2)),
                ("escape.delim", dialect.escape.map(separator)),
                (
                    "serialization.null.format",
                    dialect
                        .null
                        .as_deref()
                        .filter(|null| *null != b"\\N")
                        .map(|null| String::from_utf8_lossy(null).into()),
                ),
                ("serialization.encoding", encoding.map(|encoding| encoding.name().into())),
                ("serialization.last.column.takes.rest", plan.shape.last_takes_rest.then(|| "true".into())),
            ]),
        ),
        _ => (
            "org.apache.hadoop.hive.serde2.OpenCSVSerde",
            properties([
                ("separatorChar", Some(character(dialect.delimiter()))),
                ("quoteChar", dialect.quote.map(character)),
                // It cannot do without an escape, so it gets one that text does not hold.
                ("escapeChar", Some(character(dialect.escape.unwrap_or(0x1b)))),
            ]),
        ),
    };
    let table_properties = properties([
        ("skip.header.line.count", count(plan.start.1 - 1)),
        ("skip.footer.line.count", count(plan.footer_lines as u64)),
        (
            "hive.serialization.extend.additional.nesting.levels",
            (dialect.checked_levels(plan.schema.fields())? > 8).then(|| "true".into()),
        ),
    ]);
    Ok(HiveSerde { class, serde_properties, table_properties })
}
