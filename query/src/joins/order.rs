//! Orders joins by the sizes that samples of their tables suggest. The engine would keep the order of the text.
//!
//! Of a run of inner joins, the pair that gives the fewest rows is joined first. The smaller side of every join becomes
//! its left, which the engine holds in memory.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, NullEquality};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, FetchType, Join, JoinConstraint, LogicalPlan, Projection};

use super::{HeldSide, HeldSides, Role};
use crate::error::EngineResult;
use crate::scan::{Estimate, TableProvider};

/// The share of rows taken to pass a condition that no sample has tested.
const PASSING: f64 = 0.25;

/// A plan, and what is expected of it.
#[derive(Clone)]
struct Part {
    plan: LogicalPlan,
    estimate: Estimate,
    role: Option<Role>,
}

/// A run of inner joins, taken apart.
#[derive(Default)]
struct Run {
    inputs: Vec<Part>,
    equalities: Vec<(Expr, Expr)>,
    filters: Vec<Expr>,
}

struct Planner<'a> {
    state: &'a dyn Session,
    /// The columns that rows are joined or grouped by.
    keys: HashSet<String>,
    held: HeldSides,
}

pub(crate) fn order_joins(plan: LogicalPlan, state: &dyn Session) -> EngineResult<(LogicalPlan, HeldSides)> {
    let mut planner = Planner { state, keys: HashSet::new(), held: HeldSides::new() };
    plan.apply_with_subqueries(|step| {
        let keys: Vec<&Expr> = match step {
            LogicalPlan::Join(join) => join.on.iter().flat_map(|(left, right)| [left, right]).collect(),
            LogicalPlan::Aggregate(own) => own.group_expr.iter().collect(),
            _ => Vec::new(),
        };
        planner.keys.extend(keys.into_iter().flat_map(Expr::column_refs).map(|own| own.name.clone()));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok((planner.plan(plan)?.plan, planner.held))
}

impl Part {
    fn has(&self, expr: &Expr) -> bool {
        expr.column_refs().into_iter().all(|column| self.plan.schema().has_column(column))
    }

    /// How many values `key` can have, and the rows of the table that it is from.
    fn domain(&self, key: &Expr) -> (f64, f64) {
        let of_column = |column: &&datafusion::common::Column| self.estimate.domains.get(&column.name).copied();
        key.column_refs()
            .iter()
            .filter_map(of_column)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or((self.estimate.rows, self.estimate.rows))
    }

    fn combinations<'a>(&self, keys: impl Iterator<Item = &'a Expr>) -> f64 {
        let (product, most) = keys
            .map(|key| self.domain(key))
            .fold((1.0, 1.0), |(product, most): (f64, f64), (values, rows)| (product * values, most.max(rows)));
        product.min(most)
    }

    fn bytes(&self) -> f64 {
        let width = |own: &datafusion::arrow::datatypes::FieldRef| own.data_type().primitive_width().unwrap_or(40);
        // The hash table has an entry and a link for each row.
        self.estimate.rows * (24 + self.plan.schema().fields().iter().map(width).sum::<usize>()) as f64
    }

    /// The lighter side is the one to hold.
    fn weight(&self) -> f64 {
        match self.role {
            Some(Role::Held) => 0.0,
            Some(Role::Streamed) => f64::MAX,
            None => self.estimate.rows,
        }
    }
}

/// The rows of an inner join. The side with fewer values is taken to have the key that the other refers to.
fn matches(left: &Part, right: &Part, on: &[(Expr, Expr)]) -> f64 {
    let values =
        left.combinations(on.iter().map(|pair| &pair.0)).min(right.combinations(on.iter().map(|pair| &pair.1)));
    left.estimate.rows * right.estimate.rows / values
}

fn key_name(key: &Expr) -> Option<String> {
    key.column_refs().into_iter().map(|own| own.name.clone()).min()
}

fn is_plain_inner(join: &Join) -> bool {
    join.join_type == JoinType::Inner && join.null_equality == NullEquality::NullEqualsNothing
}

/// The join under any projections that only leave columns out.
fn join_under(plan: &LogicalPlan) -> Option<&Join> {
    match plan {
        LogicalPlan::Join(join) => Some(join),
        LogicalPlan::Projection(own) if own.expr.iter().all(|expr| matches!(expr, Expr::Column(_))) => {
            join_under(&own.input)
        }
        _ => None,
    }
}

impl Planner<'_> {
    fn plan(&mut self, plan: LogicalPlan) -> EngineResult<Part> {
        let plan = plan.map_subqueries(|own| self.plan(own).map(|own| Transformed::yes(own.plan)))?.data;
        if let LogicalPlan::Join(join) = &plan {
            let mut run = Run::default();
            match is_plain_inner(join) || join.join_type == JoinType::LeftSemi {
                true => self.take_apart(&plan, &mut run)?,
                false => run.inputs.push(self.fixed(join)?),
            }
            let joined = self.greedily(run)?;
            let restored = Projection::try_new(
                plan.schema().columns().into_iter().map(Expr::Column).collect(),
                Arc::new(joined.plan),
            )?;
            return Ok(Part { plan: LogicalPlan::Projection(restored), ..joined });
        }
        if let LogicalPlan::TableScan(scan) = &plan
            && let Some((estimate, role)) = TableProvider::estimate(scan, &self.keys, self.state)?
        {
            return Ok(Part { plan, estimate, role });
        }
        let mut inputs = Vec::new();
        let plan = plan
            .map_children(|input| self.plan(input).map(|own| Transformed::yes((own.plan.clone(), inputs.push(own)).0)))?
            .data;
        let role = inputs.iter().find_map(|own| own.role);
        let mut estimate = inputs.first().map(|own| own.estimate.clone()).unwrap_or_default();
        estimate.rows = match (&plan, inputs.first()) {
            (LogicalPlan::Filter(_), _) => estimate.rows * PASSING,
            (LogicalPlan::Aggregate(own), Some(input)) => estimate.rows.min(input.combinations(own.group_expr.iter())),
            (LogicalPlan::Limit(own), _) => {
                if let FetchType::Literal(Some(most)) = own.get_fetch_type()? {
                    estimate.rows.min(most as f64)
                } else {
                    estimate.rows
                }
            }
            (LogicalPlan::Sort(own), _) => estimate.rows.min(own.fetch.map_or(f64::MAX, |most| most as f64)),
            (LogicalPlan::Unnest(_), _) => estimate.rows / PASSING,
            (LogicalPlan::Values(own), _) => own.values.len() as f64,
            (LogicalPlan::Projection(own), Some(input)) => {
                let named = own
                    .expr
                    .iter()
                    .zip(own.schema.fields())
                    .map(|(expr, field)| (field.name().clone(), input.domain(expr)));
                estimate.domains = named.collect();
                estimate.rows
            }
            _ => inputs.iter().map(|own| own.estimate.rows).sum(),
        }
        .max(1.0);
        Ok(Part { plan, estimate, role })
    }

    fn take_apart(&mut self, plan: &LogicalPlan, run: &mut Run) -> EngineResult<()> {
        match join_under(plan) {
            Some(join) if is_plain_inner(join) && !join.filter.as_ref().is_some_and(Expr::is_volatile) => {
                self.take_apart(&join.left, run)?;
                self.take_apart(&join.right, run)?;
                run.equalities.extend(join.on.iter().cloned());
                run.filters.extend(join.filter.iter().cloned().flat_map(split_conjunction_owned));
            }
            Some(join) if join.join_type == JoinType::LeftSemi => self.semi_join(join, run)?,
            Some(join) => run.inputs.push(self.fixed(join)?),
            None => run.inputs.push(self.plan(plan.clone())?),
        }
        Ok(())
    }

    /// A semi join with few rows on its right goes down to the one table that it tests.
    fn semi_join(&mut self, join: &Join, run: &mut Run) -> EngineResult<()> {
        let (mut inner, right) = (Run::default(), self.plan(join.right.as_ref().clone())?);
        self.take_apart(&join.left, &mut inner)?;
        let is_tested = |own: &Part| {
            join.filter.is_none()
                && join.on.iter().all(|(key, _)| own.has(key))
                && right.estimate.rows < own.estimate.rows
        };
        match inner.inputs.iter().position(is_tested) {
            Some(position) => {
                inner.inputs[position] = self.join(inner.inputs[position].clone(), right, join.clone())?;
                run.inputs.extend(inner.inputs);
                run.equalities.extend(inner.equalities);
                run.filters.extend(inner.filters);
            }
            None => {
                let left = self.greedily(inner)?;
                run.inputs.push(self.join(left, right, join.clone())?);
            }
        }
        Ok(())
    }

    /// A join that keeps its two sides.
    fn fixed(&mut self, join: &Join) -> EngineResult<Part> {
        let (left, right) = (self.plan(join.left.as_ref().clone())?, self.plan(join.right.as_ref().clone())?);
        self.join(left, right, join.clone())
    }

    fn greedily(&mut self, Run { mut inputs, mut equalities, mut filters }: Run) -> EngineResult<Part> {
        while inputs.len() > 1 {
            let between = |a: &Part, b: &Part, (x, y): &(Expr, Expr)| match (a.has(x) && b.has(y), a.has(y) && b.has(x))
            {
                (true, _) => Some((x.clone(), y.clone())),
                (_, true) => Some((y.clone(), x.clone())),
                _ => None,
            };
            let keys = |a: usize, b: usize| {
                equalities.iter().filter_map(|pair| between(&inputs[a], &inputs[b], pair)).collect::<Vec<_>>()
            };
            // A cross join comes only when no equality is left.
            let cost = |&(a, b): &(usize, usize)| {
                Some(keys(a, b)).map(|on| (on.is_empty(), matches(&inputs[a], &inputs[b], &on) as u64))
            };
            let Some((a, b)) = (0..inputs.len()).flat_map(|b| (0..b).map(move |a| (a, b))).min_by_key(cost) else {
                break;
            };
            let (on, right, left) = (keys(a, b), inputs.remove(b), inputs.remove(a));
            equalities.retain(|pair| between(&left, &right, pair).is_none());
            let mut join = Join::try_new(
                Arc::new(left.plan.clone()),
                Arc::new(right.plan.clone()),
                on,
                None,
                JoinType::Inner,
                JoinConstraint::On,
                NullEquality::NullEqualsNothing,
                false,
            )?;
            let is_within = |expr: &Expr| expr.column_refs().into_iter().all(|column| join.schema.has_column(column));
            let unused = equalities.extract_if(.., |(x, y)| is_within(x) && is_within(y)).map(|(x, y)| x.eq(y));
            join.filter = conjunction(filters.extract_if(.., |own| is_within(own)).chain(unused).collect::<Vec<_>>());
            inputs.insert(a, self.join(left, right, join)?);
        }
        Ok(inputs.swap_remove(0))
    }

    /// Joins the two as `like` does. Its columns may come out in another order.
    fn join(&mut self, left: Part, right: Part, like: Join) -> EngineResult<Part> {
        let Join { mut on, filter, mut join_type, join_constraint, null_equality, null_aware, .. } = like;
        let (inner, [left_rows, right_rows]) =
            (matches(&left, &right, &on), [&left, &right].map(|own| own.estimate.rows));
        let rows = match join_type {
            JoinType::Inner => inner * if filter.is_some() { PASSING } else { 1.0 },
            JoinType::Left => inner.max(left_rows),
            JoinType::Right => inner.max(right_rows),
            JoinType::Full => inner.max(left_rows + right_rows),
            JoinType::LeftSemi => inner.min(left_rows),
            JoinType::RightSemi => inner.min(right_rows),
            JoinType::LeftAnti | JoinType::LeftMark => left_rows,
            JoinType::RightAnti | JoinType::RightMark => right_rows,
        };
        let domains = left.estimate.domains.clone().into_iter().chain(right.estimate.domains.clone()).collect();
        let role = [left.role, right.role].into_iter().flatten().find(|own| *own == Role::Streamed);
        let may_swap = !null_aware && !matches!(join_type, JoinType::LeftMark | JoinType::RightMark);
        let (held, streamed) = match may_swap && right.weight() <= left.weight() {
            true => {
                join_type = join_type.swap();
                on.iter_mut().for_each(|(a, b)| std::mem::swap(a, b));
                (right, left)
            }
            false => (left, right),
        };
        for (a, b) in &on {
            let ((values, rows), others) = (held.domain(a), streamed.domain(b).0);
            let is_selective = held.estimate.rows.min(values) < others * PASSING * 2.0
                || held.estimate.rows < rows * PASSING * 2.0 && values * 2.0 > rows;
            let side = HeldSide { bytes: held.bytes(), is_hinted: held.role == Some(Role::Held), is_selective };
            self.held.extend(key_name(a).zip(key_name(b)).map(|names| (names, side)));
        }
        let join = Join::try_new(
            Arc::new(held.plan),
            Arc::new(streamed.plan),
            on,
            filter,
            join_type,
            join_constraint,
            null_equality,
            null_aware,
        )?;
        Ok(Part { plan: LogicalPlan::Join(join), estimate: Estimate { rows: rows.max(1.0), domains }, role })
    }
}
