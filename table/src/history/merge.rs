//! Merges a day into a history table. Open rows are rewritten; files that hold only closed rows stay as they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use pilaster_scan::predicate::{Filter, Predicate, col};
use pilaster_scan::types::field_finder;
use pilaster_scan::{Error, Result, Workers};

use super::zipper::{KEYS_NAMED, Output, Zipper};
use super::{Day, HistoryColumns, OPEN_END};
use crate::commit::Transaction;
use crate::folder::FolderWriter;
use crate::folder::existing::Existing;
use crate::folder::plan::Plan;
use crate::listing::{format_in_folder, name_of};
use crate::member::Member;
use crate::shuffle::{Shuffle, Sorter};
use crate::{Dataset, Format, Inputs, MemoryLimit, OutputOptions, Progress, Scan};

/// An empty file whose name ends in its format's version and the last date merged. Having no bytes, it disturbs no reader.
const MARKER: &str = "_pilaster_history_";
const MARKER_VERSION: &str = "v1_";

/// Settings of [`merge_history`].
#[derive(Debug, Clone)]
pub struct MergeOptions {
    /// The columns that identify a row.
    pub key: Vec<String>,
    /// The day of the rows.
    pub date: Day,
    /// The rows are all that hold on the day, so the keys that they lack are closed.
    pub is_snapshot: bool,
    /// The names of the two date columns.
    pub columns: HistoryColumns,
    /// How a new table is stored; by default as the changes are, or as ORC if they are text. An old one keeps its layout.
    pub output: OutputOptions,
}

impl MergeOptions {
    /// For a day's changed rows, with the usual date columns.
    pub fn new(key: &[impl AsRef<str>], date: Day) -> Self {
        let key = key.iter().map(|name| name.as_ref().to_owned()).collect();
        Self { key, date, is_snapshot: false, columns: HistoryColumns::default(), output: OutputOptions::default() }
    }

    /// The format that `table` is or would be stored in, as far as that does not depend on the changes.
    pub fn format_for(&self, table: &Path) -> Result<Option<Format>> {
        Ok(self.output.format.or_else(|| format_in_folder(table)).or(Format::of_name(table)?))
    }
}

/// Numbers of keys.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MergeSummary {
    /// Those that had no open row.
    pub added: u64,
    /// Those whose values changed.
    pub changed: u64,
    /// Those that a snapshot lacks.
    pub closed: u64,
    /// Those that were given with the values that they had.
    pub unchanged: u64,
    /// What the user should hear.
    pub warnings: Vec<String>,
}

/// Merges the rows of `changes` into the history table in the folder `table`, which is made if it is not there.
pub fn merge_history(table: impl AsRef<Path>, changes: &Scan, options: &MergeOptions) -> Result<MergeSummary> {
    merge_history_with_progress(table, changes, options, |_| {})
}

/// [`merge_history`], calling `progress` after each batch. Reading counts as the first half, and writing as the second.
pub fn merge_history_with_progress(
    table: impl AsRef<Path>,
    changes: &Scan,
    options: &MergeOptions,
    mut progress: impl FnMut(Progress),
) -> Result<MergeSummary> {
    let (table, mut changes) = (table.as_ref(), changes.clone());
    loop {
        match merge_once(table, &changes, options, &mut progress) {
            Err(error) => {
                changes.dataset = changes.dataset.widened(&error).ok_or_else(|| error.in_file(table.display()))?
            }
            merged => return merged,
        }
    }
}

