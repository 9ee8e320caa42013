//! Sorts held rows, and merges sorted runs. Equal keys keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use arrow_array::RecordBatch;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, Schema, SchemaRef, SortOptions};
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::types::find_field;
use pilaster_scan::{Error, Result, SortKey};
use rayon::prelude::*;

use super::pile::{Pile, Run, uniform_type};
use super::{BATCH_BYTES, Sink};

/// Turns chosen columns into bytes that compare as their values do.
pub struct Order {
    columns: Vec<(usize, DataType)>,
    converter: RowConverter,
}

/// A key's first bytes as numbers, which settles most comparisons without a visit to the key.
fn prefix(key: &[u8]) -> (u64, u64) {
    let mut bytes = [0; 16];
    bytes.iter_mut().zip(key).for_each(|(slot, byte)| *slot = *byte);
    let number = u128::from_be_bytes(bytes);
    ((number >> 64) as u64, number as u64)
}

impl Order {
    pub fn new(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        let column = |key: &SortKey| {
            let found =
                find_field(schema.fields(), &key.column).filter(|&at| !schema.field(at).data_type().is_nested());
            let missing =
                || Error::invalid_argument(format!("the output has no flat column `{}` to sort by", key.column));
            Ok((found.ok_or_else(missing)?, key.descending))
        };
        Self::of_columns(schema, keys.iter().map(column).collect::<Result<Vec<_>>>()?)
    }

    /// `columns` are positions, each with whether it descends.
    pub fn of_columns(schema: &Schema, columns: impl IntoIterator<Item = (usize, bool)>) -> Result<Self> {
        let key = |(column, descending): (usize, bool)| {
            let uniform = uniform_type(schema.field(column).data_type());
            let options = SortOptions { descending, nulls_first: !descending };
            ((column, uniform.clone()), SortField::new_with_options(uniform, options))
        };
        let (columns, fields): (Vec<_>, Vec<_>) = columns.into_iter().map(key).unzip();
        Ok(Self { columns, converter: RowConverter::new(fields)? })
    }

    pub fn keys(&self, batch: &RecordBatch) -> Result<Rows> {
        let columns = self.columns.iter().map(|(at, uniform)| conform_array(batch.column(*at), uniform, Target::Exact));
        Ok(self.converter.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }

    /// Roughly the memory that sorting `batch` takes besides the batch.
    pub fn overhead(&self, batch: &RecordBatch) -> Result<usize> {
        let columns: Vec<usize> = self.columns.iter().map(|(column, _)| *column).collect();
        let padding = |(_, uniform): &(usize, DataType)| uniform.primitive_width().map_or(16, |width| width / 2 + 1);
        Ok(batch_bytes(&batch.project(&columns)?)
            + batch.num_rows() * (40 + self.columns.iter().map(padding).sum::<usize>()))
    }

    /// The batch and row of each row of `runs`, in order. `keys` are those of all batches.
    pub fn sort(keys: &[Rows], runs: &[Run]) -> Vec<(u32, u32)> {
        let key = |(batch, row): (u32, u32)| keys[batch as usize].row(row as usize).data();
        let mut rows = Vec::with_capacity(runs.iter().map(|run| run.len as usize).sum());
        let mut longest = 0;
        for place in runs.iter().flat_map(|run| (run.start..run.start + run.len).map(|row| (run.batch, row))) {
            longest = longest.max(key(place).len());
            rows.push((prefix(key(place)), place));
        }
        if longest <= 16 {
            rows.par_sort_unstable();
        } else {
            rows.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (key(a.1), a.1).cmp(&(key(b.1), b.1))));
        }
        rows.into_iter().map(|(_, place)| place).collect()
    }

    /// Merges runs of sorted batches, none of them empty. It holds about a batch of each.
    pub fn merge(
        &self,
        schema: &SchemaRef,
        runs: Vec<impl Iterator<Item = Result<RecordBatch>>>,
        sink: Sink,
    ) -> Result<()> {
        let (mut batches, mut cursors, mut heap) = (Vec::new(), Vec::new(), BinaryHeap::new());
        for (number, run) in runs.into_iter().enumerate() {
            let mut cursor = Cursor { run, keys: self.converter.empty_rows(0, 0), batch: 0, row: 0, row_bytes: 0 };
            let mut head = Head { prefix: (0, 0), rest: None, run: number };
            if cursor.load(self, &mut batches)? {
                cursor.show(&mut head);
                heap.push(Reverse(head));
            }
            cursors.push(cursor);
        }
        let (mut picks, mut bytes) = (Vec::new(), 0);
        loop {
            let Some(mut least) = heap.peek_mut() else { return Ok(()) };
            let cursor = &mut cursors[least.0.run];
            picks.push((cursor.batch as u32, cursor.row as u32));
            (cursor.row, bytes) = (cursor.row + 1, bytes + cursor.row_bytes);
            if cursor.row < cursor.keys.num_rows() || cursor.load(self, &mut batches)? {
                cursor.show(&mut least.0);
                drop(least);
            } else {
                PeekMut::pop(least);
            }
            if bytes >= BATCH_BYTES || heap.is_empty() {
                sink(Pile::new(schema, &batches)?.gather(&picks)?)?;
                let current =
                    |(at, cursor): (usize, &mut Cursor<_>)| batches[std::mem::replace(&mut cursor.batch, at)].clone();
                batches = cursors.iter_mut().enumerate().map(current).collect();
                picks.clear();
                bytes = 0;
            }
        }
    }
}

/// The next row of a run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    prefix: (u64, u64),
    /// What follows the prefix, if anything does. Even empty vectors take a call to compare.
    rest: Option<Vec<u8>>,
    run: usize,
}

struct Cursor<I> {
    run: I,
    keys: Rows,
    /// Where the current batch is among those being gathered from.
    batch: usize,
    row: usize,
    row_bytes: usize,
}

impl<I: Iterator<Item = Result<RecordBatch>>> Cursor<I> {
    fn load(&mut self, order: &Order, batches: &mut Vec<RecordBatch>) -> Result<bool> {
        let Some(batch) = self.run.next().transpose()? else { return Ok(false) };
        (self.keys, self.batch, self.row) = (order.keys(&batch)?, batches.len(), 0);
        self.row_bytes = super::row_bytes(&batch);
        batches.push(batch);
        Ok(true)
    }

    fn show(&self, head: &mut Head) {
        let key = self.keys.row(self.row).data();
        head.prefix = prefix(key);
        match key.get(16..).filter(|rest| !rest.is_empty()) {
            Some(rest) => rest.clone_into(head.rest.get_or_insert_default()),
            None => head.rest = None,
        }
    }
}
