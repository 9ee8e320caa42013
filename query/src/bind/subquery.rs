//! Subqueries that stand in expressions.
//!
//! The engine's own `IN` knows no unknown except as a whole term of a condition, so elsewhere it is spelled out.

use std::sync::Arc;

use datafusion::arrow::datatypes::Field;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{
    Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, exists, in_subquery, lit, not_in_subquery,
    scalar_subquery, when,
};
use pilaster_hiveql::syntax::{self, ExprKind, Query};
use pilaster_scan::{Error, Result};

use super::expression::Scope;
use super::{Binder, Planned, Purpose, Surroundings};
use crate::error::{FromEngine, wrong};
use crate::functions::{balanced, comparable, opaque};
use crate::typed::Typed;
use crate::types::Type;

fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// The engine moves a correlated condition to the top of its subquery, also past steps whose rows that changes.
fn barrier(step: &LogicalPlan) -> Option<&'static str> {
    match step {
        LogicalPlan::Window(_) if is_correlated(step) => Some("a window function"),
        LogicalPlan::Limit(own)
            if is_correlated(step) && own.skip.as_deref().is_some_and(|skip| *skip != lit(0_i64)) =>
        {
            Some("an offset")
        }
        LogicalPlan::Aggregate(own) if is_correlated(step) && matches!(own.group_expr[..], [Expr::GroupingSet(_)]) => {
            Some("grouping sets")
        }
        LogicalPlan::Join(join) => {
            let passes = |side: &LogicalPlan| !step.contains_outer_reference() && !is_correlated(side);
            let is_safe = match join.join_type {
                JoinType::Inner => true,
                JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => passes(&join.right),
                JoinType::Right => passes(&join.left),
                _ => !is_correlated(step),
            };
            (!is_safe).then_some("an outer, semi or anti join")
        }
        _ => None,
    }
}

fn first_barrier(plan: &LogicalPlan) -> Option<&'static str> {
    barrier(plan).or_else(|| plan.inputs().into_iter().find_map(first_barrier))
}

fn ends_in_total(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(own) => ends_in_total(&own.input),
        LogicalPlan::Aggregate(own) => own.group_expr.is_empty(),
        _ => false,
    }
}

/// True for a correlated aggregate without groups. It has a row even if nothing matches, which a join would lose.
fn is_always_one_row(plan: &LogicalPlan) -> Result<bool> {
    let is_total = |step: &LogicalPlan| matches!(step, LogicalPlan::Aggregate(own) if own.group_expr.is_empty() && is_correlated(step));
    let has_total = plan.exists(|step| Ok(is_total(step))).ours()?;
    if has_total && !ends_in_total(plan) {
        return Err(Error::unsupported(
            "a correlated subquery that filters or joins an aggregate without GROUP BY is not supported",
        )
        .with_help("write it as a join"));
    }
    Ok(has_total)
}

/// `expr`, as a subquery sees it.
pub(super) fn from_inside(expr: Expr, scope: &[super::Named]) -> Result<Expr> {
    let mut is_whole = true;
    let outer = |part: Expr| match (scope.iter().find(|own| own.value.expr == part), part) {
        (Some(own), Expr::Column(column)) => Ok(Transformed::yes(Expr::OuterReferenceColumn(
            Arc::new(Field::new(&column.name, own.value.ty.arrow(), true)),
            column,
        ))),
        (_, part) => {
            is_whole &= !matches!(part, Expr::Column(_));
            Ok(Transformed::no(part))
        }
    };
    let seen = expr.transform_up(outer).ours()?.data;
    if is_whole {
        Ok(seen)
    } else {
        Err(Error::unsupported("an aggregate before IN (SELECT ...) must be a whole term of HAVING"))
    }
}

