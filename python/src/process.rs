//! Threads do not survive a fork, so whatever has some is tied to its process.

use std::sync::{Mutex, PoisonError};

use pilaster::{MemoryLimit, Workers};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;

/// A value that a forked child can neither use nor drop. Dropping would wait for threads, or remove the parent's files.
pub struct OfProcess<T> {
    process: u32,
    value: Option<T>,
}

impl<T> OfProcess<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }

    pub fn get(&self) -> PyResult<&T> {
        let own = self.value.as_ref().filter(|_| self.process == std::process::id());
        own.ok_or_else(|| PyRuntimeError::new_err("this was started before a fork; start another in this process"))
    }
}

impl<T> Drop for OfProcess<T> {
    fn drop(&mut self) {
        if self.get().is_err() {
            std::mem::forget(self.value.take());
        }
    }
}

/// How many threads a call may use.
#[derive(Clone, Copy)]
pub struct Threads {
    pub most: Option<usize>,
    pub memory_limit: Option<MemoryLimit>,
}

impl Threads {
    /// A pool of that size, which lasts as long as the process. The GIL keeps a fork from finding the list locked.
    pub fn workers(self, _: Python) -> PyResult<Workers> {
        static POOLS: Mutex<Vec<(Option<usize>, OfProcess<Workers>)>> = Mutex::new(Vec::new());
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let size = self.memory_limit.map(|limit| limit.threads().min(self.most.unwrap_or_else(cores))).or(self.most);
        let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        pools.retain(|(_, pool)| pool.get().is_ok());
        if let Some((_, pool)) = pools.iter().find(|(own, _)| *own == size) {
            return pool.get().cloned();
        }
        let workers = Workers::new(size.unwrap_or_else(cores)).map_err(exception)?;
        pools.push((size, OfProcess::new(workers.clone())));
        Ok(workers)
    }
}
