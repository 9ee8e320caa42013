//! Lowers a query's clauses.
//!
//! The library's other fields need keywords or dialect flags that [`adapt`](super::adapt) and the dialect withhold.

use pilaster_scan::{Error, Result};
use sqlparser::ast::{self, GroupByWithModifier, JoinConstraint, JoinOperator, SetExpr, SetQuantifier, TableFactor};

use super::expression::{argument, expr, exprs, marker, number, window};
use super::{lower_case, unsupported};
use crate::depth::descend;
use crate::syntax::*;
use crate::tokens::position;

/// Hive's own limit.
const MOST_GROUPING_KEYS: usize = 64;
const MOST_CUBE_KEYS: usize = 12;

pub(super) fn query(query: ast::Query) -> Result<Query> {
    if let Some(with) = query.with.as_ref().filter(|with| with.recursive) {
        return Err(
            Error::unsupported("WITH RECURSIVE is not supported").in_script(position(with.with_token.0.span.start))
        );
    }
    let _level = descend(1)?;
    let named = |table: ast::Cte| Ok((alias(table.alias), self::query(*table.query)?));
    let (offset, limit) = match query.limit_clause {
        None => (None, None),
        Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
        Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => (offset.map(|offset| offset.value), limit),
    };
    Ok(Query {
        with: query.with.into_iter().flat_map(|with| with.cte_tables).map(named).collect::<Result<_>>()?,
        body: body(*query.body)?,
        order: match query.order_by.map(|order| order.kind) {
            Some(ast::OrderByKind::Expressions(items)) => order(items)?,
            _ => Order::default(),
        },
        offset: offset.as_ref().map_or(Ok(0), number)?,
        limit: limit.as_ref().map(number).transpose()?,
    })
}

/// Divides the items of an `ORDER BY` at its markers.
pub(super) fn order(items: Vec<ast::OrderByExpr>) -> Result<Order> {
    let (mut order, mut clause) = (Order::default(), String::new());
    for item in items {
        if let Some(next) = marker(&item.expr) {
            clause = next.to_owned();
            continue;
        }
        let ast::OrderByOptions { asc, nulls_first } = item.options;
        let item = SortItem { expr: expr(item.expr)?, descending: asc == Some(false), nulls_first };
        let wrong = |message| Err(Error::invalid_argument(message).in_script(item.expr.at));
        if order.order_by.is_empty() == (clause == "order") && order != Order::default() {
            return wrong("ORDER BY cannot stand beside DISTRIBUTE BY, SORT BY or CLUSTER BY");
        }
        match clause.as_str() {
            "order" => order.order_by.push(item),
            "sort" => order.sort_by.push(item),
            _ if asc.or(nulls_first).is_some() => return wrong("only ORDER BY and SORT BY take a direction"),
            "distribute" => order.distribute_by.push(item.expr),
            _ => {
                order.distribute_by.push(item.expr.clone());
                order.sort_by.push(item);
            }
        }
    }
    Ok(order)
}

fn body(mut set: SetExpr) -> Result<Body> {
    // A long union leans left, so it is walked and not recursed into.
    let mut rights = Vec::new();
    while let SetExpr::SetOperation { left, op, set_quantifier, right } = set {
        // The library has INTERSECT bind more tightly, but Hive goes from left to right.
        if let SetExpr::SetOperation { left: middle, op: last_op, set_quantifier: last_quantifier, right: last } =
            *right
        {
            let first = Box::new(SetExpr::SetOperation { left, op, set_quantifier, right: middle });
            set = SetExpr::SetOperation { left: first, op: last_op, set_quantifier: last_quantifier, right: last };
            continue;
        }
        let operator = match op {
            ast::SetOperator::Union => SetOperator::Union,
            ast::SetOperator::Intersect => SetOperator::Intersect,
            ast::SetOperator::Except | ast::SetOperator::Minus => SetOperator::Except,
        };
        rights.push((operator, set_quantifier == SetQuantifier::All, right));
        set = *left;
    }
    let _levels = descend(rights.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1) && a.0 == SetOperator::Union).count())?;
    let first = match set {
        SetExpr::Select(own) => Body::Select(Box::new(select(*own)?)),
        SetExpr::Query(own) => Body::Query(Box::new(query(*own)?)),
        SetExpr::Values(values) => {
            Body::Values(values.rows.into_iter().map(|row| exprs(row.content)).collect::<Result<_>>()?)
        }
        other => return Err(unsupported(&other)),
    };
    rights.into_iter().rev().try_fold(first, |left, (operator, all, right)| {
        let right = body(*right)?;
        Ok(match left {
            Body::Set { operator: held, all: held_all, mut inputs } if (held, held_all) == (operator, all) => {
                inputs.push(right);
                Body::Set { operator, all, inputs }
            }
            left => Body::Set { operator, all, inputs: vec![left, right] },
        })
    })
}

