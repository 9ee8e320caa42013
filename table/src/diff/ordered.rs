//! Compares row by row.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use pilaster_scan::Result;

use super::columns::Pairing;
use super::{Diff, RowDifference};
use crate::Progress;

pub(super) fn compare(
    pairing: &Pairing,
    examples: usize,
    found: &mut Diff,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let (bytes_before, mut sides) = (pairing.bytes_read(), [0, 1].map(|side| pairing.run(side, Ok)));
    let mut held: [Option<RecordBatch>; 2] = [None, None];
    loop {
        for (held, side) in held.iter_mut().zip(&mut sides).filter(|(held, _)| held.is_none()) {
            *held = side.next().transpose()?;
        }
        let Some(count) = held.iter().flatten().map(RecordBatch::num_rows).min() else { return Ok(()) };
        let pieces = held.each_mut().map(|held| {
            let batch = held.take()?;
            *held = (count < batch.num_rows()).then(|| batch.slice(count, batch.num_rows() - count));
            Some(batch.slice(0, count))
        });
        let differing: Vec<usize> = match &pieces {
            [Some(left), Some(right)] => changed_rows(left, right, found)?,
            _ => (0..count).collect(),
        };
        let rows_before = found.rows[0].max(found.rows[1]);
        for &row in differing.iter().take(examples.saturating_sub(found.examples.len())) {
            let [left, right] =
                pieces.each_ref().map(|piece| piece.as_ref().map(|piece| pairing.spell(piece, row)).transpose());
            found.examples.push(RowDifference { row: rows_before + row as u64 + 1, values: [left?, right?] });
        }
        for side in (0..2).filter(|&side| pieces[side].is_some()) {
            found.rows[side] += count as u64;
            found.extra_rows[side] += if pieces[1 - side].is_none() { count as u64 } else { 0 };
        }
        progress(Progress { rows: rows_before + count as u64, fraction: pairing.fraction_read(bytes_before) });
    }
}

fn changed_rows(left: &RecordBatch, right: &RecordBatch, found: &mut Diff) -> Result<Vec<usize>> {
    let mut is_changed = Vec::new();
    for ((left, right), changes) in left.columns().iter().zip(right.columns()).zip(&mut found.changed_by_column) {
        if left == right {
            continue;
        }
        let converter = RowConverter::new(vec![SortField::new(left.data_type().clone())])?;
        let keys = |column: &ArrayRef| converter.convert_columns(std::slice::from_ref(column));
        let (ours, theirs) = (keys(left)?, keys(right)?);
        is_changed.resize(left.len(), false);
        for row in (0..left.len()).filter(|&row| ours.row(row) != theirs.row(row)) {
            (is_changed[row], *changes) = (true, *changes + 1);
        }
    }
    let rows: Vec<usize> = (0..is_changed.len()).filter(|&row| is_changed[row]).collect();
    found.changed_rows += rows.len() as u64;
    Ok(rows)
}
