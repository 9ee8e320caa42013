//! Steps through a chunk's pages, checks them and undoes their compression.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use pilaster_encoding::codec::Codec;
use pilaster_encoding::parquet::framing;
use pilaster_encoding::snappy;
use pilaster_scan::limits;
use pilaster_scan::{Error, Result};

use super::Chunk;
use crate::metadata::{PageCodec, PageHeader, PageKind};
use crate::thrift::{Fault, Reader};

/// Enough for most page headers. As much is read past each body, so that a page takes one read.
const HEADER_GUESS: u64 = 256;
/// Deflate's limit. zstd and Brotli can do better, but get the memory for that only as they fill it.
const USUAL_EXPANSION: usize = 1100;

thread_local! {
    static COMPRESSED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub struct Page {
    pub offset: u64,
    pub header: PageHeader,
    pub body: Range<u64>,
}

impl Page {
    pub fn blame(&self, error: Error) -> Error {
        at_page(self.offset, error)
    }
}

pub fn at_page(offset: u64, error: Error) -> Error {
    error.at(format!("page at byte {offset}"))
}

pub struct PageReader {
    pub chunk: Arc<Chunk>,
    /// Where the next header starts.
    position: u64,
    /// The first bytes from there, as far as they have been read.
    ahead: Vec<u8>,
    /// Many rows are being read, so the page after the next is likely to be wanted too.
    pub in_long_read: bool,
}

impl PageReader {
    pub fn new(chunk: Arc<Chunk>) -> Self {
        Self { position: chunk.span.start, ahead: Vec::new(), in_long_read: false, chunk }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn seek(&mut self, offset: u64) {
        self.position = offset;
        self.ahead.clear();
    }

    /// Reads a header and moves past its page.
    pub fn next_header(&mut self) -> Result<Option<Page>> {
        let offset = self.position;
        if offset >= self.chunk.span.end {
            return Ok(None);
        }
        let (header, length) = self.parse_header().map_err(|error| at_page(offset, error))?;
        let body = offset + length..offset + length + header.compressed_bytes as u64;
        if body.end > self.chunk.limit {
            return Err(at_page(offset, Error::corrupt("the page runs past the end of its column chunk")));
        }
        self.seek(body.end);
        Ok(Some(Page { offset, header, body }))
    }

    fn parse_header(&mut self) -> Result<(PageHeader, u64)> {
        if let Some(held) = self.chunk.held_from(self.position) {
            let mut reader = Reader::new(held);
            let header = PageHeader::read(&mut reader).map_err(|fault| fault.in_the("page header"))?;
            return Ok((header, (held.len() - reader.rest.len()) as u64));
        }
        let available = self.chunk.limit - self.position;
        loop {
            let (mut reader, held) = (Reader::new(&self.ahead), self.ahead.len() as u64);
            match PageHeader::read(&mut reader) {
                Ok(header) => return Ok((header, held - reader.rest.len() as u64)),
                Err(Fault::CutOff) if held < available => {
                    self.ahead.resize((held * 8).max(HEADER_GUESS).min(available) as usize, 0);
                    self.chunk.file.source.read_into(self.position, &mut self.ahead)?;
                }
                Err(fault) => return Err(fault.in_the("page header")),
            }
        }
    }

    /// The uncompressed body of the page whose header was read last.
    pub fn body(&mut self, page: &Page) -> Result<Buffer> {
        let chunk = self.chunk.clone();
        let Some((bodies, number)) = chunk.shared_page(page.offset) else { return self.load(page) };
        // Whatever is wrong with either of two pages is found again when it is loaded alone.
        bodies.take(number, self.in_long_read, |with_next| {
            match with_next.then(|| self.load_with_next(page)).flatten() {
                Some([body, next]) => Ok((body, Some(next))),
                None => Ok((self.load(page)?, None)),
            }
        })
    }

    /// Two pages of Snappy decompress faster side by side than one after the other.
    fn load_with_next(&self, page: &Page) -> Option<[Buffer; 2]> {
        let chunk = &self.chunk;
        let levels_if_worthwhile = |page: &Page| {
            let (levels, compressed) = stored_form(chunk, &page.header).ok()?;
            let has_copies = page.header.compressed_bytes < page.header.uncompressed_bytes / 16 * 15;
            (chunk.meta.codec == PageCodec::SNAPPY && compressed && has_copies).then_some(levels)
        };
        let first_levels = levels_if_worthwhile(page)?;
        let next = Self { position: page.body.end, ..Self::new(chunk.clone()) }.next_header().ok()??;
        let (pages, levels) = ([page, &next], [first_levels, levels_if_worthwhile(&next)?]);
        with_scratch((next.body.end - page.body.start) as usize, |stored| {
            chunk.file.source.read_into(page.body.start, stored).ok()?;
            let stored =
                pages.map(|own| &stored[(own.body.start - page.body.start) as usize..][..own.header.compressed_bytes]);
            (0..2).try_for_each(|at| check_crc(stored[at], pages[at].header.crc)).ok()?;
            let (mut bodies, lengths) =
                ([0, 1].map(|at| stored[at][..levels[at]].to_vec()), pages.map(|own| own.header.uncompressed_bytes));
            let blocks = [0, 1].map(|at| (&stored[at][levels[at]..], lengths[at] - levels[at]));
            snappy::decompress_two(blocks, bodies.each_mut()).ok()?;
            (bodies.each_ref().map(Vec::len) == lengths).then(|| bodies.map(Buffer::from))
        })
    }

    fn load(&mut self, page: &Page) -> Result<Buffer> {
        let (chunk, header) = (&self.chunk, &page.header);
        let (levels, compressed) = stored_form(chunk, header)?;
        // Values that take no bytes may be left out, even where a codec would make some of them.
        let is_plain = !compressed || chunk.meta.codec == PageCodec::UNCOMPRESSED || header.compressed_bytes == levels;
        if let Some(stored) = chunk.held_from(page.body.start).and_then(|held| held.get(..header.compressed_bytes)) {
            check_crc(stored, header.crc)?;
            return if is_plain { Ok(stored.into()) } else { expand(chunk, stored, levels, header.uncompressed_bytes) };
        }
        let length = ((page.body.end + HEADER_GUESS).min(chunk.limit) - page.body.start) as usize;
        let mut read = |room: &mut [u8]| {
            chunk.file.source.read_into(page.body.start, room)?;
            let (body, ahead) = room.split_at(header.compressed_bytes);
            self.ahead.extend_from_slice(ahead);
            check_crc(body, header.crc)
        };
        if is_plain {
            let mut body = vec![0; length];
            read(&mut body)?;
            body.truncate(header.compressed_bytes);
            return Ok(body.into());
        }
        with_scratch(length, |stored| {
            read(stored)?;
            expand(chunk, &stored[..header.compressed_bytes], levels, header.uncompressed_bytes)
        })
    }
}

fn with_scratch<T>(length: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    COMPRESSED.with_borrow_mut(|scratch| {
        scratch.resize(length.max(scratch.len()), 0);
        work(&mut scratch[..length])
    })
}

/// The bytes of levels that a body starts with, and whether what follows them is compressed.
fn stored_form(chunk: &Chunk, header: &PageHeader) -> Result<(usize, bool)> {
    let PageKind::DataV2 { definition_bytes, repetition_bytes, compressed, .. } = header.kind else {
        return Ok((0, true));
    };
    let levels = definition_bytes + repetition_bytes;
    if levels > header.compressed_bytes.min(header.uncompressed_bytes) {
        return Err(Error::corrupt("the levels are longer than their page"));
    }
    Ok((levels, compressed || chunk.file.origin.always_compresses()))
}

fn check_crc(body: &[u8], stated: Option<u32>) -> Result<()> {
    match stated.is_none_or(|stated| stated == crc32fast::hash(body)) {
        true => Ok(()),
        false => Err(Error::corrupt("the page does not match its CRC checksum")),
    }
}

/// Decompresses what follows the first `levels` bytes of `stored`.
fn expand(chunk: &Chunk, stored: &[u8], levels: usize, length: usize) -> Result<Buffer> {
    let is_doubtful = length / USUAL_EXPANSION > stored.len();
    let can_do_better = matches!(chunk.meta.codec, PageCodec::ZSTD | PageCodec::BROTLI);
    if is_doubtful && (!can_do_better || length as u64 > chunk.meta.uncompressed_bytes) {
        return Err(Error::corrupt(format!("a page of {} bytes declares {length} once decompressed", stored.len())));
    }
    limits::BYTES.check("the page", length)?;
    let (mut body, input) = (stored[..levels].to_vec(), &stored[levels..]);
    let mut into_cleared = |decompress: fn(&[u8], &mut [u8]) -> pilaster_encoding::Result<usize>| {
        body.resize(length, 0);
        decompress(input, &mut body[levels..]).map(|filled| body.truncate(levels + filled))
    };
    match chunk.meta.codec {
        _ if length == levels => Ok(()),
        PageCodec::SNAPPY => Codec::Snappy.decompress_append(input, length - levels, &mut body),
        PageCodec::ZSTD if is_doubtful => Codec::Zstd.decompress_doubted(input, length - levels, &mut body),
        PageCodec::BROTLI if is_doubtful => Codec::Brotli.decompress_doubted(input, length - levels, &mut body),
        PageCodec::ZSTD => into_cleared(|input, out| Codec::Zstd.decompress(input, out)),
        PageCodec::BROTLI => into_cleared(|input, out| Codec::Brotli.decompress(input, out)),
        PageCodec::LZ4_RAW => into_cleared(|input, out| Codec::Lz4.decompress(input, out)),
        PageCodec::GZIP => into_cleared(framing::gunzip),
        PageCodec::LZ4 => into_cleared(framing::any_lz4),
        PageCodec::LZO => into_cleared(|input, out| framing::hadoop_blocks(Codec::Lzo, input, out)),
        unknown => return Err(Error::unsupported(format!("codec {unknown} is not supported"))),
    }?;
    if body.len() != length {
        return Err(Error::corrupt(format!("the page holds {} bytes, but declares {length}", body.len())));
    }
    Ok(body.into())
}
