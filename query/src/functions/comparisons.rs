//! Comparisons, logic and choices between values.

use std::collections::HashSet;

use datafusion::functions::core as engine;
use datafusion::logical_expr::expr::{Case, Like};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use datafusion::scalar::ScalarValue;
use pilaster_scan::{Error, Result};
use pilaster_text::hive_values;

use super::dates::NANOS_PER_DAY;
use super::kernel::{opaque, reused, rowwise, textwise};
use super::{Call, Context, Function};
use crate::error::{FromEngine, wrong};
use crate::typed::Typed;
use crate::types::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    ("= <> < <= > >= <=>", |mut call| {
        let (context, name, [left, right]) = (call.context, call.name, call.exactly()?);
        compare(context, left, name, right).map(Typed::boolean)
    }),
    ("between", |mut call| {
        let (context, [value, low, high]) = (call.context, call.exactly()?);
        let may_be_null = |own: &&Typed| own.constant().is_none_or(|own| own.is_null());
        let open_ends: Vec<Expr> =
            [&low, &high].into_iter().filter(may_be_null).map(|own| own.expr.clone().is_null()).collect();
        let within =
            Typed::boolean(compare(context, value.clone(), ">=", low)?.and(compare(context, value, "<=", high)?));
        // To Hive it is unknown if either end is, whatever the other says.
        match open_ends.is_empty() {
            true => Ok(within),
            false => choose(
                context,
                vec![Typed::boolean(balanced(open_ends, Operator::Or)), Typed::null(Type::Void)?, within],
            ),
        }
    }),
    ("in", is_in),
    ("like", like),
    ("and or", |call| {
        let mut terms: Vec<Expr> = call.arguments.into_iter().map(Typed::into_condition).collect::<Result<_>>()?;
        let mut listed = HashSet::new();
        // The optimizer would merge two lists for one value into a constant, which is wrong where that value is NULL.
        for term in terms.iter_mut().filter(|term| value_in_list(term).is_some_and(|own| !listed.insert(own.clone()))) {
            *term = opaque(Typed::boolean(term.clone())).expr;
        }
        Ok(Typed::boolean(balanced(terms, if call.name == "and" { Operator::And } else { Operator::Or })))
    }),
    ("not", |mut call| call.exactly().and_then(|[own]| Ok(Typed::boolean(!own.into_condition()?)))),
    ("istrue", |mut call| call.exactly().and_then(|[own]| Ok(Typed::boolean(own.into_condition()?.is_true())))),
    ("isfalse", |mut call| call.exactly().and_then(|[own]| Ok(Typed::boolean(own.into_condition()?.is_false())))),
    ("isnull", |mut call| call.exactly().map(|[own]| Typed::boolean(own.expr.is_null()))),
    ("isnotnull", |mut call| call.exactly().map(|[own]| Typed::boolean(own.expr.is_not_null()))),
    ("if", |call| call.count(3, 3).and_then(|()| choose(call.context, call.arguments))),
    ("when", |call| choose(call.context, call.arguments)),
    ("case", |mut call| {
        call.count(3, usize::MAX)?;
        let operand = call.arguments.remove(0);
        for [value, _] in call.arguments.as_chunks_mut().0 {
            *value = Typed::boolean(compare(call.context, operand.clone(), "=", value.clone())?);
        }
        choose(call.context, call.arguments)
    }),
    ("coalesce nvl ifnull", |call| {
        if call.name == "coalesce" { call.count(1, usize::MAX) } else { call.count(2, 2) }?;
        let (values, ty) = call.context.unified(call.arguments, Type::common)?;
        Ok(if ty == Type::Void { Typed::null(ty)? } else { reused(engine::coalesce(), values, ty) })
    }),
    ("nullif", |mut call| {
        let (context, [value, other]) = (call.context, call.exactly()?);
        choose(
            context,
            vec![Typed::boolean(compare(context, value.clone(), "=", other)?), Typed::null(Type::Void)?, value],
        )
    }),
    ("greatest least", |call| {
        call.count(2, usize::MAX)?;
        let (values, ty) = call.context.unified(call.arguments, Type::common_for_comparing)?;
        let has_null =
            Typed::boolean(balanced(values.iter().map(|own| own.expr.clone().is_null()).collect(), Operator::Or));
        let function = if call.name == "least" { engine::least() } else { engine::greatest() };
        choose(call.context, vec![has_null, Typed::null(Type::Void)?, reused(function, values, ty)])
    }),
    ("field", |call| {
        call.count(2, usize::MAX)?;
        let mut branches = Vec::new();
        for (position, other) in (1..).zip(&call.arguments[1..]) {
            branches.extend([
                Typed::boolean(compare(call.context, call.arguments[0].clone(), "=", other.clone())?),
                Typed::int(position),
            ]);
        }
        choose(call.context, [branches, vec![Typed::int(0)]].concat())
    }),
    ("assert_true", |mut call| {
        let [condition] = call.exactly()?;
        Ok(rowwise("assert_true", vec![Typed::boolean(condition.into_condition()?)], Type::Boolean, |row| {
            row.require(if row.integer(0) == Some(1) {
                Ok(None::<bool>)
            } else {
                Err(Error::bad_value("assert_true failed"))
            })?
        }))
    }),
    ("boolean tinyint smallint int bigint float double string binary date timestamp", |mut call| {
        call.exactly().and_then(|[own]| call.context.cast(own, &Type::parse(call.name)?))
    }),
];

