//! Properties of whole reads, with chunks small enough to end anywhere.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use bytes::Bytes;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::{OrderedBatches, Workers};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{OnBadCell, spell_cells, text_writer};

type Table = Vec<Vec<Option<String>>>;

#[derive(Clone, Debug)]
struct Case {
    format: TextFormat,
    schema: Option<&'static str>,
    options: TextOptions,
    compression: Option<Compression>,
}

impl Case {
    fn new(format: TextFormat, schema: &'static str) -> Self {
        let delimiter = (format != TextFormat::JsonLines).then_some(b',');
        let options = TextOptions { delimiter, header: Some(false), ..TextOptions::default() };
        Self { format, schema: Some(schema), options, compression: None }
    }

    fn open(&self, text: &[u8], chunk: usize, as_stream: bool) -> Result<TextReader> {
        let input = match as_stream {
            true => TextInput::Stream(Box::new(Cursor::new(text.to_vec()))),
            false => TextInput::File(Arc::new(Bytes::copy_from_slice(text))),
        };
        let schema = self.schema.map(|schema| Arc::new(parse_schema(schema).unwrap()));
        let input = Input::new(input, self.compression, None)?;
        TextReader::open_with(input, self.format, schema, &self.options, Sizes { sample: chunk * 4, chunk })
    }

    fn read(&self, text: &[u8], chunk: usize, as_stream: bool) -> std::result::Result<(Table, Vec<String>), String> {
        let read = |reader: TextReader| Ok((table(&reader)?, reader.warnings()));
        self.open(text, chunk, as_stream).and_then(read).map_err(|error| error.to_string())
    }

    fn write(&self, reader: &TextReader) -> Result<Vec<u8>> {
        let (mut out, workers) = (Vec::new(), Workers::shared()?);
        let mut writer = text_writer(&reader.schema(), self.format, self.compression, None, &self.options, &workers)?;
        batches(reader)?.into_iter().try_for_each(|batch| writer.write(batch, &mut out))?;
        writer.finish(&mut out).map(|_| out)
    }
}

fn batches(reader: &dyn TableReader) -> Result<Vec<RecordBatch>> {
    OrderedBatches::new(reader.splits(&ScanRequest::default())?, &Workers::shared()?).collect()
}

fn table(reader: &dyn TableReader) -> Result<Table> {
    let (schema, mut rows) = (reader.schema(), Table::new());
    for batch in batches(reader)? {
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| spell_cells(column, field));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        rows.extend((0..batch.num_rows()).map(|row| columns.iter().map(|cells| cells[row].clone()).collect()));
    }
    Ok(rows)
}

const WHOLE: usize = 1 << 15;
const STRINGS: &str = "a string, b string, c string";
const NESTED: &str = "s string, l array<string>, m map<string,array<int>>, t struct<a:string,u:uniontype<int,string>>";
const TYPES: &str = "a int, b decimal(9,2), c double, d date, e timestamp, f boolean, g binary, h char(2)";

fn delimited_cases() -> impl Strategy<Value = Case> {
    let formats = prop::sample::select(&[TextFormat::Csv, TextFormat::Hive][..]);
    (formats, any::<[bool; 3]>(), 0..3_usize, 0..3_usize).prop_map(
        |(format, [escape, open_csv, header], above, below)| {
            let mut case = Case::new(format, STRINGS);
            case.options = TextOptions {
                escape: escape.then_some(b'\\'),
                open_csv: open_csv && format == TextFormat::Hive,
                header: Some(header && format == TextFormat::Hive),
                skip_header_lines: above,
                skip_footer_lines: below,
                on_bad_cell: OnBadCell::Null,
                ..case.options
            };
            case
        },
    )
}

