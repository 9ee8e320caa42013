//! Tables built from the input, written in any format and read back.

use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use arrow_select::filter::filter_record_batch;
use bytes::Bytes;
use pilaster_hiveql::parse_predicate;
use pilaster_scan::predicate::Filter;
use pilaster_scan::types::{list_of, map_of};
use pilaster_scan::{Compat, Compression, Result, ScanRequest, TableReader, Workers, WriteOptions, parallel_writer};
use pilaster_testkit::naive::Table;
use pilaster_testkit::random::{Dice, all_leaves, common_leaves};
use pilaster_testkit::{batches, joined, written};
use pilaster_text::{TextFormat, TextInput, TextOptions, TextReader, text_writer};

use crate::choices::Choices;
use crate::files::{open_orc, open_parquet};

pub static WORKERS: LazyLock<Workers> = LazyLock::new(|| Workers::new(1).unwrap());

#[derive(Debug, Clone, Copy, PartialEq)]
enum Format {
    Orc,
    Parquet,
    Text(TextFormat),
}

const FORMATS: [Format; 7] = {
    use Format::*;
    [Orc, Parquet, Orc, Parquet, Text(TextFormat::Hive), Text(TextFormat::Csv), Text(TextFormat::JsonLines)]
};

pub fn write_orc(batch: &RecordBatch, options: &WriteOptions) -> Result<Bytes> {
    let (encoder, appender) = pilaster_orc::writer(batch.schema_ref(), options)?;
    written(parallel_writer(encoder, appender, &WORKERS), std::slice::from_ref(batch))
}

pub fn write_parquet(batch: &RecordBatch, options: &WriteOptions) -> Result<Bytes> {
    let (encoder, appender) = pilaster_parquet::writer(batch.schema(), options)?;
    written(parallel_writer(encoder, appender, &WORKERS), std::slice::from_ref(batch))
}

pub fn write_text(
    batch: &RecordBatch,
    format: TextFormat,
    codec: Option<Compression>,
    options: &TextOptions,
) -> Result<Bytes> {
    written(text_writer(batch.schema_ref(), format, codec, None, options, &WORKERS)?, std::slice::from_ref(batch))
}

fn field(name: &str, choices: &mut Choices, leaves: &[DataType], depth: usize) -> Field {
    let data_type = match choices.below(if depth < 3 { 8 } else { 1 }) {
        5 => list_of(field("", choices, leaves, depth + 1)),
        6 => {
            let key = Field::new("", choices.pick(&[DataType::Utf8, DataType::Int32]), false);
            map_of(key, field("", choices, leaves, depth + 1))
        }
        7 => DataType::Struct(fields(choices, leaves, depth + 1)),
        _ => choices.pick(leaves),
    };
    Field::new(name, data_type, true)
}

fn fields(choices: &mut Choices, leaves: &[DataType], depth: usize) -> Fields {
    (0..=choices.below(3)).map(|number| field(&format!("f{number}"), choices, leaves, depth)).collect()
}

/// A column whose values are the very bytes of the input, which the fuzzer can steer.
fn steered_column(kind: u8, bytes: &[u8]) -> ArrayRef {
    let number =
        |piece: &[u8]| piece[1..].iter().fold(i64::from(piece[0] as i8), |all, &low| all << 8 | i64::from(low));
    match kind % 8 {
        size @ ..4 => {
            Arc::new(Int64Array::from_iter(bytes.chunks(1 << size).map(|own| (own[0] != 0x55).then(|| number(own)))))
        }
        4 => {
            // Text keeps no NaN's payload.
            let floats = bytes.chunks(8).map(|own| f64::from_bits(number(own) as u64));
            Arc::new(Float64Array::from_iter_values(floats.map(|own| if own.is_nan() { f64::NAN } else { own })))
        }
        _ => {
            let pieces = bytes.split(|&byte| byte == 0xff);
            Arc::new(StringArray::from_iter(pieces.map(|own| (own != [0xfe]).then(|| String::from_utf8_lossy(own)))))
        }
    }
}

fn table(choices: &mut Choices, leaves: &[DataType]) -> RecordBatch {
    let (random, mut dice) = (fields(choices, leaves, 0), Dice(choices.count() as u64));
    let steered = steered_column(choices.byte(), choices.0);
    let mut columns = dice.batch(&Arc::new(Schema::new(random.clone())), steered.len()).columns().to_vec();
    let last = Arc::new(Field::new("steered", steered.data_type().clone(), true));
    columns.push(steered);
    RecordBatch::try_new(Arc::new(Schema::new(random.iter().cloned().chain([last]).collect::<Fields>())), columns)
        .unwrap()
}

