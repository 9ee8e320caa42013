//! A stretch of large rows among small ones, of which the file's average says nothing.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int32Array, ListArray, RecordBatch, StringArray};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::basic::Encoding;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use pilaster_fuzz::{open_orc, open_parquet, write_orc, write_parquet};
use pilaster_scan::predicate::{Filter, col};
use pilaster_scan::{Compression, ScanRequest, TableReader, WriteOptions};
use pilaster_testkit::{batches, joined};

const ROWS: usize = 20_000;
const LARGE_ROWS: std::ops::Range<usize> = 3000..3100;

fn table(are_alike: bool, in_lists: bool) -> RecordBatch {
    let large = |row: usize| format!("{}{}", "x".repeat(1 << 20), if are_alike { 0 } else { row });
    let small = |row: usize| if are_alike { String::new() } else { row.to_string() };
    let strings = (0..ROWS).map(|row| if LARGE_ROWS.contains(&row) { large(row) } else { small(row) });
    let mut column: ArrayRef = Arc::new(StringArray::from_iter_values(strings));
    if in_lists {
        let item = Arc::new(Field::new("item", DataType::Utf8, true));
        column = Arc::new(ListArray::new(item, OffsetBuffer::from_lengths([1; ROWS]), column, None));
    }
    RecordBatch::try_from_iter([("n", Arc::new(Int32Array::from_iter_values(0..ROWS as i32)) as _), ("s", column)])
        .unwrap()
}

fn assert_read_in_small_batches(reader: &dyn TableReader, table: &RecordBatch) {
    assert!(reader.verify(&|_| true).unwrap().faults.is_empty());
    let filter = Filter::bind(&col("n").gt_eq(3010), &reader.schema()).unwrap();
    for (filter, mut row) in [(None, 0), (Some(filter), 3010)] {
        for batch in batches(reader, &ScanRequest { filter, ..ScanRequest::default() }).unwrap() {
            let batch = joined(&[batch], &table.schema());
            let strings = batch.column(1).as_list_opt::<i32>().map_or(batch.column(1), |lists| lists.values());
            assert!(strings.as_string::<i32>().value_data().len() <= 64 << 20);
            assert!(batch == table.slice(row, batch.num_rows()));
            row += batch.num_rows();
        }
        assert_eq!(row, ROWS);
    }
}

#[test]
fn in_our_files() {
    let options =
        WriteOptions { compression: Some(Compression::None), part_bytes: Some(1 << 30), ..WriteOptions::default() };
    for table in [table(true, false), table(false, true)] {
        assert_read_in_small_batches(&open_orc(write_orc(&table, &options).unwrap()).unwrap(), &table);
        assert_read_in_small_batches(&open_parquet(write_parquet(&table, &options).unwrap()).unwrap(), &table);
    }
}

#[test]
fn in_each_encoding_of_parquet() {
    let table = table(true, false);
    for encoding in [Encoding::PLAIN, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY] {
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_encoding("s".into(), encoding);
        let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
        writer.write(&table).unwrap();
        assert_read_in_small_batches(&open_parquet(writer.into_inner().unwrap()).unwrap(), &table);
    }
}

#[test]
fn a_row_that_could_not_be_read_back_is_refused() {
    let flags = BooleanArray::new(BooleanBuffer::new_unset((1 << 27) + 2), None);
    let item = Arc::new(Field::new("item", DataType::Boolean, true));
    let lists = ListArray::new(item, OffsetBuffer::from_lengths([1, (1 << 27) + 1]), Arc::new(flags), None);
    let table = RecordBatch::try_from_iter([("a", Arc::new(lists) as _)]).unwrap();
    for write in [write_orc, write_parquet] {
        let error = write(&table, &WriteOptions::default()).unwrap_err().to_string();
        assert!(error.contains("row 2, column `a`: a row is over the limit of 134217728 values"), "{error}");
    }
}
