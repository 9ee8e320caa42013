//! Joins two tables that are bucketed alike, bucket by bucket and with no exchange: by merging, if they are sorted.
//!
//! Hive's hash is not the engine's, so the buckets stay inside this node, which claims no partitioning.

use std::fmt::{self, Debug};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::{ArrayRef, RecordBatch, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, Partitioning, PhysicalExprRef, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode, SortMergeJoinExec};
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use pilaster_scan::{Error, Result};
use pilaster_table::engine::hive_hashes;

use crate::error::{EngineResult, for_engine};
use crate::rows::Batches;
use crate::scan::{Buckets, Source};

pub(super) const NOT_AS_DECLARED: &str = "this file is not bucketed or sorted as its table declares";
/// Merging holds a batch of every file at once.
const MOST_FILES_MERGED: usize = 16;

struct Side {
    source: Source,
    buckets: Buckets,
    /// The bucket columns, in their order: the position among the scan's results, and the type.
    keys: Vec<(usize, FieldRef)>,
}

pub(super) struct BucketJoinExec {
    /// The plain join, whose inputs are replaced for each bucket.
    model: Arc<HashJoinExec>,
    sides: Arc<[Side; 2]>,
    /// The order of the keys, if both tables are sorted by them.
    order: Option<Vec<SortOptions>>,
    next_bucket: Arc<AtomicU32>,
    properties: Arc<PlanProperties>,
}

impl BucketJoinExec {
    /// `None` if the join's tables are not bucketed alike by its keys. At most the share `most_held` of the left side
    /// may be in memory at once.
    pub fn of(join: &HashJoinExec, partitions: usize, may_merge: bool, most_held: f64) -> EngineResult<Option<Self>> {
        let side = |input: &Arc<dyn ExecutionPlan>| {
            let source = Source::fused(input)?;
            let buckets = source.buckets()?;
            let key = |(position, field): &(usize, FieldRef)| Some((source.result_of(*position)?, field.clone()));
            Some(Side { keys: buckets.columns.iter().map(key).collect::<Option<_>>()?, source, buckets })
        };
        let (Some(left), Some(right)) = (side(join.left()), side(join.right())) else { return Ok(None) };
        let is_column = |key: &PhysicalExprRef, position: usize| {
            key.downcast_ref::<Column>().is_some_and(|own| own.index() == position)
        };
        let equality = |(a, b): (&(usize, FieldRef), &(usize, FieldRef))| {
            // Equal floats may differ in their hash, as may values of two types.
            let hash_alike = a.1 == b.1 && !a.1.data_type().is_floating();
            join.on().iter().find(|(x, y)| hash_alike && is_column(x, a.0) && is_column(y, b.0)).cloned()
        };
        let Some(on) = left.keys.iter().zip(&right.keys).map(equality).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (fewer, more) = (left.buckets.count.min(right.buckets.count), left.buckets.count.max(right.buckets.count));
        if left.keys.len() != right.keys.len() || left.buckets.version != right.buckets.version || more % fewer != 0 {
            return Ok(None);
        }
        let has_few_files =
            |own: &Side| (0..fewer).all(|bucket| own.source.files_in(bucket, fewer).count() <= MOST_FILES_MERGED);
        let merges = may_merge
            && on.len() == join.on().len()
            && left.buckets.descending == right.buckets.descending
            && has_few_files(&left)
            && has_few_files(&right);
        let options = |descending: &bool| SortOptions { descending: *descending, nulls_first: !descending };
        let order = left.buckets.descending.as_ref().filter(|_| merges).map(|own| own.iter().map(options).collect());
        if order.is_none() && partitions as f64 / f64::from(fewer) > most_held {
            return Ok(None);
        }
        let model = join
            .builder()
            .with_on(if order.is_some() { on } else { join.on().to_vec() })
            .with_partition_mode(PartitionMode::CollectLeft);
        let partitioning = Partitioning::UnknownPartitioning(partitions);
        Ok(Some(Self {
            model: Arc::new(model.recompute_properties().build()?),
            sides: Arc::new([left, right]),
            order,
            next_bucket: Arc::default(),
            properties: Arc::new(PlanProperties::new(
                EquivalenceProperties::new(join.schema()),
                partitioning,
                EmissionType::Incremental,
                Boundedness::Bounded,
            )),
        }))
    }

    fn bucket_count(&self) -> u32 {
        self.sides[0].buckets.count.min(self.sides[1].buckets.count)
    }
}

/// Rows that the join takes, and that are read to their end even if it does not.
#[derive(Clone)]
struct Feed(SchemaRef, Arc<Mutex<Batches>>);

impl Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Feed")
    }
}

impl Iterator for Feed {
    type Item = EngineResult<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.1.lock().unwrap_or_else(PoisonError::into_inner).next().map(|own| own.map_err(for_engine))
    }
}

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(datafusion::physical_plan::coop::cooperative(RecordBatchStreamAdapter::new(
            self.0.clone(),
            stream::iter(self.clone()),
        )))
    }
}

