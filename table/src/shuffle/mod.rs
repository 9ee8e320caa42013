//! Brings rows together by partition and bucket, or into order, in bounded memory.
//!
//! Batches are held until the budget is spent, while a [`Queue`] for each destination notes which rows are its own.
//! Then the batches are *sealed*, and each queue either hands its rows on or sets them aside in a temporary file.

mod order;
mod pile;
mod spill;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_row::Rows;
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::{PartLimits, Result, SortKey, Workers};
use rayon::prelude::*;

pub(crate) use self::order::Order;
use self::pile::Pick;
pub(crate) use self::pile::{Pile, Run, uniform_type};
use self::spill::{Segment, Spill};

const BATCH_BYTES: usize = 1 << 20;

type Sink<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

pub(crate) fn row_bytes(batch: &RecordBatch) -> usize {
    batch_bytes(batch).div_ceil(batch.num_rows().max(1)).max(1)
}

pub(crate) struct Shuffle {
    schema: SchemaRef,
    order: Option<Order>,
    workers: Workers,
    budget: usize,
    held: Vec<Held>,
    held_bytes: usize,
    spill: Spill,
}

struct Held {
    /// Gone once all its rows have been taken.
    batch: Option<RecordBatch>,
    rows_left: usize,
    row_bytes: usize,
    bytes: usize,
}

/// The rows that wait for one destination: first those set aside, then those held.
#[derive(Default)]
pub(crate) struct Queue {
    /// If there is an order, each list is a sorted run.
    set_aside: Vec<Vec<Segment>>,
    held: Vec<Run>,
    rows: usize,
    bytes: usize,
}

impl Queue {
    pub fn fills(&self, limits: PartLimits) -> bool {
        self.rows >= limits.rows || self.bytes >= limits.bytes
    }

    /// True if its held rows lie together well enough to be used where they are.
    pub fn has_long_runs(&self) -> bool {
        self.rows >= 256 * self.held.len()
    }
}

impl Shuffle {
    pub fn new(
        schema: &SchemaRef,
        keys: &[SortKey],
        budget: usize,
        folder: Option<PathBuf>,
        workers: &Workers,
    ) -> Result<Self> {
        Ok(Self {
            order: (!keys.is_empty()).then(|| Order::new(schema, keys)).transpose()?,
            schema: schema.clone(),
            workers: workers.clone(),
            budget,
            held: Vec::new(),
            held_bytes: 0,
            spill: Spill::new(folder),
        })
    }

    /// Takes a batch that a [`Pile`] made, so that it keeps no other memory alive. [`Self::assign`] shares out its rows.
    pub fn hold(&mut self, batch: RecordBatch) -> Result<()> {
        let bytes =
            batch.get_array_memory_size() + self.order.as_ref().map_or(Ok(0), |order| order.overhead(&batch))?;
        self.held_bytes += bytes;
        self.held.push(Held { rows_left: batch.num_rows(), row_bytes: row_bytes(&batch), bytes, batch: Some(batch) });
        Ok(())
    }

    /// Adds rows of the last batch to `queue`.
    pub fn assign(&mut self, start: usize, len: usize, queue: &mut Queue) {
        let batch = self.held.len() - 1;
        queue.held.push(Run { batch: batch as u32, start: start as u32, len: len as u32 });
        queue.rows += len;
        queue.bytes += len * self.held[batch].row_bytes;
        self.held_bytes += 2 * size_of::<Run>();
    }

    /// Takes the rows of a queue that has no order, without sealing and without a copy.
    pub fn take(&mut self, queue: &mut Queue) -> Taken {
        let Queue { set_aside, held, .. } = std::mem::take(queue);
        let slice = |run: Run| {
            let held = &mut self.held[run.batch()];
            let rows = held.batch.as_ref().map(|batch| batch.slice(run.start(), run.len()));
            held.rows_left -= run.len();
            self.held_bytes -= 2 * size_of::<Run>();
            if held.rows_left == 0 {
                held.batch = None;
                self.held_bytes -= held.bytes;
            }
            rows
        };
        Taken { set_aside: set_aside.concat(), held: held.into_iter().filter_map(slice).collect() }
    }

    pub fn read(&self, taken: Taken, sink: Sink) -> Result<()> {
        let batches =
            taken.set_aside.iter().map(|segment| self.spill.read(segment)).chain(taken.held.into_iter().map(Ok));
        batches.into_iter().try_for_each(|batch| sink(conform(&batch?, &self.schema, Target::AnyLayout)?))
    }

