//! Reads one chunk by rows: its levels, and through them its values.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use pilaster_encoding::parquet::{bits, hybrid, levels};
use pilaster_scan::limits::{self, Room};
use pilaster_scan::{Error, Result};

use super::column::Levels;
use super::pages::{Page, at_page};
use super::time::Adjuster;
use super::values::{self, Dictionary, PageValues, Values, length_prefixed};
use super::{Chunk, PageReader};
use crate::metadata::Physical;
use crate::metadata::{Encoding, PageKind};
use crate::schema::{Depth, Node};

/// Repetition levels are decoded this far ahead, to find where rows end.
const LOOK_AHEAD: usize = 4096;
const LONG_READ: usize = 2048;

pub struct LeafReader {
    pages: PageReader,
    values: Box<dyn Values>,
    adjuster: Adjuster,
    depth: Depth,
    slot: Depth,
    /// Set if the one definition level is this leaf's own, so that levels are its validity bits.
    validity: Option<BooleanBufferBuilder>,
    /// Otherwise, the levels of the rows read last.
    pub levels: Levels,
    page: OpenPage,
    /// The rows that have begun.
    row: u64,
}

struct OpenPage {
    offset: u64,
    /// Levels not yet taken.
    left: usize,
    definitions: hybrid::Decoder,
    repetitions: hybrid::Decoder,
    /// Decoded repetition levels, of which the first `taken` are spent.
    upcoming: Vec<u8>,
    taken: usize,
}

impl OpenPage {
    fn none() -> Self {
        let empty = || hybrid::Decoder::of_bits(Buffer::default());
        Self { offset: 0, left: 0, definitions: empty(), repetitions: empty(), upcoming: Vec::new(), taken: 0 }
    }
}

