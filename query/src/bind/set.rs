//! `UNION`, `INTERSECT`, `EXCEPT` and `VALUES`.

use std::sync::Arc;

use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union};
use pilaster_hiveql::syntax::{self, Body, ExprKind, Order, SetOperator};
use pilaster_scan::{Error, Result};

use super::expression::Scope;
use super::{Binder, Named, Planned, Purpose, Surroundings};
use crate::error::{FromEngine, wrong};
use crate::typed::Typed;
use crate::types::Type;

/// The first columns of `plan`, under these names and with these types.
fn planned(plan: LogicalPlan, columns: impl Iterator<Item = (String, Type)>) -> Planned {
    let named = |((name, ty), column)| Named {
        table: None,
        name,
        value: Typed::new(Expr::Column(column), ty),
        is_in_star: true,
    };
    Planned { columns: columns.zip(plan.schema().columns()).map(named).collect(), plan, task: None }
}

/// A number as it was written. Hive keeps those of `VALUES` as text until they meet their column.
fn as_written(given: &syntax::Expr) -> Option<String> {
    match &given.kind {
        ExprKind::Number(text) if text.ends_with(|c: char| c.is_ascii_digit()) && !text.contains('E') => {
            Some(text.clone())
        }
        ExprKind::Call(call) if call.name == "negative" => {
            as_written(call.arguments.first()?).filter(|own| !own.starts_with('-')).map(|own| format!("-{own}"))
        }
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn body(&self, body: &Body, around: &Surroundings) -> Result<Planned> {
        match body {
            Body::Select(select) => self
                .select(select, &Order::default(), around, Purpose::Subquery)
                .map(|(planned, _)| planned)
                .map_err(|error| error.in_script(select.at)),
            Body::Query(query) => self.query(query, around, Purpose::Subquery),
            Body::Values(rows) => self.values(rows, None, around),
            Body::Set { operator, all, inputs } => {
                self.set(*operator, *all, inputs.iter().map(|own| self.body(own, around)).collect::<Result<_>>()?)
            }
        }
    }

    /// For each position, the type that holds the values of all rows.
    fn common_types(&self, rows: &[Vec<Typed>], what: &str) -> Result<Vec<Type>> {
        if let Some(other) = rows.iter().find(|own| own.len() != rows[0].len()) {
            return wrong(format!("one {what} has {} columns, and another {}", rows[0].len(), other.len()));
        }
        let of_column = |position: usize| {
            let unified = self.context.unified(rows.iter().map(|own| own[position].clone()).collect(), Type::common);
            unified.map(|(_, ty)| ty).map_err(|error| error.at(format!("column {} of the {what}", position + 1)))
        };
        (0..rows[0].len()).map(of_column).collect()
    }

    fn set(&self, operator: SetOperator, all: bool, inputs: Vec<Planned>) -> Result<Planned> {
        let types = self.common_types(&inputs.iter().map(Planned::values).collect::<Vec<_>>(), "query")?;
        let names: Vec<String> = inputs[0].columns.iter().map(|own| own.name.clone()).collect();
        let conformed = |input: Planned| {
            let values = input.values().into_iter().zip(&types).map(|(value, ty)| self.context.convert(value, ty));
            let values = names.iter().map(String::as_str).zip(values.collect::<Result<Vec<_>>>()?).collect();
            self.project(input.plan, values, false).map(|(plan, _)| plan)
        };
        let mut plans = inputs.into_iter().map(conformed).collect::<Result<Vec<_>>>()?;
        let plan = match operator {
            SetOperator::Union => {
                let union = LogicalPlan::Union(
                    Union::try_new_with_loose_types(plans.into_iter().map(Arc::new).collect()).ours()?,
                );
                if all {
                    union
                } else {
                    LogicalPlanBuilder::new(union).distinct().and_then(LogicalPlanBuilder::build).ours()?
                }
            }
            _ => {
                let combine = if operator == SetOperator::Intersect {
                    LogicalPlanBuilder::intersect
                } else {
                    LogicalPlanBuilder::except
                };
                let first = plans.remove(0);
                plans.into_iter().try_fold(first, |left, right| match all {
                    true => {
                        let columns = left.schema().columns();
                        let both = combine(self.numbered(left)?, self.numbered(right)?, true).ours()?;
                        LogicalPlanBuilder::new(both)
                            .project(columns.into_iter().map(Expr::Column))
                            .and_then(LogicalPlanBuilder::build)
                            .ours()
                    }
                    false => combine(left, right, false).ours(),
                })?
            }
        };
        Ok(planned(plan, names.into_iter().zip(types)))
    }

    /// Numbers the copies of each row. The engine's `INTERSECT ALL` and `EXCEPT ALL` do not count them.
    fn numbered(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let mut number = WindowFunction::new(row_number_udwf(), Vec::new());
        number.params.partition_by = plan.schema().columns().into_iter().map(Expr::Column).collect();
        super::window::add_windows(plan, vec![(number.into(), self.fresh_name("copy"))])
    }

    pub(super) fn values(
        &self,
        rows: &[Vec<syntax::Expr>],
        types: Option<&[Type]>,
        around: &Surroundings,
    ) -> Result<Planned> {
        let value = |given: &syntax::Expr| match as_written(given).filter(|_| types.is_some()) {
            Some(text) => Ok(Typed::text(&text)),
            None => self.expression(given, Scope::plain(&[], around)),
        };
        let bound = rows.iter().map(|row| row.iter().map(value).collect()).collect::<Result<Vec<Vec<Typed>>>>()?;
        let types = types.map_or_else(|| self.common_types(&bound, "row"), |own| Ok(own.to_vec()))?;
        let converted = |(row, given): (Vec<Typed>, &Vec<syntax::Expr>)| {
            if row.len() != types.len() {
                return Err(Error::invalid_argument(format!(
                    "this row has {} values for {} columns",
                    row.len(),
                    types.len()
                ))
                .in_script(given[0].at));
            }
            let cast = |((value, ty), given): ((Typed, &Type), &syntax::Expr)| {
                self.context.cast(value, ty).map(|own| own.expr).map_err(|error| error.in_script(given.at))
            };
            row.into_iter().zip(&types).zip(given).map(cast).collect()
        };
        let plan = LogicalPlanBuilder::values(bound.into_iter().zip(rows).map(converted).collect::<Result<_>>()?)
            .and_then(LogicalPlanBuilder::build)
            .ours()?;
        let names = || (1..).map(|number| format!("col{number}")).zip(types.iter().cloned());
        let unnamed = planned(plan, names());
        let values = unnamed.columns.iter().map(|own| (own.name.as_str(), own.value.clone())).collect();
        Ok(planned(self.project(unnamed.plan.clone(), values, false)?.0, names()))
    }
}
