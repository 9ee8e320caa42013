//! Formats, and how a file's name or first bytes tell them.

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;

use pilaster_scan::{Compression, Error, Result};
use pilaster_text::TextFormat;

use crate::formats::text::codec_of_suffix;

/// A file format. It parses from names such as `orc` and `csv`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Apache ORC.
    Orc,
    /// Apache Parquet.
    Parquet,
    /// Rows as lines.
    Text(TextFormat),
    /// An Arrow IPC stream. It can only be written.
    Arrow,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "orc" => Self::Orc,
            "parquet" | "parq" | "pq" => Self::Parquet,
            "csv" => Self::Text(TextFormat::Csv),
            "tsv" => Self::Text(TextFormat::Tsv),
            "hive" | "text" => Self::Text(TextFormat::Hive),
            "jsonl" | "ndjson" | "json" => Self::Text(TextFormat::JsonLines),
            "arrow" | "arrows" => Self::Arrow,
            _ => return Err(unknown_format(name)),
        })
    }
}

fn unknown_format(name: &str) -> Error {
    Error::unsupported(format!("the format `{name}` is not supported"))
        .with_help("the formats are orc, parquet, csv, tsv, hive, jsonl and, for output, arrow")
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Orc => "ORC",
            Self::Parquet => "Parquet",
            Self::Text(TextFormat::Csv) => "CSV",
            Self::Text(TextFormat::Tsv) => "TSV",
            Self::Text(TextFormat::JsonLines) => "JSON Lines",
            Self::Text(_) => "Hive text",
            Self::Arrow => "Arrow",
        })
    }
}

impl Format {
    /// What Hive stores as `TEXTFILE`.
    pub const HIVE_TEXT: Self = Self::Text(TextFormat::Hive);

    /// True for any [`Format::Text`].
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }

    /// The name that `--to` takes, which is also the usual extension.
    pub(crate) fn short_name(self) -> &'static str {
        match self {
            Self::Orc => "orc",
            Self::Parquet => "parquet",
            Self::Text(TextFormat::Csv) => "csv",
            Self::Text(TextFormat::Tsv) => "tsv",
            Self::Text(TextFormat::JsonLines) => "jsonl",
            Self::Text(_) => "hive",
            Self::Arrow => "arrow",
        }
    }

    /// The format that a name such as `logs.csv.gz` states, if it states one.
    pub fn of_name(path: &Path) -> Result<Option<Self>> {
        const FOREIGN: [&str; 11] =
            ["avro", "feather", "xls", "xlsx", "ods", "seq", "rc", "zip", "xz", "lzo", "lzo_deflate"];
        let inner = codec_of_name(path).and(path.file_stem()).map_or(path, Path::new);
        match extension(inner) {
            Some(name) if FOREIGN.contains(&name.as_str()) => Err(unknown_format(&name).in_file(path.display())),
            name => Ok(name.and_then(|name| name.parse().ok())),
        }
    }

    /// The columnar format whose magic bytes start `head`. Text may start with the same letters.
    pub(crate) fn of_magic(head: &[u8]) -> Option<Self> {
        match head {
            [b'O', b'R', b'C', ..] => Some(Self::Orc),
            [b'P', b'A', b'R', b'1' | b'E', ..] => Some(Self::Parquet),
            _ => None,
        }
    }
}

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

/// The end of a name that states `codec`, as Hadoop spells it.
pub(crate) fn suffix_of_codec(codec: Option<Compression>) -> String {
    let known = ["gz", "deflate", "bz2", "zst", "snappy", "lz4"].into_iter();
    known
        .filter(|suffix| codec.is_some() && codec_of_suffix(suffix) == codec)
        .map(|suffix| format!(".{suffix}"))
        .collect()
}

/// The codec that a name's last suffix states.
pub(crate) fn codec_of_name(path: &Path) -> Option<Compression> {
    codec_of_suffix(&extension(path)?)
}