impl LeafReader {
    pub fn new(node: &Node, chunk: Arc<Chunk>, keeps_dictionary: bool) -> Result<Self> {
        let (leaf, depth) = (chunk.leaf(), chunk.leaf().depth);
        let own_level_only = depth.repetition == 0 && depth.definition == 1 && node.field.is_nullable();
        Ok(Self {
            values: values::decoder(leaf, keeps_dictionary && chunk.mostly_uses_dictionary()),
            adjuster: Adjuster::new(leaf, &chunk.file.clock)?,
            pages: PageReader::new(chunk),
            depth,
            slot: node.slot,
            validity: own_level_only.then(|| BooleanBufferBuilder::new(0)),
            levels: Levels::default(),
            page: OpenPage::none(),
            row: 0,
        })
    }

    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        self.pages.in_long_read = rows >= LONG_READ;
        let room = Room::for_rows(rows);
        self.values.reserve(rows.max(self.levels.definitions.len()), room);
        self.levels.clear();
        let present = self.advance(rows, Some(room))?;
        let nulls = match &mut self.validity {
            Some(_) if present == rows => None,
            Some(validity) => Some(NullBuffer::new(validity.finish())),
            None => self.levels.nulls(self.slot, self.depth.definition),
        };
        self.adjuster.finish(self.values.finish(nulls)?)
    }

    pub fn skip(&mut self, rows: usize) -> Result<()> {
        let target = self.row + rows as u64;
        if rows > self.page.left || (rows > 0 && self.depth.repetition > 0) {
            self.jump_towards(target);
        }
        while self.row < target {
            self.levels.clear();
            self.advance((target - self.row).min(1 << 16) as usize, None)?;
        }
        self.levels.clear();
        Ok(())
    }

    fn jump_towards(&mut self, target: u64) {
        let chunk = self.pages.chunk.clone();
        let Some(pages) = chunk.page_table() else { return };
        let page = pages[pages.partition_point(|page| page.first_row <= target) - 1];
        if page.offset >= self.pages.position() {
            self.pages.seek(page.offset);
            (self.page.left, self.row) = (0, page.first_row);
        }
    }

    /// Takes the levels of `rows` rows, and returns the number of their values. Without `room`, those are skipped.
    fn advance(&mut self, rows: usize, room: Option<Room>) -> Result<usize> {
        let (end, mut slots, mut values) = (self.row + rows as u64, 0, 0);
        let (is_in_list, physical) = (self.depth.repetition > 0, self.pages.chunk.leaf().physical);
        let binary_width = if let Physical::Fixed(width @ 17..) = physical { width } else { 0 };
        self.validity.iter_mut().for_each(|validity| validity.truncate(0));
        loop {
            if self.page.left == 0 {
                // Without a page table, a row of lists may go on in the next page.
                let may_go_on = self.depth.repetition > 0 && self.pages.chunk.known_page_table().is_none();
                if (self.row == end && !may_go_on) || !self.open_next_page()? {
                    break;
                }
                continue;
            }
            let mut step = || {
                let count = self.take_repetitions(end)?;
                let present = self.take_definitions(count)?;
                self.page.left -= count;
                (slots, values) = (slots + count, values + present);
                match room {
                    Some(room) => {
                        room.check_values(if is_in_list { slots } else { 0 })?;
                        room.check_bytes(slots * binary_width)?;
                    }
                    // The first level stays, to show that a row has begun.
                    None => {
                        self.levels.definitions.clear();
                        self.levels.repetitions.truncate(1);
                    }
                }
                match (present, room) {
                    (0, _) => {}
                    (_, Some(_)) => self.values.read(present)?,
                    (_, None) => self.values.skip(present)?,
                }
                Ok(count)
            };
            if step().map_err(|error| at_page(self.page.offset, error))? == 0 {
                break;
            }
        }
        if self.row < end {
            return Err(Error::corrupt(format!("the pages end after {} of {} rows", self.row, self.pages.chunk.rows)));
        }
        Ok(values)
    }

    /// Takes repetition levels up to the start of row `end`, or fewer, and returns their number.
    fn take_repetitions(&mut self, end: u64) -> Result<usize> {
        let (page, wanted) = (&mut self.page, (end - self.row) as usize);
        if self.depth.repetition == 0 {
            self.row += wanted.min(page.left) as u64;
            return Ok(wanted.min(page.left));
        }
        if page.taken == page.upcoming.len() {
            page.upcoming.clear();
            page.repetitions.read_levels(page.left.min(LOOK_AHEAD), self.depth.repetition, &mut page.upcoming)?;
            page.taken = 0;
        }
        let upcoming = &page.upcoming[page.taken..];
        if self.levels.repetitions.is_empty() && upcoming[0] != 0 {
            return Err(Error::corrupt("a row starts inside a list"));
        }
        let (count, rows) = levels::first_rows(upcoming, wanted);
        self.levels.repetitions.extend_from_slice(&upcoming[..count]);
        page.taken += count;
        self.row += rows as u64;
        Ok(count)
    }

    /// Takes `count` definition levels, and returns how many of them have a value.
    fn take_definitions(&mut self, count: usize) -> Result<usize> {
        let (highest, decoder, held) =
            (self.depth.definition, &mut self.page.definitions, &mut self.levels.definitions);
        if highest == 0 {
            return Ok(count);
        }
        let Some(validity) = &mut self.validity else {
            decoder.read_levels(count, highest, held)?;
            return Ok(levels::count(&held[held.len() - count..], highest));
        };
        decoder.read_bits(count, validity).map_err(Into::into)
    }

    fn open_next_page(&mut self) -> Result<bool> {
        while let Some(page) = self.pages.next_header()? {
            if page.header.holds_rows() {
                return self.open(&page).map(|()| true).map_err(|error| page.blame(error));
            }
        }
        Ok(false)
    }

    fn open(&mut self, page: &Page) -> Result<()> {
        let (chunk, count) = (self.pages.chunk.clone(), page.header.values);
        if count as u64 > chunk.meta.values {
            return Err(Error::corrupt("the page declares more values than its column chunk"));
        }
        let is_decoded_whole = matches!(
            page.header.encoding,
            Encoding::DELTA_BINARY_PACKED
                | Encoding::DELTA_LENGTH_BYTE_ARRAY
                | Encoding::DELTA_BYTE_ARRAY
                | Encoding::ALP
        );
        if self.depth.repetition > 0 || is_decoded_whole {
            limits::VALUES.check("the page", count)?;
        }
        let listed =
            chunk.known_page_table().and_then(|pages| pages.get(pages.partition_point(|p| p.offset < page.offset)));
        if listed.is_some_and(|listed| (listed.offset, listed.first_row) != (page.offset, self.row)) {
            return Err(Error::corrupt("the page does not start at the row that the page index gives"));
        }
        let mut data = self.pages.body(page)?;
        let (repetitions, definitions) = match page.header.kind {
            PageKind::DataV2 { repetition_bytes, definition_bytes, .. } => {
                (values::split_off(&mut data, repetition_bytes)?, values::split_off(&mut data, definition_bytes)?)
            }
            PageKind::Data { repetition, definition } => (
                version_1_levels(&mut data, repetition, self.depth.repetition, count)?,
                version_1_levels(&mut data, definition, self.depth.definition, count)?,
            ),
            _ => Default::default(),
        };
        self.page.repetitions = hybrid::Decoder::new(repetitions, bits::width_of(self.depth.repetition.into()))?;
        self.page.definitions = hybrid::Decoder::new(definitions, bits::width_of(self.depth.definition.into()))?;
        (self.page.offset, self.page.left, self.page.taken) = (page.offset, count, self.page.upcoming.len());
        let values = match page.header.encoding {
            _ if data.is_empty() => PageValues::Encoded { encoding: Encoding::PLAIN, data, most: 0 },
            encoding if encoding.uses_dictionary() => PageValues::Keys {
                keys: hybrid::Decoder::new(data.slice(1), data[0].into())?,
                dictionary: dictionary(&chunk, self.values.as_ref())?,
            },
            encoding => PageValues::Encoded { encoding, data, most: count },
        };
        self.values.open(values)
    }
}

