//! `ORDER BY`, `DISTRIBUTE BY`, `SORT BY` and `LIMIT`.
//!
//! Rows come as if from reducers that run one after another, of which there is one unless the count is set.

use datafusion::logical_expr::{Expr, SortExpr};
use pilaster_hiveql::syntax::{Order, Query, SortItem};
use pilaster_scan::{Error, Result};

use super::expression::Scope;
use super::grouping::by_position;
use super::{Binder, Named, Planned, Purpose, Surroundings};
use crate::error::wrong;
use crate::functions::hash;
use crate::typed::Typed;
use crate::types::Type;

#[derive(Default)]
pub(super) struct BoundOrder {
    /// Each key with whether it ascends, and whether NULL comes first.
    pub sort: Vec<(Typed, bool, bool)>,
    pub distribute: Vec<Typed>,
    /// Hive would run the query with reducers even without these clauses.
    pub reduces: bool,
}

impl BoundOrder {
    pub fn values(&mut self) -> impl Iterator<Item = &mut Typed> {
        self.sort.iter_mut().map(|(key, ..)| key).chain(&mut self.distribute)
    }
}

pub(super) fn is_ordered(ty: &Type) -> bool {
    !ty.contains(&|own| matches!(own, Type::Map(..) | Type::Other(_)))
}

impl Binder<'_> {
    pub(super) fn sort(&self, key: Expr, item: &SortItem) -> SortExpr {
        key.sort(
            !item.descending,
            item.nulls_first.unwrap_or(item.descending == self.context.settings.flag("hive.default.nulls.last")),
        )
    }

    pub(super) fn order(&self, order: &Order, results: &[Named], scope: Scope) -> Result<BoundOrder> {
        let mut bound =
            BoundOrder { distribute: self.expressions(&order.distribute_by, scope)?, ..BoundOrder::default() };
        for item in order.order_by.iter().chain(&order.sort_by) {
            let result = if self.takes_positions("orderby") { by_position(&item.expr, results)? } else { None };
            let key = result.map_or_else(|| self.expression(&item.expr, scope), |own| Ok(own.value.clone()))?;
            if !is_ordered(&key.ty) {
                return wrong(format!("rows cannot be ordered by {}", key.ty))
                    .map_err(|error| error.in_script(item.expr.at));
            }
            let SortExpr { asc, nulls_first, .. } = self.sort(key.expr.clone(), item);
            bound.sort.push((key, asc, nulls_first));
        }
        Ok(bound)
    }

    /// For a query whose order can use only its results.
    pub(super) fn order_of_results(
        &self,
        planned: Planned,
        order: &Order,
        around: &Surroundings,
    ) -> Result<(Planned, BoundOrder)> {
        self.order(order, &planned.columns, Scope::plain(&planned.columns, around)).map(|order| (planned, order))
    }

    pub(super) fn arrange(
        &self,
        mut planned: Planned,
        order: BoundOrder,
        query: &Query,
        purpose: Purpose,
    ) -> Result<Planned> {
        let settings = self.context.settings;
        if let (Some(first), None, true) =
            (query.order.order_by.first(), query.limit, settings.is_strict("orderby.no.limit")?)
        {
            return Err(Error::invalid_argument("strict mode refuses ORDER BY without LIMIT")
                .with_help("add a LIMIT, or set hive.mapred.mode=nonstrict")
                .in_script(first.expr.at));
        }
        let is_total = !query.order.order_by.is_empty() || query.limit.is_some();
        let spreads =
            !order.distribute.is_empty() || purpose == Purpose::Write && (order.reduces || !order.sort.is_empty());
        let mut keys: Vec<SortExpr> = order
            .sort
            .into_iter()
            .filter(|(key, ..)| key.ty != Type::Void)
            .map(|(key, asc, nulls_first)| key.expr.sort(asc, nulls_first))
            .collect();
        if is_total || !keys.is_empty() {
            planned.task = None;
        }
        if let Some(reducers) = settings.reducers().filter(|_| spreads && !is_total) {
            let hashable =
                || planned.values().into_iter().filter(|own| own.ty.is_primitive()).chain([Typed::int(0)]).collect();
            let task =
                self.bucket_of(if order.distribute.is_empty() { hashable() } else { order.distribute }, reducers, 1)?;
            let (plan, mut task) = self.extend(planned.plan, vec![("reducer", task)])?;
            keys.splice(0..0, task.iter().map(|own| own.expr.clone().sort(true, true)));
            planned = Planned { plan, task: task.pop(), ..planned };
        }
        if !keys.is_empty() {
            planned = planned.with(|plan| plan.sort(keys))?;
        }
        let count = |rows: u64| rows.min(i64::MAX as u64 / 2) as usize;
        match (query.offset, query.limit) {
            (0, None) => Ok(planned),
            (offset, limit) => planned.with(|plan| plan.limit(count(offset), limit.map(count))),
        }
    }

    /// Which of `count` buckets or reducers Hive gives a row to.
    pub(super) fn bucket_of(&self, keys: Vec<Typed>, count: i32, version: u8) -> Result<Typed> {
        let positive = self.context.call("&", vec![hash(keys, version)?, Typed::int(i32::MAX)])?;
        self.context.call("%", vec![positive, Typed::int(count)])
    }
}
