//! Merges a table's small files, partition by partition and bucket by bucket.

mod alike;
mod columnar;
mod decode;
mod layout;
mod text;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_schema::{Fields, Schema};
use pilaster_scan::{ByteSource, Error, Projection, Result, ScanRequest, SortKey, TableReader, Workers, WriteOptions};
use rayon::prelude::*;

use self::layout::{Buckets, Layout};
use crate::commit::Transaction;
use crate::dataset::has_name;
use crate::folder::existing::{Existing, partition_of};
use crate::folder::in_lanes;
use crate::folder::names::{Endings, Names, Taken};
use crate::folder::series::Written;
use crate::format::codec_of_name;
use crate::input::{Content, Input};
use crate::meter::{Meter, Report};
use crate::snapshot::{ReopenedFile, Stamp, changed};
use crate::{Bucketing, Dataset, FileSize, Format, Inputs, MemoryLimit, Progress, ReadOptions, is_being_written};

/// The size that Hive's own merging aims at.
const USUAL_SIZE: FileSize = FileSize::Bytes(NonZeroU64::MIN.saturating_add((256 << 20) - 1));

/// Settings of [`compact`].
#[derive(Debug, Clone, Default)]
pub struct CompactOptions {
    /// If not given, 256 MiB, or one file for each bucket.
    pub file_size: Option<FileSize>,
    /// Only say what would be merged.
    pub dry_run: bool,
    /// How the table is bucketed, unless Pilaster wrote it. If not given, a sample of rows decides whether it is.
    pub bucketing: Option<Bucketing>,
    /// The numbers in the names of files mean nothing, whatever the sample says.
    pub not_bucketed: bool,
    /// What is left open follows the files. `sorted_by` is the order that merged files must have.
    pub write: WriteOptions,
    /// What does not fit goes to temporary files.
    pub memory_limit: Option<MemoryLimit>,
    /// Overrides the recognition of formats.
    pub format: Option<Format>,
    /// How the table's files are read.
    pub read: ReadOptions,
}

/// What [`compact`] did, or in a dry run would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Compaction {
    /// Each group of files that was merged.
    pub merged: Vec<Merged>,
    /// The number of files that stay as they are.
    pub files_kept: usize,
    /// What the user should hear.
    pub warnings: Vec<String>,
}

/// The small files of one partition or bucket. In a dry run, what they become is an estimate.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Merged {
    /// From the table's folder.
    pub partition: PathBuf,
    /// The bucket, if the table has them.
    pub bucket: Option<u32>,
    /// The rows of the files.
    pub rows: u64,
    /// The number of old files.
    pub files_before: usize,
    /// The number of new files.
    pub files_after: usize,
    /// The size of the old files.
    pub bytes_before: u64,
    /// The size of the new files.
    pub bytes_after: u64,
    /// Stripes or row groups that were copied without being decoded.
    pub parts_copied: usize,
}

/// A file of the table, named from its folder.
#[derive(Clone)]
struct Source {
    name: PathBuf,
    stamp: Stamp,
}

/// Files that may be merged with each other.
struct Group {
    partition: PathBuf,
    bucket: Option<u32>,
    files: Vec<Source>,
}

/// What the merges of all groups share.
struct Job<'a> {
    table: &'a Existing,
    options: &'a CompactOptions,
    layout: Layout,
    size: Option<FileSize>,
    workers: Workers,
    /// How many groups are under way at once.
    lanes: usize,
    /// There is none in a dry run.
    transaction: Option<Arc<Transaction>>,
    /// Set once files that were taken to be [alike] have proved not to be.
    has_misjudged: &'a AtomicBool,
}

/// Merges the small files of the table in the folder `table`. Either all merges appear, or none.
pub fn compact(table: impl AsRef<Path>, options: &CompactOptions) -> Result<Compaction> {
    compact_with_progress(table, options, |_| {})
}

/// [`compact`], calling `progress` from any thread as rows are merged.
pub fn compact_with_progress(
    table: impl AsRef<Path>,
    options: &CompactOptions,
    mut progress: impl FnMut(Progress) + Send,
) -> Result<Compaction> {
    let (table, has_misjudged) = (table.as_ref(), AtomicBool::new(false));
    let mut run = || compact_folder(table, options, &has_misjudged, &mut progress);
    run()
        .or_else(|error| if has_misjudged.load(Ordering::Relaxed) { run() } else { Err(error) })
        .map_err(|error| error.in_file(table.display()))
}

