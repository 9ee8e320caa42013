//! Puts encoded row groups into a file, and ends it with the page index and the footer.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pilaster_scan::{Compat, Error, PartAppender, Projection, Result, WriteOptions};

use super::chunk::EncodedChunk;
use super::{EncodedRowGroup, StoredRowGroup};
use crate::metadata::{ChunkMeta, MAGIC, SortingColumn, write_offset_index};
use crate::origin::*;
use crate::schema::{ParquetSchema, Shape};
use crate::thrift::{Writer, write_struct};

/// parquet-mr ignores the statistics of a writer that it cannot parse in this form.
const CREATED_BY: &str = concat!("pilaster version ", env!("CARGO_PKG_VERSION"), " (build release)");

/// Spark refuses early dates unless a version key tells it their calendar. This version is the first that is
/// proleptic in every type.
const PROLEPTIC_KEYS: [(&str, &str); 2] = [(SPARK_VERSION, "3.1.0"), (HIVE_PROLEPTIC, "true")];
const HYBRID_KEYS: [(&str, &str); 5] = [
    (SPARK_VERSION, "3.1.0"),
    (SPARK_HYBRID, ""),
    (SPARK_HYBRID_INT96, ""),
    (SPARK_ZONE, "UTC"),
    (HIVE_PROLEPTIC, "false"),
];

/// Puts encoded row groups into a file in order, and ends it with the indexes and the footer.
#[derive(Clone)]
pub struct RowGroupAppender {
    pub(super) schema: Arc<ParquetSchema>,
    pub(super) compat: Compat,
    sorting: Vec<SortingColumn>,
    key_values: Vec<(String, String)>,
    warnings: Vec<String>,
    position: u64,
    row_groups: Vec<WrittenRowGroup>,
    /// The indexes of all chunks so far. Until the end, their ranges in the metadata count from the start of these.
    column_indexes: Vec<u8>,
    offset_indexes: Vec<u8>,
    has_early_times: bool,
}

#[derive(Clone)]
struct WrittenRowGroup {
    rows: u64,
    chunks: Vec<ChunkMeta>,
}

