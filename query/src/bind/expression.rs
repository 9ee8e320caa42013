//! Expressions: names, constants, calls and subqueries.

use std::cell::RefCell;

use datafusion::logical_expr::{Expr, lit};
use pilaster_hiveql::syntax::{self, ExprKind, Window};
use pilaster_scan::{Error, Result};
use pilaster_text::hive_values;

use super::grouping::Collected;
use super::subquery::from_inside;
use super::{Binder, Named, Surroundings};
use crate::error::{unknown, wrong};
use crate::functions::{self, aggregates, collections, generators};
use crate::typed::Typed;
use crate::types::{MOST_DIGITS, Type};

/// What an expression may use.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub around: &'a Surroundings<'a>,
    pub columns: &'a [Named],
    /// Results of the select list, which go before the columns.
    pub aliases: &'a [Named],
    /// Given where aggregates may stand.
    pub collected: Option<&'a RefCell<Collected>>,
    /// Given where window functions may stand.
    pub windows: Option<&'a [(String, Window)]>,
    /// It is part of a `WHERE` or a `HAVING`.
    pub is_condition: bool,
}

impl<'a> Scope<'a> {
    pub fn plain(columns: &'a [Named], around: &'a Surroundings<'a>) -> Self {
        Self { around, columns, aliases: &[], collected: None, windows: None, is_condition: false }
    }

    /// The columns that `*` or `table.*` stands for.
    pub fn star(&self, table: Option<&str>) -> Result<Vec<Named>> {
        let is_meant = |own: &&Named| match table {
            Some(_) => own.table.as_deref() == table && own.name != super::relation::FILE_NAME,
            None => own.is_in_star,
        };
        match (self.columns.iter().filter(is_meant).cloned().collect::<Vec<_>>(), table) {
            (found, _) if !found.is_empty() => Ok(found),
            (_, Some(table)) => {
                Err(unknown("table", table, self.columns.iter().filter_map(|own| own.table.as_deref())))
            }
            (_, None) => wrong("`*` needs a FROM"),
        }
    }
}

/// The column that `names` start with, and how many of them that takes.
pub(super) fn find<'a>(columns: &'a [Named], names: &[String]) -> Result<Option<(&'a Named, usize)>> {
    // A database's name may stand before the table's.
    for length in [2, 1, 3].into_iter().filter(|length| *length <= names.len()) {
        let (name, table) = (&names[length - 1], length.checked_sub(2).map(|at| &names[at]));
        let is_meant = |own: &&Named| own.name == *name && table.is_none_or(|_| own.table.as_ref() == table);
        let mut found: Vec<&Named> = columns.iter().filter(is_meant).collect();
        if found.iter().any(|own| own.is_in_star) {
            found.retain(|own| own.is_in_star);
        }
        match found[..] {
            [] => {}
            [first, ref others @ ..] if others.iter().all(|own| own.value == first.value) => {
                return Ok(Some((first, length)));
            }
            _ => {
                return Err(Error::invalid_argument(format!("several columns are called `{name}`"))
                    .with_help("put its table before it, or give them other names"));
            }
        }
    }
    Ok(None)
}

fn number(text: &str) -> Result<Typed> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let exact = || {
        let trimmed = if digits.contains('.') && !digits.contains('E') { digits.trim_end_matches('0') } else { digits };
        let (whole_digits, scale) =
            hive_values::digits(&format!("0{trimmed}")).filter(|(whole, _)| *whole <= MOST_DIGITS.into())?;
        let scale = scale.min(i64::from(MOST_DIGITS) - whole_digits) as u8;
        Some(Typed::decimal(hive_values::decimal(digits, scale as i8)?, scale))
    };
    let double = || digits.parse::<f64>().ok().map(|own| Typed::new(lit(own), Type::Double));
    let big = || digits.parse::<i64>().ok().map(|own| Typed::new(lit(own), Type::BigInt));
    let typed = match &text[digits.len()..] {
        "Y" => digits.parse::<i8>().ok().map(|own| Typed::new(lit(own), Type::TinyInt)),
        "S" => digits.parse::<i16>().ok().map(|own| Typed::new(lit(own), Type::SmallInt)),
        "L" => big(),
        "BD" => exact(),
        "" if !digits.contains('E') => digits.parse().ok().map(Typed::int).or_else(big).or_else(exact).or_else(double),
        _ => double(),
    };
    typed.map_or_else(|| wrong(format!("{text} does not fit its type")), Ok)
}

