//! Writes one run of rows as files of a chosen size.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use pilaster_scan::{Error, PartLimits, Result, Workers};
use rayon::prelude::*;

use super::names::Names;
use crate::commit::{NewFile, Transaction};
use crate::formats::parts::{Appender, Encoder, Part, StoredPart};
use crate::shuffle::row_bytes;

/// Where each file but the last of a partition or bucket ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileSize {
    /// After exactly this many rows.
    Rows(NonZeroU64),
    /// Within 10% of this many bytes.
    Bytes(NonZeroU64),
}

/// How far a file may be from its size in bytes.
const TOLERANCE: f64 = 0.06;

/// What all series of a table share.
pub(crate) struct FileMaker {
    pub encoder: Encoder,
    /// One that has written nothing.
    pub blank: Appender,
    /// Many series fill at once, so each one's parts start small and grow with what it has written.
    pub starts_small: bool,
    size: Option<FileSize>,
    workers: Workers,
    transaction: Arc<Transaction>,
}

impl FileMaker {
    pub fn new(
        (encoder, blank): (Encoder, Appender),
        size: Option<FileSize>,
        transaction: &Arc<Transaction>,
        workers: &Workers,
    ) -> Result<Self> {
        if let Some(FileSize::Bytes(target)) = size {
            let least = (8 * size_when_ended(blank.clone(), None)?).max(1024);
            if target.get() < least {
                return Err(Error::invalid_argument(format!("files of this table need at least {least} bytes each")));
            }
        }
        Ok(Self {
            encoder,
            blank,
            starts_small: false,
            size,
            workers: workers.clone(),
            transaction: transaction.clone(),
        })
    }

    /// The limits of the next part of `series`, unless its file ends first.
    pub fn whole_part(&self, series: Option<&Series>) -> PartLimits {
        self.part_after(series.map_or(0, |series| series.fill.encoded))
    }

    fn part_after(&self, encoded: usize) -> PartLimits {
        const FIRST_BYTES: usize = 16 << 20;
        let PartLimits { rows, bytes } = self.encoder.limits();
        PartLimits { rows, bytes: if self.starts_small { bytes.min(FIRST_BYTES.max(encoded / 8)) } else { bytes } }
    }
}

/// The bytes that `part` and the end of the file would add.
fn size_when_ended(mut appender: Appender, part: Option<&Part>) -> Result<u64> {
    struct Counter(u64);
    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    part.map_or(Ok(()), |part| appender.append(part.clone(), &mut counter))?;
    appender.finish(&mut counter).map(|_| counter.0)
}

/// What has been written.
#[derive(Default)]
pub(crate) struct Written {
    /// Where they can be read until the commit.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
    pub warnings: Vec<String>,
}

impl Written {
    pub fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.bytes += other.bytes;
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// Rows that have yet to be encoded. Each batch comes with the size of one of its rows in memory.
#[derive(Default)]
struct Rows {
    batches: VecDeque<(RecordBatch, usize)>,
    count: usize,
    bytes: usize,
}

impl Rows {
    fn push(&mut self, batch: RecordBatch, row_bytes: usize) {
        (self.count, self.bytes) = (self.count + batch.num_rows(), self.bytes + batch.num_rows() * row_bytes);
        self.batches.push_back((batch, row_bytes));
    }

    fn fills(&self, limits: PartLimits) -> bool {
        self.count >= limits.rows || self.bytes >= limits.bytes
    }

    fn take(&mut self, limits: PartLimits) -> Self {
        let mut taken = Self::default();
        while !taken.fills(limits)
            && let Some((batch, row_bytes)) = self.batches.pop_front()
        {
            let rows = (limits.rows - taken.count).min((limits.bytes - taken.bytes).div_ceil(row_bytes));
            if rows < batch.num_rows() {
                self.batches.push_front((batch.slice(rows, batch.num_rows() - rows), row_bytes));
                taken.push(batch.slice(0, rows), row_bytes);
            } else {
                taken.push(batch, row_bytes);
            }
        }
        (self.count, self.bytes) = (self.count - taken.count, self.bytes - taken.bytes);
        taken
    }