fn nested_json() -> impl Strategy<Value = String> {
    let text = || prop::option::weighted(0.9, "[aN,\\\\\"\n\r\u{1}-\u{4}é ]{0,3}|\\\\N");
    let numbers = prop::collection::vec(prop::option::weighted(0.9, any::<i32>()), 0..3);
    let map = prop::collection::btree_map("[ab\u{3}]{0,2}", numbers, 0..3);
    let row = (text(), prop::option::of(prop::collection::vec(text(), 0..4)), map, text(), text(), any::<bool>());
    let line = row.prop_map(|(s, l, m, a, variant, is_text)| {
        let u = if is_text { serde_json::json!({ "1": variant }) } else { serde_json::json!({ "0": 7 }) };
        serde_json::json!({ "s": s, "l": l, "m": m, "t": { "a": a, "u": u } }).to_string() + "\n"
    });
    prop::collection::vec(line, 0..4).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 128, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_result_does_not_depend_on_where_the_text_is_split(
        case in delimited_cases(),
        text in "(a{0,3}|,|,|\n|\r\n|\r|\\\\[a,\n]|é|x{700}|,\"([a,\n\r]|\"\"|y{300}){0,5}\"[,\n]|a\"){0,40}",
        chunk in prop_oneof![1..20_usize, 20..2000_usize],
        as_stream: bool,
    ) {
        prop_assume!(text.len() / chunk < 400);
        prop_assert_eq!(case.read(text.as_bytes(), chunk, as_stream), case.read(text.as_bytes(), WHOLE, false));
    }

    #[test]
    fn csv_is_read_as_the_csv_crate_reads_it(
        rows in prop::collection::vec((["([a-z é][a-z \"]{0,9})?|\"([a-z,\n\r]|\"\"){0,70}\""; 3], "\n|\r\n|\r|\n\n"), 0..30),
        chunk in 30..500_usize,
        ends_in_newline: bool,
    ) {
        let text: String = rows.iter().map(|(cells, end)| cells.join(",") + end).collect();
        let text = if ends_in_newline { &text } else { text.trim_end_matches(['\n', '\r']) }.as_bytes();
        let mut reference = csv::ReaderBuilder::new().has_headers(false).from_reader(text);
        let expected: Vec<Vec<String>> = reference.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect();
        let (ours, _) = Case::new(TextFormat::Csv, STRINGS).read(text, chunk, false).unwrap();
        let without_nulls: Vec<Vec<String>> = ours.into_iter().map(|row| row.into_iter().map(Option::unwrap_or_default).collect()).collect();
        prop_assert_eq!(&without_nulls, &expected);

        let case = Case::new(TextFormat::Csv, STRINGS);
        let written = case.write(&case.open(text, chunk, false).unwrap()).unwrap();
        let mut reference = csv::ReaderBuilder::new().has_headers(false).from_reader(&written[..]);
        prop_assert_eq!(reference.records().map(|row| row.unwrap()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn what_is_written_reads_back_or_is_refused(json in nested_json(), flags in any::<[bool; 4]>()) {
        let [is_hive, escapes, has_marker, nests_by_level] = flags;
        let source = Case::new(TextFormat::JsonLines, NESTED).open(json.as_bytes(), WHOLE, false).unwrap();
        let mut case = Case::new(if is_hive { TextFormat::Hive } else { TextFormat::Csv }, NESTED);
        case.options.escape = escapes.then_some(b'\\');
        case.options.null = has_marker.then(|| "a".into());
        case.options.collection_delimiter = nests_by_level.then_some(b' ');
        match case.write(&source) {
            Ok(text) => prop_assert_eq!(case.read(&text, 64, false), Ok((table(&source).unwrap(), Vec::new()))),
            Err(error) => {
                prop_assert!(is_hive || nests_by_level, "{error}");
                prop_assert!(error.row().is_some() && error.column().is_some(), "{error}");
            }
        }
    }

    #[test]
    fn floats_keep_their_bits_in_every_format(
        values in prop::collection::vec(prop_oneof![any::<f64>(), (any::<i32>(), 0..12).prop_map(|(n, places)| f64::from(n) / 10_f64.powi(places))], 1..50),
        is_hive: bool,
    ) {
        let text: String = values.iter().map(|value| format!("{value:?},{:?}\n", (value % 1e30) as f32)).collect();
        let case = Case::new(if is_hive { TextFormat::Hive } else { TextFormat::Csv }, "d double, f float");
        let written = case.write(&case.open(text.as_bytes(), WHOLE, false).unwrap()).unwrap();
        for text in [text.as_bytes(), &written] {
            let batch = &batches(&case.open(text, WHOLE, false).unwrap()).unwrap()[0];
            let doubles = batch.column(0).as_primitive::<Float64Type>().values();
            let floats = batch.column(1).as_primitive::<Float32Type>().values();
            for (value, (double, float)) in values.iter().zip(doubles.iter().zip(floats)) {
                prop_assert_eq!((double.to_bits(), float.to_bits()), (value.to_bits(), ((value % 1e30) as f32).to_bits()));
            }
        }
    }

    #[test]
    fn long_floats_are_read_as_the_standard_library_reads_them(
        cells in prop::collection::vec("-?[0-9]{1,3}\\.0{0,6}[0-9]{12,18}|[0-9]{7,9}\\.[0-9]{8,10}|1\\.5|4503599627370496\\.5", 50..100),
    ) {
        let text: String = cells.iter().map(|cell| format!("{cell},{cell}\n")).collect();
        let batch = &batches(&Case::new(TextFormat::Csv, "d double, f float").open(text.as_bytes(), WHOLE, false).unwrap()).unwrap()[0];
        let doubles: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        let floats: Vec<f32> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        prop_assert_eq!(batch.column(0).as_primitive::<Float64Type>().values(), &doubles);
        prop_assert_eq!(batch.column(1).as_primitive::<Float32Type>().values(), &floats);
    }

    #[test]
    fn inferred_types_widen_to_those_of_the_whole_file(
        usual in "1|1\\.5|true|2024-01-31|2024-01-31 10:00:00|2024-01-31T10:00:00Z|",
        late in "-?[0-9]{1,41}|[0-9]{1,20}\\.[0-9]{1,20}|1e[0-9]{1,3}|NaN|NA|x|FALSE|2024-02-30|9999-12-31 23:59:59\\.[0-9]{1,10}(\\+01:00)?",
    ) {
        let text = format!("{}0,{late}\n0,{usual}\n", format!("0,{usual}\n").repeat(40));
        let case = Case { schema: None, ..Case::new(TextFormat::Csv, "") };
        let (whole, early) = (case.open(text.as_bytes(), WHOLE, false).unwrap(), case.open(text.as_bytes(), 16, false).unwrap());
        let expected = table(&whole).unwrap();
        match table(&early) {
            Ok(rows) => prop_assert!(rows == expected || usual.is_empty() && rows[40][1] == Some(late)),
            Err(error) => {
                let schema = whole.schema();
prop_assert_eq!((error.line(), error.wider_type()), (Some(41), Some(schema.field(1).data_type())));
                prop_assert_eq!(table(&*early.widened(&error).unwrap()).unwrap(), expected);
            }
        }
    }
}

#[test]
fn a_row_may_span_many_chunks() {
    let long = "x\n,".repeat(20_000);
    let text = format!("a,b,c\n1,\"{long}\",2\nd,e,f,g\n");
    let case = Case::new(TextFormat::Csv, STRINGS);
    for as_stream in [false, true] {
        assert!(
            case.read(text.as_bytes(), 1000, as_stream).unwrap_err().starts_with("line 20003: the row has 4 fields")
        );
        let (rows, _) = case.read(&text.as_bytes()[..text.len() - 3], 1000, as_stream).unwrap();
        assert_eq!((rows.len(), &rows[1][1]), (3, &Some(long.clone())));
    }
}

#[test]
fn splits_can_be_run_in_any_order() {
    let reader = Case::new(TextFormat::Csv, "n int").open(b"1\n2\n3\n4\n5\n6\n", 4, false).unwrap();
    let splits: Vec<Split> = reader.splits(&ScanRequest::default()).unwrap().map(Result::unwrap).collect();
    let first_cell = |batch: Result<RecordBatch>| {
        spell_cells(batch.unwrap().column(0), reader.schema().field(0)).unwrap()[0].clone()
    };
    assert_eq!(splits.into_iter().rev().flatten().filter_map(first_cell).collect::<Vec<_>>(), ["5", "3", "1"]);
}

#[test]
fn a_compressed_stream_that_is_cut_anywhere_is_an_error() {
    use Compression::*;
    let text: String = (0..12).map(|row| format!("{row},b,c\n")).collect();
    let plain = Case::new(TextFormat::Csv, STRINGS);
    for compression in [Gzip, Zlib, Bzip2, Zstd, Snappy, Lz4] {
        let case = Case { compression: Some(compression), ..plain.clone() };
        let packed = case.write(&plain.open(text.as_bytes(), WHOLE, false).unwrap()).unwrap();
        assert_eq!(case.read(&packed.repeat(2), 16, true), plain.read(text.repeat(2).as_bytes(), WHOLE, false));
        let empty = case.write(&plain.open(b"", WHOLE, false).unwrap()).unwrap();
        assert_eq!(case.read(&empty, 16, false), Ok(Default::default()), "{compression}");
        for length in 1..packed.len() {
            assert!(case.read(&packed[..length], 16, false).is_err(), "{compression} cut at {length}");
            let mut damaged = packed.clone();
            damaged[length] ^= 1 << (length % 8);
            let _ = case.read(&damaged, 16, false);
        }
    }
}

#[test]
fn damaged_text_never_panics() {
    let typed = "a,b,c,d,e,f,g,h\n1,\"-2.50\",1e3,2024-01-31,2024-01-31 10:00:00.5,true,aGk=,é\r\n";
    let json = "{\"s\":\"\\u00e9\",\"l\":[\"a\",null],\"m\":{\"k\":[1]},\"t\":{\"a\":\"\",\"u\":{\"0\":1}}}\n";
    let hive = "s,a\u{2}\\N,k\u{3}1\u{4}2\u{2}j,x\u{2}1\u{3}y\n";
    let samples =
        [(TextFormat::Csv, TYPES, typed), (TextFormat::JsonLines, NESTED, json), (TextFormat::Hive, NESTED, hive)];
    for (format, schema, text) in samples {
        for schema in [Some(schema), None] {
            let case = Case { format, schema, options: TextOptions::default(), compression: None };
            let case = if format == TextFormat::Hive { Case { schema, ..Case::new(format, "") } } else { case };
            assert_eq!(case.read(text.as_bytes(), 1000, false).unwrap().0.len(), 1);
            for at in 0..text.len() {
                let _ = case.read(&text.as_bytes()[..at], 1000, false);
                for bit in 0..8 {
                    let mut damaged = text.as_bytes().to_vec();
                    damaged[at] ^= 1 << bit;
                    let _ = case.read(&damaged, 1000, false);
                }
            }
        }
    }
}
