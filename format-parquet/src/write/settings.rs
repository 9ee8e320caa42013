//! The writer's options, checked and resolved.

use pilaster_encoding::codec::Codec;
use pilaster_encoding::effort::Effort;
use pilaster_scan::{Compat, Compression, Error, PartLimits, Projection, Result, WriteOptions};

use crate::metadata::{PageCodec, Physical};
use crate::schema::ParquetSchema;

const ROW_GROUP: PartLimits = PartLimits { rows: 1 << 20, bytes: 48 << 20 };
const FEW_ROWS: usize = 5000;
const PAGE_ROWS: usize = 1 << 16;

#[derive(Clone)]
pub struct Settings {
    /// Forms are compared as they are before compression, because the row group is too small to repay trials.
    pub is_hasty: bool,
    pub compat: Compat,
    pub limits: PartLimits,
    pub page_rows: usize,
    pub page_codec: PageCodec,
    codec: Option<Codec>,
    level: Option<i32>,
    /// For each leaf that gets a Bloom filter, its share of false positives.
    pub blooms: Vec<Option<f64>>,
}

impl Settings {
    pub fn new(schema: &ParquetSchema, options: &WriteOptions) -> Result<Self> {
        let (page_codec, codec) = choose_codec(options)?;
        if options.index_stride == Some(0) {
            return Err(Error::invalid_argument("a Parquet page must hold at least one row"));
        }
        Ok(Self {
            is_hasty: false,
            compat: options.compat,
            limits: ROW_GROUP.overridden_by(options),
            page_rows: options.index_stride.unwrap_or(PAGE_ROWS),
            page_codec,
            codec,
            level: options.checked_level(codec)?,
            blooms: bloom_leaves(schema, options)?,
        })
    }

    pub fn for_rows(&self, rows: usize) -> Self {
        Self { is_hasty: rows < FEW_ROWS, ..self.clone() }
    }

    /// True if the codec gains from skewed bytes, not only from repeats.
    pub fn codes_entropy(&self) -> bool {
        matches!(self.codec, Some(Codec::Zstd | Codec::Gzip | Codec::Brotli))
    }

    /// True if the effort makes a difference.
    pub fn chooses_effort(&self) -> bool {
        self.codec == Some(Codec::Zstd) && self.level.is_none()
    }

    pub fn compress(&self, effort: Effort, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match self.codec {
            None => out.extend_from_slice(input),
            Some(_) if self.chooses_effort() => effort.compress(input, out)?,
            Some(codec) => codec.compress(self.level.unwrap_or(codec.default_level()), input, out)?,
        }
        Ok(())
    }
}

fn choose_codec(options: &WriteOptions) -> Result<(PageCodec, Option<Codec>)> {
    let usual = if options.compat == Compat::Legacy { Compression::Snappy } else { Compression::Zstd };
    Ok(match options.compression.unwrap_or(usual) {
        newer @ (Compression::Zstd | Compression::Lz4 | Compression::Brotli) if options.compat == Compat::Legacy => {
            return Err(Error::invalid_argument(format!("the readers of --compat legacy lack {newer}"))
                .with_help("choose none, snappy or gzip, or another --compat"));
        }
        Compression::None => (PageCodec::UNCOMPRESSED, None),
        Compression::Snappy => (PageCodec::SNAPPY, Some(Codec::Snappy)),
        Compression::Zlib | Compression::Gzip => (PageCodec::GZIP, Some(Codec::Gzip)),
        Compression::Lz4 => (PageCodec::LZ4_RAW, Some(Codec::Lz4)),
        Compression::Zstd => (PageCodec::ZSTD, Some(Codec::Zstd)),
        Compression::Brotli => (PageCodec::BROTLI, Some(Codec::Brotli)),
        other @ (Compression::Lzo | Compression::Bzip2) => {
            return Err(Error::unsupported(format!("Parquet cannot be written with {other}"))
                .with_help("choose none, zstd, snappy, gzip, lz4 or brotli"));
        }
    })
}

fn bloom_leaves(schema: &ParquetSchema, options: &WriteOptions) -> Result<Vec<Option<f64>>> {
    let (share, mut blooms) = (options.checked_false_positives()?, vec![None; schema.leaves.len()]);
    for name in &options.bloom_columns {
        let mut leaves = Vec::new();
        for column in schema.project(&Projection::of_names(&schema.arrow, &[name])?) {
            column.for_each_leaf(&mut |leaf, _| leaves.push(leaf));
        }
        leaves.retain(|&leaf| schema.leaves[leaf].physical != Physical::Boolean);
        if leaves.is_empty() {
            return Err(Error::unsupported("Parquet has no Bloom filters for booleans").in_column(name));
        }
        leaves.into_iter().for_each(|leaf| blooms[leaf] = Some(share));
    }
    Ok(blooms)
}
