//! What each chunk's statistics, page index and Bloom filter claim, for checking against the rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::DataType;
use pilaster_scan::columnar;
use pilaster_scan::verify::{BloomProbe, Claim, RowsDone, Stated, Verification, Witness, verify_parts};
use pilaster_scan::{Error, Result, ScanRequest};
use rayon::prelude::*;

use super::facts::{keys, plain_forms};
use super::plan::{RowGroupSource, Scan};
use super::{Chunk, File, PageReader};
use crate::bloom;
use crate::metadata::{BoundaryOrder, ColumnIndex, PageLocation, read_offset_index};
use crate::schema::{Node, Shape};

pub fn verify(file: &Arc<File>, progress: RowsDone) -> Result<Verification> {
    let scan = Scan::new(file, &ScanRequest::default(), true)?;
    let parts = (0..file.footer.row_groups.len()).into_par_iter().map(|index| RowGroupSource::new(&scan, index));
    let mut found = verify_parts(&file.schema.arrow, parts, |_| Stated::default(), progress);
    // Some writers leave the total at zero.
    if let Some(stated) = file.footer.stated_rows.filter(|&stated| stated != 0 && stated != found.rows) {
        let message = format!("the count of rows is given as {stated}, but is {}", found.rows);
        found.faults.push(Error::bad_value(message).at("footer"));
    }
    Ok(found)
}

impl Witness for RowGroupSource {
    fn row_count(&self) -> u64 {
        self.rows()
    }

    fn batch_rows(&self, column: usize) -> usize {
        let mut bytes = 0_u64;
        self.scan.columns[column].for_each_leaf(&mut |leaf, _| {
            bytes = bytes.saturating_add(self.chunk(leaf).map_or(0, |chunk| chunk.decoded_bytes()));
        });
        columnar::batch_rows((bytes / self.rows().max(1)) as usize)
    }

    fn stated(&self, column: usize, found: &mut Verification) -> Stated<'_> {
        self.stated_of(&self.scan.columns[column], true, found)
    }
}

impl RowGroupSource {
    fn stated_of(&self, node: &Node, is_top_level: bool, found: &mut Verification) -> Stated<'_> {
        let inner = match (&node.shape, node.field.data_type()) {
            // A chunk that cannot be opened is met again by decoding.
            (Shape::Leaf(leaf), _) => {
                let chunk = self.chunk(*leaf).ok().filter(|chunk| chunk.rows > 0);
                return chunk.map(|chunk| stated_of_chunk(chunk, is_top_level, found)).unwrap_or_default();
            }
            (Shape::List(entries), DataType::Map(..)) => return self.stated_of(entries, false, found),
            (Shape::List(item), _) => std::slice::from_ref(item.as_ref()),
            (Shape::Struct(fields), _) => fields,
        };
        let of_child = |child: &Node| {
            let mut own = Verification::default();
            let stated = self.stated_of(child, false, &mut own);
            found.absorb(own.located(|fault| fault.in_column(child.field.name())));
            stated
        };
        Stated { inner: inner.iter().map(of_child).collect(), ..Stated::default() }
    }
}

/// Writers differ on which NULLs and empty lists around a nested column are its own, so only a flat one's are counted.
fn stated_of_chunk<'a>(chunk: &'a Arc<Chunk>, is_flat: bool, found: &mut Verification) -> Stated<'a> {
    let (statistics, mut stated) = (&chunk.meta.statistics, Stated::default());
    let believed = chunk.trust().bounds(statistics);
    if believed.is_none() && (statistics.min.is_some() || statistics.signed_min.is_some()) {
        found.leave_unchecked(
            "bounds that are NaN, in no known order or by a faulty writer, which Pilaster never uses".into(),
        );
    }
    let whole = Claim {
        nulls: statistics.nulls.filter(|_| is_flat),
        nans: statistics.nans,
        bounds: believed.and_then(|(min, max)| keys(chunk, min, max)),
        are_bounds_exact: statistics.exact && !matches!(chunk.leaf().data_type, DataType::Timestamp(..)),
        ..Claim::default()
    };
    stated.whole = (whole.nulls.is_some() || whole.bounds.is_some()).then_some(whole);
    let pages = indexed_pages(chunk, found);
    if let Some(pages) = found.passed(pages).flatten() {
        stated.entries = found.passed(page_claims(chunk, &pages, is_flat)).unwrap_or_default();
        // The headers have shown where the rows of a column without lists start.
        stated
            .entry_points
            .extend(pages.iter().filter(|_| chunk.leaf().depth.repetition > 0).map(|page| page.first_row));
    }
    stated.bloom = chunk.meta.bloom_offset.and_then(|offset| found.passed(bloom_probe(chunk, offset)));
    found.bloom_filters += u64::from(stated.bloom.is_some());
    stated
}