/// A reader of the table that `input` describes, and the rows that it must give. Only text may refuse a table.
fn stored(input: &[u8]) -> Option<(Box<dyn TableReader>, RecordBatch)> {
    use Compression::*;
    use DataType::*;
    let mut choices = Choices(input);
    let (format, compat) = (choices.pick(&FORMATS), choices.pick(&[Compat::Default, Compat::Latest, Compat::Legacy]));
    let options = WriteOptions {
        compression: Some(
            choices.pick(&[None, None, Snappy, Zlib, Lz4, Zstd][..if compat == Compat::Legacy { 4 } else { 6 }]),
        ),
        compat,
        bloom_columns: choices.flag().then(|| "steered".into()).into_iter().collect(),
        part_rows: choices.pick(&[Option::None, Some(70), Some(600)]),
        index_stride: choices.pick(&[Option::None, Some(7), Some(64)]),
        ..WriteOptions::default()
    };
    let escape = (choices.flag() && format != Format::Text(TextFormat::JsonLines)).then_some(b'\\');
    let leaves = match format {
        Format::Parquet if compat == Compat::Latest => all_leaves(),
        Format::Orc | Format::Parquet => common_leaves(),
        Format::Text(_) => {
            let timestamp = Timestamp(TimeUnit::Microsecond, Option::None);
            vec![Boolean, Int8, Int64, Decimal128(9, 2), Decimal128(38, 10), Utf8, Binary, Date32, timestamp]
        }
    };
    let batch = table(&mut choices, &leaves);
    let reader: Box<dyn TableReader> = match format {
        Format::Orc => Box::new(open_orc(write_orc(&batch, &options).unwrap()).unwrap()),
        Format::Parquet => Box::new(open_parquet(write_parquet(&batch, &options).unwrap()).unwrap()),
        Format::Text(format) => {
            let text = TextOptions { escape, ..TextOptions::default() };
            let file = TextInput::File(Arc::new(write_text(&batch, format, options.compression, &text).ok()?));
            Box::new(TextReader::open(file, format, options.compression, Some(batch.schema()), &text).unwrap())
        }
    };
    let expected = joined(&[batch], &reader.schema());
    Some((reader, expected))
}

fn assert_gives(reader: &dyn TableReader, request: &ScanRequest, expected: &RecordBatch, context: &str) {
    let found = joined(&batches(reader, request).unwrap(), &reader.schema());
    assert_eq!(found.num_rows(), expected.num_rows(), "{context}");
    for (found, expected) in found.columns().iter().zip(expected.columns()).filter(|(a, b)| a != b) {
        (0..found.len())
            .for_each(|row| assert_eq!(&found.slice(row, 1), &expected.slice(row, 1), "{context}, row {row}"));
    }
}

/// What is written reads back, whole and from any row, and its statistics and indexes are true.
pub fn round_trip(input: &[u8]) {
    let Some((reader, expected)) = stored(input) else { return };
    assert_gives(reader.as_ref(), &ScanRequest::default(), &expected, "all rows");
    if let Some(count) = reader.row_count() {
        let faults = reader.verify(&|_| true).unwrap().faults;
        assert!(faults.is_empty(), "{}", faults[0]);
        let first = Dice(count).below(count as usize + 1);
        let request = ScanRequest { rows: Some((first as u64..count).into()), ..ScanRequest::default() };
        assert_gives(reader.as_ref(), &request, &expected.slice(first, count as usize - first), "after a seek");
    }
}

/// Pushdown on, pushdown off and a naive evaluator keep the same rows. The first two bytes choose the conditions.
pub fn pushdown(input: &[u8]) {
    let mut choices = Choices(input);
    let mut dice = Dice(choices.count() as u64);
    let Some((reader, all)) = stored(choices.0) else { return };
    let table = Table::new(&reader.schema(), &all);
    for depth in 0..3 {
        let drawn = table.draw(&mut dice, depth);
        let kept: BooleanArray = drawn.truth.iter().map(|truth| Some(*truth == Some(true))).collect();
        let expected = filter_record_batch(&all, &kept).unwrap();
        let filter = parse_predicate(&drawn.text).and_then(|predicate| Filter::bind(&predicate, &reader.schema()));
        let filter = Some(filter.unwrap_or_else(|error| panic!("{}: {error}", drawn.text)));
        for no_pushdown in [false, true] {
            let request = ScanRequest { filter: filter.clone(), no_pushdown, ..ScanRequest::default() };
            assert_gives(reader.as_ref(), &request, &expected, &format!("{}, no_pushdown: {no_pushdown}", drawn.text));
        }
    }
}
