//! Booleans: plain bits, or hybrid runs.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_schema::DataType;
use pilaster_encoding::parquet::hybrid;
use pilaster_scan::Result;
use pilaster_scan::limits::Room;

use super::{Dictionary, PageValues, Values, length_prefixed, only_nulls, unsupported};
use crate::metadata::Encoding;

pub struct Booleans {
    layout: DataType,
    page: hybrid::Decoder,
    out: BooleanBufferBuilder,
}

impl Booleans {
    pub fn new(layout: DataType) -> Self {
        Self { layout, page: hybrid::Decoder::of_bits(Buffer::default()), out: BooleanBufferBuilder::new(0) }
    }
}

impl Values for Booleans {
    fn dictionary(&self, _: Buffer, _: usize) -> Result<Dictionary> {
        Err(unsupported(Encoding::RLE_DICTIONARY))
    }

    fn open(&mut self, page: PageValues) -> Result<()> {
        self.page = match page {
            PageValues::Encoded { encoding: Encoding::PLAIN, data, .. } => hybrid::Decoder::of_bits(data),
            // The runs keep their length prefix in version 2 pages too.
            PageValues::Encoded { encoding: Encoding::RLE, mut data, .. } => {
                hybrid::Decoder::new(length_prefixed(&mut data)?, 1)?
            }
            PageValues::Encoded { encoding, .. } => return Err(unsupported(encoding)),
            PageValues::Keys { .. } => return Err(unsupported(Encoding::RLE_DICTIONARY)),
        };
        Ok(())
    }

    fn reserve(&mut self, slots: usize, _: Room) {
        self.out.reserve(slots);
    }

    fn read(&mut self, count: usize) -> Result<()> {
        Ok(self.page.read_bits(count, &mut self.out).map(drop)?)
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        Ok(self.page.skip(count)?)
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut values = self.out.finish();
        if self.layout.is_null() {
            return only_nulls(values.len(), nulls);
        }
        if let Some(nulls) = &nulls {
            self.out.append_n(nulls.len(), false);
            values.iter().zip(nulls.valid_indices()).for_each(|(value, row)| self.out.set_bit(row, value));
            values = self.out.finish();
        }
        Ok(Arc::new(BooleanArray::new(values, nulls)))
    }
}
