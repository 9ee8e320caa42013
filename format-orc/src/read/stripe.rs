//! One stripe: where its streams are, and what its splits share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use bytes::Bytes;
use pilaster_encoding::orc::Lane;
use pilaster_encoding::orc::rle_read::Version;
use pilaster_scan::{Error, Result};

use super::OrcFile;
use super::runs::{BitReader, ByteReader, IntegerReader};
use super::stream::{Positions, Stream, StreamSource, bad_position};
use crate::proto::{ColumnEncoding, EncodingKind, RowIndex, StreamKind, StripeFooter};

pub struct Stripe {
    pub file: Arc<OrcFile>,
    pub writer_zone: Option<String>,
    pub columns: Vec<StripeColumn>,
    source: Arc<StreamSource>,
}

#[derive(Default)]
pub struct StripeColumn {
    pub encoding: ColumnEncoding,
    pub streams: Vec<(StreamKind, Range<u64>)>,
    pub dictionary: OnceLock<Result<(ArrayRef, usize)>>,
    index: OnceLock<Result<RowIndex>>,
}

impl StripeColumn {
    pub fn stream(&self, kind: StreamKind) -> Option<Range<u64>> {
        self.streams.iter().find(|(held, _)| *held == kind).map(|(_, range)| range.clone())
    }
}

impl Stripe {
    /// Reads the footer of stripe `number`.
    pub fn open(file: &Arc<OrcFile>, number: usize) -> Result<Self> {
        let place = &file.tail.footer.stripes[number];
        let streams_end = place.offset() + place.index_length() + place.data_length();
        let footer: StripeFooter =
            file.read_message(streams_end..streams_end + place.footer_length(), "the stripe footer")?;

        let mut columns: Vec<_> =
            footer.columns.into_iter().map(|encoding| StripeColumn { encoding, ..Default::default() }).collect();
        let mut offset = place.offset();
        for stream in footer.streams {
            let end = offset.saturating_add(stream.length());
            if end > streams_end {
                return Err(Error::corrupt("the streams are longer than their stripe"));
            }
            // A kind from a later version of ORC is one that we have no use for.
            if let (Ok(kind), Some(column)) =
                (StreamKind::try_from(stream.kind.unwrap_or(0)), columns.get_mut(stream.column() as usize))
            {
                column.streams.push((kind, offset..end));
            }
            offset = end;
        }
        let source = Arc::new(StreamSource::new(file.source.clone(), file.tail.framing));
        Ok(Self {
            file: file.clone(),
            writer_zone: footer.writer_timezone.filter(|name| !name.is_empty()),
            columns,
            source,
        })
    }

    pub fn column(&self, id: usize) -> Result<&StripeColumn> {
        self.columns.get(id).ok_or_else(|| Error::corrupt("the stripe footer lacks a column"))
    }

    /// A whole stream, decompressed. One that is not there is empty.
    pub fn read_whole(&self, column: &StripeColumn, kind: StreamKind) -> Result<Bytes> {
        column.stream(kind).map_or(Ok(Bytes::new()), |range| self.file.read_plain(range))
    }

    pub fn row_index<'a>(&self, column: &'a StripeColumn) -> Result<&'a RowIndex> {
        let read = || self.file.read_message(column.stream(StreamKind::RowIndex).unwrap_or(0..0), "the row index");
        column.index.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The streams of a column at the start of a row group.
    pub fn streams(&self, id: usize, row_group: usize) -> Result<ColumnStreams<'_>> {
        let column = self.column(id)?;
        let version = match EncodingKind::try_from(column.encoding.kind.unwrap_or(0)) {
            Ok(EncodingKind::Direct | EncodingKind::Dictionary) => Version::V1,
            Ok(EncodingKind::DirectV2 | EncodingKind::DictionaryV2) => Version::V2,
            Err(unknown) => {
                return Err(Error::unsupported(format!("ORC encoding number {} is not supported", unknown.0)));
            }
        };
        let positions = match row_group {
            0 => None,
            _ => Some(&self.row_index(column)?.entry.get(row_group).ok_or_else(bad_position)?.positions[..]),
        };
        Ok(ColumnStreams { stripe: self, column, version, positions: Positions(positions) })
    }
}

/// Opens a column's streams, which must be done in the order of their positions in the row index.
pub struct ColumnStreams<'a> {
    pub stripe: &'a Stripe,
    pub column: &'a StripeColumn,
    pub version: Version,
    positions: Positions<'a>,
}

impl ColumnStreams<'_> {
    pub fn raw(&mut self, kind: StreamKind) -> Result<Stream> {
        Stream::open(&self.stripe.source, self.column.stream(kind).unwrap_or(0..0), &mut self.positions)
    }

    pub fn integers<T: Lane>(&mut self, kind: StreamKind, signed: bool) -> Result<IntegerReader<T>> {
        IntegerReader::new(self.raw(kind)?, self.version, signed, &mut self.positions)
    }

    pub fn bytes(&mut self) -> Result<ByteReader> {
        ByteReader::new(self.raw(StreamKind::Data)?, &mut self.positions)
    }

    pub fn bits(&mut self, kind: StreamKind) -> Result<BitReader> {
        BitReader::new(self.raw(kind)?, &mut self.positions)
    }

    /// A column with no NULL in the stripe has no PRESENT stream, nor positions for one.
    pub fn present(&mut self) -> Result<Option<BitReader>> {
        self.column
            .stream(StreamKind::Present)
            .filter(|range| !range.is_empty())
            .map(|_| self.bits(StreamKind::Present))
            .transpose()
    }

    /// Checks that the streams have used all positions.
    pub fn finish(self) -> Result<()> {
        self.positions.0.is_none_or(<[u64]>::is_empty).then_some(()).ok_or_else(bad_position)
    }
}
