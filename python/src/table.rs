//! Rows in memory.

use std::sync::Arc;

use pilaster::arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use pilaster::{RecordBatch, Result, SchemaRef};
use pilaster_scan::conform::{Target, conform, conform_array};
use pilaster_scan::layout::WIDE_TIMESTAMP;
use pilaster_scan::types::{contains, map_leaves, with_type};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::stream;

#[pyclass(frozen, module = "pilaster._pilaster")]
pub struct Table {
    pub schema: SchemaRef,
    /// They have exactly that schema.
    pub batches: Vec<RecordBatch>,
}

/// The name and Hive type of each column.
pub fn hive_types(schema: &Schema) -> Vec<(String, String)> {
    schema.fields().iter().map(|field| (field.name().clone(), pilaster::type_text(field))).collect()
}

/// `logical` with each column's nanosecond timestamps in the first of `units` that holds them all, or else as `last`.
pub fn with_fitting_units(
    logical: &Schema,
    batches: &[RecordBatch],
    units: &[TimeUnit],
    last: Option<DataType>,
) -> Schema {
    let settled = |(position, field): (usize, &Arc<Field>)| {
        let with = |unit: Option<&TimeUnit>| {
            map_leaves(field.data_type(), &|leaf| match (leaf, unit) {
                (DataType::Timestamp(TimeUnit::Nanosecond, zone), Some(unit)) => {
                    DataType::Timestamp(*unit, zone.clone())
                }
                (DataType::Timestamp(TimeUnit::Nanosecond, _), None) => last.as_ref().unwrap_or(leaf).clone(),
                _ => leaf.clone(),
            })
        };
        let holds_all = |own: &DataType| {
            !contains(field.data_type(), &|leaf| matches!(leaf, DataType::Timestamp(TimeUnit::Nanosecond, _)))
                || batches.iter().all(|batch| conform_array(batch.column(position), own, Target::AnyButWide).is_ok())
        };
        with_type(field, units.iter().map(Some).map(with).find(holds_all).unwrap_or_else(|| with(None)))
    };
    let fields: Fields = logical.fields().iter().enumerate().map(settled).collect();
    Schema::new_with_metadata(fields, logical.metadata().clone())
}

impl Table {
    /// Gives batches in any layout one schema, with timestamps as [`pilaster::Scan::batches`] would.
    pub fn of_layouts(logical: &Schema, batches: Vec<RecordBatch>) -> Result<Self> {
        let units = [TimeUnit::Nanosecond, TimeUnit::Microsecond];
        let schema = Arc::new(with_fitting_units(logical, &batches, &units, Some(WIDE_TIMESTAMP)));
        let batches =
            batches.into_iter().map(|batch| conform(&batch, &schema, Target::Exact)).collect::<Result<_>>()?;
        Ok(Self { schema, batches })
    }
}

#[pymethods]
impl Table {
    fn count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn types(&self) -> Vec<(String, String)> {
        hive_types(&self.schema)
    }

    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export_schema(py, &self.schema)
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export(py, self.schema.clone(), self.batches.clone().into_iter().map(Ok))
    }
}
