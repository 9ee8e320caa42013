//! Notices when a table changes under a reader, which would otherwise get a part of each state.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use pilaster_scan::{ByteSource, Error, Result, checked_len};

pub(crate) fn changed() -> Error {
    Error::from(io::Error::other("the table changed while it was being read")).with_help("run the command again")
}

fn file_changed() -> Error {
    Error::from(io::Error::other("the file changed while it was being read")).with_help("run the command again")
}

/// The number of a file or folder, and when it was made, since the number may be given out again.
pub(crate) type Identity = (u64, Option<SystemTime>);

pub(crate) fn identity(found: &Metadata) -> Identity {
    (found.ino(), found.created().ok())
}

/// Which file or folder a name stood for, and in what state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    identity: Identity,
    modified: Option<SystemTime>,
    pub bytes: u64,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self { identity: identity(found), modified: found.modified().ok(), bytes: found.len() }
    }

    pub fn at(path: &Path) -> Result<Self> {
        let found = fs::metadata(if path.as_os_str().is_empty() { Path::new(".") } else { path });
        Ok(Self::of(&found.map_err(|error| Error::from(error).in_file(path.display()))?))
    }
}

/// The folders that were listed. A commit replaces one of them, or adds one entry.
#[derive(Default)]
pub(crate) struct Snapshot(Vec<(PathBuf, Stamp)>);

impl Snapshot {
    /// To be called before `folder` is listed.
    pub fn add(&mut self, folder: &Path) -> Result<()> {
        Stamp::at(folder).map(|stamp| self.0.push((folder.to_owned(), stamp)))
    }

    /// True if all that was listed belongs to one state of the table.
    pub fn is_whole(&self) -> bool {
        self.0.iter().all(|(folder, then)| Stamp::at(folder).is_ok_and(|now| now.identity == then.identity))
    }

    /// True if nothing has been replaced or added in the listed folders that are part of `table`.
    pub fn is_current_within(&self, table: &Path) -> bool {
        let Ok(table) = fs::canonicalize(table) else { return true };
        let is_outside =
            |folder: &Path| fs::canonicalize(Path::new(".").join(folder)).is_ok_and(|real| !real.starts_with(&table));
        self.0.iter().all(|(folder, then)| Stamp::at(folder).is_ok_and(|now| now == *then) || is_outside(folder))
    }
}

/// An open file that fails once another program has written over it, and does not give parts of two contents.
pub(crate) struct WatchedFile {
    file: File,
    stamp: Stamp,
    /// Its first and last bytes, if it may grow as a log does. They tell growth from a longer content.
    ends: Option<Vec<u8>>,
}

impl WatchedFile {
    /// Only the bytes that it has now are read.
    pub fn growing(file: File, stamp: Stamp) -> Result<Self> {
        let watched = Self { file, stamp, ends: None };
        Ok(Self { ends: Some(watched.read_ends()?), ..watched })
    }

    fn read_ends(&self) -> io::Result<Vec<u8>> {
        const END_BYTES: u64 = 1024;
        let length = self.stamp.bytes.min(END_BYTES);
        let mut ends = vec![0; 2 * length as usize];
        let (first, last) = ends.split_at_mut(length as usize);
        self.file.read_exact_at(first, 0)?;
        self.file.read_exact_at(last, self.stamp.bytes - length).map(|()| ends)
    }

    fn is_as_it_was(&self) -> io::Result<bool> {
        let now = Stamp::of(&self.file.metadata()?);
        Ok(now == self.stamp
            || now.bytes > self.stamp.bytes && self.ends.is_some() && self.read_ends().ok() == self.ends)
    }
}

impl ByteSource for WatchedFile {
    fn size(&self) -> u64 {
        self.stamp.bytes
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        checked_len(&(offset..offset.saturating_add(out.len() as u64)), self.size())?;
        let read = self.file.read_exact_at(out, offset);
        if self.is_as_it_was()? { Ok(read?) } else { Err(file_changed()) }
    }
}

fn open_unchanged(path: &Path, stamp: Stamp) -> Result<WatchedFile> {
    let file = File::open(path)
        .map_err(|error| if error.kind() == io::ErrorKind::NotFound { changed() } else { error.into() })?;
    if Stamp::of(&file.metadata()?) == stamp { Ok(WatchedFile { file, stamp, ends: None }) } else { Err(changed()) }
}

/// Fails unless the file at `path` is still as `stamp` has it.
pub(crate) fn check_unchanged(path: &Path, stamp: Stamp) -> Result<()> {
    if Stamp::at(path)? == stamp { Ok(()) } else { Err(file_changed().in_file(path.display())) }
}

pub(crate) fn read_whole(path: &Path, stamp: Stamp) -> Result<Bytes> {
    open_unchanged(path, stamp)?.read(0..stamp.bytes)
}

type Slot = Mutex<Option<Arc<dyn ByteSource>>>;

/// The [`ReopenedFile`]s that are open, oldest first.
static OPEN: Mutex<VecDeque<Weak<Slot>>> = Mutex::new(VecDeque::new());
const MOST_OPEN: usize = 24;
const SMALL_BYTES: u64 = 256 << 10;

/// A file that is open only while it is among the last few read, since a process may hold few at once.
pub(crate) struct ReopenedFile {
    path: PathBuf,
    stamp: Stamp,
    slot: Arc<Slot>,
}

impl ReopenedFile {
    pub fn new(path: &Path, stamp: Stamp) -> Self {
        Self { path: path.to_owned(), stamp, slot: Arc::default() }
    }

    fn open(&self, is_for_tail: bool) -> Result<Arc<dyn ByteSource>> {
        let set = |slot: &Slot, file| *slot.lock().unwrap_or_else(PoisonError::into_inner) = file;
        if let Some(file) = self.slot.lock().unwrap_or_else(PoisonError::into_inner).clone() {
            return Ok(file);
        }
        let file = open_unchanged(&self.path, self.stamp)?;
        // One read of a small file is quicker than one for each column.
        let is_read_whole = !is_for_tail && file.size() <= SMALL_BYTES;
        let file: Arc<dyn ByteSource> =
            if is_read_whole { Arc::new(file.read(0..file.size())?) } else { Arc::new(file) };
        set(&self.slot, Some(file.clone()));
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.push_back(Arc::downgrade(&self.slot));
        let oldest = (open.len() > MOST_OPEN).then(|| open.pop_front()?.upgrade()).flatten();
        drop(open);
        oldest.inspect(|slot| set(slot, None));
        Ok(file)
    }
}

impl ByteSource for ReopenedFile {
    fn size(&self) -> u64 {
        self.stamp.bytes
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.open(offset.saturating_add(out.len() as u64) == self.size())?.read_into(offset, out)
    }
}
