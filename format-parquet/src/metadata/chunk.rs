//! What the footer says of one column chunk.

use std::ops::Range;

use super::{Encoding, PageCodec, PageType, Physical};
use crate::thrift::*;

/// Bounds are plain values without a length prefix.
#[derive(Debug, Clone, Default)]
pub struct Statistics {
    pub min: Option<Vec<u8>>,
    pub max: Option<Vec<u8>>,
    /// Both bounds are values of the column, not shortened ones.
    pub exact: bool,
    /// The deprecated bounds, found by comparing as signed whatever the type.
    pub signed_min: Option<Vec<u8>>,
    pub signed_max: Option<Vec<u8>>,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
}

impl Statistics {
    fn read(reader: &mut Reader) -> Parsed<Self> {
        let (mut statistics, mut exact_bounds) = (Self::default(), 0);
        reader.fields(|reader, field| {
            match field {
                (1, BINARY) => statistics.signed_max = Some(reader.binary()?.to_vec()),
                (2, BINARY) => statistics.signed_min = Some(reader.binary()?.to_vec()),
                (3, I64) => statistics.nulls = reader.optional_int()?,
                (5, BINARY) => statistics.max = Some(reader.binary()?.to_vec()),
                (6, BINARY) => statistics.min = Some(reader.binary()?.to_vec()),
                (7 | 8, TRUE) => exact_bounds += 1,
                (9, I64) => statistics.nans = reader.optional_int()?,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(Self { exact: exact_bounds == 2, ..statistics })
    }

    fn write(&self, writer: &mut Writer) {
        writer.binary(1, self.signed_max.as_deref());
        writer.binary(2, self.signed_min.as_deref());
        writer.i64(3, self.nulls);
        writer.binary(5, self.max.as_deref());
        writer.binary(6, self.min.as_deref());
        if self.min.is_some() {
            writer.boolean(7, self.exact);
            writer.boolean(8, self.exact);
        }
        writer.i64(9, self.nans);
    }
}

/// How many pages of a chunk have one type and encoding.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageCount {
    pub page_type: PageType,
    pub encoding: Encoding,
    pub count: i32,
}

impl PageCount {
    fn read(reader: &mut Reader) -> Parsed<Self> {
        let mut pages = Self::default();
        reader.fields(|reader, field| match field {
            (1, I32) => reader.int().map(|number| pages.page_type = PageType(number)),
            (2, I32) => reader.int().map(|number| pages.encoding = Encoding(number)),
            (3, I32) => reader.int().map(|count| pages.count = count),
            (_, kind) => reader.skip(kind),
        })?;
        Ok(pages)
    }
}

/// `ColumnChunk` and its `ColumnMetaData`.
#[derive(Debug, Clone, Default)]
pub struct ChunkMeta {
    /// Set if the pages are in another file.
    pub file_path: Option<String>,
    pub encodings: Vec<Encoding>,
    pub codec: PageCodec,
    /// Levels, so NULLs and empty lists count.
    pub values: u64,
    pub uncompressed_bytes: u64,
    pub compressed_bytes: u64,
    pub data_offset: u64,
    pub dictionary_offset: Option<u64>,
    pub statistics: Statistics,
    pub page_counts: Vec<PageCount>,
    pub bloom_offset: Option<u64>,
    pub bloom_bytes: Option<u64>,
    /// The lengths of all byte arrays together.
    pub byte_array_bytes: Option<u64>,
    pub offset_index: Option<Range<u64>>,
    pub column_index: Option<Range<u64>>,
}

impl ChunkMeta {
    /// Where the first page is. Writers give 0, or an offset past the data, for a dictionary that is not there.
    pub fn start(&self) -> u64 {
        let is_first = |&offset: &u64| offset > 0 && (offset < self.data_offset || self.data_offset == 0);
        self.dictionary_offset.filter(is_first).unwrap_or(self.data_offset)
    }

    pub fn data_page_counts(&self) -> impl Iterator<Item = &PageCount> {
        self.page_counts.iter().filter(|pages| pages.page_type != PageType::DICTIONARY_PAGE)
    }

    /// True if no page is known to have left the dictionary behind, and the footer would show it.
    pub fn only_uses_dictionary(&self) -> bool {
        if !self.page_counts.is_empty() {
            return self.data_page_counts().all(|pages| pages.encoding.uses_dictionary());
        }
        // In a later list, PLAIN may be the encoding of the dictionary itself or of other pages.
        let allowed = [Encoding::PLAIN_DICTIONARY, Encoding::RLE, Encoding::BIT_PACKED];
        self.encodings.contains(&allowed[0]) && self.encodings.iter().all(|encoding| allowed.contains(encoding))
    }

    pub fn read(reader: &mut Reader, with_statistics: bool) -> Parsed<Self> {
        let (mut chunk, mut described, mut places) = (Self::default(), None, [None; 4]);
        reader.fields(|reader, field| {
            match field {
                (1, BINARY) => chunk.file_path = Some(reader.string()?).filter(|path| !path.is_empty()),
                (3, STRUCT) => described = Some(chunk.read_column(reader, with_statistics)?),
                (id @ (4 | 6), I64) | (id @ (5 | 7), I32) => places[id as usize - 4] = reader.optional_int()?,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        let range = |offset: Option<u64>, length: Option<u64>| Some(offset?..offset? + length.filter(|&n| n > 0)?);
        (chunk.offset_index, chunk.column_index) = (range(places[0], places[1]), range(places[2], places[3]));
        required(described).map(|()| chunk)
    }

    fn read_column(&mut self, reader: &mut Reader, with_statistics: bool) -> Parsed<()> {
        reader.fields(|reader, field| {
            match field {
                (2, LIST) => self.encodings = reader.list(|reader| reader.int().map(Encoding))?,
                (4, I32) => self.codec = PageCodec(reader.int()?),
                (5, I64) => self.values = reader.int()?,
                (6, I64) => self.uncompressed_bytes = reader.optional_int()?.unwrap_or(0),
                (7, I64) => self.compressed_bytes = reader.int()?,
                (9, I64) => self.data_offset = reader.optional_int()?.unwrap_or(0),
                (11, I64) => self.dictionary_offset = reader.optional_int()?,
                (12, STRUCT) if with_statistics => self.statistics = Statistics::read(reader)?,
                (13, LIST) => self.page_counts = reader.list(PageCount::read)?,
                (14, I64) => self.bloom_offset = reader.optional_int()?.filter(|&offset| offset > 0),
                (15, I32) => self.bloom_bytes = reader.optional_int()?,
                (16, STRUCT) if with_statistics => reader.fields(|reader, field| match field {
                    (1, I64) => reader.optional_int().map(|bytes| self.byte_array_bytes = bytes),
                    (_, kind) => reader.skip(kind),
                })?,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })
    }

    pub fn write(&self, physical: Physical, path: &[&str], writer: &mut Writer) {
        writer.i64(2, 0);
        writer.structure(3, |writer| {
            writer.i32(1, physical.number());
            writer.list(2, I32, &self.encodings, |encoding, out| write_int(encoding.0.into(), out));
            writer.list(3, BINARY, path, |name, out| write_binary(name.as_bytes(), out));
            writer.i32(4, self.codec.0);
            writer.i64(5, self.values);
            writer.i64(6, self.uncompressed_bytes);
            writer.i64(7, self.compressed_bytes);
            writer.i64(9, self.data_offset);
            writer.i64(11, self.dictionary_offset);
            writer.structure(12, |writer| self.statistics.write(writer));
            if !self.page_counts.is_empty() {
                writer.structs(13, &self.page_counts, |pages, writer| {
                    writer.i32(1, pages.page_type.0);
                    writer.i32(2, pages.encoding.0);
                    writer.i32(3, pages.count);
                });
            }
            writer.i64(14, self.bloom_offset);
            writer.i32(15, self.bloom_bytes.map(|bytes| bytes as i32));
            if self.byte_array_bytes.is_some() {
                writer.structure(16, |writer| writer.i64(1, self.byte_array_bytes));
            }
        });
        for (id, index) in [(4, &self.offset_index), (6, &self.column_index)] {
            writer.i64(id, index.as_ref().map(|range| range.start));
            writer.i32(id + 1, index.as_ref().map(|range| (range.end - range.start) as i32));
        }
    }
}