fn merge_once(
    folder: &Path,
    changes: &Scan,
    options: &MergeOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<MergeSummary> {
    if folder.is_file() {
        return Err(Error::unsupported("this is a file, and a history table is a folder")
            .with_help("move it into a folder, and name that"));
    }
    if options.date.to_string() == OPEN_END
        || options.output.overwrite
        || options.output.overwrite_partitions
        || options.output.append
    {
        return Err(Error::invalid_argument(format!(
            "a merge needs a date before {OPEN_END}, and neither overwrites nor appends"
        )));
    }
    let (transaction, workers) = (Transaction::begin(folder)?, changes.dataset.workers.clone());
    let read = options.output.for_reading_table(&workers);
    let existing = Existing::open(folder, None, &read)?;
    let old = existing.as_ref().map(|_| Dataset::open(Inputs::find(&[folder], None)?, &read)).transpose()?;
    let mut changes = changes.clone();
    changes.memory_limit = options.output.memory_limit;
    if let Some(old) = &old {
        changes.dataset = changes.dataset.with_inferred_types_from(old.schema.fields())?;
    }
    let schema = table_schema(old.as_ref(), &changes.schema(), &options.columns)?;
    let mut zipper = Zipper::new(&schema, options)?;
    let last = last_merged(folder)?;
    old.as_ref().map_or(Ok(()), |old| check_dates(old, &zipper, last, options))?;

    let format = options.format_for(folder)?.or(changes.dataset.format().filter(|format| !format.is_text()));
    let mut sinks =
        Sinks::new(&transaction, &schema, options, existing.as_ref(), format.unwrap_or(Format::Orc), &workers)?;
    let is_open = col(&options.columns.end).eq(OPEN_END);
    let replaced = old.as_ref().map(|old| files_to_replace(old, &is_open, sinks.is_bucketed)).transpose()?;
    sinks.replace(replaced.as_ref());

    let (budget, scratch) =
        (MemoryLimit::held_bytes(options.output.memory_limit) / 2, transaction.scratch_folder().to_owned());
    let mut sorter = Sorter::new(Shuffle::new(&zipper.tagged, &zipper.sort_keys(), budget, Some(scratch), &workers)?);
    let is_open = Filter::bind(&is_open, &schema)?;
    let mut old_rows = replaced.as_ref().map(Dataset::scan);
    old_rows.iter_mut().for_each(|scan| scan.memory_limit = changes.memory_limit);
    let inputs = || replaced.iter().chain([&changes.dataset]);
    let bytes_read = || inputs().map(Dataset::bytes_read).sum::<u64>();
    let (size, bytes_before, mut rows_read) = (inputs().map(Dataset::size).sum::<Option<u64>>(), bytes_read(), 0);
    let mut count_read = |batch: &RecordBatch| {
        rows_read += batch.num_rows() as u64;
        let fraction = size.map(|size| ((bytes_read() - bytes_before) as f64 / size as f64).min(1.0) / 2.0);
        progress(Progress { rows: rows_read, fraction });
    };
    let mut sorted_rows = 0;
    for batch in old_rows.iter().flat_map(|scan| scan.run(Ok)) {
        let batch = batch.inspect(&mut count_read)?;
        let open = is_open.test(&batch)?;
        sorted_rows += open.count_set_bits() as u64;
        sinks.write(Output {
            open: None,
            closed: Some(filter_record_batch(&batch, &BooleanArray::new(!&open, None))?),
        })?;
        sorter.push(zipper.tag_open(&filter_record_batch(&batch, &BooleanArray::new(open, None))?)?)?;
    }
    let mut losses =
        replaced.iter().filter(|old| old.format().is_some_and(Format::is_text)).flat_map(Dataset::warnings);
    if let Some(loss) = losses.next() {
        return Err(Error::bad_value(format!("merging would change the table's text: {loss}")));
    }
    let (mut rows, source) = (0, changes.dataset.search.root.clone());
    for batch in changes.run(Ok) {
        let batch = batch.inspect(&mut count_read)?;
        sorter.push(zipper.tag_new(&batch).map_err(|error| error.after_rows(rows).in_file(source.display()))?)?;
        rows += batch.num_rows() as u64;
    }
    let mut rows_merged = 0;
    sorter.finish(&mut |batch| {
        rows_merged += batch.num_rows() as u64;
        let fraction = size.map(|_| 0.5 + rows_merged as f64 / (sorted_rows + rows) as f64 / 2.0);
        progress(Progress { rows: rows_read, fraction });
        sinks.write(zipper.step(Some(batch))?)
    })?;
    sinks.write(zipper.step(None)?)?;
    zipper.refuse_repeated_keys().map_err(|error| error.in_file(source.display()))?;

    let mut summary = MergeSummary { warnings: changes.dataset.warnings(), ..zipper.summary };
    let transaction = if existing.is_none() || summary.added + summary.changed + summary.closed > 0 {
        summary.warnings.extend(sinks.finish()?);
        transaction
    } else {
        drop((sinks, sorter, transaction));
        Transaction::begin(folder)?
    };
    let last = last_merged(folder)?;
    if last < Some(options.date) {
        let marker = |day: Day| PathBuf::from(format!("{MARKER}{MARKER_VERSION}{day}"));
        last.into_iter().for_each(|last| transaction.remove(&marker(last)));
        transaction.create(marker(options.date))?.finish()?;
    }
    summary.warnings.extend(transaction.commit()?);
    Ok(summary)
}

fn table_schema(old: Option<&Dataset>, changes: &SchemaRef, dates: &HistoryColumns) -> Result<SchemaRef> {
    let refuse =
        |field: &Field, why: &str, help: &str| Err(Error::bad_value(why).in_column(field.name()).with_help(help));
    let leave_out = "leave it out with --columns";
    if let Some(own) = changes.fields().iter().find(|field| dates.contains(field.name())) {
        return refuse(
            own,
            "the changes have a column with the name of one of the table's dates",
            "leave it out with --columns, or name the dates with --start-column and --end-column",
        );
    }
    let Some(table) = old.map(Dataset::schema) else {
        let dates = [&dates.start, &dates.end].map(|name| Field::new(name, DataType::Date32, true));
        let fields = changes.fields().iter().map(|field| Field::clone(field).with_nullable(true));
        return Ok(Arc::new(Schema::new(fields.chain(dates).collect::<Fields>())));
    };
    let (in_table, in_changes) = (field_finder(table.fields()), field_finder(changes.fields()));
    if let Some(new) = changes.fields().iter().find(|field| in_table(field.name()).is_none()) {
        return refuse(new, "the table has no such column", leave_out);
    }
    let has_dates = in_table(&dates.start).and(in_table(&dates.end)).is_some();
    let is_missing = |field: &&FieldRef| !dates.contains(field.name()) && in_changes(field.name()).is_none();
    match table.fields().iter().find(is_missing).filter(|_| has_dates) {
        Some(missing) => refuse(missing, "the changes lack this column of the table", "give whole rows"),
        None => Ok(table.clone()),
    }
}

fn last_merged(folder: &Path) -> Result<Option<Day>> {
    let mut last = None;
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        if let Some(rest) = name_of(&path).strip_prefix(MARKER) {
            let unknown = || Error::unsupported("a newer Pilaster wrote this history").in_file(path.display());
            last =
                last.max(Some(rest.strip_prefix(MARKER_VERSION).and_then(|day| day.parse().ok()).ok_or_else(unknown)?));
        }
    }
    Ok(last)
}