    /// Puts rows back into a queue that has just been taken from.
    pub fn put_back(&self, batches: &[RecordBatch], queue: &mut Queue) -> Result<()> {
        for batch in batches {
            queue.set_aside.push(vec![self.spill.write(batch)?]);
            (queue.rows, queue.bytes) = (queue.rows + batch.num_rows(), queue.bytes + batch_bytes(batch));
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.held_bytes >= self.budget
    }

    /// True if the held rows should be set aside before queues are drained, to leave memory for merging.
    pub fn needs_room_to_merge(&self) -> bool {
        self.order.is_some() && !self.held.is_empty() && self.spill.is_used()
    }

    /// Every queue that has held rows must be drained or set aside through the result.
    pub fn seal(&mut self) -> Result<Sealed<'_>> {
        let row_bytes = self.held.iter().map(|held| held.row_bytes).collect();
        // No queue points at a batch that is gone, so any other can keep its place.
        let any = self.held.iter().find_map(|held| held.batch.clone());
        let held: Vec<RecordBatch> =
            self.held.drain(..).filter_map(|held| held.batch.or_else(|| any.clone())).collect();
        self.held_bytes = 0;
        let keys = |order: &Order| self.workers.run(|| held.par_iter().map(|batch| order.keys(batch)).collect());
        let keys = self.order.as_ref().map_or(Ok(Vec::new()), keys)?;
        Ok(Sealed { pile: Pile::new(&self.schema, &held)?, keys, row_bytes, shuffle: self })
    }
}

pub(crate) struct Taken {
    set_aside: Vec<Segment>,
    held: Vec<RecordBatch>,
}

pub(crate) struct Sealed<'a> {
    pub shuffle: &'a Shuffle,
    pile: Pile,
    keys: Vec<Rows>,
    row_bytes: Vec<usize>,
}

impl Sealed<'_> {
    /// Moves the queue's held rows to disk.
    pub fn set_aside(&self, queue: &mut Queue) -> Result<()> {
        let held = std::mem::take(&mut queue.held);
        queue.set_aside.extend(self.spilled(|sink| self.read_held(&held, sink))?);
        Ok(())
    }

    fn spilled(&self, produce: impl FnOnce(Sink) -> Result<()>) -> Result<Option<Vec<Segment>>> {
        let mut segments = Vec::new();
        produce(&mut |batch| self.shuffle.spill.write(&batch).map(|segment| segments.push(segment)))?;
        Ok(Some(segments).filter(|segments| !segments.is_empty()))
    }

    /// Hands all of the queue's rows to `sink`, in order.
    pub fn drain(&self, queue: &mut Queue, sink: Sink) -> Result<()> {
        let Shuffle { schema, spill, order, budget, workers, .. } = self.shuffle;
        let sink: Sink = &mut |batch| sink(conform(&batch, schema, Target::AnyLayout)?);
        let Some(order) = order.as_ref().filter(|_| !queue.set_aside.is_empty()) else {
            let Queue { set_aside, held, .. } = std::mem::take(queue);
            set_aside.iter().flatten().try_for_each(|segment| sink(spill.read(segment)?))?;
            return self.read_held(&held, sink);
        };
        self.set_aside(queue)?;
        let merge = |runs: &[Vec<Segment>], sink: Sink| {
            order.merge(schema, runs.iter().map(|run| run.iter().map(|segment| spill.read(segment))).collect(), sink)
        };
        let most_runs = (budget / workers.threads() / (2 * BATCH_BYTES)).max(4);
        let mut runs = std::mem::take(queue).set_aside;
        while runs.len() > most_runs {
            let merged = runs.chunks(most_runs).filter_map(|runs| self.spilled(|sink| merge(runs, sink)).transpose());
            runs = merged.collect::<Result<_>>()?;
        }
        merge(&runs, sink)
    }

    fn read_held(&self, runs: &[Run], sink: Sink) -> Result<()> {
        match self.shuffle.order {
            Some(_) => self.gather(&self.shuffle.workers.run(|| Order::sort(&self.keys, runs)), sink),
            None => self.gather(runs, sink),
        }
    }

    fn gather(&self, picks: &[impl Pick], sink: Sink) -> Result<()> {
        let (workers, mut bytes) = (&self.shuffle.workers, 0);
        let ends_batch = |pick: &_| {
            bytes =
                if bytes >= BATCH_BYTES { 0 } else { bytes } + Pick::len(*pick) * self.row_bytes[Pick::batch(*pick)];
            bytes >= BATCH_BYTES
        };
        let batches: Vec<&[_]> = picks.split_inclusive(ends_batch).collect();
        for wave in batches.chunks(4 * workers.threads()) {
            let wave: Vec<_> = workers.run(|| wave.par_iter().map(|picks| self.pile.gather(picks)).collect());
            wave.into_iter().try_for_each(|batch| sink(batch?))?;
        }
        Ok(())
    }
}

/// Sorts rows for one destination.
pub(crate) struct Sorter {
    shuffle: Shuffle,
    queue: Queue,
}

impl Sorter {
    pub fn new(shuffle: Shuffle) -> Self {
        Self { shuffle, queue: Queue::default() }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if self.shuffle.is_full() {
            self.shuffle.seal()?.set_aside(&mut self.queue)?;
        }
        let rows = batch.num_rows();
        if rows > 0 {
            let all = Run { batch: 0, start: 0, len: rows as u32 };
            self.shuffle.hold(Pile::new(&self.shuffle.schema, &[batch])?.gather(&[all])?)?;
            self.shuffle.assign(0, rows, &mut self.queue);
        }
        Ok(())
    }

    pub fn finish(&mut self, sink: Sink) -> Result<()> {
        if self.shuffle.needs_room_to_merge() {
            self.shuffle.seal()?.set_aside(&mut self.queue)?;
        }
        self.shuffle.seal()?.drain(&mut self.queue, sink)
    }
}
