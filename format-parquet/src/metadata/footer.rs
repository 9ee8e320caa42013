//! The footer. Opening it only notes where each column chunk is described, so unwanted columns cost little.

use bytes::Bytes;
use pilaster_scan::limits;
use pilaster_scan::{ByteSource, Error, Result};

use super::{ChunkMeta, Element};
use crate::thrift::*;

/// The first and last bytes of a Parquet file.
pub const MAGIC: &[u8; 4] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8; 4] = b"PARE";
/// The first read takes an eighth of the file within these bounds, which holds most footers.
const TAIL_GUESS: (u64, u64) = (8 << 10, 64 << 10);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SortingColumn {
    pub leaf: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnOrder {
    TypeDefined,
    TotalFloat,
    Int96Timestamp,
    Unknown,
}

#[derive(Debug, Default)]
pub struct RowGroup {
    pub rows: u64,
    pub sorting: Vec<SortingColumn>,
    /// For each chunk, the bytes from its description to the end of the footer.
    chunks: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Footer {
    bytes: Bytes,
    /// Where the footer starts in its file.
    pub offset: u64,
    pub version: i32,
    pub stated_rows: Option<u64>,
    pub row_groups: Vec<RowGroup>,
    pub key_values: Vec<(String, Bytes)>,
    pub created_by: Option<String>,
    pub column_orders: Vec<ColumnOrder>,
    encrypted: bool,
}

fn encrypted() -> Error {
    Error::unsupported("the file is encrypted, and Parquet encryption is not supported")
        .with_help("decrypt it with the program that wrote it")
}

impl Footer {
    /// Reads the footer, and the schema's elements in depth-first order.
    pub fn read(source: &dyn ByteSource) -> Result<(Self, Vec<Element>)> {
        let size = source.size();
        let tail = source.read(size.saturating_sub((size / 8).clamp(TAIL_GUESS.0, TAIL_GUESS.1))..size)?;
        let length = match tail.last_chunk::<8>() {
            Some(end) if end.ends_with(ENCRYPTED_MAGIC) => return Err(encrypted()),
            Some(end @ &[a, b, c, d, ..]) if end.ends_with(MAGIC) => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => return Err(Error::truncated("the file does not end with Parquet's magic bytes `PAR1`")),
        };
        if length as u64 + 12 > size {
            return Err(Error::corrupt(format!("the footer declares {length} bytes, but the file has {size}")));
        }
        limits::METADATA_BYTES.check("the footer", length)?;
        let offset = size - 8 - length as u64;
        let bytes = match (tail.len() - 8).checked_sub(length) {
            Some(start) => Bytes::copy_from_slice(&tail[start..start + length]),
            None => source.read(offset..size - 8)?,
        };
        let mut footer = Self { bytes, offset, ..Self::default() };
        let elements = footer.parse().map_err(|fault| fault.in_the("footer"))?;
        if footer.encrypted { Err(encrypted()) } else { Ok((footer, elements)) }
    }

    fn parse(&mut self) -> Parsed<Vec<Element>> {
        let (bytes, mut elements, mut row_groups) = (self.bytes.clone(), None, None);
        Reader::new(&bytes).fields(|reader, field| {
            match field {
                (1, I32) => self.version = reader.int()?,
                (2, LIST) => elements = Some(reader.list(Element::read)?),
                (3, I64) => self.stated_rows = reader.optional_int()?,
                (4, LIST) => row_groups = Some(reader.list(RowGroup::read)?),
                (5, LIST) => self.key_values = reader.list(|reader| read_key_value(reader, &bytes))?,
                (6, BINARY) => self.created_by = Some(reader.string()?),
                (7, LIST) => self.column_orders = reader.list(ColumnOrder::read)?,
                (id, kind) => {
                    self.encrypted |= id == 8;
                    reader.skip(kind)?;
                }
            }
            Ok(())
        })?;
        self.row_groups = required(row_groups)?;
        required(self.row_groups.iter().try_fold(0_i64, |rows, group| rows.checked_add(group.rows as i64)))?;
        required(elements)
    }

    pub fn value(&self, key: &str) -> Option<&[u8]> {
        self.key_values.iter().find(|(held, _)| held == key).map(|(_, value)| &value[..])
    }

    pub fn chunk(&self, row_group: usize, leaf: usize) -> Result<ChunkMeta> {
        self.chunk_with(row_group, leaf, true)
    }

    pub fn chunk_with(&self, row_group: usize, leaf: usize, statistics: bool) -> Result<ChunkMeta> {
        let start = self.bytes.len() - self.row_groups[row_group].chunks[leaf] as usize;
        ChunkMeta::read(&mut Reader::new(&self.bytes[start..]), statistics)
            .map_err(|fault| fault.in_the("column chunk's metadata"))
    }
}

impl RowGroup {
    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        let note_chunk = |reader: &mut Reader| {
            let to_end = reader.rest.len() as u32;
            reader.skip(STRUCT).map(|()| to_end)
        };
        let (mut group, mut rows) = (Self::default(), None);
        reader.fields(|reader, field| match field {
            (1, LIST) => reader.list(note_chunk).map(|chunks| group.chunks = chunks),
            (3, I64) => reader.int().map(|count| rows = Some(count)),
            (4, LIST) => reader.list(SortingColumn::read).map(|columns| group.sorting = columns),
            (_, kind) => reader.skip(kind),
        })?;
        Ok(Self { rows: required(rows)?, ..group })
    }
}

impl SortingColumn {
    fn read(reader: &mut Reader) -> Parsed<Self> {
        let mut column = Self::default();
        reader.fields(|reader, field| {
            match field {
                (1, I32) => column.leaf = reader.int()?,
                (2, TRUE) => column.descending = true,
                (3, TRUE) => column.nulls_first = true,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(column)
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.i32(1, self.leaf as i32);
        writer.boolean(2, self.descending);
        writer.boolean(3, self.nulls_first);
    }
}

impl ColumnOrder {
    fn read(reader: &mut Reader) -> Parsed<Self> {
        Ok(match reader.union_tag()? {
            1 => Self::TypeDefined,
            2 => Self::TotalFloat,
            3 => Self::Int96Timestamp,
            _ => Self::Unknown,
        })
    }
}

fn read_key_value(reader: &mut Reader, footer: &Bytes) -> Parsed<(String, Bytes)> {
    let mut pair = (String::new(), Bytes::new());
    reader.fields(|reader, field| match field {
        (1, BINARY) => reader.string().map(|key| pair.0 = key),
        (2, BINARY) => reader.binary().map(|value| pair.1 = footer.slice_ref(value)),
        (_, kind) => reader.skip(kind),
    })?;
    Ok(pair)
}
