//! Drops rows that cannot join straight after they are decoded, by a bit for each integer key of the held side.
//!
//! The engine hands scans only the range of the keys, or a short list, and most keys are scattered.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::datatypes::{DataType, Int32Type, Int64Type, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::filter_pushdown::{FilterDescription, FilterPushdownPhase};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};

use crate::error::EngineResult;

/// More bits would not stay in a cache.
const MOST_BITS: u64 = 1 << 27;
const MOST_KEYS: usize = 1 << 22;

#[derive(Debug)]
struct Bits {
    least: i64,
    /// The last is zero, and stands for all that lies outside.
    words: Vec<u64>,
}

/// Set once all keys have been seen, if they are few and near enough.
type Shared = Arc<OnceLock<Bits>>;

impl Bits {
    fn of(keys: &[i64]) -> Option<Self> {
        let (least, most) = (*keys.iter().min()?, *keys.iter().max()?);
        let mut words = vec![0; Some(most.abs_diff(least)).filter(|span| *span < MOST_BITS)? as usize / 64 + 2];
        keys.iter().map(|key| key.abs_diff(least) as usize).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        Some(Self { least, words })
    }

    fn test<T: Copy + Into<i64>>(&self, keys: &[T]) -> BooleanBuffer {
        let last = self.words.len() - 1;
        let holds = |key: &T| {
            let bit = (*key).into().wrapping_sub(self.least) as u64;
            self.words[((bit / 64) as usize).min(last)] >> (bit % 64) & 1
        };
        let words: Vec<u64> =
            keys.chunks(64).map(|chunk| chunk.iter().rev().fold(0, |word, key| word << 1 | holds(key))).collect();
        BooleanBuffer::new(words.into(), 0, keys.len())
    }
}

/// The two inputs of a join, with the second sieved by the keys of the first. `None` if those are not integers.
pub(super) fn sieved(
    [held, streamed]: [&Arc<dyn ExecutionPlan>; 2],
    (held_key, key): &(PhysicalExprRef, PhysicalExprRef),
) -> EngineResult<Option<[Arc<dyn ExecutionPlan>; 2]>> {
    if !matches!(key.data_type(&streamed.schema())?, DataType::Int32 | DataType::Int64) {
        return Ok(None);
    }
    let bits = Shared::default();
    let sieve = FilterExec::try_new(Arc::new(Sieve { key: key.clone(), bits: bits.clone() }), streamed.clone())?;
    Ok(Some([NoteKeysExec::over(held.clone(), held_key.clone(), bits), Arc::new(sieve)]))
}

/// True where a key may be among the held ones. Until they are known it is true everywhere.
#[derive(Debug)]
pub(crate) struct Sieve {
    key: PhysicalExprRef,
    bits: Shared,
}

impl PartialEq for Sieve {
    fn eq(&self, other: &Self) -> bool {
        self.key.eq(&other.key) && Arc::ptr_eq(&self.bits, &other.bits)
    }
}

impl Eq for Sieve {}

impl Hash for Sieve {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Display for Sieve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} may join", self.key)
    }
}

impl PhysicalExpr for Sieve {
    fn data_type(&self, _: &Schema) -> EngineResult<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> EngineResult<bool> {
        Ok(false)
    }

    fn evaluate(&self, batch: &RecordBatch) -> EngineResult<ColumnarValue> {
        let Some(bits) = self.bits.get() else { return Ok(ColumnarValue::Scalar(true.into())) };
        let keys = self.key.evaluate(batch)?.into_array(batch.num_rows())?;
        let passes = match keys.as_primitive_opt::<Int32Type>() {
            Some(narrow) => bits.test(narrow.values()),
            None => bits.test(keys.as_primitive::<Int64Type>().values()),
        };
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(
            keys.nulls().map_or(passes.clone(), |nulls| &passes & nulls.inner()),
            None,
        ))))
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        vec![&self.key]
    }

    fn with_new_children(self: Arc<Self>, mut keys: Vec<PhysicalExprRef>) -> EngineResult<PhysicalExprRef> {
        Ok(Arc::new(Self { key: keys.swap_remove(0), bits: self.bits.clone() }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Passes on all rows of the held side, and at their end sets the bits.
#[derive(Debug)]
struct NoteKeysExec {
    input: Arc<dyn ExecutionPlan>,
    /// The input as one partition.
    joined: Arc<dyn ExecutionPlan>,
    key: PhysicalExprRef,
    bits: Shared,
}

impl NoteKeysExec {
    fn over(input: Arc<dyn ExecutionPlan>, key: PhysicalExprRef, bits: Shared) -> Arc<dyn ExecutionPlan> {
        Arc::new(Self { joined: Arc::new(CoalescePartitionsExec::new(input.clone())), input, key, bits })
    }
}

fn add_keys(array: &ArrayRef, all: &mut Vec<i64>) {
    match array.as_primitive_opt::<Int32Type>() {
        Some(narrow) => all.extend(narrow.iter().flatten().map(i64::from)),
        None => all.extend(array.as_primitive::<Int64Type>().iter().flatten()),
    }
}

impl DisplayAs for NoteKeysExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.key)
    }
}

impl ExecutionPlan for NoteKeysExec {
    fn name(&self) -> &str {
        "NoteKeysExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.joined.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut inputs: Vec<Arc<dyn ExecutionPlan>>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(Self::over(inputs.swap_remove(0), self.key.clone(), self.bits.clone()))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        visit(&self.key)
    }

    fn gather_filters_for_pushdown(
        &self,
        _: FilterPushdownPhase,
        filters: Vec<PhysicalExprRef>,
        _: &ConfigOptions,
    ) -> EngineResult<FilterDescription> {
        FilterDescription::from_children(filters, &self.children())
    }

    /// Nothing starts before the join asks for it, by when the joins above have their keys for the scans in here.
    fn execute(&self, _: usize, context: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        let (joined, key, bits) = (self.joined.clone(), self.key.clone(), self.bits.clone());
        let rows = futures::TryStreamExt::try_flatten(stream::once(async move { joined.execute(0, context) }));
        let mut keys = Some(Vec::new());
        let noted = rows.map(Some).chain(stream::iter([None])).filter_map(move |batch| {
            let note = |batch: RecordBatch| {
                if let Some(all) = &mut keys {
                    add_keys(&key.evaluate(&batch)?.into_array(batch.num_rows())?, all);
                }
                keys.take_if(|all| all.len() > MOST_KEYS);
                Ok(batch)
            };
            let batch = batch.map(|batch| batch.and_then(note));
            if let Some(found) = keys.take_if(|_| batch.is_none()).and_then(|all| Bits::of(&all)) {
                bits.get_or_init(|| found);
            }
            std::future::ready(batch)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), noted)))
    }
}
