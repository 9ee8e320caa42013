//! Settings that more than one format takes.

use std::fmt::{self, Display};
use std::str::FromStr;

use arrow_schema::TimeUnit;
use pilaster_encoding::codec::Codec;

use crate::calendar::Calendar;
use crate::{Error, Result, UserMetadata};

/// What to assume where a file does not say how its dates and times were written.
#[derive(Debug, Clone, Default)]
pub struct WriterHints {
    /// The writer's time zone, such as `Asia/Shanghai`. UTC if not given.
    pub zone: Option<String>,
    /// The writer's calendar. If not given, it follows from the program that wrote the file.
    pub calendar: Option<Calendar>,
}

/// A codec as users name it. Each format refuses those that it cannot write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    /// No compression.
    None,
    /// Deflate: `ZLIB` in ORC, `GZIP` in Parquet, `.deflate` for text.
    Zlib,
    /// The same as [`Compression::Zlib`] in ORC and Parquet; `.gz` for text.
    Gzip,
    /// Quick, and read everywhere.
    Snappy,
    /// Quick. In Parquet it is `LZ4_RAW`.
    Lz4,
    /// It can only be read.
    Lzo,
    /// The default, for its size and speed.
    Zstd,
    /// Small and slow. Not for text.
    Brotli,
    /// Only for text.
    Bzip2,
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "none" | "uncompressed" => Self::None,
            "zlib" | "deflate" => Self::Zlib,
            "gzip" | "gz" => Self::Gzip,
            "snappy" => Self::Snappy,
            "lz4" | "lz4_raw" => Self::Lz4,
            "lzo" => Self::Lzo,
            "zstd" | "zst" => Self::Zstd,
            "brotli" => Self::Brotli,
            "bzip2" | "bz2" => Self::Bzip2,
            _ => {
                return Err(Error::invalid_argument(format!("there is no codec `{name}`"))
                    .with_help("choose none, zstd, zlib, gzip, snappy, lz4, brotli or bzip2"));
            }
        })
    }
}

impl Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Which readers must be able to open the output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compat {
    /// Hive 2.3 and older readers too.
    Legacy,
    /// Spark 3.5 and later, pyarrow, DuckDB, Polars and ClickHouse.
    #[default]
    Default,
    /// Current pyarrow and arrow-rs.
    Latest,
}

impl FromStr for Compat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "legacy" => Ok(Self::Legacy),
            "default" => Ok(Self::Default),
            "latest" => Ok(Self::Latest),
            _ => Err(Error::invalid_argument(format!("`{name}` is not one of legacy, default and latest"))),
        }
    }
}

/// A top-level column that rows are ordered by. As in Hive, NULL is the smallest value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SortKey {
    /// The column's name.
    pub column: String,
    /// The largest values come first.
    pub descending: bool,
}

/// A column's name, perhaps followed by `asc` or `desc`.
impl FromStr for SortKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (column, descending) = match text.trim().rsplit_once(' ') {
            Some((column, order)) if order.eq_ignore_ascii_case("desc") => (column, true),
            Some((column, order)) if order.eq_ignore_ascii_case("asc") => (column, false),
            _ => (text, false),
        };
        Ok(Self { column: column.trim().to_owned(), descending })
    }
}

/// A size such as `65536`, `64K` or `128MB`. As in Hadoop, the units are powers of 1024.
pub fn parse_size(text: &str) -> Result<usize> {
    let lower = text.to_ascii_lowercase();
    let (digits, unit) = lower.split_at(lower.find(|c: char| !c.is_ascii_digit()).unwrap_or(lower.len()));
    let power = ["", "k", "m", "g"].iter().position(|name| *name == unit.trim().trim_end_matches(['b', 'i']));
    let size = power.and_then(|power| digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power)));
    size.filter(|size| *size > 0).ok_or_else(|| Error::invalid_argument("give a size such as 65536, 64K or 128M"))
}

/// `s`, `ms`, `us` or `ns`.
pub fn parse_time_unit(name: &str) -> Result<TimeUnit> {
    match name {
        "s" => Ok(TimeUnit::Second),
        "ms" => Ok(TimeUnit::Millisecond),
        "us" => Ok(TimeUnit::Microsecond),
        "ns" => Ok(TimeUnit::Nanosecond),
        _ => Err(Error::invalid_argument("choose s, ms, us or ns")),
    }
}

/// Settings of the columnar writers.
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    /// The codec. If not given, it follows from `compat`.
    pub compression: Option<Compression>,
    /// The codec's level. If not given, the writer chooses.
    pub level: Option<i32>,
    /// Which readers must be able to open the output.
    pub compat: Compat,
    /// Columns that get Bloom filters. A nested column is named by its dotted path.
    pub bloom_columns: Vec<String>,
    /// The share of absent values that a Bloom filter may claim to hold; 0.01 if not given.
    pub bloom_false_positives: Option<f64>,
    /// The size of a stripe or row group, measured in memory before encoding.
    pub part_bytes: Option<usize>,
    /// The most rows in a stripe or row group.
    pub part_rows: Option<usize>,
    /// Rows between index entries: ORC's row index stride, or the most rows in a Parquet page.
    pub index_stride: Option<usize>,
    /// The order that the rows arrive in, for formats that record it.
    pub sorted_by: Vec<SortKey>,
    /// Nanosecond timestamps may lie outside the years 1677 to 2262, which 64 bits of nanoseconds cannot hold.
    pub wide_timestamps: bool,
    /// Keys and values to attach to the file.
    pub metadata: UserMetadata,
}

impl WriteOptions {
    /// The level that the user chose, checked against `codec`.
    pub fn checked_level(&self, codec: Option<Codec>) -> Result<Option<i32>> {
        let Some(level) = self.level else { return Ok(None) };
        let name = codec.map_or("uncompressed output", Codec::name);
        match codec.and_then(Codec::levels) {
            Some(levels) if levels.contains(&level) => Ok(Some(level)),
            Some(levels) => Err(Error::invalid_argument(format!("{name} has no level {level}")).with_help(format!(
                "choose from {} to {}",
                levels.start(),
                levels.end()
            ))),
            None => Err(Error::invalid_argument(format!("{name} has no levels")).with_help("leave out --level")),
        }
    }

    #[doc(hidden)]
    pub fn checked_false_positives(&self) -> Result<f64> {
        match self.bloom_false_positives.unwrap_or(0.01) {
            share if (1e-9..1.0).contains(&share) => Ok(share),
            share => {
                Err(Error::invalid_argument(format!("a false positive rate of {share} is not between 1e-9 and 1")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!(["7", "64K", "2 MiB"].map(|text| parse_size(text).unwrap()), [7, 65_536, 2 << 20]);
        assert!(["", "0", "1.5M", "3x"].iter().all(|text| parse_size(text).is_err()));
    }
}
