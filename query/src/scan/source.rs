//! A scan as a leaf of the engine's plan.

use std::any::Any;
use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::BatchCoalescer;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{ColumnStatistics, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, DataSourceExec, OpenArgs};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::{Column, DynamicFilterPhysicalExpr};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExprRef};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::execution_plan::SchedulingType;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan};
use futures::{FutureExt, StreamExt};
use pilaster_scan::{OrderedBatches, Result, SortKey, Split, Splits};
use pilaster_table::Bucketing;

use super::file::File;
use super::{Columns, ScanContext, in_turn};
use crate::error::{EngineResult, for_engine};
use crate::joins::Sieve;
use crate::rows::Batches;

/// The rows of a batch in a plan that may spill. Each run of a merge holds a few batches.
pub(crate) const KEPT_ROWS: usize = 2048;

/// The splits that no partition has taken yet.
type Queue = Mutex<Splits>;

#[derive(Clone)]
pub(crate) struct Source {
    pub(super) name: String,
    pub(super) columns: Arc<Columns>,
    pub(super) files: Arc<[File]>,
    pub(super) layout: Option<(Bucketing, Vec<SortKey>)>,
    /// Rows must pass these, which are in terms of the table's columns.
    pub(super) filters: Vec<PhysicalExprRef>,
    /// Rows that fail these will not be wanted. Joins and top-k sorts fill them in as they run.
    pub(super) hints: Vec<PhysicalExprRef>,
    /// Each is in terms of the one before, and gives the schema beside it.
    pub(super) projections: Vec<ProjectionExprs>,
    pub(super) schemas: Vec<SchemaRef>,
    pub(super) context: ScanContext,
    /// With one, the rows come in the order of the files.
    pub(super) partitions: usize,
    /// Operators will keep its batches, and count all memory that a batch shares with others against each.
    pub(super) is_kept: bool,
    /// Its hints come from a top-k sort, so they rule out more as rows are read.
    pub(super) hints_tighten: bool,
    pub(super) metrics: ExecutionPlanMetricsSet,
}

impl Source {
    pub(super) fn new(
        name: String,
        columns: Arc<Columns>,
        files: Vec<File>,
        filters: Vec<PhysicalExprRef>,
        layout: Option<(Bucketing, Vec<SortKey>)>,
        context: ScanContext,
    ) -> Self {
        let all: Vec<usize> = (0..columns.named.len()).collect();
        Self {
            projections: vec![ProjectionExprs::from_indices(&all, &columns.schema)],
            schemas: vec![columns.schema.clone()],
            name,
            columns,
            files: files.into(),
            layout,
            filters,
            hints: Vec::new(),
            context,
            partitions: 1,
            is_kept: false,
            hints_tighten: false,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    /// Projections run where rows are decoded, which is in parallel even if the rows stay in order.
    pub(super) fn projected(&self, projection: &ProjectionExprs) -> EngineResult<Option<Self>> {
        if projection.expr_iter().any(|own| is_volatile(&own)) {
            return Ok(None);
        }
        let (mut source, schema) = (self.clone(), Arc::new(projection.project_schema(&self.schema())?));
        // Merging into one that computes would repeat the work that the engine has taken care to share.
        let only_picks = |own: &mut ProjectionExprs| own.expr_iter().all(|expr| expr.is::<Column>());
        let merged =
            source.projections.pop_if(only_picks).map_or(Ok(projection.clone()), |last| last.try_merge(projection))?;
        source.schemas.truncate(source.projections.len());
        source.projections.push(merged);
        source.schemas.push(schema);
        Ok(Some(source))
    }

    pub fn of(plan: &dyn ExecutionPlan) -> Option<&Self> {
        plan.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref()
    }

    pub fn in_partitions(&self, partitions: usize, is_kept: bool, hints_tighten: bool) -> Arc<dyn ExecutionPlan> {
        DataSourceExec::from_data_source(Self { partitions, is_kept, hints_tighten, ..self.clone() })
    }

    /// The size of its files.
    pub fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|file| file.dataset.size()).sum()
    }

