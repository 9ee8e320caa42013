//! Checks the rows of a table's files against its buckets and its order.

use std::path::Path;

use pilaster_scan::verify::Verification;
use pilaster_scan::{Error, Result, SortKey};

use crate::bucket::{Buckets, hive_bucket, spark_bucket};
use crate::catalog::Catalog;
use crate::folder::placement::Sample;
use crate::member::Member;
use crate::meter::Meter;
use crate::shuffle::Order;
use crate::{Bucketing, Dataset, Format};

/// How each file of a table should have its rows.
struct Layout {
    buckets: Option<Buckets>,
    order: Vec<SortKey>,
}

impl Layout {
    fn of(dataset: &Dataset, path: &Path, found: &mut Verification) -> Result<Self> {
        let recorded = dataset.properties.iter().flat_map(|table| table.sorted_by()).collect();
        // Only the catalog knows the types and delimiters of its text, and the hash depends on them.
        let may_ask_catalog = dataset.bucketing().is_none() && !dataset.format().is_some_and(Format::is_text);
        let (declared, order) = match may_ask_catalog.then(|| found.passed(in_catalog(path))).flatten().flatten() {
            Some((bucketing, order)) => (Some(bucketing), order),
            None => (dataset.bucketing().cloned(), recorded),
        };
        let names = || dataset.members.iter().map(|member| Path::new(&member.name));
        let is_of_spark = names().all(|name| spark_bucket(name).is_some());
        if is_of_spark && names().next().is_some() {
            found.leave_unchecked("Spark's buckets, whose hash is not Hive's".into());
        } else if declared.is_none() && names().any(|name| hive_bucket(name) > Some(0)) {
            found.leave_unchecked(
                "whether the numbered files are buckets; --bucket-by and --buckets say that they are".into(),
            );
        }
        let bind = |declared: Bucketing| {
            // If neither hash explains the first rows, the faults are named by the usual one.
            let confirmed = Sample::of(dataset).and_then(|sample| sample.confirm(&declared));
            let versions = confirmed.unwrap_or_else(|_| declared.clone()).versions();
            declared
                .bind(&dataset.schema, versions[0])
                .or_else(|error| declared.bind(&dataset.schema, *versions.get(1).ok_or(error)?))
        };
        Ok(Self { buckets: declared.filter(|_| !is_of_spark).map(bind).transpose()?, order })
    }
}

/// The buckets and their order, if `path` is the folder of such a table in a warehouse.
fn in_catalog(path: &Path) -> Result<Option<(Bucketing, Vec<SortKey>)>> {
    let Ok(folder) = path.canonicalize() else { return Ok(None) };
    // A table lies in the warehouse or in a database's folder there.
    for warehouse in folder.ancestors().skip(1).take(2) {
        let catalog = Catalog::new(warehouse)?;
        if !catalog.own_folder().is_dir() {
            continue;
        }
        let entries = catalog.read()?;
        for (database, name) in entries.all_tables()?.into_iter().filter(|(_, name)| folder.ends_with(name)) {
            let Some(table) = entries.table(&database, &name)?.filter(|own| catalog.folder(&own.location) == folder)
            else {
                continue;
            };
            let version = table.properties.get("bucketing_version").and_then(|version| version.parse().ok());
            return Ok(table.clustering.filter(|own| own.holds_for_all_files).map(|own| {
                let order = own.sorted_by.into_iter().map(|(column, descending)| SortKey { column, descending });
                (Bucketing { columns: own.columns, count: own.buckets, version }, order.collect())
            }));
        }
    }
    Ok(None)
}

/// Decodes the text files, and checks that every file's rows are in its bucket and in the table's order.
pub(super) fn verify_table(dataset: &Dataset, path: &Path, meter: &Meter) -> Result<Verification> {
    let mut found = Verification::default();
    let layout = Layout::of(dataset, path, &mut found)?;
    let is_laid_out = layout.buckets.is_some() || !layout.order.is_empty();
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
