//! One `SELECT`, from its tables to its results.

use std::cell::RefCell;

use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::scalar::ScalarValue;
use pilaster_hiveql::syntax::{self, ExprKind, Order, Position, Relation, Select};
use pilaster_scan::{Error, Result};

use super::expression::{Scope, find};
use super::grouping::Replacements;
use super::order::{BoundOrder, is_ordered};
use super::relation::unnest;
use super::window::add_windows;
use super::{Binder, Named, Planned, Purpose, Surroundings};
use crate::error::{FromEngine, wrong};
use crate::functions::generators;
use crate::functions::regexp::Pattern;
use crate::typed::Typed;

fn result(table: Option<String>, name: &str, value: Typed) -> Named {
    Named { table, name: name.to_owned(), value, is_in_star: true }
}

/// The call, if the select list is one function that gives rows.
fn lone_generator(select: &Select) -> Option<(&syntax::Call, &[String])> {
    match &select.items[..] {
        [(syntax::Expr { kind: ExprKind::Call(call), .. }, aliases)] if generators::find(&call.name).is_some() => {
            Some((call, aliases))
        }
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn select(
        &self,
        select: &Select,
        order: &Order,
        around: &Surroundings,
        purpose: Purpose,
    ) -> Result<(Planned, BoundOrder)> {
        let mut input = match &select.from {
            Some(relation) => self.relation(relation, &Surroundings { hints: &select.hints, ..around.clone() })?,
            None => Planned { plan: LogicalPlanBuilder::empty(true).build().ours()?, columns: Vec::new(), task: None },
        };
        if let Some(filter) = &select.filter {
            let condition = self.filter(filter, Scope::plain(&input.columns, around))?;
            input = input.with(|plan| plan.filter(condition))?;
        }
        let Planned { mut plan, columns, task } = input;
        let collected = RefCell::new(self.keys(select, Scope::plain(&columns, around))?);
        let scope =
            Scope { collected: Some(&collected), windows: Some(&select.windows), ..Scope::plain(&columns, around) };

        let generator =
            lone_generator(select).map(|(call, aliases)| self.generate(call, aliases, scope)).transpose()?;
        let (mut results, places): (Vec<Named>, Vec<Position>) = match &generator {
            Some(generated) => {
                generated.columns.iter().map(|(name, value)| (result(None, name, value.clone()), select.at)).unzip()
            }
            None => self.results(select, scope, purpose)?.into_iter().unzip(),
        };
        let is_key = |own: &Named| {
            let column = find(&columns, std::slice::from_ref(&own.name)).ok().flatten();
            column.is_some_and(|(column, _)| collected.borrow().keys.contains(&column.value))
        };
        let aliases: Vec<Named> =
            results.iter().filter(|own| select.having.is_some() && !is_key(own)).cloned().collect();
        let mut having = select
            .having
            .as_ref()
            .map(|own| self.filter(own, Scope { aliases: &aliases, windows: None, ..scope }))
            .transpose()?;
        let mut bound = if generator.is_some() {
            BoundOrder::default()
        } else {
            self.order(order, &results, Scope { aliases: &results, ..scope })?
        };

        let mut collected = collected.into_inner();
        let is_grouped =
            !collected.keys.is_empty() || !collected.aggregates.is_empty() || select.grouping_sets.is_some();
        // One reducer gives groups in the order of their keys, which scripts that print them have come to rely on.
        if purpose == Purpose::Print && *order == Order::default() && generator.is_none() {
            let keys = if select.distinct {
                results.iter().map(|own| own.value.clone()).collect()
            } else {
                collected.keys.clone()
            };
            bound.sort.extend(keys.into_iter().filter(|key| is_ordered(&key.ty)).map(|key| (key, true, true)));
        }
        if is_grouped {
            let replacements;
            (plan, replacements) = self.group(plan, &columns, &collected)?;
            let regrouped = |expr: &mut Expr, at: Position| {
                let ungrouped = |name| {
                    Error::invalid_argument(format!("`{name}` is neither in GROUP BY nor inside an aggregate"))
                        .in_script(at)
                };
                replacements.apply(expr.clone()).map(|new| *expr = new).map_err(ungrouped)
            };
            results.iter_mut().zip(places).try_for_each(|(own, at)| regrouped(&mut own.value.expr, at))?;
            let others = having.iter_mut().chain(bound.values().map(|own| &mut own.expr));
            others
                .chain(collected.windows.iter_mut().map(|(own, _)| own))
                .try_for_each(|own| regrouped(own, select.at))?;
        }
        if let Some(condition) = having {
            plan = LogicalPlanBuilder::new(plan).filter(condition).and_then(LogicalPlanBuilder::build).ours()?;
        }
        bound.reduces = is_grouped
            || select.distinct
            || !collected.windows.is_empty()
            || matches!(select.from, Some(Relation::Join { .. }));
        let planned = Planned {
            plan: add_windows(plan, collected.windows)?,
            columns: results,
            task: task.filter(|_| !bound.reduces),
        };
        let planned = self.compute_results(planned, &mut bound, select.distinct.then_some(&columns))?;
        match generator {
            Some(_) if select.distinct => wrong("DISTINCT cannot stand before a function that gives rows"),
            Some(generated) => {
                let planned =
                    if generated.are_arrays { unnest(planned, generated.columns.len(), false)? } else { planned };
                self.order_of_results(planned, order, around)
            }
            None => Ok((planned, bound)),
        }
    }

    /// Each with its place in the script.
    fn results(&self, select: &Select, scope: Scope, purpose: Purpose) -> Result<Vec<(Named, Position)>> {
        let mut results = Vec::new();
        for (item, aliases) in &select.items {
            let several = self.columns_named_by(item, scope).map_err(|error| error.in_script(item.at))?;
            if let Some(columns) = several {
                results.extend(columns.into_iter().map(|own| (Named { is_in_star: true, ..own }, item.at)));
                continue;
            }
            let mut value = self.expression(item, scope)?;
            // Hive prints a constant that it has worked out without the zeros that its type would add.
            if purpose == Purpose::Print
                && matches!(value.ty, crate::types::Type::Decimal(..))
                && !matches!(item.kind, ExprKind::Cast(..))
                && let Some(ScalarValue::Decimal128(Some(unscaled), _, scale)) = value.constant()
            {
                value = Typed::decimal(unscaled, scale as u8);
            }
            let own = match (&aliases[..], &item.kind) {
                ([alias], _) => result(None, alias, value),
                ([], ExprKind::Name(names)) => {
                    let table = find(scope.columns, names)?
                        .filter(|(_, used)| *used == names.len() && *used > 1)
                        .and_then(|(own, _)| own.table.clone());
                    result(table, &names[names.len() - 1], value)
                }
                ([], ExprKind::Field(_, name)) => result(None, name, value),
                ([], _) => result(None, &format!("_c{}", results.len()), value),
                _ => {
                    return wrong("only a function that gives rows takes several names")
                        .map_err(|error| error.in_script(item.at));
                }
            };
            results.push((own, item.at));
        }
        Ok(results)
    }

    /// Those of a `*`, or of a regular expression in backticks if Hive has been set to take those.
    fn columns_named_by(&self, item: &syntax::Expr, scope: Scope) -> Result<Option<Vec<Named>>> {
        let is_pattern = |name: &String| {
            self.context.settings.is("hive.support.quoted.identifiers", "none")
                && !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        match &item.kind {
            ExprKind::Star(table) => scope.star(table.as_deref()).map(Some),
            ExprKind::Name(names) if names.len() <= 2 && names.last().is_some_and(is_pattern) => {
                let pattern = Pattern::new(&format!("^(?:{})$", names[names.len() - 1]))?;
                let mut columns = scope.star(names.first().filter(|_| names.len() == 2).map(String::as_str))?;
                columns.retain(|own| matches!(pattern.groups(&own.name, 0), Ok(Some(_))));
                if columns.is_empty() { wrong("no column matches this pattern") } else { Ok(Some(columns)) }
            }
            _ => Ok(None),
        }
    }

    /// Makes columns of the results and of the order's keys. With `DISTINCT`, those may use no other of its columns.
    fn compute_results(
        &self,
        planned: Planned,
        order: &mut BoundOrder,
        distinct_of: Option<&Vec<Named>>,
    ) -> Result<Planned> {
        let Planned { plan, mut columns, mut task } = planned;
        let mut values: Vec<(&str, Typed)> = columns.iter().map(|own| (own.name.as_str(), own.value.clone())).collect();
        let mut positions = Vec::new();
        for key in order.values().chain(&mut task) {
            positions.push(values.iter().position(|(_, own)| own == key).unwrap_or(values.len()));
            if positions.last() == Some(&values.len()) {
                values.push(("order", key.clone()));
            }
        }
        if let Some(gone) = distinct_of {
            let pairs = columns.iter().map(|own| (own.value.expr.clone(), own.value.expr.clone())).collect();
            let within_results = Replacements { pairs, gone: gone.clone() };
            let outside = |name| {
                Error::invalid_argument(format!("with DISTINCT, the order cannot use `{name}`, which is not selected"))
            };
            values[columns.len()..]
                .iter()
                .try_for_each(|(_, own)| within_results.apply(own.expr.clone()).map(drop).map_err(outside))?;
        }
        let (plan, computed) = self.project(plan, values, true)?;
        order.values().chain(&mut task).zip(positions).for_each(|(key, position)| *key = computed[position].clone());
        columns.iter_mut().zip(computed).for_each(|(column, value)| column.value = value);
        let planned = Planned { plan, columns, task };
        if distinct_of.is_some() { planned.with(LogicalPlanBuilder::distinct) } else { Ok(planned) }
    }
}
