//! The page index: where a chunk's data pages are, and what each holds.

use crate::thrift::*;

#[derive(Debug, Clone, Copy, Default)]
pub struct PageLocation {
    pub offset: u64,
    /// With the header.
    pub bytes: u64,
    /// Counted from the start of the row group.
    pub first_row: u64,
}

pub fn read_offset_index(bytes: &[u8]) -> Parsed<Vec<PageLocation>> {
    let location = |reader: &mut Reader| {
        let mut page = PageLocation::default();
        reader.fields(|reader, field| match field {
            (1, I64) => reader.int().map(|offset| page.offset = offset),
            (2, I32) => reader.int().map(|bytes| page.bytes = bytes),
            (3, I64) => reader.int().map(|row| page.first_row = row),
            (_, kind) => reader.skip(kind),
        })?;
        Ok(page)
    };
    let mut pages = None;
    Reader::new(bytes).fields(|reader, field| match field {
        (1, LIST) => reader.list(location).map(|list| pages = Some(list)),
        (_, kind) => reader.skip(kind),
    })?;
    required(pages)
}

pub fn write_offset_index(pages: &[PageLocation], out: &mut Vec<u8>) {
    write_struct(out, |writer| {
        writer.structs(1, pages, |page, writer| {
            writer.i64(1, page.offset);
            writer.i32(2, page.bytes as i32);
            writer.i64(3, page.first_row);
        });
    });
}

#[derive(Debug, Clone, Default)]
pub struct PageBounds {
    /// The smallest and largest value, or `None` if the page has only NULLs.
    pub bounds: Option<(Vec<u8>, Vec<u8>)>,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoundaryOrder {
    Unordered,
    Ascending,
    Descending,
}

#[derive(Debug, Clone)]
pub struct ColumnIndex {
    pub pages: Vec<PageBounds>,
    pub order: BoundaryOrder,
}

impl ColumnIndex {
    pub fn read(bytes: &[u8]) -> Parsed<Self> {
        let (mut all_null, mut mins, mut maxes, mut nulls, mut nans) = Default::default();
        let mut order = BoundaryOrder::Unordered;
        Reader::new(bytes).fields(|reader, field| {
            match field {
                (1, LIST) => all_null = reader.list(|reader| Ok(reader.byte()? == TRUE))?,
                (2, LIST) => mins = reader.list(Reader::binary)?,
                (3, LIST) => maxes = reader.list(Reader::binary)?,
                (4, I32) => match reader.int::<i32>()? {
                    1 => order = BoundaryOrder::Ascending,
                    2 => order = BoundaryOrder::Descending,
                    _ => {}
                },
                (5, LIST) => nulls = reader.list(Reader::optional_int)?,
                (8, LIST) => nans = reader.list(Reader::optional_int)?,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        required((mins.len() == all_null.len() && maxes.len() == all_null.len()).then_some(()))?;
        let pages = (0..all_null.len()).map(|page| PageBounds {
            bounds: (!all_null[page]).then(|| (mins[page].to_vec(), maxes[page].to_vec())),
            nulls: nulls.get(page).copied().flatten(),
            nans: nans.get(page).copied().flatten(),
        });
        Ok(Self { pages: pages.collect(), order })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (pages, mut bytes) = (&self.pages, Vec::new());
        let counts = |writer: &mut Writer, id, count: fn(&PageBounds) -> Option<u64>| {
            if let Some(counts) = pages.iter().map(count).collect::<Option<Vec<u64>>>() {
                writer.list(id, I64, &counts, |&count, out| write_int(count as i64, out));
            }
        };
        write_struct(&mut bytes, |writer| {
            writer.list(1, TRUE, pages, |page, out| out.push(if page.bounds.is_none() { TRUE } else { FALSE }));
            writer.list(2, BINARY, pages, |page, out| write_binary(page.bounds.as_ref().map_or(&[], |b| &b.0), out));
            writer.list(3, BINARY, pages, |page, out| write_binary(page.bounds.as_ref().map_or(&[], |b| &b.1), out));
            writer.i32(4, self.order as i32);
            counts(writer, 5, |page| page.nulls);
            counts(writer, 8, |page| page.nans);
        });
        bytes
    }
}
