//! HiveQL.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use pilaster::arrow_schema::Schema;
use pilaster::sql::{self, Canceller, SessionOptions};
use pilaster::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{exception, warn};
use crate::interrupt::{Interrupt, lock};
use crate::options::Options;
use crate::process::OfProcess;
use crate::table::Table;

#[pyclass(frozen, module = "pilaster._pilaster")]
pub struct Session(OfProcess<(Arc<Mutex<Option<sql::Session>>>, Canceller)>);

impl Session {
    /// Threads take turns.
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut sql::Session) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let ((session, canceller), interrupt) = (self.0.get()?.clone(), Interrupt::new(py));
        let has_turn = Arc::new(AtomicBool::new(false));
        let (turn, waiting) = (has_turn.clone(), interrupt.clone());
        let in_turn = move || {
            let mut session = lock(&session);
            waiting.check()?;
            turn.store(true, Ordering::Relaxed);
            work(session.as_mut().ok_or_else(|| Error::invalid_argument("the session is closed"))?)
        };
        interrupt.run_or_cancel(py, in_turn, || {
            if has_turn.load(Ordering::Relaxed) {
                canceller.cancel();
            }
        })
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python, warehouse: PathBuf, options: Bound<PyDict>) -> PyResult<Self> {
        let threads = Options::parse(options, Options::threads)?;
        let options = SessionOptions { workers: Some(threads.workers(py)?), memory_limit: threads.memory_limit };
        let session = py.detach(|| sql::Session::open(warehouse, &options)).map_err(exception)?;
        let canceller = session.canceller();
        Ok(Self(OfProcess::new((Arc::new(Mutex::new(Some(session))), canceller))))
    }

    fn set(&self, py: Python, pairs: Vec<(String, String)>) -> PyResult<()> {
        self.run(py, move |session| pairs.iter().try_for_each(|(key, value)| session.set(key, value)))
    }

    fn sql(&self, py: Python, script: String) -> PyResult<Table> {
        let (table, warnings) = self.run(py, move |session| {
            let (mut last, mut warnings) = (None, Vec::new());
            session.run(&script, &mut |outcome| {
                last = outcome
                    .rows
                    .map(|rows| Ok::<_, Error>((rows.schema(), rows.collect::<Result<_>>()?)))
                    .transpose()?;
                warnings.extend(outcome.warnings.list());
                Ok(())
            })?;
            let (schema, batches) = last.unwrap_or_else(|| (Schema::empty().into(), Vec::new()));
            Ok((Table::of_layouts(&schema, batches)?, warnings))
        })?;
        warn(py, &warnings).map(|()| table)
    }

    /// Stops its threads and removes its temporary tables.
    fn close(&self, py: Python) {
        if let Ok((session, _)) = self.0.get() {
            py.detach(|| drop(lock(session).take()));
        }
    }
}
