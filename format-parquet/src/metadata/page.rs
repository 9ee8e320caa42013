//! Page headers.

use super::{Encoding, PageType};
use crate::thrift::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PageKind {
    Dictionary,
    Data {
        definition: Encoding,
        repetition: Encoding,
    },
    /// The levels come first and are never compressed.
    DataV2 {
        rows: usize,
        definition_bytes: usize,
        repetition_bytes: usize,
        compressed: bool,
    },
    /// An index page, or a type that is newer than this code. Readers pass over it.
    Other(PageType),
}

#[derive(Debug, Clone, Copy)]
pub struct PageHeader {
    pub kind: PageKind,
    pub encoding: Encoding,
    /// Levels, or a dictionary's entries.
    pub values: usize,
    pub uncompressed_bytes: usize,
    pub compressed_bytes: usize,
    pub crc: Option<u32>,
}

impl PageHeader {
    pub fn page_type(&self) -> PageType {
        match self.kind {
            PageKind::Dictionary => PageType::DICTIONARY_PAGE,
            PageKind::Data { .. } => PageType::DATA_PAGE,
            PageKind::DataV2 { .. } => PageType::DATA_PAGE_V2,
            PageKind::Other(page_type) => page_type,
        }
    }

    pub fn holds_rows(&self) -> bool {
        matches!(self.kind, PageKind::Data { .. } | PageKind::DataV2 { .. })
    }

    pub fn read(reader: &mut Reader) -> Parsed<Self> {
        // The fields of this struct, and of the one inside it for the page's type, by number.
        let (mut outer, mut inner, mut compressed) = ([None; 5], [None; 7], true);
        let mut inner_id = 0;
        reader.fields(|reader, field| match field {
            (id @ 1..=4, I32) => reader.int::<i32>().map(|number| outer[id as usize] = Some(number)),
            (id @ (5 | 7 | 8), STRUCT) => reader.fields(|reader, field| {
                inner_id = id;
                match field {
                    (id @ 1..=6, I32) => inner[id as usize] = Some(reader.int::<i32>()?),
                    (7, FALSE) => compressed = false,
                    (_, kind) => reader.skip(kind)?,
                }
                Ok(())
            }),
            (_, kind) => reader.skip(kind),
        })?;
        let size = |field: Option<i32>| required(field.and_then(|number| usize::try_from(number).ok()));
        let encoding = |id: usize| required(inner[id].map(Encoding));
        let (kind, encoding) = match (PageType(required(outer[1])?), inner_id) {
            (PageType::DICTIONARY_PAGE, 7) => (PageKind::Dictionary, encoding(2)?),
            (PageType::DATA_PAGE, 5) => {
                (PageKind::Data { definition: encoding(3)?, repetition: encoding(4)? }, encoding(2)?)
            }
            (PageType::DATA_PAGE_V2, 8) => {
                let (rows, definition_bytes, repetition_bytes) = (size(inner[3])?, size(inner[5])?, size(inner[6])?);
                (PageKind::DataV2 { rows, definition_bytes, repetition_bytes, compressed }, encoding(4)?)
            }
            (other @ (PageType::INDEX_PAGE | PageType(4..)), 0) => (PageKind::Other(other), Encoding::PLAIN),
            _ => return Err(Fault::Malformed),
        };
        Ok(Self {
            kind,
            encoding,
            values: if inner_id == 0 { 0 } else { size(inner[1])? },
            uncompressed_bytes: size(outer[2])?,
            compressed_bytes: size(outer[3])?,
            crc: outer[4].map(|crc| crc as u32),
        })
    }

    /// Writes the header of a dictionary page or a version 1 data page.
    pub fn write(&self, writer: &mut Writer) {
        writer.i32(1, self.page_type().0);
        writer.i32(2, self.uncompressed_bytes as i32);
        writer.i32(3, self.compressed_bytes as i32);
        writer.i32(4, self.crc.map(|crc| crc as i32));
        writer.structure(if self.holds_rows() { 5 } else { 7 }, |writer| {
            writer.i32(1, self.values as i32);
            writer.i32(2, self.encoding.0);
            if let PageKind::Data { definition, repetition } = self.kind {
                writer.i32(3, definition.0);
                writer.i32(4, repetition.0);
            }
        });
    }
}
