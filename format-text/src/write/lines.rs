//! Turns columns into lines, a cache-sized block of rows at a time.
//!
//! Each column of the block is spelled in one go and searched once for bytes that need quotes or escapes.
//! The cells are then dealt out into rows.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};
use pilaster_encoding::flatten::flatten;
use pilaster_encoding::text::{JOIN_PADDING, Span, join_rows};
use pilaster_scan::{Error, Result};

use super::Charset;
use super::bulk::Block;
use super::guard::Guard;
use super::leaf::{Kind, Style};
use super::nested::Value;
use crate::dialect::{Dialect, Family};
use crate::{TextOptions, charset};

const BLOCK_CELLS: usize = 2048;

#[derive(Clone)]
pub struct LineWriter {
    dialect: Dialect,
    within_cell: Dialect,
    guard: Guard,
    style: Style,
    decimal_comma: bool,
    encoding: Charset,
}

impl LineWriter {
    pub fn new(dialect: Dialect, options: &TextOptions, encoding: Charset) -> Self {
        let style = match dialect.family {
            Family::Hive | Family::OpenCsv => Style::Hive,
            Family::Csv | Family::Json => Style::Plain,
            Family::HiveResult => Style::HiveResult,
        };
        let decimal_comma = options.decimal_comma == Some(true);
        let (guard, within_cell) = (Guard::new(&dialect, options), dialect.within_cell());
        Self { dialect, within_cell, guard, style, decimal_comma, encoding }
    }

    /// The same writer, for the header.
    pub fn for_names(&self) -> Self {
        Self { guard: self.guard.for_names(), ..self.clone() }
    }

    pub fn write(&self, fields: &Fields, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        if self.dialect.family == Family::Json {
            return super::json_lines::write(fields, columns, rows, self.encoding, out);
        }
        let value = |(field, column): (&std::sync::Arc<Field>, _)| {
            Value::new(ArrayRef::as_ref(column), field, self.style).map_err(|error| error.in_column(field.name()))
        };
        // Strings that lie end to end are copied and searched in one go.
        let flat = |column: &ArrayRef| (*column.data_type() == DataType::Utf8View).then(|| flatten(column)).flatten();
        let columns: Vec<ArrayRef> =
            columns.iter().map(|column| flat(column).unwrap_or_else(|| column.clone())).collect();
        let values: Vec<Value> = fields.iter().zip(&columns).map(value).collect::<Result<_>>()?;
        let (mut block, step) = (Block::default(), (BLOCK_CELLS / fields.len().max(1)).max(32));
        let has_nulls = values.iter().any(|value| value.nulls().is_some() || value.leaf().is_none());
        for first in (0..rows).step_by(step) {
            let rows = first..rows.min(first + step);
            block.text.clear();
            block.cells.clear();
            for (value, field) in values.iter().zip(fields) {
                self.spell(value, rows.clone(), &mut block).map_err(|error| error.in_column(field.name()))?;
            }
            self.join(&mut block, fields, rows, has_nulls, out)?;
        }
        Ok(())
    }

    fn spell(&self, value: &Value, rows: Range<usize>, block: &mut Block) -> Result<()> {
        let (start, first_cell, first_row) = (block.text.len(), block.cells.len(), rows.start as u64);
        let kind = match value.leaf() {
            Some(leaf) => {
                leaf.write_all(rows, value.nulls(), self.guard.checks_all_kinds, block);
                leaf.kind
            }
            None => {
                self.spell_nested(value, rows, block)?;
                Kind::Nested
            }
        };
        if self.decimal_comma && matches!(kind, Kind::Decimal | Kind::Float) {
            block.text[start..].iter_mut().filter(|byte| **byte == b'.').for_each(|point| *point = b',');
        }
        if block.text.len() > i32::MAX as usize {
            return Err(Error::unsupported("the values are too long for text").at_row(first_row));
        }
        let protected = self.guard.protect(&mut block.text, start, &mut block.cells[first_cell..], kind);
        protected.map_err(|error| error.after_rows(first_row))
    }

    fn spell_nested(&self, value: &Value, rows: Range<usize>, block: &mut Block) -> Result<()> {
        for row in rows {
            let start = block.text.len();
            if value.is_null(row) {
                block.cells.push(Span::NULL);
                continue;
            }
            if self.dialect.nests_by_level {
                let written = value.write_by_level(row, 1, &self.within_cell, &mut block.text);
                written.map_err(|error| error.at_row(row as u64))?;
            } else {
                value.write_json(row, self.style, &mut block.text);
            }
            block.cells.push(Span::new(start, block.text.len()));
        }
        Ok(())
    }

    fn join(
        &self,
        block: &mut Block,
        fields: &Fields,
        rows: Range<usize>,
        has_nulls: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = block.text.len();
        block.text.extend_from_slice(self.dialect.null.as_deref().unwrap_or_default());
        let null = Span::new(start, block.text.len());
        block.text.resize(block.text.len() + JOIN_PADDING, 0);
        if has_nulls {
            block
                .cells
                .iter_mut()
                .for_each(|cell| *cell = std::hint::select_unpredictable(cell.is_null(), null, *cell));
        }
        let Some(encoding) = self.encoding else {
            join_rows(&block.text, &block.cells, rows.len(), self.dialect.delimiter(), out);
            return Ok(());
        };
        let mut lines = Vec::new();
        join_rows(&block.text, &block.cells, rows.len(), self.dialect.delimiter(), &mut lines);
        charset::encode(&lines, encoding, out).map_err(|error| {
            let failure = |cell: &Span| charset::encode(cell.of(&block.text), encoding, &mut Vec::new()).err();
            let Some((at, error)) = block.cells.iter().enumerate().find_map(|(at, cell)| Some((at, failure(cell)?)))
            else {
                return error;
            };
            error.at_row((rows.start + at % rows.len()) as u64).in_column(fields[at / rows.len()].name())
        })
    }
}
