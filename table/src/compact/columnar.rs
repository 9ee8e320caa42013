//! Merges files by their stripes or row groups: large ones are copied, and small ones decoded and encoded together.

use std::ops::Range;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::{Compat, Error, Result, Split};
use rayon::prelude::*;

use super::{Job, Merged, count_rows};
use crate::dataset::embedded_properties;
use crate::folder::existing::follow;
use crate::folder::names::Names;
use crate::folder::series::{FileMaker, Series, Written};
use crate::formats::parts::{self, StoredPart};
use crate::member::Member;
use crate::properties::{METADATA_KEY, dialect_of};
use crate::shuffle::{Pile, Run, Shuffle, Sorter};
use crate::{Dataset, FileSize, MemoryLimit, OutputOptions};

/// A part is worth keeping if it has this many rows or this many stored bytes.
const GOOD_ROWS: u64 = 100_000;
const GOOD_BYTES: u64 = 2 << 20;

/// Rows of one file, and the part that holds exactly them if it can be copied.
struct Piece<'a> {
    member: &'a Member,
    path: &'a PathBuf,
    rows: Option<Range<u64>>,
    part: Option<StoredPart>,
}

pub(super) fn merge(
    job: &Job,
    dataset: Dataset,
    paths: &[PathBuf],
    names: Names,
    merged: &mut Merged,
) -> Result<Option<Written>> {
    let Some(model) = dataset.members.iter().max_by_key(|member| member.size) else { return Ok(None) };
    if let Some(other) = dataset.members.iter().find(|member| member.format != model.format) {
        return Err(Error::unsupported(format!(
            "this file is {}, and others in its folder are {}",
            other.format, model.format
        ))
        .in_file(&other.name)
        .with_help("rewrite the table with `convert --overwrite`"));
    }
    merged.rows = dataset.members.iter().map(|member| count_rows(&*member.reader)).sum::<Result<u64>>()?;
    let Some(transaction) = &job.transaction else {
        merged.files_after = match job.size {
            Some(FileSize::Rows(target)) => merged.rows.div_ceil(target.get()).max(1) as usize,
            Some(FileSize::Bytes(target)) => merged.bytes_before.div_ceil(target.get()) as usize,
            None => 1,
        };
        return Ok(Some(Written::default()));
    };
    let (given, memory_limit) = (&job.options.write, job.options.memory_limit);
    let mut write = OutputOptions { write: given.clone(), memory_limit, ..OutputOptions::default() }
        .write_within_limit(model.format);
    (write.sorted_by, write.wide_timestamps) = (job.order().to_vec(), true);
    follow(model, &mut write)?;
    // The metadata of pandas numbers the rows of one file.
    write.metadata = dataset
        .metadata()
        .into_iter()
        .filter(|(key, _)| key != "pandas" && given.metadata.iter().all(|(own, _)| own != key))
        .collect();
    write.metadata.extend(given.metadata.clone());
    write.metadata.extend(embedded_properties(model).map(|bytes| (METADATA_KEY.to_owned(), bytes)));
    let text = dataset
        .properties
        .as_ref()
        .map_or(job.options.read.text.clone(), |table| table.text_options(&job.options.read.text));
    if let Some(delimiter) = job.table.guessed_delimiter(&text) {
        return Err(Error::invalid_argument(format!("the table's fields seem to be separated by {delimiter}"))
            .with_help("say so with --delimiter"));
    }
    if text.skip_header_lines + text.skip_footer_lines > 0 {
        return Err(Error::unsupported("sorted text with lines to skip cannot be merged"));
    }
    let halves = parts::halves(model.format, &dataset.schema, (&write, &dialect_of(&text)), Some(model.name.as_ref()))?;
    let maker = FileMaker::new(halves, job.size, transaction, &job.workers)?;
    let mut series = Series::new(names, job.workers.threads().div_ceil(job.lanes));
    let whole = |(member, path)| Piece { member, path, rows: None, part: None };
    if job.order().is_empty() {
        let keeps_encoding = given.compression.is_none()
            && given.level.is_none()
            && given.compat == Compat::Default
            && given.bloom_columns.is_empty()
            && given.part_bytes.or(given.part_rows).is_none();
        let divide = |file| if keeps_encoding { pieces(job, &maker, whole(file)) } else { Ok(vec![whole(file)]) };
        let pieces: Vec<Vec<Piece>> = dataset.members.par_iter().zip(paths).map(divide).collect::<Result<_>>()?;
        merged.parts_copied = copy_or_encode(&dataset, pieces.into_iter().flatten().collect(), &maker, &mut series)?;
    } else {
        let (budget, scratch) =
            (MemoryLimit::held_bytes(memory_limit) / job.lanes, transaction.scratch_folder().to_owned());
        let mut sorter = Sorter::new(Shuffle::new(&dataset.schema, job.order(), budget, Some(scratch), &job.workers)?);
        decode(&dataset, &dataset.members.iter().zip(paths).map(whole).collect::<Vec<_>>(), &mut |batch| {
            sorter.push(batch)
        })?;
        sorter.finish(&mut |batch| series.push(&maker, batch))?;
    }
    if let Some(loss) = dataset.warnings().into_iter().find(|_| model.format.is_text()) {
        return Err(Error::bad_value(format!("merging would change the text: {loss}")));
    }
    // Freeing thousands of footers takes as long as encoding a part.
    rayon::join(|| series.finish(&maker, true), || drop(dataset)).0.map(Some)
}

