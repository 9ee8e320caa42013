//! Rows in memory.

use std::sync::Arc;

use pilaster::arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use pilaster::{RecordBatch, Result, SchemaRef};
use pilaster_scan::conform::{Target, conform, conform_array};
use pilaster_scan::layout::WIDE_TIMESTAMP;
use pilaster_scan::types::{TIMESTAMP, contains, map_leaves, with_type};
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

impl Table {
    /// Gives batches in any layout one schema, with timestamps as [`pilaster::Scan::batches`] would.
    pub fn of_layouts(logical: &Schema, batches: Vec<RecordBatch>) -> Result<Self> {
        let settled = |(position, field): (usize, &Arc<Field>)| {
            if !contains(field.data_type(), &|own| *own == TIMESTAMP) {
                return field.clone();
            }
            let with = |stamp: DataType| {
                map_leaves(field.data_type(), &|leaf| if *leaf == TIMESTAMP { stamp.clone() } else { leaf.clone() })
            };
            let holds_all = |own: &DataType| {
                batches.iter().all(|batch| conform_array(batch.column(position), own, Target::Exact).is_ok())
            };
            let ticks = [TIMESTAMP, DataType::Timestamp(TimeUnit::Microsecond, None)].map(with);
            with_type(field, ticks.into_iter().find(holds_all).unwrap_or_else(|| with(WIDE_TIMESTAMP)))
        };
        let schema = Arc::new(Schema::new(logical.fields().iter().enumerate().map(settled).collect::<Fields>()));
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