/// The value that `term` looks for in a list, or in what the optimizer would make one.
fn value_in_list(term: &Expr) -> Option<&Expr> {
    match term {
        Expr::InList(own) => Some(&own.expr),
        Expr::Not(inner) => value_in_list(inner),
        Expr::BinaryExpr(either) if either.op == Operator::Or => match &*either.left {
            Expr::BinaryExpr(own) if own.op == Operator::Eq => Some(&own.left),
            first => value_in_list(first),
        },
        _ => None,
    }
}

/// Joins terms in a tree, since the engine recurses into a long chain.
pub(crate) fn balanced(mut terms: Vec<Expr>, operator: Operator) -> Expr {
    if terms.len() < 2 {
        return terms.pop().unwrap_or_else(|| lit(operator == Operator::And));
    }
    let right = terms.split_off(terms.len().div_ceil(2));
    binary_expr(balanced(terms, operator), operator, balanced(right, operator))
}

/// Hive reads a constant as the type of the column beside it where it can, and so the comparison reaches the files.
fn like_column(context: &Context, constant: Typed, column: &Type) -> Result<Typed> {
    match constant.expr.as_literal().and_then(|_| constant.constant_text()) {
        Some(text) if column.is_integer() && text.parse::<i64>().is_ok() => context.cast(constant, &Type::BigInt),
        Some(text) if matches!(column, Type::Float) && hive_values::float(&text).is_some() => {
            context.cast(constant, column)
        }
        Some(text) if matches!(column, Type::Char(_)) => Ok(Typed::text(text.trim_end_matches(' '))),
        _ => Ok(constant),
    }
}

/// The two in the type in which they are compared.
pub(crate) fn comparable(context: &Context, left: Typed, right: Typed) -> Result<(Expr, Expr)> {
    let as_date = |own: Typed, other: &Type| match (&own.ty, other, own.constant()) {
        (Type::Timestamp, Type::Date, Some(midnight @ ScalarValue::Decimal128(Some(nanos), ..)))
            if nanos % NANOS_PER_DAY == 0 =>
        {
            context.cast(Typed::new(lit(midnight), Type::Timestamp), other)
        }
        _ => Ok(own),
    };
    // A date plus days is a timestamp, and would keep the comparison from reaching the files.
    let (left, right) = match left.ty.is_time() && right.ty.is_time() {
        true => (as_date(left.clone(), &right.ty)?, as_date(right, &left.ty)?),
        false => (left, right),
    };
    let is_constant = |own: &Typed| own.expr.as_literal().is_some();
    let (left, right) = match (is_constant(&left), is_constant(&right)) {
        (true, false) => (like_column(context, left, &right.ty)?, right),
        (false, true) => (left.clone(), like_column(context, right, &left.ty)?),
        (true, true) if matches!(left.ty, Type::Char(_)) => (left.clone(), like_column(context, right, &left.ty)?),
        _ => (left, right),
    };
    let loses_digits = |a: &Type, b: &Type| *a == Type::BigInt && (b.is_text() || *b == Type::Double);
    if context.settings.is_strict("type.safety")?
        && (loses_digits(&left.ty, &right.ty) || loses_digits(&right.ty, &left.ty))
    {
        return Err(Error::invalid_argument(
            "strict mode refuses to compare bigint with string or double, which may lose digits",
        )
        .with_help("cast one of them, or set hive.strict.checks.type.safety=false"));
    }
    let ty = match left.ty.common_for_comparing(&right.ty) {
        Some(Type::Void) => Type::Boolean,
        Some(ty) if !ty.contains(&|own| matches!(own, Type::Map(..) | Type::Other(_))) => ty,
        _ => return wrong(format!("{} cannot be compared with {}", left.ty, right.ty)),
    };
    Ok((context.cast(left, &ty)?.expr, context.cast(right, &ty)?.expr))
}

