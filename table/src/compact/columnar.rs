//! Merges files by their stripes or row groups: large ones are copied, and small ones decoded and encoded together.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use pilaster_scan::{Compat, Error, Result};
use rayon::prelude::*;

use super::decode::{Piece, decode};
use super::{Job, Merged, Source, alike, count_rows};
use crate::dataset::embedded_properties;
use crate::folder::existing::follow;
use crate::folder::names::Names;
use crate::folder::series::{FileMaker, Series, Written};
use crate::formats::parts::{self, StoredPart};
use crate::meter::Meter;
use crate::properties::{METADATA_KEY, dialect_of};
use crate::shuffle::{Shuffle, Sorter};
use crate::{Dataset, FileSize, Format, MemoryLimit, OutputOptions};

/// A part is worth keeping if it has this many rows or this many stored bytes.
const GOOD_ROWS: u64 = 100_000;
const GOOD_BYTES: u64 = 2 << 20;

pub(super) fn merge(
    job: &Job,
    format: Format,
    files: &[&Source],
    paths: &[PathBuf],
    names: Names,
    merged: &mut Merged,
    meter: &Meter,
) -> Result<Option<Written>> {
    let alike = alike::model_of(job, files).filter(|_| !format.is_text());
    let dataset = match &alike {
        Some(model) => job.open(std::slice::from_ref(model))?,
        None => job.open_as(format, files, paths)?,
    };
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
    let done = meter.for_rows(merged.rows, if alike.is_some() { model.size.unwrap_or(0) } else { merged.bytes_before });
    let push = |series: &mut Series, batch: RecordBatch| {
        done(batch.num_rows() as u64);
        series.push(&maker, batch)
    };
    if alike.is_some() {
        merged.rows = alike::decode(job, &dataset, files, &mut |batch| push(&mut series, batch))?;
    } else if job.order().is_empty() {
        let keeps_encoding = given.compression.is_none()
            && given.level.is_none()
            && given.compat == Compat::Default
            && given.bloom_columns.is_empty()
            && given.part_bytes.or(given.part_rows).is_none();
        let divide = |file| if keeps_encoding { pieces(job, &maker, whole(file)) } else { Ok(vec![whole(file)]) };
        let pieces: Vec<Vec<Piece>> = dataset.members.par_iter().zip(paths).map(divide).collect::<Result<_>>()?;
        merged.parts_copied =
            copy_or_encode(&dataset, pieces.into_iter().flatten().collect(), &maker, &mut series, &done)?;
    } else {
        let (budget, scratch) =
            (MemoryLimit::held_bytes(memory_limit) / job.lanes, transaction.scratch_folder().to_owned());
        let mut sorter = Sorter::new(Shuffle::new(&dataset.schema, job.order(), budget, Some(scratch), &job.workers)?);
        decode(&dataset, &dataset.members.iter().zip(paths).map(whole).collect::<Vec<_>>(), &mut |batch| {
            sorter.push(batch)
        })?;
        sorter.finish(&mut |batch| push(&mut series, batch))?;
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
fn copy_or_encode(
    dataset: &Dataset,
    pieces: Vec<Piece>,
    maker: &FileMaker,
    series: &mut Series,
    done: &(dyn Fn(u64) + Sync),
) -> Result<usize> {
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
            done(part.rows());
        } else {
            decode(dataset, run, &mut |batch| {
                done(batch.num_rows() as u64);
                series.push(maker, batch)
            })?;
        }
    }
    Ok(copied)
}