fn compact_folder(
    folder: &Path,
    options: &CompactOptions,
    has_misjudged: &AtomicBool,
    progress: Report,
) -> Result<Compaction> {
    is_being_written(folder);
    if !folder.metadata()?.is_dir() {
        return Err(Error::invalid_argument("this is a file, and only a table folder can be compacted"));
    }
    let transaction = (!options.dry_run).then(|| Transaction::begin(folder)).transpose()?;
    let options = &with_stored_columns(folder, options)?;
    let nothing = || Error::from(io::Error::new(io::ErrorKind::NotFound, "there are no data files here"));
    let table = Existing::open(folder, options.format, &options.read)?.ok_or_else(nothing)?;
    let (layout, workers) = (Layout::of(&table, options)?, table.sample.workers.clone());
    let size = options.file_size.or((layout.buckets == Buckets::None).then_some(USUAL_SIZE));
    if layout.buckets == Buckets::Spark && size.is_some() {
        return Err(Error::invalid_argument("each of Spark's buckets becomes one file, so a file size does not apply"));
    }
    let mut job =
        Job { table: &table, options, layout, size, workers: workers.clone(), lanes: 1, transaction, has_misjudged };
    let groups = workers.run(|| job.groups())?;
    job.lanes = groups.len().clamp(1, workers.threads());
    let meter =
        Meter::new(Some(groups.iter().flat_map(|group| &group.files).map(|file| file.stamp.bytes).sum()), progress);
    let merged: HashSet<&PathBuf> = groups.iter().flat_map(|group| &group.files).map(|file| &file.name).collect();
    let taken: Taken = table.files.iter().filter(|file| !merged.contains(file)).collect();

    let mut done =
        Compaction { files_kept: table.files.len(), warnings: job.layout.warnings.clone(), ..Compaction::default() };
    let mut all = Written::default();
    for (merged, written) in
        in_lanes(&workers, groups.iter(), |group| job.merge(group, &taken, &meter))?.into_iter().flatten()
    {
        done.files_kept -= merged.files_before;
        done.merged.push(merged);
        all.add(written);
    }
    if let Some(transaction) = job.transaction.filter(|_| !done.merged.is_empty()) {
        // Another program may still be writing one of them.
        let is_changed = |file: &&Source| Stamp::at(&folder.join(&file.name)).ok() != Some(file.stamp);
        if let Some(file) = workers.run(|| groups.par_iter().flat_map(|group| &group.files).find_first(is_changed)) {
            return Err(changed().in_file(folder.join(&file.name).display()));
        }
        transaction.remove(Path::new("_metadata"));
        done.warnings.extend(all.warnings.into_iter().chain(transaction.commit()?));
    }
    Ok(done)
}

/// Files are read apart from their folders, so a declared schema must lose its partition columns.
fn with_stored_columns(folder: &Path, options: &CompactOptions) -> Result<CompactOptions> {
    let mut options = options.clone();
    if let Some(schema) = &mut options.read.schema {
        let files = crate::listing::files_to_change(folder)?;
        let keys: Vec<String> = files
            .iter()
            .take(1)
            .flat_map(|file| crate::partition::values_in(file, folder))
            .map(|(key, _)| key)
            .collect();
        let stored = schema.fields().iter().filter(|field| !has_name(&keys, field.name()));
        *schema = Arc::new(Schema::new(stored.cloned().collect::<Fields>()));
    }
    Ok(options)
}

/// An ORC or Parquet file whose format is taken as known.
fn input(path: &Path, format: Format, source: Arc<dyn ByteSource>) -> Input {
    let (name, content) = (path.display().to_string(), Content::File(source));
    Input { name, format, compression: None, content, partition: Vec::new(), role: None }
}

fn count_rows(reader: &dyn TableReader) -> Result<u64> {
    reader.row_count().map(Ok).unwrap_or_else(|| {
        let mut splits =
            reader.splits(&ScanRequest { projection: Projection::Fields(Vec::new()), ..ScanRequest::default() })?;
        splits.try_fold(0, |rows, split| split?.try_fold(rows, |rows, batch| Ok(rows + batch?.num_rows() as u64)))
    })
}

