//! Finds the data files that a path stands for.

use std::fs;
use std::path::{Path, PathBuf};

use pilaster_scan::{Error, Result};

use crate::partition::{self, PartitionValues};

pub(crate) struct Listed {
    pub path: PathBuf,
    pub partition: PartitionValues,
}

/// The files of a file, a table folder or a glob, in name order.
pub(crate) fn list(path: &Path) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists());
    match pattern {
        None => add(path, &PartitionValues::new(), &mut files)?,
        Some(pattern) => {
            let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
            for found in glob::glob_with(pattern, options).map_err(|e| Error::invalid_argument(e).in_file(pattern))? {
                let found = found.map_err(|error| Error::from(std::io::Error::from(error)).in_file(pattern))?;
                if !is_hidden(&found) || is_hidden(path) {
                    add(&found, &PartitionValues::new(), &mut files)?;
                }
            }
        }
    }
    if files.is_empty() {
        let nothing = std::io::Error::new(std::io::ErrorKind::NotFound, "there are no data files here");
        return Err(Error::from(nothing).in_file(path.display()));
    }
    Ok(files)
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with(['_', '.'])
}

/// What kind of table a folder's name gives away, if reading its files one after another would give wrong rows.
fn transactional_kind(path: &Path) -> Option<&'static str> {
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
}

fn add(path: &Path, partition: &PartitionValues, files: &mut Vec<Listed>) -> Result<()> {
    let here = |error: std::io::Error| Error::from(error).in_file(path.display());
    if !fs::metadata(path).map_err(here)?.is_dir() {
        files.push(Listed { path: path.to_owned(), partition: partition.clone() });
        return Ok(());
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(here)?;
    entries.sort();
    if let Some(kind) = entries.iter().find_map(|entry| transactional_kind(entry)) {
        return Err(Error::unsupported(format!("{kind} tables are not supported"))
            .in_file(path.display())
            .with_help("their files also hold replaced and deleted rows; name single files to see those"));
    }
    for entry in entries.iter().filter(|entry| !is_hidden(entry)) {
        let mut partition = partition.clone();
        partition.extend(partition::parse_folder_name(&name_of(entry)).filter(|_| entry.is_dir()));
        add(entry, &partition, files)?;
    }
    Ok(())
}
