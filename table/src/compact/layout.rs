//! What a compaction must keep: which files are buckets, and the order of their rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pilaster_scan::inspection::Detail;
use pilaster_scan::types::find_field;
use pilaster_scan::{Error, Result, SortKey};

use super::CompactOptions;
use crate::bucket::{hive_bucket, spark_bucket};
use crate::folder::existing::{Existing, differs, partition_of};
use crate::folder::placement::{Sample, Verdict};
use crate::properties::Properties;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Buckets {
    None,
    Hive,
    Spark,
}

impl Buckets {
    pub fn of(self, file: &Path) -> Option<u32> {
        match self {
            Self::None => None,
            Self::Hive => hive_bucket(file),
            Self::Spark => spark_bucket(file),
        }
    }
}

pub(super) struct Layout {
    pub buckets: Buckets,
    pub order: Vec<SortKey>,
    /// What had to be assumed.
    pub warnings: Vec<String>,
}

impl Layout {
    pub fn of(table: &Existing, options: &CompactOptions) -> Result<Self> {
        let recorded = table.properties.as_ref().map(Properties::sorted_by).unwrap_or_default();
        let given = &options.write.sorted_by;
        if !recorded.is_empty() && !given.is_empty() && recorded != *given {
            return Err(differs("is sorted in another order"));
        }
        let order = [given.clone(), recorded, order_in_footer(table)].into_iter().find(|order| !order.is_empty());
        let mut layout = Self { buckets: Buckets::None, order: order.unwrap_or_default(), warnings: Vec::new() };
        let key = match (table.bucketing(options.bucketing.as_ref())?, options.not_bucketed) {
            (Some(bucketing), true) => return Err(differs(format!("has `{bucketing}`"))),
            (Some(bucketing), false) => {
                layout.buckets = Buckets::Hive;
                Some(bucketing.columns).filter(|_| table.properties.is_none())
            }
            (None, true) => None,
            (None, false) => layout.guess_buckets(table)?,
        };
        if let Some(key) = key.filter(|_| layout.order.is_empty()) {
            layout.guess_order(table, &key)?;
        }
        if !layout.order.is_empty() && !table.has_types() {
            return Err(Error::invalid_argument("sorted text is merged row by row, which needs its types")
                .with_help("give --schema"));
        }
        Ok(layout)
    }

    /// Returns the bucket columns, as far as they are known, if the files are to be taken as buckets.
    fn guess_buckets(&mut self, table: &Existing) -> Result<Option<Vec<String>>> {
        if table.has_spark_buckets() {
            self.buckets = Buckets::Spark;
            return Ok(Some(Vec::new()));
        }
        let numbers: BTreeSet<u32> = table.files.iter().filter_map(|file| hive_bucket(file)).collect();
        if numbers.len() < 2 {
            self.buckets = if table.is_numbered() && numbers != [0].into() { Buckets::Hive } else { Buckets::None };
            return Ok(None);
        }
        let (key, finding) = match Sample::of(&table.sample)?.verdict() {
            Verdict::NotBucketed => return Ok(None),
            Verdict::Untried if !is_counted_as_buckets(table) => return Ok(None),
            Verdict::Bucketed(key) => (key.clone(), format!("the files seem to be buckets by {}", key.join(", "))),
            Verdict::Untried | Verdict::Unknown => (Vec::new(), "the files may be buckets".into()),
        };
        self.warnings.push(format!("{finding}, so only those of one number are merged; --not-bucketed merges all"));
        self.buckets = Buckets::Hive;
        Ok(Some(key))
    }

    /// Only the catalog says that buckets are sorted, and Hive's joins rely on it.
    fn guess_order(&mut self, table: &Existing, key: &[String]) -> Result<()> {
        let order = Sample::of(&table.sample)?.order(key);
        let spell = |key: &SortKey| key.column.clone() + if key.descending { " desc" } else { "" };
        let keys = order.iter().map(spell).collect::<Vec<_>>().join(", ");
        match (order.is_empty(), table.has_types()) {
            (true, _) => {}
            (false, true) => {
                self.warnings.push(format!(
                    "the files seem to be sorted by {keys}, so that order is kept; --sort-by names another"
                ));
                self.order = order;
            }
            (false, false) => {
                return Err(Error::bad_value(format!(
                    "the buckets seem to be sorted by {keys}, and merging them in order needs their types"
                ))
                .with_help("give --schema"));
            }
        }
        Ok(())
    }
}

/// Buckets end at the same number in every partition, less any empty ones that Tez left out. The numbers of mere
/// tasks run from 0 to as many as each partition needed.
fn is_counted_as_buckets(table: &Existing) -> bool {
    let mut partitions: BTreeMap<&Path, BTreeSet<u32>> = BTreeMap::new();
    for file in &table.files {
        let Some(number) = hive_bucket(file) else { return false };
        partitions.entry(partition_of(file)).or_default().insert(number);
    }
    let last = partitions.values().filter_map(BTreeSet::last).max();
    let has_gap = |numbers: &BTreeSet<u32>| numbers.last().is_some_and(|&last| last as usize >= numbers.len());
    let full = partitions.values().filter(|numbers| numbers.last() == last).count();
    2 * full >= partitions.len() || partitions.values().any(has_gap)
}

/// The order that Parquet files state.
fn order_in_footer(table: &Existing) -> Vec<SortKey> {
    let stated = table.model().and_then(|model| model.reader.inspect(Detail::Summary).ok()?.parts.into_iter().next());
    let stated = stated.into_iter().flat_map(|part| part.properties).find(|(key, _)| key == "sorted by");
    let key = |text: &str| {
        let (column, direction) = text.rsplit_once(" nulls ")?.0.rsplit_once(' ')?;
        find_field(table.sample.schema.fields(), column)
            .map(|_| SortKey { column: column.into(), descending: direction == "desc" })
    };
    stated.map(|(_, keys)| keys.split(", ").map_while(key).collect()).unwrap_or_default()
}
