//! What a row group's statistics, page index, Bloom filters and dictionaries say about its rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use half::f16;
use pilaster_scan::RowSelection;
use pilaster_scan::calendar::{Calendar, GREGORIAN_START, NANOS_PER_SECOND, SECONDS_PER_DAY};
use pilaster_scan::layout::nanos_per_tick;
use pilaster_scan::predicate::Key;
use pilaster_scan::pushdown::{Extent, Facts, Summary};

use super::plan::RowGroupSource;
use super::time::Adjuster;
use super::{AGREED_FROM_SECOND, Chunk, decode_bound, leaf};
use crate::bloom;
use crate::metadata::{ColumnIndex, Physical};
use crate::schema::Shape;

impl RowGroupSource {
    /// The chunk of a column that is a leaf, and whether it is inside a struct.
    fn chunk_at(&self, path: &[usize]) -> Option<(&Arc<Chunk>, bool)> {
        let node = path[1..].iter().try_fold(&self.scan.columns[path[0]], |node, &field| match &node.shape {
            Shape::Struct(fields) => fields.get(field),
            _ => None,
        });
        let Shape::Leaf(leaf) = node?.shape else { return None };
        Some((self.chunk(leaf).ok()?, path.len() > 1))
    }
}

/// What a page or chunk of `rows` rows holds, given bounds that can be believed and its counts of NULL and NaN.
fn summary(
    chunk: &Chunk,
    nested: bool,
    rows: u64,
    bounds: Option<(&[u8], &[u8])>,
    counts: [Option<u64>; 2],
) -> Summary {
    let [nulls, nans] = counts;
    Summary {
        bounds: bounds.and_then(|(min, max)| keys(chunk, min, max)),
        // Some writers have not counted a field as NULL where its struct is.
        may_have_null: nulls != Some(0) || nested,
        may_have_value: nulls != Some(rows) || bounds.is_some(),
        may_have_nan: nans != Some(0),
    }
}

pub fn keys(chunk: &Chunk, min: &[u8], max: &[u8]) -> Option<(Key, Key)> {
    let (leaf, clock) = (chunk.leaf(), &chunk.file.clock);
    let key = |bound: &[u8]| match leaf.data_type {
        DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_) => Some(Key::Bytes(bound.to_vec())),
        _ => Key::of(&decode_bound(leaf, clock, bound).ok()?, 0),
    };
    let (min, max) = (key(min)?, key(max)?);
    let DataType::Timestamp(unit, _) = leaf.data_type else { return Some((min, max)) };
    // A change of zone or calendar can reorder times that are within two days of each other.
    let per_second = i128::from(NANOS_PER_SECOND / nanos_per_tick(unit));
    let (first, last) = (min.to_i128()?, max.to_i128()?);
    let keeps_order = first / per_second >= Adjuster::new(leaf, clock).ok()?.changes_nothing_from().into();
    let doubt = if keeps_order { 0 } else { i128::from(2 * SECONDS_PER_DAY) * per_second };
    Some((Key::whole(first - doubt), Key::whole(last + doubt)))
}

/// The plain forms in which `value` may be stored, if they are known.
pub fn plain_forms(chunk: &Chunk, value: &Key) -> Option<Vec<Vec<u8>>> {
    let (leaf, clock) = (chunk.leaf(), &chunk.file.clock);
    let whole = match value {
        Key::Bytes(bytes) => return Some(vec![bytes.clone()]),
        whole => whole.to_i128()?,
    };
    let is_rebased = match leaf.data_type {
        DataType::Date32 => {
            leaf.physical == Physical::Int64 || (clock.dates == Calendar::Hybrid && whole < GREGORIAN_START.into())
        }
        DataType::Timestamp(unit, _) => {
            let seconds = whole.saturating_mul(nanos_per_tick(unit).into()) / i128::from(NANOS_PER_SECOND);
            clock.instants == Calendar::Hybrid && seconds < (AGREED_FROM_SECOND + SECONDS_PER_DAY).into()
        }
        _ => false,
    };
    let floats = |plain: fn(f64) -> Vec<u8>| {
        let value = value.to_float()?;
        Some(std::iter::once(value).chain((value == 0.0).then_some(-value)).map(plain).collect())
    };
    let little_endian = |whole: i128, width: usize| whole.to_le_bytes()[..width].to_vec();
    match (leaf.physical, &leaf.data_type) {
        _ if is_rebased => None,
        (_, DataType::Float16) => floats(|value| f16::from_f64(value).to_le_bytes().into()),
        (Physical::Float, _) => floats(|value| (value as f32).to_le_bytes().into()),
        (Physical::Double, _) => floats(|value| value.to_le_bytes().into()),
        // Writers differ on whether a small unsigned value is extended by its sign.
        (Physical::Int32, DataType::UInt8) => {
            Some([whole, (whole as i8).into()].map(|form| little_endian(form, 4)).into())
        }
        (Physical::Int32, DataType::UInt16) => {
            Some([whole, (whole as i16).into()].map(|form| little_endian(form, 4)).into())
        }
        (Physical::Int32, _) => Some(vec![little_endian(whole, 4)]),
        (Physical::Int64, _) => Some(vec![little_endian(whole, 8)]),
        (Physical::Fixed(width @ ..=16), DataType::Decimal128(..)) => {
            Some(vec![whole.to_be_bytes()[16 - width..].to_vec()])
        }
        _ => None,
    }
}

