//! Any bytes as text of each dialect, and as compressed text.

use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::{Compression, ScanRequest, TableReader};
use pilaster_text::{DateOrder, OnBadCell, Quote, TextFormat, TextInput, TextOptions, TextReader};

use crate::choices::Choices;
use crate::files::exercise;

/// Each format, and whether it follows `OpenCSVSerde`.
pub const DIALECTS: [(TextFormat, bool); 5] = [
    (TextFormat::Hive, false),
    (TextFormat::Csv, false),
    (TextFormat::Tsv, false),
    (TextFormat::Csv, true),
    (TextFormat::JsonLines, false),
];

pub const SCHEMAS: [&str; 4] = [
    "b boolean, y tinyint, i bigint, f float, g double, s string",
    "d decimal(9,2), w decimal(38,10), a date, t timestamp, x binary, v varchar(200), c char(200)",
    "m map<int,array<bigint>>, s struct<x:double,y:date,z:map<string,string>>",
    "u uniontype<int,string>, l array<array<string>>",
];

pub const CODECS: [Compression; 6] = [
    Compression::Gzip,
    Compression::Zlib,
    Compression::Bzip2,
    Compression::Zstd,
    Compression::Snappy,
    Compression::Lz4,
];

/// The dialect, the schema or none, two settings with a byte for each, and then the text.
pub fn text(input: &[u8]) {
    let mut choices = Choices(input);
    let ((format, open_csv), columns) = (choices.pick(&DIALECTS), SCHEMAS.get(choices.below(SCHEMAS.len() + 2)));
    let mut options = TextOptions { open_csv, ..TextOptions::default() };
    (0..2).for_each(|_| choose_setting(&mut choices, &mut options));
    let schema = columns.map(|columns| Arc::new(parse_schema(columns).unwrap()));
    let file = TextInput::File(Arc::new(Bytes::copy_from_slice(choices.0)));
    if let Ok(reader) = TextReader::open(file, format, Some(Compression::None), schema, &options) {
        drop(reader.hive_serde());
        exercise(&reader);
    }
}

fn choose_setting(choices: &mut Choices, options: &mut TextOptions) {
    let (setting, byte) = (choices.below(18), choices.byte());
    let is_odd = byte % 2 == 1;
    match setting {
        1 => options.delimiter = Some(byte),
        2 => options.collection_delimiter = Some(byte),
        3 => options.map_key_delimiter = Some(byte),
        4 => options.null = Some(char::from(byte).into()),
        5 => options.escape = Some(byte),
        6 => options.quote = Some(if byte == 0 { Quote::None } else { Quote::Byte(byte) }),
        7 => options.header = Some(is_odd),
        8 => options.skip_header_lines = usize::from(byte % 4),
        9 => options.skip_footer_lines = usize::from(byte % 4),
        10 => options.last_column_takes_rest = true,
        11 => options.encoding = Some(["gbk", "utf-16le", "latin1", "iso-2022-jp"][usize::from(byte % 4)].into()),
        12 => options.date_order = Some(if is_odd { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
        13 => options.decimal_comma = Some(is_odd),
        14 => options.infer_all = true,
        15.. => options.on_bad_cell = OnBadCell::Null,
        0 => {}
    }
}

/// The codec, and then the stream.
pub fn framings(input: &[u8]) {
    let mut choices = Choices(input);
    let (codec, stream) = (choices.pick(&CODECS), TextInput::Stream(Box::new(Cursor::new(choices.0.to_vec()))));
    let schema = Arc::new(parse_schema("line binary").unwrap());
    let options = TextOptions { on_bad_cell: OnBadCell::Null, ..TextOptions::default() };
    if let Ok(reader) = TextReader::open(stream, TextFormat::Hive, Some(codec), Some(schema), &options) {
        // A stream may rightly be a million times its size, so only its first chunks are read.
        let splits = reader.splits(&ScanRequest::default()).into_iter().flatten().take(16);
        splits.flatten().for_each(|mut split| drop(split.find(Result::is_err)));
    }
}
