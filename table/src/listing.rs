//! Finds the data files that paths stand for.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use arrow_schema::Fields;
use pilaster_scan::{Error, Result};

use crate::acid::{self, Role};
use crate::partition::{PartitionValues, is_partition_folder, nearest_folder, values_in};
use crate::properties::{self, Properties};
use crate::prune::FolderFilter;
use crate::snapshot::Snapshot;
use crate::{FindOptions, Format, Inputs, WriteIds, is_being_written};

/// Ends the name of a file that says how much of a streamed ACID file is whole.
pub(crate) const FLUSH_LENGTH: &str = "_flush_length";

fn is_pattern(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '['])) && !path.exists()
}

/// The path up to its first wildcard.
fn literal_part(path: &Path) -> &Path {
    path.ancestors().find(|ancestor| !is_pattern(ancestor)).unwrap_or(path)
}

/// The deepest file or folder that holds all of `paths`. The names of the folders below it give partition values.
pub(crate) fn common_root(paths: &[&Path]) -> PathBuf {
    let first = paths.first().map_or(Path::new(""), |path| literal_part(path));
    let holds_all = |root: &&Path| paths.iter().all(|path| path.starts_with(root));
    first.ancestors().find(holds_all).map(Path::to_owned).unwrap_or_default()
}

/// How many names `path` has after those of `root`. A glob's matches lose a leading `./`, so that does not count.
pub(crate) fn depth_below(path: &Path, root: &Path) -> usize {
    let depth = |path: &Path| path.components().filter(|component| *component != Component::CurDir).count();
    depth(path).saturating_sub(depth(root))
}

pub(crate) fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with(['_', '.'])
}

/// A folder's entries in name order, and whether each is a folder too.
fn entries(folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let describe = |entry: std::io::Result<fs::DirEntry>| {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
        let is_folder = if kind.is_symlink() { path.is_dir() } else { kind.is_dir() };
        let real = |path: &Path| fs::canonicalize(path).ok();
        if is_folder && kind.is_symlink() && !is_hidden(&path) && folder.ancestors().any(|own| real(own) == real(&path))
        {
            return Err(std::io::Error::other(format!("the link `{}` leads round in a circle", name_of(&path))));
        }
        Ok((path, is_folder))
    };
    let entries: std::io::Result<Vec<_>> = fs::read_dir(folder).and_then(|entries| entries.map(describe).collect());
    let mut entries = entries.map_err(|error| Error::from(error).in_file(folder.display()))?;
    entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(entries)
}

/// True if `folder` holds no table, not even one without rows.
pub(crate) fn is_vacant(folder: &Path) -> Result<bool> {
    Ok(entries(folder)?.iter().all(|(path, _)| is_hidden(path) && !path.ends_with(properties::FILE_NAME)))
}

/// True for a name such as `day=2` that is not there yet, in a folder that has other partitions.
pub(crate) fn is_new_partition(path: &Path) -> bool {
    let has_partitions = |folder| {
        entries(folder).is_ok_and(|all| all.iter().any(|(path, is_folder)| *is_folder && is_partition_folder(path)))
    };
    !path.exists() && matches!(Format::of_name(path), Ok(None)) && nearest_folder(path).is_some_and(has_partitions)
}

/// The format of the table that `path` is or belongs to, by its properties or its first file.
pub(crate) fn format_in_folder(path: &Path) -> Option<Format> {
    fn first_file(folder: &Path) -> Option<PathBuf> {
        entries(folder).ok()?.into_iter().filter(|(path, _)| !is_hidden(path)).find_map(|(path, is_folder)| {
            match is_folder {
                true => first_file(&path),
                false => path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0).then_some(path),
            }
        })
    }
    let folder = nearest_folder(path).filter(|_| path.is_dir() || is_new_partition(path))?;
    let recorded = || Properties::of_table(folder).ok()??.format.parse().ok();
    recorded().or_else(|| Some(Inputs::of_files(&[first_file(folder)?], None, None).ok()?.files.first()?.format))
}

/// The data files of a table that is about to be changed.
pub(crate) fn files_to_change(folder: &Path) -> Result<Vec<PathBuf>> {
    let options = FindOptions { write_ids: Some(WriteIds::all()), ..FindOptions::default() };
    let mut listing = Listing::new(folder.to_owned(), &options, Fields::empty());
    listing.add_folder(folder, None)?;
    let refuse = |kind, help| Err(Error::unsupported(format!("{kind} cannot be changed")).with_help(help));
    if listing.files.iter().any(|file| file.role.is_some()) {
        return refuse("a Hive ACID table", "convert it to a plain table first");
    }
    if folder.join("_spark_metadata").exists() {
        return refuse("the output of a Spark stream, which lists its own files,", "convert it to a new table first");
    }
    Ok(listing.files.into_iter().map(|file| file.path).collect())
}

/// Refuses a table that one of its entries gives away as one whose files, read one after another, give wrong rows.
fn refuse_foreign<'a>(mut entries: impl Iterator<Item = &'a Path>) -> Result<()> {
    let kind = entries.find_map(|path| match &*name_of(path) {
        "_delta_log" => Some("Delta Lake"),
        ".hoodie" => Some("Hudi"),
        name => name.ends_with(".metadata.json").then_some("Iceberg"),
    });
    kind.map_or(Ok(()), |kind| {
        Err(Error::unsupported(format!("{kind} tables are not supported"))
            .with_help("their files also hold replaced and deleted rows; name single files to see those"))
    })
}

pub(crate) struct Listed {
    pub path: PathBuf,
    pub role: Option<Role>,
}

