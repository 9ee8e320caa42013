//! A choice of a dataset's columns and rows.

use arrow_array::RecordBatch;
use arrow_schema::{SchemaRef, TimeUnit};
use pilaster_scan::predicate::{Filter, Predicate};
use pilaster_scan::pushdown::ScanStats;
use pilaster_scan::{OrderedBatches, Projection, Result, RowSelection, ScanRequest, Split, Splits, Workers};

use crate::member::map_batches;
use crate::{Dataset, MemoryLimit};

/// A scan that has not started. [`Scan::batches`], [`Scan::count`] and [`Scan::write`] run it.
#[derive(Clone)]
#[must_use]
pub struct Scan {
    pub(crate) dataset: Dataset,
    pub(crate) projection: Projection,
    pub(crate) timestamp_unit: Option<TimeUnit>,
    pub(crate) rows: Option<RowSelection>,
    /// It is bound when the scan starts, since inferred types may have widened by then.
    pub(crate) predicate: Option<Predicate>,
    no_pushdown: bool,
    pub(crate) stats: Option<ScanStats>,
    pub(crate) memory_limit: Option<MemoryLimit>,
}

pub(crate) type BatchIterator = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

impl Scan {
    pub(crate) fn new(dataset: Dataset) -> Self {
        let (projection, timestamp_unit, rows, no_pushdown, stats, memory_limit) = Default::default();
        let predicate = dataset.search.options.filter.clone();
        Self { dataset, projection, timestamp_unit, rows, predicate, no_pushdown, stats, memory_limit }
    }

    /// Reads only these columns, in this order. `address.city` keeps one field of a struct.
    pub fn columns(self, names: &[impl AsRef<str>]) -> Result<Self> {
        Ok(Self { projection: Projection::of_names(&self.dataset.schema, names)?, ..self })
    }

    /// Keeps the rows for which `predicate` is true, and any given before. It may use columns that are not chosen.
    pub fn filter(self, predicate: Predicate) -> Result<Self> {
        Filter::bind(&predicate, &self.dataset.schema)?;
        Ok(Self { predicate: self.predicate.into_iter().chain([predicate]).reduce(Predicate::and), ..self })
    }

    /// Decodes every row before filtering. The rows are the same.
    pub fn without_pushdown(self) -> Self {
        Self { no_pushdown: true, ..self }
    }

    /// Counts in `stats` what the filter skips, each time that the scan runs.
    pub fn with_stats(self, stats: &ScanStats) -> Self {
        Self { stats: Some(stats.clone()), ..self }
    }

    /// Reads only these rows, numbered from 0 across all files, among those that pass any filter.
    ///
    /// Without a filter, ORC and Parquet seek to them.
    pub fn rows(self, rows: impl Into<RowSelection>) -> Self {
        Self { rows: Some(rows.into()), ..self }
    }

    /// Stops after this many of the chosen rows.
    pub fn limit(self, mut limit: u64) -> Self {
        let all = RowSelection::from(0..u64::MAX);
        let kept = self.rows.as_ref().unwrap_or(&all).ranges().iter().map(|range| {
            let taken = limit.min(range.end - range.start);
            limit -= taken;
            range.start..range.start + taken
        });
        let kept: RowSelection = kept.collect();
        self.rows(kept)
    }

    /// True after [`Self::rows`] or [`Self::limit`]. A further filter would then change which rows the numbers mean.
    pub fn chooses_rows_by_number(&self) -> bool {
        self.rows.is_some()
    }

    /// Gives timestamps this unit instead of choosing one. A value that does not fit is an error.
    pub fn timestamp_unit(self, unit: TimeUnit) -> Self {
        Self { timestamp_unit: Some(unit), ..self }
    }

    /// Runs on these threads, in place of those that the dataset was opened with.
    pub fn with_workers(mut self, workers: &Workers) -> Self {
        self.dataset.workers = workers.clone();
        self
    }

    /// The logical types of the chosen columns.
    pub fn schema(&self) -> SchemaRef {
        self.projection.apply(&self.dataset.schema)
    }

