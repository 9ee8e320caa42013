//! Keeps a statement from emptying, removing or moving a folder that holds more than is its own.
//!
//! Folders are compared by their real paths, so a symbolic link changes nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use pilaster_scan::{Error, Result};
use pilaster_table::catalog::Table;
use pilaster_table::engine::{data_files, strange_folder, top_folder};

use crate::tables::{Found, Tables};

/// The folders that others have a claim to.
pub(super) struct Claims {
    /// By real path, the tables that have files there, and whether each is managed.
    tables: BTreeMap<PathBuf, Vec<(String, bool)>>,
    /// No statement takes a folder that holds one of these.
    warehouses: Vec<PathBuf>,
    catalogs: Vec<PathBuf>,
    home: Option<PathBuf>,
    current: Option<PathBuf>,
    /// Where the databases keep their managed tables.
    databases: HashMap<String, PathBuf>,
}

/// What of `path` is not there yet is taken as it is written.
fn real(path: &Path) -> PathBuf {
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).as_deref().unwrap_or(path).components().collect()
}

fn refuse(folder: &Path, why: impl std::fmt::Display) -> Result<()> {
    Err(Error::unsupported(format!("this folder {why}, so the statement leaves it alone")).in_file(folder.display()))
}

/// The entries for `folder` and for those in it.
fn within<'a, T>(all: &'a BTreeMap<PathBuf, T>, folder: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a T)> {
    all.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
}

fn locations(table: &Table) -> impl Iterator<Item = &PathBuf> {
    table.partitions.iter().filter_map(|own| own.location.as_ref()).chain([&table.location])
}

impl Claims {
    /// Those of all tables but `own`. It reads the catalog, so it cannot be called during an edit.
    pub fn besides<'a>(tables: &Tables, own: impl IntoIterator<Item = &'a Found>) -> Result<Self> {
        let own: HashSet<_> = own.into_iter().map(|own| (tables.is_temporary(own), own.full_name())).collect();
        let mut claims = Self {
            tables: BTreeMap::new(),
            warehouses: tables.catalogs().map(|own| real(&own.folder("".as_ref()))).collect(),
            catalogs: tables.catalogs().map(|own| real(&own.own_folder())).collect(),
            home: std::env::home_dir().map(|own| real(&own)),
            current: std::env::current_dir().ok(),
            databases: HashMap::new(),
        };
        for catalog in tables.catalogs() {
            let (entries, is_temporary) = (catalog.read()?, *catalog != tables.catalog);
            for name in entries.databases()?.into_iter().filter(|_| !is_temporary) {
                claims.databases.extend(entries.database(&name)?.map(|own| (name, catalog.folder(&own.location))));
            }
            for (database, name) in entries.all_tables()? {
                let full_name = format!("{database}.{name}");
                if own.contains(&(is_temporary, full_name.clone())) {
                    continue;
                }
                let Some(table) = entries.table(&database, &name)?.filter(|own| own.view.is_none()) else { continue };
                for folder in locations(&table).map(|own| real(&catalog.folder(own))) {
                    claims.tables.entry(folder).or_default().push((full_name.clone(), !table.external));
                }
            }
        }
        Ok(claims)
    }

    /// For `INSERT OVERWRITE DIRECTORY`, which may well write the files of an external table.
    pub fn check_directory(&self, folder: &Path) -> Result<()> {
        let place = real(folder);
        (self.check_places(folder, &place, true).and_then(|()| self.check_tables(folder, &place, false)))
            .map_err(|error| error.with_help("name a folder of its own"))
    }

    /// For `folders` that are to be removed or moved. If one is a link, that is all that goes.
    pub fn check_giving_up(&self, found: &Found, folders: &[PathBuf]) -> Result<()> {
        self.check_emptying(found, &folders.iter().filter(|own| !own.is_symlink()).cloned().collect::<Vec<_>>())
    }

    /// For `folders` of a table. `found` has only the partitions that stay as they are.
    pub fn check_emptying(&self, found: &Found, folders: &[PathBuf]) -> Result<()> {
        let staying = found.table.partitions.iter().map(|own| found.partition_folder(own));
        let (table, real_table) = (found.folder(), real(&found.folder()));
        // One look at the disk for each table, and not for each of its partitions.
        let place_of =
            |own: PathBuf| own.strip_prefix(&table).map_or_else(|_| real(&own), |rest| real_table.join(rest));
        let staying: BTreeMap<PathBuf, ()> = staying.map(|own| Ok((place_of(own?), ()))).collect::<Result<_>>()?;
        let is_usual = self.databases.get(&found.database).is_some_and(|own| own.join(&found.name) == table);
        let known: HashSet<PathBuf> = folders.iter().flat_map(|own| own.ancestors()).map(Path::to_owned).collect();
        // A warehouse that is also the folder to work in has other things beside its tables.
        let is_for_tables = |warehouse: &&PathBuf| {
            self.current.as_ref() != Some(warehouse) && !self.home.iter().any(|home| home.starts_with(warehouse))
        };
        let check = |folder: &PathBuf| {
            let place = real(folder);
            let is_at_home = is_usual && !found.table.external && place.starts_with(&real_table);
            let is_in_warehouse = self.warehouses.iter().filter(is_for_tables).any(|own| place.starts_with(own));
            self.check_places(folder, &place, !(is_in_warehouse || is_at_home && place != real_table))?;
            self.check_tables(folder, &place, is_at_home)?;
            if within(&staying, &place).next().is_some() {
                return refuse(folder, "is or holds the folder of another partition");
            }
            if is_in_warehouse {
                return Ok(());
            }
            let strange = strange_folder(folder, &|path| known.contains(path))?;
            strange.map_or(Ok(()), |path| refuse(folder, format!("holds {}, which is no partition", path.display())))
        };
        folders.iter().try_for_each(check).map_err(|error| {
            error.with_help(
                "give it a folder of its own, or to drop it and keep the files, set the table property 'EXTERNAL'='TRUE'",
            )
        })
    }

    fn check_places(&self, folder: &Path, place: &Path, minds_current: bool) -> Result<()> {
        let holds = |inner: &PathBuf| inner.starts_with(place);
        if self.warehouses.iter().any(holds) {
            refuse(folder, "holds the warehouse")
        } else if self.catalogs.iter().any(|own| place.starts_with(own)) {
            refuse(folder, "is the catalog's")
        } else if self.home.iter().any(holds) {
            refuse(folder, "is or holds the home folder")
        } else if minds_current && self.current.iter().any(holds) {
            refuse(folder, "is or holds the current folder")
        } else {
            Ok(())
        }
    }

    /// A folder that several tables share is the managed one's. Of two such, it is the one's that `is_at_home` there.
    fn check_tables(&self, folder: &Path, place: &Path, is_at_home: bool) -> Result<()> {
        let top = top_folder(place);
        let above = place.ancestors().skip(1).take_while(|own| own.starts_with(top));
        for (path, tables) in within(&self.tables, place).chain(above.filter_map(|own| self.tables.get_key_value(own)))
        {
            let is_shared = top_folder(path) == top;
            let owner = tables.iter().find(|(_, is_managed)| !is_shared || *is_managed && !is_at_home);
            let common = if path.starts_with(place) { path } else { place };
            if let Some((name, _)) = owner.filter(|_| !data_files(common).is_ok_and(|files| files.is_empty())) {
                return refuse(folder, format!("holds files of the table `{name}`"));
            }
        }
        Ok(())
    }
}
