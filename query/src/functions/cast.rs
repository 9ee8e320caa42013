//! Hive's casts. One that cannot be done gives NULL, and a narrower integer wraps.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StructArray, new_null_array};
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, cast, lit};
use datafusion::scalar::ScalarValue;
use pilaster_scan::layout::{collection_of, collection_parts};
use pilaster_scan::{Result, spell};
use pilaster_text::hive_values as text;

use super::Context;
use super::dates::{Clock, NANOS_PER_DAY, SECOND, in_calendar, seconds_and_nanos};
use super::decimal::{Rounding, rescale, to_double};
use super::kernel::{Batch, Row, batchwise, rowwise, textwise};
use crate::error::{FromEngine, wrong};
use crate::typed::Typed;
use crate::types::Type;

pub(crate) fn can_cast(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        _ if from == to || *from == Void => true,
        (Array(from), Array(to)) => can_cast(from, to),
        (Map(key, value), Map(to_key, to_value)) => {
            // A map cannot hold the NULL that a key might become.
            (**key == Void || key.common(to_key).as_ref() == Some(to_key)) && can_cast(value, to_value)
        }
        (Struct(from), Struct(to)) => from.len() == to.len() && from.iter().zip(to).all(|(a, b)| can_cast(&a.1, &b.1)),
        _ if !from.is_primitive() || !to.is_primitive() || *to == Void || to.is_interval() => false,
        _ if from.is_text() || to.is_text() => true,
        _ => *from != Binary && *to != Binary && !from.is_interval() && (*to != Date || from.is_time()),
    }
}

/// True if Arrow's cast does the same. The optimizer sees through that one.
fn is_plain(from: &Type, to: &Type) -> bool {
    match (from.as_decimal(), to.as_decimal()) {
        (Some((precision, scale)), Some((to_precision, to_scale))) => {
            (from.is_integer() || !to.is_integer()) && scale <= to_scale && precision - scale <= to_precision - to_scale
        }
        _ => to.is_float() && (from.is_integer() || from.is_float()),
    }
}

impl Context<'_> {
    pub fn cast(&self, value: Typed, to: &Type) -> Result<Typed> {
        let (from, clock) = (value.ty.clone(), self.clock.clone());
        if !can_cast(&from, to) {
            return wrong(format!("{from} cannot be cast to {to}"));
        }
        let expr = match value.expr {
            _ if from == Type::Void => return Typed::null(to.clone()),
            same if from == *to || from.is_text() && *to == Type::String => same,
            Expr::Literal(own, _) => {
                lit(ScalarValue::try_from_array(&cast_array(&own.to_array().ours()?, &from, to, &clock)?, 0).ours()?)
            }
            own if is_plain(&from, to) => cast(own, to.arrow()),
            _ => {
                let (name, to) = (format!("as {to}"), to.clone());
                return Ok(batchwise(&name, vec![value], to.clone(), move |batch| {
                    cast_array(&batch.arrays[0], &from, &to, &clock)
                }));
            }
        };
        Ok(Typed::new(expr, to.clone()))
    }

    /// The cast that a function makes of its argument, which spells booleans and decimals otherwise, and lets
    /// anything follow a date.
    pub fn convert(&self, value: Typed, to: &Type) -> Result<Typed> {
        match (&value.ty, to) {
            (Type::Boolean, Type::String) => Ok(textwise("as text", vec![value], |row| {
                Some(if row.integer(0)? == 1 { "true" } else { "false" }.into())
            })),
            (&Type::Decimal(_, scale @ 1..), Type::String) => Ok(textwise("as text", vec![value], move |row| {
                let padded =
                    spell::to_string(|out| row.exact(0).into_iter().for_each(|own| spell::decimal(own, scale, out)));
                row.place(0).map(|_| padded.trim_end_matches('0').trim_end_matches('.').to_owned().into())
            })),
            (from, Type::Date) if from.is_text() => {
                Ok(rowwise("leading date", vec![value], Type::Date, |row| text::leading_date(row.text(0)?)))
            }
            _ => self.cast(value, to),
        }
    }
}

