//! Writing: a stripe's columns are encoded in parallel, a row group at a time, and the stripe is then appended.

mod bloom;
mod column;
mod copy;
mod decimal;
mod file;
mod nested;
mod number;
mod statistics;
mod stream;
mod string;
mod stripe;
mod timestamp;

use std::sync::Arc;

use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use pilaster_encoding::codec::Codec;
use pilaster_scan::calendar::Calendar;
use pilaster_scan::types::{hive_field, map_columns, map_leaves};
use pilaster_scan::{Compat, Compression, Error, PartLimits, Result, WriteOptions};

pub use self::copy::StoredStripe;
pub use self::file::StripeAppender;
pub(crate) use self::statistics::decimal_text;
pub use self::stripe::{EncodedStripe, StripeEncoder};
use crate::compression::{DEFAULT_BLOCK_BYTES, Framing};
use crate::schema::Column;

const DEFAULT_STRIDE: usize = 10_000;
const DEFAULT_LIMITS: PartLimits = PartLimits { rows: 1 << 24, bytes: 64 << 20 };
/// Keeps a stripe's dictionaries within the 2 GiB that readers can hold in one array.
const MOST_STRIPE_BYTES: usize = 1 << 30;

/// The two halves of a writer for rows of `schema`. Types that ORC lacks are widened, or refused by name.
pub fn writer(schema: &Schema, options: &WriteOptions) -> Result<(StripeEncoder, StripeAppender)> {
    let settings = Arc::new(Settings::new(schema, options)?);
    Ok((StripeEncoder::new(settings.clone()), StripeAppender::new(settings, options.metadata.clone())))
}

struct Settings {
    schema: SchemaRef,
    root: Column,
    framing: Framing,
    /// The user's level. Without one, each stream gets the effort that pays for its kind.
    level: Option<i32>,
    is_legacy: bool,
    /// Rows in a row group, or zero for no index.
    stride: usize,
    limits: PartLimits,
    bloom_ids: Vec<usize>,
    bloom_false_positives: f64,
}

impl Settings {
    fn new(schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let is_legacy = options.compat == Compat::Legacy;
        let fields: Fields = schema.fields().iter().map(hive_field).collect::<Result<_>>()?;
        // Older Hive has no type for instants, so they become wall clocks in UTC.
        let for_old_readers = |leaf: &DataType| match leaf {
            DataType::Timestamp(unit, _) if is_legacy => DataType::Timestamp(*unit, None),
            other => other.clone(),
        };
        let schema = Arc::new(map_columns(&Schema::new(fields), |data_type| map_leaves(data_type, &for_old_readers)));
        let root = Column::from_fields(schema.fields())?;
        let codec = codec(options)?;
        let stride = options.index_stride.unwrap_or(DEFAULT_STRIDE).min(i32::MAX as usize);
        if stride == 0 && !options.bloom_columns.is_empty() {
            return Err(Error::invalid_argument("Bloom filters are part of the row index, so the stride cannot be 0"));
        }
        let limits = DEFAULT_LIMITS.overridden_by(options);
        if limits.bytes > MOST_STRIPE_BYTES {
            return Err(Error::invalid_argument("a stripe may be at most 1G"));
        }
        Ok(Self {
            framing: Framing { codec, block_bytes: DEFAULT_BLOCK_BYTES },
            level: options.checked_level(codec)?,
            bloom_ids: bloom::column_ids(&root, &options.bloom_columns)?,
            bloom_false_positives: options.checked_false_positives()?,
            schema,
            root,
            is_legacy,
            stride,
            limits,
        })
    }

    /// With no index, rows are still encoded in groups that fit the cache.
    fn group_rows(&self) -> usize {
        if self.stride == 0 { DEFAULT_STRIDE } else { self.stride }
    }

    /// Readers that predate the footer's calendar take every date as hybrid.
    fn calendar(&self) -> Calendar {
        if self.is_legacy { Calendar::Hybrid } else { Calendar::Proleptic }
    }
}

fn codec(options: &WriteOptions) -> Result<Option<Codec>> {
    let is_legacy = options.compat == Compat::Legacy;
    Ok(Some(match options.compression.unwrap_or(if is_legacy { Compression::Zlib } else { Compression::Zstd }) {
        Compression::None => return Ok(None),
        Compression::Zlib | Compression::Gzip => Codec::Deflate,
        Compression::Snappy => Codec::Snappy,
        Compression::Lz4 => Codec::Lz4,
        newer @ (Compression::Zstd | Compression::Brotli) if is_legacy => {
            return Err(Error::invalid_argument(format!("the readers of --compat legacy do not know {newer}"))
                .with_help("choose zlib, snappy, lz4 or none"));
        }
        Compression::Zstd => Codec::Zstd,
        Compression::Brotli => Codec::Brotli,
        other @ (Compression::Lzo | Compression::Bzip2) => {
            return Err(Error::unsupported(format!("ORC cannot be written with {other}"))
                .with_help("choose zstd, zlib, snappy, lz4, brotli or none"));
        }
    }))
}
