//! Writes other libraries' rows, and converts.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pilaster::arrow_schema::{DataType, Schema, TimeUnit};
use pilaster::{Compat, Destination, Error, Format, OutputOptions, RecordBatch, Result, TextOptions, Workers};
use pilaster_scan::types::{logical_type, map_columns, map_leaves};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{exception, warn};
use crate::interrupt::{Interrupt, lock};
use crate::options::Options;
use crate::process::{OfProcess, Threads};
use crate::scan::{Reading, Scan};
use crate::stream;
use crate::table::with_fitting_units;

/// Rows, bytes and files.
type Summary = (u64, u64, usize);

fn report(py: Python, summary: pilaster::Summary) -> PyResult<Summary> {
    warn(py, &summary.warnings).map(|()| (summary.rows, summary.bytes_written, summary.files_written))
}

fn checked_format(options: &OutputOptions, path: &Path) -> Result<Format> {
    let format = options.format_for(&Destination::file(path))?;
    match options.write.metadata.is_empty() || matches!(format, Format::Orc | Format::Parquet) {
        true => Ok(format),
        false => Err(Error::invalid_argument(format!("--metadata does not apply to {format} output"))),
    }
}

#[pyfunction]
pub fn convert(py: Python, paths: Vec<PathBuf>, target: PathBuf, options: Bound<PyDict>) -> PyResult<Summary> {
    let (reading, mut output, threads) = Options::parse(options, |options| {
        let (source, choice, text) = (options.source("source_format")?, options.choice()?, options.input_text()?);
        let reading = Reading { paths, source, choice, text, types_are_final: false };
        Ok((reading, options.output("format", "out_")?, options.threads()?))
    })?;
    let interrupt = Interrupt::new(py);
    let workers = interrupt.watch(&threads.workers(py)?);
    let convert = move || {
        let (_, scan, text) = reading.open(workers, Some((checked_format(&output, &target)?, &output.text)))?;
        output.text = text;
        scan.write(Destination::File(target), &output, |_| {})
    };
    report(py, interrupt.run(py, convert)?)
}

/// One call of `write`. The file appears at `finish`.
#[pyclass(frozen, module = "pilaster._pilaster")]
pub struct Writer {
    path: PathBuf,
    format: Format,
    options: OutputOptions,
    timestamp_unit: Option<TimeUnit>,
    threads: Threads,
    workers: Workers,
    interrupt: Interrupt,
    /// It starts with the first rows, which give the schema.
    writer: OfProcess<Mutex<Option<pilaster::Writer>>>,
}

impl Writer {
    fn start(&self, py: Python, given: &Schema) -> PyResult<pilaster::Writer> {
        let retimed = |leaf: &DataType| match (leaf, self.timestamp_unit) {
            (DataType::Timestamp(_, zone), Some(unit)) => DataType::Timestamp(unit, zone.clone()),
            _ => leaf.clone(),
        };
        let schema = Arc::new(Schema::new(map_columns(given, |own| map_leaves(&logical_type(own), &retimed)).fields));
        let (path, mut options, workers) = (self.path.clone(), self.options.clone(), self.workers.clone());
        if matches!(self.format, Format::Orc | Format::Parquet) {
            // The metadata of pandas numbers the rows, and describes types that files do not keep.
            let is_free = |key: &str| key != "pandas" && self.options.write.metadata.iter().all(|(own, _)| own != key);
            let mut carried: Vec<_> = given.metadata().iter().filter(|(key, _)| is_free(key)).collect();
            carried.sort();
            options.write.metadata.extend(carried.into_iter().map(|(key, value)| (key.clone(), value.clone().into())));
        }
        self.interrupt.run(py, move || pilaster::Writer::new(Destination::File(path), schema, &options, &workers))
    }

    fn take(
        &self,
        py: Python,
        schema: &Schema,
        mut batches: impl Iterator<Item = Result<RecordBatch>> + Send,
    ) -> PyResult<()> {
        let (slot, workers) = (self.writer.get()?, &self.workers);
        let held = lock(slot).take();
        let mut writer = held.map_or_else(|| self.start(py, schema), Ok)?;
        let write = move || batches.try_for_each(|batch| workers.check().and(writer.write(&batch?))).map(|()| writer);
        let writer = self.interrupt.run_here(py, write)?;
        *lock(slot) = Some(writer);
        Ok(())
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python, path: PathBuf, options: Bound<PyDict>) -> PyResult<Self> {
        let (options, timestamp_unit, threads) = Options::parse(options, |options| {
            Ok((options.output("format", "")?, options.timestamp_unit()?, options.threads()?))
        })?;
        let format = py.detach(|| checked_format(&options, &path)).map_err(exception)?;
        if !format.is_text() && options.text != TextOptions::default() {
            return Err(exception(Error::invalid_argument(format!("text options do not apply to {format} output"))));
        }
        let (interrupt, writer) = (Interrupt::new(py), OfProcess::new(Mutex::default()));
        let workers = interrupt.watch(&threads.workers(py)?);
        Ok(Self { path, format, options, timestamp_unit, threads, workers, interrupt, writer })
    }

    /// Takes the batches on this thread, which their producer may be tied to. `like` has their true types.
    fn write(&self, py: Python, rows: &Bound<PyAny>, like: Option<&Bound<PyAny>>) -> PyResult<()> {
        let (schema, batches) = stream::import(rows, like)?;
        self.take(py, &schema, batches)
    }

    /// [`Self::write`] for rows that are in memory, and that no others follow.
    fn write_all(&self, py: Python, rows: &Bound<PyAny>, like: Option<&Bound<PyAny>>) -> PyResult<()> {
        let (schema, batches) = stream::import(rows, like)?;
        // As in a conversion, Parquet gets nanoseconds only if a value has some. Few readers take them well.
        let prefers_micros = self.format == Format::Parquet
            && self.options.write.compat != Compat::Legacy
            && self.timestamp_unit.is_none();
        let units = if prefers_micros { &[TimeUnit::Microsecond][..] } else { &[] };
        let (schema, batches) = self.interrupt.run_here(py, || {
            let batches = batches.collect::<Result<Vec<_>>>()?;
            Ok((with_fitting_units(&map_columns(&schema, logical_type), &batches, units, None), batches))
        })?;
        self.take(py, &schema, batches.into_iter().map(Ok))
    }

    fn finish(&self, py: Python) -> PyResult<Summary> {
        let empty = || exception(Error::invalid_argument("there is no table or batch to take the columns from"));
        let writer = lock(self.writer.get()?).take().ok_or_else(empty)?;
        report(py, self.interrupt.run(py, move || writer.finish())?)
    }

    /// Drops whatever has not been finished.
    fn close(&self, py: Python) {
        let writer = self.writer.get().ok().and_then(|slot| lock(slot).take());
        py.detach(|| drop(writer));
    }

    /// In place of `write` and `finish`. The rows keep the layouts that they are decoded in.
    fn convert(&self, py: Python, rows: &Scan) -> PyResult<Summary> {
        let threads = Threads { most: self.threads.most.or(rows.threads.most), ..self.threads };
        let scan = rows.scan.clone().with_workers(&self.interrupt.watch(&threads.workers(py)?));
        let scan = self.timestamp_unit.into_iter().fold(scan, pilaster::Scan::timestamp_unit);
        let (path, options) = (self.path.clone(), self.options.clone());
        report(py, self.interrupt.run(py, move || scan.write(Destination::File(path), &options, |_| {}))?)
    }
}