fn compare(context: &Context, left: Typed, operator: &str, right: Typed) -> Result<Expr> {
    let operator = match operator {
        "=" => Operator::Eq,
        "<>" => Operator::NotEq,
        "<" => Operator::Lt,
        "<=" => Operator::LtEq,
        ">" => Operator::Gt,
        ">=" => Operator::GtEq,
        _ => Operator::IsNotDistinctFrom,
    };
    let may_be_key = operator == Operator::IsNotDistinctFrom && left.constant().is_none() && right.constant().is_none();
    let ty = left.ty.common_for_comparing(&right.ty).filter(|own| may_be_key && *own != Type::Void);
    let (left, right) = comparable(context, left, right)?;
    let Some(ty) = ty else { return Ok(binary_expr(left, operator, right)) };
    // The optimizer gives all keys of a run of joins one rule for NULL, so it must see only plain equalities.
    let filler = lit(ScalarValue::new_default(&ty.arrow()).ours()?);
    let filled = |own: &Expr| engine::coalesce().call(vec![own.clone(), filler.clone()]);
    Ok(filled(&left).eq(filled(&right)).and(left.is_null().eq(right.is_null())))
}

/// Items that meet the value in the same type share a list.
fn is_in(mut call: Call) -> Result<Typed> {
    call.count(2, usize::MAX)?;
    let (value, mut lists) = (call.arguments.remove(0), Vec::<(Expr, Vec<Expr>)>::new());
    // The optimizer takes NULL in a list for a value like any other.
    let (nulls, items): (Vec<_>, Vec<_>) =
        call.arguments.into_iter().partition(|own| own.constant().is_some_and(|own| own.is_null()));
    let unknown = (!nulls.is_empty()).then(|| Typed::null(Type::Boolean)).transpose()?.map(|own| own.expr);
    for item in items {
        let is_plain_integer = value.ty.is_integer()
            && item.constant_text().is_some_and(|text| text.parse::<i64>().is_ok_and(|own| own.to_string() == text));
        // Unlike `=`, Hive's `IN` compares a number with text as text. Our text of a decimal has more zeros than its.
        let stays_number = is_plain_integer || matches!(value.ty, Type::Decimal(..));
        let as_text = |own: Typed, other: &Type| match own.ty.is_number() && other.is_text() && !stays_number {
            true => call.context.cast(own, &Type::String),
            false => Ok(own),
        };
        let (value, item) = comparable(call.context, as_text(value.clone(), &item.ty)?, as_text(item, &value.ty)?)?;
        match lists.iter_mut().find(|(held, _)| *held == value) {
            Some((_, list)) => list.push(item),
            None => lists.push((value, vec![item])),
        }
    }
    Ok(Typed::boolean(balanced(
        lists.into_iter().map(|(value, list)| value.in_list(list, false)).chain(unknown).collect(),
        Operator::Or,
    )))
}

fn like(mut call: Call) -> Result<Typed> {
    call.arguments = call.take("ss")?;
    let [value, pattern] = call.exactly()?;
    // To Hive a backslash escapes only `%` and `_`, but to the engine anything.
    let pattern = textwise("as pattern", vec![pattern], |row| {
        Some(row.text(0)?.replace('\\', r"\\").replace(r"\\%", r"\%").replace(r"\\_", r"\_").into())
    });
    Ok(Typed::boolean(Expr::Like(Like::new(false, Box::new(value.expr), Box::new(pattern.expr), None, false))))
}

/// Conditions and their values in turns, and perhaps a last value for all other rows.
fn choose(context: &Context, branches: Vec<Typed>) -> Result<Typed> {
    let (count, mut conditions, mut values) = (branches.len(), Vec::new(), Vec::new());
    for (position, branch) in branches.into_iter().enumerate() {
        if position % 2 == 0 && position + 1 < count {
            conditions.push(Box::new(branch.into_condition()?))
        } else {
            values.push(branch)
        }
    }
    let (values, ty) = context.unified(values, Type::common)?;
    if ty == Type::Void {
        return Typed::null(ty);
    }
    let mut values = values.into_iter().map(|own| Box::new(own.expr));
    let pairs = conditions.into_iter().zip(values.by_ref()).collect();
    Ok(Typed::new(Expr::Case(Case::new(None, pairs, values.next())), ty))
}
