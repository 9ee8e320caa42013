//! Stops the joins of a statement that has been cancelled.
//!
//! A task can be cancelled only where it yields, and a join may pair the rows of one batch for hours without doing so.

use std::sync::{Arc, Weak};

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};

use crate::error::EngineResult;

/// The same plan, whose joins end soon after `wanted` has been dropped.
pub(crate) fn stoppable(plan: Arc<dyn ExecutionPlan>, wanted: &Arc<()>) -> EngineResult<Arc<dyn ExecutionPlan>> {
    let watched = |filter: &JoinFilter| Some(watching(filter, Arc::downgrade(wanted)));
    let change = |step: Arc<dyn ExecutionPlan>| {
        let (loops, hashes) = (step.downcast_ref::<NestedLoopJoinExec>(), step.downcast_ref::<HashJoinExec>());
        Ok(if let Some((join, filter)) = loops.and_then(|own| Some((own, own.filter()?))) {
            let (left, right) = (join.left().clone(), join.right().clone());
            let picked = join.projection().as_ref().map(|own| own.to_vec());
            Transformed::yes(Arc::new(NestedLoopJoinExec::try_new(
                left,
                right,
                watched(filter),
                join.join_type(),
                picked,
            )?) as _)
        } else if let Some((join, filter)) = hashes.and_then(|own| Some((own, own.filter()?))) {
            Transformed::yes(join.builder().with_filter(watched(filter)).build_exec()?)
        } else if loops.is_some() || hashes.is_some() || step.is::<CrossJoinExec>() {
            // Without a filter every pair comes out, so the join can yield between batches.
            Transformed::yes(Arc::new(CooperativeExec::new(step)) as _)
        } else {
            Transformed::no(step)
        })
    };
    Ok(plan.transform_up(change)?.data)
}

fn watching(filter: &JoinFilter, wanted: Weak<()>) -> JoinFilter {
    const NAME: &str = "until_cancelled";
    let pass_on = move |arguments: &[ColumnarValue]| match wanted.strong_count() {
        0 => Err(DataFusionError::Execution("the statement was cancelled".into())),
        _ => Ok(arguments[0].clone()),
    };
    let function = create_udf(NAME, vec![DataType::Boolean], DataType::Boolean, Volatility::Stable, Arc::new(pass_on));
    let (arguments, result) = (vec![filter.expression().clone()], Field::new(NAME, DataType::Boolean, true));
    let call = ScalarFunctionExpr::new(NAME, Arc::new(function), arguments, Arc::new(result), Arc::default());
    JoinFilter::new(Arc::new(call), filter.column_indices().to_vec(), filter.schema().clone())
}
