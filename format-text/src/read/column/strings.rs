//! Columns of strings and binary values.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_schema::{DataType, Field};
use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use pilaster_encoding::arrays::{binary_array, string_array};
use pilaster_encoding::text::{Span, append_cells};
use pilaster_scan::Result;
use pilaster_scan::types::TextLimit;

use super::{Column, NullRows, Rules, Scratch, describe};
use crate::read::losses::{Loss, Losses};
use crate::value::Cause;

struct Strings {
    field: Field,
    limit: Option<TextLimit>,
    capacity: usize,
    offsets: Vec<i32>,
    data: Vec<u8>,
    nulls: NullRows,
    losses: Losses,
}

pub fn column(field: &Field, rules: Rules) -> Box<dyn Column> {
    let (limit, capacity, mut offsets) = (TextLimit::of(field), rules.capacity, Vec::with_capacity(rules.capacity + 1));
    offsets.push(0);
    let (data, nulls, losses) = Default::default();
    Box::new(Strings { field: field.clone(), limit, capacity, offsets, data, nulls, losses })
}

impl Strings {
    /// Takes the padding off `char` values, and cuts those that are too long.
    fn apply_limit(&mut self, limit: TextLimit, text: &[u8], cells: &mut [Span]) {
        for (row, cell) in (self.offsets.len() - 1..).zip(cells) {
            let unpadded = |value: &[u8]| match limit {
                TextLimit::Char(_) => value.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1),
                TextLimit::Varchar(_) => value.len(),
            };
            let mut value = &cell.of(text)[..unpadded(cell.of(text))];
            if value.len() > limit.length()
                && let Some(cut) = (0..value.len()).filter(|&at| value[at] as i8 >= -0x40).nth(limit.length())
            {
                self.losses.add_cell(Loss::Changed, row, || describe(value, Cause::Inexact, &self.field));
                value = &value[..unpadded(&value[..cut])];
            }
            cell.end = cell.start + value.len() as u32;
        }
    }

    fn without_bad_utf8(&mut self, values: &BinaryArray) -> StringArray {
        let checked = |(row, value): (usize, Option<&[u8]>)| {
            let text = str::from_utf8(value?).map(String::from);
            text.map_err(|_| {
                self.losses.add_cell(Loss::Nulled, row, || describe(values.value(row), Cause::NotUtf8, &self.field))
            })
            .ok()
        };
        values.iter().enumerate().map(checked).collect()
    }
}

/// As in Hive, a cell that is not Base64 stands for its own bytes.
fn decode_base64(text: &mut Vec<u8>, cells: &mut [Span]) {
    const TOLERANT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engines = [GeneralPurpose::new(&STANDARD, TOLERANT), GeneralPurpose::new(&URL_SAFE, TOLERANT)];
    for cell in cells.iter_mut().filter(|cell| !cell.is_empty()) {
        if let Some(bytes) = engines.iter().find_map(|engine| engine.decode(cell.of(text)).ok()) {
            *cell = Span::new(text.len(), text.len() + bytes.len());
            text.extend_from_slice(&bytes);
        }
    }
}

impl Column for Strings {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], _: &mut Scratch) {
        let first = self.offsets.len() - 1;
        if let Some(limit) = self.limit {
            self.apply_limit(limit, text, cells);
        } else if *self.field.data_type() == DataType::Binary {
            decode_base64(text, cells);
        }
        if cells.iter().fold(false, |any, cell| any | cell.is_null()) {
            (first..).zip(&*cells).filter(|(_, cell)| cell.is_null()).for_each(|(row, _)| self.nulls.push(row));
        }
        if first == 0 && !cells.is_empty() {
            let expected = cells.iter().map(|cell| cell.len()).sum::<usize>() * self.capacity / cells.len();
            self.data.reserve((expected + expected / 16).min(text.len()) + 64);
        }
        append_cells(text, cells, &mut self.data, &mut self.offsets);
    }

    fn finish(mut self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        let nulls = self.nulls.buffer(self.offsets.len() - 1);
        let values = binary_array(std::mem::take(&mut self.offsets), std::mem::take(&mut self.data).into(), nulls)?;
        if self.field.data_type() == values.data_type() {
            return Ok((Arc::new(values), self.losses));
        }
        let strings = string_array(values.clone()).unwrap_or_else(|_| self.without_bad_utf8(&values));
        Ok((Arc::new(strings), self.losses))
    }
}
