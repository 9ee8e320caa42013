//! The engine's conditions as predicates that readers can test against statistics, indexes and dictionaries.

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{
    self as engine, BinaryExpr, CastExpr, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, NotExpr,
};
use datafusion::scalar::ScalarValue;
use pilaster_scan::predicate::{Column, Comparison, Literal, Operand, Predicate, col};
use pilaster_scan::spell;

use crate::types::Type;

/// The name and type of the column at a position, if a reader can test it.
pub(super) type Testable<'a> = &'a dyn Fn(usize) -> Option<(String, Type)>;

/// One that keeps exactly the same rows, if there is one.
pub(super) fn to_predicate(expr: &PhysicalExprRef, testable: Testable) -> Option<Predicate> {
    let column = |expr| column(expr, testable);
    if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
        let (left, right) = (binary.left(), binary.right());
        let comparison = match binary.op() {
            Operator::And => return Some(to_predicate(left, testable)?.and(to_predicate(right, testable)?)),
            Operator::Or => return Some(to_predicate(left, testable)?.or(to_predicate(right, testable)?)),
            Operator::Eq => Comparison::Equal,
            Operator::NotEq => Comparison::NotEqual,
            Operator::Lt => Comparison::Less,
            Operator::LtEq => Comparison::LessOrEqual,
            Operator::Gt => Comparison::Greater,
            Operator::GtEq => Comparison::GreaterOrEqual,
            Operator::IsNotDistinctFrom => Comparison::NullSafeEqual,
            _ => return None,
        };
        let (_, ty) = column(left).or_else(|| column(right))?;
        let operand = |side| {
            column(side).map(|(own, _)| Operand::Column(own)).or_else(|| literal(side, &ty).map(Operand::Literal))
        };
        Some(Predicate::Compare(operand(left)?, comparison, operand(right)?))
    } else if let Some(list) = expr.downcast_ref::<InListExpr>() {
        let (own, ty) = column(list.expr())?;
        let within = own.is_in(list.list().iter().map(|item| literal(item, &ty)).collect::<Option<Vec<_>>>()?);
        Some(if list.negated() { !within } else { within })
    } else if let Some(like) = expr.downcast_ref::<LikeExpr>().filter(|own| !own.case_insensitive()) {
        let pattern = like.pattern().downcast_ref::<engine::Literal>()?.value().try_as_str()??;
        let matches = column(like.expr())?.0.like(&pattern.replace(r"\\", r"\"));
        Some(if like.negated() { !matches } else { matches })
    } else if let Some(not) = expr.downcast_ref::<NotExpr>() {
        to_predicate(not.arg(), testable).map(|own| !own)
    } else if let Some(is_null) = expr.downcast_ref::<IsNullExpr>() {
        column(is_null.arg()).map(|(own, _)| own.is_null())
    } else if let Some(is_not_null) = expr.downcast_ref::<IsNotNullExpr>() {
        column(is_not_null.arg()).map(|(own, _)| own.is_not_null())
    } else {
        column(expr).map(|(own, _)| own.eq(true))
    }
}

/// Readers compare integers and decimals exactly, so a cast that widens one changes nothing.
fn column(expr: &PhysicalExprRef, testable: Testable) -> Option<(Column, Type)> {
    if let Some(cast) = expr.downcast_ref::<CastExpr>() {
        let is_exact = cast.cast_type().is_integer() || cast.cast_type().is_decimal();
        return column(cast.expr(), testable).filter(|(_, ty)| is_exact && ty.as_decimal().is_some());
    }
    let (name, ty) = testable(expr.downcast_ref::<engine::Column>()?.index())?;
    (ty.is_primitive() && !matches!(ty, Type::Char(_) | Type::Void)).then(|| (col(&name), ty))
}

fn literal(expr: &PhysicalExprRef, beside: &Type) -> Option<Literal> {
    Some(match expr.downcast_ref::<engine::Literal>()?.value() {
        ScalarValue::Boolean(value) => (*value).into(),
        ScalarValue::Int8(value) => (*value).into(),
        ScalarValue::Int16(value) => (*value).into(),
        ScalarValue::Int32(value) => (*value).into(),
        ScalarValue::Int64(value) => (*value).into(),
        ScalarValue::Float32(value) => (*value).into(),
        ScalarValue::Float64(value) => (*value).into(),
        ScalarValue::Utf8View(value) | ScalarValue::Utf8(value) => value.clone().into(),
        ScalarValue::Binary(value) => value.clone().into(),
        ScalarValue::Date32(Some(days)) => {
            Literal::timestamp(&spell::to_string(|out| spell::date((*days).into(), out))).ok()?
        }
        ScalarValue::Decimal128(Some(nanos), ..) if *beside == Type::Timestamp => {
            let (seconds, nanos) = crate::functions::seconds_and_nanos(*nanos);
            Literal::timestamp(&spell::to_string(|out| spell::timestamp(seconds, nanos, out))).ok()?
        }
        ScalarValue::Decimal128(Some(unscaled), _, scale) => Literal::number(&format!("{unscaled}e{}", -scale)).ok()?,
        _ => return None,
    })
}
