//! The column of every type of fixed width: a quick pass over all cells, then the full parser for those it missed.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::Field;
use pilaster_encoding::text::Span;
use pilaster_scan::Result;

use super::{Column, NullRows, Rules, Scratch, describe};
use crate::read::losses::{Loss, Losses};
use crate::value::{Misfit, Parsed, Spelling};

pub trait Parser {
    type Value: Copy + Default;

    /// Appends a value for each cell, and adds to the misses those that need [`Parser::parse`], each once.
    fn parse_usual(
        &self,
        text: &[u8],
        cells: &[Span],
        spelling: &Spelling,
        scratch: &mut Scratch,
        out: &mut Vec<Self::Value>,
    );

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<Self::Value>;

    fn array(&self, values: Vec<Self::Value>, nulls: Option<NullBuffer>, field: &Field) -> Result<ArrayRef>;
}

/// Appends what `parse` makes of each cell. Those that it gives up on are added to `misses`.
#[inline(always)]
pub fn parse_all<T: Copy + Default>(
    cells: &[Span],
    parse: impl Fn(Span) -> Option<T>,
    misses: &mut Vec<u32>,
    out: &mut Vec<T>,
) {
    let first = out.len();
    out.resize(first + cells.len(), T::default());
    for (position, (slot, &cell)) in out[first..].iter_mut().zip(cells).enumerate() {
        match parse(cell) {
            Some(value) => *slot = value,
            None => misses.push(position as u32),
        }
    }
}

/// [`parse_all`] with no branch, for a cheap `convert` that nearly always vouches for its value.
#[inline(always)]
pub fn convert_all<I: ExactSizeIterator + Clone, T: Copy + Default>(
    items: I,
    convert: impl Fn(I::Item) -> (T, bool),
    misses: &mut Vec<u32>,
    out: &mut Vec<T>,
) {
    let (first, mut all_fit) = (out.len(), true);
    out.resize(first + items.len(), T::default());
    for (slot, item) in out[first..].iter_mut().zip(items.clone()) {
        let (value, fits) = convert(item);
        (*slot, all_fit) = (value, all_fit & fits);
    }
    if !all_fit {
        misses.extend((0..).zip(items).filter_map(|(position, item)| (!convert(item).1).then_some(position)));
    }
}

struct Scalars<'a, P: Parser> {
    parser: P,
    field: Field,
    rules: Rules<'a>,
    values: Vec<P::Value>,
    nulls: NullRows,
    losses: Losses,
}

pub fn column<'a>(parser: impl Parser + 'a, field: &Field, rules: Rules<'a>) -> Box<dyn Column + 'a> {
    let (values, nulls, losses) = (Vec::with_capacity(rules.capacity), NullRows::default(), Losses::default());
    Box::new(Scalars { parser, field: field.clone(), rules, values, nulls, losses })
}

impl<P: Parser> Scalars<'_, P> {
    fn parse(&mut self, cell: &[u8], row: usize) -> Option<P::Value> {
        let trimmed = self.rules.spelling.trimmed(cell);
        if (trimmed.is_empty() || trimmed == self.rules.null) && !(cell.is_empty() && self.rules.spelling.empty_is_text)
        {
            return None;
        }
        self.parser.parse(cell, &self.rules.spelling).map(Some).unwrap_or_else(|Misfit { cause, instead }| {
            let loss = if instead.is_some() { Loss::Changed } else { Loss::Nulled };
            self.losses.add_cell(loss, row, || describe(cell, cause, &self.field));
            instead
        })
    }
}

impl<P: Parser> Column for Scalars<'_, P> {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch) {
        let first = self.values.len();
        scratch.misses.clear();
        self.parser.parse_usual(text, cells, &self.rules.spelling, scratch, &mut self.values);
        for miss in scratch.misses.iter().map(|&miss| miss as usize) {
            let value = if cells[miss].is_null() { None } else { self.parse(cells[miss].of(text), first + miss) };
            self.values[first + miss] = value.unwrap_or_else(|| {
                self.nulls.push(first + miss);
                P::Value::default()
            });
        }
    }

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        let nulls = self.nulls.buffer(self.values.len());
        Ok((self.parser.array(self.values, nulls, &self.field)?, self.losses))
    }
}