fn appended(to: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Range<u64> {
    let start = to.len() as u64;
    write(to);
    start..to.len() as u64
}

impl RowGroupAppender {
    pub(super) fn new(
        schema: Arc<ParquetSchema>,
        stored_schema: Option<String>,
        mut warnings: Vec<String>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let mut key_values = Vec::new();
        for (key, value) in options.metadata.iter().filter(|(key, _)| !is_reserved(key)) {
            let text = String::from_utf8(value.clone()).unwrap_or_else(|_| {
                warnings.push(format!("Parquet metadata is text, so the binary value of `{key}` is stored in Base64"));
                BASE64_STANDARD.encode(value)
            });
            key_values.push((key.clone(), text));
        }
        for (key, _) in options.metadata.iter().filter(|(key, _)| is_reserved(key)) {
            warnings.push(format!("the metadata key `{key}` is left out, since it would change how the file is read"));
        }
        key_values.extend(stored_schema.map(|value| (ARROW_SCHEMA.to_owned(), value)));
        Ok(Self {
            sorting: sorting_columns(&schema, options)?,
            schema,
            compat: options.compat,
            key_values,
            warnings,
            position: 0,
            row_groups: Vec::new(),
            column_indexes: Vec::new(),
            offset_indexes: Vec::new(),
            has_early_times: false,
        })
    }

    /// Writes `bytes`, after the magic if they are the first, and returns their offset.
    fn put(&mut self, bytes: &[u8], out: &mut dyn Write) -> Result<u64> {
        if self.position == 0 {
            out.write_all(MAGIC)?;
            self.position = MAGIC.len() as u64;
        }
        out.write_all(bytes)?;
        self.position += bytes.len() as u64;
        Ok(self.position - bytes.len() as u64)
    }

    /// Notes the indexes of a chunk whose offsets count from `start`.
    fn index_chunk(&mut self, chunk: &mut EncodedChunk, start: u64) {
        let meta = &mut chunk.meta;
        meta.data_offset += start;
        meta.dictionary_offset = meta.dictionary_offset.map(|offset| offset + start);
        chunk.pages.iter_mut().for_each(|page| page.offset += start);
        meta.offset_index = (!chunk.pages.is_empty())
            .then(|| appended(&mut self.offset_indexes, |out| write_offset_index(&chunk.pages, out)));
        meta.column_index =
            chunk.column_index.take().map(|index| appended(&mut self.column_indexes, |out| out.extend(index)));
        self.has_early_times |= chunk.has_early_times;
    }

    fn put_bloom_filters(&mut self, part: &mut EncodedRowGroup, out: &mut dyn Write) -> Result<()> {
        for chunk in &mut part.chunks {
            if let Some(filter) = &chunk.bloom_filter {
                (chunk.meta.bloom_offset, chunk.meta.bloom_bytes) =
                    (Some(self.put(filter, out)?), Some(filter.len() as u64));
            }
        }
        Ok(())
    }

    fn record(&mut self, part: EncodedRowGroup) {
        let chunks = part.chunks.into_iter().map(|chunk| chunk.meta).collect();
        self.row_groups.push(WrittenRowGroup { rows: part.rows, chunks });
    }

    /// Makes room for a row group of another file. The caller must write its [`StoredRowGroup::bytes`] to `out` next.
    pub fn append_stored(&mut self, stored: &StoredRowGroup, out: &mut dyn Write) -> Result<()> {
        let mut part = stored.described.clone();
        self.put_bloom_filters(&mut part, out)?;
        let start = self.put(&[], out)?;
        part.chunks.iter_mut().for_each(|chunk| self.index_chunk(chunk, start));
        self.position += stored.bytes().end - stored.bytes().start;
        self.record(part);
        Ok(())
    }

    fn write_footer(&self, writer: &mut Writer) {
        let calendar: &[_] = if self.compat == Compat::Legacy { &HYBRID_KEYS } else { &PROLEPTIC_KEYS };
        let own = self.key_values.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let key_values: Vec<_> = own.chain(calendar.iter().copied().filter(|_| self.has_early_times)).collect();
        let paths: Vec<_> = (0..self.schema.leaves.len()).map(|leaf| self.schema.path(leaf)).collect();
        writer.i32(1, 1);
        writer.structs(2, &self.schema.elements, |element, writer| element.write(writer));
        writer.i64(3, self.row_groups.iter().map(|group| group.rows).sum::<u64>());
        writer.structs(4, &self.row_groups, |group, writer| self.write_row_group(group, &paths, writer));
        if !key_values.is_empty() {
            writer.structs(5, &key_values, |(key, value), writer| {
                writer.binary(1, key.as_bytes());
                writer.binary(2, value.as_bytes());
            });
        }
        writer.binary(6, CREATED_BY.as_bytes());
        // Every column has the order of its type.
        writer.structs(7, &self.schema.leaves, |_, order| order.structure(1, |_| {}));
    }

    fn write_row_group(&self, group: &WrittenRowGroup, paths: &[Vec<&str>], writer: &mut Writer) {
        let chunks: Vec<_> = group.chunks.iter().zip(&self.schema.leaves).zip(paths).collect();
        writer.structs(1, &chunks, |((chunk, leaf), path), writer| chunk.write(leaf.physical, path, writer));
        writer.i64(2, group.chunks.iter().map(|chunk| chunk.uncompressed_bytes).sum::<u64>());
        writer.i64(3, group.rows);
        if !self.sorting.is_empty() {
            writer.structs(4, &self.sorting, SortingColumn::write);
        }
        writer.i64(5, group.chunks.first().map(ChunkMeta::start));
        writer.i64(6, group.chunks.iter().map(|chunk| chunk.compressed_bytes).sum::<u64>());
    }
}

/// Only leaves can be named, and the keys after one that cannot say nothing alone.
fn sorting_columns(schema: &ParquetSchema, options: &WriteOptions) -> Result<Vec<SortingColumn>> {
    let mut sorting = Vec::new();
    for key in &options.sorted_by {
        let column = schema.project(&Projection::of_names(&schema.arrow, &[&key.column])?);
        let Some(&Shape::Leaf(leaf)) = column.first().map(|node| &node.shape) else { break };
        sorting.push(SortingColumn { leaf, descending: key.descending, nulls_first: !key.descending });
    }
    Ok(sorting)
}

impl PartAppender for RowGroupAppender {
    type Part = EncodedRowGroup;

    fn append(&mut self, mut part: EncodedRowGroup, out: &mut dyn Write) -> Result<()> {
        for chunk in &mut part.chunks {
            let start = self.put(&[], out)?;
            chunk.bytes.iter().try_for_each(|piece| self.put(piece, out).map(drop))?;
            self.index_chunk(chunk, start);
        }
        // Filters follow their row group, so that they need not be held until the end.
        self.put_bloom_filters(&mut part, out)?;
        self.record(part);
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<()> {
        let indexes = [std::mem::take(&mut self.column_indexes), std::mem::take(&mut self.offset_indexes)];
        let starts = [self.put(&indexes[0], out)?, self.put(&indexes[1], out)?];
        for chunk in self.row_groups.iter_mut().flat_map(|group| &mut group.chunks) {
            for (range, start) in [&mut chunk.column_index, &mut chunk.offset_index].into_iter().zip(starts) {
                *range = range.take().map(|range| range.start + start..range.end + start);
            }
        }
        let mut footer = Vec::new();
        write_struct(&mut footer, |writer| self.write_footer(writer));
        let too_long = |_| Error::unsupported("the footer would pass 2 GiB").with_help("write larger row groups");
        footer.extend(i32::try_from(footer.len()).map_err(too_long)?.to_le_bytes());
        footer.extend(MAGIC);
        self.put(&footer, out).map(drop)
    }

    fn warnings(&self) -> Vec<String> {
        let hybrid = "early dates are stored in Hive's hybrid calendar; readers other than Hive, Spark and Pilaster \
                      show those before 1582-10-15 some days off";
        let hybrid = (self.has_early_times && self.compat == Compat::Legacy).then(|| hybrid.to_owned());
        self.warnings.iter().cloned().chain(hybrid).collect()
    }
}