/// Refuses a table whose dates make no sense, or that has gone past the day.
fn check_dates(old: &Dataset, zipper: &Zipper, last: Option<Day>, options: &MergeOptions) -> Result<()> {
    let keys_where = |predicate: Predicate| {
        let (mut keys, mut seen) = (Vec::new(), HashSet::new());
        for batch in old.scan().filter(predicate)?.limit(4 * KEYS_NAMED as u64).run(Ok) {
            let batch = batch?;
            keys.extend((0..batch.num_rows()).map(|row| zipper.key_text(&batch, row)).collect::<Result<Vec<_>>>()?);
        }
        keys.retain(|key| seen.insert(key.clone()));
        let more = if keys.len() > KEYS_NAMED { " and more" } else { "" };
        keys.truncate(KEYS_NAMED);
        Ok::<_, Error>(keys.join(", ") + more)
    };
    let (start, end, day) = (|| col(&options.columns.start), || col(&options.columns.end), options.date.to_string());
    let odd = keys_where(start().is_null().or(end().is_null()).or(end().gt(OPEN_END)))?;
    if !odd.is_empty() {
        return Err(Error::bad_value(format!("the rows for {odd} lack proper dates"))
            .with_help(format!("an open row ends on {OPEN_END}")));
    }
    let later = keys_where(start().gt(day.as_str()).or(end().gt_eq(day.as_str()).and(end().lt(OPEN_END))))?;
    let last = last.filter(|last| *last > options.date);
    if later.is_empty() && last.is_none() {
        return Ok(());
    }
    let last = last.map(|last| format!(", {last}")).unwrap_or_default();
    let keys = if later.is_empty() { later } else { format!(", and these keys have changed since: {later}") };
    Err(Error::bad_value(format!("{day} is before the last date merged{last}{keys}"))
        .with_help("merge the days in order"))
}

