//! Open files, and a choice of their columns and rows that can be read any number of times.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use pilaster::arrow_schema::{DataType, Fields, Schema};
use pilaster::{
    Dataset, Error, FindOptions, Format, Inputs, Pruned, ReadOptions, Result, SchemaRef, TextOptions, Workers,
};
use pilaster_scan::types::{map_columns, map_leaves};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::errors::{exception, warn};
use crate::interrupt::{Interrupt, lock};
use crate::options::{Choice, Options, Source, condition};
use crate::process::{OfProcess, Threads};
use crate::stream;
use crate::table::{Table, hive_types};

/// Everything that says what to read.
pub struct Reading {
    pub paths: Vec<PathBuf>,
    pub source: Source,
    pub choice: Choice,
    pub text: TextOptions,
    /// Inferred types must hold every value from the start.
    pub types_are_final: bool,
}

impl Reading {
    /// Also returns the text options of `output`, which are those of the input if only the output is text.
    pub fn open(
        &self,
        workers: Workers,
        output: Option<(Format, &TextOptions)>,
    ) -> Result<(Dataset, pilaster::Scan, TextOptions)> {
        let (writes_text, out) = output.map(|(format, text)| (format.is_text(), text.clone())).unwrap_or_default();
        let open = |find: &FindOptions, infer_all: bool| {
            let inputs = Inputs::find_with(&self.paths, find)?;
            let plain = TextOptions { infer_all, ..self.text.clone() };
            let (text, out) = TextOptions::of_input_and_output(plain, out.clone(), inputs.has_text(), writes_text)?;
            let (schema, hints, workers) = (find.schema.clone(), self.source.hints.clone(), Some(workers.clone()));
            Ok::<_, Error>((
                Dataset::open(inputs, &ReadOptions { schema, text, hints, workers, ..Default::default() })?,
                out,
            ))
        };
        let settled = |find: &FindOptions| {
            let (sampled, out) = open(find, self.text.infer_all)?;
            let is_sampled = sampled.format().is_some_and(Format::is_text) && !sampled.is_declared();
            let can_read_twice = sampled.size().is_some() && !self.text.infer_all;
            if self.types_are_final && is_sampled && can_read_twice { open(find, true) } else { Ok((sampled, out)) }
        };
        let (dataset, out) = settled(&FindOptions { filter: self.choice.filter.clone(), ..self.source.find.clone() })?;
        match self.narrow(dataset.scan()) {
            // Only files that were left out may have a chosen column.
            Err(_) if dataset.pruned() != Pruned::default() => {
                let (dataset, out) = settled(&self.source.find)?;
                let scan = self.choice.filter.iter().cloned().try_fold(dataset.scan(), pilaster::Scan::filter)?;
                Ok((dataset, self.narrow(scan)?, out))
            }
            scan => Ok((dataset, scan?, out)),
        }
    }

    fn narrow(&self, mut scan: pilaster::Scan) -> Result<pilaster::Scan> {
        let Choice { columns, offset, limit, timestamp_unit, .. } = &self.choice;
        scan = columns.iter().try_fold(scan, |scan, names| scan.columns(names))?;
        scan = offset.iter().fold(scan, |scan, offset| scan.rows(*offset..u64::MAX));
        scan = limit.iter().copied().fold(scan, pilaster::Scan::limit);
        Ok(timestamp_unit.iter().copied().fold(scan, pilaster::Scan::timestamp_unit))
    }
}

#[pyclass(frozen, module = "pilaster._pilaster")]
pub struct Scan {
    pub dataset: Dataset,
    pub scan: pilaster::Scan,
    pub threads: Threads,
    /// The exact types of its batches. Finding them may take a pass over the timestamps.
    exact: OnceLock<SchemaRef>,
}

#[pyfunction]
pub fn read(py: Python, paths: Vec<PathBuf>, options: Bound<PyDict>) -> PyResult<Scan> {
    let (reading, threads) = Options::parse(options, |options| {
        let (mut source, choice, text) = (options.source("format")?, options.choice()?, options.input_text()?);
        source.find.bucketing = options.bucketing()?;
        let types_are_final = !options.is_given("infer_all")?;
        Ok((Reading { paths, source, choice, text, types_are_final }, options.threads()?))
    })?;
    let workers = threads.workers(py)?;
    let (dataset, scan, _) = Interrupt::new(py).run(py, move || reading.open(workers, None))?;
    Ok(Scan { dataset, scan, threads, exact: OnceLock::new() })
}

impl Scan {
    /// The scan on this process's threads, and what stops it.
    pub fn start(&self, py: Python) -> PyResult<(pilaster::Scan, Interrupt)> {
        let interrupt = Interrupt::new(py);
        Ok((self.scan.clone().with_workers(&interrupt.watch(&self.threads.workers(py)?)), interrupt))
    }

