//! Any bytes as an ORC or Parquet file.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use pilaster_orc::OrcReader;
use pilaster_parquet::ParquetReader;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::hive_type::schema_text;
use pilaster_scan::inspection::Detail;
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::predicate::{Column, Filter, Literal, Predicate, col};
use pilaster_scan::pushdown::ScanStats;
use pilaster_scan::{Projection, Result, RowSelection, ScanRequest, TableReader, WriterHints};

/// A few bytes can rightly stand for billions of rows, so a scan is asked for no more than these.
const MOST_ROWS: u64 = 20_000;

/// The zeros that stand in for the data before a tail.
const BODY_BYTES: usize = 8 << 10;

pub fn open_orc(file: impl Into<Bytes>) -> Result<OrcReader> {
    OrcReader::open(Arc::new(file.into()), &WriterHints::default())
}

pub fn open_parquet(file: impl Into<Bytes>) -> Result<ParquetReader> {
    ParquetReader::open(Arc::new(file.into()), &WriterHints::default())
}

pub fn orc(input: &[u8]) {
    open_orc(input.to_vec()).iter().for_each(|reader| exercise(reader));
}

pub fn parquet(input: &[u8]) {
    open_parquet(input.to_vec()).iter().for_each(|reader| exercise(reader));
}

/// The input is only the end of a file, so that every mutation falls on its metadata.
pub fn tails(input: &[u8]) {
    let after = |magic: &[u8]| [magic, &[0; BODY_BYTES], input].concat();
    match input.ends_with(b"PAR1") {
        true => open_parquet(after(b"PAR1")).iter().for_each(|reader| plan(reader)),
        false => open_orc(after(b"ORC")).iter().for_each(|reader| plan(reader)),
    }
}

fn describe(reader: &dyn TableReader, detail: Detail) {
    drop((schema_text(&reader.schema()), reader.metadata(), reader.warnings(), reader.inspect(detail)));
    reader.timestamps_fit_nanoseconds();
}

/// All that a reader does with a footer alone.
fn plan(reader: &dyn TableReader) {
    describe(reader, Detail::Parts);
    for filter in filters(&reader.schema()).into_iter().map(Some).chain([None]) {
        let request = ScanRequest { filter, stats: Some(ScanStats::default()), ..ScanRequest::default() };
        reader.splits(&request).into_iter().flatten().take(8).for_each(drop);
    }
}

/// Inspects, reads, verifies, seeks and filters. Errors are welcome, but every array must be valid.
pub fn exercise(reader: &dyn TableReader) {
    describe(reader, Detail::Indexes);
    let (schema, rows) = (reader.schema(), reader.row_count().map(|rows| rows.min(MOST_ROWS)));
    let first_rows = ScanRequest { rows: rows.map(|rows| (0..rows).into()), ..ScanRequest::default() };
    if let Err(error) = read(reader, &first_rows)
        && let Some(wider) = reader.widened(&error)
    {
        drop(read(wider.as_ref(), &first_rows));
    }
    let scattered = |rows: u64| RowSelection::from_iter([rows / 3..rows / 2, rows.saturating_sub(2)..rows]);
    if reader.row_count().is_some_and(|rows| rows < MOST_ROWS) {
        drop(reader.verify(&|_| true));
    }
    if rows.is_some() {
        drop(read(reader, &ScanRequest { rows: rows.map(scattered), ..ScanRequest::default() }));
    }
    for filter in filters(&schema) {
        let projection = Projection::Fields(vec![(schema.fields().len() - 1, Projection::All)]);
        let stats = Some(ScanStats::default());
        drop(read(reader, &ScanRequest { projection, filter: Some(filter), stats, ..first_rows.clone() }));
    }
}

fn read(reader: &dyn TableReader, request: &ScanRequest) -> Result<()> {
    const MOST_BATCHES: usize = 64;
    const MOST_BYTES: usize = 4 << 20;
    let schema = request.projection.apply(&reader.schema());
    let batches =
        reader.splits(request)?.flat_map(|split| split.unwrap_or_else(|error| Box::new([Err(error)].into_iter())));
    let mut bytes = 0;
    for batch in batches.take(MOST_BATCHES) {
        let batch = batch?;
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        conform(&batch, &schema, Target::Exact)?;
        bytes += batch_bytes(&batch);
        if bytes > MOST_BYTES {
            break;
        }
    }
    Ok(())
}

/// Between them they ask for the bounds, indexes, Bloom filters and dictionaries of the first columns.
fn filters(schema: &Schema) -> Vec<Filter> {
    fn tests(column: Column, field: &Field) -> [Predicate; 2] {
        let value: Literal = match field.data_type() {
            DataType::Struct(fields) if !fields.is_empty() => return tests(column.field(fields[0].name()), &fields[0]),
            DataType::Boolean => true.into(),
            DataType::Utf8 => "a".into(),
            DataType::Binary | DataType::FixedSizeBinary(_) => b"a".to_vec().into(),
            DataType::Date32 | DataType::Timestamp(..) => "1970-01-01".into(),
            DataType::Time32(_) | DataType::Time64(_) => "00:00:00".into(),
            own if own.is_numeric() => 0.into(),
            _ => return [column.clone().is_null(), column.is_not_null()],
        };
        [column.clone().eq(value.clone()), column.gt(value)]
    }
    let (equal, greater) = schema.fields().iter().take(8).map(|field| tests(col(field.name()), field).into()).unzip();
    let predicates =
        [Predicate::Or(equal), Predicate::And(greater)].into_iter().filter(|_| !schema.fields().is_empty());
    predicates.filter_map(|predicate| Filter::bind(&predicate, schema).ok()).collect()
}