/// The offset index, if there is one, after holding it and the footer's list of encodings against the page headers.
fn indexed_pages(chunk: &Arc<Chunk>, found: &mut Verification) -> Result<Option<Vec<PageLocation>>> {
    let (mut reader, mut pages, mut values, mut is_all_keys) = (PageReader::new(chunk.clone()), Vec::new(), 0, true);
    while values < chunk.meta.values {
        // Damage is met again by decoding.
        let Ok(Some(page)) = reader.next_header() else { return Ok(None) };
        found.crcs += u64::from(page.header.crc.is_some());
        if page.header.holds_rows() {
            pages.push(PageLocation { offset: page.offset, bytes: page.body.end - page.offset, first_row: values });
            values += page.header.values as u64;
            is_all_keys &= page.header.encoding.uses_dictionary();
        }
    }
    if values != chunk.meta.values {
        return Err(Error::bad_value(format!(
            "the count of values is given as {}, but is {values}",
            chunk.meta.values
        )));
    }
    if chunk.meta.only_uses_dictionary() && !is_all_keys {
        return Err(Error::bad_value(
            "the footer says that the dictionary has all values, but some pages do not use it",
        ));
    }
    let Some(place) = chunk.meta.offset_index.clone() else { return Ok(None) };
    let stated = read_offset_index(&chunk.file.source.read(place)?).map_err(|fault| fault.in_the("offset index"))?;
    if stated.len() != pages.len() {
        return Err(Error::bad_value(format!("the offset index has {} pages, not {}", stated.len(), pages.len())));
    }
    let is_right = |number: usize| {
        let (own, real) = (&stated[number], &pages[number]);
        let starts_rightly = match chunk.leaf().depth.repetition {
            1.. if number > 0 => stated[number - 1].first_row < own.first_row && own.first_row < chunk.rows,
            _ => own.first_row == real.first_row,
        };
        (own.offset, own.bytes) == (real.offset, real.bytes) && starts_rightly
    };
    match (0..pages.len()).find(|&number| !is_right(number)) {
        Some(number) => Err(Error::bad_value(format!("the offset index is wrong about page {number}"))),
        None => Ok(Some(stated)),
    }
}

fn page_claims(chunk: &Chunk, pages: &[PageLocation], is_flat: bool) -> Result<Vec<(Range<u64>, Claim)>> {
    let ends = pages.iter().skip(1).map(|page| page.first_row).chain([chunk.rows]);
    let rows = pages.iter().zip(ends).map(|(page, end)| page.first_row..end);
    let Some(place) = chunk.meta.column_index.clone() else {
        return Ok(rows.filter(|rows| !rows.is_empty()).map(|rows| (rows, Claim::default())).collect());
    };
    let index = ColumnIndex::read(&chunk.file.source.read(place)?).map_err(|fault| fault.in_the("column index"))?;
    if index.pages.len() != pages.len() {
        return Err(Error::bad_value(format!("the column index has {} pages, not {}", index.pages.len(), pages.len())));
    }
    let of_page = |page: &crate::metadata::PageBounds| Claim {
        // Without statistics, Java marks every page as all NULL and gives no count.
        values: (page.bounds.is_none() && page.nulls.is_some()).then_some(0),
        nulls: page.nulls.filter(|_| is_flat),
        nans: page.nans,
        bounds: page
            .bounds
            .as_ref()
            .and_then(|(min, max)| chunk.trust().ordered(min, max))
            .and_then(|(min, max)| keys(chunk, min, max)),
        ..Claim::default()
    };
    let claims: Vec<_> = rows.zip(index.pages.iter().map(of_page)).filter(|(rows, _)| !rows.is_empty()).collect();
    // Other readers search the bounds by halving if they are said to be in order.
    let bounds = claims.iter().filter_map(|(_, claim)| claim.bounds.as_ref());
    let is_as_said = match index.order {
        _ if matches!(chunk.leaf().data_type, DataType::Timestamp(..)) => true,
        BoundaryOrder::Unordered => true,
        BoundaryOrder::Ascending => bounds.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1),
        BoundaryOrder::Descending => bounds.is_sorted_by(|a, b| a.0 >= b.0 && a.1 >= b.1),
    };
    is_as_said.then_some(claims).ok_or_else(|| Error::bad_value("the column index is not in the order that it states"))
}

fn bloom_probe(chunk: &Chunk, offset: u64) -> Result<BloomProbe<'_>> {
    let source = chunk.file.source.as_ref();
    let filter = source.read(bloom::extent(source, offset)?)?;
    Ok(Box::new(move |_, value| {
        let hashes: Vec<u64> = plain_forms(chunk, value)?.iter().map(|plain| bloom::hash(plain)).collect();
        bloom::may_hold(&filter, 0, &hashes).ok()
    }))
}