/// Collects files in name order.
pub(crate) struct Listing<'a> {
    pub root: PathBuf,
    options: &'a FindOptions,
    /// The partition columns whose types are known.
    declared: Fields,
    pub files: Vec<Listed>,
    /// The folders that the filter ruled out.
    pub pruned: Vec<(PathBuf, PartitionValues)>,
    pub snapshot: Snapshot,
    patterns: Vec<(PathBuf, Vec<PathBuf>)>,
}

impl<'a> Listing<'a> {
    pub fn new(root: PathBuf, options: &'a FindOptions, declared: Fields) -> Self {
        let (files, pruned, snapshot, patterns) = Default::default();
        Self { root, options, declared, files, pruned, snapshot, patterns }
    }

    /// Adds a file, a table folder or a glob.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        if !literal_part(path).is_file() {
            is_being_written(literal_part(path));
        }
        if !is_pattern(path) {
            return self.add_entry(path);
        }
        let matches = matches(path).map_err(|error| error.in_file(path.display()))?;
        let before = self.files.len();
        matches.iter().try_for_each(|found| self.add_entry(found))?;
        self.patterns.push((path.to_owned(), matches));
        // A pattern may match both a folder and what is in it.
        let (mut seen, added) = (HashSet::new(), self.files.split_off(before));
        self.files.extend(added.into_iter().filter(|file| seen.insert(file.path.clone())));
        Ok(())
    }

    /// True if no commit has come between the first folder listed and now.
    pub fn is_whole(&self) -> bool {
        let matches_the_same = |(pattern, then): &(PathBuf, _)| matches(pattern).is_ok_and(|now| now == *then);
        self.snapshot.is_whole() && self.patterns.iter().all(matches_the_same)
    }

    fn add_entry(&mut self, path: &Path) -> Result<()> {
        for folder in path.ancestors().take(depth_below(path, &self.root) + 1).skip(1) {
            self.snapshot.add(folder)?;
        }
        if fs::metadata(path).map_err(|error| Error::from(error).in_file(path.display()))?.is_dir() {
            return self.add_folder(path, None);
        }
        self.files.push(Listed { path: path.to_owned(), role: None });
        Ok(())
    }

    /// A table whose partitions are all ruled out still has columns, so the first with files is listed after all.
    pub fn keep_one_partition(&mut self) -> Result<()> {
        let mut next = 0;
        while self.files.is_empty() && next < self.pruned.len() {
            let (folder, rest) = (self.pruned[next].0.clone(), self.pruned.split_off(next + 1));
            self.add_folder(&folder, None)?;
            self.pruned.extend(rest);
            next += 1;
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, role: Option<&Role>) -> Result<()> {
        self.snapshot.add(folder)?;
        let mut entries = entries(folder)?;
        refuse_foreign(entries.iter().map(|(path, _)| path.as_path()))
            .map_err(|error| error.in_file(folder.display()))?;
        entries.retain(|(path, _)| !(is_hidden(path) || role.is_some() && name_of(path).ends_with(FLUSH_LENGTH)));
        if role.is_none() && entries.iter().any(|(path, is_folder)| *is_folder && acid::is_acid_folder(path)) {
            let paths: Vec<PathBuf> = entries.into_iter().map(|(path, _)| path).collect();
            let chosen = acid::choose(folder, &paths, self.options.write_ids.as_ref());
            let chosen = chosen.map_err(|error| error.in_file(folder.display()))?;
            return chosen.into_iter().try_for_each(|(path, role)| self.add_known(path.is_dir(), path, Some(&role)));
        }
        self.prune(&mut entries);
        entries.into_iter().try_for_each(|(path, is_folder)| self.add_known(is_folder, path, role))
    }

    fn add_known(&mut self, is_folder: bool, path: PathBuf, role: Option<&Role>) -> Result<()> {
        if is_folder {
            return self.add_folder(&path, role);
        }
        self.files.push(Listed { path, role: role.cloned() });
        Ok(())
    }

    fn prune(&mut self, entries: &mut Vec<(PathBuf, bool)>) {
        let Some(predicate) = &self.options.filter else { return };
        let values_of = |(path, is_folder): &(PathBuf, bool)| {
            (*is_folder && is_partition_folder(path)).then(|| values_in(&path.join("file"), &self.root))
        };
        let values: Vec<Option<PartitionValues>> = entries.iter().map(values_of).collect();
        let folders: Vec<&PartitionValues> = values.iter().flatten().collect();
        if folders.is_empty() {
            return;
        }
        let (filter, mut values) =
            (FolderFilter::for_siblings(predicate, &folders, &self.declared), values.into_iter());
        entries.retain(|(path, _)| {
            let ruled_out = values.next().flatten().filter(|values| filter.rules_out(values));
            ruled_out.map(|values| self.pruned.push((path.clone(), values))).is_none()
        });
    }
}

fn matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    let root = literal_part(pattern);
    let asks_for_hidden = pattern.ancestors().take(depth_below(pattern, root)).any(is_hidden);
    let mut all = Vec::new();
    for found in glob::glob(&pattern.to_string_lossy()).map_err(Error::invalid_argument)? {
        let found = found.map_err(std::io::Error::from)?;
        let matched = || found.ancestors().take(depth_below(&found, root));
        refuse_foreign(matched())?;
        if matched().any(acid::is_acid_folder) {
            return Err(Error::unsupported("a glob inside a Hive ACID table would give its deleted rows too")
                .with_help("name the folder of the table or of a partition"));
        }
        if asks_for_hidden || !matched().any(is_hidden) {
            all.push(found);
        }
    }
    Ok(all)
}
