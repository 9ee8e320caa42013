//! Takes row groups from another file without decoding them.

use std::ops::Range;

use arrow_schema::{DataType, SchemaRef};
use pilaster_scan::calendar::Calendar;
use pilaster_scan::hive_type::schema_text;
use pilaster_scan::{Compat, Result, WriteOptions};

use super::chunk::{EncodedChunk, is_early};
use super::{EncodedRowGroup, RowGroupAppender, RowGroupEncoder, writer_of};
use crate::ParquetReader;
use crate::metadata::{ChunkMeta, ColumnOrder, Element, Physical, Statistics, read_offset_index};
use crate::read::File;
use crate::schema::{Leaf, Mapped, ParquetSchema, StoredSchema, map_schema};

/// A row group of another file that can be copied as it is.
pub struct StoredRowGroup {
    /// Its chunks without their bytes. Offsets count from the start of `bytes`.
    pub(super) described: EncodedRowGroup,
    bytes: Range<u64>,
}

impl StoredRowGroup {
    #[doc(hidden)]
    pub fn rows(&self) -> u64 {
        self.described.rows
    }

    /// Where it lies in its file.
    pub fn bytes(&self) -> Range<u64> {
        self.bytes.clone()
    }
}

/// A [`writer`](super::writer) that stores decimals and timestamps in the physical types that `model` has for them.
pub fn writer_like(
    schema: SchemaRef,
    options: &WriteOptions,
    model: &ParquetReader,
) -> Result<(RowGroupEncoder, RowGroupAppender)> {
    let (Mapped { schema, stored, .. }, theirs) = (map_schema(&schema, options)?, &model.file.schema);
    let mut elements = schema.elements;
    for (ours, leaf) in schema.leaves.iter().zip(&theirs.leaves).filter(|(a, b)| a.data_type == b.data_type) {
        let can_be_written = match (&leaf.data_type, leaf.physical) {
            (DataType::Decimal128(..=9, _), Physical::Int32) => true,
            (DataType::Decimal128(..=18, _), Physical::Int64 | Physical::Fixed(..=8)) => true,
            (DataType::Decimal128(..), Physical::Fixed(9..=16)) => true,
            (DataType::Timestamp(..), Physical::Int64) => options.compat > Compat::Legacy,
            _ => false,
        };
        if can_be_written {
            let (element, model) = (&mut elements[ours.element], &theirs.elements[leaf.element]);
            (element.physical, element.annotation) = (model.physical, model.annotation.clone());
        }
    }
    let mut scratch = Vec::new();
    let decoded = stored.as_ref().and_then(|stored| StoredSchema::decode(stored.as_bytes(), &mut scratch));
    let schema = ParquetSchema::new(elements, decoded)?;
    writer_of(Mapped { schema, stored, warnings: Vec::new() }, options)
}

impl RowGroupAppender {
    /// All row groups of `file`, if they would read the same in this one.
    pub fn copyable(&self, file: &ParquetReader) -> Result<Option<Vec<StoredRowGroup>>> {
        let (file, origin) = (&file.file, &file.file.origin);
        // Readers work around these faults by the writer's name, which the copy will not have.
        let has_faults = origin.has_corrupt_byte_bounds() || origin.understates_chunks() || origin.always_compresses();
        let shape = |element: &Element| (element.physical, element.repetition, element.children);
        let fits = schema_text(&file.schema.arrow) == schema_text(&self.schema.arrow)
            && file.schema.elements[1..].iter().map(shape).eq(self.schema.elements[1..].iter().map(shape))
            && file.schema.leaves.iter().zip(&self.schema.leaves).all(|(a, b)| a.data_type == b.data_type);
        if has_faults || !fits {
            return Ok(None);
        }
        (0..file.footer.row_groups.len()).map(|group| self.stored_row_group(file, group)).collect()
    }

