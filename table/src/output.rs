//! Where written bytes go. A file appears whole or not at all.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pilaster_scan::{Error, ErrorKind, Result};
use tempfile::TempPath;

use crate::commit::disk::copy_access;
use crate::disk::DiskWriter;

/// Small, so that whole chunks and Arrow buffers go out without a copy.
const BUFFER_BYTES: usize = 16 << 10;

const STAGED_PREFIX: &str = ".pilaster-";
const RANDOM_LETTERS: usize = 8;

/// The paths of staged files that exist.
static STAGED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn staged_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    STAGED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the hidden files of all unfinished writers, for a program that is about to die of a signal.
pub fn discard_staged_files() {
    staged_paths().drain(..).for_each(|path| drop(fs::remove_file(path)));
    crate::commit::abandon_all();
}

/// Where a writer's bytes go.
pub enum Destination {
    /// A file, or the folder of a table.
    File(PathBuf),
    /// Bytes go out as they are made, so a failure leaves a part of them.
    Stream(Box<dyn Write + Send>),
}

impl Destination {
    /// A file, or the folder of a table.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::File(path.as_ref().to_owned())
    }

    /// The path, unless it is a stream.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Stream(_) => None,
        }
    }

    /// The path, unless it is a device or a pipe, which cannot be staged and renamed.
    pub(crate) fn staged_path(&self) -> Option<&Path> {
        self.path().filter(|path| !fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()))
    }
}

/// An open destination that counts its bytes.
pub(crate) struct Output {
    sink: BufWriter<Box<dyn Write + Send>>,
    staged: Option<StagedFile>,
    written: u64,
}

impl Output {
    pub fn open(destination: Destination, overwrite: bool) -> Result<Self> {
        let staged = destination.staged_path().map(|path| StagedFile::create(path, overwrite)).transpose()?;
        let sink: Box<dyn Write + Send> = match (&staged, destination) {
            (Some(staged), _) => Box::new(DiskWriter::new(staged.file.try_clone()?, 0)),
            (None, Destination::File(path)) => Box::new(OpenOptions::new().write(true).open(path)?),
            (None, Destination::Stream(stream)) => stream,
        };
        Ok(Self { sink: BufWriter::with_capacity(BUFFER_BYTES, sink), staged, written: 0 })
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn commit(mut self) -> Result<()> {
        self.sink.flush()?;
        self.staged.map_or(Ok(()), StagedFile::commit)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.sink.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// Deletes the staged files in `folder` whose writers were killed. A live writer locks its file before it writes.
fn clear_leftovers(folder: &Path) {
    let staged = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(STAGED_PREFIX.as_bytes());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(staged) {
        let has_bytes = entry.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if has_bytes && entry.file_name().len() == STAGED_PREFIX.len() + RANDOM_LETTERS {
            let _ = File::open(entry.path()).map(|file| file.try_lock().map(|()| fs::remove_file(entry.path())));
        }
    }
}

fn target_exists() -> Error {
    Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "the file exists"))
        .with_help("pass --overwrite to replace it")
}

/// A hidden file beside the target. It is deleted when dropped.
struct StagedFile {
    file: File,
    hidden: TempPath,
    _listed: Listed,
    target: PathBuf,
    overwrite: bool,
}

/// An entry of [`STAGED`].
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        staged_paths().retain(|path| *path != self.0);
    }
}

impl StagedFile {
    fn create(target: &Path, overwrite: bool) -> Result<Self> {
        let existing = fs::metadata(target).ok();
        if existing.is_some() && !overwrite {
            return Err(target_exists());
        }
        // A link keeps pointing at its file, and a private file stays private.
        let target = if existing.is_some() { fs::canonicalize(target)? } else { std::path::absolute(target)? };
        let kept = existing.map(|found| found.permissions());
        clear_leftovers(folder_of(&target));
        let mut listed = staged_paths();
        let (file, hidden) = tempfile::Builder::new()
            .prefix(STAGED_PREFIX)
            .rand_bytes(RANDOM_LETTERS)
            .permissions(kept.clone().unwrap_or(Permissions::from_mode(0o666)))
            .tempfile_in(folder_of(&target))
            .map_err(|error| {
                // The library's own message would name the hidden file.
                Error::new(ErrorKind::Io(error.kind()), "no file can be made there")
                    .with_help("check that the folder exists and can be written")
            })?
            .into_parts();
        kept.map_or(Ok(()), |_| copy_access(&target, &hidden, 0))?;
        // Where locks are not supported, nobody else can take one either.
        let _ = file.lock();
        listed.push(hidden.to_path_buf());
        Ok(Self { file, _listed: Listed(hidden.to_path_buf()), hidden, target, overwrite })
    }

    fn commit(self) -> Result<()> {
        self.file.sync_all()?;
        let renamed = if self.overwrite {
            self.hidden.persist(&self.target)
        } else {
            self.hidden.persist_noclobber(&self.target)
        };
        renamed.map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => target_exists(),
            _ => failure.error.into(),
        })?;
        // The target is whole by now, and some file systems cannot sync a folder.
        let _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
