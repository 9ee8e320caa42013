//! Reading: a file divides into splits, a split has a cursor a column, and a cursor has a reader a leaf.

mod bodies;
mod chunk;
mod column;
mod facts;
mod leaf;
mod pages;
mod plan;
mod time;
mod values;
mod verify;

use std::sync::Arc;

use arrow_schema::{DataType, SchemaRef, TimeUnit};
use pilaster_encoding::parquet::bits::padded;
use pilaster_scan::inspection::{Detail, Inspection};
use pilaster_scan::layout::nanos_per_tick;
use pilaster_scan::verify::{RowsDone, Verification};
use pilaster_scan::{ByteSource, Error, Result, ScanRequest, Splits, TableReader, UserMetadata, WriterHints};

pub use chunk::Chunk;
pub use pages::PageReader;
pub use time::{AGREED_FROM_SECOND, JULIAN_DAY_OF_1970, int96_parts};
pub use values::decode_bound;

use crate::metadata::{Element, Footer, Physical};
use crate::order::Trust;
use crate::origin::{ARROW_SCHEMA, Clock, Origin, describes_storage};
use crate::schema::{ParquetSchema, Shape, shared_schema};

/// An open Parquet file.
pub struct ParquetReader {
    pub(crate) file: Arc<File>,
    hints: WriterHints,
}

/// What every reader of a file's chunks shares.
pub struct File {
    pub source: Arc<dyn ByteSource>,
    pub footer: Arc<Footer>,
    pub schema: Arc<ParquetSchema>,
    stored_schema_is_damaged: bool,
    pub origin: Origin,
    pub clock: Clock,
}

impl ParquetReader {
    /// Reads the footer.
    pub fn open(source: Arc<dyn ByteSource>, hints: &WriterHints) -> Result<Self> {
        let (footer, elements) = Footer::read(source.as_ref())?;
        Self::new(source, Arc::new(footer), elements, hints)
    }

    fn new(
        source: Arc<dyn ByteSource>,
        footer: Arc<Footer>,
        elements: Vec<Element>,
        hints: &WriterHints,
    ) -> Result<Self> {
        let (schema, stored_schema_is_damaged) = shared_schema(elements, footer.value(ARROW_SCHEMA))?;
        if let Some(group) = footer.row_groups.iter().find(|group| group.chunk_count() != schema.leaves.len()) {
            let (chunks, leaves) = (group.chunk_count(), schema.leaves.len());
            return Err(Error::corrupt(format!("a row group has {chunks} columns, but the schema has {leaves}")));
        }
        let origin = Origin::of(footer.created_by.as_deref());
        let clock = Clock::of(&footer, &schema.elements[0].name, &origin, hints);
        let file = Arc::new(File { source, footer, schema, stored_schema_is_damaged, origin, clock });
        Ok(Self { file, hints: hints.clone() })
    }
}

impl File {
    /// The footer's own total is not used, since some writers leave it at zero.
    pub fn row_count(&self) -> u64 {
        self.footer.row_groups.iter().map(|group| group.rows).sum()
    }

    pub fn trust(&self, leaf: usize) -> Trust {
        let (column, declared) = (&self.schema.leaves[leaf], self.footer.column_orders.get(leaf).copied());
        Trust::new(column.physical, column.order, declared, &self.origin)
    }

    fn chunk_fits_nanoseconds(&self, row_group: usize, leaf: usize, unit: TimeUnit) -> bool {
        /// Days from 1970, less a margin for the writer's zone.
        const FITTING_DAYS: u64 = 106_749;
        let fits = |bound: &[u8]| match bound.len() {
            12 => i64::from(i32::from_le_bytes(padded(bound, 8))).abs_diff(time::JULIAN_DAY_OF_1970) <= FITTING_DAYS,
            _ => i64::from_le_bytes(padded(bound, 0)).checked_mul(nanos_per_tick(unit)).is_some(),
        };
        self.footer.chunk(row_group, leaf).is_ok_and(|chunk| {
            chunk.statistics.nulls == Some(chunk.values)
                || self.trust(leaf).bounds(&chunk.statistics).is_some_and(|(min, max)| fits(min) && fits(max))
        })
    }
}

impl TableReader for ParquetReader {
    fn schema(&self) -> SchemaRef {
        self.file.schema.arrow.clone()
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.file.row_count())
    }

    fn metadata(&self) -> UserMetadata {
        let own = self.file.footer.key_values.iter().filter(|(key, _)| !describes_storage(key));
        own.map(|(key, value)| (key.clone(), value.to_vec())).collect()
    }

    fn splits(&self, request: &ScanRequest) -> Result<Splits> {
        plan::splits(&self.file, request)
    }

    fn inspect(&self, detail: Detail) -> Result<Inspection> {
        crate::inspect::inspect(&self.file, detail)
    }

    fn verify(&self, progress: RowsDone) -> Result<Verification> {
        verify::verify(&self.file, progress)
    }

    /// A string column can be read as binary, which gets at bytes that are not UTF-8.
    fn widened(&self, error: &Error) -> Option<Arc<dyn TableReader>> {
        let File { source, footer, schema, .. } = self.file.as_ref();
        let column = schema.columns.iter().find(|column| Some(column.field.name().as_str()) == error.column())?;
        let (&Shape::Leaf(leaf), DataType::Utf8, DataType::Binary) =
            (&column.shape, column.field.data_type(), error.wider_type()?)
        else {
            return None;
        };
        let mut elements = schema.elements.clone();
        elements[schema.leaves[leaf].element].annotation = None;
        Some(Arc::new(Self::new(source.clone(), footer.clone(), elements, &self.hints).ok()?))
    }

    fn timestamps_fit_nanoseconds(&self) -> bool {
        let file = &self.file;
        file.schema.leaves.iter().enumerate().all(|(number, leaf)| match (&leaf.data_type, leaf.physical) {
            (DataType::Timestamp(TimeUnit::Nanosecond, _), Physical::Int64) => true,
            (&DataType::Timestamp(unit, _), _) => {
                (0..file.footer.row_groups.len()).all(|group| file.chunk_fits_nanoseconds(group, number, unit))
            }
            _ => true,
        })
    }

    fn warnings(&self) -> Vec<String> {
        let damaged = "the Arrow schema in the footer is damaged, so types follow the Parquet schema alone";
        self.file.stored_schema_is_damaged.then(|| damaged.to_owned()).into_iter().collect()
    }
}
