//! Arithmetic and bitwise operators. Integers wrap, and a zero divisor gives NULL.

use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use datafusion::scalar::ScalarValue;
use pilaster_scan::Result;

use super::kernel::rowwise;
use super::{Call, Function, dates, decimal};
use crate::error::FromEngine;
use crate::typed::Typed;
use crate::types::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    ("+ - * / % mod pmod", arithmetic),
    ("div", |mut call| {
        let arguments = call.exactly::<2>()?.map(|own| if own.ty.is_integer() { Ok(own) } else { number(&call, own) });
        let [left, right] = arguments;
        let (left, right) = (left?, right?);
        if !left.ty.is_integer() || !right.ty.is_integer() {
            return call.context.cast(call.context.call("/", vec![left, right])?, &Type::BigInt);
        }
        Ok(rowwise("div", vec![left, right], Type::BigInt, |row| {
            Some(row.integer(0)?.wrapping_div(row.integer(1).filter(|own| *own != 0)?))
        }))
    }),
    ("& | ^", |mut call| {
        let ([left, right], ty) = integers(&mut call)?;
        let operator = match call.name {
            "&" => Operator::BitwiseAnd,
            "|" => Operator::BitwiseOr,
            _ => Operator::BitwiseXor,
        };
        Ok(Typed::new(binary_expr(left.expr, operator, right.expr), ty))
    }),
    ("~", |mut call| {
        integers::<1>(&mut call).map(|(own, ty)| rowwise("~", own.into(), ty, |row| Some(!row.integer(0)?)))
    }),
    ("positive", |mut call| call.exactly().and_then(|[own]| number(&call, own))),
    ("negative", negative),
];

/// Text counts as a double.
pub(super) fn number(call: &Call, value: Typed) -> Result<Typed> {
    if value.ty.is_number() { Ok(value) } else { call.converted(value, 'f') }
}

fn integers<const N: usize>(call: &mut Call) -> Result<([Typed; N], Type)> {
    call.count(N, N)?;
    let (operands, ty) = call.context.unified(std::mem::take(&mut call.arguments), Type::common)?;
    call.arguments = operands;
    if ty.is_integer() { Ok((call.exactly()?, ty)) } else { call.mismatch(&[&ty]) }
}

fn negative(mut call: Call) -> Result<Typed> {
    let [value] = call.exactly()?;
    let value = if value.ty.is_interval() { value } else { number(&call, value)? };
    let expr = match value.expr {
        Expr::Literal(own, _) if own.arithmetic_negate().is_ok() => lit(own.arithmetic_negate().ours()?),
        // The engine's own negation fails on the lowest integer.
        own if value.ty.is_integer() => lit(ScalarValue::new_zero(&value.ty.arrow()).ours()?) - own,
        own => -own,
    };
    Ok(Typed::new(expr, value.ty))
}

fn arithmetic(mut call: Call) -> Result<Typed> {
    let (context, [left, right]) = (call.context, call.exactly()?);
    let operator = if call.name == "mod" { "%" } else { call.name };
    let is_temporal = |own: &Type| own.is_interval() || own.is_time();
    if matches!(operator, "+" | "-") && (is_temporal(&left.ty) || is_temporal(&right.ty)) {
        return dates::arithmetic(&call, left, right);
    }
    let or_like = |own: Typed, other: &Type| {
        if own.ty == Type::Void && other.is_number() { Typed::null(other.clone()) } else { number(&call, own) }
    };
    let left = or_like(left, &right.ty)?;
    let right = or_like(right, &left.ty)?;
    let ty = match left.ty.common(&right.ty) {
        Some(Type::Decimal(..)) => {
            return Ok(decimal::arithmetic(operator, as_decimal(&call, left)?, as_decimal(&call, right)?));
        }
        Some(common) if operator != "/" => common,
        _ => Type::Double,
    };
    let (left, right) = (context.cast(left, &ty)?, context.cast(right, &ty)?);
    let is_positive = operator == "pmod";
    Ok(match operator {
        "+" => Typed::new(left.expr + right.expr, ty),
        "-" => Typed::new(left.expr - right.expr, ty),
        "*" => Typed::new(left.expr * right.expr, ty),
        "/" => {
            rowwise("/", vec![left, right], ty, |row| Some(row.double(0)? / row.double(1).filter(|own| *own != 0.0)?))
        }
        _ if ty.is_integer() => rowwise(operator, vec![left, right], ty, move |row| {
            let divisor = row.integer(1).filter(|own| *own != 0)?;
            let rest = row.integer(0)?.wrapping_rem(divisor);
            Some(if is_positive { rest.wrapping_add(divisor).wrapping_rem(divisor) } else { rest })
        }),
        _ => rowwise(operator, vec![left, right], ty, move |row| {
            let divisor = row.double(1).filter(|own| *own != 0.0)?;
            let rest = row.double(0)? % divisor;
            Some(if is_positive { (rest + divisor) % divisor } else { rest })
        }),
    })
}

/// A constant integer has only its own digits, and a column all those of its type.
fn as_decimal(call: &Call, value: Typed) -> Result<Typed> {
    match (value.expr.as_literal().and_then(|_| value.constant_integer()), value.ty.as_decimal()) {
        (Some(constant), _) => Ok(Typed::decimal(constant.into(), 0)),
        (None, Some((precision, scale))) => call.context.cast(value, &Type::Decimal(precision, scale)),
        (None, None) => Ok(value),
    }
}