/// Both arrays are in the engine's layouts.
pub(crate) fn cast_array(array: &ArrayRef, from: &Type, to: &Type, clock: &Clock) -> Result<ArrayRef> {
    let (batch, data_type, mut clock) =
        (Batch { arrays: std::slice::from_ref(array), rows: array.len() }, to.arrow(), clock.clone());
    match (from, to) {
        _ if from == to || from.is_text() && *to == Type::String => Ok(array.clone()),
        (Type::Void, _) => Ok(new_null_array(&data_type, array.len())),
        _ if is_plain(from, to) || from.is_integer() && *to == Type::String => {
            Ok(datafusion::arrow::compute::cast(array, &data_type)?)
        }
        (Type::Array(_) | Type::Map(..), _) => {
            let (offsets, items) = collection_parts(array)?;
            let items = match (from, to, &data_type) {
                (Type::Array(from), Type::Array(to), _) => cast_array(&items, from, to, &clock)?,
                (Type::Map(key, value), Type::Map(to_key, to_value), DataType::Map(entries, _)) => {
                    cast_fields(&items, [(&**key, &**to_key), (value, to_value)], entries.data_type(), &clock)?
                }
                _ => items,
            };
            collection_of(&data_type, offsets.clone(), items, array.nulls().cloned())
        }
        (Type::Struct(from), Type::Struct(to)) => {
            cast_fields(array, from.iter().zip(to).map(|(a, b)| (&a.1, &b.1)), &data_type, &clock)
        }
        (_, Type::String) => batch.texts(&mut |row| spelled(row, from)),
        (_, Type::Varchar(length)) => batch.texts(&mut |row| spelled(row, from).map(|own| cut(own, *length, false))),
        (_, Type::Char(length)) => batch.texts(&mut |row| spelled(row, from).map(|own| cut(own, *length, true))),
        (_, Type::Binary) => batch.binaries(&mut |row| row.bytes(0).map(Cow::from)),
        (_, Type::Date) if from.is_text() => {
            batch.values(&data_type, &mut |row| text::date(row.text(0)?.trim_ascii().split(' ').next()?))
        }
        (_, Type::Date) => {
            batch.values(&data_type, &mut |row| Some(seconds_and_nanos(row.exact(0)?).0.div_euclid(86_400)))
        }
        (_, Type::Timestamp) => batch.values(&data_type, &mut |row| timestamp(row, from, &mut clock)),
        (Type::Date, _) => Ok(new_null_array(&data_type, array.len())),
        (Type::Timestamp, _) => {
            let since_1970 = batch.values(&from.arrow(), &mut |row| Some(clock.instant(row.exact(0)?)))?;
            let whole = || {
                Batch { arrays: std::slice::from_ref(&since_1970), ..batch }
                    .values(&data_type, &mut |row| Some(seconds_and_nanos(row.exact(0)?).0))
            };
            if to.is_integer() { whole() } else { cast_array(&since_1970, &Type::Decimal(28, 9), to, &clock) }
        }
        (_, Type::Boolean) if from.is_text() => batch.values(&data_type, &mut |row| {
            row.text(0).map(|own| !["", "false", "no", "off", "0"].iter().any(|word| word.eq_ignore_ascii_case(own)))
        }),
        (_, Type::Boolean) => batch.values(&data_type, &mut |row| Some(double(row, from)? != 0.0)),
        (_, Type::Float) if from.is_text() => {
            batch.values(&data_type, &mut |row| text::float(row.text(0)?).map(f64::from))
        }
        (_, Type::Float | Type::Double) => batch.values(&data_type, &mut |row| double(row, from)),
        (_, Type::Decimal(_, scale)) => batch.values(&data_type, &mut |row| decimal(row, from, *scale)),
        _ => batch.values(&data_type, &mut |row| integer(row, from, to)),
    }
}

fn cast_fields<'a>(
    array: &ArrayRef,
    types: impl IntoIterator<Item = (&'a Type, &'a Type)>,
    to: &DataType,
    clock: &Clock,
) -> Result<ArrayRef> {
    let DataType::Struct(fields) = to else { return Ok(array.clone()) };
    let columns =
        array.as_struct().columns().iter().zip(types).map(|(column, (from, to))| cast_array(column, from, to, clock));
    Ok(Arc::new(StructArray::try_new_with_length(
        fields.clone(),
        columns.collect::<Result<_>>()?,
        array.nulls().cloned(),
        array.len(),
    )?))
}

