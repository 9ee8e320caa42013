//! Changes the files of tables that a catalog declares. Nothing is inferred from the files that are there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_scan::{Error, Result, Workers};

use crate::commit::{Ready, Transaction, Witness, publish, top_folder};
use crate::declared::check_format;
use crate::folder::FolderWriter;
use crate::folder::plan::Plan;
use crate::folder::replace::{check_is_table, find_strange_folder};
use crate::listing::{self, is_hidden};
use crate::properties::{self, Properties};
use crate::snapshot::{Stamp, check_unchanged};
use crate::{Format, Inputs, OutputOptions, Summary};

/// The only writer of some tables. Dropped without a commit, it leaves them as they were.
pub struct Update {
    transactions: Vec<Arc<Transaction>>,
    /// The files that it has added, where they will be.
    added: HashSet<PathBuf>,
    /// For the names of loaded files, the number of the next copy to try.
    copies: HashMap<PathBuf, u64>,
}

/// An [`Update`] that only renames are left of. Dropped, it leaves the tables as they were.
pub struct ReadyUpdate(Vec<Ready>);

impl ReadyUpdate {
    /// Tells whether `folder` has changed, or if that is to stay as it is, whether another has.
    pub fn witness(&self, folder: &Path) -> Result<Option<Witness>> {
        self.0.iter().find(|own| folder.starts_with(own.table())).or(self.0.last()).map(Ready::witness).transpose()
    }

    /// Makes each table's changes appear in one step. If one cannot, all stay as they were. Returns warnings.
    pub fn publish(&self) -> Result<Vec<String>> {
        publish(&self.0)
    }
}

/// Where and how one run of rows is written.
pub struct Placement<'a> {
    /// The folder of the table, or of the one partition that gets all rows.
    pub folder: &'a Path,
    /// `overwrite` replaces the files of each folder that is written. The format must be given.
    pub options: &'a OutputOptions,
    /// The partitions that are not in the folder that their values name: that folder, and theirs, both from `folder`.
    pub moved_partitions: &'a HashMap<PathBuf, PathBuf>,
    /// The number in the name of the first file, as Hive's tasks have it.
    pub task: u32,
}

/// Writes rows into an [`Update`].
pub struct UpdateWriter<'a> {
    update: &'a mut Update,
    transaction: Arc<Transaction>,
    writer: FolderWriter,
    replaces: bool,
    rows: u64,
}

/// The data files in and below `folder`, which need not exist.
pub fn data_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.exists() {
        listing::files_to_change(folder).map_err(|error| error.in_file(folder.display()))
    } else {
        Ok(Vec::new())
    }
}

/// Refuses to replace a folder that holds anything but what a table's writer leaves.
pub fn check_replaceable(folder: &Path) -> Result<()> {
    if folder.exists() { check_is_table(folder).map_err(|error| error.in_file(folder.display())) } else { Ok(()) }
}

/// A folder in or below `folder` that is no partition, nor one that Hadoop's programs leave in a table.
pub fn strange_folder(folder: &Path, is_known: &dyn Fn(&Path) -> bool) -> Result<Option<PathBuf>> {
    let found = if folder.is_dir() { find_strange_folder(folder, is_known) } else { Ok(None) };
    found.map_err(|error| error.in_file(folder.display()))
}

impl Update {
    /// Waits for other processes that write any of `folders`.
    pub fn begin(folders: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let mut update = Self { transactions: Vec::new(), added: HashSet::new(), copies: HashMap::new() };
        // In one order, so that two processes never wait for each other.
        folders.into_iter().collect::<BTreeSet<_>>().iter().try_for_each(|folder| update.within(folder).map(drop))?;
        Ok(update)
    }