impl Binder<'_> {
    fn subquery(&self, query: &Query, scope: Scope) -> Result<Planned> {
        let planned =
            self.query(query, &Surroundings { outer: scope.columns, ..scope.around.clone() }, Purpose::Subquery)?;
        match first_barrier(&planned.plan) {
            Some(step) => Err(Error::unsupported(format!(
                "a subquery that refers to the outer query under {step} is not supported"
            ))
            .with_help("write it as a join")),
            None => Ok(planned),
        }
    }

    fn one_column(&self, query: &Query, scope: Scope) -> Result<(LogicalPlan, Typed)> {
        let planned = self.subquery(query, scope)?;
        match &planned.columns[..] {
            [only] => Ok((planned.plan, only.value.clone())),
            all => wrong(format!("this subquery must give one column, but gives {}", all.len())),
        }
    }

    pub(super) fn scalar_subquery(&self, query: &Query, scope: Scope) -> Result<Typed> {
        let (plan, column) = self.one_column(query, scope)?;
        let has_row = ends_in_total(&plan);
        let value = Typed::new(scalar_subquery(Arc::new(self.finish(plan, vec![column.clone()])?)), column.ty);
        // The engine takes it to be never NULL if its column is, though there may be no row.
        Ok(if has_row { value } else { opaque(value) })
    }

    pub(super) fn exists(&self, query: &Query, scope: Scope) -> Result<Expr> {
        let plan = self.subquery(query, scope)?.plan;
        if is_always_one_row(&plan)? { Ok(lit(true)) } else { self.has_rows(plan, scope) }
    }

    /// The engine takes `EXISTS` only in a condition.
    fn has_rows(&self, plan: LogicalPlan, scope: Scope) -> Result<Expr> {
        if scope.is_condition {
            return Ok(exists(Arc::new(plan)));
        }
        let counted = LogicalPlanBuilder::new(plan)
            .aggregate(Vec::<Expr>::new(), [count(lit(1_i64)).alias(self.fresh_name("matches"))]);
        Ok(scalar_subquery(Arc::new(counted.and_then(LogicalPlanBuilder::build).ours()?)).gt(lit(0_i64)))
    }

    pub(super) fn is_in(&self, value: Typed, query: &Query, scope: Scope) -> Result<Expr> {
        if is_always_one_row(&self.one_column(query, scope)?.0)? {
            return comparable(&self.context, value, self.scalar_subquery(query, scope)?).map(|(a, b)| a.eq(b));
        }
        let has_any = |test: &dyn Fn(Expr, Expr) -> Result<Expr>| {
            let (plan, column) = self.one_column(query, scope)?;
            let (value, candidate) = comparable(&self.context, value.clone(), column)?;
            self.has_rows(
                LogicalPlanBuilder::new(plan)
                    .filter(test(value, candidate)?)
                    .and_then(LogicalPlanBuilder::build)
                    .ours()?,
                scope,
            )
        };
        let has_match = has_any(&|value, candidate| Ok(candidate.eq(from_inside(value, scope.columns)?)))?;
        let is_unknown = has_any(&|_, candidate| Ok(candidate.is_null()))?.or(value
            .expr
            .clone()
            .is_null()
            .and(has_any(&|_, _| Ok(lit(true)))?));
        when(has_match, lit(true)).when(is_unknown, Typed::null(Type::Boolean)?.expr).otherwise(lit(false)).ours()
    }

    /// The condition of a `WHERE` or a `HAVING`.
    pub(super) fn filter(&self, given: &syntax::Expr, scope: Scope) -> Result<Expr> {
        let scope = Scope { is_condition: true, ..scope };
        let (term, is_negated) = match &given.kind {
            ExprKind::Call(call) if call.name == "and" => {
                return Ok(balanced(
                    call.arguments.iter().map(|term| self.filter(term, scope)).collect::<Result<_>>()?,
                    Operator::And,
                ));
            }
            ExprKind::Call(call) if call.name == "not" && call.arguments.len() == 1 => (&call.arguments[0], true),
            _ => (given, false),
        };
        let ExprKind::InQuery(value, query) = &term.kind else { return self.condition(given, scope) };
        let join = || {
            let (plan, column) = self.one_column(query, scope)?;
            let (value, candidate) = comparable(&self.context, self.expression(value, scope)?, column.clone())?;
            if is_always_one_row(&plan)? || !value.any_column_refs() || is_negated && is_correlated(&plan) {
                return self.condition(given, scope);
            }
            let candidates = Arc::new(self.finish(plan, vec![Typed::new(candidate, column.ty)])?);
            Ok(if is_negated { not_in_subquery(value, candidates) } else { in_subquery(value, candidates) })
        };
        join().map_err(|error| error.in_script(term.at))
    }
}
