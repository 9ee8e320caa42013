//! Lowers expressions.

use std::str::FromStr;

use arrow_schema::FieldRef;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::{Error, Result};
use sqlparser::ast::{self, BinaryOperator, Spanned, UnaryOperator, Value};

use super::clauses::{order, parts, query};
use super::placed;
use super::{lower_case, unsupported};
use crate::depth::descend;
use crate::dialect::{DIV, IS_DISTINCT, IS_NOT_DISTINCT};
use crate::syntax::*;
use crate::tokens::position;

impl Expr {
    pub fn call(name: &str, arguments: Vec<Expr>, at: Position) -> Self {
        let call = Call { name: name.to_owned(), arguments, distinct: false, ignores_nulls: false, over: None };
        Self { kind: ExprKind::Call(call), at }
    }

    fn operator(name: &str, operands: Vec<Expr>) -> Self {
        let at = operands.first().map_or((1, 1), |first| first.at);
        Self::call(name, operands, at)
    }

    fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::operator("not", vec![self]) } else { self }
    }
}

pub(super) fn marker(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(name), .. }) => Some(name),
        _ => None,
    }
}

pub(super) fn number<T: FromStr>(expr: &ast::Expr) -> Result<T> {
    let wrong = || {
        let text = expr.to_string();
        placed(Error::invalid_argument(format!("expected a count, but found {text:.80}")), expr, &text)
    };
    Some(expr)
        .filter(|expr| matches!(expr, ast::Expr::Value(_)))
        .and_then(|own| own.to_string().parse().ok())
        .ok_or_else(wrong)
}

pub(super) fn exprs(list: Vec<ast::Expr>) -> Result<Vec<Expr>> {
    list.into_iter().map(expr).collect()
}

fn operator<const N: usize>(name: &str, operands: [Box<ast::Expr>; N]) -> Result<Expr> {
    Ok(Expr::operator(name, exprs(operands.into_iter().map(|operand| *operand).collect())?))
}

pub(super) fn expr(given: ast::Expr) -> Result<Expr> {
    use ast::Expr::*;
    let _level = descend(1)?;
    let around = |inner: Box<ast::Expr>, kind: &dyn Fn(Box<Expr>) -> ExprKind| {
        expr(*inner).map(|inner| Expr { at: inner.at, kind: kind(Box::new(inner)) })
    };
    let subquery = |own: Box<ast::Query>, kind: fn(Box<Query>) -> ExprKind| {
        let at = query_start(&own);
        query(*own).map(|own| Expr { kind: kind(Box::new(own)), at })
    };
    Ok(match given {
        Nested(inner) => expr(*inner)?,
        Identifier(name) => name_of(&[name]),
        CompoundIdentifier(names) => name_of(&names),
        CompoundFieldAccess { root, access_chain } => {
            let _levels = descend(access_chain.len())?;
            access_chain.into_iter().try_fold(expr(*root)?, access)?
        }
        Value(value) => constant(value)?,
        BinaryOp { .. } => chain(given)?,
        UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => operator("not", [expr])?,
        UnaryOp { op: UnaryOperator::Minus, expr } => operator("negative", [expr])?,
        UnaryOp { op: UnaryOperator::Plus, expr } => operator("positive", [expr])?,
        UnaryOp { op: UnaryOperator::BitwiseNot, expr } => operator("~", [expr])?,
        IsNull(own) => operator("isnull", [own])?,
        IsNotNull(own) => operator("isnotnull", [own])?,
        IsTrue(own) => operator("istrue", [own])?,
        IsNotTrue(own) => operator("istrue", [own])?.negated_if(true),
        IsFalse(own) => operator("isfalse", [own])?,
        IsNotFalse(own) => operator("isfalse", [own])?.negated_if(true),

        Between { expr, negated, low, high } => operator("between", [expr, low, high])?.negated_if(negated),
        Like { negated, any: false, expr, pattern, escape_char: None } => {
            operator("like", [expr, pattern])?.negated_if(negated)
        }
        RLike { negated, expr, pattern, .. } => operator("rlike", [expr, pattern])?.negated_if(negated),
        InList { expr, list, negated } => {
            Expr::operator("in", exprs([*expr].into_iter().chain(list).collect())?).negated_if(negated)
        }
        Tuple(values) => Expr::operator("struct", exprs(values)?),
        InSubquery { expr, subquery, negated } => {
            let subquery = Box::new(query(*subquery)?);
            around(expr, &|value| ExprKind::InQuery(value, subquery.clone()))?.negated_if(negated)
        }
        Exists { subquery: own, negated } => subquery(own, ExprKind::Exists)?.negated_if(negated),
        Subquery(own) => subquery(own, ExprKind::Query)?,
        Cast { kind: ast::CastKind::Cast, expr, data_type, format: None, array: false } => {
            let value = self::expr(*expr)?;
            let to = field(&data_type).map_err(|error| error.in_script(value.at))?;
            Expr { at: value.at, kind: ExprKind::Cast(Box::new(value), to) }
        }
        TypedString(ast::TypedString {
            data_type,
            value: ast::ValueWithSpan { value: ast::Value::SingleQuotedString(text), span },
            ..
        }) => Expr { kind: ExprKind::Typed(text, field(&data_type)?), at: position(span.start) },
        Interval(ast::Interval {
            value,
            leading_field: Some(first),
            last_field,
            leading_precision: None,
            fractional_seconds_precision: None,
        }) => {
            let singular = |unit: &ast::DateTimeField| unit.to_string().to_lowercase().trim_end_matches('s').to_owned();
            let unit = [&first].into_iter().chain(&last_field).map(singular).collect::<Vec<_>>().join(" to ");
            around(value, &|value| ExprKind::Interval(value, unit.clone()))?
        }
        Extract { field, expr, .. } => operator(
            &field.to_string().to_lowercase().replace("week", "weekofyear").replace("dayofweekofyear", "dayofweek"),
            [expr],
        )?,
        Case { case_token, operand, conditions, else_result, .. } => {
            let name = if operand.is_some() { "case" } else { "when" };
            let pairs = conditions.into_iter().flat_map(|when| [when.condition, when.result]);
            let all = operand.map(|own| *own).into_iter().chain(pairs).chain(else_result.map(|own| *own));
            Expr::call(name, exprs(all.collect())?, position(case_token.0.span.start))
        }
        Function(own) => function(own)?,
        other => return Err(unsupported(&other)),
    })
}

