//! Writes JSON Lines with `arrow-json`, which is given our spelling of every type that it would lose or refuse.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};
use pilaster_scan::Result;
use pilaster_scan::layout::{WIDE_TIMESTAMP, struct_of};
use pilaster_scan::types::{contains, logical_type};

use super::Charset;
use super::leaf::Style;
use super::nested::Value;
use crate::charset;

/// Holds the logical types of the columns that may have timestamps laid out as decimals.
#[derive(Debug)]
struct Spellings(Vec<(FieldRef, DataType)>);

impl Encoder for Value<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        self.write_json(row, Style::Plain, out);
    }
}

impl EncoderFactory for Spellings {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> std::result::Result<Option<NullableEncoder<'a>>, ArrowError> {
        use DataType::*;
        let logical = match (self.0.iter().find(|(column, _)| Arc::ptr_eq(column, field)), array.data_type()) {
            (Some((_, logical)), _) => logical.clone(),
            (None, Boolean | Utf8 | Utf8View | List(_) | Struct(_)) => return Ok(None),
            (None, layout) if layout.is_integer() => return Ok(None),
            (None, layout) => logical_type(layout),
        };
        let value = Value::new(array, &field.as_ref().clone().with_data_type(logical), Style::Plain)?;
        Ok(Some(NullableEncoder::new(Box::new(value), None)))
    }
}

pub fn write(fields: &Fields, columns: &[ArrayRef], rows: usize, encoding: Charset, out: &mut Vec<u8>) -> Result<()> {
    let objects = struct_of(fields, columns.to_vec(), None, rows)?;
    let laid_out = objects.fields().iter().cloned().zip(fields.iter().map(|field| field.data_type().clone()));
    let wide = laid_out.filter(|(field, _)| contains(field.data_type(), &|leaf| *leaf == WIDE_TIMESTAMP));
    let options =
        EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Spellings(wide.collect())));
    let row_field = Arc::new(Field::new("", objects.data_type().clone(), false));
    let (mut encoder, mut line) = (make_encoder(&row_field, &objects, &options)?, Vec::new());
    for row in 0..rows {
        let to = if encoding.is_some() { &mut line } else { &mut *out };
        encoder.encode(row, to);
        to.push(b'\n');
        if let Some(encoding) = encoding {
            charset::encode(&line, encoding, out).map_err(|error| error.at_row(row as u64))?;
            line.clear();
        }
    }
    Ok(())
}
