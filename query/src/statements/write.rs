//! Runs a query into the files of a table or a directory.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int32Type;
use pilaster_scan::Result;
use pilaster_scan::layout::batch_of;
use pilaster_table::engine::{Placement, Update, UpdateWriter};
use pilaster_table::{FileSize, OutputOptions};

use super::Runner;
use crate::bind::{Binder, Planned};
use crate::tables::{Found, schema_of};
use crate::typed::Typed;
use crate::types::Type;

/// Hive's default for `hive.merge.size.per.task`.
const MERGED_BYTES: NonZeroU64 = NonZeroU64::MIN.saturating_add(255_999_999);

/// Where rows go.
pub(super) struct Sink {
    pub folder: PathBuf,
    /// Those of the files, then the dynamic partition columns.
    pub columns: Vec<(String, Type)>,
    pub options: OutputOptions,
    pub moved_partitions: HashMap<PathBuf, PathBuf>,
}

/// How many rows were written, and into which folders.
#[derive(Default)]
pub(super) struct Written {
    pub rows: u64,
    pub folders: BTreeSet<PathBuf>,
}

impl Sink {
    pub fn new(folder: &Path, columns: Vec<(String, Type)>, options: OutputOptions) -> Self {
        Self { folder: folder.to_owned(), columns, options, moved_partitions: HashMap::new() }
    }

    /// The same, with the buckets and order of `found`, and partitioned by its last `dynamic_keys` keys.
    pub fn laid_out_as(mut self, found: &Found, dynamic_keys: usize) -> Result<Self> {
        let keys = found.keys()?.split_off(found.table.partition_keys.len() - dynamic_keys);
        (self.options.bucketing, self.options.write.sorted_by) = (found.bucketing()?, found.sorted_by());
        self.options.partition_by = keys.iter().map(|(name, _)| name.clone()).collect();
        self.columns.extend(keys);
        Ok(self)
    }
}

impl Runner<'_> {
    /// Where files end. Merging never reads a file again: it has them written at their final size.
    fn file_size(&self, has_reducers: bool) -> Result<Option<FileSize>> {
        let merges = match has_reducers {
            true => ["mapredfiles", "tezfiles", "sparkfiles"]
                .iter()
                .any(|kind| self.settings.flag(&format!("hive.merge.{kind}"))),
            false => self.settings.is_set("hive.merge.size.per.task") && self.settings.flag("hive.merge.mapfiles"),
        };
        let merged = self.settings.count("hive.merge.size.per.task")?.unwrap_or(MERGED_BYTES);
        let rows = self.settings.count("pilaster.rows.per.file")?.map(FileSize::Rows);
        Ok(rows.or(merges.then_some(FileSize::Bytes(merged))))
    }

    /// `values` are columns of `planned`, one for each of the sink's.
    pub(super) fn write(
        &self,
        update: &mut Update,
        binder: &Binder,
        planned: Planned,
        mut values: Vec<Typed>,
        mut sink: Sink,
    ) -> Result<Written> {
        let has_buckets = sink.options.bucketing.is_some();
        sink.options.file_size = self.file_size(planned.task.is_some())?.filter(|_| !has_buckets);
        sink.options.memory_limit = self.memory_limit;
        let task = planned.task.filter(|_| !has_buckets && sink.options.file_size.is_none());
        let (is_spread, schema) = (task.is_some(), schema_of(&sink.columns));
        values.extend(task);
        let prepared = self.engine.prepare(&binder.finish(planned.plan, values)?, self.settings, self.caution)?;

        let placement = |task| Placement {
            folder: &sink.folder,
            options: &sink.options,
            moved_partitions: &sink.moved_partitions,
            task,
        };
        let named = {
            let schema = schema.clone();
            move |batch: &RecordBatch| {
                batch_of(&schema, batch.columns()[..schema.fields().len()].to_vec(), batch.num_rows())
            }
        };
        let mut written = Written::default();
        let mut finish = |writer: UpdateWriter| {
            let (summary, folders) = writer.finish()?;
            self.warnings.add(summary.warnings);
            written.rows += summary.rows;
            written.folders.extend(folders);
            self.engine.canceller.check()
        };
        if !is_spread {
            let mut writer = update.writer(&schema, &placement(0), &self.engine.workers)?;
            let route = writer.router();
            self.engine
                .run(&prepared, Arc::new(move |batch| route(named(&batch)?)))
                .try_for_each(|batch| writer.write(batch?))?;
            return finish(writer).map(|()| written);
        }
        let mut runs = self
            .engine
            .run(&prepared, Arc::new(Ok))
            .flat_map(|batch| batch.map_or_else(|error| vec![Err(error)], runs_of_tasks))
            .peekable();
        loop {
            let task = runs.peek().and_then(|run| run.as_ref().ok()).map_or(0, |(task, _)| *task);
            let mut writer = update.writer(&schema, &placement(task), &self.engine.workers)?;
            while let Some(run) = runs.next_if(|run| !matches!(run, Ok((own, _)) if *own != task)) {
                writer.write(writer.router()(named(&run?.1)?)?)?;
            }
            finish(writer)?;
            if runs.peek().is_none() {
                return Ok(written);
            }
        }
    }
}

/// Cuts a batch wherever its last column, the number of the reducer, changes.
fn runs_of_tasks(batch: RecordBatch) -> Vec<Result<(u32, RecordBatch)>> {
    let (tasks, mut end) = (batch.column(batch.num_columns() - 1).as_primitive::<Int32Type>().values(), 0);
    let run = |run: &[i32]| {
        end += run.len();
        Ok((run[0] as u32, batch.slice(end - run.len(), run.len())))
    };
    tasks.chunk_by(|a, b| a == b).map(run).collect()
}