fn cut(text: Cow<'_, str>, length: u32, unpads: bool) -> Cow<'_, str> {
    let end = if text.len() <= length as usize { None } else { text.char_indices().nth(length as usize) };
    let kept = &text[..end.map_or(text.len(), |(offset, _)| offset)];
    let end = if unpads { kept.trim_end_matches(' ') } else { kept }.len();
    match text {
        Cow::Borrowed(text) => text[..end].into(),
        Cow::Owned(text) => text[..end].to_owned().into(),
    }
}

fn spelled<'a>(row: Row<'a>, from: &Type) -> Option<Cow<'a, str>> {
    let (mut out, sign) = (Vec::new(), |value: i128| if value < 0 { "-" } else { "" });
    match *from {
        Type::String | Type::Varchar(_) | Type::Char(_) => return row.text(0).map(Cow::from),
        Type::Binary => return row.bytes(0).map(String::from_utf8_lossy),
        Type::Boolean => return Some(if row.integer(0)? == 1 { "TRUE" } else { "FALSE" }.into()),
        Type::Float | Type::Double if !row.double(0)?.is_finite() => {
            return row.double(0).map(|own| own.to_string().replace("inf", "Infinity").into());
        }
        Type::Float => text::spell_float(row.double(0)? as f32, &mut out),
        Type::Double => text::spell_float(row.double(0)?, &mut out),
        Type::Decimal(_, scale) => spell::decimal(row.exact(0)?, scale, &mut out),
        Type::Date => spell::date(row.integer(0)?, &mut out),
        Type::Timestamp => {
            let (seconds, nanos) = seconds_and_nanos(row.exact(0)?);
            spell::timestamp(seconds, nanos, &mut out);
        }
        Type::Months => {
            return row.exact(0).map(|own| format!("{}{}-{}", sign(own), own.abs() / 12, own.abs() % 12).into());
        }
        Type::Duration => {
            let (own, (seconds, nanos)) = row.exact(0).map(|own| (own, seconds_and_nanos(own.abs())))?;
            let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
            return Some(format!("{}{days} {hours:02}:{minutes:02}:{:02}.{nanos:09}", sign(own), seconds % 60).into());
        }
        _ => spell::integer(row.integer(0)?, &mut out),
    }
    String::from_utf8(out).ok().map(Cow::from)
}

fn double(row: Row, from: &Type) -> Option<f64> {
    match *from {
        Type::Decimal(_, scale) => row.exact(0).map(|own| to_double(own, scale.into())),
        _ if from.is_text() => text::double(row.text(0)?),
        _ => row.double(0),
    }
}

fn decimal(row: Row, from: &Type, scale: u8) -> Option<i128> {
    match *from {
        Type::Decimal(_, own) => rescale(row.exact(0)?, i32::from(scale) - i32::from(own), Rounding::HalfUp),
        _ if from.is_text() || from.is_float() => text::decimal(&spelled(row, from)?, scale as i8),
        _ => rescale(row.exact(0)?, scale.into(), Rounding::HalfUp),
    }
}

fn integer(row: Row, from: &Type, to: &Type) -> Option<i64> {
    let unused_bits = 128 - 8 * to.arrow().primitive_width()?;
    let if_it_fits = |value: i128| (value << unused_bits >> unused_bits == value).then_some(value as i64);
    match *from {
        Type::Decimal(_, scale) => if_it_fits(row.exact(0)? / 10_i128.pow(scale.into())),
        _ if from.is_text() => if_it_fits(text::integer(row.text(0)?)?),
        _ if from.is_float() && *to == Type::BigInt => Some(row.double(0)? as i64),
        _ if from.is_float() => Some((row.double(0)? as i32).into()),
        _ => row.integer(0),
    }
}

/// To Hive 2 an integer counts milliseconds, and any other number seconds.
fn timestamp(row: Row, from: &Type, clock: &mut Clock) -> Option<i128> {
    let since_1970 = match from {
        Type::Date => return Some(row.exact(0)? * NANOS_PER_DAY),
        _ if from.is_text() => return text::timestamp(row.text(0)?),
        _ if from.is_integer() || *from == Type::Boolean => row.exact(0)? * (SECOND / 1000),
        _ => decimal(row, from, 9)?,
    };
    in_calendar(since_1970).map(|own| clock.wall(own))
}
