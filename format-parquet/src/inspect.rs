//! Describes how a file is stored. Bounds are shown only where they can be believed.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_schema::DataType;
use pilaster_scan::calendar::Calendar;
use pilaster_scan::hive_type::type_text;
use pilaster_scan::inspection::*;
use pilaster_scan::layout::TimestampValues;
use pilaster_scan::{Result, spell};

use crate::metadata::{ChunkMeta, ColumnIndex, MAGIC, PageKind, Physical, read_offset_index};
use crate::origin::ARROW_SCHEMA;
use crate::read::{Chunk, File, PageReader, decode_bound};
use crate::schema::Node;

type Bounds<'a> = Option<(&'a [u8], &'a [u8])>;

pub fn inspect(file: &Arc<File>, detail: Detail) -> Result<Inspection> {
    let mut parts: Vec<Part> = (0..file.footer.row_groups.len()).map(|index| empty_part(file, index)).collect();
    let (mut columns, mut codecs) = (Vec::new(), Vec::new());
    for leaf in leaves(file) {
        let chunks = (0..parts.len()).map(|index| file.footer.chunk(index, leaf.number));
        let chunks = chunks.collect::<Result<Vec<_>>>().map_err(|error| error.in_column(&leaf.name))?;
        for (index, (chunk, part)) in chunks.iter().zip(&mut parts).enumerate() {
            part.offset = if leaf.number == 0 { chunk.start() } else { part.offset.min(chunk.start()) };
            part.bytes = part.bytes.saturating_add(chunk.compressed_bytes);
            add_once(&mut codecs, chunk.codec.to_string().to_lowercase());
            if detail >= Detail::Parts {
                let column = leaf.in_part(index, chunk, detail);
                part.columns
                    .push(column.map_err(|error| error.in_column(&leaf.name).at(format!("row group {index}")))?);
            }
        }
        columns.push(leaf.summary(&chunks));
    }
    let shown = |key: &str, value: &[u8]| match key {
        ARROW_SCHEMA => format!("({} bytes)", value.len()),
        _ => metadata_text(value),
    };
    let data = parts.iter().map(|part| part.bytes).fold(0, u64::saturating_add);
    let pages_and_indexes = file.footer.offset.saturating_sub(MAGIC.len() as u64);
    let (indexes, footer) = (pages_and_indexes.saturating_sub(data), file.source.size() - pages_and_indexes);
    Ok(Inspection {
        sections: Some(Sections { data, indexes, footer }),
        format: format!("Parquet {}", file.footer.version),
        writer: file.footer.created_by.clone(),
        codec: if codecs.is_empty() { "none".into() } else { codecs.join(", ") },
        rows: Some(file.row_count()),
        bytes: Some(file.source.size()),
        properties: properties(file),
        metadata: file.footer.key_values.iter().map(|(key, value)| (key.clone(), shown(key, value))).collect(),
        columns,
        part_name: "row group",
        parts,
    })
}

fn add_once(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn properties(file: &File) -> Vec<(String, String)> {
    let (leaves, clock) = (&file.schema.leaves, &file.clock);
    let has_dates = leaves.iter().any(|leaf| leaf.data_type == DataType::Date32);
    let has_int96 = leaves.iter().any(|leaf| leaf.physical == Physical::Int96);
    let name = |calendar| if calendar == Calendar::Hybrid { "hybrid" } else { "proleptic" }.to_owned();
    let facts = [
        ("footer bytes", Some((file.source.size() - file.footer.offset).to_string())),
        ("date calendar", has_dates.then(|| name(clock.dates))),
        ("INT96 calendar", has_int96.then(|| name(clock.int96))),
        ("INT96 time zone", clock.int96_zone.clone().filter(|_| has_int96)),
    ];
    facts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn empty_part(file: &File, index: usize) -> Part {
    let group = &file.footer.row_groups[index];
    let known = group.sorting.iter().take_while(|key| key.leaf < file.schema.leaves.len());
    let keys: Vec<String> = known
        .map(|key| {
            let direction = if key.descending { "desc" } else { "asc" };
            let nulls = if key.nulls_first { "first" } else { "last" };
            format!("{} {direction} nulls {nulls}", file.schema.path(key.leaf).join("."))
        })
        .collect();
    let sorted_by = (!keys.is_empty()).then(|| ("sorted by".to_owned(), keys.join(", ")));
    Part { rows: group.rows, properties: sorted_by.into_iter().collect(), ..Part::default() }
}

struct LeafView<'a> {
    file: &'a Arc<File>,
    number: usize,
    name: String,
    node: &'a Node,
}

fn leaves(file: &Arc<File>) -> Vec<LeafView<'_>> {
    let mut leaves = Vec::new();
    let mut add = |number, node| leaves.push(LeafView { file, number, name: file.schema.path(number).join("."), node });
    file.schema.columns.iter().for_each(|column| column.for_each_leaf(&mut add));
    leaves
}

