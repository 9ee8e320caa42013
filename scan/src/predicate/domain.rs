//! Maps each column's values to keys that sort as they do, and finds where a literal lies among them.

use arrow_array::types::Float16Type;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::i256;
use arrow_schema::{DataType, Field};
use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::literal::{self, Value};
use super::wholes::{NAN_KEY, Wholes, float_key};
use crate::calendar::{NANOS_PER_SECOND, SECONDS_PER_DAY};
use crate::layout::{ByteValues, nanos_per_tick};
use crate::types::{TextLimit, unpadded};

/// A value of a column, in a form that sorts as the column does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// An integer or boolean, an unscaled decimal, days, ticks of the column's unit, or [`Key::float`].
    Whole(i256),
    #[doc(hidden)]
    Bytes(Vec<u8>),
}

/// More digits than any column has.
const MOST_DIGITS: i64 = 76;

impl Key {
    #[doc(hidden)]
    pub fn whole(value: impl Into<i128>) -> Self {
        Self::Whole(i256::from_i128(value.into()))
    }

    /// As in Hive, the zeros are equal, and NaN is equal to itself and above all else.
    pub fn float(value: f64) -> Self {
        Self::whole(float_key(value))
    }

    /// The value in a row that is not NULL, if its type has an order.
    pub fn of(array: &dyn Array, row: usize) -> Option<Self> {
        match Wholes::of(array) {
            Some(wholes) => Some(Self::Whole(wholes.get(row))),
            None => ByteValues::of(array).ok().map(|values| Self::Bytes(values.get(row).to_vec())),
        }
    }

    /// The decimals of `scale` that lie next below and next above the number in `text`, or on it.
    pub fn around_decimal(text: &str, scale: i8) -> Option<(Self, Self)> {
        let (at, after) = scaled_place(&literal::decimal(text)?, scale);
        Some((Self::Whole(after.wrapping_sub(i256::ONE)), Self::Whole(at)))
    }

    #[doc(hidden)]
    pub fn to_i128(&self) -> Option<i128> {
        if let Self::Whole(whole) = self { whole.to_i128() } else { None }
    }

    /// Undoes [`Key::float`].
    pub fn to_float(&self) -> Option<f64> {
        let key = self.to_i128()?;
        Some(f64::from_bits(key.unsigned_abs() as u64).copysign(key as f64))
    }

    pub(crate) fn nan() -> Self {
        Self::whole(NAN_KEY)
    }

    pub(super) fn successor(&self) -> Self {
        match self {
            Self::Whole(whole) => Self::Whole(whole.wrapping_add(i256::ONE)),
            Self::Bytes(bytes) => Self::Bytes([bytes, &[0][..]].concat()),
        }
    }
}

/// The first key that is not below a value, and the first that is above it. They are the same if no key equals it.
pub(super) type Place<K = Key> = (K, K);

/// What a column's keys mean. A `tick` is the nanoseconds in one step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Domain {
    Boolean,
    Exact {
        scale: i8,
    },
    Float {
        bytes: usize,
    },
    Moment {
        tick: i64,
        is_instant: bool,
    },
    Clock {
        tick: i64,
    },
    Duration {
        tick: i64,
    },
    /// The spaces at the end of `padded` text do not count.
    Text {
        padded: bool,
    },
    Binary,
    /// Binary that prints as a UUID.
    Uuid,
    /// The type of NULL itself.
    Void,
    Unordered,
}

impl Domain {
    pub fn of(field: &Field) -> Self {
        use DataType::*;
        match field.data_type() {
            Null => Self::Void,
            Boolean => Self::Boolean,
            own if own.is_integer() => Self::Exact { scale: 0 },
            &(Decimal128(_, scale) | Decimal256(_, scale)) => Self::Exact { scale },
            own @ (Float16 | Float32 | Float64) => Self::Float { bytes: own.primitive_width().unwrap_or(8) },
            Date32 => Self::Moment { tick: SECONDS_PER_DAY * NANOS_PER_SECOND, is_instant: false },
            Timestamp(unit, zone) => Self::Moment { tick: nanos_per_tick(*unit), is_instant: zone.is_some() },
            Time32(unit) | Time64(unit) => Self::Clock { tick: nanos_per_tick(*unit) },
            Duration(unit) => Self::Duration { tick: nanos_per_tick(*unit) },
            Utf8 => Self::Text { padded: matches!(TextLimit::of(field), Some(TextLimit::Char(_))) },
            FixedSizeBinary(16) if field.extension_type_name() == Some("arrow.uuid") => Self::Uuid,
            Binary | FixedSizeBinary(_) => Self::Binary,
            _ => Self::Unordered,
        }
    }

    pub fn is_padded(self) -> bool {
        self == Self::Text { padded: true }
    }

    pub fn tick(self) -> Option<i64> {
        match self {
            Self::Moment { tick, .. } | Self::Clock { tick } | Self::Duration { tick } => Some(tick),
            _ => None,
        }
    }