fn select(select: ast::Select) -> Result<Select> {
    let at = position(select.select_token.0.span.start);
    let refused = [
        (select.qualify.is_some(), "QUALIFY is not supported"),
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON is not supported"),
        (select.projection.is_empty(), "FROM must be followed by SELECT or INSERT"),
    ];
    if let Some((_, message)) = refused.into_iter().find(|(is_there, _)| *is_there) {
        return Err(Error::unsupported(message).in_script(at));
    }
    let named_window = |ast::NamedWindowDefinition(name, definition)| {
        let definition = match definition {
            ast::NamedWindowExpr::NamedWindow(base) => ast::WindowType::NamedWindow(base),
            ast::NamedWindowExpr::WindowSpec(own) => ast::WindowType::WindowSpec(own),
        };
        Ok((lower_case(&name), window(definition)?))
    };
    let _levels =
        descend(select.from.len().saturating_sub(1) + select.from.iter().map(|own| own.joins.len()).sum::<usize>())?;
    let (group_by, grouping_sets) = grouping(select.group_by).map_err(|error| error.in_script(at))?;
    Ok(Select {
        at,
        hints: select.optimizer_hints.iter().flat_map(|hint| hints(&hint.text)).collect(),
        distinct: select.distinct == Some(ast::Distinct::Distinct),
        items: select.projection.into_iter().map(item).collect::<Result<_>>()?,
        from: select.from.into_iter().try_fold(None, |left, tables| joined(left, tables).map(Some))?,
        filter: select.selection.map(expr).transpose()?,
        group_by,
        grouping_sets,
        having: select.having.map(expr).transpose()?,
        windows: select.named_window.into_iter().map(named_window).collect::<Result<_>>()?,
    })
}

fn hints(text: &str) -> Vec<(String, Vec<String>)> {
    let names = |list: &str| list.split(',').map(|name| name.trim().trim_matches('`').to_lowercase()).collect();
    let hint = |(name, list): (&str, &str)| (name.trim_matches([',', ' ', '\n', '\t']).to_lowercase(), names(list));
    text.split(')').filter_map(|call| call.split_once('(')).map(hint).collect()
}

fn item(item: ast::SelectItem) -> Result<(Expr, Vec<String>)> {
    let star = |table, options: ast::WildcardAdditionalOptions| {
        Ok((Expr { kind: ExprKind::Star(table), at: position(options.wildcard_token.0.span.start) }, Vec::new()))
    };
    match item {
        ast::SelectItem::UnnamedExpr(own) => Ok((expr(own)?, Vec::new())),
        ast::SelectItem::ExprWithAlias { expr: own, alias } => Ok((expr(own)?, vec![lower_case(&alias)])),
        ast::SelectItem::ExprWithAliases { expr: own, aliases } => {
            Ok((expr(own)?, aliases.iter().map(lower_case).collect()))
        }
        ast::SelectItem::Wildcard(options) => star(None, options),
        ast::SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
            star(parts(&name).last().copied().map(lower_case), options)
        }
        other => Err(unsupported(&other)),
    }
}

type Sets = Vec<Vec<Expr>>;