fn query_start(query: &ast::Query) -> Position {
    let mut first = query.body.as_ref();
    while let ast::SetExpr::SetOperation { left, .. } = first {
        first = left;
    }
    match (&query.with, first) {
        (Some(with), _) => position(with.with_token.0.span.start),
        (_, ast::SetExpr::Select(select)) => position(select.select_token.0.span.start),
        (_, ast::SetExpr::Query(inner)) => query_start(inner),
        _ => (1, 1),
    }
}

fn name_of(names: &[ast::Ident]) -> Expr {
    Expr { kind: ExprKind::Name(names.iter().map(lower_case).collect()), at: position(names[0].span.start) }
}

fn field(data_type: &ast::DataType) -> Result<FieldRef> {
    let parsed = parse_schema(&format!("c {data_type}")).map(|schema| schema.fields[0].clone());
    parsed.map_err(|_| Error::invalid_argument(format!("`{:.200}` is not a type", data_type.to_string())))
}

fn constant(given: ast::ValueWithSpan) -> Result<Expr> {
    let kind = match given.value {
        Value::Null => ExprKind::Null,
        Value::Boolean(value) => ExprKind::Boolean(value),
        Value::Number(..) => ExprKind::Number(given.value.to_string().to_uppercase()),
        Value::SingleQuotedString(text) => ExprKind::Text(text),
        _ => return Err(unsupported(&given)),
    };
    Ok(Expr { kind, at: position(given.span.start) })
}

fn access(root: Expr, step: ast::AccessExpr) -> Result<Expr> {
    let at = root.at;
    let kind = match (root.kind, step) {
        (ExprKind::Name(names), ast::AccessExpr::Dot(ast::Expr::Identifier(next))) => {
            ExprKind::Name([names, vec![lower_case(&next)]].concat())
        }
        (kind, ast::AccessExpr::Dot(ast::Expr::Identifier(next))) => {
            ExprKind::Field(Box::new(Expr { kind, at }), lower_case(&next))
        }
        (kind, ast::AccessExpr::Subscript(ast::Subscript::Index { index })) => {
            return Ok(Expr::operator("index", vec![Expr { kind, at }, expr(index)?]));
        }
        (_, other) => return Err(unsupported(&other)),
    };
    Ok(Expr { kind, at })
}

