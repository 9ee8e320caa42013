//! Runs work without the GIL, and stops it when a signal handler raises, as that of Ctrl-C does.

use std::io;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pilaster::{Result, Workers};
use pyo3::prelude::*;

use crate::errors::exception;

/// Taking the GIL from a busy thread costs 5 ms, so signals are not looked for more often than this.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Work that has not cleared up by then is waiting for a lock or a pipe. It is left to fail when it wakes.
const TIME_TO_CLEAR_UP: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 16 << 20;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The state of one piece of work.
#[derive(Clone)]
pub struct Interrupt(Arc<State>);

struct State {
    /// The Python thread that started the work. No other may wait for the GIL, since this one may hold it.
    owner: ThreadId,
    last_look: Mutex<Instant>,
    has_come: AtomicBool,
    raised: Mutex<Option<PyErr>>,
}

impl Interrupt {
    pub fn new(_: Python) -> Self {
        let (owner, last_look) = (thread::current().id(), Mutex::new(Instant::now()));
        Self(Arc::new(State { owner, last_look, has_come: AtomicBool::new(false), raised: Mutex::default() }))
    }

    pub fn is_on_its_thread(&self) -> bool {
        thread::current().id() == self.0.owner
    }

    /// `workers`, for scans and writers that this interrupts.
    pub fn watch(&self, workers: &Workers) -> Workers {
        let interrupt = self.clone();
        workers.cancelled_by(move || interrupt.check())
    }

    pub fn check(&self) -> Result<()> {
        if self.is_on_its_thread() && lock(&self.0.last_look).elapsed() >= BETWEEN_LOOKS {
            if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                *lock(&self.0.raised) = Some(raised);
                self.0.has_come.store(true, Ordering::Relaxed);
            }
            *lock(&self.0.last_look) = Instant::now();
        }
        match self.0.has_come.load(Ordering::Relaxed) {
            true => Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted by a signal").into()),
            false => Ok(()),
        }
    }

    /// What a signal handler has raised.
    pub fn take_raised(&self) -> Option<PyErr> {
        lock(&self.0.raised).take()
    }

    /// Runs `work` on this thread. It must not go long without a check by the workers.
    pub fn run_here<T: Send>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
        let outcome = py.detach(work);
        self.take_raised().map_or_else(|| outcome.map_err(exception), Err)
    }

    /// Runs `work` on another thread, so that it may block.
    pub fn run<T: Send + 'static>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send + 'static) -> PyResult<T> {
        self.run_or_cancel(py, work, || {})
    }

    /// [`Self::run`] for work that the workers do not stop. `cancel` is called until it has ended.
    pub fn run_or_cancel<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        cancel: impl Fn() + Sync,
    ) -> PyResult<T> {
        self.run_here(py, || {
            let (sender, receiver) = channel();
            let builder = thread::Builder::new().name("pilaster-call".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn(move || drop(sender.send(work())))?;
            let mut cancelled = None;
            loop {
                match receiver.recv_timeout(BETWEEN_LOOKS) {
                    Ok(outcome) => return outcome,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => resume_unwind(thread.join().err().unwrap_or(Box::new(()))),
                }
                if let Err(error) = self.check() {
                    cancel();
                    if cancelled.get_or_insert_with(Instant::now).elapsed() > TIME_TO_CLEAR_UP {
                        return Err(error);
                    }
                }
            }
        })
    }
}
