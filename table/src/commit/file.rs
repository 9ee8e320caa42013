//! A new file of a transaction.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilaster_scan::{Error, Result};

use super::{Transaction, disk};

const BUFFER_BYTES: usize = 128 << 10;
const SYNC_EVERY: u64 = 8 << 20;

/// It can be closed between writes, since a process may hold few files open.
pub(crate) struct NewFile {
    transaction: Arc<Transaction>,
    /// From the table's folder.
    name: PathBuf,
    open: Option<BufWriter<File>>,
    written: u64,
}

impl NewFile {
    pub(super) fn new(transaction: Arc<Transaction>, name: PathBuf, file: File) -> Self {
        Self { transaction, name, open: Some(BufWriter::with_capacity(BUFFER_BYTES, file)), written: 0 }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// Where the file will be.
    pub fn final_path(&self) -> PathBuf {
        self.transaction.given.join(&self.name)
    }

    fn writer(&mut self) -> Result<&mut BufWriter<File>> {
        let open = self.open.take().map(Ok::<_, Error>).unwrap_or_else(|| {
            let mut file = disk::open_for_writing(&self.transaction.staged(&self.name), false)?;
            file.seek(SeekFrom::End(0))?;
            Ok(BufWriter::with_capacity(BUFFER_BYTES, file))
        });
        Ok(self.open.insert(open?))
    }

    fn count(&mut self, bytes: u64) {
        if (self.written + bytes) / SYNC_EVERY > self.written / SYNC_EVERY {
            self.transaction.syncer.add(self.transaction.staged(&self.name));
        }
        self.written += bytes;
    }

    /// Appends a range of another file, inside the kernel where it can.
    pub fn copy(&mut self, from: &Path, range: Range<u64>) -> Result<()> {
        let (mut source, length) = (File::open(from)?, range.end - range.start);
        source.seek(SeekFrom::Start(range.start))?;
        let writer = self.writer()?;
        writer.flush()?;
        if io::copy(&mut source.take(length), writer.get_mut())? < length {
            return Err(Error::truncated("the file ends inside a stripe or row group").in_file(from.display()));
        }
        self.count(length);
        Ok(())
    }

    pub fn close_for_now(&mut self) -> Result<()> {
        Ok(self.open.take().map_or(Ok(()), |mut open| open.flush())?)
    }

    /// Returns the path under which it can be read until the commit.
    pub fn finish(mut self) -> Result<PathBuf> {
        let staged = self.transaction.staged(&self.name);
        disk::step(&self.final_path(), || Ok(self.close_for_now()?))?;
        self.transaction.syncer.add(staged.clone());
        Ok(staged)
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.writer()?.write(bytes)?;
        self.count(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open.as_mut().map_or(Ok(()), Write::flush)
    }
}