    pub fn schema(&self) -> SchemaRef {
        self.schemas[self.schemas.len() - 1].clone()
    }

    /// The splits of a stretch are not worked out before the first is wanted, by when the hints may say more.
    pub(super) fn splits(&self, keeps_layouts: bool) -> Splits {
        const FIRST_STRETCH: u64 = 100_000;
        let stretches = |(position, file): (usize, &File)| match file
            .dataset
            .row_count()
            .filter(|_| self.hints_tighten && !self.hints.is_empty() && file.most_rows.is_none())
        {
            Some(rows) => {
                let next =
                    |last: &Range<u64>| (last.end < rows).then(|| last.end..rows.min(last.end.saturating_mul(4)));
                std::iter::successors(Some(0..rows.min(FIRST_STRETCH)), next)
                    .map(|own| (position, Some(own.into())))
                    .collect()
            }
            None => vec![(position, None)],
        };
        let (stretches, source): (Vec<_>, _) =
            (self.files.iter().enumerate().flat_map(stretches).collect(), self.clone());
        Box::new(stretches.into_iter().flat_map(move |(position, rows)| {
            source.files[position]
                .splits(&source, keeps_layouts, rows)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }))
    }

    /// The rows in order, for a plan that is nothing else. They pass through `change` on the thread that decoded them.
    pub fn run(&self, change: Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>) -> Batches {
        let changed = move |split: Result<Split>| {
            let change = change.clone();
            Ok(Box::new(split?.map(move |batch| change(batch?))) as Split)
        };
        Box::new(OrderedBatches::new(Box::new(self.splits(true).map(changed)), &self.context.workers))
    }

    fn stream(&self, partition: usize, queue: Arc<Queue>) -> SendableRecordBatchStream {
        let splits = std::iter::from_fn(move || queue.lock().unwrap_or_else(PoisonError::into_inner).next());
        let batches: Batches = match self.partitions {
            1 => Box::new(OrderedBatches::new(Box::new(splits), &self.context.workers)),
            _ => in_turn(Box::new(splits)),
        };
        let batches = if self.is_kept { copied(batches, self.schema()) } else { batches };
        let rows = MetricBuilder::new(&self.metrics).with_type(MetricType::Summary).counter("rows_given", partition);
        let batches = batches.map(move |batch| batch.inspect(|own| rows.add(own.num_rows())).map_err(for_engine));
        // A task can be cancelled only where it yields, and a join may spend long on one batch.
        let yielding = futures::stream::iter(batches).then(|batch| tokio::task::yield_now().map(|()| batch));
        Box::pin(RecordBatchStreamAdapter::new(self.schema(), yielding))
    }
}

/// The same rows, in batches of the engine's size that share no memory.
fn copied(mut batches: Batches, schema: SchemaRef) -> Batches {
    let (mut copies, mut has_ended) = (BatchCoalescer::new(schema, KEPT_ROWS), false);
    Box::new(std::iter::from_fn(move || {
        while !copies.has_completed_batch() && !has_ended {
            let next = batches.next();
            has_ended = next.is_none();
            let added = next.transpose().and_then(|own| {
                Ok(match own {
                    Some(batch) => copies.push_batch(batch),
                    None => copies.finish_buffered_batch(),
                }?)
            });
            if let Err(error) = added {
                return Some(Err(error));
            }
        }
        copies.next_completed_batch().map(Ok)
    }))
}

