//! Decodes everything, and checks what files and tables say of their rows.

use std::path::Path;

use pilaster_scan::verify::Verification;
use pilaster_scan::{Error, ErrorKind, Result, SortKey, TableReader, Workers};
use rayon::prelude::*;

use crate::bucket::{Buckets, hive_bucket};
use crate::folder::placement::Sample;
use crate::input::{Content, Input};
use crate::member::Member;
use crate::meter::Meter;
use crate::shuffle::Order;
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
                found.absorb(verify_table(&dataset, &meter)?);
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

/// How each file of a table should have its rows.
struct Layout {
    buckets: Option<Buckets>,
    order: Vec<SortKey>,
}

/// Decodes the text files, and checks that every file's rows are in its bucket and in the table's order.
fn verify_table(dataset: &Dataset, meter: &Meter) -> Result<Verification> {
    let mut found = Verification::default();
    let buckets = dataset.bucketing().map(|declared| {
        // If neither hash explains the first rows, the faults are named by the usual one.
        let confirmed = Sample::of(dataset).and_then(|sample| sample.confirm(declared));
        let version = confirmed.ok().and_then(|confirmed| confirmed.version).or(declared.version);
        declared
            .bind(&dataset.schema, version.unwrap_or(2))
            .or_else(|error| declared.bind(&dataset.schema, version.ok_or(error)?))
    });
    let order = dataset.properties.iter().flat_map(|table| table.sorted_by()).collect();
    let layout = Layout { buckets: buckets.transpose()?, order };
    let is_laid_out = layout.buckets.is_some() || !layout.order.is_empty();
    if layout.buckets.is_none() && dataset.members.iter().any(|member| hive_bucket(member.name.as_ref()) > Some(0)) {
        found.leave_unchecked(
            "whether the numbered files are buckets; --bucket-by and --buckets say that they are".into(),
        );
    }
    for member in dataset.members.iter().filter(|member| is_laid_out || member.format.is_text()) {
        let mut file = dataset.only(vec![member.clone()]);
        let checked = loop {
            match verify_rows(&file, member, &layout, meter) {
                Ok(checked) => break Ok(checked),
                Err(error) => match file.widened(&error).filter(|_| member.size.is_some()) {
                    Some(wider) => file = wider,
                    None => break Err(error.in_file(&member.name)),
                },
            }
        };
        let checked = found.passed(checked);
        found.absorb(checked.unwrap_or_default().located(|fault| fault.in_file(&member.name)));
    }
    Ok(found)
}

fn verify_rows(file: &Dataset, member: &Member, layout: &Layout, meter: &Meter) -> Result<Verification> {
    let order = (!layout.order.is_empty()).then(|| Order::new(&file.schema, &layout.order)).transpose()?;
    let (own, mut found) = (hive_bucket(member.name.as_ref()), Verification::default());
    let (mut rows, mut bytes, mut last_key) = (0, file.bytes_read(), Vec::new());
    let (mut strays, mut first_stray, mut first_fall) = (0, None, None);
    for batch in file.scan().run(Ok) {
        let batch = batch?;
        if let Some(buckets) = &layout.buckets {
            let placed = (rows..).zip(buckets.of_rows(&batch)?).filter(|(_, bucket)| Some(*bucket) != own);
            placed.for_each(|stray| (strays, first_stray) = (strays + 1, first_stray.or(Some(stray))));
        }
        if let Some(order) = order.as_ref().filter(|_| first_fall.is_none()) {
            let keys = order.keys(&batch)?;
            let before = std::iter::once(&last_key[..]).chain(keys.iter().map(|key| key.data()));
            first_fall = before.zip(&keys).position(|(before, key)| key.data() < before).map(|row| rows + row as u64);
            last_key = keys.iter().next_back().map_or(last_key, |key| key.data().to_vec());
        }
        rows += batch.num_rows() as u64;
        if member.format.is_text() {
            meter.add(batch.num_rows() as u64, (file.bytes_read() - bytes) as f64);
            bytes = file.bytes_read();
        }
    }
    found.rows = if member.format.is_text() { rows } else { 0 };
    (found.bucket_files, found.sorted_files) = (layout.buckets.is_some().into(), order.is_some().into());
    found.faults.extend(first_stray.map(|(row, bucket)| {
        let place = own.map_or("a file whose name states no bucket".into(), |own| format!("bucket {own}"));
        Error::bad_value(format!(
            "the row belongs in bucket {bucket}, but is in {place}; {strays} of {rows} rows are misplaced"
        ))
        .at_row(row)
    }));
    found.faults.extend(first_fall.map(|row| Error::bad_value("the row is out of the table's order").at_row(row)));
    Ok(found)
}
