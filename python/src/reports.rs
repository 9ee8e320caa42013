//! `inspect`, `verify` and `diff`. Each gives the text that the command prints with `--json`.

use std::io;
use std::path::PathBuf;

use pilaster::inspection::Detail;
use pilaster::{Dataset, DiffOptions, Error, Inputs, ReadOptions, Result, TextOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::interrupt::Interrupt;
use crate::options::Options;
use crate::scan::Scan;

fn json(report: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(report).map_err(io::Error::from)?)
}

fn input(options: &mut Options, interrupt: &Interrupt, py: Python) -> PyResult<(pilaster::FindOptions, ReadOptions)> {
    let (mut source, text) = (options.source("format")?, options.input_text()?);
    source.find.bucketing = options.bucketing()?;
    let (schema, workers) = (source.find.schema.clone(), Some(interrupt.watch(&options.threads()?.workers(py)?)));
    Ok((source.find, ReadOptions { schema, text, hints: source.hints, workers, ..ReadOptions::default() }))
}

#[pyfunction]
pub fn inspect(py: Python, paths: Vec<PathBuf>, each_file: bool, options: Bound<PyDict>) -> PyResult<String> {
    let interrupt = Interrupt::new(py);
    let ((find, read), detail) = Options::parse(options, |options| {
        let levels = [("stripes", Detail::Parts), ("streams", Detail::Pieces), ("indexes", Detail::Indexes)];
        let deepest = |held, (name, detail)| options.flag(name).map(|is_asked| if is_asked { detail } else { held });
        let detail = levels.into_iter().try_fold(Detail::Summary, deepest)?;
        Ok((input(options, &interrupt, py)?, detail))
    })?;
    interrupt.run(py, move || {
        let inputs = Inputs::find_with(&paths, &find)?;
        TextOptions::of_input_and_output(read.text.clone(), TextOptions::default(), inputs.has_text(), false)?;
        let dataset = Dataset::open(inputs, &read)?;
        match matches!(&paths[..], [only] if only.is_file()) {
            _ if each_file => json(&dataset.file_reports(detail)?),
            true => json(&dataset.file_reports(detail)?.first()),
            false if detail == Detail::Summary => json(&dataset.table_report()?),
            false => {
                Err(Error::invalid_argument("only files have stripes, streams and indexes")
                    .with_help("pass files=True"))
            }
        }
    })
}

#[pyfunction]
pub fn verify(py: Python, path: PathBuf, options: Bound<PyDict>) -> PyResult<String> {
    let interrupt = Interrupt::new(py);
    let (find, read) = Options::parse(options, |options| input(options, &interrupt, py))?;
    interrupt.run(py, move || json(&pilaster::verify(&path, &find, &read, |_| {})?))
}

#[pyfunction]
pub fn diff(py: Python, a: &Scan, b: &Scan, options: Bound<PyDict>) -> PyResult<String> {
    let (options, threads) = Options::parse(options, |options| {
        let (unordered, strict, threads) = (options.flag("unordered")?, options.flag("strict")?, options.threads()?);
        let examples = options.value("examples")?.unwrap_or(DiffOptions::default().examples);
        Ok((DiffOptions { unordered, strict, examples, memory_limit: threads.memory_limit }, threads))
    })?;
    let interrupt = Interrupt::new(py);
    let workers = interrupt.watch(&threads.workers(py)?);
    let [a, b] = [a, b].map(|side| side.scan.clone().with_workers(&workers));
    interrupt.run(py, move || json(&pilaster::diff(&a, &b, &options, |_| {})?))
}
