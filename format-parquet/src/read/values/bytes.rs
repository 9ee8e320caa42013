//! Byte arrays. A batch whose pages all have keys stays a dictionary; any other holds views into its pages.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Int32Array};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;
use pilaster_encoding::arrays::dictionary_array;
use pilaster_encoding::parquet::hybrid;
use pilaster_encoding::parquet::views::{ViewBuilder, plain_length};
use pilaster_scan::Result;
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::layout::spread_over_nulls;
use pilaster_scan::limits::{Room, longest_value};

use super::convert::{Unscaled, decimal};
use super::fixed::spread_array;
use super::prefixed::{Joined, Prefixed};
use super::{Dictionary, PageValues, Values, only_nulls, unsupported};
use crate::metadata::Encoding;

pub struct ByteArrays {
    layout: DataType,
    keeps_dictionary: bool,
    dictionary: Option<ArrayRef>,
    kept: Option<ArrayRef>,
    page: Page,
    expected_slots: usize,
    room: Room,
    /// The bytes of the values read that came from no dictionary, and the longest that could have come from one.
    own_bytes: usize,
    longest_entry: usize,
    /// What has been read is in one of these, never both.
    keys: Vec<u32>,
    views: ViewBuilder,
}

enum Page {
    Keys(hybrid::Decoder, ArrayRef),
    Plain(Buffer),
    Joined(Joined),
    Prefixed(Prefixed),
}

impl ByteArrays {
    pub fn new(layout: DataType, keeps_dictionary: bool) -> Self {
        Self {
            views: ViewBuilder::new(layout == DataType::Utf8),
            keeps_dictionary: keeps_dictionary && matches!(layout, DataType::Utf8 | DataType::Binary),
            layout,
            dictionary: None,
            kept: None,
            page: Page::Plain(Buffer::default()),
            expected_slots: 0,
            room: Room::ONE_ROW,
            own_bytes: 0,
            longest_entry: 0,
            keys: Vec::new(),
        }
    }

    fn decimals<T: Unscaled>(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let stored = self.views.finish(None, |_, _| {});
        let values = stored.as_binary_view().iter().flatten().map(decimal::<T>);
        spread_array(&self.layout, values.collect::<Result<_>>()?, nulls)
    }
}

impl Values for ByteArrays {
    fn dictionary(&self, plain: Buffer, count: usize) -> Result<Dictionary> {
        let mut entries = ViewBuilder::new(self.layout == DataType::Utf8);
        entries.push_plain(&plain, count)?;
        let views = entries.finish(None, |_, _| {});
        let kept = self.keeps_dictionary.then(|| conform_array(&views, &self.layout, Target::Exact)).transpose()?;
        Ok(Dictionary::Bytes { longest: longest_value(&views)?, views, kept })
    }

    fn entries(&mut self, dictionary: &Dictionary) -> Result<ArrayRef> {
        match dictionary {
            Dictionary::Bytes { kept: Some(entries), .. } => Ok(entries.clone()),
            _ => Err(unsupported(Encoding::RLE_DICTIONARY)),
        }
    }

    fn open(&mut self, page: PageValues) -> Result<()> {
        self.page = match page {
            PageValues::Keys { keys, dictionary: Dictionary::Bytes { views, kept, longest } } => {
                self.longest_entry = *longest;
                self.kept = kept.clone().filter(|_| self.keeps_dictionary);
                Page::Keys(keys, self.dictionary.insert(views.clone()).clone())
            }
            PageValues::Keys { .. } => return Err(unsupported(Encoding::RLE_DICTIONARY)),
            PageValues::Encoded { encoding, data, most } => match (encoding, &mut self.page) {
                (Encoding::PLAIN, _) => Page::Plain(data),
                (Encoding::DELTA_LENGTH_BYTE_ARRAY, _) => Page::Joined(Joined::new(data, most)?),
                (Encoding::DELTA_BYTE_ARRAY, Page::Prefixed(before)) => {
                    Page::Prefixed(Prefixed::new(data, most, std::mem::take(&mut before.last))?)
                }
                (Encoding::DELTA_BYTE_ARRAY, _) => Page::Prefixed(Prefixed::new(data, most, Vec::new())?),
                _ => return Err(unsupported(encoding)),
            },
        };
        Ok(())
    }

    fn reserve(&mut self, slots: usize, room: Room) {
        (self.expected_slots, self.room, self.own_bytes) = (slots, room, 0);
    }

    fn read(&mut self, count: usize) -> Result<()> {
        let views = &mut self.views;
        if let Page::Keys(keys, _) = &mut self.page
            && self.keeps_dictionary
            && views.is_empty()
        {
            let start = self.keys.len();
            self.keys.reserve(self.expected_slots.saturating_sub(start));
            self.keys.resize(start + count, 0);
            return Ok(keys.read(&mut self.keys[start..])?);
        }
        if views.is_empty() {
            views.reserve(self.expected_slots);
            if let Some(dictionary) = self.dictionary.as_ref().filter(|_| !self.keys.is_empty()) {
                views.push_entries(dictionary, &std::mem::take(&mut self.keys))?;
            }
        }
        let mut spend = |bytes: usize| {
            self.own_bytes += bytes;
            self.room.check_bytes(self.own_bytes)
        };
        match &mut self.page {
            Page::Keys(keys, entries) => keys.for_each_block(count, |keys| views.push_entries(entries, keys))?,
            Page::Plain(plain) => {
                let length = views.push_plain(plain, count)?;
                plain.advance(length);
                spend(length - 4 * count)?;
            }
            Page::Joined(page) => {
                let (data, lengths) = page.take(count)?;
                spend(data.len())?;
                views.push_joined(&data, lengths)?;
            }
            Page::Prefixed(page) => {
                let (data, lengths) = page.take(count, spend)?;
                views.push_joined(&data, &lengths)?;
            }
        }
        Ok(())
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        match &mut self.page {
            Page::Keys(keys, _) => Ok(keys.skip(count)?),
            Page::Plain(plain) => Ok(plain_length(plain, count).map(|length| plain.advance(length))?),
            Page::Joined(page) => page.take(count).map(drop),
            Page::Prefixed(page) => page.skip(count),
        }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let array: ArrayRef = match (&self.layout, &self.kept) {
            (DataType::Null, _) => return only_nulls(self.views.finish(None, |_, _| {}).len(), nulls),
            (DataType::Decimal64(..), _) => return self.decimals::<i64>(nulls),
            (DataType::Decimal128(..), _) => return self.decimals::<i128>(nulls),
            (DataType::Decimal256(..), _) => return self.decimals::<i256>(nulls),
            (_, Some(dictionary)) if self.views.is_empty() => {
                let mut keys = std::mem::take(&mut self.keys);
                if let Some(nulls) = &nulls {
                    keys.resize(nulls.len(), 0);
                    spread_over_nulls(&mut keys, nulls);
                }
                let keys = Int32Array::try_new(ScalarBuffer::from(Buffer::from(keys)), nulls)?;
                Arc::new(dictionary_array(keys, dictionary.clone())?)
            }
            _ => self.views.finish(nulls, |views, nulls| spread_over_nulls(views, nulls)),
        };
        self.room.check_repeated(&array, self.longest_entry).map(|()| array)
    }
}
