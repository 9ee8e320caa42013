//! `GROUP BY`, grouping sets and aggregates.
//!
//! Expressions are bound to the ungrouped columns, with a stand-in for each aggregate. Then whatever equals a key is
//! replaced by the key, and no ungrouped column may be left.

use std::collections::HashSet;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{
    Aggregate, Expr, GroupingSet, LogicalPlan, LogicalPlanBuilder, WindowFunctionDefinition, cast, lit,
};
use pilaster_hiveql::syntax::{self, ExprKind, Select};
use pilaster_scan::{Error, Result};

use super::expression::Scope;
use super::{Binder, Named};
use crate::error::{FromEngine, wrong};
use crate::functions::Call;
use crate::functions::aggregates::{Aggregation, Part, find_aggregate};
use crate::typed::Typed;
use crate::types::Type;

/// What the expressions of one `SELECT` need to have computed first.
#[derive(Default)]
pub(super) struct Collected {
    pub keys: Vec<Typed>,
    /// Positions among the keys.
    sets: Option<Vec<Vec<usize>>>,
    /// Each with the name of its column.
    pub aggregates: Vec<(Expr, String)>,
    pub windows: Vec<(Expr, String)>,
}

impl Collected {
    /// The keys that are in any set, in the order of the bits of the engine's grouping id.
    fn keys_in_sets(&self) -> Vec<usize> {
        let mut seen = HashSet::new();
        self.sets.iter().flatten().flatten().copied().filter(|key| seen.insert(*key)).collect()
    }
}

/// What stands for some expressions after a step of the plan. No other column from before it is left.
pub(super) struct Replacements {
    pub pairs: Vec<(Expr, Expr)>,
    /// The columns from before, with their names for errors.
    pub gone: Vec<Named>,
}

impl Replacements {
    /// An error has the name of a column that is gone.
    pub fn apply(&self, expr: Expr) -> std::result::Result<Expr, String> {
        let mut missing = None;
        let replace = |part: Expr| {
            if let Some((_, new)) = self.pairs.iter().find(|(old, _)| *old == part) {
                return Ok(Transformed::new(new.clone(), true, TreeNodeRecursion::Jump));
            }
            missing = missing
                .take()
                .or_else(|| self.gone.iter().find(|own| matches!(part, Expr::Column(_)) && own.value.expr == part));
            Ok(Transformed::no(part))
        };
        let replaced = expr.transform_down(replace).map_err(|error| error.to_string())?;
        missing.map_or(Ok(replaced.data), |column| Err(column.name.clone()))
    }
}

/// The item of the select list that a constant such as the `2` of `ORDER BY 2` stands for.
pub(super) fn by_position<'a, T>(given: &syntax::Expr, items: &'a [T]) -> Result<Option<&'a T>> {
    let Some(position) = (if let ExprKind::Number(digits) = &given.kind { digits.parse::<usize>().ok() } else { None })
    else {
        return Ok(None);
    };
    let missing = || Error::invalid_argument(format!("the select list has no item {position}")).in_script(given.at);
    position.checked_sub(1).and_then(|at| items.get(at)).map(Some).ok_or_else(missing)
}

