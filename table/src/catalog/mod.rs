//! The databases, tables and views of a warehouse: one JSON file each, in a hidden folder of it.
//!
//! Readers share a lock, and an edit takes it alone. Reading a warehouse that does not exist makes nothing.

mod entries;
mod journal;
#[cfg(test)]
mod tests;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use pilaster_scan::{Error, Result};

pub use self::entries::*;
use self::journal::Journal;
use crate::commit::{Witness, disk};

pub const DEFAULT_DATABASE: &str = "default";
const FOLDER: &str = ".pilaster-catalog";
/// The content of the file `version`, which is also the lock.
const VERSION: &str = "pilaster catalog 1\n";
const DATABASE_ENDING: &str = ".database.json";
const TABLE_ENDING: &str = ".table.json";

#[derive(Debug, Clone, PartialEq)]
pub struct Catalog {
    warehouse: PathBuf,
}

/// The catalog, which stays as it is while this lives.
pub struct Entries<'a> {
    warehouse: &'a Path,
    _lock: Option<File>,
}

/// Changes that will appear together. Reading through it does not show them.
pub struct Edit<'a> {
    entries: Entries<'a>,
    journal: Journal,
}

/// Entries that wait for the commits of their tables' files. The catalog is locked while this lives.
pub struct Announcement<'a>(Entries<'a>);

impl Announcement<'_> {
    /// Stores those whose commit has taken place, and forgets the others. After a kill, the next reader does that.
    pub fn settle(self) -> Result<()> {
        Journal::recover(self.0.warehouse, &self.0.warehouse.join(FOLDER))
    }
}

/// A name becomes part of the names of files and folders.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match is_plain && (1..=100).contains(&name.len()) {
        true => Ok(()),
        false => Err(Error::invalid_argument(format!("`{name}` cannot be the name of a database or table"))
            .with_help("use up to 100 bytes of letters, digits and `_`")),
    }
}

fn database_file(name: &str) -> Result<PathBuf> {
    check_name(name).map(|()| Path::new(FOLDER).join(format!("{name}{DATABASE_ENDING}")))
}

fn table_file(database: &str, name: &str) -> Result<PathBuf> {
    check_name(database)
        .and(check_name(name))
        .map(|()| Path::new(FOLDER).join(format!("{database}.{name}{TABLE_ENDING}")))
}

/// A hidden name beside `folder`.
pub fn hidden_beside(folder: &Path, purpose: &str) -> PathBuf {
    folder.with_file_name(format!(".{}.pilaster-{purpose}", folder.file_name().unwrap_or_default().to_string_lossy()))
}

impl Catalog {
    pub fn new(warehouse: &Path) -> Result<Self> {
        Ok(Self { warehouse: std::path::absolute(warehouse)?.components().collect() })
    }

    /// The folder that a recorded location stands for.
    pub fn folder(&self, location: &Path) -> PathBuf {
        self.warehouse.join(location).components().collect()
    }

    /// How to record `folder`, so that a warehouse can be moved with the tables in it.
    pub fn location(&self, folder: &Path) -> PathBuf {
        folder.strip_prefix(&self.warehouse).unwrap_or(folder).to_owned()
    }

    /// The folder that has the catalog's own files.
    pub fn own_folder(&self) -> PathBuf {
        self.warehouse.join(FOLDER)
    }

    pub fn read(&self) -> Result<Entries<'_>> {
        let folder = self.warehouse.join(FOLDER);
        let read = || {
            let lock = match File::open(folder.join("version")) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                opened => opened?,
            };
            lock.lock_shared()?;
            has_version(&lock)?;
            if Journal::is_pending(&folder) {
                drop(lock);
                return self.lock().map(Some);
            }
            Ok(Some(lock))
        };
        Ok(Entries {
            warehouse: &self.warehouse,
            _lock: read().map_err(|error: Error| error.in_file(folder.display()))?,
        })
    }

    /// Waits for other processes. If `change` fails, nothing changes.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Edit) -> Result<T>) -> Result<T> {
        let mut edit = self.begin_edit()?;
        let outcome = change(&mut edit)?;
        edit.journal.apply(&self.warehouse, &self.own_folder()).map(|()| outcome)
    }

    /// As [`Self::edit`], for a change that calls [`Edit::set_table_after`].
    pub fn announce(&self, change: impl FnOnce(&mut Edit) -> Result<()>) -> Result<Announcement<'_>> {
        let mut edit = self.begin_edit()?;
        change(&mut edit)?;
        match edit.journal.awaited.is_empty() {
            true => edit.journal.apply(&self.warehouse, &self.own_folder())?,
            false => edit.journal.save(&self.own_folder())?,
        }
        Ok(Announcement(edit.entries))
    }

    fn begin_edit(&self) -> Result<Edit<'_>> {
        let lock = self.lock().map_err(|error| error.in_file(self.own_folder().display()))?;
        Ok(Edit { entries: Entries { warehouse: &self.warehouse, _lock: Some(lock) }, journal: Journal::default() })
    }

    fn lock(&self) -> Result<File> {
        let folder = self.warehouse.join(FOLDER);
        fs::create_dir_all(&folder)?;
        let mut lock =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(folder.join("version"))?;
        lock.lock()?;
        if !has_version(&lock)? {
            disk::step(&folder, || lock.write_all(VERSION.as_bytes()).and_then(|()| lock.sync_all()))?;
        }
        Journal::recover(&self.warehouse, &folder).map(|()| lock)
    }
}

