//! Opens the files of a table whose columns and folders a catalog declares.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{FieldRef, Fields, Schema, SchemaRef};
use pilaster_scan::conform::check_conversion;
use pilaster_scan::predicate::Predicate;
use pilaster_scan::types::{TextLimit, field_matcher};
use pilaster_scan::{Error, Result, Workers};
use pilaster_text::TextOptions;
use rayon::prelude::*;

use crate::bucket::hive_bucket;
use crate::folder::placement::Sample;
use crate::input::Input;
use crate::member::Member;
use crate::{Bucketing, Dataset, Format, Inputs, ReadOptions};

/// The folder of a table without partitions, or of one partition.
#[derive(Debug, Clone)]
pub struct DeclaredFolder {
    /// The folder.
    pub path: PathBuf,
    /// The format of its files.
    pub format: Format,
    /// The columns in the files.
    pub schema: SchemaRef,
    /// How they are read if they are text.
    pub text: TextOptions,
    /// Columns of ORC and Parquet are matched by position and not by name.
    pub by_position: bool,
}

/// Some of a table's buckets.
#[derive(Debug, Clone)]
pub struct BucketChoice {
    /// The number of buckets.
    pub count: u32,
    /// Those to open.
    pub wanted: BTreeSet<u32>,
}

impl Bucketing {
    /// The buckets that rows which pass can be in, if `predicate` lists the values of every bucket column.
    pub fn buckets_for(&self, predicate: &Predicate, fields: &Fields) -> Option<BTreeSet<u32>> {
        crate::prune::wanted_buckets(predicate, self, fields, true)
    }

    /// Refuses one that rows with these columns cannot be written in.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        self.bind(schema, self.version.unwrap_or(1)).map(drop)
    }

    /// The hash version by which the first rows of some of `files` were placed.
    pub fn version_in<'a>(&self, files: impl Iterator<Item = &'a Dataset>) -> Result<u8> {
        const SAMPLED: usize = 16;
        let files: Vec<&Dataset> =
            files.filter(|file| file.bucket().is_some() && file.row_count() != Some(0)).take(SAMPLED).collect();
        let Some(first) = files.first() else { return Ok(2) };
        let members =
            files.iter().filter(|file| file.schema == first.schema).flat_map(|file| file.members.iter().cloned());
        Ok(Sample::of(&first.only(members.collect()))?.confirm(self)?.version.unwrap_or(2))
    }
}

/// For each folder, a dataset for each of its files that has bytes. A folder that is not there has none.
///
/// A dataset has the declared columns. One that its file cannot give without changing values keeps the file's type.
pub fn open_declared(
    folders: &[DeclaredFolder],
    buckets: Option<&BucketChoice>,
    workers: &Workers,
) -> Result<Vec<Vec<Dataset>>> {
    let paths: Vec<&Path> = folders.iter().map(|folder| folder.path.as_path()).collect();
    let open = |(files, folder): (Vec<Input>, &DeclaredFolder)| {
        let options = ReadOptions { text: folder.text.clone(), ..ReadOptions::default() };
        let open = |file: Input| {
            let name = file.name.clone();
            open_file(file, folder, &options, workers).map_err(|error| error.in_file(name))
        };
        files.into_par_iter().filter(|file| file.size() != Some(0)).map(open).collect::<Vec<_>>().into_iter().collect()
    };
    workers.run(|| {
        let found = Inputs::of_folders(&paths, |files| buckets.map_or((), |choice| choice.keep(files)))?;
        found.into_par_iter().zip(folders).map(open).collect::<Vec<_>>().into_iter().collect()
    })
}

impl BucketChoice {
    /// Files that are not numbered as the buckets would be may hold any row, so then all stay.
    fn keep(&self, files: &mut Vec<PathBuf>) {
        let numbers: Option<Vec<u32>> = files.iter().map(|file| hive_bucket(file)).collect();
        if numbers.and_then(|numbers| numbers.into_iter().max()) == Some(self.count - 1) {
            files.retain(|file| hive_bucket(file).is_some_and(|bucket| self.wanted.contains(&bucket)));
        }
    }
}

/// Refuses a file of the format `found` in a table of the format `declared`. Text says nothing of its kind.
pub(crate) fn check_format(found: Format, declared: Format) -> Result<()> {
    if found == declared || found.is_text() && declared.is_text() {
        return Ok(());
    }
    let name = |format: Format| if format.is_text() { "text".to_owned() } else { format.to_string() };
    Err(Error::bad_value(format!("this file is {}, but the table is stored as {}", name(found), name(declared)))
        .with_help("declare a table of its format, and INSERT from that"))
}

fn open_file(file: Input, folder: &DeclaredFolder, options: &ReadOptions, workers: &Workers) -> Result<Dataset> {
    check_format(file.format, folder.format)?;
    let mut member = Member::open(Input { format: folder.format, ..file }, Some(&folder.schema), options)?;
    let declared = folder.schema.fields();
    if folder.format.is_text() {
        return Ok(Dataset::of_member(member, folder.schema.clone(), workers));
    }
    if folder.by_position || member.is_nameless() {
        member.name_by_position(declared);
    }
    let matching = field_matcher(&member.fields, declared);
    let as_read = |(position, field): (usize, &FieldRef)| {
        let stored = matching(position).map(|found| &member.fields[found]);
        let differs = |stored: &&FieldRef| {
            TextLimit::of(field).is_some_and(|limit| TextLimit::of(stored) != Some(limit))
                || check_conversion(stored.data_type(), field.data_type()).is_err()
        };
        stored.filter(differs).map_or(field.clone(), |stored| Arc::new(stored.as_ref().clone().with_name(field.name())))
    };
    let schema = Schema::new(declared.iter().enumerate().map(as_read).collect::<Fields>());
    drop(matching);
    Ok(Dataset::of_member(member, Arc::new(schema), workers))
}
