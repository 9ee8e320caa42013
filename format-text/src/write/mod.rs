//! Writes every kind of text. Parts are spelled and compressed in parallel.

mod bulk;
mod guard;
pub(crate) mod java_float;
mod json_lines;
mod leaf;
mod lines;
mod nested;

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Fields, SchemaRef};
use encoding_rs::Encoding;
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::{
    Compression, Error, PartAppender, PartEncoder, PartLimits, Result, TableWriter, Workers, parallel_writer, spell,
};

use self::leaf::Style;
use self::lines::LineWriter;
use self::nested::Value;
use crate::compression::{Compressor, Joiner, Packed};
use crate::dialect::{BYTE_ORDER_MARK, Dialect, Direction, Family};
use crate::{TextFormat, TextOptions, charset};

/// Hive needs a table property for more separators than this.
const USUAL_LEVELS: usize = 8;

const UNREADABLE: &str = "some values hold a delimiter or line end, or are spelled as NULL is, and as in Hive will not \
    read back as they were; declare ESCAPED BY, or store the table as ORC";

/// A writer of `format`. Text that would not read back as it was written is an error.
pub fn text_writer(
    schema: &SchemaRef,
    format: TextFormat,
    compression: Option<Compression>,
    level: Option<i32>,
    options: &TextOptions,
    workers: &Workers,
) -> Result<Box<dyn TableWriter>> {
    let (encoder, appender) = text_parts(schema, format, compression, level, options)?;
    Ok(parallel_writer(encoder, appender, workers))
}

/// The two halves of a [`text_writer`].
pub fn text_parts(
    schema: &SchemaRef,
    format: TextFormat,
    compression: Option<Compression>,
    level: Option<i32>,
    options: &TextOptions,
) -> Result<(Encoder, Appender)> {
    let dialect = Dialect::new(format, options, Direction::Write)?;
    let (family, levels) = (dialect.family, dialect.checked_levels(schema.fields())?);
    let mut names = HashSet::new();
    if let Some(twice) = schema.fields().iter().find(|field| family == Family::Json && !names.insert(field.name())) {
        return Err(unreadable("an object would have this key twice", "write CSV, or choose one with --columns")
            .in_column(twice.name()));
    }
    let encoding = charset::named(options.encoding.as_deref())?;
    let compressor = Compressor::new(compression, level)?;
    let wrote_unreadable = dialect.wrote_unreadable.clone();
    let lines = LineWriter::new(dialect, options, encoding);

    let mut start = Vec::new();
    match encoding {
        Some(utf16) if utf16.output_encoding() != utf16 => charset::encode(BYTE_ORDER_MARK, utf16, &mut start)?,
        None if options.for_spreadsheet => start.extend_from_slice(BYTE_ORDER_MARK),
        _ => {}
    }
    if options.header.unwrap_or(family == Family::Csv) && !schema.fields().is_empty() {
        write_header(&lines, schema.fields(), &mut start)?;
    }
    let warning = (levels > USUAL_LEVELS).then_some(
        "Hive reads types this deep only with the table property hive.serialization.extend.additional.nesting.levels",
    );
    let start = (!start.is_empty()).then(|| compressor.pack(start)).transpose()?;
    let encoder = Encoder { fields: schema.fields().clone(), lines, compressor };
    Ok((encoder, Appender { start, joiner: Joiner::new(compressor), warning, wrote_unreadable }))
}

fn write_header(lines: &LineWriter, fields: &Fields, out: &mut Vec<u8>) -> Result<()> {
    let names = fields.iter().map(|field| Arc::new(StringArray::from(vec![field.name().as_str()])) as ArrayRef);
    let strings: Fields = fields.iter().map(|field| Field::new(field.name(), DataType::Utf8, true)).collect();
    lines.for_names().write(&strings, &names.collect::<Vec<_>>(), 1, out).map_err(|error| error.at("the header"))
}

/// Spells batches as a block of text.
pub struct Encoder {
    fields: Fields,
    lines: LineWriter,
    compressor: Compressor,
}

impl PartEncoder for Encoder {
    type Part = Packed;

    fn limits(&self) -> PartLimits {
        let least = if matches!(self.compressor, Compressor::None) { 1 << 20 } else { 4 << 20 };
        PartLimits { rows: 1 << 18, bytes: (self.fields.len() << 12).clamp(least, 16 << 20) }
    }

    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Packed> {
        let mut text = Vec::with_capacity(batches.iter().map(batch_bytes).sum::<usize>() * 3 / 2);
        let mut before = 0;
        for batch in batches {
            let written = self.lines.write(&self.fields, batch.columns(), batch.num_rows(), &mut text);
            written.map_err(|error| error.after_rows(before))?;
            before += batch.num_rows() as u64;
        }
        self.compressor.pack(text)
    }
}

/// Writes blocks of text in order.
#[derive(Clone)]
pub struct Appender {
    /// The byte order mark and header, until they are written.
    start: Option<Packed>,
    joiner: Joiner,
    warning: Option<&'static str>,
    wrote_unreadable: Option<Arc<AtomicBool>>,
}

impl PartAppender for Appender {
    type Part = Packed;

