//! The split that columnar formats share: one cursor a column, driven over the rows that a filter leaves.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch};
use rayon::prelude::*;

use crate::pushdown::{Columns, Facts, Picks, ScanPlan, Sifter};
use crate::{Result, RowSelection, Split, Splits};

/// A position in one top-level column of a stripe or row group.
pub trait ColumnCursor: Send {
    /// Decodes exactly the next `rows` rows, in any layout of the column's type.
    fn read(&mut self, rows: usize) -> Result<ArrayRef>;

    fn skip(&mut self, rows: usize) -> Result<()>;
}

/// The columns of a [`ScanPlan`] in one stripe or row group.
pub trait ColumnSource: Facts + Send + Sync + 'static {
    /// A cursor on `column`, placed at `row`.
    fn open(&self, column: usize, row: u64) -> Result<Box<dyn ColumnCursor>>;

    /// Names the stripe or row group in errors.
    fn place(&self) -> String;
}

/// Rows for a batch that stays in cache, given a row's decoded size.
pub fn batch_rows(bytes_per_row: usize) -> usize {
    const USUAL_BYTES: usize = 2 << 20;
    const MOST_BYTES: usize = 32 << 20;
    let row = bytes_per_row.max(1);
    (USUAL_BYTES / row).next_power_of_two().clamp(2048, 65_536).min(MOST_BYTES / row).max(1)
}

/// Rows for a split, given a row's decoded size and the file's rows.
///
/// A split stays below what a scan lets it run ahead. A small file gets smaller ones, which keep all cores busy and
/// need less fresh memory.
pub fn split_rows(bytes_per_row: usize, file_rows: u64) -> u64 {
    let row = bytes_per_row.max(1) as u64;
    (file_rows / 16).clamp((2 << 20) / row, (12 << 20) / row).max(1)
}

/// Splits over `rows` of `source`, which count from the start of the stripe or row group, cut every `split_rows`.
pub fn splits(
    source: impl ColumnSource,
    plan: &Arc<ScanPlan>,
    rows: RowSelection,
    split_rows: u64,
    batch_rows: usize,
) -> Splits {
    let span = rows.span();
    let part = Arc::new(Part { source, plan: plan.clone(), rows, split_rows, pruned: OnceLock::new() });
    Box::new((span.start / split_rows..span.end.div_ceil(split_rows)).filter_map(move |index| {
        let window = index * split_rows..(index + 1).saturating_mul(split_rows);
        let split = || ColumnarSplit {
            cursors: Cursors { part: part.clone(), open: Vec::new() },
            window: window.clone(),
            started: None,
            ready: VecDeque::new(),
            pace: Pace::new(batch_rows as u64),
        };
        (!part.rows.within(window.clone()).is_empty()).then(|| Ok(Box::new(split()) as Split))
    }))
}

/// What the splits of a stripe or row group share.
struct Part<S> {
    source: S,
    plan: Arc<ScanPlan>,
    rows: RowSelection,
    split_rows: u64,
    /// Pruning reads indexes, so it is left to the first worker that needs it.
    pruned: OnceLock<(RowSelection, Sifter)>,
}

impl<S: ColumnSource> Part<S> {
    /// A thread that waits for a column may take on another split meanwhile, and hold up its own. So columns are only
    /// shared out if there are too few splits for the threads, and those are the pool's.
    fn shares_columns(&self) -> bool {
        let splits = self.pruned.get().map_or(0, |(rows, _)| rows.row_count().div_ceil(self.split_rows));
        rayon::current_thread_index().is_some() && splits < 2 * rayon::current_num_threads() as u64
    }

    fn start(&self, window: Range<u64>) -> (VecDeque<Range<u64>>, Sifter) {
        let Self { source, plan, .. } = self;
        let (rows, sifter) = self.pruned.get_or_init(|| {
            let sifter = Sifter::new(plan, |column| source.cost(column), |column| source.summary(column));
            (plan.prune(source, self.rows.clone()), sifter)
        });
        (rows.within(window).ranges().iter().cloned().collect(), sifter.clone())
    }
}

