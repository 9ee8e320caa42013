//! Options for what is read.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use pilaster::arrow_schema::TimeUnit;
use pilaster::{
    Calendar, Dataset, FindOptions, Format, Inputs, MemoryLimit, Predicate, Pruned, ReadOptions, Result, Scan,
    ScanStats, SchemaRef, TextFormat, TextOptions, Workers, WriteIds, WriterHints,
};

use super::table::BucketArgs;
use super::text::TextArgs;
use crate::{note, stats, units};

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    /// Columns in Hive's syntax, such as 'id int, tags array<string>'
    #[arg(long, value_name = "COLUMNS")]
    schema: Option<String>,
    /// orc, parquet, csv, tsv, hive or jsonl [default: by magic bytes, then by extension, else hive]
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Format>,
    /// The writer's time zone, for files that do not record it [default: UTC]
    #[arg(long, value_name = "ZONE")]
    writer_zone: Option<String>,
    /// hybrid or proleptic: the calendar of files that do not record it [default: by writer]
    #[arg(long)]
    calendar: Option<Calendar>,
    /// [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Sort, partition and merge within this much memory, such as 256M; the rest goes to temporary files
    #[arg(long, value_name = "BYTES")]
    pub memory_limit: Option<MemoryLimit>,
    /// Read a Hive ACID table as if all its writes had committed
    #[arg(long, conflicts_with = "valid_write_ids")]
    assume_committed: bool,
    /// The committed writes of a Hive ACID table, such as 1-5,7
    #[arg(long, value_name = "IDS")]
    valid_write_ids: Option<WriteIds>,
    /// Print rows, bytes read, time and what --where skipped on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    pub buckets: BucketArgs,
    #[command(flatten)]
    text: TextArgs,
    #[arg(skip)]
    skipped: ScanStats,
}

/// The options of [`ReadArgs`] that were `given`, as words for another command line.
pub fn reading_options(given: &ArgMatches) -> Vec<String> {
    let (own, mut words) = (ReadArgs::augment_args(clap::Command::new("")), Vec::new());
    for arg in
        own.get_arguments().filter(|arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine))
    {
        let option = format!("--{}", arg.get_long().unwrap_or_default());
        match given.get_raw(arg.get_id().as_str()).filter(|_| arg.get_action().takes_values()) {
            Some(values) => words.extend(values.map(|value| format!("{option}={}", value.to_string_lossy()))),
            None => words.push(option),
        }
    }
    words
}

/// Where a command's rows go.
#[derive(Clone, Copy, Default)]
pub struct Sink {
    pub format: Option<Format>,
    /// It may be a table, which the bucket options are then about.
    pub takes_buckets: bool,
}

impl ReadArgs {
    /// The options for reading, and the text options of the output.
    pub fn options(&self, reads_text: bool, output: Option<Format>) -> Result<(ReadOptions, TextOptions)> {
        let (text, output_text) = self.text.options(reads_text, output.is_some_and(Format::is_text))?;
        let hints = WriterHints { zone: self.writer_zone.clone(), calendar: self.calendar };
        let wanted = || self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let threads = self.memory_limit.map(|limit| limit.threads().min(wanted())).or(self.threads.map(usize::from));
        let workers = threads.map(Workers::new).transpose()?;
        let partitions_as_hive_prints = output == Some(Format::Text(TextFormat::HiveResult));
        Ok((ReadOptions { schema: self.schema()?, text, hints, workers, partitions_as_hive_prints }, output_text))
    }

    fn schema(&self) -> Result<Option<SchemaRef>> {
        Ok(self.schema.as_deref().map(pilaster::parse_schema).transpose()?.map(Arc::new))
    }

    /// `has_buckets` is false where the bucket options are about the output.
    pub fn find_options(&self, filter: Option<Predicate>, has_buckets: bool) -> Result<FindOptions> {
        let write_ids = self.valid_write_ids.clone().or(self.assume_committed.then(WriteIds::all));
        let bucketing = self.buckets.bucketing().filter(|_| has_buckets);
        Ok(FindOptions { format: self.from, filter, schema: self.schema()?, bucketing, write_ids })
    }

    /// Opens two inputs. If only one is text, the options that describe text are about that one alone.
    pub fn open_pair(&self, paths: [&Path; 2], select: &SelectArgs) -> Result<[(Dataset, Scan); 2]> {
        let bare = Self { schema: None, from: None, text: TextArgs::default(), ..self.clone() };
        let is_text = |path: &Path| match path == Path::new("-") || !path.is_file() && !path.is_dir() && path.exists() {
            true => self.from.is_none_or(Format::is_text),
            false => bare
                .find_options(None, true)
                .and_then(|find| Inputs::find_with(&[path], &find))
                .ok()
                .is_none_or(|found| found.has_text()),
        };
        let are_text = paths.map(is_text);
        let [left, right] = [0, 1].map(|side| {
            let own = if are_text[1 - side] && !are_text[side] { &bare } else { self };
            let opened =
                own.open_filtered(&[paths[side]], (&select.filter, None), Sink::default(), |scan| select.apply(scan));
            opened.map(|(dataset, scan, _)| (dataset, scan))
        });
        Ok([left?, right?])
    }