impl Side {
    /// One for each file if they are to be merged, and else one for all.
    fn feeds(&self, bucket: u32, of: u32, order: Option<&[SortOptions]>) -> Vec<Feed> {
        let (positions, fields): (Vec<usize>, Vec<FieldRef>) = self.keys.iter().cloned().unzip();
        let checked = |(name, batches): (String, Batches)| {
            let (positions, fields, version, order) =
                (positions.clone(), fields.clone(), self.buckets.version, order.map(<[_]>::to_vec));
            let mut last: Option<Vec<ArrayRef>> = None;
            let check = move |batch: Result<RecordBatch>| {
                let batch = batch?;
                let keys: Vec<ArrayRef> = positions.iter().map(|own| batch.column(*own).clone()).collect();
                let is_placed =
                    hive_hashes(&fields, &keys, version)?.iter().all(|hash| (hash & i32::MAX) as u32 % of == bucket);
                if !is_placed || !order.as_ref().map_or(Ok(true), |order| goes_on_in_order(&mut last, keys, order))? {
                    return Err(Error::bad_value(NOT_AS_DECLARED)
                        .in_file(&name)
                        .with_help("set hive.optimize.bucketmapjoin=false, or write the table again"));
                }
                Ok(batch)
            };
            Box::new(batches.filter(|own| !own.as_ref().is_ok_and(|own| own.num_rows() == 0)).map(check).fuse())
                as Batches
        };
        let mut files: Vec<Batches> = self.source.files_in(bucket, of).map(checked).collect();
        if order.is_none() || files.is_empty() {
            files = vec![Box::new(files.into_iter().flatten())];
        }
        files.into_iter().map(|batches| Feed(self.source.schema(), Arc::new(Mutex::new(batches)))).collect()
    }
}

/// True if the rows of `keys` are in order, and follow the `last` row before them, which they then replace.
fn goes_on_in_order(last: &mut Option<Vec<ArrayRef>>, keys: Vec<ArrayRef>, order: &[SortOptions]) -> Result<bool> {
    let comparators = |earlier: &[ArrayRef]| {
        earlier
            .iter()
            .zip(&keys)
            .zip(order)
            .map(|((a, b), options)| make_comparator(a, b, *options))
            .collect::<std::result::Result<Vec<_>, _>>()
    };
    let (within, across) = (comparators(&keys)?, comparators(last.as_deref().unwrap_or_default())?);
    let rises = |by: &[datafusion::arrow::array::DynComparator], a, b| {
        by.iter().map(|compare| compare(a, b)).find(|own| own.is_ne()).is_none_or(|own| own.is_lt())
    };
    let rows = keys[0].len();
    *last = Some(keys.iter().map(|own| own.slice(rows - 1, 1)).collect());
    Ok(rises(&across, 0, 0) && (1..rows).all(|row| rises(&within, row - 1, row)))
}

fn join_bucket(
    model: &HashJoinExec,
    feeds: &[Vec<Feed>; 2],
    order: Option<&[SortOptions]>,
    context: Arc<TaskContext>,
) -> EngineResult<SendableRecordBatchStream> {
    let input = |side: usize| {
        let streams = feeds[side].iter().map(|own| Arc::new(own.clone()) as Arc<dyn PartitionStream>).collect();
        let files: Arc<dyn ExecutionPlan> =
            Arc::new(StreamingTableExec::try_new(feeds[side][0].0.clone(), streams, None, [], false, None)?);
        let keys =
            model.on().iter().map(|(left, right)| if side == 0 { left } else { right }).zip(order.unwrap_or_default());
        let order = LexOrdering::new(keys.map(|(key, options)| PhysicalSortExpr::new(key.clone(), *options)));
        EngineResult::Ok(order.map_or(files.clone(), |order| Arc::new(SortPreservingMergeExec::new(order, files))))
    };
    let (left, right) = (input(0)?, input(1)?);
    match order {
        Some(order) => SortMergeJoinExec::try_new(
            left,
            right,
            model.on().to_vec(),
            model.filter().cloned(),
            *model.join_type(),
            order.to_vec(),
            model.null_equality(),
        )?
        .execute(0, context),
        None => model
            .builder()
            .reset_state()
            .with_new_children(vec![left, right])?
            .recompute_properties()
            .build()?
            .execute(0, context),
    }
}

impl Debug for BucketJoinExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for BucketJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let on: Vec<String> = self.model.on().iter().map(|(left, right)| format!("({left}, {right})")).collect();
        let ([left, right], kind) = (&*self.sides, self.model.join_type());
        write!(
            f,
            "{}: buckets={}, join_type={kind}, on=[{}], left=({:?}), right=({:?})",
            self.name(),
            self.bucket_count(),
            on.join(", "),
            left.source,
            right.source
        )
    }
}

impl ExecutionPlan for BucketJoinExec {
    fn name(&self) -> &str {
        if self.order.is_some() { "SortMergeBucketJoinExec" } else { "BucketJoinExec" }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    /// Each partition takes the next bucket when it has finished one.
    fn execute(&self, _: usize, context: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        let (model, sides, order, next, count) =
            (self.model.clone(), self.sides.clone(), self.order.clone(), self.next_bucket.clone(), self.bucket_count());
        let buckets = std::iter::from_fn(move || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|own| *own < count));
        let joined = stream::iter(buckets).map(move |bucket| {
            let feeds = [0, 1].map(|side| sides[side].feeds(bucket, count, order.as_deref()));
            // A row that the join did not need may still be one that belongs elsewhere.
            let unread = feeds.clone().into_iter().flatten().flatten().filter(|own| own.is_err());
            join_bucket(&model, &feeds, order.as_deref(), context.clone()).map(|rows| rows.chain(stream::iter(unread)))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), joined.try_flatten())))
    }
}
