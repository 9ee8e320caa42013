//! Sorts rows on their way to a writer. What does not fit in memory goes through sorted runs in temporary files.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SchemaRef, SortOptions, TimeUnit};
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::layout::{WIDE_TIMESTAMP, batch_bytes, batch_of};
use pilaster_scan::types::{find_field, map_columns, map_leaves};
use pilaster_scan::{Error, Result, SortKey, TableWriter, Workers};
use rayon::prelude::*;

const RUN_BYTES: usize = 192 << 20;
/// A merge holds a batch of each run.
const BATCH_BYTES: usize = 2 << 20;

pub(crate) struct SortingWriter {
    inner: Box<dyn TableWriter>,
    order: Arc<Order>,
    workers: Workers,
    run_bytes: usize,
    held: Vec<RecordBatch>,
    held_bytes: usize,
    /// The rows in a sorted batch, by the widest rows seen.
    batch_rows: usize,
    runs: Vec<File>,
}

struct Order {
    logical: SchemaRef,
    /// One layout for all batches, so that their rows can be mixed.
    uniform: SchemaRef,
    columns: Vec<usize>,
    converter: RowConverter,
}

impl Order {
    fn keys(&self, batch: &RecordBatch) -> Result<Rows> {
        let columns: Vec<ArrayRef> = self.columns.iter().map(|&column| batch.column(column).clone()).collect();
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// The batch and row of each row, in order. Equal keys keep their order.
    fn sort(&self, batches: &[RecordBatch]) -> Result<Vec<(usize, usize)>> {
        let keys: Vec<Rows> = batches.par_iter().map(|batch| self.keys(batch)).collect::<Result<_>>()?;
        let numbered = keys.iter().enumerate().flat_map(|(batch, keys)| {
            keys.iter().enumerate().map(move |(row, key)| (prefix(key.data()), key.data(), batch as u32, row as u32))
        });
        let mut rows: Vec<_> = numbered.collect();
        rows.par_sort_unstable();
        Ok(rows.into_iter().map(|(_, _, batch, row)| (batch as usize, row as usize)).collect())
    }

    fn gather(&self, batches: &[RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
        let column = |column: usize| {
            let arrays: Vec<&dyn Array> = batches.iter().map(|batch| batch.column(column).as_ref()).collect();
            Ok(arrow_select::interleave::interleave(&arrays, rows)?)
        };
        let columns = (0..self.uniform.fields().len()).into_par_iter().map(column).collect::<Result<_>>()?;
        batch_of(&self.uniform, columns, rows.len())
    }
}

/// A key's first bytes as a number, which settles most comparisons without a visit to the key.
fn prefix(key: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes.iter_mut().zip(key).for_each(|(slot, byte)| *slot = *byte);
    u128::from_be_bytes(bytes)
}

impl SortingWriter {
    pub fn new(inner: Box<dyn TableWriter>, schema: &SchemaRef, keys: &[SortKey], workers: &Workers) -> Result<Self> {
        let widen = |leaf: &DataType| match leaf {
            DataType::Timestamp(TimeUnit::Nanosecond, _) => WIDE_TIMESTAMP,
            other => other.clone(),
        };
        let uniform = Arc::new(map_columns(schema, |data_type| map_leaves(data_type, &widen)));
        let key_field = |key: &SortKey| {
            let column = find_field(uniform.fields(), &key.column)
                .filter(|&column| !uniform.field(column).data_type().is_nested())
                .ok_or_else(|| {
                    Error::invalid_argument(format!("the output has no flat column `{}` to sort by", key.column))
                })?;
            let options = SortOptions { descending: key.descending, nulls_first: !key.descending };
            Ok((column, SortField::new_with_options(uniform.field(column).data_type().clone(), options)))
        };
        let (columns, fields) = keys.iter().map(key_field).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let order =
            Arc::new(Order { logical: schema.clone(), uniform, columns, converter: RowConverter::new(fields)? });
        let (held, runs) = Default::default();
        Ok(Self {
            inner,
            order,
            workers: workers.clone(),
            run_bytes: RUN_BYTES,
            held,
            held_bytes: 0,
            batch_rows: usize::MAX,
            runs,
        })
    }

    /// The held rows as sorted batches.
    fn drain_sorted(&mut self) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let (order, workers, held) = (self.order.clone(), self.workers.clone(), std::mem::take(&mut self.held));
        self.held_bytes = 0;
        let batch_rows = self.batch_rows;
        let rows = workers.run(|| order.sort(&held))?;
        Ok((0..rows.len())
            .step_by(batch_rows)
            .map(move |start| workers.run(|| order.gather(&held, &rows[start..rows.len().min(start + batch_rows)]))))
    }

    fn spill(&mut self) -> Result<()> {
        let write_run = || {
            let mut run = StreamWriter::try_new_buffered(tempfile::tempfile()?, &self.order.uniform)?;
            self.drain_sorted()?.try_for_each(|batch| Ok::<_, Error>(run.write(&batch?)?))?;
            let mut file = run.into_inner()?.into_inner().map_err(|error| error.into_error())?;
            file.rewind()?;
            Ok(file)
        };
        let file = { write_run }().map_err(|error: Error| error.at("sorting in the folder that TMPDIR names"))?;
        self.runs.push(file);
        Ok(())
    }

    fn pass_on(&mut self, batch: &RecordBatch, out: &mut dyn Write) -> Result<()> {
        self.inner.write(conform(batch, &self.order.logical, Target::AnyLayout)?, out)
    }

    fn merge_runs(&mut self, out: &mut dyn Write) -> Result<()> {
        let order = self.order.clone();
        let mut batches = Vec::new();
        let mut cursors = Vec::new();
        let mut heap = BinaryHeap::new();
        for (run, file) in std::mem::take(&mut self.runs).into_iter().enumerate() {
            let reader = StreamReader::try_new_buffered(file, None)?;
            let mut cursor = RunCursor { reader, keys: order.converter.empty_rows(0, 0), batch: 0, next_row: 0 };
            heap.extend(cursor.advance(&order, &mut batches, Vec::new())?.map(|key| Reverse((key, run))));
            cursors.push(cursor);
        }
        let mut rows = Vec::new();
        while let Some(Reverse((key, run))) = heap.pop() {
            let cursor = &mut cursors[run];
            rows.push((cursor.batch, cursor.next_row - 1));
            heap.extend(cursor.advance(&order, &mut batches, key)?.map(|key| Reverse((key, run))));
            if rows.len() == self.batch_rows || heap.is_empty() {
                self.pass_on(&self.workers.run(|| order.gather(&batches, &rows))?, out)?;
                rows.clear();
                let current =
                    |(run, cursor): (usize, &mut RunCursor)| batches[std::mem::replace(&mut cursor.batch, run)].clone();
                batches = cursors.iter_mut().enumerate().map(current).collect();
            }
        }
        Ok(())
    }
}

struct RunCursor {
    reader: StreamReader<BufReader<File>>,
    keys: Rows,
    /// Where the current batch is among those being gathered from.
    batch: usize,
    next_row: usize,
}

impl RunCursor {
    /// Moves to the next row and returns its key in `buffer`.
    fn advance(
        &mut self,
        order: &Order,
        batches: &mut Vec<RecordBatch>,
        mut buffer: Vec<u8>,
    ) -> Result<Option<Vec<u8>>> {
        if self.next_row == self.keys.num_rows() {
            let Some(batch) = self.reader.next().transpose()? else { return Ok(None) };
            (self.keys, self.batch, self.next_row) = (order.keys(&batch)?, batches.len(), 0);
            batches.push(batch);
        }
        self.keys.row(self.next_row).data().clone_into(&mut buffer);
        self.next_row += 1;
        Ok(Some(buffer))
    }
}

impl TableWriter for SortingWriter {
    fn write(&mut self, batch: RecordBatch, _: &mut dyn Write) -> Result<()> {
        /// What sorting needs for each row besides its values.
        const ROW_OVERHEAD: usize = 80;
        if self.held_bytes >= self.run_bytes {
            self.spill()?;
        }
        if batch.num_rows() > 0 {
            let batch = conform(&batch, &self.order.uniform, Target::Exact)?;
            let bytes = batch_bytes(&batch) + batch.num_rows() * ROW_OVERHEAD;
            self.held_bytes += bytes;
            self.batch_rows = self.batch_rows.min(BATCH_BYTES.div_ceil(bytes / batch.num_rows()));
            self.held.push(batch);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<Vec<String>> {
        if self.runs.is_empty() {
            self.drain_sorted()?.try_for_each(|batch| self.pass_on(&batch?, out))?;
        } else {
            if !self.held.is_empty() {
                self.spill()?;
            }
            self.merge_runs(out)?;
        }
        self.inner.finish(out)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::Int32Array;
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int32Type;

    use super::*;
    use crate::formats;

    #[test]
    fn spilled_runs_merge_to_the_same_stable_order() {
        let key = |row: i32| Some(row * 7919 % 1000).filter(|key| *key != 500);
        let batch = |rows: std::ops::Range<i32>| {
            let keys: ArrayRef = Arc::new(rows.clone().map(key).collect::<Int32Array>());
            RecordBatch::try_from_iter([("key", keys), ("row", Arc::new(Int32Array::from_iter_values(rows)))]).unwrap()
        };
        let mut expected: Vec<i32> = (0..40_000).collect();
        expected.sort_by_key(|&row| Reverse(key(row)));
        for run_bytes in [RUN_BYTES, 1 << 20] {
            let (schema, keys) = (batch(0..2000).schema(), [SortKey { column: "key".into(), descending: true }]);
            let inner = formats::arrow::writer(schema.clone());
            let mut writer = SortingWriter {
                run_bytes,
                ..SortingWriter::new(inner, &schema, &keys, &Workers::shared().unwrap()).unwrap()
            };
            let mut out = Vec::new();
            (0..20).for_each(|index| writer.write(batch(index * 2000..index * 2000 + 2000), &mut out).unwrap());
            assert_eq!(writer.runs.is_empty(), run_bytes == RUN_BYTES);
            writer.finish(&mut out).unwrap();
            let rows = |batch: RecordBatch| batch.column(1).as_primitive::<Int32Type>().values().to_vec();
            let sorted: Vec<i32> =
                StreamReader::try_new(&out[..], None).unwrap().flat_map(|b| rows(b.unwrap())).collect();
            assert_eq!(sorted, expected);
        }
    }
}
