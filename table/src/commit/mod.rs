//! Changes a table in one step.
//!
//! New files are written into a hidden copy of the table's folders. Files that stay are linked into it, and then the
//! deepest folder that holds every change is exchanged with its copy. So any program, at any moment, finds the old
//! table or the new one.

pub(crate) mod disk;
#[cfg(test)]
pub(crate) mod faults;
mod file;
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
use self::stage::Stage;
pub(crate) use self::stage::abandon_all;
use self::syncer::Syncer;
use crate::partition::is_partition_folder;

/// The only writer of a table. Dropped without a commit, it leaves the table as it was.
pub(crate) struct Transaction {
    /// The table's folder as the user named it.
    given: PathBuf,
    root: PathBuf,
    /// The way from `root` to the table's folder, which may be a partition of a larger table.
    inside: PathBuf,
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
pub(crate) fn top_folder(folder: &Path) -> &Path {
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
            Ok(Arc::new(Self { given: table.to_owned(), root, inside, changes: Mutex::default(), syncer, stage }))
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
        let file = disk::open_for_writing(&self.staged(&name), true)?;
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
        let name = self.given.clone();
        let transaction = Arc::into_inner(self).ok_or_else(|| Error::invalid_argument("a file is still being written"));
        transaction.and_then(Self::swap_in).map_err(|error| error.in_file(name.display()))
    }

    fn swap_in(mut self) -> Result<Vec<String>> {
        let mut changes = std::mem::take(&mut *self.changes());
        let new = self.stage.new_state();
        let Some(mut scope) = changes.scope(&self.root) else { return Ok(Vec::new()) };
        self.refuse_links(&changes)?;
        let is_absent = |path: &&Path| fs::symlink_metadata(below(&self.root, path)).is_err();
        let fresh = scope.ancestors().take_while(is_absent).last().map(Path::to_owned);
        let can_exchange = fresh.is_some() || self.can_exchange()?;
        let mut kept = HashSet::new();
        if fresh.is_none() {
            // Between two renames a reader would miss a partition and not know it, but it cannot miss the table.
            if !can_exchange {
                scope = PathBuf::new();
            }
            self.create_folders(&scope, &mut changes.folders)?;
            self.link_kept(&scope, &mut changes, &mut kept)?;
        }
        let scope = fresh.clone().unwrap_or(scope);
        let (staged, live) = (below(&new, &scope), below(&self.root, &scope));
        changes
            .folders
            .iter()
            .map(|folder| new.join(folder))
            .chain([new.clone()])
            .for_each(|path| self.syncer.add(path));
        self.syncer.finish()?;

        let was_inside = std::env::current_dir().is_ok_and(|current| current.starts_with(&live));
        self.stage.publish(|| match (&fresh, can_exchange) {
            (Some(_), _) => disk::rename(&staged, &live),
            (None, true) => disk::exchange(&staged, &live),
            (None, false) => disk::rename(&live, &self.stage.old_state()).and_then(|()| disk::rename(&staged, &live)),
        })?;
        // The table has changed, so from here on nothing may be reported as a failure.
        let mut warnings = Vec::new();
        warnings.extend(disk::sync(live.parent().unwrap_or(&live)).err().map(|error| error.to_string()));
        if fresh.is_none() {
            let old = if can_exchange { staged } else { self.stage.old_state() };
            warnings.extend(self.rescue(&old, &scope, &changes, &kept).err().map(|error| error.to_string()));
            warnings.extend(was_inside.then(|| "the current folder was replaced; run `cd \"$PWD\"` to see it".into()));
        }
        Ok(warnings)
    }

