//! A node that passes rows on and says nothing of their columns, for joins that the optimizer would get wrong.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExprRef};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};

use crate::error::EngineResult;

#[derive(Debug)]
struct FenceExec(Arc<dyn ExecutionPlan>, Arc<PlanProperties>);

pub(super) fn fenced(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    let partitioning = Partitioning::UnknownPartitioning(input.output_partitioning().partition_count());
    let properties = PlanProperties::new(
        EquivalenceProperties::new(input.schema()),
        partitioning,
        input.pipeline_behavior(),
        input.boundedness(),
    );
    Arc::new(FenceExec(input, Arc::new(properties)))
}

/// The engine takes a column that is constant on one side of an outer join to stay so, though the join adds NULL to it,
/// and then drops sorts by that column.
pub(super) fn without_constants(outer_join: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    if outer_join.equivalence_properties().constants().is_empty() { outer_join } else { fenced(outer_join) }
}

impl DisplayAs for FenceExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for FenceExec {
    fn name(&self) -> &str {
        "FenceExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.1
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.0]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut inputs: Vec<Arc<dyn ExecutionPlan>>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(fenced(inputs.swap_remove(0)))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        self.0.execute(partition, context)
    }
}
