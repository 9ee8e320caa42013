//! Keeps `--overwrite` from destroying a folder that is not one table.

use std::fs;
use std::path::{Path, PathBuf};

use pilaster_scan::{Error, Result};

use crate::bucket::hive_bucket;
use crate::listing::{is_hidden, name_of};
use crate::partition::is_partition_folder;
use crate::{Dataset, Format, Inputs, ReadOptions, acid};

/// How the hidden files of Hadoop, Hive, Spark and Pilaster start.
const MARKERS: [&str; 14] = [
    "_SUCCESS",
    "_pilaster",
    "_metadata",
    "_common_metadata",
    "_temporary",
    "_tmp",
    "_task_tmp",
    "_orc_acid_version",
    "_started_",
    "_committed_",
    "_impala_insert_staging",
    ".hive-staging",
    ".pilaster-",
    ".DS_Store",
];

fn not_a_table(stranger: &Path) -> Error {
    Error::unsupported(format!("this does not look like one table, since it holds {}", stranger.display()))
        .with_help("nothing was changed; if all in it may go, remove it yourself")
}

/// Refuses unless everything in `folder` is as a table's writer would have left it.
pub(crate) fn check_is_table(folder: &Path) -> Result<()> {
    let mut oddly_named = Vec::new();
    check_entries(folder, is_partition_folder(folder), &mut oddly_named)?;
    oddly_named.sort();
    // Files of any name are a table if they are all ORC or Parquet with the same columns.
    let columns = |path: &PathBuf| {
        let file =
            Dataset::open(Inputs::find(&[path], None).ok().filter(|file| !file.has_text())?, &ReadOptions::default());
        Some(file.ok()?.schema.fields().iter().map(|field| field.name().to_lowercase()).collect::<Vec<_>>())
    };
    let first = oddly_named.first().and_then(columns);
    oddly_named
        .iter()
        .find(|path| first.is_none() || columns(path) != first)
        .map_or(Ok(()), |path| Err(not_a_table(path)))
}

fn is_marker(name: &str) -> bool {
    MARKERS.iter().any(|marker| name.starts_with(marker)) || name.ends_with(".crc") || name.ends_with(".pilaster-stage")
}

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn is_folder_of_data(path: &Path) -> bool {
    is_partition_folder(path) || acid::is_acid_folder(path) || is_numbered(&name_of(path), "HIVE_UNION_SUBDIR_")
}

/// Links are passed over, since removing one leaves what it points to.
pub(crate) fn find_strange_folder(folder: &Path, is_known: &dyn Fn(&Path) -> bool) -> Result<Option<PathBuf>> {
    for entry in fs::read_dir(folder)? {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
        let name = name_of(&path);
        if !kind.is_dir() || is_marker(&name) || name == "_logs" || name.starts_with(".spark-staging") {
            continue;
        }
        let is_expected = is_folder_of_data(&path) || is_known(&path);
        if let found @ Some(_) = if is_expected { find_strange_folder(&path, is_known)? } else { Some(path.clone()) } {
            return Ok(found);
        }
    }
    Ok(None)
}

fn check_entries(folder: &Path, is_partition: bool, oddly_named: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = name_of(&path);
        if is_hidden(&path) {
            if !is_marker(&name) {
                return Err(not_a_table(&path));
            }
        } else if path.is_dir() {
            if !is_folder_of_data(&path) {
                return Err(not_a_table(&path));
            }
            check_entries(&path, is_partition || is_partition_folder(&path), oddly_named)?;
        } else {
            let is_data = hive_bucket(&path).is_some()
                || ["part-", "part.", "data_", "open-", "closed-"].iter().any(|own| is_numbered(&name, own))
                || is_partition && matches!(Format::of_name(&path), Ok(Some(_)));
            oddly_named.extend((!is_data).then(|| path.clone()));
        }
    }
    Ok(())
}
