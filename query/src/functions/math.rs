//! Functions of numbers.

use std::sync::{Mutex, PoisonError};

use datafusion::arrow::array::{Float64Array, Int32Array};
use datafusion::functions::math as engine;
use datafusion::logical_expr::{Volatility, lit};
use datafusion_spark::function::{bitwise, math as spark};
use pilaster_scan::Result;
use pilaster_table::engine::hive_hashes;

use super::decimal::{Rounding, rescale, to_double};
use super::kernel::{batchwise, reused, rowwise, textwise, with_volatility};
use super::operators::number;
use super::{Call, Function};
use crate::typed::Typed;
use crate::types::{MOST_DIGITS, Type};

pub(super) const FUNCTIONS: &[Function] = &[
    ("abs", |mut call| {
        let [value] = call.exactly()?;
        let value = number(&call, value)?;
        Ok(match value.ty.clone() {
            Type::TinyInt | Type::SmallInt => rowwise("abs", vec![value], Type::Int, |row| Some(row.integer(0)?.abs())),
            Type::Float => rowwise("abs", vec![value], Type::Double, |row| Some(row.double(0)?.abs())),
            ty => reused(spark::abs(), vec![value], ty),
        })
    }),
    ("sign", |mut call| {
        let ty =
            if matches!(call.arguments[..], [Typed { ty: Type::Decimal(..), .. }]) { Type::Int } else { Type::Double };
        Ok(reused(engine::signum(), call.take("f")?, ty))
    }),
    ("round bround", round),
    ("floor ceil ceiling", floor_or_ceiling),
    ("sin", |call| of_double(call, engine::sin())),
    ("cos", |call| of_double(call, engine::cos())),
    ("tan", |call| of_double(call, engine::tan())),
    ("asin", |call| of_double(call, engine::asin())),
    ("acos", |call| of_double(call, engine::acos())),
    ("atan", |call| of_double(call, engine::atan())),
    ("exp", |call| of_double(call, engine::exp())),
    ("cbrt", |call| of_double(call, engine::cbrt())),
    ("degrees", |call| of_double(call, engine::degrees())),
    ("radians", |call| of_double(call, engine::radians())),
    ("sqrt", |call| within_domain(call, |x| (x >= 0.0).then(|| x.sqrt()))),
    ("ln", |call| within_domain(call, logarithm)),
    ("log10", |call| within_domain(call, |x| (x > 0.0).then(|| x.log10()))),
    ("log2", |call| within_domain(call, |x| Some(logarithm(x)? / std::f64::consts::LN_2))),
    ("log", |mut call| match call.arguments.len() {
        1 => within_domain(call, logarithm),
        _ => Ok(rowwise("log", call.take("ff")?, Type::Double, |row| {
            Some(logarithm(row.double(1)?)? / row.double(0).filter(|base| *base > 1.0)?.ln())
        })),
    }),
    ("pow power", |mut call| {
        Ok(rowwise("pow", call.take("ff")?, Type::Double, |row| Some(row.double(0)?.powf(row.double(1)?))))
    }),
    ("e", |call| call.count(0, 0).map(|()| Typed::new(lit(std::f64::consts::E), Type::Double))),
    ("pi", |call| call.count(0, 0).map(|()| Typed::new(lit(std::f64::consts::PI), Type::Double))),
    ("factorial", |mut call| {
        Ok(rowwise("factorial", call.take("i")?, Type::BigInt, |row| {
            row.integer(0).filter(|own| (0..=20).contains(own)).map(|own| (1..=own).product::<i64>())
        }))
    }),
    ("bin", |mut call| Ok(reused(spark::bin(), call.take("i")?, Type::String))),
    ("conv", |mut call| {
        Ok(textwise("conv", call.take("sii")?, |row| {
            convert_base(row.text(0)?, row.integer(1)?, row.integer(2)?).map(Into::into)
        }))
    }),
    ("shiftleft shiftright shiftrightunsigned", |mut call| {
        let [value, by] = call.exactly()?;
        let ty = if value.ty == Type::BigInt { Type::BigInt } else { Type::Int };
        let function = match call.name {
            "shiftleft" => bitwise::shiftleft(),
            "shiftright" => bitwise::shiftright(),
            _ => bitwise::shiftrightunsigned(),
        };
        Ok(reused(function, vec![call.context.cast(value, &ty)?, call.context.cast(by, &Type::Int)?], ty))
    }),
    ("width_bucket", |mut call| Ok(reused(spark::width_bucket(), call.take("fffi")?, Type::Int))),
    ("rand", random),
    ("hash", |call| call.count(1, usize::MAX).and_then(|()| hash(call.arguments, 1))),
];

