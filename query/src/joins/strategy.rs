//! Chooses the operator of each join.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::common::JoinType::*;
use datafusion::common::NullEquality;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use pilaster_scan::Result;

use super::bucket::BucketJoinExec;
use super::fence::{fenced, without_constants};
use super::sieve::sieved;
use super::{Caution, HeldSide, HeldSides};
use crate::error::EngineResult;
use crate::settings::Settings;

/// Hive's default for `hive.mapjoin.smalltable.filesize`.
const SMALL_BYTES: f64 = 25e6;

pub(crate) struct Strategies {
    held: HeldSides,
    caution: Caution,
    /// The most that a join may hold in memory.
    most_held: f64,
    /// The most that a map join may hold, if a setting says so.
    most_shared: Option<f64>,
    /// `None` leaves it to the sizes.
    uses_buckets: Option<bool>,
    merges_buckets: bool,
}

/// The first by name of the columns that a key is computed from.
fn key_name(key: &PhysicalExprRef, input: &Arc<dyn ExecutionPlan>) -> Option<String> {
    let projection =
        input.downcast_ref::<ProjectionExec>().filter(|_| key.is::<datafusion::physical_expr::expressions::Column>());
    let computed = projection
        .and_then(|own| own.projection_expr().unproject_expr(key).ok())
        .filter(|own| !own.children().is_empty());
    collect_columns(computed.as_ref().unwrap_or(key)).iter().map(|own| own.name().to_owned()).min()
}

impl Strategies {
    pub fn new(held: HeldSides, caution: Caution, memory_bytes: usize, settings: &Settings) -> Result<Self> {
        let stated = |key: &str| settings.is_set(key).then(|| settings.flag(key));
        let sizes = [
            settings.count("hive.auto.convert.join.noconditionaltask.size")?,
            settings.count("hive.mapjoin.smalltable.filesize")?,
        ];
        let most_shared = if stated("hive.auto.convert.join") == Some(false) {
            Some(0.0)
        } else {
            sizes.into_iter().flatten().max().map(|own| own.get() as f64)
        };
        let most_shared = most_shared.filter(|_| stated("hive.optimize.skewjoin") != Some(true));
        let merges = stated("hive.auto.convert.sortmerge.join").or(stated("hive.optimize.bucketmapjoin.sortedmerge"));
        let uses_buckets = merges.filter(|own| *own).or(stated("hive.optimize.bucketmapjoin"));
        Ok(Self {
            held,
            caution,
            most_held: settings
                .count("pilaster.join.memory")?
                .map_or(memory_bytes as f64 / 2.0, |own| own.get() as f64),
            most_shared,
            uses_buckets,
            merges_buckets: merges != Some(false),
        })
    }

    /// `may_end_early` says that a limit above might stop the join before it has checked all its files.
    pub fn choose(
        &self,
        step: Arc<dyn ExecutionPlan>,
        partitions: usize,
        may_end_early: bool,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        let (kind, chosen) = match (step.downcast_ref::<HashJoinExec>(), step.downcast_ref::<NestedLoopJoinExec>()) {
            (Some(join), _) => (*join.join_type(), self.by_equality(join, partitions, may_end_early)?),
            (_, Some(join)) => (*join.join_type(), step.clone()),
            _ => return Ok(step),
        };
        Ok(if kind.is_outer() { without_constants(chosen) } else { chosen })
    }

    fn by_equality(
        &self,
        join: &HashJoinExec,
        partitions: usize,
        may_end_early: bool,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        let named = |(left, right): &(PhysicalExprRef, PhysicalExprRef)| {
            key_name(left, join.left()).zip(key_name(right, join.right()))
        };
        let HeldSide { bytes, is_hinted, .. } =
            join.on().iter().filter_map(named).find_map(|names| self.held.get(&names).copied()).unwrap_or_default();
        let is_trusted =
            !self.caution.distrusts_buckets && (!may_end_early || !join.join_type().is_outer() && !is_negative(join));
        if is_trusted && !join.null_aware && self.uses_buckets.unwrap_or(bytes > SMALL_BYTES && !is_hinted) {
            let most_held = if self.caution.saves_memory { 0.0 } else { self.most_held / bytes.max(1.0) };
            if let Some(by_bucket) = BucketJoinExec::of(join, partitions, self.merges_buckets, most_held)? {
                return Ok(Arc::new(by_bucket));
            }
        }
        if (self.caution.saves_memory || bytes > self.most_held) && !join.null_aware {
            let (on, order) = (join.on().to_vec(), vec![SortOptions::default(); join.on().len()]);
            let merge = SortMergeJoinExec::try_new(
                join.left().clone(),
                join.right().clone(),
                on,
                join.filter().cloned(),
                *join.join_type(),
                order,
                join.null_equality(),
            );
            // The engine moves a projection under this join without renumbering the columns of its filter, and loses
            // track of the order that it gives.
            return Ok(fenced(Arc::new(merge?)));
        }
        // A shared table needs no exchange, so no key can pile rows up on one thread.
        let is_shared = is_hinted || join.null_aware || self.most_shared.is_none_or(|most| bytes < most);
        let drops_unmatched = matches!(join.join_type(), Inner | Left | LeftSemi | RightSemi | LeftAnti | LeftMark)
            && !join.null_aware
            && join.null_equality() == NullEquality::NullEqualsNothing;
        let is_selective =
            |pair: &&_| named(pair).and_then(|names| self.held.get(&names)).is_some_and(|own| own.is_selective);
        let mut inputs = [join.left().clone(), join.right().clone()];
        for pair in join.on().iter().filter(is_selective).filter(|_| is_shared && drops_unmatched) {
            inputs = sieved(inputs.each_ref(), pair)?.unwrap_or(inputs);
        }
        let mode = if is_shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        join.builder().with_new_children(inputs.into())?.with_partition_mode(mode).recompute_properties().build_exec()
    }
}

/// True if it gives rows for having no match.
fn is_negative(join: &HashJoinExec) -> bool {
    matches!(join.join_type(), LeftAnti | RightAnti | LeftMark | RightMark)
}