/// False for a catalog that has only just been made.
fn has_version(lock: &File) -> Result<bool> {
    match io::read_to_string(lock)?.as_str() {
        "" => Ok(false),
        VERSION => Ok(true),
        other => Err(Error::unsupported(format!("this catalog is of another version, `{:.40}`", other.trim()))
            .with_help("use a newer Pilaster")),
    }
}

impl Entries<'_> {
    fn names(&self, start: &str, ending: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let files = match fs::read_dir(self.warehouse.join(FOLDER)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(names),
            listed => listed?,
        };
        for file in files {
            let name = file?.file_name();
            names.extend(
                name.to_str().and_then(|name| name.strip_prefix(start)?.strip_suffix(ending)).map(str::to_owned),
            );
        }
        names.sort();
        Ok(names)
    }

    pub fn databases(&self) -> Result<Vec<String>> {
        let mut names = self.names("", DATABASE_ENDING)?;
        if let Err(place) = names.binary_search(&DEFAULT_DATABASE.to_owned()) {
            names.insert(place, DEFAULT_DATABASE.to_owned());
        }
        Ok(names)
    }

    pub fn database(&self, name: &str) -> Result<Option<Database>> {
        let recorded = journal::read(&self.warehouse.join(database_file(name)?))?;
        Ok(recorded.or_else(|| (name == DEFAULT_DATABASE).then(Database::default)))
    }

    /// The names of tables and views.
    pub fn tables(&self, database: &str) -> Result<Vec<String>> {
        self.names(&format!("{database}."), TABLE_ENDING)
    }

    /// The database and name of every table and view.
    pub fn all_tables(&self) -> Result<Vec<(String, String)>> {
        let split = |full: &String| full.split_once('.').map(|(database, name)| (database.into(), name.into()));
        Ok(self.names("", TABLE_ENDING)?.iter().filter_map(split).collect())
    }

    pub fn table(&self, database: &str, name: &str) -> Result<Option<Table>> {
        journal::read(&self.warehouse.join(table_file(database, name)?))
    }
}

impl<'a> Deref for Edit<'a> {
    type Target = Entries<'a>;

    fn deref(&self) -> &Entries<'a> {
        &self.entries
    }
}

impl Edit<'_> {
    /// `None` removes the entry.
    pub fn set_database(&mut self, name: &str, database: Option<&Database>) -> Result<()> {
        self.journal.files.push((database_file(name)?, database.map(journal::spell).transpose()?));
        Ok(())
    }

    /// `None` removes the entry.
    pub fn set_table(&mut self, database: &str, name: &str, table: Option<&Table>) -> Result<()> {
        self.journal.files.push((table_file(database, name)?, table.map(journal::spell).transpose()?));
        Ok(())
    }

    /// Has the entry change together with the files whose commit `witness` tells of.
    pub fn set_table_after(&mut self, witness: Witness, database: &str, name: &str, table: &Table) -> Result<()> {
        self.journal.awaited.push((witness, table_file(database, name)?, journal::spell(table)?));
        Ok(())
    }

    /// `to` must be absent or empty.
    pub fn move_folder(&mut self, from: &Path, to: &Path) {
        self.journal.moves.push((from.to_owned(), to.to_owned()));
    }

    pub fn remove_folder(&mut self, location: &Path) {
        let hidden = hidden_beside(location, &format!("dropped-{}", std::process::id()));
        self.move_folder(location, &hidden);
        self.journal.purges.push(hidden);
    }
}
