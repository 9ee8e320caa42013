//! A chunk's statistics and column index, from the bounds of its pages.

use arrow_schema::DataType;
use pilaster_scan::Compat;

use crate::metadata::{BoundaryOrder, ColumnIndex, PageBounds, Physical, Statistics};
use crate::order::{Order, float};
use crate::schema::Leaf;

/// Longer strings get shortened bounds.
const LONGEST: usize = 64;

/// The smallest and largest of some values, in plain form. They mean nothing if there are NaNs.
#[derive(Default)]
pub struct Bounds {
    pub range: Option<(Vec<u8>, Vec<u8>)>,
    pub nans: u64,
}

impl Bounds {
    pub fn of<'a>(mut values: impl Iterator<Item = &'a [u8]>, order: Option<Order>) -> Self {
        let Some((order, first)) = order.zip(values.next()) else { return Self::default() };
        let (mut min, mut max, mut nans) = (first, first, u64::from(order.is_nan(first)));
        for value in values {
            nans += u64::from(order.is_nan(value));
            if order.compare(value, max).is_gt() {
                max = value;
            } else if order.compare(value, min).is_lt() {
                min = value;
            }
        }
        Self { range: Some((min.to_vec(), max.to_vec())), nans }
    }
}

/// The bounds of a whole chunk.
pub fn joint<'a>(pages: &'a [(Bounds, u64)], leaf: &Leaf) -> Bounds {
    let each = |(bounds, _): &'a (Bounds, u64)| bounds.range.iter().flat_map(|(min, max)| [&min[..], &max[..]]);
    Bounds {
        nans: pages.iter().map(|(bounds, _)| bounds.nans).sum(),
        ..Bounds::of(pages.iter().flat_map(each), leaf.order)
    }
}

/// `pages` has the bounds and NULL count of each page, and `whole` is their [`joint`].
pub fn describe(
    pages: Vec<(Bounds, u64)>,
    whole: Bounds,
    leaf: &Leaf,
    compat: Compat,
) -> (Statistics, Option<ColumnIndex>) {
    let is_float = leaf.order == Some(Order::Float);
    let nulls = Some(pages.iter().map(|(_, nulls)| nulls).sum());
    let mut statistics = Statistics { nulls, nans: is_float.then_some(whole.nans), ..Statistics::default() };
    // Engines that sort NaN last would skip it wrongly by bounds that leave it out.
    let order = leaf.order.filter(|&order| order != Order::Int96 && whole.nans == 0);
    let order = order.filter(|_| leaf.physical.width().is_none_or(|width| width <= LONGEST));
    if let Some((min, max)) = whole.range.filter(|_| order.is_some()) {
        statistics.exact = min.len().max(max.len()) <= LONGEST;
        (statistics.min, statistics.max) = Some(stated((min, max), leaf)).unzip();
    }
    if compat == Compat::Legacy {
        if matches!(order, Some(Order::Signed | Order::Float)) {
            (statistics.signed_min, statistics.signed_max) = (statistics.min.clone(), statistics.max.clone());
        }
        // Given a NULL count without these bounds, parquet-mr before 1.10 filters by bounds of zero.
        statistics.nulls = nulls.filter(|&nulls| nulls == 0 || statistics.signed_min.is_some());
    }
    let page = |(bounds, nulls): (Bounds, u64)| PageBounds {
        bounds: bounds.range.map(|range| stated(range, leaf)),
        nulls: Some(nulls),
        nans: is_float.then_some(0),
    };
    (statistics, order.map(|order| column_index(pages.into_iter().map(page).collect(), order)))
}

fn column_index(pages: Vec<PageBounds>, order: Order) -> ColumnIndex {
    let bounds = || pages.iter().filter_map(|page| page.bounds.as_ref());
    let never =
        |wrong| bounds().is_sorted_by(|a, b| order.compare(&a.0, &b.0) != wrong && order.compare(&a.1, &b.1) != wrong);
    let order = if never(std::cmp::Ordering::Greater) {
        BoundaryOrder::Ascending
    } else if never(std::cmp::Ordering::Less) {
        BoundaryOrder::Descending
    } else {
        BoundaryOrder::Unordered
    };
    ColumnIndex { pages, order }
}

/// Bounds as a file states them: short, and with both zeros inside.
fn stated((mut min, mut max): (Vec<u8>, Vec<u8>), leaf: &Leaf) -> (Vec<u8>, Vec<u8>) {
    if leaf.order == Some(Order::Float) {
        for (bound, sign) in [(&mut min, 0x80), (&mut max, 0)] {
            if float(bound) == 0.0 {
                bound.last_mut().into_iter().for_each(|top| *top = sign);
            }
        }
    }
    match (leaf.physical, &leaf.data_type) {
        (Physical::ByteArray, DataType::Utf8) => {
            shortened_text(&String::from_utf8_lossy(&min), &String::from_utf8_lossy(&max))
        }
        (Physical::ByteArray, _) => {
            min.truncate(LONGEST);
            if let Some(last) =
                max.get(..LONGEST).filter(|_| max.len() > LONGEST).and_then(|kept| kept.iter().rposition(|&b| b < 0xff))
            {
                max.truncate(last + 1);
                max[last] += 1;
            }
            (min, max)
        }
        _ => (min, max),
    }
}

fn shortened_text(min: &str, max: &str) -> (Vec<u8>, Vec<u8>) {
    let kept = &max[..max.floor_char_boundary(LONGEST)];
    let raise = |(start, last): (usize, char)| Some(format!("{}{}", &kept[..start], char::from_u32(last as u32 + 1)?));
    let raised = kept.char_indices().rev().find_map(raise).filter(|_| kept.len() < max.len());
    (min[..min.floor_char_boundary(LONGEST)].into(), raised.as_deref().unwrap_or(max).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_bounds_stay_text_and_stay_outside() {
        let long = "中".repeat(30);
        let (min, max) = shortened_text(&long, &long);
        assert_eq!((min, max), ("中".repeat(21).into(), ("中".repeat(20) + "丮").into()));
        let highest = char::MAX.to_string().repeat(20);
        assert_eq!(shortened_text("a", &highest), (b"a".to_vec(), highest.clone().into()));
        assert_eq!(shortened_text("a", &format!("b{highest}")).1, b"c");
    }
}