fn is_good(rows: u64, bytes: u64) -> bool {
    rows >= GOOD_ROWS || bytes >= GOOD_BYTES
}

/// A file's parts if they can be copied, or else the file.
fn pieces<'a>(job: &Job, maker: &FileMaker, file: Piece<'a>) -> Result<Vec<Piece<'a>>> {
    let Piece { member, path, .. } = file;
    let may_have_good_part = is_good(member.reader.row_count().unwrap_or(0), member.size.unwrap_or(0));
    let parts = may_have_good_part.then(|| maker.blank.copyable(path, &job.options.read.hints)).transpose();
    let Some(parts) = parts.map_err(|error| error.in_file(&member.name))?.flatten() else { return Ok(vec![file]) };
    let mut end = 0;
    let piece = |part: StoredPart| {
        end += part.rows();
        Piece { member, path, rows: Some(end - part.rows()..end), part: Some(part) }
    };
    Ok(parts.into_iter().filter(|part| part.rows() > 0).map(piece).collect())
}

/// Returns the number of parts copied.
fn copy_or_encode(dataset: &Dataset, pieces: Vec<Piece>, maker: &FileMaker, series: &mut Series) -> Result<usize> {
    let is_large = |piece: &Piece| {
        piece.part.as_ref().is_some_and(|part| is_good(part.rows(), part.bytes().end - part.bytes().start))
    };
    let mut copied = 0;
    for run in pieces.chunk_by(|a, b| !is_large(a) && !is_large(b)) {
        // A small part between large ones has nothing to be encoded together with.
        if let [Piece { part: Some(part), path, .. }] = run
            && series.copy(maker, part, path)?
        {
            copied += 1;
        } else {
            decode(dataset, run, &mut |batch| series.push(maker, batch))?;
        }
    }
    Ok(copied)
}

/// Hands on the rows of `pieces` in order. A wave of splits is decoded while the one before is being taken.
fn decode(dataset: &Dataset, pieces: &[Piece], sink: &mut (dyn FnMut(RecordBatch) -> Result<()> + Send)) -> Result<()> {
    const TINY_A_SPLIT: usize = 24;
    const TINY_A_TASK: usize = 8;
    let splits_of = |piece: &Piece| dataset.member_splits(piece.member, piece.rows.clone().map(Into::into));
    let is_tiny = |piece: &Piece| {
        piece.member.size < Some(256 << 10) && piece.member.reader.row_count().is_some_and(|rows| rows < 16_000)
    };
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
            for piece in pieces {
                splits_of(piece)?
                    .try_for_each(|split| split?.try_for_each(|batch| batch.map(|batch| batches.push(batch))))?;
            }
            joined(&dataset.schema, batches)
        }
    };
    let mut decode_wave = || {
        let (mut wave, mut weight) = (Vec::new(), 0);
        while weight < TINY_A_SPLIT * dataset.workers.threads()
            && let Some(task) = tasks.next()
        {
            weight += if let Task::Tiny(pieces) = task { pieces.len() } else { TINY_A_SPLIT };
            wave.push(task);
        }
        wave.into_par_iter().map(run).collect::<Vec<Result<Vec<RecordBatch>>>>()
    };
    let mut wave = decode_wave();
    while !wave.is_empty() {
        let take = || wave.into_iter().try_for_each(|batches| batches?.into_iter().try_for_each(&mut *sink));
        let (taken, next) = rayon::join(take, &mut decode_wave);
        wave = taken.map(|()| next)?;
    }
    Ok(())
}

/// Batches of few rows are mostly bookkeeping, which is cheapest to drop while it is in the cache.
fn joined(schema: &SchemaRef, batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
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