    /// The transaction that covers `folder`, and the way from its folder to there.
    fn within(&mut self, folder: &Path) -> Result<(Arc<Transaction>, PathBuf)> {
        let covering =
            |held: &Arc<Transaction>| Some((held.clone(), folder.strip_prefix(held.table()).ok()?.to_owned()));
        if let Some(found) = self.transactions.iter().find_map(covering) {
            return Ok(found);
        }
        let top = top_folder(folder);
        top.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| Error::from(error).in_file(folder.display()))?;
        self.transactions.push(Transaction::begin(top)?);
        self.within(folder)
    }

    /// Removes all that a reader of `folder` would find, and what was recorded of it.
    pub fn clear(&mut self, folder: &Path) -> Result<()> {
        let (transaction, inside) = self.within(folder)?;
        for file in data_files(folder)? {
            let entry = file.strip_prefix(folder).ok().and_then(|path| path.iter().next());
            entry.into_iter().for_each(|entry| transaction.remove(&inside.join(entry)));
        }
        [properties::FILE_NAME, "_metadata", "_common_metadata"]
            .iter()
            .for_each(|name| transaction.remove(&inside.join(name)));
        Ok(())
    }

    /// Adds a file of a table of `format` under its own name, or as Hive names a second one.
    ///
    /// With `replaces`, the folder must have been [cleared](Self::clear). With `links`, the bytes may be shared.
    pub fn add_file(&mut self, folder: &Path, file: &Path, format: Format, replaces: bool, links: bool) -> Result<()> {
        for found in Inputs::of_files(&[file], None, None)?.files.iter().filter(|found| found.size() != Some(0)) {
            check_format(found.format, format).map_err(|error| error.in_file(file.display()))?;
        }
        let (transaction, inside) = self.within(folder)?;
        let (stem, ending) = (file.file_stem().unwrap_or_default(), file.extension());
        let numbered = |copy: u64| {
            let mut name = stem.to_owned();
            name.extend((copy > 0).then(|| format!("_copy_{copy}").into()).iter().map(std::ffi::OsString::as_os_str));
            name.extend(ending.into_iter().flat_map(|ending| [".".as_ref(), ending]));
            name
        };
        let is_free = |path: &PathBuf| !self.added.contains(path) && (replaces || !path.exists());
        let next = self.copies.entry(folder.join(numbered(0))).or_default();
        *next = (*next..).find(|copy| is_free(&folder.join(numbered(*copy)))).unwrap_or_default();
        let (name, stamp) = (inside.join(numbered(*next)), Stamp::at(file)?);
        self.added.insert(folder.join(numbered(*next)));
        if links {
            return transaction.link(&name, &fs::canonicalize(file)?);
        }
        let mut copy = transaction.create(name)?;
        let copied = copy.copy(file, 0..stamp.bytes).and_then(|()| copy.finish());
        check_unchanged(file, stamp).and(copied.map(drop))
    }

    /// `schema` has the columns of the files, and those of `options.partition_by`.
    pub fn writer(&mut self, schema: &SchemaRef, placement: &Placement, workers: &Workers) -> Result<UpdateWriter<'_>> {
        let Placement { folder, options, moved_partitions, task } = *placement;
        let (transaction, inside) = self.within(folder)?;
        let mut plan = Plan::unrecorded(schema, options)?;
        let replaces_all = options.overwrite && options.partition_by.is_empty();
        check_agrees_with_record(folder, &plan, replaces_all)?;
        let staying = if options.overwrite { Vec::new() } else { data_files(folder)? };
        let from_table = |file: &PathBuf| file.strip_prefix(transaction.table()).ok().map(Path::to_owned);
        plan.taken = staying.iter().chain(&self.added).filter_map(from_table).collect::<Vec<_>>().iter().collect();
        plan.partitions = moved_partitions.iter().map(|(usual, own)| (usual.clone(), vec![inside.join(own)])).collect();
        (plan.task, plan.base, plan.needs_a_file) = (Some(task), inside, replaces_all);
        let writer = FolderWriter::new(plan, &transaction, workers)?;
        Ok(UpdateWriter { update: self, transaction, writer, replaces: options.overwrite, rows: 0 })
    }

    /// Does all that is slow or likely to fail, and changes no table yet.
    pub fn prepare(self) -> Result<ReadyUpdate> {
        let ready = self.transactions.into_iter().filter_map(|own| own.prepare().transpose());
        ready.collect::<Result<_>>().map(ReadyUpdate)
    }

    /// Prepares and [publishes](ReadyUpdate::publish).
    pub fn commit(self) -> Result<Vec<String>> {
        self.prepare()?.publish()
    }
}

/// The file commands trust what `convert` recorded of a table, so rows must not be added in another layout.
fn check_agrees_with_record(folder: &Path, plan: &Plan, replaces_all: bool) -> Result<()> {
    let goes_too = replaces_all && folder.join(properties::FILE_NAME).exists();
    let Some(recorded) =
        crate::partition::nearest_folder(folder).filter(|_| !goes_too).map(Properties::of_table).transpose()?.flatten()
    else {
        return Ok(());
    };
    let is_sorted_alike = recorded.sorted_by().is_empty() || recorded.sorted_by() == plan.write.sorted_by;
    if is_sorted_alike && (recorded.bucketing.is_none() || recorded.bucketing == plan.bucketing) {
        return Ok(());
    }
    Err(Error::bad_value("the files were written with buckets or an order that the table does not declare")
        .in_file(folder.display())
        .with_help("declare it as `pilaster schema --ddl` prints it"))
}

impl UpdateWriter<'_> {
    /// The first step of writing, which any thread may take.
    pub fn router(&self) -> impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + use<> {
        let router = self.writer.router();
        move |batch| router.route(&batch)
    }

    /// Takes a batch that has been through the [`Self::router`].
    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.writer.write_routed(batch)
    }

    /// Also returns the folders that got files.
    pub fn finish(self) -> Result<(Summary, BTreeSet<PathBuf>)> {
        let written = self.writer.finish()?;
        let files: Vec<PathBuf> = written.files.iter().map(|file| self.transaction.final_path(file)).collect();
        let folders: BTreeSet<PathBuf> = files.iter().filter_map(|file| file.parent()).map(Path::to_owned).collect();
        folders.iter().filter(|_| self.replaces).try_for_each(|folder| self.update.clear(folder))?;
        let summary = Summary {
            rows: self.rows,
            bytes_written: written.bytes,
            files_written: files.len(),
            warnings: written.warnings,
        };
        self.update.added.extend(files);
        Ok((summary, folders))
    }
}

/// The files that `LOAD DATA` takes from a file, a folder or a glob.
pub fn files_to_load(path: &Path) -> Result<Vec<PathBuf>> {
    let files: Vec<PathBuf> = Inputs::find(&[path], None)?.files.into_iter().map(|file| file.name.into()).collect();
    if let Some(stream) = files.iter().find(|file| !file.is_file()) {
        return Err(Error::unsupported("only files can be loaded, and not a pipe or a device")
            .in_file(stream.display())
            .with_help("save it as a file first"));
    }
    if let Some(hidden) = files.iter().find(|file| is_hidden(file)) {
        return Err(Error::bad_value("a table does not read a file whose name starts with `_` or `.`")
            .in_file(hidden.display())
            .with_help("rename it"));
    }
    match files.iter().find(|file| path.is_dir() && file.parent() != Some(path)) {
        Some(deeper) => Err(Error::unsupported("a folder to load cannot have folders in it")
            .in_file(deeper.display())
            .with_help("name its files with a glob")),
        None => Ok(files),
    }
}
