//! Divides stripes into splits at row index entries.

use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use pilaster_scan::columnar::{self, ColumnCursor, ColumnSource};
use pilaster_scan::limits::Room;
use pilaster_scan::pushdown::ScanPlan;
use pilaster_scan::{Error, Result, RowSelection, Splits};

use super::OrcFile;
use super::column::{ColumnReader, Rows, read_present};
use super::column::{SKIP_ROWS, count_present, in_steps};
use super::runs::BitReader;
use super::stripe::Stripe;
use crate::proto::{StreamKind, StripeInformation, UnparsedMetadata};
use crate::schema::Column;

/// What the stripes of a scan share.
pub struct Scan {
    pub file: Arc<OrcFile>,
    pub plan: Arc<ScanPlan>,
    pub columns: Vec<Column>,
    pub stripe_statistics: Option<UnparsedMetadata>,
}

pub fn splits(file: &Arc<OrcFile>, columns: Vec<Column>, plan: Arc<ScanPlan>, rows: RowSelection) -> Splits {
    let row_bytes = decoded_row_bytes(file, &columns);
    let most_split_rows = columnar::split_rows(row_bytes, file.rows);
    let scan = Scan { file: file.clone(), plan, columns, stripe_statistics: None };
    let scan = Arc::new(Scan { stripe_statistics: scan.read_stripe_statistics(), ..scan });
    let mut first_row = 0;
    let stripes = (0..file.tail.footer.stripes.len()).filter_map(move |number| {
        let (source, start) = (StripeSource::new(&scan, number), first_row);
        let (stripe_rows, stride) = (source.rows(), source.stride);
        first_row += stripe_rows;
        let split_rows = stride.map_or(stripe_rows, |stride| {
            let count = stripe_rows.div_ceil(most_split_rows * scan.plan.split_growth(&source)).max(1);
            stripe_rows.div_ceil(count).div_ceil(stride).saturating_mul(stride)
        });
        let selected = rows.relative_to(start..first_row);
        (scan.plan.admits(&source, &selected))
            .then(|| columnar::splits(source, &scan.plan, selected, split_rows.max(1), columnar::batch_rows(row_bytes)))
    });
    Box::new(stripes.flatten())
}

/// An estimate from the file's statistics. It only sizes splits and batches.
pub fn decoded_row_bytes(file: &OrcFile, columns: &[Column]) -> usize {
    let rows = file.rows.max(1) as f64;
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
pub struct StripeSource {
    pub scan: Arc<Scan>,
    pub number: usize,
    /// The rows in a row group, if there is an index to seek by.
    pub stride: Option<u64>,
    stripe: Arc<OnceLock<Result<Stripe>>>,
}

impl StripeSource {
    pub fn new(scan: &Arc<Scan>, number: usize) -> Self {
        let tail = &scan.file.tail;
        let has_index = tail.footer.stripes[number].index_length() > 0 && tail.has_proven_index();
        let stride = Some(u64::from(tail.footer.row_index_stride())).filter(|&stride| stride > 0 && has_index);
        Self { scan: scan.clone(), number, stride, stripe: Arc::default() }
    }

    pub fn stripe(&self) -> Result<&Stripe> {
        self.stripe.get_or_init(|| Stripe::open(&self.scan.file, self.number)).as_ref().map_err(Error::clone)
    }

    pub fn information(&self) -> &StripeInformation {
        &self.scan.file.tail.footer.stripes[self.number]
    }

    pub fn rows(&self) -> u64 {
        self.information().number_of_rows()
    }

    pub fn cursor(&self, column: usize, row_group: u64) -> Result<Cursor> {
        let (stripe, own, group) = (self.stripe()?, &self.scan.columns[column], row_group as usize);
        let has_row_nulls = own.id > 0 && stripe.column(0)?.stream(StreamKind::Present).is_some();
        Ok(Cursor {
            row_present: if has_row_nulls { stripe.streams(0, group)?.present()? } else { None },
            reader: ColumnReader::open(stripe, own, group)?,
            source: self.clone(),
            column,
            row: row_group * self.stride.unwrap_or(0),
        })
    }

    /// A cursor at the last index entry up to `row`. Without one that fits the streams, the caller steps there.
    fn seek(&self, column: usize, row: u64) -> Option<Cursor> {
        self.cursor(column, row / self.stride?).ok()
    }
}

impl ColumnSource for StripeSource {
    fn open(&self, column: usize, row: u64) -> Result<Box<dyn ColumnCursor>> {
        let mut cursor = self.seek(column, row).map_or_else(|| self.cursor(column, 0), Ok)?;
        cursor.step_to(row)?;
        Ok(Box::new(cursor))
    }

    fn place(&self) -> String {
        format!("stripe {}", self.number)
    }
}

pub struct Cursor {
    /// Whole rows can be NULL.
    row_present: Option<BitReader>,
    reader: ColumnReader,
    source: StripeSource,
    column: usize,
    row: u64,
}

impl Cursor {
    fn step_to(&mut self, row: u64) -> Result<()> {
        let count = row - std::mem::replace(&mut self.row, row);
        in_steps(count as usize, |step| self.reader.skip(count_present(&mut self.row_present, step)?))
    }
}

impl ColumnCursor for Cursor {
    fn read(&mut self, count: usize) -> Result<ArrayRef> {
        self.row += count as u64;
        self.reader.read(&read_present(&mut self.row_present, &Rows::dense(count, Room::for_rows(count)))?)
    }

    fn skip(&mut self, rows: usize) -> Result<()> {
        let target = self.row + rows as u64;
        // Seeking may decompress the current chunk again, which a short way does not repay.
        let is_far = |stride: u64| target - target % stride >= self.row + SKIP_ROWS as u64;
        if let Some(sought) =
            self.source.stride.is_some_and(is_far).then(|| self.source.seek(self.column, target)).flatten()
        {
            *self = sought;
        }
        self.step_to(target)
    }
}