    fn stored_row_group(&self, file: &File, group: usize) -> Result<Option<StoredRowGroup>> {
        let metas = (0..file.schema.leaves.len()).map(|leaf| file.footer.chunk(group, leaf));
        let metas: Vec<ChunkMeta> = metas.collect::<Result<_>>()?;
        let start = metas.iter().map(ChunkMeta::start).min().unwrap_or(0);
        let end = metas.iter().map(|meta| meta.start().saturating_add(meta.compressed_bytes)).max().unwrap_or(0);
        let used = metas.iter().fold(0, |sum, meta| meta.compressed_bytes.saturating_add(sum));
        if end > file.footer.offset || (end - start) / 2 > used {
            return Ok(None);
        }
        let chunks = metas.into_iter().enumerate().map(|(leaf, meta)| self.stored_chunk(file, leaf, meta, start));
        let rows = file.footer.row_groups[group].rows;
        let stored = |chunks| StoredRowGroup { described: EncodedRowGroup { rows, chunks }, bytes: start..end };
        Ok(chunks.collect::<Result<Option<Vec<_>>>>()?.map(stored))
    }

    fn stored_chunk(
        &self,
        file: &File,
        number: usize,
        mut meta: ChunkMeta,
        start: u64,
    ) -> Result<Option<EncodedChunk>> {
        let leaf = &file.schema.leaves[number];
        let is_ordered = file.footer.column_orders.get(number) == Some(&ColumnOrder::TypeDefined);
        if !is_ordered {
            meta.statistics = Statistics { nulls: meta.statistics.nulls, ..Statistics::default() };
        }
        let has_times = matches!(leaf.data_type, DataType::Date32 | DataType::Timestamp(..));
        let has_early_times = has_times
            && meta.statistics.nulls != Some(meta.values)
            && (leaf.physical == Physical::Int96 || meta.statistics.min.as_ref().is_none_or(|min| is_early(leaf, min)));
        let bloom_filter = meta.bloom_offset.zip(meta.bloom_bytes).map(|(at, bytes)| at..at.saturating_add(bytes));
        if meta.file_path.is_some()
            || meta.data_offset < meta.start()
            || meta.bloom_offset.is_some() && bloom_filter.is_none()
            || !self.keeps_times(file, leaf, has_early_times)
        {
            return Ok(None);
        }
        let read = |range: Option<Range<u64>>| range.map(|range| file.source.read(range).map(Vec::from)).transpose();
        let offset_index = read(meta.offset_index.take())?.and_then(|index| read_offset_index(&index).ok());
        let mut pages = offset_index.filter(|pages| pages.iter().all(|page| page.offset >= start)).unwrap_or_default();
        pages.iter_mut().for_each(|page| page.offset -= start);
        let column_index = read(meta.column_index.take().filter(|_| is_ordered && !pages.is_empty()))?;
        meta.dictionary_offset =
            Some(meta.start()).filter(|&first| first < meta.data_offset).map(|first| first - start);
        meta.data_offset -= start;
        let bloom_filter = read(bloom_filter)?;
        Ok(Some(EncodedChunk { bytes: Vec::new(), meta, pages, column_index, bloom_filter, has_early_times }))
    }

    /// True if this file's footer will give a leaf's dates and times the meaning that they have in `file`.
    fn keeps_times(&self, file: &File, leaf: &Leaf, has_early_times: bool) -> bool {
        let (clock, is_utc) = (&file.clock, |zone: &Option<String>| zone.as_deref().is_none_or(|zone| zone == "UTC"));
        let ours = if self.compat == Compat::Legacy { Calendar::Hybrid } else { Calendar::Proleptic };
        match (&leaf.data_type, leaf.physical) {
            (_, Physical::Int96) if !is_utc(&clock.int96_zone) => false,
            _ if !has_early_times => true,
            (DataType::Date32, _) => clock.dates == ours,
            (_, Physical::Int96) => {
                clock.int96 == ours && (ours == Calendar::Proleptic || is_utc(&clock.calendar_zone))
            }
            _ => clock.instants == ours && ours == Calendar::Proleptic,
        }
    }
}