fn grouping(group_by: ast::GroupByExpr) -> Result<(Vec<Expr>, Option<Sets>)> {
    let ast::GroupByExpr::Expressions(items, modifiers) = group_by else {
        return Err(Error::unsupported("GROUP BY ALL is not supported"));
    };
    let lists = |lists: Vec<Vec<ast::Expr>>| lists.into_iter().map(exprs).collect::<Result<Sets>>();
    let (mut keys, mut sets, mut has_sets) = (Vec::new(), vec![Vec::new()], false);
    for item in items {
        has_sets |= matches!(item, ast::Expr::Rollup(_) | ast::Expr::Cube(_) | ast::Expr::GroupingSets(_));
        let choices = match item {
            ast::Expr::Rollup(own) => rollup(&lists(own)?)?,
            ast::Expr::Cube(own) => cube(&lists(own)?)?,
            ast::Expr::GroupingSets(own) => lists(own)?,
            ast::Expr::Tuple(own) => vec![exprs(own)?],
            own => vec![vec![expr(own)?]],
        };
        keys.extend(choices.iter().flatten().cloned());
        let longest = |sets: &Sets| sets.iter().map(Vec::len).max().unwrap_or(0);
        if has_sets
            && (sets.len() * choices.len() > 1 << MOST_CUBE_KEYS
                || longest(&sets) + longest(&choices) > MOST_GROUPING_KEYS)
        {
            return Err(too_many_sets());
        }
        match &choices[..] {
            [only] => sets.iter_mut().for_each(|set| set.extend_from_slice(only)),
            _ => sets = sets.iter().flat_map(|set| choices.iter().map(move |more| [&set[..], more].concat())).collect(),
        }
    }
    let singly: Sets = keys.iter().map(|key| vec![key.clone()]).collect();
    let sets = match <[_; 1]>::try_from(modifiers) {
        Err(none) if none.is_empty() => has_sets.then_some(sets),
        Ok([GroupByWithModifier::Rollup]) if !has_sets => Some(rollup(&singly)?),
        Ok([GroupByWithModifier::Cube]) if !has_sets => Some(cube(&singly)?),
        Ok([GroupByWithModifier::GroupingSets(ast::Expr::GroupingSets(own))]) if !has_sets => Some(lists(own)?),
        _ => return Err(Error::invalid_argument("GROUP BY takes only one of ROLLUP, CUBE and GROUPING SETS")),
    };
    Ok((keys, sets))
}

fn too_many_sets() -> Error {
    Error::unsupported(format!(
        "more than {} grouping sets or {MOST_GROUPING_KEYS} keys are not supported",
        1 << MOST_CUBE_KEYS
    ))
}

fn rollup(parts: &Sets) -> Result<Sets> {
    if parts.len() > MOST_GROUPING_KEYS {
        return Err(too_many_sets());
    }
    Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect())
}

fn cube(parts: &Sets) -> Result<Sets> {
    if parts.len() > MOST_CUBE_KEYS || parts.iter().map(Vec::len).sum::<usize>() > MOST_GROUPING_KEYS {
        return Err(too_many_sets());
    }
    let set = |left_out: usize| {
        parts.iter().enumerate().filter(|(at, _)| left_out >> at & 1 == 0).flat_map(|(_, part)| part.clone()).collect()
    };
    Ok((0..1 << parts.len()).map(set).collect())
}

/// To Hive a comma is a join like any other, so an `ON` after it sees the tables before it.
fn joined(left: Option<Relation>, tables: ast::TableWithJoins) -> Result<Relation> {
    let first = relation(tables.relation)?;
    let first = match left {
        Some(left) => join(left, first, JoinKind::Inner, JoinConstraint::None)?,
        None => first,
    };
    tables.joins.into_iter().try_fold(first, |left, own| {
        use JoinOperator::*;
        let (kind, constraint) = match own.join_operator {
            CrossApply | OuterApply => return lateral_view(left, own),
            Join(constraint) | Inner(constraint) | CrossJoin(constraint) => (JoinKind::Inner, constraint),
            Left(constraint) | LeftOuter(constraint) => (JoinKind::Left, constraint),
            Right(constraint) | RightOuter(constraint) => (JoinKind::Right, constraint),
            FullOuter(constraint) => (JoinKind::Full, constraint),
            LeftSemi(constraint) => (JoinKind::Semi, constraint),
            LeftAnti(constraint) | Anti(constraint) => (JoinKind::Anti, constraint),
            _ => return Err(unsupported(&own)),
        };
        join(left, relation(own.relation)?, kind, constraint)
    })
}

fn join(left: Relation, right: Relation, kind: JoinKind, constraint: JoinConstraint) -> Result<Relation> {
    let (on, using) = match constraint {
        JoinConstraint::On(on) => (Some(expr(on)?), Vec::new()),
        JoinConstraint::Using(names) => (None, names.iter().flat_map(parts).map(lower_case).collect()),
        JoinConstraint::None => (None, Vec::new()),
        JoinConstraint::Natural => {
            return Err(Error::unsupported("NATURAL JOIN is not supported").with_help("write USING"));
        }
    };
    Ok(Relation::Join { left: Box::new(left), right: Box::new(right), kind, on, using })
}

