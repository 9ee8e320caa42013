//! Merges text files by joining their lines. A file is never divided.

use std::path::{Path, PathBuf};

use pilaster_scan::{Compat, Error, Result};
use pilaster_text::{JoinKey, TextInput, TextJoiner, TextReader};
use rayon::prelude::*;

use super::{Job, Merged, count_rows};
use crate::folder::names::Names;
use crate::folder::series::Written;
use crate::input::{Content, Input};
use crate::{FileSize, Format, Inputs};

struct TextFile {
    reader: TextReader,
    /// Its rows or its bytes, whichever the files are sized by.
    size: u64,
}

fn open(job: &Job, path: &Path) -> Result<(TextReader, Format, u64)> {
    let (table, read) = (job.table.sample.search.properties.as_ref(), &job.options.read);
    let Some(Input { format: format @ Format::Text(kind), compression, content: Content::File(source), .. }) =
        Inputs::of_files(&[path], job.options.format, None)?.files.pop()
    else {
        return Err(Error::unsupported("this file is not text, as others in its folder are")
            .with_help("rewrite the table with `convert --overwrite`"));
    };
    let options = table.map_or(read.text.clone(), |table| table.text_options(&read.text));
    let (schema, bytes) = (job.table.has_types().then(|| job.table.sample.schema()), source.size());
    Ok((TextReader::open(TextInput::File(source), kind, compression, schema, &options)?, format, bytes))
}

pub(super) fn join(job: &Job, paths: &[PathBuf], mut names: Names, merged: &mut Merged) -> Result<Option<Written>> {
    let write = &job.options.write;
    if write.compression.is_some()
        || write.level.is_some()
        || write.compat != Compat::Default
        || !write.bloom_columns.is_empty()
    {
        return Err(Error::invalid_argument("text is joined as it is, so the options of writers do not apply"));
    }
    let describe = |path: &PathBuf| {
        let opened = open(job, path)
            .and_then(|(reader, format, bytes)| Ok((reader.join_key()?, format, count_rows(&reader)?, bytes, reader)));
        opened.map_err(|error| error.in_file(path.display()))
    };
    let (mut shared, mut files): (Option<(JoinKey, Format)>, _) = (None, Vec::new());
    for (described, path) in paths.par_iter().map(describe).collect::<Vec<_>>().into_iter().zip(paths) {
        let (key, format, rows, bytes, reader) = described?;
        let (shared, first_format) = shared.get_or_insert_with(|| (key.clone(), format));
        if format != *first_format || !shared.absorb(&key) {
            return Err(Error::unsupported(format!(
                "this file's header, delimiter or codec is not that of {}",
                paths[0].display()
            ))
            .in_file(path.display())
            .with_help("rewrite the table with `convert --overwrite`"));
        }
        merged.rows += rows;
        files.push(TextFile { reader, size: if matches!(job.size, Some(FileSize::Rows(_))) { rows } else { bytes } });
    }
    let target = job.size.map_or(u64::MAX, |(FileSize::Rows(target) | FileSize::Bytes(target))| target.get());
    let mut outputs: Vec<(Vec<&TextReader>, u64)> = Vec::new();
    for TextFile { reader, size } in &files {
        match outputs.last_mut().filter(|(_, held)| held + size <= target) {
            Some((readers, held)) => {
                readers.push(reader);
                *held += size;
            }
            None => outputs.push((vec![reader], *size)),
        }
    }
    merged.files_after = outputs.len();
    let Some((key, _)) = shared.filter(|_| merged.files_after < merged.files_before) else { return Ok(None) };
    let mut written = Written::default();
    let Some(transaction) = &job.transaction else { return Ok(Some(written)) };
    for (readers, _) in outputs {
        let (mut joiner, mut out) = (TextJoiner::new(&key)?, transaction.create(names.next().unwrap_or_default())?);
        let joined = readers
            .into_iter()
            .try_for_each(|reader| joiner.add(reader, &mut out))
            .and_then(|()| joiner.finish(&mut out));
        joined.map_err(|error| error.in_file(out.final_path().display()))?;
        written.bytes += out.written();
        written.files.push(out.finish()?);
    }
    Ok(Some(written))
}
