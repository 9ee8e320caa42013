//! Cuts a chunk into pages and encodes them in parallel.

use std::cell::RefCell;
use std::ops::Range;

use arrow_schema::DataType;
use pilaster_encoding::parquet::bits::{padded, width_of};
use pilaster_encoding::parquet::{hybrid, levels};
use pilaster_scan::calendar::{GREGORIAN_START, NANOS_PER_SECOND};
use pilaster_scan::layout::nanos_per_tick;
use pilaster_scan::{Error, Result};
use rayon::prelude::*;

use super::form::{Form, Values};
use super::keys::Keyed;
use super::settings::Settings;
use super::shred::Shredded;
use super::{bounds, gather};
use crate::metadata::*;
use crate::read::{AGREED_FROM_SECOND, int96_parts};
use crate::schema::Leaf;
use crate::{bloom, thrift};

const PAGE_BYTES: usize = 2 << 20;

thread_local! {
    /// A page before and after compression.
    static SCRATCH: RefCell<(Vec<u8>, Vec<u8>)> = RefCell::default();
}

/// Offsets count from the chunk's first byte, so it can be appended anywhere.
#[derive(Clone)]
pub struct EncodedChunk {
    /// The chunk's bytes, in pieces.
    pub bytes: Vec<Vec<u8>>,
    pub meta: ChunkMeta,
    pub pages: Vec<PageLocation>,
    pub column_index: Option<Vec<u8>>,
    pub bloom_filter: Option<Vec<u8>>,
    /// It holds a time so early that the calendar matters.
    pub has_early_times: bool,
}

struct PageSpan {
    first_row: usize,
    levels: Range<usize>,
    values: Range<usize>,
}

struct StoredPage {
    bytes: Vec<u8>,
    uncompressed_bytes: usize,
}

pub fn encode(
    leaf: &Leaf,
    mut shredded: Shredded,
    rows: usize,
    bloom: Option<f64>,
    settings: &Settings,
) -> Result<EncodedChunk> {
    let (values, form) = gather::prepare(std::mem::take(&mut shredded.arrays), leaf, settings)?;
    // Powers of two, so that the pages of all columns end at the same rows.
    let fitting_rows = 1 << (rows.saturating_mul(PAGE_BYTES) / values.encoded_bytes().max(1)).max(1).ilog2();
    let spans = page_spans(leaf, &shredded, rows, settings.page_rows.min(fitting_rows));
    let encode_page = |span: &PageSpan| {
        let page = data_page(leaf, &shredded, values.as_ref(), form, span, settings)?;
        Ok((page, (values.bounds(span.values.clone()), (span.levels.len() - span.values.len()) as u64)))
    };
    let (dictionary, pages) = rayon::join(
        || values.dictionary().map(|keyed| dictionary_page(keyed, form, settings)).transpose(),
        || spans.par_iter().map(encode_page).collect::<Result<(Vec<_>, Vec<_>)>>(),
    );
    let (dictionary, (pages, page_bounds)) = (dictionary?, pages?);
    let whole = bounds::joint(&page_bounds, leaf);
    let has_early_times = whole.range.as_ref().is_some_and(|(min, _)| is_early(leaf, min));
    let (statistics, index) = bounds::describe(page_bounds, whole, leaf, settings.compat);

    let data_offset = dictionary.as_ref().map_or(0, |page| page.bytes.len() as u64);
    let locations = pages.iter().zip(&spans).scan(data_offset, |end, (page, span)| {
        let (offset, bytes) = (*end, page.bytes.len() as u64);
        *end += bytes;
        Some(PageLocation { offset, bytes, first_row: span.first_row as u64 })
    });
    let all_pages = || dictionary.iter().chain(&pages);
    let page_counts = page_counts(form, pages.len());
    Ok(EncodedChunk {
        meta: ChunkMeta {
            encodings: encodings(&page_counts),
            codec: settings.page_codec,
            values: spans.last().map_or(0, |span| span.levels.end as u64),
            uncompressed_bytes: all_pages().map(|page| page.uncompressed_bytes as u64).sum(),
            compressed_bytes: all_pages().map(|page| page.bytes.len() as u64).sum(),
            data_offset,
            dictionary_offset: dictionary.as_ref().map(|_| 0),
            statistics,
            page_counts,
            byte_array_bytes: (leaf.physical == Physical::ByteArray).then(|| values.total_length()).flatten(),
            ..ChunkMeta::default()
        },
        pages: locations.collect(),
        bytes: dictionary.into_iter().chain(pages).map(|page| page.bytes).collect(),
        column_index: index.map(|index| index.to_bytes()),
        bloom_filter: bloom.map(|false_positives| bloom::build(values.hashes(), false_positives)),
        has_early_times,
    })
}