    fn put_back(&mut self, taken: Self) {
        (self.count, self.bytes) = (self.count + taken.count, self.bytes + taken.bytes);
        taken.batches.into_iter().rev().for_each(|batch| self.batches.push_front(batch));
    }
}

struct OpenFile {
    appender: Appender,
    out: NewFile,
}

/// How full the current file is. Where parts end depends on this and the rows alone, and not on the threads.
#[derive(Clone, Copy)]
struct Fill {
    rows: u64,
    /// Its size if it ended now. Only kept for [`FileSize::Bytes`].
    bytes: u64,
    /// Stored bytes for each byte in memory, lately.
    ratio: f64,
    /// Set after a part turned out too large.
    most_rows: usize,
    /// The size in memory of all rows that the series has encoded.
    encoded: usize,
}

impl Fill {
    fn next_part(&self, maker: &FileMaker) -> PartLimits {
        let PartLimits { rows, bytes } = maker.part_after(self.encoded);
        match maker.size {
            None => PartLimits { rows, bytes },
            Some(FileSize::Rows(target)) => PartLimits { rows: rows.min((target.get() - self.rows) as usize), bytes },
            Some(FileSize::Bytes(target)) => {
                let room = target.get().saturating_sub(self.bytes) as f64 / self.ratio;
                PartLimits { rows: rows.min(self.most_rows), bytes: bytes.min(room as usize).max(1) }
            }
        }
    }
}

pub(crate) struct Series {
    names: Names,
    waiting: Rows,
    /// How many whole parts to encode at once.
    width: usize,
    file: Option<OpenFile>,
    fill: Fill,
    written: Written,
}

impl Series {
    pub fn new(names: Names, width: usize) -> Self {
        let fill = Fill { rows: 0, bytes: 0, ratio: 0.25, most_rows: usize::MAX, encoded: 0 };
        Self { names, waiting: Rows::default(), width, file: None, fill, written: Written::default() }
    }

    pub fn push(&mut self, maker: &FileMaker, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() > 0 {
            let row_bytes = row_bytes(&batch);
            self.waiting.push(batch, row_bytes);
        }
        let PartLimits { rows, bytes } = maker.whole_part(Some(self));
        let wave = PartLimits { rows: rows.saturating_mul(self.width), bytes: bytes.saturating_mul(self.width) };
        if self.waiting.fills(wave) { self.encode_waiting(maker, false) } else { Ok(()) }
    }

    /// Writes the whole parts, closes the file for now, and gives back the rows that are left.
    pub fn pause(&mut self, maker: &FileMaker) -> Result<Vec<RecordBatch>> {
        self.encode_waiting(maker, false)?;
        self.file.as_mut().map_or(Ok(()), |file| file.out.close_for_now())?;
        Ok(std::mem::take(&mut self.waiting).batches.into_iter().map(|(batch, _)| batch).collect())
    }

    fn encode_waiting(&mut self, maker: &FileMaker, is_last: bool) -> Result<()> {
        loop {
            let mut wave = self.plan_wave(maker, is_last);
            if wave.is_empty() {
                return Ok(());
            }
            maker.workers.check()?;
            // Only a part that may be too large is needed again. Otherwise the encoder frees each column when done.
            let may_retry = matches!(maker.size, Some(FileSize::Bytes(_)));
            let encode = |(_, rows): &mut (PartLimits, Rows)| {
                let batches = if may_retry { rows.batches.clone() } else { std::mem::take(&mut rows.batches) };
                maker.encoder.encode(batches.into_iter().map(|(batch, _)| batch).collect())
            };
            let parts: Vec<Result<Part>> =
                maker.workers.run(|| wave.par_iter_mut().with_max_len(1).map(encode).collect());
            let mut unused = Vec::new();
            for ((limits, rows), part) in wave.into_iter().zip(parts) {
                let now = self.fill.next_part(maker);
                let is_as_planned = unused.is_empty() && (now.rows, now.bytes) == (limits.rows, limits.bytes);
                if !is_as_planned || !self.append(maker, part, &rows)? {
                    unused.push(rows);
                }
            }
            unused.into_iter().rev().for_each(|rows| self.waiting.put_back(rows));
        }
    }

    /// Takes the rows of the next few parts, guessing how full the file will be before each.
    fn plan_wave(&mut self, maker: &FileMaker, is_last: bool) -> Vec<(PartLimits, Rows)> {
        let (mut wave, mut fill, mut bytes, whole) = (Vec::new(), self.fill, 0, maker.whole_part(Some(self)).bytes);
        while self.waiting.count > 0 && bytes < self.width.saturating_mul(whole) && wave.len() < 16 * self.width {
            let limits = fill.next_part(maker);
            let is_sure = wave.is_empty() || limits.bytes == maker.part_after(fill.encoded).bytes;
            if !is_sure || !is_last && !self.waiting.fills(limits) {
                break;
            }
            let rows = self.waiting.take(limits);
            (bytes, fill.encoded) = (bytes + rows.bytes, fill.encoded + rows.bytes);
            fill.bytes += (rows.bytes as f64 * fill.ratio) as u64;
            fill.rows += rows.count as u64;
            if let Some(FileSize::Rows(target)) = maker.size {
                fill.rows %= target;
            }
            wave.push((limits, rows));
        }
        wave
    }

