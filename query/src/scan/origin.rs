//! Chooses and opens the files of a scan: partitions and buckets that cannot have its rows are left alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, new_null_array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::UInt32Type;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::utils::collect_columns;
use pilaster_hiveql::syntax::Sample;
use pilaster_scan::layout::batch_of;
use pilaster_scan::predicate::Predicate;
use pilaster_scan::{Error, Result, SortKey};
use pilaster_table::catalog::{Partition, Serde};
use pilaster_table::engine::{BucketChoice, DeclaredFolder, open_declared};
use pilaster_table::{Bucketing, Dataset, FindOptions, Inputs, ReadOptions};

use super::file::File;
use super::lines::LineFormat;
use super::predicate::to_predicate;
use super::{Columns, ScanContext};
use crate::error::FromEngine;
use crate::storage::format_of;
use crate::tables::{Found, local_path, schema_of};
use crate::types::Type;

/// A sample by size or percent takes whole steps of this many bytes, as Hive's takes whole splits.
const SAMPLE_STEP: u64 = 1 << 20;

pub(crate) enum Origin {
    Table(Box<Found>),
    /// Files that a query names by their path.
    Files(String, Box<Dataset>),
}

impl Origin {
    pub fn of_path(path: &str, format: Option<&str>, context: &ScanContext) -> Result<Self> {
        let find = FindOptions { format: format.map(str::parse).transpose()?, ..FindOptions::default() };
        let open = |infer_all| {
            let mut options = ReadOptions { workers: Some(context.workers.clone()), ..ReadOptions::default() };
            options.text.infer_all = infer_all;
            Dataset::open(Inputs::find_with(&[local_path(path)?], &find)?, &options)
        };
        // A query cannot start again with wider types, so they are inferred from all of the text.
        let sampled = open(false)?;
        let is_inferred = sampled.format().is_some_and(|own| own.is_text()) && !sampled.is_declared();
        Ok(Self::Files(path.to_owned(), Box::new(if is_inferred { open(true)? } else { sampled })))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Table(found) => found.full_name(),
            Self::Files(path, _) => path.clone(),
        }
    }

    pub fn columns(&self) -> Result<Vec<(String, Type)>> {
        match self {
            Self::Table(found) => Ok([found.columns()?, found.keys()?].concat()),
            Self::Files(_, dataset) => {
                Ok(dataset.schema().fields().iter().map(|own| (own.name().to_lowercase(), Type::of(own))).collect())
            }
        }
    }

    pub fn bucketing(&self) -> Result<Option<Bucketing>> {
        match self {
            Self::Table(found) => found.bucketing(),
            Self::Files(_, dataset) => Ok(dataset.bucketing().cloned()),
        }
    }

    /// The buckets and the order that all its files are declared to have.
    pub(super) fn layout(&self) -> Result<Option<(Bucketing, Vec<SortKey>)>> {
        match self {
            Self::Table(found) if found.table.clustering.as_ref().is_some_and(|own| own.holds_for_all_files) => {
                Ok(found.bucketing()?.map(|own| (own, found.sorted_by())))
            }
            Self::Table(_) => Ok(None),
            Self::Files(_, dataset) => Ok(dataset.bucketing().map(|own| (own.clone(), Vec::new()))),
        }
    }

    /// The hash version of a bucketed table. If it does not state one, its files decide.
    pub fn hash_version(&self, context: &ScanContext) -> Result<u8> {
        let Some(declared) = self.bucketing()? else { return Ok(1) };
        let (Self::Table(found), None) = (self, declared.version) else { return Ok(declared.version.unwrap_or(2)) };
        let named = [self.columns()?, vec![(String::new(), Type::String)]].concat();
        let (columns, unfiltered) = (
            Columns { schema: schema_of(&named), named },
            ScanContext { needs_partition_filter: false, ..context.clone() },
        );
        let files = files_of_table(found, &columns, &mut Vec::new(), None, &unfiltered)?;
        declared.version_in(files.iter().map(|file| &file.dataset))
    }

    /// Takes out of `filters` those that every row of the files passes.
    pub(super) fn files(
        &self,
        columns: &Columns,
        filters: &mut Vec<PhysicalExprRef>,
        sample: Option<&Sample>,
        context: &ScanContext,
    ) -> Result<Vec<File>> {
        let files = match self {
            Self::Table(found) => {
                let takes_rows_first = sample.is_some_and(|own| !matches!(own, Sample::Bucket { .. }));
                let buckets = wanted_buckets(found, columns, if takes_rows_first { &[] } else { filters }, sample)?;
                files_of_table(found, columns, filters, buckets.as_ref(), context)?
            }
            Self::Files(_, dataset) => dataset
                .files()
                .map(|dataset| File { dataset, partition: Vec::new(), lines: None, most_rows: None })
                .collect(),
        };
        sampled(files, sample)
    }
}