impl LeafView<'_> {
    fn summary(&self, chunks: &[ChunkMeta]) -> Column {
        let mut column =
            Column { name: self.name.clone(), type_name: type_text(&self.node.field), ..Column::default() };
        for chunk in chunks {
            chunk.encodings.iter().for_each(|encoding| add_once(&mut column.encodings, encoding.to_string()));
            let indexes = [
                (chunk.column_index.is_some(), "page index"),
                (chunk.column_index.is_none() && chunk.offset_index.is_some(), "offset index"),
                (chunk.bloom_offset.is_some(), "bloom filter"),
            ];
            indexes
                .iter()
                .filter(|(there, _)| *there)
                .for_each(|(_, name)| add_once(&mut column.indexes, (*name).into()));
        }
        let total =
            |count: fn(&ChunkMeta) -> Option<u64>| chunks.iter().try_fold(0, |sum, c| count(c)?.checked_add(sum));
        let values = total(|chunk| chunk.values.checked_sub(chunk.statistics.nulls?));
        column.statistics = self.statistics(self.joint_bounds(chunks), values, total(|chunk| chunk.statistics.nulls));
        let physical = self.file.schema.leaves[self.number].physical;
        let values_in = |chunk: &ChunkMeta| chunk.values.saturating_sub(chunk.statistics.nulls.unwrap_or(0));
        let plain = |chunk: &ChunkMeta| match (physical, chunk.byte_array_bytes) {
            (Physical::Boolean, _) => Some(values_in(chunk).div_ceil(8)),
            (Physical::ByteArray, Some(lengths)) => values_in(chunk).checked_mul(4)?.checked_add(lengths),
            (Physical::ByteArray, None) => Some(values_in(chunk).checked_mul(4)?.max(chunk.uncompressed_bytes)),
            _ => values_in(chunk).checked_mul(physical.width()? as u64),
        };
        column.plain_bytes = chunks.iter().try_fold(0, |sum, chunk| plain(chunk)?.checked_add(sum));
        column.plain_is_lower_bound =
            physical == Physical::ByteArray && total(|chunk| chunk.byte_array_bytes).is_none();
        Column { bytes: total(|chunk| Some(chunk.compressed_bytes)), ..column }
    }

    fn joint_bounds<'c>(&self, chunks: &'c [ChunkMeta]) -> Bounds<'c> {
        let (trust, order) = (self.file.trust(self.number), self.file.schema.leaves[self.number].order?);
        let with_values =
            chunks.iter().filter(|chunk| chunk.values > 0 && chunk.statistics.nulls != Some(chunk.values));
        let bounds = with_values.map(|chunk| trust.bounds(&chunk.statistics)).collect::<Option<Vec<_>>>()?;
        let min = bounds.iter().map(|bounds| bounds.0).min_by(|a, b| order.compare(a, b));
        min.zip(bounds.iter().map(|bounds| bounds.1).max_by(|a, b| order.compare(a, b)))
    }

    fn statistics(&self, bounds: Bounds, values: Option<u64>, nulls: Option<u64>) -> Statistics {
        let (min, max) = bounds.map(|(min, max)| (self.spell(min), self.spell(max))).unwrap_or_default();
        Statistics { values, nulls, min, max, sum: None }
    }

    fn spell(&self, bound: &[u8]) -> Option<String> {
        let leaf = &self.file.schema.leaves[self.number];
        let decoded = || decode_bound(leaf, &self.file.clock, bound).ok();
        Some(match leaf.data_type {
            DataType::Utf8 => String::from_utf8_lossy(bound).into_owned(),
            DataType::Binary | DataType::FixedSizeBinary(_) => bound.iter().map(|byte| format!("{byte:02x}")).collect(),
            DataType::Date32 => {
                let days = decoded()?.as_primitive::<Date32Type>().value(0);
                spell::to_string(|out| spell::date(days.into(), out))
            }
            DataType::Timestamp(..) => {
                let (seconds, nanos) = TimestampValues::of(&decoded()?).ok()?.get(0);
                spell::to_string(|out| spell::timestamp(seconds, nanos, out))
            }
            _ => arrow_cast::display::array_value_to_string(&decoded()?, 0).ok()?,
        })
    }

    fn in_part(&self, row_group: usize, chunk: &ChunkMeta, detail: Detail) -> Result<Column> {
        let mut column = self.summary(std::slice::from_ref(chunk));
        if detail >= Detail::Pieces && chunk.values > 0 {
            column.pieces = pieces(Chunk::open(self.file, row_group, self.number)?)?;
        }
        if detail >= Detail::Indexes {
            column.index_entries = self.index_entries(chunk)?;
        }
        Ok(column)
    }

    fn index_entries(&self, chunk: &ChunkMeta) -> Result<Vec<IndexEntry>> {
        let Some(offsets) = chunk.offset_index.clone() else { return Ok(Vec::new()) };
        let source = &self.file.source;
        let pages = read_offset_index(&source.read(offsets)?).map_err(|fault| fault.in_the("offset index"))?;
        let read = |range| ColumnIndex::read(&source.read(range)?).map_err(|fault| fault.in_the("column index"));
        let described = chunk.column_index.clone().map(read).transpose()?.map(|index| index.pages).unwrap_or_default();
        let trust = self.file.trust(self.number);
        let entries = pages.iter().enumerate().map(|(number, page)| {
            let statistics = described.get(number).map(|page| {
                self.statistics(page.bounds.as_ref().and_then(|(min, max)| trust.ordered(min, max)), None, page.nulls)
            });
            IndexEntry { first_row: page.first_row, statistics: statistics.unwrap_or_default() }
        });
        Ok(entries.collect())
    }
}

