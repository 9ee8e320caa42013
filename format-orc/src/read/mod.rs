//! Reading: the tail once, then each split's streams as its rows are asked for.

mod column;
mod decimal;
mod facts;
mod inspect;
mod nested;
mod runs;
mod split;
pub(crate) mod stored;
mod stream;
mod string;
mod stripe;
mod tail;
mod timestamp;
mod trust;
mod verify;

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use bytes::Bytes;
use pilaster_scan::calendar::Calendar;
use pilaster_scan::inspection::{Detail, Inspection};
use pilaster_scan::limits;
use pilaster_scan::pushdown::ScanPlan;
use pilaster_scan::types::with_type;
use pilaster_scan::verify::{RowsDone, Verification};
use pilaster_scan::zone::Zone;
use pilaster_scan::{ByteSource, Error, Result, ScanRequest, Splits, TableReader, UserMetadata, WriterHints};

use self::tail::{JAVA, Tail};
use self::trust::Trust;
use crate::proto::{self, TypeKind};
use crate::schema::Column;

/// Metadata that describes a file's stripes or its writer, and so does not hold for a copy.
const STORAGE_KEY_PREFIXES: [&str; 4] = ["hive.acid.", "org.apache.spark.version", "presto", "trino"];

/// An open ORC file. Its rows come through [`TableReader`].
pub struct OrcReader {
    file: Arc<OrcFile>,
    root: Column,
    schema: SchemaRef,
}

/// What all splits of a file share.
struct OrcFile {
    source: Arc<dyn ByteSource>,
    tail: Tail,
    rows: u64,
    calendar: Calendar,
    trust: Trust,
    zone_hint: Option<String>,
}

impl OrcFile {
    fn read_plain(&self, range: Range<u64>) -> Result<Bytes> {
        self.tail.framing.decompress(self.source.read(range)?)
    }

    /// The footer or index in `range`, which `what` names.
    fn read_message<M: prost::Message + Default>(&self, range: Range<u64>, what: &str) -> Result<M> {
        limits::METADATA_BYTES.check(what, (range.end - range.start) as usize)?;
        proto::decode(self.tail.framing.decompress_metadata(self.source.read(range)?, what)?, what)
    }

    /// The statistics of all stripes.
    fn read_metadata<M: prost::Message + Default>(&self) -> Result<M> {
        let (end, length) = (self.tail.footer_offset, self.tail.postscript.metadata_length());
        self.read_message(end.saturating_sub(length)..end, "the list of stripe statistics")
    }
}

impl OrcReader {
    /// Reads the tail. A source of no bytes has no columns and no rows.
    pub fn open(source: Arc<dyn ByteSource>, hints: &WriterHints) -> Result<Self> {
        hints.zone.as_deref().map(Zone::named).transpose()?;
        let tail = Tail::read(source.as_ref())?;
        let root = Column::from_types(&tail.footer.types, &|id| unbounded_decimal(&tail, id))?;
        let (rows, calendar) = (tail.row_count(), tail.calendar(hints.calendar));
        let file =
            OrcFile { source, rows, calendar, trust: Trust::new(&tail, calendar), zone_hint: hints.zone.clone(), tail };
        Ok(Self::with_columns(Arc::new(file), root))
    }

    fn with_columns(file: Arc<OrcFile>, root: Column) -> Self {
        let fields: Fields = root.top_level().iter().map(|column| column.field.clone()).collect();
        Self { file, root, schema: Arc::new(Schema::new(fields)) }
    }

    /// Without its key, an encrypted column would read as a masked copy, and nothing would show it.
    fn refuse_encrypted(&self, column: &Column) -> Result<()> {
        let Some(encryption) = &self.file.tail.footer.encryption else { return Ok(()) };
        let ids: Vec<usize> = column.flattened().iter().map(|column| column.id).chain([0]).collect();
        if encryption.variants.iter().any(|variant| ids.contains(&(variant.root() as usize))) {
            return Err(Error::unsupported("the column is encrypted, and ORC column encryption is not supported")
                .in_column(column.field.name())
                .with_help("choose the other columns with --columns"));
        }
        Ok(())
    }
}

/// Hive 0.11's decimals have no precision. Later Hive reads them as decimal(38,18); large values get fewer places.
fn unbounded_decimal(tail: &Tail, id: usize) -> DataType {
    let whole_digits = |bound: &str| bound.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count();
    let bounds = tail.statistics(id).and_then(|statistics| statistics.decimal_statistics);
    let whole = bounds.map_or(0, |bounds| whole_digits(bounds.minimum()).max(whole_digits(bounds.maximum())));
    DataType::Decimal128(38, 38_usize.saturating_sub(whole).min(18) as i8)
}

impl TableReader for OrcReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.file.rows)
    }

    fn metadata(&self) -> UserMetadata {
        let pairs = self.file.tail.footer.metadata.iter();
        let own = pairs.filter(|pair| !STORAGE_KEY_PREFIXES.iter().any(|prefix| pair.key().starts_with(prefix)));
        own.map(|pair| (pair.key().to_owned(), pair.value().to_vec())).collect()
    }

    fn splits(&self, request: &ScanRequest) -> Result<Splits> {
        let (all, plan) = (self.root.top_level(), ScanPlan::new(request, &self.schema, self.row_count())?);
        let chosen = plan.projection.children(all.len());
        let columns: Vec<Column> = chosen.into_iter().map(|(position, inner)| all[position].pruned(inner)).collect();
        columns.iter().try_for_each(|column| self.refuse_encrypted(column))?;
        let rows = request.rows.clone().unwrap_or_else(|| (0..u64::MAX).into());
        Ok(split::splits(&self.file, columns, plan, rows))
    }

    fn inspect(&self, detail: Detail) -> Result<Inspection> {
        inspect::inspect(&self.file, &self.root, detail)
    }

    fn verify(&self, progress: RowsDone) -> Result<Verification> {
        verify::verify(self, progress)
    }

    /// A string column can be read as binary, which gets at bytes that are not UTF-8.
    fn widened(&self, error: &Error) -> Option<Arc<dyn TableReader>> {
        let mut root = self.root.clone();
        let column = root.children.iter_mut().find(|column| Some(column.field.name().as_str()) == error.column())?;
        if (column.field.data_type(), error.wider_type()?) != (&DataType::Utf8, &DataType::Binary) {
            return None;
        }
        column.field = with_type(&column.field, DataType::Binary);
        Some(Arc::new(Self::with_columns(self.file.clone(), root)))
    }

    fn timestamps_fit_nanoseconds(&self) -> bool {
        // A year inside the true limits, which outweighs any writer's confusion over zones.
        const MOST_MILLIS: u64 = 9_190_000_000_000;
        let tail = &self.file.tail;
        let fits = |column: &&Column| {
            tail.statistics(column.id).is_some_and(|statistics| {
                let bounds = statistics.timestamp_statistics.unwrap_or_default();
                let bounds = [bounds.minimum_utc.or(bounds.minimum), bounds.maximum_utc.or(bounds.maximum)];
                statistics.number_of_values == Some(0)
                    || bounds.iter().all(|bound| bound.is_some_and(|millis| millis.unsigned_abs() < MOST_MILLIS))
            })
        };
        let maxima_are_right = tail.footer.writer() != JAVA || tail.postscript.writer_version() > 0;
        let is_timestamp = |column: &&Column| matches!(column.kind, TypeKind::Timestamp | TypeKind::TimestampInstant);
        maxima_are_right && self.root.flattened().into_iter().filter(is_timestamp).all(|column| fits(&column))
    }
}