impl Binder<'_> {
    pub(super) fn takes_positions(&self, clause: &str) -> bool {
        [clause, "groupby.orderby"].iter().any(|own| self.context.settings.flag(&format!("hive.{own}.position.alias")))
    }

    pub(super) fn keys(&self, select: &Select, scope: Scope) -> Result<Collected> {
        let mut keys: Vec<Typed> = Vec::new();
        let mut position_of = |given: &syntax::Expr| {
            let item = if self.takes_positions("groupby") { by_position(given, &select.items)? } else { None };
            let key = self.expression(item.map_or(given, |(own, _)| own), scope)?;
            if key.ty.contains(&|own| matches!(own, Type::Other(_))) {
                return Err(Error::unsupported(format!("rows cannot be grouped by {}", key.ty)).in_script(given.at));
            }
            Ok(keys.iter().position(|held| *held == key).unwrap_or_else(|| {
                keys.push(key);
                keys.len() - 1
            }))
        };
        select.group_by.iter().try_for_each(|given| position_of(given).map(drop))?;
        let set = |set: &Vec<syntax::Expr>| set.iter().map(&mut position_of).collect();
        let sets = select.grouping_sets.as_ref().map(|sets| sets.iter().map(set).collect::<Result<_>>()).transpose()?;
        Ok(Collected { keys, sets, ..Collected::default() })
    }

    /// The arguments of an aggregate. `count(*)` has none.
    pub(super) fn aggregation_call<'c>(&'c self, call: &'c syntax::Call, scope: Scope) -> Result<Call<'c>> {
        let counts_rows = call.name == "count"
            && !call.distinct
            && matches!(call.arguments[..], [syntax::Expr { kind: ExprKind::Star(None), .. }]);
        if call.name == "count" && call.arguments.is_empty() {
            return wrong("`count` takes `*` or values");
        }
        let arguments = if counts_rows { Vec::new() } else { self.expressions(&call.arguments, scope)? };
        Ok(Call { name: &call.name, arguments, context: &self.context })
    }

    pub(super) fn aggregate(&self, call: &syntax::Call, scope: Scope) -> Result<Typed> {
        let (Some(collected), Some(bind)) = (scope.collected, find_aggregate(&call.name)) else {
            return Err(Error::invalid_argument(format!("the aggregate `{}` cannot stand here", call.name))
                .with_help("use HAVING, or a subquery"));
        };
        let mut compute = |Part { function, arguments, ignores_nulls }| {
            let WindowFunctionDefinition::AggregateUDF(function) = function else {
                return lit(datafusion::scalar::ScalarValue::Null);
            };
            let nulls = ignores_nulls.then_some(NullTreatment::IgnoreNulls);
            let expr = Expr::AggregateFunction(AggregateFunction::new_udf(
                function,
                arguments,
                call.distinct,
                None,
                Vec::new(),
                nulls,
            ));
            self.collect(expr, &mut collected.borrow_mut().aggregates)
        };
        let call = self.aggregation_call(call, Scope::plain(scope.columns, scope.around))?;
        bind(&mut Aggregation { call, ignores_nulls: false, compute: &mut compute })
    }

    /// The column that will hold `expr`.
    pub(super) fn collect(&self, expr: Expr, held: &mut Vec<(Expr, String)>) -> Expr {
        let position = held.iter().position(|(own, _)| *own == expr).unwrap_or_else(|| {
            let name = self.fresh_name(&expr.schema_name().to_string());
            held.push((expr, name));
            held.len() - 1
        });
        Expr::Column(Column::new_unqualified(&held[position].1))
    }

    /// `grouping(a, b)`, or `grouping__id` for all keys: a bit for each, set where the row is a total over it.
    pub(super) fn grouping_bits(&self, of: Option<Vec<Typed>>, scope: Scope) -> Result<Typed> {
        let Some(collected) = scope.collected.map(|own| own.borrow()).filter(|own| !own.keys.is_empty()) else {
            return wrong("`grouping` and `grouping__id` need GROUP BY");
        };
        let (in_sets, id) = (
            collected.keys_in_sets(),
            cast(Expr::Column(Column::new_unqualified(Aggregate::INTERNAL_GROUPING_ID)), Type::BigInt.arrow()),
        );
        let mut bits = lit(0_i64);
        for key in of.as_ref().unwrap_or(&collected.keys) {
            let Some(position) = collected.keys.iter().position(|own| own == key) else {
                return wrong("`grouping` takes only keys of the GROUP BY");
            };
            let bit = match in_sets.iter().rev().position(|own| *own == position) {
                Some(shift) => (id.clone() >> lit(shift as i64)) & lit(1_i64),
                None => lit(i64::from(collected.sets.is_some())),
            };
            bits = bits * lit(2_i64) + bit;
        }
        let ty = if collected.keys.len() < 32 { Type::Int } else { Type::BigInt };
        Ok(Typed::new(cast(bits, ty.arrow()), ty))
    }

    pub(super) fn group(
        &self,
        mut plan: LogicalPlan,
        columns: &[Named],
        collected: &Collected,
    ) -> Result<(LogicalPlan, Replacements)> {
        let mut keys = collected.keys.clone();
        // An aggregate must still see the column of a key that a set leaves out.
        if collected.sets.is_some() || keys.iter().any(|key| !matches!(key.expr, Expr::Column(_))) {
            (plan, keys) = self.extend(plan, keys.into_iter().map(|key| ("key", key)).collect())?;
        }
        let mut grouped: Vec<Expr> = keys.iter().map(|key| key.expr.clone()).collect();
        if let Some(sets) = &collected.sets {
            let distinct = |set: &Vec<usize>| {
                set.iter()
                    .enumerate()
                    .filter(|(at, key)| !set[..*at].contains(key))
                    .map(|(_, key)| keys[*key].expr.clone())
                    .collect()
            };
            grouped = vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets.iter().map(distinct).collect()))];
            let in_sets = collected.keys_in_sets();
            for (_, key) in keys.iter_mut().enumerate().filter(|(position, _)| !in_sets.contains(position)) {
                *key = Typed::null(key.ty.clone())?;
            }
        }
        // The optimizer passes over an aggregate that has an alias.
        let named = |(expr, name): &(Expr, String)| {
            if expr.schema_name().to_string() == *name { expr.clone() } else { expr.clone().alias(name) }
        };
        let plan = LogicalPlanBuilder::new(plan)
            .aggregate(grouped, collected.aggregates.iter().map(named))
            .and_then(LogicalPlanBuilder::build)
            .ours()?;
        let pairs = collected
            .keys
            .iter()
            .zip(keys)
            .map(|(old, new)| (old.expr.clone(), new.expr))
            .filter(|(old, _)| old.as_literal().is_none());
        Ok((plan, Replacements { pairs: pairs.collect(), gone: columns.to_vec() }))
    }
}