    /// False if the part would make the file too large. Its rows must then be cut anew.
    fn append(&mut self, maker: &FileMaker, part: Result<Part>, rows: &Rows) -> Result<bool> {
        let fill = self.fill;
        let file = self.open_file(maker)?;
        let path = file.out.final_path();
        let here = |error: Error| error.after_rows(fill.rows).in_file(path.display());
        let part = part.map_err(here)?;
        let mut bytes = 0;
        if let Some(FileSize::Bytes(target)) = maker.size {
            bytes = file.out.written() + size_when_ended(file.appender.clone(), Some(&part))?;
            let (gained, target) = (bytes.saturating_sub(fill.bytes).max(1), target.get() as f64);
            let is_too_large = bytes as f64 > target * (1.0 + TOLERANCE) && (rows.count > 1 || fill.rows > 0);
            // A small part that tops up a file says little about the next.
            if is_too_large
                || gained as f64 > target / 4.0
                || rows.fills(maker.part_after(fill.encoded))
                || fill.rows == 0
            {
                self.fill.ratio = gained as f64 / rows.bytes as f64;
            }
            self.fill.most_rows = if is_too_large && rows.count > 1 { rows.count * 9 / 10 } else { usize::MAX };
            if is_too_large {
                let is_stuck = rows.count == 1 || fill.bytes as f64 >= target * 0.91;
                return if is_stuck { self.end_file() } else { Ok(()) }.map(|()| false);
            }
        }
        let file = self.open_file(maker)?;
        file.appender.append(part, &mut file.out).map_err(here)?;
        self.fill.encoded += rows.bytes;
        self.grow(maker, rows.count as u64, bytes).map(|()| true)
    }

    fn grow(&mut self, maker: &FileMaker, rows: u64, to_bytes: u64) -> Result<()> {
        (self.fill.rows, self.fill.bytes) = (self.fill.rows + rows, to_bytes);
        match maker.size {
            Some(FileSize::Rows(target)) if self.fill.rows == target.get() => self.end_file(),
            Some(FileSize::Bytes(target)) if to_bytes as f64 >= target.get() as f64 * (1.0 - TOLERANCE) => {
                self.end_file()
            }
            _ => Ok(()),
        }
    }

    /// Copies a part of the file at `from`. False if the file must end inside it, so that it has to be decoded.
    pub fn copy(&mut self, maker: &FileMaker, part: &StoredPart, from: &Path) -> Result<bool> {
        if let Some(FileSize::Rows(target)) = maker.size
            && (self.fill.rows + self.waiting.count as u64) % target + part.rows() > target.get()
        {
            return Ok(false);
        }
        self.encode_waiting(maker, true)?;
        let length = part.bytes().end - part.bytes().start;
        if matches!(maker.size, Some(FileSize::Bytes(target)) if self.fill.bytes + length / 2 > target.get()) {
            self.end_file()?;
        }
        let file = self.open_file(maker)?;
        let copied = file.appender.append_stored(part, &mut file.out).and_then(|()| file.out.copy(from, part.bytes()));
        copied.map_err(|error| error.in_file(file.out.final_path().display()))?;
        let bytes = file.out.written();
        self.grow(maker, part.rows(), bytes).map(|()| true)
    }

    fn open_file(&mut self, maker: &FileMaker) -> Result<&mut OpenFile> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let name = self.names.next().unwrap_or_default();
                OpenFile { appender: maker.blank.clone(), out: maker.transaction.create(name)? }
            }
        };
        Ok(self.file.insert(file))
    }

    fn end_file(&mut self) -> Result<()> {
        let Some(OpenFile { appender, mut out }) = self.file.take() else { return Ok(()) };
        let warnings = appender.finish(&mut out).map_err(|error| error.in_file(out.final_path().display()))?;
        let bytes = out.written();
        self.written.add(Written { files: vec![out.finish()?], bytes, warnings });
        self.fill = Fill { rows: 0, bytes: 0, most_rows: usize::MAX, ..self.fill };
        Ok(())
    }

    /// With `needs_a_file`, a series of no rows leaves a file of none.
    pub fn finish(mut self, maker: &FileMaker, needs_a_file: bool) -> Result<Written> {
        self.encode_waiting(maker, true)?;
        if needs_a_file && self.written.files.is_empty() {
            self.open_file(maker)?;
        }
        self.end_file().map(|()| self.written)
    }
}
