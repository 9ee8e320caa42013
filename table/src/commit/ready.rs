//! The end of a transaction: all that can take long or fail comes first, and then tables change by renames alone.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilaster_scan::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Changes, Transaction, below, disk, stage};
use crate::partition::is_partition_folder;
use crate::snapshot::{Identity, identity};

/// A transaction whose new state is whole and on disk.
pub(crate) struct Ready {
    transaction: Transaction,
    changes: Changes,
    /// What was linked into the new state.
    kept: HashSet<PathBuf>,
    /// The file or folder that takes its place in the table, from the root.
    scope: PathBuf,
    swap: Swap,
}

#[derive(PartialEq)]
enum Swap {
    /// Nothing is in its place yet.
    Rename,
    Exchange,
    TwoRenames,
}

/// Tells, also after a crash, whether a commit took place.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Witness {
    path: OsString,
    identity: Identity,
}

impl Witness {
    pub(crate) fn has_happened(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|found| identity(&found) == self.identity)
    }
}

/// Changes all the tables, or after a failure none. Returns warnings.
pub(crate) fn publish(all: &[Ready]) -> Result<Vec<String>> {
    let current = std::env::current_dir().ok();
    stage::unless_abandoned(all.iter().map(|own| &own.transaction.stage), || {
        for (done, ready) in all.iter().enumerate() {
            if let Err(error) = ready.swap_in() {
                return all[..done].iter().try_for_each(Ready::swap_out).and(Err(error));
            }
        }
        Ok(())
    })?;
    Ok(all.iter().flat_map(|ready| ready.settle(current.as_deref())).collect())
}

impl Ready {
    pub fn table(&self) -> &Path {
        self.transaction.table()
    }

    pub fn witness(&self) -> Result<Witness> {
        Ok(Witness { path: self.live().into(), identity: identity(&fs::symlink_metadata(self.staged())?) })
    }

    fn staged(&self) -> PathBuf {
        below(&self.transaction.stage.new_state(), &self.scope)
    }

    fn live(&self) -> PathBuf {
        below(&self.transaction.root, &self.scope)
    }

    fn swap_in(&self) -> Result<()> {
        let (staged, live, aside) = (self.staged(), self.live(), self.transaction.stage.old_state());
        match self.swap {
            Swap::Rename => disk::rename(&staged, &live),
            Swap::Exchange => disk::exchange(&staged, &live),
            Swap::TwoRenames => disk::rename(&live, &aside).and_then(|()| disk::rename(&staged, &live)),
        }
    }

    /// A table that was set aside is put back when its stage is cleared.
    fn swap_out(&self) -> Result<()> {
        match self.swap {
            Swap::Exchange => disk::exchange(&self.staged(), &self.live()),
            Swap::Rename | Swap::TwoRenames => disk::rename(&self.live(), &self.staged()),
        }
    }

    /// The table has changed, so nothing here may be reported as a failure.
    fn settle(&self, current_folder: Option<&Path>) -> Vec<String> {
        let Self { transaction, changes, kept, scope, swap } = self;
        let (live, mut warnings) = (self.live(), Vec::new());
        warnings.extend(disk::sync(live.parent().unwrap_or(&live)).err().map(|error| error.to_string()));
        if *swap != Swap::Rename {
            let old = if *swap == Swap::Exchange { self.staged() } else { transaction.stage.old_state() };
            warnings.extend(transaction.rescue(&old, scope, changes, kept).err().map(|error| error.to_string()));
            let was_inside = current_folder.is_some_and(|current| current.starts_with(&live));
            warnings.extend(was_inside.then(|| "the current folder was replaced; run `cd \"$PWD\"` to see it".into()));
        }
        warnings
    }
}

impl Transaction {
    /// All files must have been finished. `None` if nothing is to change.
    pub(crate) fn prepare(self: Arc<Self>) -> Result<Option<Ready>> {
        let name = self.given.clone();
        let transaction = Arc::into_inner(self).ok_or_else(|| Error::invalid_argument("a file is still being written"));
        transaction.and_then(Self::complete_stage).map_err(|error| error.in_file(name.display()))
    }

    fn complete_stage(mut self) -> Result<Option<Ready>> {
        let mut changes = std::mem::take(&mut *self.changes());
        let Some(scope) = changes.scope(&self.root) else { return Ok(None) };
        self.refuse_links(&changes)?;
        self.refuse_read_only(&changes)?;
        let is_absent = |path: &&Path| fs::symlink_metadata(below(&self.root, path)).is_err();
        let (swap, scope) = match scope.ancestors().take_while(is_absent).last() {
            Some(fresh) => (Swap::Rename, fresh.to_owned()),
            None if self.can_exchange()? => (Swap::Exchange, scope),
            // Between two renames a reader would miss a partition and not know it, but it cannot miss the table.
            None => (Swap::TwoRenames, PathBuf::new()),
        };
        let mut kept = HashSet::new();
        if swap != Swap::Rename {
            self.create_folders(&scope, &mut changes.folders)?;
            self.link_kept(&scope, &mut changes, &mut kept)?;
        }
        let new = self.stage.new_state();
        changes.folders.iter().map(|folder| new.join(folder)).chain([new.clone()]).for_each(|own| self.syncer.add(own));
        self.syncer.finish()?;
        Ok(Some(Ready { transaction: self, changes, kept, scope, swap }))
    }

    /// An exchange above a folder would get past its permissions.
    fn refuse_read_only(&self, changes: &Changes) -> Result<()> {
        let emptied = changes.removed.iter().map(PathBuf::as_path).filter(|path| is_partition_folder(path));
        let folders: BTreeSet<&Path> = changes.added.iter().filter_map(|file| file.parent()).chain(emptied).collect();
        folders.into_iter().try_for_each(|folder| {
            let live = below(&self.root, folder);
            match rustix::fs::access(&live, rustix::fs::Access::WRITE_OK) {
                Err(cause @ rustix::io::Errno::ACCESS) => {
                    Err(Error::from(io::Error::from(cause)).in_file(live.display()))
                }
                _ => Ok(()),
            }
        })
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
        disk::copy_access(&live, &below(&new, folder), 0)
    }

    /// Moves into the table what other programs put into the `old` folder while its copy was being made.
    pub(super) fn rescue(&self, old: &Path, folder: &Path, changes: &Changes, seen: &HashSet<PathBuf>) -> Result<()> {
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
