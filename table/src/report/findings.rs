//! What makes a file big or slow, and the way out.

use pilaster_scan::inspection::{Column, Inspection};
use serde::Serialize;

use crate::Format;

/// Below this, no setting makes a difference that matters.
const WORTH_TUNING: u64 = 100_000;
const TINY_PART_BYTES: u64 = 1 << 20;
const TINY_PART_ROWS: u64 = 50_000;
const HUGE_PART_BYTES: u64 = 512 << 20;
/// With no more rows than this, a part is one entry of an index.
const INDEX_ENTRY_ROWS: u64 = 20_000;

/// Something that costs space or time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A name for programs, such as `tiny-parts`.
    pub code: &'static str,
    /// What is the matter.
    pub message: String,
    /// What to do about it.
    pub fix: String,
}

impl Finding {
    pub(super) fn new(code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, message: message.into(), fix: fix.into() }
    }
}

pub(super) fn of_file(file: &Inspection, format: Format) -> Vec<Finding> {
    let checks: &[fn(&Inspection) -> Option<Finding>] = match format.is_text() {
        true => &[text],
        false => &[part_sizes, codec, missing_statistics, missing_index, overhead, dominant_column],
    };
    checks.iter().filter_map(|check| check(file)).collect()
}

fn is_worth_tuning(file: &Inspection) -> bool {
    file.bytes >= Some(WORTH_TUNING)
}

fn text(file: &Inspection) -> Option<Finding> {
    let serial =
        if matches!(file.codec.as_str(), "gzip" | "zlib") { ", and one core alone can inflate it" } else { "" };
    let message = format!("text has no columns or statistics to skip by, so every query parses all of it{serial}");
    is_worth_tuning(file)
        .then(|| Finding::new("text", message, "`pilaster advise` shows what ORC and Parquet would save"))
}

fn part_sizes(file: &Inspection) -> Option<Finding> {
    let (count, name) = (file.parts.len() as u64, file.part_name);
    let (rows, bytes) = (file.rows?.checked_div(count)?, file.bytes? / count);
    if count >= 4 && bytes < TINY_PART_BYTES && rows < TINY_PART_ROWS {
        let message =
            format!("tiny {name}s: {count} of about {rows} rows, each with its own dictionaries, statistics and seeks");
        return Some(Finding::new("tiny-parts", message, "`pilaster convert` writes large ones"));
    }
    let message = format!("huge {name}s: most readers hold a whole one in memory, and give it one core");
    (bytes > HUGE_PART_BYTES).then(|| Finding::new("huge-parts", message, "`pilaster convert` writes smaller ones"))
}

fn codec(file: &Inspection) -> Option<Finding> {
    let (code, message) = match file.codec.to_lowercase().as_str() {
        "none" | "uncompressed" => ("uncompressed", "not compressed".to_owned()),
        light @ ("snappy" | "lz4" | "lz4_raw" | "lzo") => {
            ("light-codec", format!("{light} is quick, but leaves more bytes than zstd"))
        }
        slow @ ("zlib" | "gzip") => ("slow-codec", format!("{slow} is slower to read than zstd, which Hive 2.3 lacks")),
        _ => return None,
    };
    is_worth_tuning(file)
        .then(|| Finding::new(code, message, "`pilaster advise` measures the other codecs on these rows"))
}

fn is_leaf(column: &Column) -> bool {
    !["struct", "array", "map", "uniontype"].iter().any(|nested| column.type_name.starts_with(nested))
}

fn missing_statistics(file: &Inspection) -> Option<Finding> {
    let lacks_bounds = |column: &&Column| {
        let has_order = is_leaf(column) && !matches!(column.type_name.as_str(), "binary" | "void");
        has_order && column.statistics.min.is_none() && column.statistics.values != Some(0)
    };
    let names: Vec<&str> = file.columns.iter().filter(lacks_bounds).map(|column| column.name.as_str()).collect();
    let (shown, more) = (names[..names.len().min(3)].join(", "), names.len().saturating_sub(3));
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let message = format!("missing statistics: no minimum and maximum to skip by for {shown}{more}");
    (!names.is_empty() && file.rows > Some(0))
        .then(|| Finding::new("no-statistics", message, "`pilaster convert` writes them"))
}

fn missing_index(file: &Inspection) -> Option<Finding> {
    let has_index = file
        .columns
        .iter()
        .any(|column| column.indexes.iter().any(|index| matches!(index.as_str(), "row index" | "page index")));
    let message = format!("no index: a filter reads every {} that it cannot rule out, whole", file.part_name);
    (!has_index && file.parts.iter().any(|part| part.rows > INDEX_ENTRY_ROWS))
        .then(|| Finding::new("no-index", message, "`pilaster convert` writes one"))
}

fn overhead(file: &Inspection) -> Option<Finding> {
    let (sections, size) = (file.sections.filter(|_| is_worth_tuning(file))?, file.bytes?);
    let percent = |bytes: u64| (bytes as f64 * 100.0 / size as f64).round();
    let (footer, indexes) = (percent(sections.footer), percent(sections.indexes));
    if footer >= 20.0 {
        let message = format!("footers take {footer}% of the file, and every read parses them");
        return Some(Finding::new(
            "large-footer",
            message,
            format!("put more rows in each {} and file", file.part_name),
        ));
    }
    let message = format!("indexes and Bloom filters take {indexes}% of the file");
    (indexes >= 25.0).then(|| {
        Finding::new(
            "large-indexes",
            message,
            "convert with fewer --bloom columns, a higher --bloom-fpp or a longer --stride",
        )
    })
}

fn dominant_column(file: &Inspection) -> Option<Finding> {
    let leaves = file.columns.iter().filter(|column| is_leaf(column));
    let largest =
        leaves.clone().max_by_key(|column| column.bytes).filter(|_| leaves.count() > 2 && is_worth_tuning(file))?;
    let share = Some(largest.bytes? as f64 / file.bytes? as f64).filter(|share| *share >= 0.5)?;
    let message = format!("{} takes {:.0}% of the file", largest.name, share * 100.0);
    Some(Finding::new(
        "large-column",
        message,
        "leave it out of reads with --columns; `pilaster advise` tries sort keys",
    ))
}
