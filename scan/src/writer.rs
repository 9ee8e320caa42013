//! The writing side of a format.
//!
//! A *part* is a stripe, a row group or a block of text. Parts are encoded in parallel and appended in order, and
//! where they end depends on the rows alone, so the bytes are the same at any thread count. A part that was read
//! raw from another file can go straight to an appender.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::layout::batch_bytes;
use crate::{Pending, Result, Workers, WriteOptions};

/// A part ends when it reaches either limit.
#[derive(Debug, Clone, Copy)]
pub struct PartLimits {
    /// The most rows.
    pub rows: usize,
    /// Measured in memory, before encoding.
    pub bytes: usize,
}

impl PartLimits {
    /// These limits, but for those that the user has set.
    pub fn overridden_by(self, options: &WriteOptions) -> Self {
        Self {
            rows: options.part_rows.unwrap_or(self.rows).max(1),
            bytes: options.part_bytes.unwrap_or(self.bytes).max(1),
        }
    }
}

/// The half of a writer that encodes parts, on many threads at once.
pub trait PartEncoder: Send + Sync + 'static {
    /// An encoded part.
    type Part: Send + 'static;

    /// Where parts should end.
    fn limits(&self) -> PartLimits;

    /// Encodes one part from non-empty batches in any layout. It may use `rayon`. An error's row counts within the part.
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Self::Part>;
}

/// The half of a writer that puts parts into the file, in order.
pub trait PartAppender: Send + 'static {
    /// An encoded part.
    type Part;

    /// Writes a part, and before the first one whatever starts the file.
    fn append(&mut self, part: Self::Part, out: &mut dyn Write) -> Result<()>;

    /// Ends the file, which may have no parts.
    fn finish(&mut self, out: &mut dyn Write) -> Result<()>;

    /// What the user should hear about the rows written.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A writer of any format. Every call must be given the same `out`.
pub trait TableWriter: Send {
    /// Takes a batch in any layout. Its bytes may go out in a later call.
    fn write(&mut self, batch: RecordBatch, out: &mut dyn Write) -> Result<()>;

    /// Ends the file and returns any warnings.
    fn finish(&mut self, out: &mut dyn Write) -> Result<Vec<String>>;
}

/// Joins an encoder and its appender into a writer that encodes on `workers`.
pub fn parallel_writer<E, A>(encoder: E, appender: A, workers: &Workers) -> Box<dyn TableWriter>
where
    E: PartEncoder,
    A: PartAppender<Part = E::Part>,
{
    let limits = encoder.limits();
    // Large parts divide further by column, so a few of them keep every thread busy.
    let most_encoding = ((48 << 20) * workers.threads() / limits.bytes).clamp(2, 2 * workers.threads() + 1);
    Box::new(ParallelWriter {
        encoder: Arc::new(encoder),
        appender,
        workers: workers.clone(),
        limits,
        most_encoding,
        gathered: Vec::new(),
        room: limits,
        rows_started: 0,
        encoding: VecDeque::new(),
    })
}

struct ParallelWriter<E: PartEncoder, A> {
    encoder: Arc<E>,
    appender: A,
    workers: Workers,
    limits: PartLimits,
    most_encoding: usize,
    gathered: Vec<RecordBatch>,
    room: PartLimits,
    rows_started: u64,
    encoding: VecDeque<Pending<E::Part>>,
}

impl<E: PartEncoder, A: PartAppender<Part = E::Part>> ParallelWriter<E, A> {
    fn start_part(&mut self) {
        let (encoder, batches, before) = (self.encoder.clone(), std::mem::take(&mut self.gathered), self.rows_started);
        self.rows_started += (self.limits.rows - self.room.rows) as u64;
        self.room = self.limits;
        self.encoding.push_back(self.workers.start(move || encoder.encode(batches).map_err(|e| e.after_rows(before))));
    }

    /// Appends the parts that are ready, and waits for more until at most `left` are being encoded.
    fn append_parts(&mut self, left: usize, out: &mut dyn Write) -> Result<()> {
        while let Some(oldest) = self.encoding.pop_front() {
            let part = match oldest.poll() {
                Some(part) => part?,
                None if self.encoding.len() >= left => oldest.wait()?,
                None => {
                    self.encoding.push_front(oldest);
                    break;
                }
            };
            self.appender.append(part, out)?;
        }
        Ok(())
    }
}

impl<E: PartEncoder, A: PartAppender<Part = E::Part>> TableWriter for ParallelWriter<E, A> {
    fn write(&mut self, mut batch: RecordBatch, out: &mut dyn Write) -> Result<()> {
        let row_bytes = batch_bytes(&batch).div_ceil(batch.num_rows().max(1)).max(1);
        while batch.num_rows() > 0 {
            let rows = batch.num_rows().min(self.room.rows).min(self.room.bytes.div_ceil(row_bytes));
            self.gathered.push(batch.slice(0, rows));
            batch = batch.slice(rows, batch.num_rows() - rows);
            self.room.rows -= rows;
            self.room.bytes = self.room.bytes.saturating_sub(rows * row_bytes);
            if self.room.rows == 0 || self.room.bytes == 0 {
                self.workers.check()?;
                self.append_parts(self.most_encoding - 1, out)?;
                self.start_part();
            }
        }
        self.append_parts(usize::MAX, out)
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<Vec<String>> {
        if !self.gathered.is_empty() {
            self.start_part();
        }
        self.append_parts(0, out)?;
        self.appender.finish(out)?;
        Ok(self.appender.warnings())
    }
}
