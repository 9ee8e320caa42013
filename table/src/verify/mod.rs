//! Decodes everything, and checks what files and tables say of their rows.

mod layout;

use std::path::Path;

use pilaster_scan::verify::Verification;
use pilaster_scan::{Error, ErrorKind, Result, TableReader, Workers};
use rayon::prelude::*;

use self::layout::verify_table;
use crate::input::{Content, Input};
use crate::meter::Meter;
use crate::{Dataset, FindOptions, Format, Inputs, Progress, ReadOptions, WriteIds, formats};

/// Checks a file, a table folder or a glob. It goes on after a fault, so only wrong options are an error.
pub fn verify(
    path: &Path,
    find: &FindOptions,
    read: &ReadOptions,
    mut progress: impl FnMut(Progress) + Send,
) -> Result<Verification> {
    let (mut found, workers) = (Verification::default(), read.workers.clone().map_or_else(Workers::shared, Ok)?);
    // Whether a write committed has no bearing on whether its files are sound.
    let find = FindOptions { write_ids: find.write_ids.clone().or(Some(WriteIds::all())), ..find.clone() };
    let Some(mut inputs) = fault_or_error(Inputs::find_with(&[path], &find), &mut found)? else { return Ok(found) };
    found.files = inputs.files.len() as u64;

    let meter = Meter::new(inputs.files.iter().map(Input::size).sum(), &mut progress);
    let of_file = |(name, format, source): (&String, Format, _)| {
        let opened = formats::open_columnar(format, source, &read.hints).map_err(|error| error.in_file(name));
        opened.map(|opened| (name.clone(), opened.reader))
    };
    let columnar = inputs.files.iter().filter_map(|file| match (&file.content, file.format) {
        (Content::File(source), Format::Orc | Format::Parquet) => Some((&file.name, file.format, source.clone())),
        _ => None,
    });
    let columnar: Vec<_> = columnar.collect();
    let each = columnar.into_par_iter().filter(|_| workers.check().is_ok()).map(|file| {
        let (size, mut own) = (file.2.size(), Verification::default());
        if let Some((name, reader)) = own.passed(of_file(file)) {
            own = verify_file(reader.as_ref(), size, &meter, &workers).located(|fault| fault.in_file(&name));
        }
        own
    });
    workers.run(|| each.collect::<Vec<_>>()).into_iter().for_each(|own| found.absorb(own));
    workers.check()?;

    let damaged: Vec<&str> =
        found.faults.iter().filter(|fault| fault.kind() != ErrorKind::BadValue).filter_map(Error::file).collect();
    let is_table = path.is_dir();
    inputs.files.retain(|file| {
        !damaged.contains(&file.name.as_str()) && (is_table || file.format.is_text() || find.bucketing.is_some())
    });
    if !inputs.files.is_empty() {
        // The files of a glob need not be one table, unless they are said to be buckets.
        let tables = if is_table || find.bucketing.is_some() { vec![inputs] } else { inputs.apart() };
        for inputs in tables {
            if let Some(dataset) = fault_or_error(Dataset::open(inputs, read), &mut found)? {
                found.absorb(verify_table(&dataset, path, &meter)?);
            }
        }
    }
    workers.check().map(|()| found)
}

fn fault_or_error<T>(outcome: Result<T>, found: &mut Verification) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::InvalidArgument => Err(error),
        outcome => Ok(found.passed(outcome)),
    }
}

fn verify_file(reader: &dyn TableReader, size: u64, meter: &Meter, workers: &Workers) -> Verification {
    let count = meter.for_rows(reader.row_count().unwrap_or(0), size);
    let progress = |rows| {
        count(rows);
        workers.check().is_ok()
    };
    let mut found = Verification::default();
    let checked = found.passed(reader.verify(&progress));
    found.absorb(checked.unwrap_or_default());
    found
}