fn page_spans(leaf: &Leaf, shredded: &Shredded, rows: usize, page_rows: usize) -> Vec<PageSpan> {
    let (mut levels_end, mut values_end) = (0, 0);
    let span = |first_row: usize| {
        let count = match leaf.depth.repetition {
            0 => page_rows.min(rows - first_row),
            _ => levels::first_rows(&shredded.repetitions[levels_end..], page_rows).0,
        };
        let levels = levels_end..levels_end + count;
        let definitions = shredded.definitions.get(levels.clone());
        let values =
            values_end..values_end + definitions.map_or(count, |held| levels::count(held, leaf.depth.definition));
        (levels_end, values_end) = (levels.end, values.end);
        PageSpan { first_row, levels, values }
    };
    (0..rows).step_by(page_rows).map(span).collect()
}

fn data_page(
    leaf: &Leaf,
    shredded: &Shredded,
    values: &dyn Values,
    form: Form,
    span: &PageSpan,
    settings: &Settings,
) -> Result<StoredPage> {
    SCRATCH.with_borrow_mut(|(body, compressed)| {
        body.clear();
        write_levels(&shredded.repetitions, span.levels.clone(), leaf.depth.repetition, body);
        write_levels(&shredded.definitions, span.levels.clone(), leaf.depth.definition, body);
        values.body().encode(span.values.clone(), form, body);
        let kind = PageKind::Data { definition: Encoding::RLE, repetition: Encoding::RLE };
        store(kind, span.levels.len(), form, body, compressed, settings)
    })
}

/// With no `levels`, all are the highest.
fn write_levels(levels: &[u8], range: Range<usize>, highest: u8, out: &mut Vec<u8>) {
    if highest == 0 {
        return;
    }
    let (start, width) = (out.len(), width_of(highest.into()));
    out.extend_from_slice(&[0; 4]);
    match levels.get(range.clone()) {
        Some(levels) => hybrid::encode(levels, width, out),
        None => hybrid::encode_repeated(highest.into(), range.len(), width, out),
    }
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// The oldest readers want the dictionary page to name the keys' encoding.
fn dictionary_encoding(keys: Encoding) -> Encoding {
    if keys == Encoding::PLAIN_DICTIONARY { keys } else { Encoding::PLAIN }
}

fn dictionary_page(keyed: &Keyed, keys: Form, settings: &Settings) -> Result<StoredPage> {
    let form = Form::new(dictionary_encoding(keys.encoding), keyed.page_effort);
    store(PageKind::Dictionary, keyed.entries, form, &keyed.page, &mut Vec::new(), settings)
}

fn store(
    kind: PageKind,
    values: usize,
    form: Form,
    body: &[u8],
    compressed: &mut Vec<u8>,
    settings: &Settings,
) -> Result<StoredPage> {
    const LARGEST: usize = i32::MAX as usize - (1 << 10);
    let too_large =
        || Error::unsupported("a Parquet page cannot hold more than 2 GiB").with_help("write smaller row groups");
    if body.len().max(values) > LARGEST {
        return Err(too_large());
    }
    compressed.clear();
    settings.compress(form.effort, body, compressed)?;
    if compressed.len() > LARGEST {
        return Err(too_large());
    }
    let (uncompressed_bytes, compressed_bytes, crc) = (body.len(), compressed.len(), Some(crc32fast::hash(compressed)));
    let header = PageHeader { kind, encoding: form.encoding, values, uncompressed_bytes, compressed_bytes, crc };
    let mut bytes = Vec::with_capacity(compressed_bytes + 48);
    thrift::write_struct(&mut bytes, |writer| header.write(writer));
    let uncompressed_bytes = uncompressed_bytes + bytes.len();
    bytes.extend_from_slice(compressed);
    Ok(StoredPage { bytes, uncompressed_bytes })
}

fn page_counts(form: Form, pages: usize) -> Vec<PageCount> {
    let dictionary =
        PageCount { page_type: PageType::DICTIONARY_PAGE, encoding: dictionary_encoding(form.encoding), count: 1 };
    let data = PageCount { page_type: PageType::DATA_PAGE, encoding: form.encoding, count: pages as i32 };
    if form.encoding.uses_dictionary() { vec![dictionary, data] } else { vec![data] }
}

fn encodings(page_counts: &[PageCount]) -> Vec<Encoding> {
    let mut encodings: Vec<Encoding> = page_counts.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect();
    encodings.dedup();
    encodings
}

pub fn is_early(leaf: &Leaf, min: &[u8]) -> bool {
    match (&leaf.data_type, leaf.physical) {
        (DataType::Date32, _) => i64::from(i32::from_le_bytes(padded(min, 0))) < GREGORIAN_START,
        (_, Physical::Int96) => int96_parts(min) >> 64 < AGREED_FROM_SECOND.into(),
        (&DataType::Timestamp(unit, _), _) => {
            i64::from_le_bytes(padded(min, 0)) < AGREED_FROM_SECOND * (NANOS_PER_SECOND / nanos_per_tick(unit))
        }
        _ => false,
    }
}
