//! The files of a table, added up.

use std::collections::{BTreeMap, HashMap};

use pilaster_scan::Result;
use pilaster_scan::inspection::Detail;
use rayon::prelude::*;
use serde::Serialize;

use super::{FileReport, Finding};
use crate::bucket::hive_bucket;
use crate::{Bucketing, Dataset};

const SMALL_FILE_BYTES: u64 = 16_000_000;
const SMALL_PARTITION_BYTES: u64 = 1_000_000;
const FILES_AT_ONCE: usize = 256;

/// How a table is stored. Serialized, it is what `pilaster inspect --table --json` prints.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct TableReport {
    /// The folder that holds all files.
    pub table: String,
    /// The number of data files.
    pub files: u64,
    /// Not known if a file is text.
    pub rows: Option<u64>,
    /// The size of the data files.
    pub bytes: u64,
    /// The number of files in each format and codec, such as `ORC zstd`.
    pub formats: BTreeMap<String, u64>,
    /// The columns that name folders.
    pub partitioned_by: Vec<String>,
    /// As Pilaster recorded it, or as it was declared.
    pub bucketing: Option<Bucketing>,
    /// In name order. A table without partitions has none.
    pub partitions: Vec<PartitionReport>,
    /// The files by size, in powers of ten from the smallest to the largest.
    pub histogram: Vec<SizeClass>,
    /// The stored columns of ORC and Parquet files.
    pub columns: Vec<ColumnTotal>,
    /// Those about the table, then each kind that its files have.
    pub findings: Vec<Finding>,
}

/// The files of one partition.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct PartitionReport {
    /// Such as `day=2024-01-31`.
    pub name: String,
    /// How many there are.
    pub files: u64,
    /// Not known if a file is text.
    pub rows: Option<u64>,
    /// Their size.
    pub bytes: u64,
}

/// The files within a range of sizes.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct SizeClass {
    /// Each has at least this many bytes.
    pub from: u64,
    /// Each has fewer.
    pub below: u64,
    /// How many there are.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
}

/// One column in all files.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ColumnTotal {
    /// Its dotted path.
    pub name: String,
    /// Its type in the first file that has it.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its size as stored.
    pub bytes: u64,
    /// The size of its values without encoding or compression, if every file tells it.
    pub plain_bytes: Option<u64>,
    /// Some file tells only the least that this can be.
    pub plain_is_lower_bound: bool,
}

/// A report in the making.
#[derive(Default)]
struct Totals {
    report: TableReport,
    partitions: BTreeMap<String, PartitionReport>,
    classes: BTreeMap<u32, (u64, u64)>,
    positions: HashMap<String, usize>,
    /// The first finding of each kind, with the number of files that have one.
    findings: Vec<(Finding, u64)>,
    /// The small files among those that could be merged with each other.
    small: HashMap<(String, Option<u32>), u64>,
}

impl Dataset {
    /// Partitions, file sizes, columns and findings of all files together. No rows are decoded.
    pub fn table_report(&self) -> Result<TableReport> {
        let report = TableReport {
            table: self.search.root.display().to_string(),
            rows: Some(0),
            partitioned_by: self.partition_keys.clone(),
            bucketing: self.bucketing().cloned(),
            ..TableReport::default()
        };
        let mut totals = Totals { report, ..Totals::default() };
        for members in self.members.chunks(FILES_AT_ONCE) {
            let files: Vec<_> =
                self.workers.run(|| members.par_iter().map(|member| FileReport::of(member, Detail::Summary)).collect());
            for (member, file) in members.iter().zip(files) {
                let file = file?;
                *totals
                    .report
                    .formats
                    .entry(format!("{} {}", member.format, file.inspection.codec.to_lowercase()))
                    .or_default() += 1;
                totals.add(file);
            }
        }
        Ok(totals.finish())
    }
}