fn of_double(mut call: Call, function: std::sync::Arc<datafusion::logical_expr::ScalarUDF>) -> Result<Typed> {
    Ok(reused(function, call.take("f")?, Type::Double))
}

/// Outside its domain a function is NULL to Hive, and NaN or an error to the engine.
fn within_domain(mut call: Call, function: fn(f64) -> Option<f64>) -> Result<Typed> {
    Ok(rowwise(call.name, call.take("f")?, Type::Double, move |row| function(row.double(0)?)))
}

fn logarithm(x: f64) -> Option<f64> {
    (x > 0.0).then(|| x.ln())
}

fn round(mut call: Call) -> Result<Typed> {
    call.count(1, 2)?;
    let rounding = if call.name == "round" { Rounding::HalfUp } else { Rounding::HalfEven };
    if call.arguments.get(1).is_some_and(|digits| digits.ty == Type::Void) {
        return Typed::null(Type::Double);
    }
    let digits =
        call.arguments.get(1).map_or(Ok(0), |own| own.required_integer("the number of digits"))?.clamp(-400, 400)
            as i32;
    let value = call.arguments.swap_remove(0);
    let (value, name) = (number(&call, value)?, format!("{}({digits})", call.name));
    let exact = move |value: i128, scale: i32, to_scale: i32| {
        let kept = digits.min(scale);
        rescale(rescale(value, kept - scale, rounding)?, to_scale - kept, rounding)
    };
    Ok(match value.ty.clone() {
        Type::Decimal(precision, scale) => {
            let (whole_digits, to_scale) =
                (precision - scale + u8::from(digits < scale.into()), digits.clamp(0, MOST_DIGITS.into()) as u8);
            let ty = Type::Decimal((whole_digits + to_scale).clamp(1, MOST_DIGITS), to_scale);
            rowwise(&name, vec![value], ty, move |row| exact(row.exact(0)?, scale.into(), to_scale.into()))
        }
        ty if ty.is_integer() => {
            rowwise(&name, vec![value], ty, move |row| exact(row.exact(0)?, 0, 0).map(|own| own as i64))
        }
        ty => rowwise(&name, vec![value], ty, move |row| round_double(row.double(0)?, digits, rounding)),
    })
}

/// Java rounds the shortest digits that spell a double, and not its exact value.
fn round_double(value: f64, digits: i32, rounding: Rounding) -> Option<f64> {
    let raised = value * 10_f64.powi(digits);
    if (0..=15).contains(&digits) && raised.abs() < 1e11 && (raised.fract().abs() - 0.5).abs() > 1e-3 {
        return Some(to_double((raised.round() as i64).into(), digits));
    }
    let spelled = format!("{value:e}");
    let Some((mantissa, exponent)) = spelled.split_once('e') else { return Some(value) };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let scale = fraction.len() as i32 - exponent.parse::<i32>().ok()?;
    let kept = digits.min(scale);
    Some(to_double(rescale(format!("{whole}{fraction}").parse().ok()?, kept - scale, rounding)?, kept))
}