    /// The number of chosen rows, if footers give it.
    pub(crate) fn row_count(&self) -> Option<u64> {
        let all = self.dataset.row_count().filter(|_| self.predicate.is_none())?;
        Some(self.rows.as_ref().map_or(all, |rows| rows.within(0..all).row_count()))
    }

    /// The number of chosen rows. Only a filter's columns are decoded.
    pub fn count(&self) -> Result<u64> {
        if let Some(rows) = self.row_count() {
            return Ok(rows);
        }
        let mut scan = Self { projection: Projection::Fields(Vec::new()), ..self.clone() };
        loop {
            match scan.run(Ok).try_fold(0, |rows, batch| Ok(rows + batch?.num_rows() as u64)) {
                Err(error) => scan.dataset = scan.dataset.widened(&error).ok_or(error)?,
                counted => return counted,
            }
        }
    }

    /// Starts the scan. Batches have any layout, and pass through `change` on the thread that decoded them.
    pub(crate) fn run(
        &self,
        change: impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> BatchIterator {
        self.stats.iter().for_each(ScanStats::reset);
        let can_seek = self.row_count().is_some();
        let splits = map_batches(self.splits(self.rows.clone().filter(|_| can_seek)), move |batch| change(batch?));
        let mut rows_seen = 0;
        // The splits of text are small whoever wrote it.
        let limit = self.memory_limit.filter(|_| self.dataset.members.iter().any(|member| !member.format.is_text()));
        let most_splits = limit.map_or(usize::MAX, MemoryLimit::splits);
        let splits = if most_splits == 1 { joined(splits) } else { splits };
        let numbered = OrderedBatches::new(splits, &self.dataset.workers).at_most(most_splits).map(move |batch| {
            let batch = batch.map_err(|error| error.after_rows(rows_seen))?;
            rows_seen += batch.num_rows() as u64;
            Ok(batch)
        });
        match self.rows.clone().filter(|_| !can_seek) {
            Some(rows) => select_rows(numbered, rows),
            None => Box::new(numbered),
        }
    }

    /// The splits of the chosen columns and filter, for a caller that runs them on threads of its own.
    ///
    /// `rows` is only for a dataset that knows its [row count](Dataset::row_count), and counts before the filter.
    pub fn splits(&self, rows: Option<RowSelection>) -> Splits {
        let dataset = self.dataset.clone();
        let filter = match self.predicate.as_ref().map(|predicate| Filter::bind(predicate, &dataset.schema)).transpose()
        {
            Ok(filter) => filter,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let (projection, stats) = (self.projection.clone(), self.stats.clone());
        let mut request = ScanRequest { projection, rows: None, filter, no_pushdown: self.no_pushdown, stats };
        let mut first_row = 0;
        Box::new((0..dataset.members.len()).flat_map(move |index| {
            let member = &dataset.members[index];
            let start = first_row;
            first_row += member.reader.row_count().unwrap_or(0);
            request.rows = rows.as_ref().map(|rows| rows.relative_to(start..first_row));
            let splits = member.splits(&dataset.schema, &request);
            splits.unwrap_or_else(|error| Box::new(std::iter::once(Err(error.in_file(&member.name)))))
        }))
    }
}

/// All splits as one, which runs on from each to the next without waiting for the consumer.
fn joined(splits: Splits) -> Splits {
    let batches = splits.flat_map(|split| split.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))));
    Box::new(std::iter::once(Ok(Box::new(batches) as Split)))
}

/// Keeps the selected rows of batches that had to be read from the start, and stops after the last.
fn select_rows(
    mut batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    rows: RowSelection,
) -> BatchIterator {
    let mut first_row = 0;
    let pieces = std::iter::from_fn(move || {
        let batch = match (first_row < rows.span().end).then(|| batches.next())?? {
            Ok(batch) => batch,
            Err(error) => return Some(vec![Err(error)]),
        };
        let start = first_row;
        first_row += batch.num_rows() as u64;
        let slice =
            |range: &std::ops::Range<u64>| Ok(batch.slice(range.start as usize, (range.end - range.start) as usize));
        Some(rows.relative_to(start..first_row).ranges().iter().map(slice).collect())
    });
    Box::new(pieces.flatten())
}
