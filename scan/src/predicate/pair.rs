//! Compares two columns, row by row.

use std::cmp::Ordering;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, i256};
use arrow_schema::DataType;

use super::domain::Domain;
use super::wholes::Wholes;
use crate::Result;
use crate::layout::ByteValues;
use crate::types::unpadded;

pub(super) fn are_comparable(left: Domain, right: Domain) -> bool {
    use Domain::*;
    match (left, right) {
        (Unordered, _) | (_, Unordered) => false,
        (Void, _) | (_, Void) | (Exact { .. } | Float { .. }, Exact { .. } | Float { .. }) => true,
        (Text { .. } | Binary, Text { .. } | Binary) | (Uuid, Binary) | (Binary, Uuid) => true,
        (Moment { is_instant, .. }, Moment { is_instant: other, .. }) => is_instant == other,
        _ => std::mem::discriminant(&left) == std::mem::discriminant(&right),
    }
}

/// In each row, the one of `outcomes` for a left side below, equal to or above the right. NULLs give anything.
pub(super) fn compare(sides: [(&ArrayRef, Domain); 2], outcomes: [bool; 3]) -> Result<BooleanBuffer> {
    fn each(rows: usize, outcomes: [bool; 3], order: impl Fn(usize) -> Ordering) -> BooleanBuffer {
        BooleanBuffer::collect_bool(rows, |row| outcomes[(order(row) as i8 + 1) as usize])
    }
    let (rows, domains) = (sides[0].0.len(), sides.map(|(_, domain)| domain));
    let has_float = domains.iter().any(|domain| matches!(domain, Domain::Float { .. }));
    let [left, right] = sides.map(|(array, _)| match array.data_type() {
        _ if has_float => arrow_cast::cast(array, &DataType::Float64),
        DataType::FixedSizeBinary(_) => arrow_cast::cast(array, &DataType::Binary),
        _ => Ok(array.clone()),
    });
    let (left, right) = (left?, right?);
    let (Some(a), Some(b)) = (Wholes::of(&left), Wholes::of(&right)) else {
        let values = [ByteValues::of(&left)?, ByteValues::of(&right)?];
        let value = |side: usize, row| match values[side] {
            _ if sides[side].0.is_null(row) => &[],
            values if domains[side].is_padded() => unpadded(values.get(row)),
            values => values.get(row),
        };
        return Ok(each(rows, outcomes, |row| value(0, row).cmp(value(1, row))));
    };
    let factors = match domains {
        [Domain::Exact { scale }, Domain::Exact { scale: other }] => {
            [scale, other].map(|own| i256::from(10).checked_pow(scale.max(other).abs_diff(own).into()))
        }
        _ => domains.map(|domain| Some(domain.tick().unwrap_or(1).into())),
    };
    let scaled = |key: i256, factor: Option<i256>| {
        let far = [i256::MIN, i256::ZERO, i256::MAX][(key.cmp(&i256::ZERO) as i8 + 1) as usize];
        factor.and_then(|factor| key.checked_mul(factor)).unwrap_or(far)
    };
    Ok(match (&a, &b, factors[0] == factors[1]) {
        (Wholes::Of32(a), Wholes::Of32(b), true) => each(rows, outcomes, |row| a[row].cmp(&b[row])),
        (Wholes::Of64(a), Wholes::Of64(b), true) => each(rows, outcomes, |row| a[row].cmp(&b[row])),
        (_, _, true) => each(rows, outcomes, |row| a.get(row).cmp(&b.get(row))),
        _ => each(rows, outcomes, |row| scaled(a.get(row), factors[0]).cmp(&scaled(b.get(row), factors[1]))),
    })
}