impl Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DataSource for Source {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        let splits = if partition == 0 { self.splits(false) } else { Box::new(std::iter::empty()) };
        Ok(self.stream(partition, Arc::new(Mutex::new(splits))))
    }

    fn create_sibling_state(&self, _: &ConfigOptions) -> Option<Arc<dyn Any + Send + Sync>> {
        Some(Arc::new(Queue::new(self.splits(false))))
    }

    fn open_with_args(&self, given: OpenArgs) -> EngineResult<SendableRecordBatchStream> {
        match given.sibling_state.and_then(|shared| shared.downcast::<Queue>().ok()) {
            Some(queue) => Ok(self.stream(given.partition, queue)),
            None => self.open(given.partition, given.context),
        }
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let listed = |exprs: &mut dyn Iterator<Item = String>| exprs.collect::<Vec<_>>().join(", ");
        write!(f, "table={}, files={}, bytes={}", self.name, self.files.len(), self.bytes())?;
        for projection in &self.projections {
            write!(f, ", projection=[{}]", listed(&mut projection.expr_iter().map(|own| own.to_string())))?;
        }
        let mut conditions =
            [("filters", &self.filters), ("hints", &self.hints)].into_iter().filter(|(_, own)| !own.is_empty());
        conditions.try_for_each(|(name, exprs)| {
            write!(f, ", {name}=[{}]", listed(&mut exprs.iter().map(ToString::to_string)))
        })
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        // The optimizer may have dropped a sort because a projection that is now in here gave a constant.
        let project = |held: EquivalenceProperties, (projection, schema): (&ProjectionExprs, &SchemaRef)| {
            projection.projection_mapping(held.schema()).map(|mapping| held.project(&mapping, schema.clone()))
        };
        let projected = self
            .projections
            .iter()
            .zip(&self.schemas)
            .try_fold(EquivalenceProperties::new(self.columns.schema.clone()), project);
        projected.unwrap_or_else(|_| EquivalenceProperties::new(self.schema()))
    }

    fn scheduling_type(&self) -> SchedulingType {
        SchedulingType::Cooperative
    }

    fn partition_statistics(&self, partition: Option<usize>) -> EngineResult<Arc<Statistics>> {
        const BYTES_A_VALUE: usize = 12;
        let guessed = |file: &File| file.dataset.size().unwrap_or(0) / (self.columns.named.len() * 8) as u64 + 1;
        let rows = self.files.iter().map(|file| {
            file.dataset.row_count().unwrap_or_else(|| guessed(file)).min(file.most_rows.unwrap_or(u64::MAX))
        });
        let rows = rows.sum::<u64>() as usize;
        let is_exact = self.filters.is_empty()
            && self.hints.is_empty()
            && self.files.iter().all(|file| file.dataset.row_count().is_some());
        let passing =
            if self.filters.is_empty() { rows } else { rows.div_ceil(5) } / partition.map_or(1, |_| self.partitions);
        Ok(Arc::new(Statistics {
            num_rows: if is_exact && partition.is_none_or(|_| self.partitions == 1) {
                Precision::Exact(rows)
            } else {
                Precision::Inexact(passing)
            },
            total_byte_size: Precision::Inexact(passing * BYTES_A_VALUE * self.schema().fields().len().max(1)),
            column_statistics: vec![ColumnStatistics::new_unknown(); self.schema().fields().len()],
        }))
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn metrics(&self) -> ExecutionPlanMetricsSet {
        self.metrics.clone()
    }

    fn try_swapping_with_projection(&self, projection: &ProjectionExprs) -> EngineResult<Option<Arc<dyn DataSource>>> {
        Ok(self.projected(projection)?.map(|own| Arc::new(own) as _))
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<PhysicalExprRef>,
        _: &ConfigOptions,
    ) -> EngineResult<FilterPushdownPropagation<Arc<dyn DataSource>>> {
        let (mut source, mut taken) = (self.clone(), Vec::new());
        for filter in filters {
            let (is_hint, is_sieve) = (filter.is::<DynamicFilterPhysicalExpr>(), filter.is::<Sieve>());
            if is_hint || is_sieve {
                let own = self
                    .projections
                    .iter()
                    .rev()
                    .try_fold(filter, |own, projection| projection.unproject_expr(&own))?;
                if is_hint { &mut source.hints } else { &mut source.filters }.push(own);
            }
            taken.push(if is_sieve { PushedDown::Yes } else { PushedDown::No });
        }
        Ok(FilterPushdownPropagation::with_parent_pushdown_result(taken).with_updated_node(Arc::new(source) as _))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        let projected = self.projections.iter().flat_map(|own| own.iter()).map(|own| &own.expr);
        for expr in self.filters.iter().chain(&self.hints).chain(projected) {
            if visit(expr)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }
}
