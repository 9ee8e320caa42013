//! Changes a table in one step.
//!
//! New files are written into a hidden copy of the table's folders. Files that stay are linked into it, and then the
//! deepest folder that holds every change is exchanged with its copy. So any program, at any moment, finds the old
//! table or the new one.

pub(crate) mod disk;
#[cfg(test)]
pub(crate) mod faults;
mod file;
mod ready;
mod stage;
mod syncer;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pilaster_scan::{Error, ErrorKind, Result};

pub(crate) use self::file::NewFile;
pub use self::ready::Witness;
pub(crate) use self::ready::{Ready, publish};
use self::stage::Stage;
pub(crate) use self::stage::abandon_all;
use self::syncer::Syncer;
use crate::listing::is_hidden;
use crate::partition::is_partition_folder;

/// The only writer of a table. Dropped without a commit, it leaves the table as it was.
pub(crate) struct Transaction {
    /// The table's folder as the user named it.
    given: PathBuf,
    root: PathBuf,
    /// The way from `root` to the table's folder, which may be a partition of a larger table.
    inside: PathBuf,
    /// New files are no more open to others than one that the table has.
    file_mode: u32,
    changes: Mutex<Changes>,
    syncer: Syncer,
    stage: Stage,
}

/// Paths count from the root.
#[derive(Default)]
struct Changes {
    added: Vec<PathBuf>,
    folders: BTreeSet<PathBuf>,
    removed: HashSet<PathBuf>,
}

/// The folder of the table that `folder` is, or is a partition of.
pub fn top_folder(folder: &Path) -> &Path {
    folder.ancestors().find(|above| !is_partition_folder(above)).unwrap_or(folder)
}

/// The real path of `table`'s top folder, above any partition folders, and the way down from there.
fn locate(table: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let absolute = std::path::absolute(table)?;
    let resolve = |known: &Path| Some(fs::canonicalize(known).ok()?.join(absolute.strip_prefix(known).ok()?));
    let real: PathBuf = absolute.ancestors().find_map(resolve).as_ref().unwrap_or(&absolute).components().collect();
    let root = top_folder(&real);
    Ok((root.to_owned(), real.strip_prefix(root).unwrap_or(Path::new("")).to_owned()))
}

/// True if another writer is at work on the table at `path`. What a dead one left is cleared away.
pub fn is_being_written(path: &Path) -> bool {
    locate(path).is_ok_and(|(root, _)| Stage::tidy(&root))
}

/// True if the table at `path` is absent only because a writer is between two renames.
pub(crate) fn is_set_aside(path: &Path) -> bool {
    locate(path).is_ok_and(|(root, _)| Stage::has_old_state(&root))
}

/// The permissions of any one data file in or below `folder`.
fn mode_of_a_file(folder: &Path) -> Option<u32> {
    let mode = |entry: fs::DirEntry| match entry.metadata().ok()? {
        found if found.is_dir() => mode_of_a_file(&entry.path()),
        found => found.is_file().then(|| found.mode()),
    };
    fs::read_dir(folder).ok()?.flatten().filter(|entry| !is_hidden(&entry.path())).find_map(mode)
}

/// `base` and `path` joined, without the slash that an empty `path` would leave.
fn below(base: &Path, path: &Path) -> PathBuf {
    base.components().chain(path.components()).collect()
}

impl Transaction {
    /// Waits for any other process that writes `table`.
    pub fn begin(table: &Path) -> Result<Arc<Self>> {
        let begin = || {
            let (root, inside) = locate(table)?;
            let device = |path: &Path| fs::metadata(path).ok().map(|found| found.dev());
            if device(&root).is_some_and(|own| root.parent().and_then(device) != Some(own)) {
                return Err(Error::unsupported("a mount point cannot be replaced in one step")
                    .with_help("keep the table in a folder inside it"));
            }
            let (stage, syncer) = (Stage::wait_for(&root)?, Syncer::start()?);
            let model = mode_of_a_file(&below(&root, &inside)).or_else(|| mode_of_a_file(&root));
            let (given, file_mode) = (table.to_owned(), model.map_or(0o666, |mode| mode & 0o666 | 0o600));
            Ok(Arc::new(Self { given, root, inside, file_mode, changes: Mutex::default(), syncer, stage }))
        };
        begin().map_err(|error: Error| error.in_file(table.display()))
    }

    pub fn table(&self) -> &Path {
        &self.given
    }

    /// A place for temporary files on the table's own disk.
    pub fn scratch_folder(&self) -> &Path {
        self.stage.folder()
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn staged(&self, name: &Path) -> PathBuf {
        self.stage.new_state().join(below(&self.inside, name))
    }

    /// Starts a file. `name` counts from the table's folder.
    pub fn create(self: &Arc<Self>, name: PathBuf) -> Result<NewFile> {
        self.make_room_for(&name)?;
        let file = disk::create_file(&self.staged(&name), self.file_mode)?;
        Ok(NewFile::new(self.clone(), name, file))
    }

    /// Adds the file at `from` without copying it, where the file system allows that.
    pub fn link(&self, name: &Path, from: &Path) -> Result<()> {
        self.make_room_for(name)?;
        disk::link(from, &self.staged(name))
    }

    fn make_room_for(&self, name: &Path) -> Result<()> {
        let (path, mut changes) = (below(&self.inside, name), self.changes());
        self.create_folders(path.parent().unwrap_or(Path::new("")), &mut changes.folders)?;
        changes.added.push(path);
        Ok(())
    }

    /// Where a finished file will be after the commit.
    pub fn final_path(&self, staged: &Path) -> PathBuf {
        self.given.join(staged.strip_prefix(self.staged(Path::new(""))).unwrap_or(staged))
    }

    fn create_folders(&self, folder: &Path, made: &mut BTreeSet<PathBuf>) -> Result<()> {
        let Some(parent) = folder.parent().filter(|_| !made.contains(folder)) else { return Ok(()) };
        self.create_folders(parent, made)?;
        disk::create_folder(&self.stage.new_state().join(folder)).map_err(|error| match error.kind() {
            ErrorKind::Io(io::ErrorKind::AlreadyExists) => {
                Error::unsupported("this file system ignores case, and two partition values differ only in that")
                    .in_file(self.root.join(folder).display())
            }
            _ => error,
        })?;
        made.insert(folder.to_owned());
        Ok(())
    }

    /// Drops a file, or a folder with all that it has now. `name` counts from the table's folder.
    pub fn remove(&self, name: &Path) {
        let path = below(&self.inside, name);
        // Hadoop would hold a new file of the same name to the old one's checksum.
        let checksum = path.file_name().map(|name| {
            let mut checksum = OsString::from(".");
            checksum.extend([name, ".crc".as_ref()]);
            path.with_file_name(checksum)
        });
        self.changes().removed.extend(checksum.into_iter().chain([path]));
    }

    /// Makes the changes appear. All files must have been finished. Returns warnings.
    pub fn commit(self: Arc<Self>) -> Result<Vec<String>> {
        publish(self.prepare()?.as_slice())
    }
}
