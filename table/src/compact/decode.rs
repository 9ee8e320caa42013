//! Decodes the files of a merge in parallel and in order.

use std::ops::Range;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::{Result, Split, Splits};
use rayon::prelude::*;

use crate::Dataset;
use crate::formats::parts::StoredPart;
use crate::member::Member;
use crate::shuffle::{Pile, Run};

pub(super) const TINY_BYTES: u64 = 256 << 10;
/// How many tiny files count as a split, and how many one thread decodes in a row.
pub(super) const TINY_A_SPLIT: usize = 24;
pub(super) const TINY_A_TASK: usize = 8;

pub(super) type Sink<'a> = &'a mut (dyn FnMut(RecordBatch) -> Result<()> + Send);

/// Rows of one file, and the part that holds exactly them if it can be copied.
pub(super) struct Piece<'a> {
    pub member: &'a Member,
    pub path: &'a PathBuf,
    pub rows: Option<Range<u64>>,
    pub part: Option<StoredPart>,
}

pub(super) fn is_tiny(member: &Member) -> bool {
    member.size < Some(TINY_BYTES) && member.reader.row_count().is_some_and(|rows| rows < 16_000)
}

/// Hands on the rows of `pieces` in order.
pub(super) fn decode(dataset: &Dataset, pieces: &[Piece], sink: Sink) -> Result<()> {
    let splits_of = |piece: &Piece| dataset.member_splits(piece.member, piece.rows.clone().map(Into::into));
    let is_tiny = |piece: &Piece| is_tiny(piece.member);
    let runs = pieces.chunk_by(|a, b| is_tiny(a) && is_tiny(b)).flat_map(|run| run.chunks(TINY_A_TASK));
    let mut tasks = runs.flat_map(|run| -> Box<dyn Iterator<Item = Task> + Send> {
        match (!is_tiny(&run[0])).then(|| splits_of(&run[0])) {
            None => Box::new(std::iter::once(Task::Tiny(run))),
            Some(Ok(splits)) => Box::new(splits.map(Task::Split)),
            Some(Err(error)) => Box::new(std::iter::once(Task::Split(Err(error)))),
        }
    });
    let run = |task| match task {
        Task::Split(split) => split?.collect(),
        Task::Tiny(pieces) => {
            let mut batches = Vec::new();
            pieces.iter().try_for_each(|piece| decode_whole(splits_of(piece)?, &mut batches))?;
            joined(&dataset.schema, batches)
        }
    };
    let decode_wave = || {
        let (mut wave, mut weight) = (Vec::new(), 0);
        while weight < TINY_A_SPLIT * dataset.workers.threads()
            && let Some(task) = tasks.next()
        {
            weight += if let Task::Tiny(pieces) = task { pieces.len() } else { TINY_A_SPLIT };
            wave.push(task);
        }
        wave.into_par_iter().map(run).collect::<Vec<Result<Vec<RecordBatch>>>>()
    };
    in_waves(decode_wave, sink)
}

pub(super) fn decode_whole(mut splits: Splits, batches: &mut Vec<RecordBatch>) -> Result<()> {
    splits.try_for_each(|split| split?.try_for_each(|batch| batch.map(|batch| batches.push(batch))))
}

/// Decodes each wave while the one before is being taken, up to the first that is empty.
pub(super) fn in_waves(
    mut decode_wave: impl FnMut() -> Vec<Result<Vec<RecordBatch>>> + Send,
    sink: Sink,
) -> Result<()> {
    let mut wave = decode_wave();
    while !wave.is_empty() {
        let take = || wave.into_iter().try_for_each(|batches| batches?.into_iter().try_for_each(&mut *sink));
        let (taken, next) = rayon::join(take, &mut decode_wave);
        wave = taken.map(|()| next)?;
    }
    Ok(())
}

/// Batches of few rows are mostly bookkeeping, which is cheapest to drop while it is in the cache.
pub(super) fn joined(schema: &SchemaRef, batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    const FEW_ROWS: usize = 512;
    if batches.len() < 2 || batches.iter().any(|batch| batch.num_rows() > FEW_ROWS || batch_bytes(batch) > 1 << 20) {
        return Ok(batches);
    }
    let whole = |(batch, rows): (u32, &RecordBatch)| Run { batch, start: 0, len: rows.num_rows() as u32 };
    let runs: Vec<Run> = (0..).zip(&batches).map(whole).collect();
    Ok(vec![conform(&Pile::new(schema, &batches)?.gather(&runs)?, schema, Target::AnyLayout)?])
}

enum Task<'a> {
    Split(Result<Split>),
    Tiny(&'a [Piece<'a>]),
}