/// The files that have open rows. Buckets are all rewritten, so that each stays one file.
fn files_to_replace(old: &Dataset, is_open: &Predicate, is_bucketed: bool) -> Result<Dataset> {
    let mut members: Vec<Member> = Vec::new();
    for member in old.members.iter() {
        if is_bucketed || old.only(vec![member.clone()]).scan().filter(is_open.clone())?.limit(1).count()? > 0 {
            members.push(member.clone());
        }
    }
    Ok(old.only(members))
}

/// Open and closed rows go to separate files, so that later merges and `as-of` can pass over the closed ones.
struct Sinks<'a> {
    /// For open rows, then for closed ones. Each starts with its first row.
    plans: [Option<Plan>; 2],
    writers: [Option<FolderWriter>; 2],
    is_bucketed: bool,
    existing: Option<&'a Existing>,
    transaction: Arc<Transaction>,
    workers: Workers,
}

impl<'a> Sinks<'a> {
    fn new(
        transaction: &Arc<Transaction>,
        schema: &SchemaRef,
        options: &MergeOptions,
        existing: Option<&'a Existing>,
        format: Format,
        workers: &Workers,
    ) -> Result<Self> {
        let plan = |prefix, needs_a_file| {
            let mut plan = Plan::following(transaction.table(), schema, &options.output, existing, format)?;
            (plan.prefix, plan.needs_a_file, plan.keeps_types, plan.write.wide_timestamps) =
                (prefix, needs_a_file, true, true);
            plan.held_bytes /= 4;
            Ok::<_, Error>(plan)
        };
        let (open, closed) = (plan("open", true)?, plan("closed", false)?);
        let (is_bucketed, transaction, workers) = (open.bucketing.is_some(), transaction.clone(), workers.clone());
        Ok(Self {
            plans: [Some(open), Some(closed)],
            writers: [None, None],
            is_bucketed,
            existing,
            transaction,
            workers,
        })
    }

    fn replace(&mut self, files: Option<&Dataset>) {
        let Some((existing, files)) = self.existing.zip(files) else { return };
        let replaced: HashSet<&Path> = files.members.iter().map(|member| Path::new(&member.name)).collect();
        let is_kept = |file: &&PathBuf| !self.is_bucketed && !replaced.contains(existing.folder.join(file).as_path());
        let (kept, gone): (Vec<&PathBuf>, Vec<&PathBuf>) = existing.files.iter().partition(is_kept);
        gone.into_iter().for_each(|file| self.transaction.remove(file));
        self.plans.iter_mut().flatten().for_each(|plan| plan.taken = kept.iter().copied().collect());
    }

    fn writer(&mut self, which: usize) -> Result<Option<&mut FolderWriter>> {
        if let Some(plan) = self.plans[which].take() {
            self.writers[which] = Some(FolderWriter::new(plan, &self.transaction, &self.workers)?);
        }
        Ok(self.writers[which].as_mut())
    }

    fn write(&mut self, Output { open, closed }: Output) -> Result<()> {
        for (which, batch) in [(0, open), (usize::from(!self.is_bucketed), closed)] {
            if let Some(batch) = batch.filter(|batch: &RecordBatch| batch.num_rows() > 0) {
                self.writer(which)?.map_or(Ok(()), |writer| writer.write(&batch))?;
            }
        }
        Ok(())
    }

    /// Returns warnings.
    fn finish(mut self) -> Result<Vec<String>> {
        self.writer(0)?;
        let written = self.writers.into_iter().flatten().map(FolderWriter::finish).collect::<Result<Vec<_>>>()?;
        let mut warnings: Vec<String> = written.into_iter().flat_map(|written| written.warnings).collect();
        warnings.dedup();
        Ok(warnings)
    }
}
