//! `collect_set`. Hive keeps values in the order that it first meets them, which the engine's own sets do not.

use std::collections::HashMap;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Signature, Volatility};
use datafusion::scalar::ScalarValue;

use crate::error::EngineResult;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct CollectSet(Signature);

impl Default for CollectSet {
    fn default() -> Self {
        Self(Signature::any(1, Volatility::Immutable))
    }
}

impl AggregateUDFImpl for CollectSet {
    fn name(&self) -> &str {
        "collect_set"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> EngineResult<DataType> {
        Ok(DataType::new_list(arguments[0].clone(), true))
    }

    fn accumulator(&self, call: AccumulatorArgs) -> EngineResult<Box<dyn Accumulator>> {
        Ok(Box::new(Seen { item: call.expr_fields[0].data_type().clone(), values: HashMap::new(), met: 0, bytes: 0 }))
    }
}

#[derive(Debug)]
struct Seen {
    item: DataType,
    /// For each value, when it was first met and how often it is in the window.
    values: HashMap<ScalarValue, (u64, u64)>,
    met: u64,
    bytes: usize,
}

fn valid_values(array: &ArrayRef) -> impl Iterator<Item = EngineResult<ScalarValue>> {
    (0..array.len()).filter(|row| array.is_valid(*row)).map(|row| ScalarValue::try_from_array(array, row))
}

impl Accumulator for Seen {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> EngineResult<()> {
        for value in valid_values(&arguments[0]) {
            let value = value?;
            self.met += 1;
            if let Some((_, count)) = self.values.get_mut(&value) {
                *count += 1;
                continue;
            }
            let value = value.compacted();
            self.bytes += value.size();
            self.values.insert(value, (self.met, 1));
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> EngineResult<()> {
        for value in valid_values(&arguments[0]) {
            let value = value?;
            match self.values.get_mut(&value) {
                Some((_, count @ 2..)) => *count -= 1,
                _ => drop(self.values.remove(&value)),
            }
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> EngineResult<()> {
        states[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn evaluate(&mut self) -> EngineResult<ScalarValue> {
        let mut values: Vec<_> = self.values.iter().collect();
        values.sort_unstable_by_key(|(_, (first_met, _))| *first_met);
        let values: Vec<ScalarValue> = values.into_iter().map(|(value, _)| value.clone()).collect();
        Ok(ScalarValue::List(ScalarValue::new_list_nullable(&values, &self.item)))
    }

    fn state(&mut self) -> EngineResult<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.bytes + self.values.capacity() * size_of::<(u64, u64)>()
    }
}
