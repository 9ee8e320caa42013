//! Notices when a table changes under a reader, which would otherwise get a part of each state.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use pilaster_scan::{ByteSource, Error, FileSource, Result};

pub(crate) fn changed() -> Error {
    Error::from(io::Error::other("the table changed while it was being read")).with_help("run the command again")
}

/// Which file or folder a name stood for, and in what state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// The number alone may be given out again.
    identity: (u64, Option<SystemTime>),
    modified: Option<SystemTime>,
    pub bytes: u64,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self { identity: (found.ino(), found.created().ok()), modified: found.modified().ok(), bytes: found.len() }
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

fn open_unchanged(path: &Path, stamp: Stamp) -> Result<FileSource> {
    let file = File::open(path)
        .map_err(|error| if error.kind() == io::ErrorKind::NotFound { changed() } else { error.into() })?;
    if Stamp::of(&file.metadata()?) == stamp { Ok(FileSource::with_size(file, stamp.bytes)) } else { Err(changed()) }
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
