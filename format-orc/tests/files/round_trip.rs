//! Random schemas, NULL patterns, codecs and sizes.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::types::union_of;
use pilaster_scan::{Compat, Compression, RowSelection, ScanRequest, TableReader, WriteOptions};
use pilaster_testkit::random::{Dice, common_leaves, schemas};
use pilaster_testkit::{batches, joined, seeded};
use proptest::prelude::*;

use crate::support::*;

fn leaves() -> Vec<DataType> {
    let union = union_of(vec![Field::new("", DataType::Int32, true), Field::new("", DataType::Utf8, true)]).unwrap();
    common_leaves().into_iter().chain([union]).collect()
}

/// Around the lengths of short repeats, byte runs and integer runs.
fn row_counts() -> impl Strategy<Value = usize> {
    prop_oneof![0..12_usize, 126..134_usize, 510..516_usize, 1020..1045_usize]
}

fn options(codecs: Vec<Compression>) -> impl Strategy<Value = WriteOptions> {
    let strides = prop::sample::select(vec![0, 7, 100, 512, 10_000]);
    (prop::sample::select(codecs), strides, prop::option::of(100..600_usize)).prop_map(|(codec, stride, part_rows)| {
        WriteOptions {
            compression: Some(codec),
            index_stride: Some(stride),
            bloom_columns: (stride > 0).then(|| "f0".to_owned()).into_iter().collect(),
            part_rows,
            ..WriteOptions::default()
        }
    })
}

fn common_codecs() -> Vec<Compression> {
    vec![Compression::None, Compression::Zlib, Compression::Snappy, Compression::Lz4, Compression::Zstd]
}

fn stored(batch: &RecordBatch, reader: &dyn TableReader) -> RecordBatch {
    joined(std::slice::from_ref(batch), &reader.schema())
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn rows_come_back_whole_and_by_selection(
        schema in schemas(leaves()),
        rows in row_counts(),
        options in options([common_codecs(), vec![Compression::Brotli]].concat()),
        ranges in prop::collection::vec((0..1100_u64, 0..200_u64), 0..4),
        seed in any::<u64>(),
    ) {
        let batch = Dice(seed).batch(&schema, rows);
        let file = write(&batch, &options).unwrap();
        let reader = open(&file).unwrap();
        let expected = stored(&batch, &reader);
        prop_assert_eq!(&read_as_stored(&file), &expected);
        prop_assert_eq!(write_on(3, &batch, &options).unwrap(), file);

        let selection: RowSelection = ranges.into_iter().map(|(start, length)| start..start + length).collect();
        let slice = |range: &std::ops::Range<u64>| expected.slice(range.start as usize, (range.end - range.start) as usize);
        let slices: Vec<_> = selection.within(0..rows as u64).ranges().iter().map(slice).collect();
        let selected = batches(&reader, &ScanRequest { rows: Some(selection), ..ScanRequest::default() }).unwrap();
        prop_assert_eq!(joined(&selected, &reader.schema()), joined(&slices, &reader.schema()));
    }

    #[test]
    fn orc_rust_reads_what_we_write(
        schema in schemas(common_leaves()),
        rows in row_counts(),
        options in options(common_codecs()),
        legacy in any::<bool>(),
        seed in any::<u64>(),
    ) {
        let compat = if legacy && options.compression != Some(Compression::Zstd) { Compat::Legacy } else { Compat::Default };
        let batch = Dice(seed).batch(&schema, rows);
        let file = write(&batch, &WriteOptions { compat, ..options }).unwrap();
        let reader = open(&file).unwrap();
        prop_assert_eq!(joined(&their_batches(&file), &reader.schema()), stored(&batch, &reader));
    }

    #[test]
    fn we_read_what_orc_rust_writes(rows in row_counts(), seed in any::<u64>()) {
        // Its writer spoils the largest values of each integer type, as pyarrow confirms, so ints go as bigints.
        let columns = |integer| format!("a boolean, b tinyint, c {integer}, e float, f double, g string, h binary");
        let batch = joined(&[sample(&columns("int"), rows, seed)], &parse_schema(&columns("bigint")).unwrap().into());
        let mut file = Vec::new();
        let mut writer = orc_rust::ArrowWriterBuilder::new(&mut file, batch.schema()).try_build().unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        prop_assert_eq!(read_as_stored(&file.into()), batch);
    }
}
