//! Decimal arithmetic with Hive's result types. It rounds half up, and a result that does not fit is NULL.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, Decimal128Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Decimal128Type, Decimal256Type, i256};
use datafusion::logical_expr::{ColumnarValue, Expr, Volatility, create_udf};

use super::kernel::{Batch, Value, batchwise};
use crate::typed::Typed;
use crate::types::{MOST_DIGITS, Type};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
}

/// `value` times `10^shift`.
pub(super) fn rescale(value: i128, shift: i32, rounding: Rounding) -> Option<i128> {
    let power = 10_i128.checked_pow(shift.unsigned_abs());
    if shift >= 0 {
        return if value == 0 { Some(0) } else { value.checked_mul(power?) };
    }
    let (whole, rest) = power.map_or((0, value), |power| (value / power, value % power));
    let from_half = power.map_or(std::cmp::Ordering::Less, |power| rest.abs().cmp(&(power / 2)));
    let goes_outwards = match rounding {
        Rounding::HalfUp => from_half.is_ge(),
        Rounding::HalfEven => from_half.is_gt() || from_half.is_eq() && whole % 2 != 0,
        Rounding::Floor => rest < 0,
        Rounding::Ceiling => rest > 0,
    };
    Some(whole + if goes_outwards { rest.signum() } else { 0 })
}

/// The double nearest to `unscaled` over `10^scale`.
pub(super) fn to_double(unscaled: i128, scale: i32) -> f64 {
    match unscaled.unsigned_abs() < 1 << 53 && (0..=22).contains(&scale) {
        true => unscaled as i64 as f64 / 10_f64.powi(scale),
        false => format!("{unscaled}e{}", -scale).parse().unwrap_or(f64::NAN),
    }
}

fn wide_power(digits: i32) -> i256 {
    i256::from(10).wrapping_pow(digits.max(0) as u32)
}

fn rounded_quotient(dividend: i256, divisor: i256) -> Option<i128> {
    let (whole, rest) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?.wrapping_abs());
    let step = if rest >= divisor.wrapping_abs() - rest { dividend.signum() * divisor.signum() } else { i256::ZERO };
    (whole + step).to_i128()
}

/// Hive keeps the digits before the point, and at least six after it.
fn adjusted(precision: u8, scale: u8) -> Type {
    match precision <= MOST_DIGITS {
        true => Type::Decimal(precision.max(1), scale),
        false => Type::Decimal(MOST_DIGITS, MOST_DIGITS.saturating_sub(precision - scale).max(scale.min(6))),
    }
}

/// `operator` is one of `+ - * / % pmod`, and both operands are decimals.
pub(super) fn arithmetic(operator: &str, left: Typed, right: Typed) -> Typed {
    let [(p1, s1), (p2, s2)] = [&left, &right].map(|own| own.ty.as_decimal().unwrap_or_default());
    let (whole_digits, scale) = match operator {
        "+" | "-" => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        "*" => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        "/" => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        "%" => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => (p2 - s2, s1.max(s2)),
    };
    with_result(operator, left, right, adjusted(whole_digits + scale, scale))
}

pub(super) fn with_result(operator: &str, left: Typed, right: Typed, ty: Type) -> Typed {
    let [s1, s2, scale] =
        [&left.ty, &right.ty, &ty].map(|own| own.as_decimal().map_or(0, |(_, scale)| i32::from(scale)));
    let (name, data_type) = (operator.to_owned(), ty.arrow());
    let common = if operator == "*" { s1 + s2 } else { s1.max(s2) };
    batchwise(operator, vec![left, right], ty, move |batch| {
        let factors = [common - s1, common - s2].map(|digits| 10_i64.checked_pow(digits as u32).map(i128::from));
        let quick = match (name.as_str(), factors) {
            _ if scale != common => None,
            ("*", _) => within_64_bits(batch, |a, b| i128::from(a) * i128::from(b)),
            ("+", [Some(x), Some(y)]) => within_64_bits(batch, |a, b| i128::from(a) * x + i128::from(b) * y),
            ("-", [Some(x), Some(y)]) => within_64_bits(batch, |a, b| i128::from(a) * x - i128::from(b) * y),
            _ => None,
        };
        if let Some((values, nulls)) = quick {
            return Ok(Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(data_type.clone())));
        }
        let [x, y, excess] = [common - s1, common - s2, common - scale].map(wide_power);
        let (raise_dividend, raise_divisor) = (wide_power(scale + s2 - s1), wide_power(s1 - s2 - scale));
        batch.values(&data_type, &mut |row| {
            let (a, b) = (i256::from_i128(row.exact(0)?), i256::from_i128(row.exact(1)?));
            let exact = match name.as_str() {
                "/" => return rounded_quotient(a.checked_mul(raise_dividend)?, b.checked_mul(raise_divisor)?),
                "+" => a * x + b * y,
                "-" => a * x - b * y,
                "*" => a * b,
                "%" => (a * x).checked_rem(b * y)?,
                _ => ((a * x).checked_rem(b * y)? + b * y).checked_rem(b * y)?,
            };
            rounded_quotient(exact, excess)
        })
    })
}