impl Job<'_> {
    fn path(&self, file: &Source) -> PathBuf {
        self.table.folder.join(&file.name)
    }

    fn open(&self, paths: &[PathBuf]) -> Result<Dataset> {
        let inputs = Inputs::of_files(paths, self.options.format, self.table.sample.search.properties.clone())?;
        // A declared schema that left out a column of ORC or Parquet would lose it.
        let schema = self.options.read.schema.clone().filter(|_| inputs.has_text());
        Dataset::open(inputs, &ReadOptions { schema, workers: Some(self.workers.clone()), ..self.options.read.clone() })
    }

    /// Takes ORC and Parquet files to be of one `format`, which spares each a visit. Only if one is not are they looked at.
    fn open_as(&self, format: Format, files: &[&Source], paths: &[PathBuf]) -> Result<Dataset> {
        if format.is_text() {
            return self.open(paths);
        }
        let input =
            |(file, path): (&&Source, &PathBuf)| input(path, format, Arc::new(ReopenedFile::new(path, file.stamp)));
        let mut inputs = Inputs { files: files.iter().zip(paths).map(input).collect(), ..Inputs::default() };
        inputs.search.properties = self.table.sample.search.properties.clone();
        let read = ReadOptions { schema: None, workers: Some(self.workers.clone()), ..self.options.read.clone() };
        Dataset::open(inputs, &read).or_else(|_| self.open(paths))
    }

    fn count_rows(&self, path: &Path) -> Result<u64> {
        let dataset = self.open(&[path.to_owned()])?;
        dataset
            .members
            .iter()
            .map(|member| count_rows(&*member.reader).map_err(|error| error.in_file(&member.name)))
            .sum()
    }

    fn groups(&self) -> Result<Vec<Group>> {
        let small = |name: &PathBuf| {
            let file = Source { name: name.clone(), stamp: Stamp::at(&self.table.folder.join(name))? };
            let is_small = match self.size {
                Some(FileSize::Bytes(target)) => file.stamp.bytes < target.get() / 2,
                Some(FileSize::Rows(target)) => {
                    file.stamp.bytes == 0 || self.count_rows(&self.path(&file))? < target.get()
                }
                None => true,
            };
            Ok(is_small.then_some(file))
        };
        let mut groups: BTreeMap<_, Vec<Source>> = BTreeMap::new();
        for file in self.table.files.par_iter().map(small).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let key = (partition_of(&file.name).to_owned(), self.layout.buckets.of(&file.name));
            groups.entry(key).or_default().push(file);
        }
        let group = |((partition, bucket), files)| Group { partition, bucket, files };
        Ok(groups.into_iter().filter(|(_, files)| files.len() > 1).map(group).collect())
    }

    /// The names for the merged files of `group`, which are of the format of the file at `model`.
    fn names(&self, group: &Group, taken: &Taken, format: Format, model: &Path) -> Names {
        let endings = Endings::new(format, codec_of_name(model));
        match (self.layout.buckets, group.bucket) {
            (Buckets::Hive, Some(bucket)) => taken.of_bucket(&group.partition, bucket, &endings),
            (Buckets::Spark, Some(_)) => {
                Box::new(std::iter::once(group.partition.join(model.file_name().unwrap_or_default())))
            }
            _ => taken.numbered(&group.partition, "part", &endings),
        }
    }

    fn order(&self) -> &[SortKey] {
        &self.layout.order
    }

    fn merge(&self, group: &Group, taken: &Taken, meter: &Meter) -> Result<Option<(Merged, Written)>> {
        let files: Vec<&Source> = group.files.iter().filter(|file| file.stamp.bytes > 0).collect();
        let paths: Vec<PathBuf> = files.iter().map(|file| self.path(file)).collect();
        let bytes = group.files.iter().map(|file| file.stamp.bytes).sum();
        let (partition, files_before) = (group.partition.clone(), group.files.len());
        let mut merged = Merged {
            partition,
            bucket: group.bucket,
            files_before,
            files_after: 1,
            bytes_before: bytes,
            bytes_after: bytes,
            ..Merged::default()
        };
        let Some(first) = paths.first() else {
            // Hive counts on a file for each bucket, so one of the empty ones stays.
            self.transaction
                .iter()
                .for_each(|transaction| group.files[1..].iter().for_each(|file| transaction.remove(&file.name)));
            return Ok(Some((merged, Written::default())));
        };
        let format = Inputs::of_files(&[first], self.options.format, None)?.files[0].format;
        let names = self.names(group, taken, format, first);
        let written = match format.is_text() && self.order().is_empty() {
            true => text::join(self, &paths, names, &mut merged).inspect(|_| meter.add(merged.rows, bytes as f64))?,
            false => columnar::merge(self, format, &files, &paths, names, &mut merged, meter)?,
        };
        let Some(written) = written else { return Ok(None) };
        if let Some(transaction) = &self.transaction {
            let rows = written.files.par_iter().map(|path| self.count_rows(path)).sum::<Result<u64>>()?;
            if rows != merged.rows {
                let message =
                    format!("the merged files have {rows} rows in place of {}, so nothing was changed", merged.rows);
                return Err(Error::bad_value(message).in_file(self.table.folder.join(&group.partition).display()));
            }
            (merged.files_after, merged.bytes_after) = (written.files.len(), written.bytes);
            group.files.iter().for_each(|file| transaction.remove(&file.name));
        }
        Ok(Some((merged, written)))
    }
}