fn dictionary<'a>(chunk: &'a Arc<Chunk>, values: &dyn Values) -> Result<&'a Dictionary> {
    chunk.dictionary.get_or_init(|| read_dictionary(chunk, values)).as_ref().map_err(Error::clone)
}

/// The values in a chunk's dictionary.
pub fn dictionary_entries(chunk: &Arc<Chunk>) -> Result<ArrayRef> {
    let mut values = values::decoder(chunk.leaf(), true);
    let dictionary = dictionary(chunk, values.as_ref())?;
    Adjuster::new(chunk.leaf(), &chunk.file.clock)?.finish(values.entries(dictionary)?)
}

fn read_dictionary(chunk: &Arc<Chunk>, values: &dyn Values) -> Result<Dictionary> {
    let mut pages = PageReader::new(chunk.clone());
    let page = pages.next_header()?.filter(|page| page.header.kind == PageKind::Dictionary);
    let page = page.ok_or_else(|| Error::corrupt("the page has keys, but its column chunk has no dictionary"))?;
    let mut decode = || match page.header.encoding {
        Encoding::PLAIN | Encoding::PLAIN_DICTIONARY => values.dictionary(pages.body(&page)?, page.header.values),
        other => Err(values::unsupported(other)),
    };
    decode().map_err(|error| error.at("its dictionary"))
}

/// Takes one kind of levels from the front of a version 1 page, as hybrid runs.
fn version_1_levels(data: &mut Buffer, encoding: Encoding, highest: u8, count: usize) -> Result<Buffer> {
    match encoding {
        _ if highest == 0 => Ok(Buffer::default()),
        Encoding::RLE => length_prefixed(data),
        // The deprecated packing starts from the top bit of each byte and each value.
        Encoding::BIT_PACKED => {
            let width = bits::width_of(highest.into());
            let packed = values::split_off(data, (count * width as usize).div_ceil(8))?;
            let mirrored: Vec<u8> = packed.iter().map(|byte| byte.reverse_bits()).collect();
            let level = |index| (bits::value_at(&mirrored, width, index) as u8).reverse_bits() >> (8 - width);
            let mut runs = Vec::new();
            hybrid::encode(&(0..count).map(level).collect::<Vec<u8>>(), width, &mut runs);
            Ok(runs.into())
        }
        other => Err(values::unsupported(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deprecated_levels_start_from_the_top_bit() {
        let mut page = Buffer::from(vec![0b0000_0101_u8, 0b0011_1001, 0b0111_0111, 42]);
        let runs = version_1_levels(&mut page, Encoding::BIT_PACKED, 7, 8).unwrap();
        let mut levels = Vec::new();
        hybrid::Decoder::new(runs, 3).unwrap().read_levels(8, 7, &mut levels).unwrap();
        assert_eq!((levels, page.as_slice()), ((0..8).collect(), &[42][..]));
    }
}
