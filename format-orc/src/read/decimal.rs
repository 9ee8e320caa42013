//! Decimal columns. Each value has a scale of its own, which is nearly always that of the column.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::{Decimal64Type, Decimal128Type};
use arrow_schema::DataType;
use pilaster_encoding::orc::decimal::{MAX_BYTES, read_one, read_short};
use pilaster_encoding::orc::rle_read::Version;
use pilaster_encoding::simd::vectorized;
use pilaster_scan::layout::NARROW_DECIMAL_DIGITS;
use pilaster_scan::{Error, Result};

use super::column::{Rows, ValueReader};
use super::stream::Stream;
use super::stripe::ColumnStreams;
use crate::proto::StreamKind;
use crate::schema::Column;

#[derive(Clone, Copy)]
struct Digits {
    precision: u8,
    scale: u8,
    /// Hive rounds to a declared scale. A scale that we chose must not change a value.
    declared: bool,
}

/// Values as stored, in 64 bits for as long as they fit.
enum Unscaled {
    Narrow(Vec<i64>),
    Wide(Vec<i128>),
}

pub fn open(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    let (tail, (precision, scale)) = (&streams.stripe.file.tail, column.digits().unwrap_or_default());
    let digits = Digits { precision, scale, declared: tail.footer.types[column.id].precision() > 0 };
    if tail.has_integer_decimals() && precision <= NARROW_DECIMAL_DIGITS {
        // Java marks these columns as DIRECT all the same.
        streams.version = Version::V2;
        let mut integers = streams.integers(StreamKind::Data, true)?;
        return Ok(Box::new(move |rows: Rows| -> Result<ArrayRef> {
            let values = integers.read(rows.values())?;
            let scales = vec![scale.into(); values.len()];
            digits.array(Unscaled::Narrow(values), &scales, rows)
        }));
    }
    let (mut data, mut scales) = (streams.raw(StreamKind::Data)?, streams.integers(StreamKind::Secondary, true)?);
    Ok(Box::new(move |rows: Rows| -> Result<ArrayRef> {
        let scales = scales.read(rows.values())?;
        digits.array(read_unscaled(&mut data, scales.len())?, &scales, rows)
    }))
}

fn read_varint(stream: &mut Stream) -> Result<i128> {
    let mut rest = stream.peek(MAX_BYTES)?;
    let before = rest.len();
    let value = read_one(&mut rest)?;
    let consumed = before - rest.len();
    stream.consume(consumed)?;
    Ok(value)
}

fn read_unscaled(stream: &mut Stream, count: usize) -> Result<Unscaled> {
    /// The block kernel stops within a block of either end, or of a long value.
    const SLOW_STEPS: usize = 64;
    const LEAST_INPUT: usize = 256;
    let mut values = Vec::with_capacity(count);
    while values.len() < count {
        let consumed = read_short(stream.peek(LEAST_INPUT)?, &mut values, count);
        stream.consume(consumed)?;
        for _ in 0..SLOW_STEPS.min(count - values.len()) {
            let value = read_varint(stream)?;
            let Ok(narrow) = value.try_into() else {
                let rest = (values.len() + 1..count).map(|_| read_varint(stream));
                let so_far = values.iter().map(|&value| value.into()).chain([value]);
                return so_far.map(Ok).chain(rest).collect::<Result<_>>().map(Unscaled::Wide);
            };
            values.push(narrow);
        }
    }
    Ok(Unscaled::Narrow(values))
}

const POWERS: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < 39 {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

impl Digits {
    fn array(self, values: Unscaled, scales: &[i32], rows: Rows) -> Result<ArrayRef> {
        let (precision, scale) = (self.precision, self.scale as i8);
        let narrow = |values, rows: Rows| {
            Arc::new(rows.array::<Decimal64Type>(values).with_data_type(DataType::Decimal64(precision, scale)))
        };
        let is_narrow = precision <= NARROW_DECIMAL_DIGITS;
        let exact: Vec<i128> = match values {
            Unscaled::Narrow(mut values) => {
                if is_narrow && self.rescale_narrow(&mut values, scales) {
                    return Ok(narrow(values, rows));
                }
                values
                    .iter()
                    .zip(scales)
                    .map(|(&value, &scale)| self.rescale(value.into(), scale))
                    .collect::<Result<_>>()?
            }
            Unscaled::Wide(values) => {
                values.iter().zip(scales).map(|(&value, &scale)| self.rescale(value, scale)).collect::<Result<_>>()?
            }
        };
        if is_narrow {
            return Ok(narrow(exact.iter().map(|&value| value as i64).collect(), rows));
        }
        Ok(Arc::new(rows.array::<Decimal128Type>(exact).with_data_type(DataType::Decimal128(precision, scale))))
    }

    /// Rescales values that surely fit and need no rounding. Otherwise it changes nothing and returns false.
    fn rescale_narrow(self, values: &mut [i64], scales: &[i32]) -> bool {
        vectorized(
            #[inline(always)]
            || {
                let scale = i32::from(self.scale);
                let (least, most) =
                    scales.iter().fold((scale, 0), |(least, most), &held| (least.min(held), most.max(held)));
                if least < 0 || most > scale {
                    return false;
                }
                let room = |held: i32| POWERS[usize::from(self.precision) - (scale - held) as usize] as i64;
                let factor = |held: i32| POWERS[(scale - held) as usize] as i64;
                let within = |value: i64, room: i64| (value < room) & (value > -room);
                if least != most {
                    let fits = values.iter().zip(scales).all(|(&value, &held)| within(value, room(held)));
                    values.iter_mut().zip(scales).filter(|_| fits).for_each(|(value, &held)| *value *= factor(held));
                    return fits;
                }
                let (room, factor) = (room(least), factor(least));
                let fits = values.iter().fold(true, |fits, &value| fits & within(value, room));
                if fits && factor != 1 {
                    values.iter_mut().for_each(|value| *value *= factor);
                }
                fits
            },
        )
    }

    #[inline]
    fn rescale(self, value: i128, held_scale: i32) -> Result<i128> {
        let shift = i64::from(self.scale) - i64::from(held_scale);
        let rescaled = match POWERS.get(shift.unsigned_abs() as usize) {
            _ if shift == 0 || value == 0 => Some(value),
            Some(&factor) if shift > 0 => value.checked_mul(factor),
            Some(&divisor) if self.declared || value % divisor == 0 => {
                Some(value / divisor + if (value % divisor).abs() >= divisor / 2 { value.signum() } else { 0 })
            }
            _ => None,
        };
        rescaled.filter(|value| value.unsigned_abs() < POWERS[usize::from(self.precision)] as u128).ok_or_else(|| {
            let exponent = -i64::from(held_scale);
            Error::bad_value(format!("{value}E{exponent} does not fit decimal({},{})", self.precision, self.scale))
                .with_help("leave the column out with --columns")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_declared_scale_rounds() {
        let declared = Digits { precision: 5, scale: 2, declared: true };
        assert_eq!(
            [(15, 0), (1005, 3), (-1005, 3), (1004, 3)].map(|(v, s)| declared.rescale(v, s).unwrap()),
            [1500, 101, -101, 100]
        );
        assert!(declared.rescale(1000, 0).is_err() && declared.rescale(1, i32::MIN).is_err());
        assert!(Digits { declared: false, ..declared }.rescale(1005, 3).is_err());
    }
}
