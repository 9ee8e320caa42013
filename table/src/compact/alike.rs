//! Reads each of many tiny files once, on the guess that all are like one of them.
//!
//! Otherwise every footer is read first, and held until its file is opened again. If the guess proves wrong, the
//! compaction starts again that way.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::RecordBatch;
use pilaster_scan::{Error, Result};
use rayon::prelude::*;

use super::decode::{Sink, TINY_A_SPLIT, TINY_A_TASK, TINY_BYTES, decode_whole, in_waves, is_tiny, joined};
use super::{Job, Source, input};
use crate::member::Member;
use crate::{Dataset, snapshot};

/// With fewer files, there is too little to gain for the risk of starting again.
const FEWEST_FILES: usize = 64;

fn is_like(member: &Member, model: &Member) -> bool {
    let stored = |member: &Member| (member.format, member.reader.schema(), member.reader.metadata());
    is_tiny(member) && stored(member) == stored(model) && member.fields == model.fields
}

/// The largest of `files`, if the guess is worth making.
pub(super) fn model_of(job: &Job, files: &[&Source]) -> Option<PathBuf> {
    let (sample, largest) = (&job.table.sample.members, files.iter().max_by_key(|file| file.stamp.bytes)?);
    let mut small = sample.iter().filter(|member| member.size < Some(TINY_BYTES));
    let is_uniform = small.clone().next().is_some_and(|first| small.all(|member| is_like(member, first)));
    let may_guess = job.transaction.is_some() && job.order().is_empty() && !job.has_misjudged.load(Ordering::Relaxed);
    (may_guess && is_uniform && files.len() >= FEWEST_FILES && largest.stamp.bytes < TINY_BYTES)
        .then(|| job.path(largest))
}

/// Hands on the rows of `files` in order, and returns how many their footers state. `dataset` has only the model.
pub(super) fn decode(job: &Job, dataset: &Dataset, files: &[&Source], sink: Sink) -> Result<u64> {
    let (model, rows) = (&dataset.members[0], AtomicU64::new(0));
    let read = |file: &Source, batches: &mut Vec<RecordBatch>| {
        let path = job.path(file);
        let source = Arc::new(snapshot::read_whole(&path, file.stamp)?);
        let member = Member::open(input(&path, model.format, source), None, &job.options.read)?;
        if !is_like(&member, model) {
            return Err(Error::unsupported("the files differ"));
        }
        rows.fetch_add(member.reader.row_count().unwrap_or(0), Ordering::Relaxed);
        decode_whole(dataset.member_splits(&member, None)?, batches)
    };
    let run = |files: &[&Source]| {
        let mut batches = Vec::new();
        let outcome = files.iter().try_for_each(|file| read(file, &mut batches));
        outcome.inspect_err(|_| job.has_misjudged.store(true, Ordering::Relaxed))?;
        joined(&dataset.schema, batches)
    };
    let mut waves = files.chunks(TINY_A_SPLIT * dataset.workers.threads());
    in_waves(|| waves.next().unwrap_or_default().par_chunks(TINY_A_TASK).map(run).collect(), sink)?;
    Ok(rows.into_inner())
}
