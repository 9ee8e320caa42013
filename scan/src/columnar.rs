//! The split that columnar formats share: one cursor a column, driven over a row selection.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use rayon::prelude::*;

use crate::layout::batch_of;
use crate::{Result, RowSelection, Split};

/// A position in one top-level column of a stripe or row group.
pub trait ColumnCursor: Send {
    /// Decodes exactly the next `rows` rows, in any layout of the column's type.
    fn read(&mut self, rows: usize) -> Result<ArrayRef>;

    fn skip(&mut self, rows: usize) -> Result<()>;
}

/// The projected columns of one stripe or row group.
pub trait ColumnSource: Send + Sync + 'static {
    /// A cursor on projected column `column`, placed at `rows.start`. It will not move past `rows.end`.
    fn open(&self, column: usize, rows: Range<u64>) -> Result<Box<dyn ColumnCursor>>;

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

/// A split over `rows` of `source`, numbered from the start of the stripe or row group. `schema` is the projected one.
pub fn split(source: impl ColumnSource, schema: SchemaRef, rows: &RowSelection, batch_rows: usize) -> Split {
    Box::new(ColumnarSplit {
        source,
        cursors: schema.fields().iter().map(|_| None).collect(),
        schema,
        unread: rows.span(),
        wanted: rows.ranges().iter().cloned().collect(),
        batch_rows: batch_rows as u64,
    })
}

struct ColumnarSplit<S> {
    source: S,
    schema: SchemaRef,
    cursors: Vec<Option<Box<dyn ColumnCursor>>>,
    unread: Range<u64>,
    wanted: VecDeque<Range<u64>>,
    batch_rows: u64,
}

impl<S: ColumnSource> ColumnarSplit<S> {
    fn read(&mut self, rows: Range<u64>) -> Result<RecordBatch> {
        let (gap, count) = ((rows.start - self.unread.start) as usize, (rows.end - rows.start) as usize);
        let read_column = |column: usize, slot: &mut Option<Box<dyn ColumnCursor>>| {
            let cursor = match slot {
                Some(cursor) => cursor,
                None => slot.insert(self.source.open(column, self.unread.clone())?),
            };
            if gap > 0 {
                cursor.skip(gap)?;
            }
            cursor.read(count)
        };
        // Collected in two steps, so that of several errors the first column's is reported.
        let columns: Vec<Result<ArrayRef>> = (self.cursors.par_iter_mut().enumerate())
            .map(|(column, slot)| read_column(column, slot).map_err(|e| e.in_column(self.schema.field(column).name())))
            .collect();
        self.unread.start = rows.end;
        batch_of(&self.schema, columns.into_iter().collect::<Result<_>>()?, count)
    }
}

impl<S: ColumnSource> Iterator for ColumnarSplit<S> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let range = self.wanted.pop_front()?;
        let end = range.end.min(range.start.saturating_add(self.batch_rows));
        if end < range.end {
            self.wanted.push_front(end..range.end);
        }
        Some(self.read(range.start..end).map_err(|error| error.at(self.source.place())))
    }
}
