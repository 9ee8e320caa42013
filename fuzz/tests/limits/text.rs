use std::io::{self, Cursor, Read};
use std::sync::Arc;

use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::{Compression, Result, ScanRequest, TableReader};
use pilaster_text::{TextFormat, TextInput, TextOptions, TextReader};

use crate::assert_refused;

fn open(text: impl Read + Send + 'static, format: TextFormat, codec: Compression) -> Result<TextReader> {
    TextReader::open(TextInput::Stream(Box::new(text)), format, Some(codec), None, &TextOptions::default())
}

#[test]
fn a_line_without_end_is_refused() {
    let text = Cursor::new("a\n".repeat(1 << 18)).chain(io::repeat(b'x').take(300 << 20));
    let (input, schema) = (TextInput::Stream(Box::new(text)), Arc::new(parse_schema("a string").unwrap()));
    let reader = TextReader::open(input, TextFormat::Hive, None, Some(schema), &TextOptions::default());
    assert_refused(reader, "line 262145: the row is over the limit of 256 MiB");
}

#[test]
fn too_wide_a_row_is_refused() {
    for start in ["", "a,b\n1,2\n3,4\n5,6\n7,8\n9,0\n"] {
        let text = Cursor::new(format!("{start}{}\n", ",".repeat(1_000_000))).chain(io::repeat(b'\n').take(4 << 20));
        assert_refused(open(text, TextFormat::Csv, Compression::None), "the row is over the limit of 1000000 columns");
    }
}

#[test]
fn a_block_that_overstates_its_size_is_refused() {
    for codec in [Compression::Snappy, Compression::Lz4] {
        let blocks = |chunk: u32| Cursor::new([u32::MAX, chunk].map(u32::to_be_bytes).concat());
        assert_refused(open(blocks(u32::MAX), TextFormat::Hive, codec), "cut off");
        assert_refused(
            open(blocks(16 << 20).chain(io::repeat(0).take(16 << 20)), TextFormat::Hive, codec),
            "data is damaged",
        );
    }
}

fn object(keys: usize, value: &str) -> String {
    format!("{{{}}}", (0..keys).map(|key| format!(r#""k{key}":{value}"#)).collect::<Vec<_>>().join(","))
}

#[test]
fn empty_items_that_stand_for_wide_structs_are_refused() {
    let text = format!("{{\"a\":[{}{}]}}\n", object(100, &object(100, "1")), ",{}".repeat(100_000));
    assert_refused(open(Cursor::new(text), TextFormat::JsonLines, Compression::None), "limit of 134217728 values");
}

#[test]
fn short_lines_that_stand_for_wide_rows_come_a_few_at_a_time() {
    let wide = [
        (TextFormat::JsonLines, object(100, &object(100, "1")), "{}\n"),
        (TextFormat::Hive, ["1"; 10_000].join("\x01"), "\n"),
    ];
    for (format, first, other) in wide {
        let reader = open(Cursor::new(format!("{first}\n{}", other.repeat(3000))), format, Compression::None).unwrap();
        let batch = reader.splits(&ScanRequest::default()).unwrap().flatten().flatten().next().unwrap().unwrap();
        assert!((1..1000).contains(&batch.num_rows()), "{} rows", batch.num_rows());
    }
}