    fn exact(&self, py: Python) -> PyResult<SchemaRef> {
        if let Some(schema) = self.exact.get() {
            return Ok(schema.clone());
        }
        let (scan, interrupt) = self.start(py)?;
        let schema = interrupt.run_here(py, || Ok(scan.batches()?.schema()))?;
        Ok(self.exact.get_or_init(|| schema).clone())
    }

    fn with(&self, scan: pilaster::Scan, exact: SchemaRef) -> Self {
        Self { dataset: self.dataset.clone(), scan, threads: self.threads, exact: exact.into() }
    }
}

#[pymethods]
impl Scan {
    fn types(&self) -> Vec<(String, String)> {
        hive_types(&self.scan.schema())
    }

    fn count(&self, py: Python) -> PyResult<u64> {
        let (scan, interrupt) = self.start(py)?;
        interrupt.run_here(py, || scan.count())
    }

    /// The same, with strings as views.
    fn with_views(&self, py: Python) -> PyResult<Self> {
        let view = |leaf: &DataType| match leaf {
            DataType::Utf8 => DataType::Utf8View,
            DataType::Binary => DataType::BinaryView,
            other => other.clone(),
        };
        let exact = map_columns(self.exact(py)?.as_ref(), |data_type| map_leaves(data_type, &view));
        Ok(self.with(self.scan.clone(), exact.into()))
    }

    /// Some of its columns and first rows, in the same types. Of `hints`, it applies the conditions that it can.
    fn narrowed(&self, py: Python, columns: Vec<String>, limit: Option<u64>, hints: Vec<String>) -> PyResult<Self> {
        let exact = self.exact(py)?;
        let fields = columns.iter().filter_map(|name| exact.fields().find(name)).map(|(_, field)| field.clone());
        let mut scan = self.scan.clone().columns(&columns).map_err(exception)?;
        let is_cut = scan.chooses_rows_by_number() || limit.is_some();
        for hint in hints.chunks(1).filter(|_| !is_cut).filter_map(|hint| condition(hint).ok()?) {
            scan = scan.clone().filter(hint).unwrap_or(scan);
        }
        let scan = limit.into_iter().fold(scan, pilaster::Scan::limit);
        Ok(self.with(scan, Arc::new(Schema::new(fields.collect::<Fields>()))))
    }

    fn batches(&self, py: Python) -> PyResult<Batches> {
        let (schema, (scan, interrupt)) = (self.exact(py)?, self.start(py)?);
        let batches = OfProcess::new(Mutex::new(scan.batches_as(&schema)));
        Ok(Batches { batches, interrupt, dataset: self.dataset.clone() })
    }

    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::export_schema(py, &self.exact(py)?)
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let (schema, running) = (self.exact(py)?, self.batches(py)?);
        stream::export(py, schema, std::iter::from_fn(move || running.next_for_consumer()))
    }
}

/// A scan that is running.
#[pyclass(frozen, module = "pilaster._pilaster")]
pub struct Batches {
    batches: OfProcess<Mutex<pilaster::Batches>>,
    interrupt: Interrupt,
    dataset: Dataset,
}

impl Batches {
    fn next_for_consumer(&self) -> Option<Result<pilaster::RecordBatch>> {
        let Ok(batches) = self.batches.get() else {
            return Some(Err(Error::invalid_argument("this stream was started before a fork")));
        };
        let next = lock(batches).next();
        if let Some(raised) = self.interrupt.take_raised() {
            // The consumer will raise an ordinary exception, which must not swallow a Ctrl-C.
            Python::try_attach(|py| match raised.is_instance_of::<PyKeyboardInterrupt>(py) {
                true => py.import("_thread")?.call_method0("interrupt_main").map(drop),
                false => Ok(()),
            });
        }
        if next.is_some() || !self.interrupt.is_on_its_thread() {
            return next;
        }
        let warnings = Some(self.dataset.warnings()).filter(|warnings| !warnings.is_empty())?;
        Python::try_attach(|py| warn(py, &warnings).map_err(|raised| Error::bad_value(raised.value(py))))?
            .err()
            .map(Err)
    }
}

#[pymethods]
impl Batches {
    /// The next batches, until they have `rows` rows; `None` is all. It has no rows at the end.
    fn take(&self, py: Python, rows: Option<usize>) -> PyResult<Table> {
        let batches = self.batches.get()?;
        let (table, has_ended) = self.interrupt.run_here(py, || {
            let mut batches = lock(batches);
            let (mut table, mut left) =
                (Table { schema: batches.schema(), batches: Vec::new() }, rows.unwrap_or(usize::MAX));
            while left > 0 {
                let Some(batch) = batches.next().transpose()? else { break };
                left = left.saturating_sub(batch.num_rows());
                table.batches.push(batch);
            }
            let has_ended = rows.is_none() || table.batches.is_empty();
            Ok((table, has_ended))
        })?;
        if has_ended {
            warn(py, &self.dataset.warnings())?;
        }
        Ok(table)
    }
}
