//! Has DataFusion optimize and run a plan.

use std::io;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::TaskContext;
use datafusion::execution::session_state::SessionStateBuilder;
use datafusion::logical_expr::{ExprSchemable, LogicalPlan};
use datafusion::optimizer::Optimizer;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::physical_expr::{Distribution, OrderingRequirements};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use futures::StreamExt;
use futures::future::{Either, select};
use pilaster_scan::{Error, Result, Workers};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};

use crate::error::FromEngine;
use crate::joins::{Caution, HeldSides, Strategies, order_joins, stoppable};
use crate::memory;
use crate::rows::Batches;
use crate::scan::{KEPT_ROWS, Source};
use crate::settings::Settings;

/// With less to read than this, one thread is as quick, and gives the rows in the same order every time.
const LEAST_BYTES_TO_SHARE: u64 = 2 << 20;
/// Four times the engine's default, since each batch that goes to a writer wakes a thread.
const BATCH_ROWS: usize = 32768;
/// Several batches of wide rows must fit at once, so little memory means smaller ones.
const MEMORY_PER_BATCH_ROW: usize = 32 << 10;

/// Stops the statement that a session is running, from any thread. Its tables stay as they were.
#[derive(Clone, Default)]
pub struct Canceller(watch::Sender<bool>);

impl Canceller {
    /// Makes the running statement fail soon. The next script runs as usual.
    pub fn cancel(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn rearm(&self) {
        self.0.send_replace(false);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if *self.0.borrow() {
            Err(io::Error::new(io::ErrorKind::Interrupted, "the statement was cancelled").into())
        } else {
            Ok(())
        }
    }
}

/// Dropping it does not wait for an operator that is in the middle of a long step.
struct Threads(Option<Runtime>);

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub(crate) struct Engine {
    pub workers: Workers,
    pub canceller: Canceller,
    memory_bytes: usize,
    runtime: tokio::runtime::Handle,
    threads: Arc<Threads>,
}

/// A plan that is ready to run.
pub(crate) struct Prepared {
    pub plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    /// Its partitions come one after another.
    keeps_order: bool,
    /// Its joins run only while this or a copy lives.
    wanted: Arc<()>,
}

pub(crate) type Change = Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

fn any_step(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> Result<bool> {
    let found = plan.apply_with_subqueries(|step| {
        Ok(if test(step) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    Ok(found.ours()? == TreeNodeRecursion::Stop)
}

/// The engine drops a sort that nothing above asks for, but Hive's users sort a subquery to have `collect_list` in order.
fn keep_sorted(plan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    let Some(sort) = plan.downcast_ref::<SortExec>() else { return plan };
    let (order, fetch) = (OrderingRequirements::from(sort.expr().clone()), sort.fetch());
    Arc::new(OutputRequirementExec::new(plan, Some(order), Distribution::SinglePartition, fetch))
}

fn has_nested_or_float_key(step: &LogicalPlan) -> bool {
    let LogicalPlan::Join(join) = step else { return false };
    join.on
        .iter()
        .any(|(key, _)| key.get_type(join.left.schema()).is_ok_and(|own| own.is_nested() || own.is_floating()))
}

impl Engine {
    pub fn new(workers: Workers, memory_bytes: usize) -> Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(workers.threads())
            .thread_name("pilaster-query")
            .thread_stack_size(16 << 20)
            .build()?;
        Ok(Self {
            workers,
            canceller: Canceller::default(),
            memory_bytes,
            runtime: runtime.handle().clone(),
            threads: Arc::new(Threads(Some(runtime))),
        })
    }

    pub fn prepare(&self, plan: &LogicalPlan, settings: &Settings, caution: Caution) -> Result<Prepared> {
        let mut config = SessionConfig::new()
            .with_target_partitions(self.workers.threads())
            .with_create_default_catalog_and_schema(false);
        // Scans share out their own work, and dealing out batches would lose the order of a sorted subquery.
        config.options_mut().optimizer.enable_round_robin_repartition = false;
        config.options_mut().optimizer.join_reordering = false;
        let memory = memory::limited_to(self.memory_bytes).ours()?;
        let mut state = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(memory)
            .with_physical_optimizer_rules(Vec::new())
            .build();
        let (mut logical, mut held) = (state.optimize(plan).ours()?, HeldSides::new());
        if any_step(&logical, |step| matches!(step, LogicalPlan::Join(_)))? {
            (logical, held) = order_joins(logical, &state).ours()?;
            logical = Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new())])
                .optimize(logical, &state, |_, _| {})
                .ours()?;
        }
        // The bounds that the engine takes of such keys are not in the order by which it then filters.
        if any_step(&logical, has_nested_or_float_key)? {
            state.config_mut().options_mut().optimizer.enable_join_dynamic_filter_pushdown = false;
        }
        let strategies = Strategies::new(held, caution, self.memory_bytes, settings)?;
        let is_top_k = any_step(&logical, |step| matches!(step, LogicalPlan::Sort(own) if own.fetch.is_some()))?
            && !any_step(&logical, |step| matches!(step, LogicalPlan::Join(_) | LogicalPlan::Aggregate(_)))?;
        let may_end_early = any_step(&logical, |step| matches!(step, LogicalPlan::Limit(_)))?;
        if settings.is_strict("cartesian.product")?
            && any_step(&logical, |step| matches!(step, LogicalPlan::Join(join) if join.on.is_empty()))?
        {
            return Err(Error::invalid_argument("strict mode refuses a join without an equality")
                .with_help("set hive.strict.checks.cartesian.product=false"));
        }
        let keeps_order = !any_step(&logical, |step| {
            matches!(
                step,
                LogicalPlan::Aggregate(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_) | LogicalPlan::Window(_)
            )
        })?;
        let physical =
            futures::executor::block_on(DefaultPhysicalPlanner::default().create_physical_plan(&logical, &state))
                .ours()?;

        let mut bytes = 0;
        let add = |step: &Arc<dyn ExecutionPlan>| {
            bytes += Source::of(step.as_ref()).map_or(0, Source::bytes);
            Ok(TreeNodeRecursion::Continue)
        };
        physical.apply(add).ours()?;
        let partitions = if keeps_order || bytes < LEAST_BYTES_TO_SHARE { 1 } else { self.workers.threads() };
        state.config_mut().options_mut().execution.target_partitions = partitions;
        // Decoded rows take several times the room of their files.
        let may_spill = !keeps_order && (caution.saves_memory || bytes.saturating_mul(8) > self.memory_bytes as u64);
        let batch_rows =
            if may_spill { KEPT_ROWS } else { (self.memory_bytes / MEMORY_PER_BATCH_ROW).clamp(KEPT_ROWS, BATCH_ROWS) };
        state.config_mut().options_mut().set("datafusion.execution.batch_size", &batch_rows.to_string()).ours()?;
        let share_out = |step: Arc<dyn ExecutionPlan>| match Source::of(step.as_ref()) {
            Some(source) => Ok(Transformed::yes(source.in_partitions(partitions, may_spill, is_top_k))),
            None => strategies.choose(step, partitions, may_end_early).map(keep_sorted).map(Transformed::yes),
        };
        let physical = physical.transform_up(share_out).ours()?.data;
        let optimized = PhysicalOptimizer::new()
            .rules
            .iter()
            .try_fold(physical, |plan, rule| rule.optimize(plan, state.config_options()));
        let wanted = Arc::new(());
        let plan = optimized.and_then(|plan| stoppable(plan, &wanted)).ours()?;
        Ok(Prepared { plan, context: state.task_ctx(), keeps_order: partitions == 1, wanted })
    }

    /// The rows, each batch after `change`. A plan that is only a scan keeps the layouts that it decodes.
    pub fn run(&self, prepared: &Prepared, change: Change) -> Batches {
        let canceller = self.canceller.clone();
        match Source::of(prepared.plan.as_ref()) {
            Some(source) => Box::new(source.run(change).map(move |batch| canceller.check().and(batch))),
            None => self.run_in_engine(prepared, change),
        }
    }

    pub fn run_in_engine(&self, Prepared { plan, context, keeps_order, wanted }: &Prepared, change: Change) -> Batches {
        let (plan, context) = (
            if *keeps_order { plan.clone() } else { Arc::new(CoalescePartitionsExec::new(plan.clone())) },
            context.clone(),
        );
        let (sender, mut receiver) = mpsc::channel(4);
        let task = datafusion::common::runtime::SpawnedTask::spawn;
        let task = {
            let _inside = self.runtime.enter();
            task(async move {
                for partition in 0..plan.output_partitioning().partition_count() {
                    let mut stream = plan.execute(partition, context.clone()).ours()?;
                    while let Some(batch) = stream.next().await {
                        if sender.send(change(batch.ours()?)?).await.is_err() {
                            return Ok(());
                        }
                    }
                }
                Ok(())
            })
        };
        let (canceller, kept, mut task) = (self.canceller.clone(), (self.threads.clone(), wanted.clone()), Some(task));
        Box::new(std::iter::from_fn(move || {
            let (_alive, mut cancelled) = (&kept, canceller.0.subscribe());
            let (is_cancelled, next) =
                (std::pin::pin!(cancelled.wait_for(|own| *own)), std::pin::pin!(receiver.recv()));
            task.as_ref()?;
            match futures::executor::block_on(select(is_cancelled, next)) {
                Either::Right((Some(batch), _)) => Some(Ok(batch)),
                Either::Right((None, _)) => {
                    let ended: Result<()> = futures::executor::block_on(task.take()?.join())
                        .unwrap_or_else(|cause| Err(io::Error::other(format!("the engine failed: {cause}")).into()));
                    ended.err().map(Err)
                }
                Either::Left(_) => task.take().and(canceller.check().err().map(Err)),
            }
        }))
    }
}