fn wanted_buckets(
    found: &Found,
    columns: &Columns,
    filters: &[PhysicalExprRef],
    sample: Option<&Sample>,
) -> Result<Option<BucketChoice>> {
    let Some(bucketing) =
        found.bucketing()?.filter(|_| found.table.clustering.as_ref().is_some_and(|own| own.holds_for_all_files))
    else {
        return Ok(None);
    };
    let stored = schema_of(&columns.named[..found.table.columns.len()]);
    let terms =
        filters.iter().filter_map(|filter| to_predicate(filter, &|position| columns.named.get(position).cloned()));
    let mut wanted = bucketing
        .buckets_for(&Predicate::And(terms.collect()), stored.fields())
        .unwrap_or_else(|| (0..bucketing.count).collect::<BTreeSet<_>>());
    if let Some(&Sample::Bucket { number, out_of, .. }) = sample {
        // A hash leaves the same rest for every divisor of both counts.
        let shared = (1..=bucketing.count).rfind(|own| bucketing.count % own == 0 && out_of % own == 0).unwrap_or(1);
        wanted.retain(|bucket| bucket % shared == (number - 1) % shared);
    }
    Ok(Some(BucketChoice { count: bucketing.count, wanted }))
}

fn files_of_table(
    found: &Found,
    columns: &Columns,
    filters: &mut Vec<PhysicalExprRef>,
    buckets: Option<&BucketChoice>,
    context: &ScanContext,
) -> Result<Vec<File>> {
    let (stored, whole) = (&columns.named[..found.table.columns.len()], [Partition::default()]);
    let partitions = if found.table.partition_keys.is_empty() { &whole[..] } else { &found.table.partitions };
    let (values, keys) = (found.partition_values(partitions)?, stored.len()..columns.named.len() - 1);
    let uses_keys = |filter: &PhysicalExprRef| {
        collect_columns(filter).iter().map(|own| keys.contains(&own.index())).collect::<Vec<_>>()
    };
    if context.needs_partition_filter && !keys.is_empty() && !filters.iter().any(|own| uses_keys(own).contains(&true)) {
        return Err(Error::invalid_argument(format!(
            "strict mode refuses to read `{}` without a condition on its partitions",
            found.name
        ))
        .with_help("add one, or set hive.mapred.mode=nonstrict"));
    }
    let mut kept: Vec<usize> = (0..partitions.len()).collect();
    for filter in filters.extract_if(.., |own| !uses_keys(own).contains(&false)) {
        let column = |position: usize| {
            values
                .get(position.wrapping_sub(keys.start))
                .cloned()
                .unwrap_or_else(|| new_null_array(&Type::Void.arrow(), partitions.len()))
        };
        let batch = batch_of(&columns.schema, (0..columns.named.len()).map(column).collect(), partitions.len())?;
        let passes = filter.evaluate(&batch).and_then(|own| own.into_array(partitions.len())).ours()?;
        kept.retain(|&position| passes.is_valid(position) && passes.as_boolean().value(position));
    }
    let (schema, mut folders, mut formats) = (schema_of(stored), Vec::new(), Vec::new());
    for partition in kept.iter().map(|&position| &partitions[position]) {
        let storage = found.stored(Some(partition));
        let lines = LineFormat::of(&storage, stored.len())?.map(Arc::new);
        let by_position = match storage.storage.serde {
            Serde::Orc => context.by_position.0 || storage.flag("orc.force.positional.evolution")?,
            _ => context.by_position.1 || storage.flag("parquet.column.index.access")?,
        };
        let schema = match (&lines, partition.column_count) {
            (Some(_), _) => schema_of(&[("line".into(), Type::String)]),
            (None, Some(count)) if count < stored.len() => schema_of(&stored[..count]),
            (None, _) => schema.clone(),
        };
        folders.push(DeclaredFolder {
            path: found.partition_folder(partition)?,
            format: format_of(storage.storage.serde),
            schema,
            text: storage.for_reading()?,
            by_position,
        });
        formats.push(lines);
    }
    let mut files = Vec::new();
    for ((datasets, lines), position) in
        open_declared(&folders, buckets, &context.workers)?.into_iter().zip(formats).zip(kept)
    {
        let only = datafusion::arrow::array::PrimitiveArray::<UInt32Type>::from(vec![position as u32]);
        let partition = values.iter().map(|all| take(all, &only, None)).collect::<std::result::Result<Vec<_>, _>>()?;
        files.extend(datasets.into_iter().map(|dataset| File {
            dataset,
            partition: partition.clone(),
            lines: lines.clone(),
            most_rows: None,
        }));
    }
    Ok(files)
}

fn sampled(mut files: Vec<File>, sample: Option<&Sample>) -> Result<Vec<File>> {
    let size = |file: &File| file.dataset.size().unwrap_or(0);
    let bytes = match sample {
        None | Some(Sample::Bucket { .. }) => return Ok(files),
        Some(Sample::Rows(rows)) => {
            return Ok(files.into_iter().map(|file| File { most_rows: Some(*rows), ..file }).collect());
        }
        Some(Sample::Bytes(bytes)) => *bytes,
        Some(Sample::Percent(percent)) => (files.iter().map(size).sum::<u64>() as f64 * percent / 100.0).ceil() as u64,
    };
    let mut left = bytes;
    for (position, file) in files.iter_mut().enumerate() {
        let taken = left.div_ceil(SAMPLE_STEP).saturating_mul(SAMPLE_STEP);
        if left <= size(file) {
            let rows = (taken < size(file)).then(|| file.dataset.scan().count()).transpose()?;
            file.most_rows = rows.map(|rows| (rows as f64 * taken as f64 / size(file) as f64).ceil() as u64);
            files.truncate(position + 1);
            break;
        }
        left -= size(file);
    }
    Ok(files)
}
