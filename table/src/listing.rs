//! Finds the data files that paths stand for.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use pilaster_scan::{Error, Result};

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

/// The files of a file, a table folder or a glob, in name order.
pub(crate) fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if is_pattern(path) {
        add_matches(path, &mut files).map_err(|error| error.in_file(path.display()))?;
    } else {
        add(path, &mut files)?;
    }
    if files.is_empty() {
        let nothing = std::io::Error::new(std::io::ErrorKind::NotFound, "there are no data files here");
        return Err(Error::from(nothing).in_file(path.display()));
    }
    Ok(files)
}

fn add_matches(pattern: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let root = literal_part(pattern);
    let asks_for_hidden = pattern.ancestors().take(depth_below(pattern, root)).any(is_hidden);
    for found in glob::glob(&pattern.to_string_lossy()).map_err(Error::invalid_argument)? {
        let found = found.map_err(std::io::Error::from)?;
        let matched = || found.ancestors().take(depth_below(&found, root));
        refuse_transactional(matched())?;
        if asks_for_hidden || !matched().any(is_hidden) {
            add(&found, files)?;
        }
    }
    // A pattern may match both a folder and what is in it.
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    Ok(())
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with(['_', '.'])
}

/// Refuses a table that one of its entries gives away as one whose files, read one after another, give wrong rows.
fn refuse_transactional<'a>(mut entries: impl Iterator<Item = &'a Path>) -> Result<()> {
    let kind = entries.find_map(|path| {
        let name = name_of(path);
        let numbered =
            |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        match &*name {
            "_delta_log" => Some("Delta Lake"),
            ".hoodie" => Some("Hudi"),
            _ if name.ends_with(".metadata.json") => Some("Iceberg"),
            _ if ["base_", "delta_", "delete_delta_"].into_iter().any(numbered) && path.is_dir() => Some("Hive ACID"),
            _ => None,
        }
    });
    kind.map_or(Ok(()), |kind| {
        Err(Error::unsupported(format!("{kind} tables are not supported"))
            .with_help("their files also hold replaced and deleted rows; name single files to see those"))
    })
}

fn add(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let here = |error: std::io::Error| Error::from(error).in_file(path.display());
    if !fs::metadata(path).map_err(here)?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(here)?;
    entries.sort();
    refuse_transactional(entries.iter().map(PathBuf::as_path)).map_err(|error| error.in_file(path.display()))?;
    entries.iter().filter(|entry| !is_hidden(entry)).try_for_each(|entry| add(entry, files))
}
