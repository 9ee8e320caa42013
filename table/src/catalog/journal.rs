//! Makes several changes to the catalog and its tables' folders appear as one.
//!
//! The changes are saved before the first is made, and each can be made twice. So whoever finds a journal finishes it.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use pilaster_scan::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::commit::{Witness, disk};

const FILE_NAME: &str = "journal.json";

/// Paths count from the warehouse unless they are absolute.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Journal {
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// Files of the catalog, each with its new content or none.
    pub files: Vec<(PathBuf, Option<String>)>,
    /// Folders that the moves have put out of sight.
    pub purges: Vec<PathBuf>,
    /// Files of the catalog that get this content only if a table's files have changed too.
    #[serde(default)]
    pub awaited: Vec<(Witness, PathBuf, String)>,
}

/// `None` if the file is not there.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let damaged = |cause| Error::corrupt(format!("this file of the catalog cannot be parsed ({cause})"));
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map_err(Error::from).and_then(|bytes| serde_json::from_slice(&bytes).map_err(damaged)),
    }
    .map_err(|error| error.in_file(path.display()))
}

pub(super) fn spell(entry: &impl Serialize) -> Result<String> {
    serde_json::to_string(entry).map(|text| text + "\n").map_err(Error::bad_value)
}

fn sync_folder_of(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), disk::sync)
}

fn replace(path: &Path, content: Option<&str>) -> Result<()> {
    let staged = path.with_file_name(".staged");
    match content {
        Some(content) => {
            let write = || fs::File::create(&staged)?.write_all(content.as_bytes());
            let placed = disk::step(&staged, write)
                .and_then(|()| disk::sync(&staged))
                .and_then(|()| disk::rename(&staged, path));
            placed.inspect_err(|_| drop(disk::remove_file(&staged)))?;
        }
        None if path.exists() => disk::remove_file(path)?,
        None => {}
    }
    sync_folder_of(path)
}

fn move_folder(from: &Path, to: &Path) -> Result<()> {
    if fs::symlink_metadata(from).is_err() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), |folder| disk::step(folder, || fs::create_dir_all(folder)))?;
    disk::rename(from, to).and_then(|()| sync_folder_of(to))
}

impl Journal {
    pub fn is_pending(catalog: &Path) -> bool {
        catalog.join(FILE_NAME).exists()
    }

    /// Finishes what a killed process began.
    pub fn recover(warehouse: &Path, catalog: &Path) -> Result<()> {
        let Some(journal) = read::<Self>(&catalog.join(FILE_NAME))? else { return Ok(()) };
        journal.move_folders(warehouse, catalog)?;
        journal.finish(warehouse, catalog)
    }

    pub fn save(&self, catalog: &Path) -> Result<()> {
        replace(&catalog.join(FILE_NAME), Some(&spell(self)?))
    }

    pub fn apply(&self, warehouse: &Path, catalog: &Path) -> Result<()> {
        match &self.files[..] {
            [] if self.moves.is_empty() => Ok(()),
            [(file, content)] if self.moves.is_empty() => replace(&warehouse.join(file), content.as_deref()),
            _ => {
                self.save(catalog)?;
                self.move_folders(warehouse, catalog)?;
                self.finish(warehouse, catalog)
            }
        }
    }

    /// A folder that cannot be moved now never can, so the moves before it are undone and the journal is dropped.
    fn move_folders(&self, warehouse: &Path, catalog: &Path) -> Result<()> {
        for (done, (from, to)) in self.moves.iter().enumerate() {
            if let Err(error) = move_folder(&warehouse.join(from), &warehouse.join(to)) {
                let is_undone = |(from, _): &&(PathBuf, PathBuf)| warehouse.join(from).exists();
                for (from, to) in self.moves[..=done].iter().rev().filter(|pair| !is_undone(pair)) {
                    move_folder(&warehouse.join(to), &warehouse.join(from))?;
                }
                return replace(&catalog.join(FILE_NAME), None).and(Err(error));
            }
        }
        Ok(())
    }

    fn finish(&self, warehouse: &Path, catalog: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(file, content)| replace(&warehouse.join(file), content.as_deref()))?;
        let mut due = self.awaited.iter().filter(|(witness, ..)| witness.has_happened());
        due.try_for_each(|(_, file, content)| replace(&warehouse.join(file), Some(content)))?;
        // Nothing reads a hidden folder, so one that cannot be removed must not block the catalog.
        self.purges.iter().for_each(|folder| drop(disk::remove_tree(&warehouse.join(folder))));
        replace(&catalog.join(FILE_NAME), None)
    }
}
