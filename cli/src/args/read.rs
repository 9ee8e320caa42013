//! Options for what is read.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use pilaster::arrow_schema::TimeUnit;
use pilaster::{
    Calendar, Dataset, Error, Format, Inputs, Predicate, ReadOptions, Result, Scan, ScanStats, TextFormat, TextOptions,
    Workers, WriterHints,
};

use super::text::TextArgs;
use crate::{note, stats, units};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    /// Columns in Hive's syntax, such as 'id int, tags array<string>'
    #[arg(long, value_name = "COLUMNS")]
    schema: Option<String>,
    /// orc, parquet, csv, tsv, hive or jsonl [default: by magic bytes, then by extension, else hive]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// The writer's time zone, for files that do not record it [default: UTC]
    #[arg(long, value_name = "ZONE")]
    writer_zone: Option<String>,
    /// hybrid or proleptic: the calendar of files that do not record it [default: by writer]
    #[arg(long)]
    calendar: Option<Calendar>,
    /// [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print rows, bytes read, time and what --where skipped on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    text: TextArgs,
    #[arg(skip)]
    skipped: ScanStats,
}

impl ReadArgs {
    /// Opens the inputs. Also returns the text options of the output, which has the format `output`.
    pub fn open(&self, paths: &[impl AsRef<Path>], output: Option<Format>) -> Result<(Dataset, TextOptions)> {
        let schema = self.schema.as_deref().map(pilaster::parse_schema).transpose()?.map(Arc::new);
        let inputs = Inputs::find(paths, self.from)?;
        let (text, output_text) = self.text.options(inputs.has_text(), output.is_some_and(Format::is_text))?;
        let hints = WriterHints { zone: self.writer_zone.clone(), calendar: self.calendar };
        let workers = self.threads.map(|threads| Workers::new(threads.get())).transpose()?;
        let partitions_as_hive_prints = output == Some(Format::Text(TextFormat::HiveResult));
        Ok((
            Dataset::open(inputs, &ReadOptions { schema, text, hints, workers, partitions_as_hive_prints })?,
            output_text,
        ))
    }

    /// A scan of `dataset` whose figures [`Self::report`] can print.
    pub fn scan(&self, dataset: &Dataset) -> Scan {
        if self.stats { dataset.scan().with_stats(&self.skipped) } else { dataset.scan() }
    }

    /// Prints warnings, and the figures if they were asked for.
    pub fn report(&self, dataset: &Dataset, rows: u64, warnings: &[String], started: Instant) {
        warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        if self.stats {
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
    pub fn predicate(&self) -> Result<Option<Predicate>> {
        let terms = self.conditions.iter().map(|condition| pilaster::parse_predicate(condition));
        Ok(terms.collect::<Result<Vec<_>>>()?.into_iter().reduce(Predicate::and))
    }

    pub fn apply(&self, scan: Scan) -> Result<Scan> {
        let scan = if self.no_pushdown { scan.without_pushdown() } else { scan };
        self.predicate()?.into_iter().try_fold(scan, Scan::filter)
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
    #[arg(long, value_name = "UNIT", value_parser = time_unit)]
    timestamp_unit: Option<TimeUnit>,
}

fn time_unit(name: &str) -> Result<TimeUnit> {
    match name {
        "s" => Ok(TimeUnit::Second),
        "ms" => Ok(TimeUnit::Millisecond),
        "us" => Ok(TimeUnit::Microsecond),
        "ns" => Ok(TimeUnit::Nanosecond),
        _ => Err(Error::invalid_argument("choose s, ms, us or ns")),
    }
}

impl SelectArgs {
    pub fn limits_rows(&self) -> bool {
        self.limit.or(self.offset).is_some() || !self.filter.conditions.is_empty()
    }

    /// Narrows a scan of all columns and rows.
    pub fn apply(&self, scan: Scan) -> Result<Scan> {
        let mut scan = self.filter.apply(scan)?;
        if !self.columns.is_empty() {
            let schema = scan.schema();
            let exists = |name: &str| schema.column_with_name(name).is_some();
            let names: Vec<&str> =
                self.columns.iter().map(|name| if exists(name) { name } else { name.trim() }).collect();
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