/// Applies `combine` if every operand fits 64 bits, as nearly all do. No result can then have over 38 digits.
fn within_64_bits(batch: &Batch, combine: impl Fn(i64, i64) -> i128) -> Option<(Vec<i128>, Option<NullBuffer>)> {
    let [a, b] = [0, 1].map(|position| batch.arrays[position].as_primitive::<Decimal128Type>());
    let mut fits = true;
    let mut checked = |a: i128, b: i128| {
        fits &= (i128::from(a as i64) == a) & (i128::from(b as i64) == b);
        combine(a as i64, b as i64)
    };
    let (values, nulls) = match (&a.values()[..], &b.values()[..]) {
        (lefts, rights) if lefts.len() == rights.len() => {
            (lefts.iter().zip(rights).map(|(a, b)| checked(*a, *b)).collect(), NullBuffer::union(a.nulls(), b.nulls()))
        }
        ([left], rights) if a.is_valid(0) => (rights.iter().map(|b| checked(*left, *b)).collect(), b.nulls().cloned()),
        (lefts, [right]) if b.is_valid(0) => (lefts.iter().map(|a| checked(*a, *right)).collect(), a.nulls().cloned()),
        _ => return None,
    };
    fits.then_some((values, nulls))
}

/// NULL where a sum has outgrown its type.
pub(super) fn checked(value: Typed) -> Typed {
    let data_type = value.ty.arrow();
    batchwise("checked", vec![value.clone()], value.ty, move |batch| {
        let sums = batch.arrays[0].as_primitive::<Decimal128Type>();
        Ok(i128::array(sums.values().to_vec(), sums.nulls().cloned(), &data_type))
    })
}

/// The same digits in a type that no sum outgrows.
pub(super) fn in_256_bits(value: Typed) -> Expr {
    let wide = DataType::Decimal256(DECIMAL256_MAX_PRECISION, 0);
    let widen = {
        let wide = wide.clone();
        move |arguments: &[ColumnarValue]| {
            let arrays = ColumnarValue::values_to_arrays(arguments)?;
            let digits = arrays[0].as_primitive::<Decimal128Type>().unary::<_, Decimal256Type>(i256::from_i128);
            Ok(ColumnarValue::Array(Arc::new(digits.with_data_type(wide.clone()))))
        }
    };
    create_udf("wide", vec![value.ty.arrow()], wide, Volatility::Immutable, Arc::new(widen)).call(vec![value.expr])
}

/// A sum of values from [`in_256_bits`], or NULL if it has over 38 digits.
pub(super) fn from_256_bits(sum: Expr, scale: u8) -> Typed {
    let (ty, sum) = (Type::Decimal(MOST_DIGITS, scale), Typed::new(sum, Type::Void));
    let data_type = ty.arrow();
    batchwise("narrow", vec![sum], ty, move |batch| {
        let sums = batch.arrays[0].as_primitive::<Decimal256Type>();
        let digits = sums.values().iter().map(|own| own.to_i128().unwrap_or(i128::MAX));
        Ok(i128::array(digits.collect(), sums.nulls().cloned(), &data_type))
    })
}