fn lateral_view(left: Relation, view: ast::Join) -> Result<Relation> {
    let TableFactor::Table { name, alias: named, args: Some(given), .. } = view.relation else {
        return Err(unsupported(&view));
    };
    let arguments = given.args.into_iter().map(argument).collect::<Result<_>>()?;
    let call = Expr::call(&name.to_string().to_lowercase(), arguments, position(ast::Spanned::span(&name).start));
    let outer = view.join_operator == JoinOperator::OuterApply;
    Ok(Relation::LateralView { left: Box::new(left), call, outer, alias: named.map(alias) })
}

pub(super) fn parts(name: &ast::ObjectName) -> Vec<&ast::Ident> {
    name.0.iter().filter_map(ast::ObjectNamePart::as_ident).collect()
}

fn alias(alias: ast::TableAlias) -> Alias {
    Alias {
        name: lower_case(&alias.name),
        columns: alias.columns.iter().map(|column| lower_case(&column.name)).collect(),
    }
}

fn relation(factor: TableFactor) -> Result<Relation> {
    match factor {
        TableFactor::Table { ref with_hints, .. } if !with_hints.is_empty() => Err(unsupported(&factor)),
        TableFactor::Table { name, alias: named, args, .. } => {
            let at = position(ast::Spanned::span(&name).start);
            let sample = args.map(|given| sample(given.args).map_err(|error| error.in_script(at))).transpose()?;
            Ok(Relation::Table { source: source(&name, at)?, alias: named.map(alias), sample })
        }
        TableFactor::Derived { subquery, alias: named, .. } => {
            Ok(Relation::Query { query: Box::new(query(*subquery)?), alias: named.map(alias) })
        }
        TableFactor::NestedJoin { table_with_joins, alias: None } => {
            let _levels = descend(table_with_joins.joins.len())?;
            joined(None, *table_with_joins)
        }
        other => Err(unsupported(&other)),
    }
}

fn source(name: &ast::ObjectName, at: Position) -> Result<Source> {
    let is_path = |part: &ast::Ident| part.quote_style == Some('\'') || part.value.contains('/');
    match parts(name)[..] {
        [path] if is_path(path) => Ok(Source::Path { path: path.value.clone(), format: None, at }),
        [format, path] if is_path(path) || path.value.contains('.') => {
            Ok(Source::Path { path: path.value.clone(), format: Some(lower_case(format)), at })
        }
        ref names => TableName::of(&names.iter().map(|part| lower_case(part)).collect::<Vec<_>>().join("."), at)
            .map(Source::Named),
    }
}

fn sample(arguments: Vec<ast::FunctionArg>) -> Result<Sample> {
    let unnamed = |argument| match argument {
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(own)) => Ok(own),
        other => Err(unsupported(&other)),
    };
    let arguments: Vec<ast::Expr> = arguments.into_iter().map(unnamed).collect::<Result<_>>()?;
    let sample = match (arguments.first().and_then(marker), &arguments[..]) {
        (Some("bucket"), [_, which, out_of, on @ ..]) => {
            Sample::Bucket { number: number(which)?, out_of: number(out_of)?, on: exprs(on.to_vec())? }
        }
        (Some("rows"), [_, rows]) => Sample::Rows(number(rows)?),
        (Some("percent"), [_, percent]) => Sample::Percent(number(percent)?),
        (Some("bytes"), [_, bytes]) => Sample::Bytes(number(bytes)?),
        _ => return Err(Error::unsupported("a function cannot stand for a table").with_help("use LATERAL VIEW")),
    };
    match sample {
        Sample::Bucket { number, out_of, .. } if number == 0 || number > out_of || out_of > i32::MAX as u32 => {
            Err(Error::invalid_argument(format!("there is no bucket {number} out of {out_of}"))
                .with_help("they count from 1"))
        }
        Sample::Percent(percent) if percent > 100.0 => {
            Err(Error::invalid_argument("a sample cannot be over 100 percent"))
        }
        _ => Ok(sample),
    }
}
