//! The threads that decode and encode.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const MOST_THREADS: usize = 512;

/// A pool of threads. Tasks on it never wait for one another, except through `rayon`'s own joins.
#[derive(Clone)]
pub struct Workers {
    pool: Arc<ThreadPool>,
    check: Option<Arc<dyn Fn() -> Result<()> + Send + Sync>>,
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pool.fmt(f)
    }
}

impl Workers {
    /// Starts a pool of its own, with from 1 to 512 threads.
    pub fn new(threads: usize) -> Result<Self> {
        let builder = ThreadPoolBuilder::new().num_threads(threads.clamp(1, MOST_THREADS)).stack_size(8 << 20);
        let pool = builder.thread_name(|index| format!("pilaster-{index}")).build();
        Ok(Self { pool: Arc::new(pool.map_err(std::io::Error::other)?), check: None })
    }

    /// The process-wide pool with a thread for each core. It is not `rayon`'s global one, which the caller may be on.
    pub fn shared() -> Result<Self> {
        static SHARED: OnceLock<Result<Workers>> = OnceLock::new();
        SHARED.get_or_init(|| Self::new(thread::available_parallelism().map_or(1, usize::from))).clone()
    }

    /// The same threads, for work that can be cancelled. Scans and writers call `check` between batches and parts, on
    /// any thread, and fail with its error.
    pub fn cancelled_by(&self, check: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        Self { pool: self.pool.clone(), check: Some(Arc::new(check)) }
    }

    /// Fails if the work has been [cancelled](Self::cancelled_by).
    pub fn check(&self) -> Result<()> {
        self.check.as_ref().map_or(Ok(()), |check| check())
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub(crate) fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        self.pool.spawn(task);
    }

    /// Runs `task` and waits for it. Parallel iterators inside it run on this pool.
    pub fn run<T: Send>(&self, task: impl FnOnce() -> T + Send) -> T {
        self.pool.install(task)
    }

    /// Starts `task`. Parallel iterators inside it run on this pool.
    pub fn start<T: Send + 'static>(&self, task: impl FnOnce() -> Result<T> + Send + 'static) -> Pending<T> {
        let (sender, receiver) = sync_channel(1);
        // A send fails only when nobody wants the result any more.
        self.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(task)))));
        Pending(receiver)
    }
}

/// The result of a started task.
pub struct Pending<T>(Receiver<thread::Result<Result<T>>>);

impl<T> Pending<T> {
    /// Waits for the task to end.
    pub fn wait(self) -> Result<T> {
        let outcome = self.0.recv().map_err(|gone| Error::from(std::io::Error::other(gone)))?;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// The result if the task has ended. Once it has given one, the value is spent.
    pub(crate) fn poll(&self) -> Option<Result<T>> {
        self.0.try_recv().ok().map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
