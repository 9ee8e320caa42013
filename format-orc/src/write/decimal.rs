//! Decimal columns.

use pilaster_encoding::orc::decimal::{write_narrow, write_one};
use pilaster_encoding::orc::hash;
use pilaster_scan::layout::DecimalValues;
use pilaster_scan::{Error, Result};

use super::column::{Group, Values, extend_valid};
use super::number::summarize;
use super::statistics::{Bounds, Summary, decimal_text, widen};
use super::stream::{Content, IntegerStream, PlainStream};
use crate::proto::StreamKind;

pub(super) fn decimals(out: &mut Values, groups: &[Group]) -> Result<()> {
    let (precision, scale) = out.column.digits().unwrap_or_default();
    let mut data = PlainStream::new(StreamKind::Data, Content::Numbers);
    let mut scales = IntegerStream::new(StreamKind::Secondary, true, out.context.settings);
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    for group in groups {
        gather(group, &mut narrow, &mut wide)?;
        let all = || narrow.iter().map(|&value| i128::from(value)).chain(wide.iter().copied());
        let (bounds, sum) = if wide.is_empty() {
            let (bounds, sum) = summarize(&narrow);
            (bounds.map(|(min, max)| (min.into(), max.into())), Some(sum))
        } else {
            summarize_wide(&wide)
        };
        let too_large = |value: i128| value.unsigned_abs() >= 10_u128.pow(precision.into());
        if let Some(value) = bounds.iter().flat_map(|&(min, max)| [min, max]).find(|&bound| too_large(bound)) {
            let error =
                Error::bad_value(format!("{} does not fit decimal({precision},{scale})", decimal_text(value, scale)));
            return Err(group.at_value(error, all().position(|held| held == value).unwrap_or(0)));
        }
        let hashes = || all().map(|value| hash::bytes(decimal_text(value, scale).as_bytes())).collect();
        out.end_group(Summary::Decimals { bounds, sum, scale }, hashes);

        let stored_scale = if wide.is_empty() { drop_shared_zeros(&mut narrow, scale) } else { scale };
        let bytes = data.next_group();
        write_narrow(&narrow, bytes);
        wide.iter().for_each(|&value| write_one(value, bytes));
        scales.push_repeated(stored_scale.into(), narrow.len() + wide.len());
    }
    out.streams.extend([data, scales.finish()]);
    Ok(())
}

/// Puts a row group's values in `narrow` if they all fit, and else in `wide`.
fn gather(group: &Group, narrow: &mut Vec<i64>, wide: &mut Vec<i128>) -> Result<()> {
    narrow.clear();
    wide.clear();
    for array in &group.arrays {
        match DecimalValues::of(array)? {
            DecimalValues::Narrow(values) if wide.is_empty() => extend_valid(narrow, array, values, |&value| value),
            DecimalValues::Narrow(values) => extend_valid(wide, array, values, |&value| value.into()),
            DecimalValues::Wide(values)
                if wide.is_empty() && values.iter().all(|&value| i64::try_from(value).is_ok()) =>
            {
                extend_valid(narrow, array, values, |&value| value as i64);
            }
            DecimalValues::Wide(values) => {
                wide.extend(narrow.drain(..).map(i128::from));
                extend_valid(wide, array, values, |&value| value);
            }
        }
    }
    Ok(())
}

fn summarize_wide(values: &[i128]) -> (Bounds<i128>, Option<i128>) {
    let mut bounds = None;
    values.iter().for_each(|value| widen(&mut bounds, value, value));
    (bounds, values.iter().try_fold(0_i128, |sum, &value| sum.checked_add(value)))
}

/// Divides out the trailing zeros that all values have, and returns the scale that is left. Readers scale back up.
fn drop_shared_zeros(values: &mut [i64], mut scale: u8) -> u8 {
    fn divide_if_exact<const DIVISOR: i64>(values: &mut [i64]) -> bool {
        let exact = values.iter().all(|value| value % DIVISOR == 0);
        if exact {
            values.iter_mut().for_each(|value| *value /= DIVISOR);
        }
        exact
    }
    while scale >= 2 && divide_if_exact::<100>(values) {
        scale -= 2;
    }
    scale - u8::from(scale >= 1 && divide_if_exact::<10>(values))
}