impl Facts for RowGroupSource {
    fn summary(&self, path: &[usize]) -> Summary {
        let Some((chunk, nested)) = self.chunk_at(path) else { return Summary::default() };
        let statistics = &chunk.meta.statistics;
        summary(chunk, nested, chunk.rows, chunk.trust().bounds(statistics), [statistics.nulls, statistics.nans])
    }

    fn index(&self, path: &[usize]) -> Option<Vec<(Range<u64>, Summary)>> {
        let (chunk, nested) = self.chunk_at(path)?;
        let index = ColumnIndex::read(&chunk.file.source.read(chunk.meta.column_index.clone()?).ok()?).ok()?;
        let (pages, trust) = (chunk.page_rows().filter(|pages| pages.len() == index.pages.len())?, chunk.trust());
        let summaries = pages.into_iter().zip(&index.pages).map(|((rows, _), page)| {
            let (bounds, count) =
                (page.bounds.as_ref().and_then(|(min, max)| trust.ordered(min, max)), rows.end - rows.start);
            (rows, summary(chunk, nested, count, bounds, [page.nulls, page.nans]))
        });
        Some(summaries.collect())
    }

    fn bloom(&self, path: &[usize], values: &[Key], among: &RowSelection) -> Option<RowSelection> {
        let (chunk, _) = self.chunk_at(path)?;
        let offset = chunk.meta.bloom_offset?;
        let forms = values.iter().map(|value| plain_forms(chunk, value)).collect::<Option<Vec<_>>>()?;
        let hashes: Vec<u64> = forms.iter().flatten().map(|plain| bloom::hash(plain)).collect();
        let may_hold = bloom::may_hold(chunk.file.source.as_ref(), offset, &hashes).ok()?;
        Some(if may_hold { among.clone() } else { RowSelection::default() })
    }

    fn dictionary(&self, path: &[usize]) -> Option<ArrayRef> {
        let (chunk, _) = self.chunk_at(path).filter(|(chunk, _)| chunk.meta.only_uses_dictionary())?;
        leaf::dictionary_entries(chunk).ok()
    }

    fn cost(&self, column: usize) -> u64 {
        let mut bytes = 0_u64;
        self.scan.columns[column].for_each_leaf(&mut |leaf, _| {
            let work = self.chunk(leaf).map(|chunk| chunk.meta.uncompressed_bytes.saturating_add(chunk.meta.values));
            bytes = bytes.saturating_add(work.unwrap_or(0));
        });
        bytes
    }

    fn extent(&self, rows: &RowSelection) -> Extent {
        let mut extent = Extent::default();
        for chunk in self.scan.leaves.iter().filter_map(|&leaf| self.chunk(leaf).ok()) {
            let counted = chunk.meta.data_page_counts().map(|pages| pages.count.max(0) as u64).sum::<u64>();
            let is_known = rows.row_count() == chunk.rows && counted > 0;
            let pages = if is_known { Vec::new() } else { chunk.page_rows().unwrap_or_default() };
            let unused = pages.iter().filter(|(own, _)| rows.within(own.clone()).is_empty());
            extent.pages += if pages.is_empty() { counted } else { (pages.len() - unused.clone().count()) as u64 };
            extent.bytes += chunk.meta.compressed_bytes.saturating_sub(unused.map(|(_, bytes)| bytes).sum());
        }
        extent
    }
}
