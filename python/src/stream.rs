//! Arrow's C streams, in both directions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use pilaster::arrow_array::cast::AsArray;
use pilaster::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use pilaster::arrow_array::{
    Array, ArrayRef, BinaryViewArray, RecordBatchIterator, StringViewArray, StructArray, make_array, new_null_array,
};
use pilaster::arrow_schema::{ArrowError, DataType, FieldRef, Schema};
use pilaster::{Error, ErrorKind, RecordBatch, Result, SchemaRef};
use pilaster_scan::layout::batch_of;
use pilaster_scan::types::child_fields;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3_arrow::PyArrayReader;

use crate::errors::in_python_terms;

pub fn export_schema<'py>(py: Python<'py>, schema: &SchemaRef) -> PyResult<Bound<'py, PyCapsule>> {
    Ok(pyo3_arrow::ffi::to_schema_pycapsule(py, schema.as_ref())?)
}

/// The consumer calls `batches` on any thread, with or without the GIL.
pub fn export(
    py: Python<'_>,
    schema: SchemaRef,
    mut batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    let mut failure: Option<Error> = None;
    let guarded = std::iter::from_fn(move || {
        // After an error, the end of the batches must not pass for the end of the rows.
        if failure.is_none() {
            // A panic that reached the consumer would abort the process.
            let panicked = |_| Some(Err(Error::bad_value("Pilaster failed with an internal error")));
            match catch_unwind(AssertUnwindSafe(|| batches.next())).unwrap_or_else(panicked)? {
                Ok(batch) => return Some(Ok(batch)),
                Err(error) => failure = Some(error),
            }
        }
        failure.as_ref().map(|error| Err(for_consumer(error)))
    });
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(guarded, schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// The variant decides the error's number, and so the consumer's exception.
fn for_consumer(error: &Error) -> ArrowError {
    let message = in_python_terms(&error.to_string());
    match error.kind() {
        ErrorKind::Io(kind) => ArrowError::IoError(message, kind.into()),
        _ => ArrowError::ExternalError(message.into()),
    }
}

/// The schema and batches of any object that has `__arrow_c_stream__`. The batches must be taken without the GIL.
///
/// If given, `like` has their true types.
pub fn import(
    rows: &Bound<PyAny>,
    like: Option<&Bound<PyAny>>,
) -> PyResult<(SchemaRef, impl Iterator<Item = Result<RecordBatch>> + Send + use<>)> {
    let open = |rows: &Bound<PyAny>| {
        PyArrayReader::from_arrow_pycapsule(rows.call_method0("__arrow_c_stream__")?.cast()?)?.into_reader()
    };
    let arrays = open(rows)?;
    let whole = like.map_or(Ok(arrays.field()), |like| open(like).map(|own| own.field()))?;
    let DataType::Struct(fields) = whole.data_type() else {
        return Err(PyTypeError::new_err("this is one column; put it in a table or a frame"));
    };
    let schema = Arc::new(Schema::new_with_metadata(fields.clone(), whole.metadata().clone()));
    Ok((schema.clone(), arrays.map(move |rows| writable(array_of_rows(&rows?)?, &schema))))
}

fn array_of_rows(array: &ArrayRef) -> Result<&StructArray> {
    let rows = array.as_struct_opt().filter(|rows| rows.null_count() == 0);
    rows.ok_or_else(|| {
        Error::bad_value("a whole row is NULL").with_help("put the column of structs in a table or a frame")
    })
}

fn writable(rows: &StructArray, schema: &SchemaRef) -> Result<RecordBatch> {
    let column = |(array, field): (&ArrayRef, &FieldRef)| match array.data_type() {
        // Views have no limit, where plain strings end at 2 GiB.
        DataType::LargeUtf8 if array.get_buffer_memory_size() > i32::MAX as usize => {
            Ok(Arc::new(StringViewArray::from(array.as_string::<i64>())) as ArrayRef)
        }
        DataType::LargeBinary if array.get_buffer_memory_size() > i32::MAX as usize => {
            Ok(Arc::new(BinaryViewArray::from(array.as_binary::<i64>())) as ArrayRef)
        }
        _ => with_null_types(array.clone(), field.data_type()),
    };
    let columns = rows.columns().iter().zip(schema.fields()).map(column).collect::<Result<_>>()?;
    batch_of(schema, columns, rows.len())
}

/// Puts the `Null` type back wherever `wanted` has it. Polars exports such arrays in a form that Arrow refuses, so they
/// come as booleans.
fn with_null_types(array: ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let inner = match wanted {
        _ if array.data_type() == wanted => return Ok(array),
        Null => return Ok(new_null_array(wanted, array.len())),
        LargeList(item) | FixedSizeList(item, _) => vec![item],
        other => child_fields(other),
    };
    let data = array.to_data();
    let children = data.child_data().iter().zip(inner).map(|(child, field)| {
        with_null_types(make_array(child.clone()), field.data_type()).map(|child| child.to_data())
    });
    let children = children.collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().data_type(wanted.clone()).child_data(children).build()?))
}