/// A run of `AND`, or of `OR`, becomes one call.
fn chain(mut given: ast::Expr) -> Result<Expr> {
    use BinaryOperator::*;
    let mut rights = Vec::new();
    while let ast::Expr::BinaryOp { left, op, right } = given {
        rights.push((op, right));
        given = *left;
    }
    let joins_run = |op: &BinaryOperator| matches!(op, And | Or | StringConcat);
    let _levels = descend(rights.chunk_by(|(a, _), (b, _)| a == b && joins_run(a)).count())?;
    rights.into_iter().rev().try_fold(expr(given)?, |mut left, (op, right)| {
        let right = expr(*right)?;
        let name = match &op {
            Custom(name) if name == DIV => "div".to_owned(),
            Custom(name) if name == IS_DISTINCT || name == IS_NOT_DISTINCT => {
                return Ok(Expr::operator("<=>", vec![left, right]).negated_if(name == IS_DISTINCT));
            }
            StringConcat => "concat".to_owned(),
            Plus | Minus | Multiply | Divide | Modulo | Gt | Lt | GtEq | LtEq | Spaceship | Eq | NotEq | And | Or
            | BitwiseOr | BitwiseAnd | BitwiseXor => op.to_string().to_lowercase(),
            _ => return Err(Error::unsupported(format!("the operator `{op}` is not supported")).in_script(right.at)),
        };
        match &mut left.kind {
            ExprKind::Call(call) if call.name == name && joins_run(&op) => call.arguments.push(right),
            _ => left = Expr::operator(&name, vec![left, right]),
        }
        Ok(left)
    })
}

pub(super) fn argument(given: ast::FunctionArg) -> Result<Expr> {
    // A bare `*` has no place of its own, so the call gives it one.
    let star = |table| Ok(Expr { kind: ExprKind::Star(table), at: (0, 0) });
    match given {
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(own)) => expr(own),
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard) => star(None),
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::QualifiedWildcard(name)) => {
            star(parts(&name).last().copied().map(lower_case))
        }
        other => Err(unsupported(&other)),
    }
}

fn function(given: ast::Function) -> Result<Expr> {
    let ast::FunctionArguments::List(list) = &given.args else { return Err(unsupported(&given)) };
    if !list.clauses.is_empty() {
        return Err(unsupported(&given));
    }
    let (at, name) =
        (position(given.name.span().start), parts(&given.name).into_iter().map(lower_case).collect::<Vec<_>>());
    let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
    let arguments = if let ast::FunctionArguments::List(list) = given.args { list.args } else { Vec::new() };
    let placed = |own: Expr| if own.at.0 == 0 { Expr { at, ..own } } else { own };
    let call = Call {
        name: name.join("."),
        arguments: arguments.into_iter().map(|own| argument(own).map(placed)).collect::<Result<_>>()?,
        distinct,
        ignores_nulls: given.null_treatment == Some(ast::NullTreatment::IgnoreNulls),
        over: given.over.map(window).transpose().map_err(|error| error.in_script(at))?.map(Box::new),
    };
    Ok(Expr { kind: ExprKind::Call(call), at })
}

pub(super) fn window(given: ast::WindowType) -> Result<Window> {
    let given = match given {
        ast::WindowType::NamedWindow(name) => return Ok(Window { base: Some(lower_case(&name)), ..Window::default() }),
        ast::WindowType::WindowSpec(own) => own,
    };
    let Order { order_by, distribute_by, sort_by } = order(given.order_by)?;
    Ok(Window {
        base: given.window_name.as_ref().map(lower_case),
        partition_by: [exprs(given.partition_by)?, distribute_by].concat(),
        order_by: [order_by, sort_by].concat(),
        frame: given.window_frame.map(frame).transpose()?,
    })
}

fn frame(given: ast::WindowFrame) -> Result<Frame> {
    let bound = |bound| match bound {
        ast::WindowFrameBound::CurrentRow => Ok::<_, Error>(Bound::CurrentRow),
        ast::WindowFrameBound::Preceding(distance) => {
            Ok(Bound::Preceding(distance.as_deref().map(number).transpose()?))
        }
        ast::WindowFrameBound::Following(distance) => {
            Ok(Bound::Following(distance.as_deref().map(number).transpose()?))
        }
    };
    let (start, end) = (bound(given.start_bound)?, given.end_bound.map_or(Ok(Bound::CurrentRow), bound)?);
    let place = |bound| match bound {
        Bound::Preceding(distance) => distance.map_or(i128::MIN, |own| -i128::from(own)),
        Bound::CurrentRow => 0,
        Bound::Following(distance) => distance.map_or(i128::MAX, i128::from),
    };
    if place(start) > place(end) || start == Bound::Following(None) || end == Bound::Preceding(None) {
        return Err(Error::invalid_argument("the window's frame starts after it ends"));
    }
    Ok(Frame { counts_rows: given.units == ast::WindowFrameUnits::Rows, start, end })
}
