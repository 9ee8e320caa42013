//! The hidden folder beside a table in which its next state is built, and the lock in it.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pilaster_scan::{Error, ErrorKind, Result};

use super::disk;

/// The content of the lock file. It says what the other entries of the folder mean.
const FORMAT: &str = "pilaster stage 1\n";

const OLD: &str = "old";

/// The stages that this process holds. A table changes only while this is locked.
static HELD: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn held() -> MutexGuard<'static, Vec<PathBuf>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives up every unfinished write of a table, for a program that is about to die of a signal.
pub fn abandon_all() {
    // A stage with an old state may have the only copy of its table.
    for folder in held().drain(..).filter(|folder| !folder.join(OLD).exists()) {
        // Writers are still adding files, and cannot follow the folder to its new name.
        let _ = fs::rename(folder.join("new"), folder.join("abandoned"));
        let _ = fs::remove_dir_all(folder);
    }
}

/// Runs the step that changes tables, unless a signal has had staged files deleted. A signal waits for it.
pub fn unless_abandoned<'a>(mut all: impl Iterator<Item = &'a Stage>, step: impl FnOnce() -> Result<()>) -> Result<()> {
    let held = held();
    if all.all(|own| held.contains(&own.folder)) {
        step()
    } else {
        Err(io::Error::from(io::ErrorKind::Interrupted).into())
    }
}

/// A locked stage. Dropping it clears it away.
pub struct Stage {
    folder: PathBuf,
    /// The table's top folder.
    root: PathBuf,
    lock: File,
}

fn folder_beside(root: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([root.file_name().unwrap_or_default(), ".pilaster-stage".as_ref()]);
    root.with_file_name(name)
}

impl Stage {
    /// Waits for any other process that writes the table.
    pub fn wait_for(root: &Path) -> Result<Self> {
        let folder = folder_beside(root);
        let busy = || Error::new(ErrorKind::Io(io::ErrorKind::ResourceBusy), "another writer has this table open");
        // A thread that waited for its own writer would wait for ever.
        if held().contains(&folder) {
            return Err(busy().with_help("finish or drop that one first"));
        }
        let stage = Self::lock(root, true)?.ok_or_else(busy)?;
        stage.clear()?;
        disk::create_folder(&stage.new_state())?;
        // Who may not read the table must not read its next state either.
        if root.is_dir() {
            disk::copy_access(root, &stage.new_state(), 0o700)?;
        }
        Ok(stage)
    }

    pub fn has_old_state(root: &Path) -> bool {
        folder_beside(root).join(OLD).exists()
    }

    /// Clears what a dead writer left, and says whether a live one is at work.
    pub fn tidy(root: &Path) -> bool {
        folder_beside(root).exists() && matches!(Self::lock(root, false), Ok(None))
    }

    fn lock(root: &Path, waits: bool) -> Result<Option<Self>> {
        let folder = folder_beside(root);
        let path = folder.join("lock");
        loop {
            match disk::create_folder(&folder).map_err(|error| error.kind()) {
                Ok(()) | Err(ErrorKind::Io(io::ErrorKind::AlreadyExists)) => {}
                Err(kind) => {
                    return Err(Error::new(kind, "a table is built beside its folder, and nothing can be made there")
                        .with_help("check that the folder above it exists and can be written"));
                }
            }
            // Clearing a stage deletes, and so must not be led elsewhere.
            if folder.is_symlink() {
                return Err(Error::unsupported("a symbolic link is where the table's next state would be built")
                    .in_file(folder.display())
                    .with_help("remove it"));
            }
            let mut options = OpenOptions::new();
            options.read(true).write(true).create(true).custom_flags(rustix::fs::OFlags::NOFOLLOW.bits() as i32);
            let lock = match disk::step(&path, || options.open(&path)) {
                Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::NotFound) => continue,
                opened => opened?,
            };
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if waits => lock.lock()?,
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked.map_err(io::Error::from)?,
            }
            // The last holder removes the file, and a lock on a removed file keeps nobody out.
            if fs::metadata(&path).map(|found| found.ino()).ok() != Some(lock.metadata()?.ino()) {
                continue;
            }
            let content = io::read_to_string(&lock)?;
            if !FORMAT.starts_with(&content) {
                return Err(Error::unsupported("a newer Pilaster left an unfinished write here")
                    .in_file(folder.display())
                    .with_help("run any command of that version on the table"));
            }
            held().push(folder.clone());
            // It is made first, so that a full disk leaves no folder behind.
            let stage = Self { folder, root: root.to_owned(), lock };
            disk::step(&path, || (&stage.lock).write_all(&FORMAT.as_bytes()[content.len()..]))?;
            return Ok(Some(stage));
        }
    }

    /// Stands for the table's top folder.
    pub fn new_state(&self) -> PathBuf {
        self.folder.join("new")
    }

    /// Where the table waits between the two renames that stand in for an exchange.
    pub fn old_state(&self) -> PathBuf {
        self.folder.join(OLD)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts back a table that was set aside, and removes all else but the lock.
    fn clear(&self) -> Result<()> {
        let (old, discarded) = (self.old_state(), self.folder.join("abandoned"));
        self.discard(&discarded)?;
        if old.exists() {
            // Renamed first, so that a half-deleted table can never be put back.
            disk::rename(&old, if self.root.exists() { &discarded } else { &self.root })?;
            self.discard(&discarded)?;
        }
        ["new", "probe"].into_iter().try_for_each(|name| self.discard(&self.folder.join(name)))
    }

    /// An old state may hold a folder that only another user can empty. That must not stop all later writes.
    fn discard(&self, path: &Path) -> Result<()> {
        disk::remove_tree(path).or_else(|error| match error.kind() {
            ErrorKind::Io(io::ErrorKind::PermissionDenied) => {
                disk::rename(path, &self.folder.join(format!("undeletable-{}", path.metadata()?.ino())))
            }
            _ => Err(error),
        })
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // What cannot be removed now is left for the next command.
        let cleared = self.clear();
        held().retain(|folder| *folder != self.folder);
        let _ = cleared
            .and_then(|()| disk::remove_file(&self.folder.join("lock")))
            .and_then(|()| disk::remove_empty_folder(&self.folder));
    }
}