impl Binder<'_> {
    pub(super) fn expression(&self, given: &syntax::Expr, scope: Scope) -> Result<Typed> {
        self.bare_expression(given, scope).map_err(|error| error.in_script(given.at))
    }

    /// A `*` among them gives its columns.
    pub(super) fn expressions(&self, given: &[syntax::Expr], scope: Scope) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        for own in given {
            match &own.kind {
                ExprKind::Star(table) => {
                    values.extend(scope.star(table.as_deref())?.into_iter().map(|column| column.value))
                }
                _ => values.push(self.expression(own, scope)?),
            }
        }
        Ok(values)
    }

    pub(super) fn condition(&self, given: &syntax::Expr, scope: Scope) -> Result<Expr> {
        self.expression(given, scope)?.into_condition().map_err(|error| error.in_script(given.at))
    }

    fn bare_expression(&self, given: &syntax::Expr, scope: Scope) -> Result<Typed> {
        match &given.kind {
            ExprKind::Name(names) => self.name(names, scope),
            ExprKind::Star(_) => wrong("`*` cannot stand here"),
            ExprKind::Null => Typed::null(Type::Void),
            ExprKind::Boolean(value) => Ok(Typed::boolean(lit(*value))),
            ExprKind::Number(text) => number(text),
            ExprKind::Text(text) => Ok(Typed::text(text)),
            ExprKind::Typed(text, field) => {
                let value = self.context.cast(Typed::text(text), &Type::of(field))?;
                if value.constant().is_some_and(|own| own.is_null()) {
                    wrong(format!("`{text}` is not a {}", value.ty))
                } else {
                    Ok(value)
                }
            }
            ExprKind::Interval(value, unit) => functions::interval(&self.context, self.expression(value, scope)?, unit),
            ExprKind::Cast(value, field) => self.context.cast(self.expression(value, scope)?, &Type::of(field)),
            ExprKind::Field(whole, name) => collections::field(self.expression(whole, scope)?, name),
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Exists(query) => self.exists(query, scope).map(Typed::boolean),
            ExprKind::Query(query) => self.scalar_subquery(query, scope),
            ExprKind::InQuery(value, query) => {
                self.is_in(self.expression(value, scope)?, query, scope).map(Typed::boolean)
            }
        }
    }

    fn name(&self, names: &[String], scope: Scope) -> Result<Typed> {
        let fields = |whole: Typed, used: usize| {
            names[used..].iter().try_fold(whole, |whole, name| collections::field(whole, name))
        };
        let is_table = names.len() > 1 && scope.columns.iter().any(|own| own.table.as_ref() == names.first());
        if let Some((alias, _)) = find(scope.aliases, &names[..1])
            .or_else(|error| if is_table { Ok(None) } else { Err(error) })?
            .filter(|_| !is_table)
        {
            return fields(alias.value.clone(), 1);
        }
        if let Some((column, used)) = find(scope.columns, names)? {
            return fields(column.value.clone(), used);
        }
        if let Some((Named { value, .. }, used)) = find(scope.around.outer, names)? {
            return fields(Typed::new(from_inside(value.expr.clone(), scope.around.outer)?, value.ty.clone()), used);
        }
        match names {
            [name] if name == "current_date" || name == "current_timestamp" => self.context.call(name, Vec::new()),
            [name] if name == "grouping__id" => self.grouping_bits(None, scope),
            [table, name, ..] if is_table => {
                let own = scope.columns.iter().filter(|own| own.table.as_ref() == Some(table));
                Err(unknown(&format!("column of `{table}` called"), name, own.map(|own| own.name.as_str())))
            }
            _ => Err(unknown("column", &names.join("."), scope.columns.iter().map(|own| own.name.as_str()))),
        }
    }

    fn call(&self, call: &syntax::Call, scope: Scope) -> Result<Typed> {
        let name = call.name.as_str();
        if call.over.is_some() {
            return self.over_window(call, scope);
        } else if aggregates::find_aggregate(name).is_some() {
            return self.aggregate(call, scope);
        } else if aggregates::find_window_function(name).is_some() {
            return wrong(format!("`{name}` needs OVER"));
        } else if generators::find(name).is_some() {
            return Err(Error::invalid_argument(format!("`{name}` gives rows, so it must be alone in a select list"))
                .with_help("use LATERAL VIEW"));
        } else if call.distinct || call.ignores_nulls {
            return wrong(format!("`{name}` takes neither DISTINCT nor IGNORE NULLS"));
        }
        match name {
            "grouping" => self.grouping_bits(Some(self.expressions(&call.arguments, scope)?), scope),
            "in" if call.arguments.iter().all(|own| parts_of_tuple(own).is_some()) => {
                let tuples = call.arguments.iter().filter_map(parts_of_tuple).map(|own| self.expressions(own, scope));
                let tuples = tuples.collect::<Result<Vec<_>>>()?;
                functions::tuple_in(&self.context, &tuples[0], &tuples[1..])
            }
            _ => self.context.call(name, self.expressions(&call.arguments, scope)?),
        }
    }
}

fn parts_of_tuple(given: &syntax::Expr) -> Option<&[syntax::Expr]> {
    if let ExprKind::Call(call) = &given.kind { (call.name == "struct").then_some(&call.arguments[..]) } else { None }
}
