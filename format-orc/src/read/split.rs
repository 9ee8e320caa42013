//! Divides stripes into splits at row index entries.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_schema::SchemaRef;
use pilaster_scan::columnar::{self, ColumnCursor, ColumnSource};
use pilaster_scan::{Error, Result, RowSelection, Split, Splits};

use super::OrcFile;
use super::column::{ColumnReader, Rows, read_present};
use super::runs::BitReader;
use super::stripe::Stripe;
use crate::schema::Column;

const SKIP_ROWS: usize = 8192;

pub fn splits(file: &Arc<OrcFile>, columns: Vec<Column>, schema: SchemaRef, rows: RowSelection) -> Splits {
    let row_bytes = decoded_row_bytes(file, &columns);
    let most_split_rows = columnar::split_rows(row_bytes, file.tail.row_count());
    let (file, columns): (_, Arc<[Column]>) = (file.clone(), columns.into());
    let mut first_row = 0;
    Box::new((0..file.tail.footer.stripes.len()).flat_map(move |number| {
        let place = &file.tail.footer.stripes[number];
        let (start, stripe_rows) = (first_row, place.number_of_rows());
        first_row += stripe_rows;
        let (selected, schema) = (rows.relative_to(start..first_row), schema.clone());
        let stride = u64::from(file.tail.footer.row_index_stride());
        let stride =
            Some(stride).filter(|&stride| stride > 0 && place.index_length() > 0 && file.tail.has_proven_index());
        let split_rows = stride.map_or(stripe_rows, |stride| {
            let count = stripe_rows.div_ceil(most_split_rows).max(1);
            stripe_rows.div_ceil(count).div_ceil(stride).saturating_mul(stride)
        });
        let source =
            StripeSource { file: file.clone(), number, stride, columns: columns.clone(), stripe: Arc::default() };
        let (span, split_rows) = (selected.span(), split_rows.max(1));
        (span.start / split_rows..span.end.div_ceil(split_rows)).filter_map(move |index| -> Option<Result<Split>> {
            let rows = selected.within(index * split_rows..(index + 1).saturating_mul(split_rows));
            (!rows.is_empty())
                .then(|| Ok(columnar::split(source.clone(), schema.clone(), &rows, columnar::batch_rows(row_bytes))))
        })
    }))
}

/// An estimate from the file's statistics. It only sizes splits and batches.
fn decoded_row_bytes(file: &OrcFile, columns: &[Column]) -> usize {
    let rows = file.tail.row_count().max(1) as f64;
    let column_bytes = |column: &Column| {
        let width = column.field.data_type().primitive_width().map_or(4, |width| width.min(8)) as f64;
        let Some(statistics) = file.tail.statistics(column.id) else { return width.max(16.0) };
        let text = statistics.string_statistics.as_ref().map(|text| text.sum());
        let text = text.or(statistics.binary_statistics.as_ref().map(|binary| binary.sum())).unwrap_or(0).max(0);
        (text as f64 + width * (statistics.number_of_values() as f64).max(rows)) / rows
    };
    (columns.iter().flat_map(Column::flattened).map(column_bytes).sum::<f64>() as usize).max(1)
}

#[derive(Clone)]
struct StripeSource {
    file: Arc<OrcFile>,
    number: usize,
    /// The rows in a row group, if there is an index to seek by.
    stride: Option<u64>,
    columns: Arc<[Column]>,
    stripe: Arc<OnceLock<Result<Stripe>>>,
}

impl ColumnSource for StripeSource {
    fn open(&self, column: usize, rows: Range<u64>) -> Result<Box<dyn ColumnCursor>> {
        let stripe =
            self.stripe.get_or_init(|| Stripe::open(&self.file, self.number)).as_ref().map_err(Error::clone)?;
        let column = &self.columns[column];
        // An index that is missing or does not match the streams costs time, not rows.
        let sought = self.stride.and_then(|stride| {
            Some((Cursor::open(stripe, column, (rows.start / stride) as usize).ok()?, rows.start % stride))
        });
        let (mut cursor, before) =
            sought.map_or_else(|| Cursor::open(stripe, column, 0).map(|cursor| (cursor, rows.start)), Ok)?;
        cursor.skip(before as usize)?;
        Ok(Box::new(cursor))
    }

    fn place(&self) -> String {
        format!("stripe {}", self.number)
    }
}

struct Cursor {
    /// Whole rows can be NULL.
    row_present: Option<BitReader>,
    reader: ColumnReader,
}

impl Cursor {
    fn open(stripe: &Stripe, column: &Column, row_group: usize) -> Result<Self> {
        let has_row_nulls = column.id > 0 && stripe.column(0)?.stream(crate::proto::StreamKind::Present).is_some();
        let row_present = if has_row_nulls { stripe.streams(0, row_group)?.present()? } else { None };
        Ok(Self { row_present, reader: ColumnReader::open(stripe, column, row_group)? })
    }
}

impl ColumnCursor for Cursor {
    fn read(&mut self, count: usize) -> Result<ArrayRef> {
        self.reader.read(&read_present(&mut self.row_present, &Rows { count, nulls: None })?)
    }

    fn skip(&mut self, rows: usize) -> Result<()> {
        (0..rows).step_by(SKIP_ROWS).try_for_each(|done| self.read(SKIP_ROWS.min(rows - done)).map(drop))
    }
}
