//! Where bytes come from. Format crates ask a source for ranges and do no I/O of their own.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use crate::{Error, Result};

/// Bytes that many threads can read at any offset.
pub trait ByteSource: Send + Sync {
    /// The number of bytes, which must not change.
    fn size(&self) -> u64;

    /// Fills `out` from `offset`. A range past the end is an error.
    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()>;

    /// Reads a range. It is checked against the size before anything is allocated.
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let mut bytes = vec![0; checked_len(&range, self.size())?];
        self.read_into(range.start, &mut bytes)?;
        Ok(bytes.into())
    }
}

/// The length of `range`, which must lie within `size` bytes.
pub fn checked_len(range: &Range<u64>, size: u64) -> Result<usize> {
    if range.start > range.end || range.end > size {
        let Range { start, end } = range;
        return Err(Error::truncated(format!("bytes {start} to {end} are needed, but the file has {size}")));
    }
    Ok((range.end - range.start) as usize)
}

impl ByteSource for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let length = checked_len(&(offset..offset.saturating_add(out.len() as u64)), self.size())?;
        out.copy_from_slice(&self[offset as usize..][..length]);
        Ok(())
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        checked_len(&range, self.size())?;
        Ok(self.slice(range.start as usize..range.end as usize))
    }
}

/// A local file. It is read rather than mapped, because a mapped file that shrinks kills the process.
pub struct FileSource {
    file: File,
    size: u64,
}

impl FileSource {
    /// Opens the file for reading.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path)?)
    }

    /// Reads a file that is open already, whatever its position.
    pub fn new(file: File) -> Result<Self> {
        Ok(Self { size: file.metadata()?.len(), file })
    }
}

impl ByteSource for FileSource {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        checked_len(&(offset..offset.saturating_add(out.len() as u64)), self.size)?;
        Ok(std::os::unix::fs::FileExt::read_exact_at(&self.file, out, offset)?)
    }
}