    fn append(&mut self, part: Packed, out: &mut dyn Write) -> Result<()> {
        self.start.take().iter().chain([&part]).try_for_each(|part| self.joiner.append(part, out))
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<()> {
        self.start.take().iter().try_for_each(|part| self.joiner.append(part, out))?;
        self.joiner.finish(out)
    }

    fn warnings(&self) -> Vec<String> {
        let unreadable = self.wrote_unreadable.iter().filter(|flag| flag.load(Ordering::Relaxed)).map(|_| UNREADABLE);
        self.warning.into_iter().chain(unreadable).map(String::from).collect()
    }
}

/// Each value of `array`, which is a layout of `field`, as CSV spells it before quoting.
pub fn spell_cells(array: &dyn Array, field: &Field) -> Result<Vec<Option<String>>> {
    let value = Value::new(array, field, Style::Plain)?;
    let cell = |row| (!value.is_null(row)).then(|| spell::to_string(|out| value.write_cell(row, Style::Plain, out)));
    Ok((0..array.len()).map(cell).collect())
}

/// The error for text that would be read back as something else.
pub(crate) fn unreadable(reason: impl std::fmt::Display, way_out: &str) -> Error {
    Error::bad_value(format!("{reason}, so it would not read back")).with_help(way_out)
}

type Charset = Option<&'static Encoding>;

#[cfg(test)]
mod tests {
    use arrow_array::types::IntervalMonthDayNano;
    use arrow_array::*;
    use arrow_buffer::i256;
    use pilaster_scan::layout::batch_of;
    use pilaster_scan::types::logical_type;

    use super::*;

    fn written(column: ArrayRef, format: TextFormat) -> String {
        let schema = Arc::new(arrow_schema::Schema::new(vec![Field::new("v", logical_type(column.data_type()), true)]));
        let (options, mut out) = (TextOptions { header: Some(false), ..TextOptions::default() }, Vec::new());
        let mut writer = text_writer(&schema, format, None, None, &options, &Workers::shared().unwrap()).unwrap();
        writer.write(batch_of(&schema, vec![column.clone()], column.len()).unwrap(), &mut out).unwrap();
        writer.finish(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn types_that_hive_lacks_are_spelled() {
        let wide = Decimal256Array::from(vec![i256::from(-5)]).with_precision_and_scale(50, 2).unwrap();
        let cases: [(ArrayRef, &str, &str); 8] = [
            (Arc::new(UInt64Array::from(vec![u64::MAX])), "18446744073709551615", ""),
            (Arc::new(Float16Array::from(vec![half::f16::from_f32(1.5)])), "1.5", ""),
            (Arc::new(wide), "-0.05", ""),
            (Arc::new(Decimal128Array::from(vec![7]).with_precision_and_scale(5, -2).unwrap()), "700", ""),
            (Arc::new(Time64MicrosecondArray::from(vec![3_723_500_000])), "01:02:03.5", "\""),
            (Arc::new(DurationMillisecondArray::from(vec![-1500])), "PT-1.5S", "\""),
            (Arc::new(IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(14, 3, 0)])), "P14M3D", "\""),
            (Arc::new(FixedSizeBinaryArray::try_from_iter([b"hi"].into_iter()).unwrap()), "aGk=", "\""),
        ];
        for (column, text, quote) in cases {
            assert_eq!(written(column.clone(), TextFormat::Csv), format!("{text}\n"));
            assert_eq!(written(column, TextFormat::JsonLines), format!("{{\"v\":{quote}{text}{quote}}}\n"));
        }
        assert_eq!(written(Arc::new(NullArray::new(1)), TextFormat::Hive), "\\N\n");
        assert_eq!(written(Arc::new(NullArray::new(1)), TextFormat::JsonLines), "{\"v\":null}\n");
    }

    #[test]
    fn a_uuid_is_spelled_with_hyphens() {
        let array =
            FixedSizeBinaryArray::try_from_iter([std::array::from_fn::<u8, 16, _>(|at| 17 * at as u8)].into_iter())
                .unwrap();
        let name = [("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())];
        let field = Field::new("", array.data_type().clone(), true).with_metadata(name.into());
        assert_eq!(spell_cells(&array, &field).unwrap(), [Some("00112233-4455-6677-8899-aabbccddeeff".into())]);
    }

    #[test]
    fn every_layout_of_strings_gives_the_same_text() {
        let values = [Some("skipped"), Some("a,b"), None, Some(""), Some("more than twelve bytes")];
        for repeats in [1, 20] {
            let values = || values.iter().cycle().take(5 * repeats).copied();
            let layouts: [ArrayRef; 3] = [
                Arc::new(StringArray::from_iter(values())),
                Arc::new(StringViewArray::from_iter(values())),
                Arc::new(Int32DictionaryArray::from_iter(values())),
            ];
            let expected = "skipped\n\"a,b\"\n\n\"\"\nmore than twelve bytes\n".repeat(repeats);
            for column in layouts {
                assert_eq!(written(column.slice(1, column.len() - 1), TextFormat::Csv), expected["skipped\n".len()..]);
            }
        }
    }

    #[test]
    fn dates_are_spelled_alike_singly_and_in_bulk() {
        let days = Date32Array::from_iter_values(-24_200..47_600);
        let singly = spell_cells(&days, &Field::new("", DataType::Date32, true)).unwrap();
        assert!(written(Arc::new(days), TextFormat::Csv).lines().eq(singly.iter().flatten()));
    }
}
