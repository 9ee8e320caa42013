//! Runs splits in parallel and hands out their batches in order.
//!
//! A few splits run at once. Each stops when it is a fixed number of bytes ahead of the consumer, which bounds
//! memory however large a split is.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;

use crate::layout::batch_bytes;
use crate::{Result, Split, Splits, Workers};

const BYTES_AHEAD: usize = 24 << 20;

/// The batches of a scan, in row order. It ends after the first error.
pub struct OrderedBatches {
    waiting: Option<Splits>,
    running: VecDeque<Arc<Slot>>,
    most_running: usize,
    workers: Workers,
}

#[derive(Default)]
struct Slot {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    ready: VecDeque<(RecordBatch, usize)>,
    ready_bytes: usize,
    paused: Option<Split>,
    end: Option<std::thread::Result<Result<()>>>,
}

impl Slot {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(self: Arc<Self>, mut split: Split) {
        // The consumer holds the other reference for as long as it wants batches.
        while Arc::strong_count(&self) > 1 {
            let step = catch_unwind(AssertUnwindSafe(|| split.next().transpose()));
            let bytes = if let Ok(Ok(Some(batch))) = &step { batch_bytes(batch) } else { 0 };
            let mut state = self.lock();
            self.changed.notify_one();
            match step {
                Ok(Ok(Some(batch))) => state.ready.push_back((batch, bytes)),
                end => return state.end = Some(end.map(|result| result.map(drop))),
            }
            state.ready_bytes += bytes;
            if state.ready_bytes > BYTES_AHEAD {
                return state.paused = Some(split);
            }
        }
    }

    fn start(self: &Arc<Self>, split: Split, workers: &Workers) {
        let slot = self.clone();
        workers.spawn(move || slot.run(split));
    }

    fn take(self: &Arc<Self>, workers: &Workers) -> Result<Option<RecordBatch>> {
        let idle = |state: &mut State| state.ready.is_empty() && state.end.is_none();
        let mut state = self.changed.wait_while(self.lock(), idle).unwrap_or_else(PoisonError::into_inner);
        let Some((batch, bytes)) = state.ready.pop_front() else {
            let end = state.end.take().unwrap_or(Ok(Ok(())));
            return end.unwrap_or_else(|panic| resume_unwind(panic)).map(|()| None);
        };
        state.ready_bytes -= bytes;
        if state.ready_bytes <= BYTES_AHEAD
            && let Some(split) = state.paused.take()
        {
            self.start(split, workers);
        }
        Ok(Some(batch))
    }
}

impl OrderedBatches {
    /// Nothing is decoded before the first batch is asked for.
    pub fn new(splits: Splits, workers: &Workers) -> Self {
        Self {
            waiting: Some(splits),
            running: VecDeque::new(),
            most_running: workers.threads() + 2,
            workers: workers.clone(),
        }
    }

    /// Runs fewer splits at once, to save memory.
    pub fn at_most(self, splits: usize) -> Self {
        Self { most_running: self.most_running.min(splits.max(1)), ..self }
    }

    fn start_splits(&mut self) {
        while self.running.len() < self.most_running
            && let Some(waiting) = &mut self.waiting
        {
            let slot = Arc::new(Slot::default());
            match waiting.next() {
                Some(Ok(split)) => slot.start(split, &self.workers),
                end => {
                    slot.lock().end = Some(Ok(end.transpose().map(drop)));
                    self.waiting = None;
                }
            }
            self.running.push_back(slot);
        }
    }
}

impl Iterator for OrderedBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.start_splits();
            let oldest = self.running.front()?;
            match self.workers.check().and_then(|()| oldest.take(&self.workers)) {
                Ok(Some(batch)) if batch.num_rows() == 0 => {}
                Ok(Some(batch)) => return Some(Ok(batch)),
                Ok(None) => drop(self.running.pop_front()),
                Err(error) => {
                    self.waiting = None;
                    self.running.clear();
                    return Some(Err(error));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int64Type;
    use arrow_array::{ArrayRef, Int64Array};

    use super::*;
    use crate::Error;

    fn numbered(number: i64) -> Result<RecordBatch> {
        if number == 57 {
            return Err(Error::corrupt("57"));
        }
        let column: ArrayRef = Arc::new(Int64Array::from_value(number, BYTES_AHEAD / 24));
        Ok(RecordBatch::try_from_iter([("n", column)])?)
    }

    #[test]
    fn batches_come_in_order_up_to_the_first_error() {
        for threads in [1, 3] {
            let splits = (0..9).map(|split| Ok(Box::new((split * 10..split * 10 + 10).map(numbered)) as Split));
            let batches = OrderedBatches::new(Box::new(splits), &Workers::new(threads).unwrap());
            let seen: Vec<_> =
                batches.map(|batch| batch.ok().map(|b| b.column(0).as_primitive::<Int64Type>().value(0))).collect();
            assert_eq!(seen, (0..57).map(Some).chain([None]).collect::<Vec<_>>());
        }
    }
}