    /// Where `value` lies, if it can be compared with this domain's values.
    pub fn place(self, value: &Value) -> Option<Place> {
        let on = |key: Key| (key.clone(), key.successor());
        let wholes = |(at, after): Place<i256>| (Key::Whole(at), Key::Whole(after));
        let nanos = |nanos: i128| Some(wholes(tick_place(nanos, self.tick()?)));
        match (self, value) {
            (Self::Void, _) => Some(on(Key::whole(0))),
            (Self::Boolean, Value::Boolean(value)) => Some(on(Key::whole(*value))),
            (Self::Boolean, Value::Text(text)) => self.place(&Value::Boolean(text.to_lowercase().parse().ok()?)),
            (Self::Exact { scale }, Value::Number(number)) => Some(wholes(scaled_place(number, scale))),
            (Self::Exact { .. }, Value::Unbounded(value)) => Some(wholes(beyond(*value < 0.0))),
            (Self::Float { bytes }, Value::Number(number)) => float_place(number, bytes),
            (Self::Float { .. }, Value::Unbounded(value)) => Some(on(Key::float(*value))),
            (Self::Exact { .. } | Self::Float { .. }, Value::Text(text)) => self.place(&literal::number(text.trim())?),
            (Self::Moment { is_instant, .. }, Value::Text(text) | Value::Moment(text)) => {
                nanos(literal::moment(text).filter(|(_, has_offset)| is_instant || !has_offset)?.0)
            }
            (Self::Clock { .. }, Value::Text(text)) => nanos(literal::nanos_of_day(text.parse().ok()?)),
            (Self::Duration { .. }, Value::Text(text)) => nanos(text.parse::<jiff::SignedDuration>().ok()?.as_nanos()),
            (Self::Uuid, Value::Text(text)) => {
                let digits =
                    Some(text.replace('-', "")).filter(|digits| digits.len() == 32 && !digits.starts_with('+'))?;
                Some(on(Key::Bytes(u128::from_str_radix(&digits, 16).ok()?.to_be_bytes().into())))
            }
            (Self::Text { .. } | Self::Binary, Value::Text(text)) => self.place(&Value::Bytes(text.clone().into())),
            (Self::Text { .. } | Self::Binary | Self::Uuid, Value::Bytes(bytes)) => {
                Some(on(Key::Bytes(if self.is_padded() { unpadded(bytes) } else { bytes }.to_vec())))
            }
            _ => None,
        }
    }

    /// The first key of this domain that is not below `key` of `wider`, which this one's values convert to.
    pub fn first_from(self, key: &Key, wider: Self) -> Key {
        let converted = match (self, wider, key) {
            (Self::Exact { scale }, Self::Exact { scale: held }, Key::Whole(whole)) => {
                let number = BigDecimal::new(BigInt::from_signed_bytes_le(&whole.to_le_bytes()), held.into());
                Some(scaled_place(&number, scale))
            }
            (Self::Exact { scale }, Self::Float { .. }, _) => key.to_float().map(|value| {
                BigDecimal::try_from(value).map_or_else(|_| beyond(value < 0.0), |number| scaled_place(&number, scale))
            }),
            _ => (self.tick().zip(wider.tick()).zip(key.to_i128()))
                .map(|((tick, held), ticks)| tick_place(ticks.saturating_mul(held.into()), tick)),
        };
        converted.map_or_else(|| key.clone(), |(at, _)| Key::Whole(at))
    }
}

fn after_floor(floor: i256, is_exact: bool) -> Place<i256> {
    let after = floor.wrapping_add(i256::ONE);
    (if is_exact { floor } else { after }, after)
}

fn tick_place(nanos: i128, tick: i64) -> Place<i256> {
    after_floor(i256::from_i128(nanos.div_euclid(tick.into())), nanos.rem_euclid(tick.into()) == 0)
}

/// A place outside every column's values.
fn beyond(is_negative: bool) -> Place<i256> {
    after_floor(i256::from(if is_negative { -2 } else { 2 }) * i256::from(10).wrapping_pow(MOST_DIGITS as u32), false)
}

fn scaled_place(number: &BigDecimal, scale: i8) -> Place<i256> {
    let is_negative = number.sign() == Sign::Minus;
    // Far exponents are settled by size, since rescaling would spell out their zeros.
    match number.digits() as i64 - number.fractional_digit_count() + i64::from(scale) {
        _ if number.is_zero() => after_floor(i256::ZERO, true),
        ..=0 => after_floor(i256::from(-i32::from(is_negative)), false),
        1..=MOST_DIGITS => {
            let floor = number.with_scale_round(scale.into(), RoundingMode::Floor);
            let unscaled = i256::from_string(&floor.as_bigint_and_scale().0.to_string());
            unscaled.map_or_else(|| beyond(is_negative), |unscaled| after_floor(unscaled, floor == *number))
        }
        _ => beyond(is_negative),
    }
}

/// A number stands for the nearest float of the column's width, as it does in text, but never for zero or infinity.
fn float_place(number: &BigDecimal, bytes: usize) -> Option<Place> {
    let text = number.to_scientific_notation();
    let nearest: f64 = match bytes {
        2 => <Float16Type as ArrowPrimitiveType>::Native::from_f64(text.parse().ok()?).into(),
        4 => text.parse::<f32>().ok()?.into(),
        _ => text.parse().ok()?,
    };
    let (at, after) = (Key::float(nearest), Key::float(nearest).successor());
    Some(match (nearest.is_infinite(), nearest == 0.0, number.sign()) {
        (true, _, Sign::Plus) | (_, true, Sign::Minus) => (at.clone(), at),
        (true, _, Sign::Minus) | (_, true, Sign::Plus) => (after.clone(), after),
        _ => (at, after),
    })
}
