//! Compares how often each row is there, by 128-bit hashes with a fresh seed.
//!
//! The hashes are first added up in slots, which takes no memory and settles it if both sides are the same. Only the
//! rows of slots that differ are then sorted, to count those without a twin.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pilaster_scan::layout::batch_of;
use pilaster_scan::{Result, SortKey};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::columns::Pairing;
use super::{Diff, DiffOptions, RowDifference};
use crate::shuffle::{Shuffle, Sorter};
use crate::{MemoryLimit, Progress};

const SLOTS: usize = 1 << 15;

/// A hash in two halves, and where its row is: the number of the row, times two, plus its side.
const COLUMNS: [&str; 3] = ["high", "low", "place"];

fn schema(columns: usize) -> SchemaRef {
    Arc::new(Schema::new(
        COLUMNS[..columns].iter().map(|name| Field::new(*name, DataType::UInt64, false)).collect::<Vec<_>>(),
    ))
}

fn batch<const N: usize>(columns: [Vec<u64>; N]) -> Result<RecordBatch> {
    let rows = columns[0].len();
    batch_of(&schema(N), columns.map(|column| Arc::new(UInt64Array::from(column)) as ArrayRef).into(), rows)
}

fn numbers(batch: &RecordBatch, column: usize) -> &[u64] {
    batch.column(column).as_primitive::<UInt64Type>().values()
}

fn hashes(batch: &RecordBatch) -> impl Iterator<Item = u128> {
    numbers(batch, 0).iter().zip(numbers(batch, 1)).map(|(&high, &low)| u128::from(high) << 64 | u128::from(low))
}

struct Hashing<'a> {
    pairing: &'a Pairing,
    seed: u64,
    progress: &'a mut dyn FnMut(Progress),
}

impl Hashing<'_> {
    /// Gives `take` each batch of hashes with its side and first row. It returns the number of rows on each side.
    fn pass(&mut self, mut take: impl FnMut(usize, u64, &RecordBatch) -> Result<()>) -> Result<[u64; 2]> {
        let (mut rows, bytes_before, seed) = ([0; 2], self.pairing.bytes_read(), self.seed);
        for side in 0..2 {
            let fields =
                self.pairing.layout().fields().iter().map(|field| SortField::new(field.data_type().clone())).collect();
            let converter = RowConverter::new(fields)?;
            let hash = move |rows: RecordBatch| {
                let [mut high, mut low] = [(); 2].map(|()| vec![0; rows.num_rows()]);
                for (row, bytes) in converter.convert_columns(rows.columns())?.iter().enumerate() {
                    let hash = xxh3_128_with_seed(bytes.data(), seed);
                    (high[row], low[row]) = ((hash >> 64) as u64, hash as u64);
                }
                batch([high, low])
            };
            for hashed in self.pairing.run(side, hash) {
                let hashed = hashed?;
                take(side, rows[side], &hashed)?;
                rows[side] += hashed.num_rows() as u64;
                (self.progress)(Progress {
                    rows: rows[0] + rows[1],
                    fraction: self.pairing.fraction_read(bytes_before),
                });
            }
        }
        Ok(rows)
    }
}

pub(super) fn compare(
    pairing: &Pairing,
    options: &DiffOptions,
    found: &mut Diff,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let mut hashing = Hashing { pairing, seed: RandomState::new().hash_one(0), progress };
    let can_read_again = pairing.scans.each_ref().map(|scan| scan.dataset.size().is_some());
    // In each slot, the left's hashes less the right's. Each is made odd, so that no number of repeats adds up to nothing.
    let mut balances = vec![u128::from(can_read_again != [true; 2]); SLOTS];
    let slot = |hash: u128| (hash >> 64) as usize % SLOTS;
    if can_read_again == [true; 2] {
        found.rows = hashing.pass(|side, _, hashed| {
            let signed = |hash: u128| if side == 0 { hash | 1 } else { (hash | 1).wrapping_neg() };
            hashes(hashed).for_each(|hash| balances[slot(hash)] = balances[slot(hash)].wrapping_add(signed(hash)));
            Ok(())
        })?;
    }
    if balances.iter().all(|balance| *balance == 0) {
        return Ok(());
    }

    let keys = COLUMNS.map(|name| SortKey { column: name.into(), descending: false });
    let (budget, workers) = (MemoryLimit::held_bytes(options.memory_limit), &pairing.scans[0].dataset.workers);
    let mut sorter = Sorter::new(Shuffle::new(&schema(3), &keys[..2], budget, None, workers)?);
    found.rows = hashing.pass(|side, first_row, hashed| {
        let mut columns: [Vec<u64>; 3] = Default::default();
        for (row, hash) in (first_row..).zip(hashes(hashed)).filter(|(_, hash)| balances[slot(*hash)] != 0) {
            let values = [(hash >> 64) as u64, hash as u64, 2 * row + side as u64];
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        sorter.push(batch(columns)?)
    })?;
    let mut tally = Tally { most_examples: options.examples, ..Tally::default() };
    sorter.finish(&mut |sorted| {
        hashes(&sorted).zip(numbers(&sorted, 2)).for_each(|(hash, &place)| tally.take(hash, place));
        Ok(())
    })?;
    tally.close_group();
    found.extra_rows = tally.extra;
    for (side, can_read_again) in can_read_again.into_iter().enumerate() {
        let rows = tally.examples.iter().filter(|place| *place % 2 == side as u64).map(|place| place / 2);
        found.examples.extend(fetch(pairing, side, rows.collect(), can_read_again)?);
    }
    found.examples.sort_by_key(|example| example.row);
    Ok(())
}

/// Counts the rows without a twin, from hashes in order.
#[derive(Default)]
struct Tally {
    hash: u128,
    /// How often each side has that hash, and the last place where it does.
    group: [(u64, u64); 2],
    extra: [u64; 2],
    examples: BTreeSet<u64>,
    most_examples: usize,
}

impl Tally {
    fn take(&mut self, hash: u128, place: u64) {
        if hash != self.hash {
            self.close_group();
            self.hash = hash;
        }
        let (count, last) = &mut self.group[place as usize % 2];
        (*count, *last) = (*count + 1, place);
    }

    fn close_group(&mut self) {
        let group = std::mem::take(&mut self.group);
        let side = usize::from(group[1].0 > group[0].0);
        let surplus = group[side].0 - group[1 - side].0;
        self.extra[side] += surplus;
        if surplus > 0 && self.examples.insert(group[side].1) && self.examples.len() > self.most_examples {
            self.examples.pop_last();
        }
    }
}

/// The examples at `rows` of one side, which are in order.
fn fetch(pairing: &Pairing, side: usize, rows: Vec<u64>, can_read_again: bool) -> Result<Vec<RowDifference>> {
    let (mut spelled, mut first_row) = (Vec::new(), 0);
    let mut batches = (can_read_again && !rows.is_empty()).then(|| pairing.run(side, Ok)).into_iter().flatten();
    while let Some(batch) = (spelled.len() < rows.len()).then(|| batches.next()).flatten().transpose()? {
        let end = first_row + batch.num_rows() as u64;
        for row in rows[spelled.len()..].iter().take_while(|&&row| row < end) {
            spelled.push(pairing.spell(&batch, (row - first_row) as usize)?);
        }
        first_row = end;
    }
    spelled.resize(rows.len(), Vec::new());
    let example = |(row, own): (u64, Vec<_>)| {
        let mut values = [None, None];
        values[side] = Some(own);
        RowDifference { row: row + 1, values }
    };
    Ok(rows.into_iter().zip(spelled).map(example).collect())
}