struct Cursors<S> {
    part: Arc<Part<S>>,
    /// A column is opened when its first row is needed. Each has the row that it stands at.
    open: Vec<Option<(Box<dyn ColumnCursor>, u64)>>,
}

impl<S: ColumnSource> Columns for Cursors<S> {
    fn read(&mut self, columns: &[usize], picks: &Picks) -> Result<Vec<ArrayRef>> {
        let (Part { source, plan, .. }, start) = (self.part.as_ref(), picks.rows.start);
        self.open.resize_with(plan.schema.fields().len(), || None);
        let read = |column: usize, slot: &mut Option<(Box<dyn ColumnCursor>, u64)>| {
            let (cursor, row) = match slot {
                Some(open) => open,
                None => slot.insert((source.open(column, start)?, start)),
            };
            if start > *row {
                cursor.skip((start - *row) as usize)?;
            }
            *row = picks.rows.end;
            picks.take_from(cursor.read(picks.span())?)
        };
        // A few values are decoded sooner than they are handed over.
        let is_worth_sharing = picks.span().saturating_mul(columns.len()) >= 1 << 15;
        let least_together = if is_worth_sharing && self.part.shares_columns() { 1 } else { usize::MAX };
        let mut wanted = columns.iter().peekable();
        let slots: Vec<_> =
            self.open.iter_mut().enumerate().filter(|(at, _)| wanted.next_if_eq(&at).is_some()).collect();
        // Collected in two steps, so that of several errors the first column's is reported.
        let arrays: Vec<Result<ArrayRef>> = (slots.into_par_iter().with_min_len(least_together))
            .map(|(column, slot)| read(column, slot).map_err(|error| error.in_column(plan.schema.field(column).name())))
            .collect();
        arrays.into_iter().collect()
    }
}

struct ColumnarSplit<S> {
    cursors: Cursors<S>,
    window: Range<u64>,
    /// The rows left to read.
    started: Option<(VecDeque<Range<u64>>, Sifter)>,
    ready: VecDeque<RecordBatch>,
    pace: Pace,
}

/// The rows to ask for at once. They drop where rows outgrow their [`Room`](crate::limits::Room), and then creep back.
struct Pace {
    rows: u64,
    usual: u64,
    /// The batches since `rows` changed, and how many it takes to double them.
    streak: u64,
    patience: u64,
    has_grown: bool,
}

impl Pace {
    fn new(rows: u64) -> Self {
        Self { rows, usual: rows, streak: 0, patience: 4, has_grown: false }
    }

    fn passed(&mut self) {
        self.streak += 1;
        if self.rows < self.usual && self.streak >= self.patience {
            (self.rows, self.streak, self.has_grown) = (self.usual.min(2 * self.rows), 0, true);
        }
    }

    /// Each failure opens the columns again, so growing too soon makes the next wait twice as long.
    fn failed_at(&mut self, rows: u64) {
        self.patience <<= u32::from(std::mem::take(&mut self.has_grown));
        (self.rows, self.streak) = (rows.div_ceil(8), 0);
    }
}

impl<S: ColumnSource> Iterator for ColumnarSplit<S> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let (wanted, sifter) = self.started.get_or_insert_with(|| self.cursors.part.start(self.window.clone()));
        while self.ready.is_empty() {
            let range = wanted.front_mut()?;
            let end = range.end.min(range.start.saturating_add(self.pace.rows));
            match sifter.sift(range.start..end, &mut self.cursors, &mut self.ready) {
                Ok(()) => {
                    range.start = end;
                    wanted.pop_front_if(|range| range.is_empty());
                    self.pace.passed();
                }
                Err(error) if error.needs_fewer_rows() && end - range.start > 1 => {
                    self.ready.clear();
                    self.cursors.open.clear();
                    self.pace.failed_at(end - range.start);
                }
                Err(error) => return Some(Err(error.at(self.cursors.part.source.place()))),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