fn pieces(chunk: Chunk) -> Result<Vec<Piece>> {
    let (mut reader, mut pieces) = (PageReader::new(Arc::new(chunk)), Vec::new());
    while let Some(page) = reader.next_header()? {
        let header = page.header;
        let unit = if header.kind == PageKind::Dictionary { "entries" } else { "values" };
        let crc = if header.crc.is_some() { ", CRC" } else { "" };
        let note = format!(
            "{}, {} {unit}, {} bytes uncompressed{crc}",
            header.encoding, header.values, header.uncompressed_bytes
        );
        pieces.push(Piece {
            kind: header.page_type().to_string(),
            offset: page.offset,
            bytes: page.body.end - page.offset,
            note,
        });
    }
    let Chunk { meta, file, .. } = reader.chunk.as_ref();
    let bloom = meta.bloom_offset.map(|offset| crate::bloom::extent(file.source.as_ref(), offset)).transpose()?;
    let others = [
        ("BLOOM_FILTER", bloom),
        ("COLUMN_INDEX", meta.column_index.clone()),
        ("OFFSET_INDEX", meta.offset_index.clone()),
    ];
    for (kind, range) in others.into_iter().filter_map(|(kind, range)| Some((kind, range?))) {
        pieces.push(Piece {
            kind: kind.into(),
            offset: range.start,
            bytes: range.end - range.start,
            note: String::new(),
        });
    }
    Ok(pieces)
}