    fn refuse_links(&self, changes: &Changes) -> Result<()> {
        let holders = changes.removed.iter().flat_map(|path| path.ancestors().skip(1));
        let folders: BTreeSet<&Path> = holders.chain(changes.folders.iter().map(PathBuf::as_path)).collect();
        let is_changed = |folder: &&Path| !folder.ancestors().any(|above| changes.removed.contains(above));
        match folders.into_iter().filter(is_changed).map(|folder| self.root.join(folder)).find(|path| path.is_symlink())
        {
            Some(link) => Err(Error::unsupported("a partition behind a symbolic link cannot change with its table")
                .in_file(link.display())
                .with_help("name the folder that it points to")),
            None => Ok(()),
        }
    }

    fn can_exchange(&self) -> Result<bool> {
        let probe = self.stage.folder().join("probe");
        let (a, b) = (probe.join("a"), probe.join("b"));
        [&probe, &a, &b].into_iter().try_for_each(|folder| disk::create_folder(folder))?;
        Ok(disk::exchange(&a, &b).is_ok())
    }

    /// Links what stays of the live `folder` into its copy, and notes it in `kept`.
    fn link_kept(&self, folder: &Path, changes: &mut Changes, kept: &mut HashSet<PathBuf>) -> Result<()> {
        let (live, new) = (below(&self.root, folder), self.stage.new_state());
        if !folder.ancestors().any(|above| changes.removed.contains(above)) {
            for (path, is_folder) in entries(&live, folder)? {
                let is_removed = changes.removed.contains(&path);
                if is_folder && (!is_removed || changes.folders.contains(&path)) {
                    self.create_folders(&path, &mut changes.folders)?;
                    self.link_kept(&path, changes, kept)?;
                } else if !is_removed {
                    disk::link(&self.root.join(&path), &new.join(&path))?;
                }
                kept.insert(path);
            }
        }
        disk::copy_access(&live, &below(&new, folder))
    }

    /// Moves into the table what other programs put into the `old` folder while its copy was being made.
    fn rescue(&self, old: &Path, folder: &Path, changes: &Changes, seen: &HashSet<PathBuf>) -> Result<()> {
        if folder.ancestors().any(|above| changes.removed.contains(above)) {
            return Ok(());
        }
        for (path, is_folder) in entries(old, folder)? {
            let (from, to) = (old.join(path.file_name().unwrap_or_default()), self.root.join(&path));
            if !seen.contains(&path) && !to.exists() {
                disk::rename(&from, &to)?;
            } else if is_folder {
                self.rescue(&from, &path, changes, seen)?;
            }
        }
        Ok(())
    }
}

/// The entries of the folder at `real`, named from `folder`, and whether each is a folder itself.
fn entries(real: &Path, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        entry.and_then(|entry| Ok((folder.join(entry.file_name()), entry.file_type()?.is_dir())))
    };
    disk::step(real, || fs::read_dir(real)?.map(describe).collect())
}

impl Changes {
    /// The deepest folder that holds every change, or the new file if that is the only one.
    fn scope(&self, root: &Path) -> Option<PathBuf> {
        // One entry tells as much as all that lie beside it, unless they are folders that get new files.
        let mut holders: HashSet<PathBuf> = HashSet::new();
        let is_news = |path: &&PathBuf| {
            let holder = if self.folders.contains(*path) { None } else { path.parent() };
            !holder.is_some_and(|holder| holders.contains(holder))
                && fs::symlink_metadata(below(root, path))
                    .inspect(|_| holders.extend(holder.map(Path::to_owned)))
                    .is_ok()
        };
        let removed: Vec<&PathBuf> = self.removed.iter().filter(is_news).collect();
        if let ([only], []) = (&self.added[..], &removed[..]) {
            return Some(only.clone()).filter(|only| !root.join(only).exists()).or(only.parent().map(Path::to_owned));
        }
        let holders = self.added.iter().chain(removed).map(|path| match self.folders.contains(path) {
            true if !root.join(path).is_symlink() => path.as_path(),
            _ => path.parent().unwrap_or(path),
        });
        holders
            .reduce(|common, next| common.ancestors().find(|above| next.starts_with(above)).unwrap_or(common))
            .map(Path::to_owned)
    }
}