    /// Opens the inputs, as far as they have rows that pass `filter`. Also returns the text options of the output.
    pub fn open(
        &self,
        paths: &[impl AsRef<Path>],
        filter: Option<Predicate>,
        sink: Sink,
    ) -> Result<(Dataset, TextOptions)> {
        let inputs = Inputs::find_with(paths, &self.find_options(filter, !sink.takes_buckets)?)?;
        let (options, output_text) = self.options(inputs.has_text(), sink.format)?;
        Ok((Dataset::open(inputs, &options)?, output_text))
    }

    /// [`Self::open`] and a scan of the rows that pass both `filter` and `also`. `narrow` may choose columns.
    pub fn open_filtered(
        &self,
        paths: &[impl AsRef<Path>],
        (filter, also): (&FilterArgs, Option<Predicate>),
        sink: Sink,
        narrow: impl Fn(Scan) -> Result<Scan>,
    ) -> Result<(Dataset, Scan, TextOptions)> {
        let predicate = filter.predicate()?.into_iter().chain(also).reduce(Predicate::and);
        if !filter.no_pushdown {
            let (dataset, text) = self.open(paths, predicate.clone(), sink)?;
            match narrow(self.scan(&dataset)) {
                // Only files that were left out may have a chosen column.
                Err(_) if dataset.pruned() != Pruned::default() => {}
                scan => return Ok((dataset, scan?, text)),
            }
        }
        let (dataset, text) = self.open(paths, None, sink)?;
        let scan = predicate.into_iter().try_fold(self.scan(&dataset), Scan::filter)?;
        let scan = narrow(if filter.no_pushdown { scan.without_pushdown() } else { scan })?;
        Ok((dataset, scan, text))
    }

    /// A scan of `dataset` whose figures [`Self::report`] can print.
    fn scan(&self, dataset: &Dataset) -> Scan {
        if self.stats { dataset.scan().with_stats(&self.skipped) } else { dataset.scan() }
    }

    /// Prints warnings, and the figures if they were asked for.
    pub fn report(&self, dataset: &Dataset, rows: u64, warnings: &[String], started: Instant) {
        warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        if self.stats {
            stats::print_pruned(dataset.pruned());
            stats::print_skipped(&self.skipped);
            let of_size = dataset.size().map(|size| format!(" of {size}")).unwrap_or_default();
            let time = units::duration(started.elapsed());
            note(&format!("rows: {rows}, bytes read: {}{of_size}, time: {time}", dataset.bytes_read()));
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Choosing")]
pub struct FilterArgs {
    /// Only rows for which this is true, such as "day >= '2024-01-01' and city in ('Oslo', 'Lima')"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
    /// Decode every row before filtering; the rows are the same
    #[arg(long)]
    no_pushdown: bool,
}

impl FilterArgs {
    fn predicate(&self) -> Result<Option<Predicate>> {
        let terms = self.conditions.iter().map(|condition| pilaster::parse_predicate(condition));
        Ok(terms.collect::<Result<Vec<_>>>()?.into_iter().reduce(Predicate::and))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Choosing")]
pub struct SelectArgs {
    #[command(flatten)]
    pub filter: FilterArgs,
    /// Only these columns, in this order; a.b is a field of a struct
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Vec<String>,
    /// Stop after this many rows
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,
    /// Start after this many rows
    #[arg(long, value_name = "N")]
    offset: Option<u64>,
    /// s, ms, us or ns: the unit of timestamps; a value that does not fit is an error [default: by the values]
    #[arg(long, value_name = "UNIT", value_parser = pilaster::parse_time_unit)]
    pub timestamp_unit: Option<TimeUnit>,
}

impl SelectArgs {
    pub fn limits_rows(&self) -> bool {
        self.limit.or(self.offset).is_some() || !self.filter.conditions.is_empty()
    }

    pub fn names_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Narrows a scan of all columns that has been filtered.
    pub fn apply(&self, mut scan: Scan) -> Result<Scan> {
        if !self.columns.is_empty() {
            let schema = scan.schema();
            let is_as_meant = |name: &str| name.trim() == name || schema.column_with_name(name).is_some();
            let names: Vec<&str> =
                self.columns.iter().map(|name| if is_as_meant(name) { name } else { name.trim() }).collect();
            scan = scan.columns(&names)?;
        }
        if let Some(offset) = self.offset {
            scan = scan.rows(offset..u64::MAX);
        }
        if let Some(limit) = self.limit {
            scan = scan.limit(limit);
        }
        if let Some(unit) = self.timestamp_unit {
            scan = scan.timestamp_unit(unit);
        }
        Ok(scan)
    }
}
