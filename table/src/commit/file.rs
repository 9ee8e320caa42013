//! A new file of a transaction.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilaster_scan::{Error, Result};

use super::{Transaction, disk};
use crate::disk::DiskWriter;

const BUFFER_BYTES: usize = 128 << 10;
const SYNC_EVERY: u64 = 8 << 20;

/// It can be closed between writes, since a process may hold few files open.
pub(crate) struct NewFile {
    transaction: Arc<Transaction>,
    /// From the table's folder.
    name: PathBuf,
    open: Option<BufWriter<DiskWriter>>,
    written: u64,
    /// How much had been written when it was last given to the syncer.
    synced: u64,
}

fn buffered(file: File, length: u64) -> BufWriter<DiskWriter> {
    BufWriter::with_capacity(BUFFER_BYTES, DiskWriter::new(file, length))
}

impl NewFile {
    pub(super) fn new(transaction: Arc<Transaction>, name: PathBuf, file: File) -> Self {
        Self { transaction, name, open: Some(buffered(file, 0)), written: 0, synced: 0 }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// Where the file will be.
    pub fn final_path(&self) -> PathBuf {
        self.transaction.given.join(&self.name)
    }

    fn take_writer(&mut self) -> Result<BufWriter<DiskWriter>> {
        self.open.take().map(Ok).unwrap_or_else(|| {
            Ok(buffered(disk::open_for_writing(&self.transaction.staged(&self.name))?, self.written))
        })
    }

    /// Appends a range of another file.
    pub fn copy(&mut self, from: &Path, range: Range<u64>) -> Result<()> {
        let (source, length) = (File::open(from)?, range.end - range.start);
        // Unlike `flush`, this empties the buffer without waiting for the disk.
        let mut writer = self.take_writer()?.into_inner().map_err(io::IntoInnerError::into_error)?;
        writer.copy(&source, range).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Error::truncated("the file ends inside a stripe or row group").in_file(from.display())
            }
            _ => error.into(),
        })?;
        (self.open, self.written) = (Some(BufWriter::with_capacity(BUFFER_BYTES, writer)), self.written + length);
        Ok(())
    }

    pub fn close_for_now(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |mut open| open.flush())?;
        if self.written >= self.synced + SYNC_EVERY {
            self.transaction.syncer.add(self.transaction.staged(&self.name));
            self.synced = self.written;
        }
        Ok(())
    }

    /// Returns the path under which it can be read until the commit.
    pub fn finish(mut self) -> Result<PathBuf> {
        let staged = self.transaction.staged(&self.name);
        disk::step(&self.final_path(), || self.open.take().map_or(Ok(()), |mut open| open.flush()))?;
        self.transaction.syncer.add(staged.clone());
        Ok(staged)
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let writer = self.take_writer()?;
        let count = self.open.insert(writer).write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open.as_mut().map_or(Ok(()), Write::flush)
    }
}