fn floor_or_ceiling(mut call: Call) -> Result<Typed> {
    if call.name == "floor" && call.arguments.len() == 2 {
        return super::dates::floor(call);
    }
    let ([value], is_floor) = (call.exactly()?, call.name == "floor");
    let value = number(&call, value)?;
    Ok(match value.ty {
        Type::Decimal(precision, scale) => {
            let rounding = if is_floor { Rounding::Floor } else { Rounding::Ceiling };
            let ty = Type::decimal_holding(precision - scale + 1, 0);
            rowwise(call.name, vec![value], ty, move |row| rescale(row.exact(0)?, -i32::from(scale), rounding))
        }
        _ if value.ty.is_integer() => call.context.cast(value, &Type::BigInt)?,
        _ => rowwise(call.name, vec![value], Type::BigInt, move |row| {
            row.double(0).map(|own| if is_floor { own.floor() } else { own.ceil() } as i64)
        }),
    })
}

/// The digits that `text` starts with are taken as 64 unsigned bits. A negative target base makes the result signed.
fn convert_base(text: &str, from: i64, to: i64) -> Option<String> {
    let [from, base] =
        [from, to.checked_abs()?].map(|own| u32::try_from(own).ok().filter(|own| (2..=36).contains(own)));
    let (from, base) = (from?, u64::from(base?));
    let (digits, is_negative) = text.trim().strip_prefix('-').map_or((text.trim(), false), |rest| (rest, true));
    let mut digits = digits.chars().map_while(|c| c.to_digit(from));
    let size = digits
        .try_fold(0_u64, |value, digit| value.checked_mul(from.into())?.checked_add(digit.into()))
        .unwrap_or(u64::MAX);
    let bits = if is_negative { size.wrapping_neg() } else { size };
    let (sign, size) = if to < 0 && (bits as i64) < 0 { ("-", bits.wrapping_neg()) } else { ("", bits) };
    let rests = std::iter::successors(Some(size), |rest| Some(rest / base).filter(|rest| *rest > 0));
    let reversed: Vec<char> = rests.filter_map(|rest| char::from_digit((rest % base) as u32, 36)).collect();
    Some(sign.chars().chain(reversed.into_iter().rev()).collect::<String>().to_uppercase())
}

/// With a seed, the numbers are those of `java.util.Random`.
fn random(call: Call) -> Result<Typed> {
    const MULTIPLIER: u64 = 0x5_deec_e66d;
    call.count(0, 1)?;
    let Some(seed) = call.arguments.first() else { return Ok(reused(engine::random(), Vec::new(), Type::Double)) };
    let seed = seed.required_integer("the seed")?;
    let state = Mutex::new(seed as u64 ^ MULTIPLIER);
    let run = move |batch: &super::kernel::Batch| {
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bits = |count: u32| {
            *state = state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
            *state >> (48 - count)
        };
        let values = (0..batch.rows).map(|_| ((bits(26) << 27) + bits(27)) as f64 / (1_u64 << 53) as f64);
        Ok(std::sync::Arc::new(Float64Array::from_iter_values(values)) as _)
    };
    Ok(with_volatility(Volatility::Volatile, &format!("rand({seed})"), Vec::new(), Type::Double, Box::new(run)))
}

/// The hash that places rows in buckets and reducers.
pub(crate) fn hash(values: Vec<Typed>, version: u8) -> Result<Typed> {
    let fields: Vec<_> = values.iter().map(|own| own.ty.field("")).collect();
    let empty: Vec<_> = values.iter().map(|own| datafusion::arrow::array::new_empty_array(&own.ty.arrow())).collect();
    hive_hashes(&fields, &empty, version)?;
    Ok(batchwise(if version == 1 { "hash" } else { "murmur_hash" }, values, Type::Int, move |batch| {
        let columns = (0..fields.len()).map(|position| batch.full(position)).collect::<Result<Vec<_>>>()?;
        Ok(std::sync::Arc::new(Int32Array::from(hive_hashes(&fields, &columns, version)?)))
    }))
}