impl Totals {
    fn add(&mut self, FileReport { file, partition, inspection, findings }: FileReport) {
        let (report, bytes) = (&mut self.report, inspection.bytes.unwrap_or(0));
        let with_rows = |rows: Option<u64>| rows?.checked_add(inspection.rows.or((bytes == 0).then_some(0))?);
        (report.files, report.bytes, report.rows) = (report.files + 1, report.bytes + bytes, with_rows(report.rows));
        if !partition.is_empty() {
            let empty = || PartitionReport { name: partition.clone(), rows: Some(0), ..PartitionReport::default() };
            let own = self.partitions.entry(partition.clone()).or_insert_with(empty);
            (own.files, own.bytes, own.rows) = (own.files + 1, own.bytes + bytes, with_rows(own.rows));
        }
        let class = self.classes.entry(bytes.max(100).ilog10()).or_default();
        *class = (class.0 + 1, class.1 + bytes);
        let bucket = report.bucketing.as_ref().and_then(|_| hive_bucket(file.as_ref()));
        *self.small.entry((partition, bucket)).or_default() += u64::from(bytes < SMALL_FILE_BYTES);

        for column in inspection.columns.into_iter().filter(|column| column.bytes.is_some()) {
            let position = *self.positions.entry(column.name.to_lowercase()).or_insert(report.columns.len());
            if position == report.columns.len() {
                let (name, type_name) = (column.name, column.type_name);
                report.columns.push(ColumnTotal { name, type_name, plain_bytes: Some(0), ..ColumnTotal::default() });
            }
            let total = &mut report.columns[position];
            total.bytes = total.bytes.saturating_add(column.bytes.unwrap_or(0));
            total.plain_bytes =
                total.plain_bytes.zip(column.plain_bytes).map(|(total, more)| total.saturating_add(more));
            total.plain_is_lower_bound |= column.plain_is_lower_bound;
        }
        for finding in findings {
            match self.findings.iter_mut().find(|(first, _)| first.code == finding.code) {
                Some((_, files)) => *files += 1,
                None => self.findings.push((finding, 1)),
            }
        }
    }

    fn finish(self) -> TableReport {
        let mut report = TableReport { partitions: self.partitions.into_values().collect(), ..self.report };
        let powers = self
            .classes
            .keys()
            .min()
            .zip(self.classes.keys().max())
            .into_iter()
            .flat_map(|(&least, &most)| least..=most);
        let class = |power: u32| {
            let (files, bytes) = self.classes.get(&power).copied().unwrap_or_default();
            SizeClass {
                from: if power == 2 { 0 } else { 10_u64.pow(power) },
                below: 10_u64.saturating_pow(power + 1),
                files,
                bytes,
            }
        };
        report.histogram = powers.map(class).collect();
        let mergeable: u64 = self.small.into_values().filter(|files| *files > 1).sum();
        let message = format!(
            "small files: {mergeable} under 16 MB share a folder with another, and each costs an open, a footer and a task"
        );
        let small_files =
            (mergeable >= 4).then(|| Finding::new("small-files", message, "`pilaster compact` merges them"));
        let of_files = self.findings.into_iter().map(|(first, files)| Finding {
            message: format!("in {files} of {} files: {}", report.files, first.message),
            ..first
        });
        report.findings = small_files.into_iter().chain(partition_findings(&report)).chain(of_files).collect();
        report
    }
}

fn partition_findings(report: &TableReport) -> Option<Finding> {
    let mut sizes: Vec<u64> = report.partitions.iter().map(|partition| partition.bytes).collect();
    sizes.sort_unstable();
    let (count, median) = (sizes.len(), *sizes.get(sizes.len() / 2)?);
    if count >= 100 && median < SMALL_PARTITION_BYTES {
        let message = format!("small partitions: most of the {count} hold under 1 MB");
        return Some(Finding::new(
            "small-partitions",
            message,
            "convert with a coarser --partition-by, and --sort-by the finer column",
        ));
    }
    let largest = report.partitions.iter().max_by_key(|partition| partition.bytes)?;
    let times = largest.bytes / median.max(1);
    let message = format!("skew: {} is {times} times the usual partition", largest.name);
    (count >= 4 && times >= 10 && largest.bytes >= SMALL_FILE_BYTES).then(|| {
        Finding::new(
            "skewed-partition",
            message,
            "check it for a default or NULL value; --bytes-per-file cuts it into even files",
        )
    })
}
