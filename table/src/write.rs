//! Writes record batches in any format.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, SchemaRef};
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::types::{child_fields, find_field, logical_type, map_columns};
use pilaster_scan::{Compression, Error, Result, TableWriter, Workers, WriteOptions};
use pilaster_text::TextOptions;

use crate::commit::Transaction;
use crate::folder::plan::Plan;
use crate::folder::{FolderWriter, Router};
use crate::format::codec_of_name;
use crate::output::Output;
use crate::shuffle::{Shuffle, Sorter};
use crate::{Bucketing, Destination, FileSize, Format, MemoryLimit, Summary, formats, listing};

/// What is written, and how.
#[derive(Debug, Clone, Default)]
pub struct OutputOptions {
    /// If not given, the name decides, or else the files of the table that is there. Failing both, it is Hive text.
    pub format: Option<Format>,
    /// Replace the file or the whole table.
    pub overwrite: bool,
    /// Replace only the partitions that get rows.
    pub overwrite_partitions: bool,
    /// Add files to the table, in its layout.
    pub append: bool,
    /// Columns whose values name the folders of a table.
    pub partition_by: Vec<String>,
    /// The buckets of a table.
    pub bucketing: Option<Bucketing>,
    /// Where the files of a table end.
    pub file_size: Option<FileSize>,
    /// What does not fit while sorting or partitioning goes to a temporary file.
    pub memory_limit: Option<MemoryLimit>,
    /// Codec, stripes and indexes. If `sorted_by` is given, the writer sorts the rows of each partition and bucket.
    pub write: WriteOptions,
    /// Delimiters, encoding and the like, for text.
    pub text: TextOptions,
}

impl OutputOptions {
    /// The format that `destination` would be written in.
    pub fn format_for(&self, destination: &Destination) -> Result<Format> {
        match (self.format, destination.path()) {
            (Some(format), _) => Ok(format),
            (None, Some(path)) => self.format_for_table(path),
            (None, None) => {
                Err(Error::invalid_argument("a stream has no name to tell its format").with_help("pass --to"))
            }
        }
    }

    pub(crate) fn format_for_table(&self, path: &Path) -> Result<Format> {
        let stated = self.format.or_else(|| listing::format_in_folder(path));
        Ok(stated.map_or_else(|| Format::of_name(path), |format| Ok(Some(format)))?.unwrap_or(Format::HIVE_TEXT))
    }

    /// True if these options, or what is at `path`, mean a table folder and not a file.
    pub(crate) fn mean_a_folder(&self, path: Option<&Path>) -> bool {
        let is_folder = |path: &Path| {
            path.is_dir() || listing::is_new_partition(path) || path.as_os_str().as_encoded_bytes().ends_with(b"/")
        };
        let has_layout = !self.partition_by.is_empty() || self.bucketing.is_some() || self.file_size.is_some();
        has_layout || self.append || self.overwrite_partitions || path.is_some_and(is_folder)
    }

    pub(crate) fn write_within_limit(&self, format: Format) -> WriteOptions {
        let limited = self.memory_limit.filter(|_| matches!(format, Format::Orc | Format::Parquet));
        WriteOptions {
            part_bytes: self.write.part_bytes.or(limited.and_then(MemoryLimit::part_bytes)),
            ..self.write.clone()
        }
    }
}

/// Streams batches to a file or a table folder, encoding on all cores. Dropped unfinished, it changes nothing.
pub struct Writer {
    name: String,
    schema: SchemaRef,
    /// Gone after an error, so that output with a hole cannot be finished.
    sink: Option<Sink>,
    rows: u64,
    workers: Workers,
}

enum Sink {
    File(Box<dyn TableWriter>, Output),
    Folder(Box<FolderWriter>, Arc<Transaction>),
}

impl Writer {
    /// If another process is writing the same table, this waits for it.
    pub fn new(
        destination: Destination,
        schema: SchemaRef,
        options: &OutputOptions,
        workers: &Workers,
    ) -> Result<Self> {
        let name = destination.path().map_or("output".into(), |path| path.display().to_string());
        let schema = Arc::new(map_columns(&schema, logical_type));
        let open = || match (options.mean_a_folder(destination.path()), destination.path()) {
            (true, Some(path)) => {
                let transaction = Transaction::begin(path)?;
                let plan = Plan::new(&transaction, &schema, options, workers)?;
                Ok(Sink::Folder(FolderWriter::new(plan, &transaction, workers)?.into(), transaction))
            }
            (true, None) => {
                Err(Error::invalid_argument("a table cannot be written to a stream").with_help("name a folder"))
            }
            (false, path) => {
                let table = table_writer(options.format_for(&destination)?, path, &schema, options, workers)?;
                Ok(Sink::File(table, Output::open(destination, options.overwrite)?))
            }
        };
        let sink = open().map_err(|error: Error| error.in_file(&name))?;
        Ok(Self { name, schema, sink: Some(sink), rows: 0, workers: workers.clone() })
    }

    /// Takes a batch with the writer's columns, in any Arrow layout of their types.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let names = |schema: &SchemaRef| schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
        let (given, expected) = (names(batch.schema_ref()), names(&self.schema));
        if given != expected {
            let message = format!("the batch has the columns {given:?}, but the writer has {expected:?}");
            return Err(Error::invalid_argument(message).in_file(&self.name));
        }
        let mut columns = batch.schema_ref().fields().iter().zip(self.schema.fields());
        let checked = columns.try_for_each(|(given, held)| check_nothing_is_lost(given, held));
        let conformed = checked.and_then(|()| conform(batch, &self.schema, Target::AnyLayout));
        self.write_conformed(conformed.map_err(|error| error.after_rows(self.rows).in_file(&self.name))?)
    }

    pub(crate) fn write_conformed(&mut self, batch: RecordBatch) -> Result<()> {
        let routed = self.router().map(|router| router.route(&batch)).transpose();
        self.write_routed(routed.map_err(|error| error.after_rows(self.rows).in_file(&self.name))?.unwrap_or(batch))
    }

    /// The first step of writing to a folder, which can run on any thread.
    pub(crate) fn router(&self) -> Option<Arc<Router>> {
        if let Some(Sink::Folder(folder, _)) = &self.sink { Some(folder.router()) } else { None }
    }

    /// Takes a batch that has been through the [`Self::router`], if there is one.
    pub(crate) fn write_routed(&mut self, batch: RecordBatch) -> Result<()> {
        let mut sink = self.take_sink()?;
        self.rows += batch.num_rows() as u64;
        let written = match &mut sink {
            Sink::File(table, output) => table.write(batch, output),
            Sink::Folder(folder, _) => folder.write_routed(batch),
        };
        self.sink = Some(sink).filter(|_| written.is_ok());
        written.map_err(|error| error.in_file(&self.name))
    }

    /// Writes what is left, and makes the file or the table's new state appear.
    pub fn finish(mut self) -> Result<Summary> {
        let workers = self.workers.clone();
        let finish = |sink| match sink {
            Sink::File(mut table, mut output) => {
                let warnings = table.finish(&mut output)?;
                let bytes = output.written();
                workers.check()?;
                output.commit().map(|()| (1, bytes, warnings))
            }
            Sink::Folder(folder, transaction) => {
                let mut written = folder.finish()?;
                workers.check()?;
                written.warnings.extend(transaction.commit()?);
                Ok((written.files.len(), written.bytes, written.warnings))
            }
        };
        let (files_written, bytes_written, warnings) =
            finish(self.take_sink()?).map_err(|error| error.in_file(&self.name))?;
        let warnings = warnings.into_iter().map(|warning| format!("{}: {warning}", self.name)).collect();
        Ok(Summary { rows: self.rows, bytes_written, files_written, warnings })
    }

    fn take_sink(&mut self) -> Result<Sink> {
        self.sink.take().ok_or_else(|| Error::invalid_argument("an earlier write failed").in_file(&self.name))
    }
}

/// Conforming would drop a field that the writer's struct lacks, and take an instant for a wall clock.
fn check_nothing_is_lost(given: &Field, held: &Field) -> Result<()> {
    let mismatch = || {
        let given = type_text(&given.clone().with_data_type(logical_type(given.data_type())));
        Error::invalid_argument(format!("the batch has {given}, but the writer has {}", type_text(held)))
    };
    let checked = match (&logical_type(given.data_type()), held.data_type()) {
        (own, other) if own == other => Ok(()),
        (DataType::Timestamp(_, own), DataType::Timestamp(_, zone)) if own.is_some() != zone.is_some() => {
            Err(mismatch())
        }
        (DataType::Struct(own), DataType::Struct(fields)) => own.iter().try_for_each(|field| {
            check_nothing_is_lost(field, &fields[find_field(fields, field.name()).ok_or_else(mismatch)?])
        }),
        (DataType::Map(own, _), DataType::Map(other, _)) => check_children(own.data_type(), other.data_type()),
        (own, other) => check_children(own, other),
    };
    checked.map_err(|error| error.in_column(given.name()))
}

fn check_children(given: &DataType, held: &DataType) -> Result<()> {
    let mut pairs = child_fields(given).into_iter().zip(child_fields(held));
    pairs.try_for_each(|(given, held)| check_nothing_is_lost(given, held))
}

struct SortingWriter {
    sorter: Sorter,
    inner: Box<dyn TableWriter>,
}

impl TableWriter for SortingWriter {
    fn write(&mut self, batch: RecordBatch, _: &mut dyn Write) -> Result<()> {
        self.sorter.push(batch)
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<Vec<String>> {
        self.sorter.finish(&mut |batch| self.inner.write(batch, out))?;
        self.inner.finish(out)
    }
}

pub(crate) fn table_writer(
    format: Format,
    path: Option<&Path>,
    schema: &SchemaRef,
    options: &OutputOptions,
    workers: &Workers,
) -> Result<Box<dyn TableWriter>> {
    let (write, suffix) = (&options.write_within_limit(format), path.and_then(codec_of_name));
    refuse_unused_options(format, suffix, write)?;
    let table = match format {
        Format::Orc => formats::orc::writer(schema.clone(), write, workers)?,
        Format::Parquet => formats::parquet::writer(schema.clone(), write, workers)?,
        Format::Arrow => formats::arrow::writer(schema.clone()),
        Format::Text(text) => {
            let codec = write.compression.or(suffix).filter(|codec| *codec != Compression::None);
            if path.is_some() && codec != suffix {
                return Err(Error::invalid_argument("the codec is not the one that the name states")
                    .with_help("readers know compressed text by its suffix, so let the name end in .gz, .zst, .bz2, .deflate, .snappy or .lz4"));
            }
            formats::text::writer(schema.clone(), text, codec, write.level, &options.text, workers)?
        }
    };
    if write.sorted_by.is_empty() {
        return Ok(table);
    }
    let shuffle = Shuffle::new(schema, &write.sorted_by, MemoryLimit::held_bytes(options.memory_limit), None, workers)?;
    Ok(Box::new(SortingWriter { sorter: Sorter::new(shuffle), inner: table }))
}

pub(crate) fn refuse_unused_options(format: Format, suffix: Option<Compression>, write: &WriteOptions) -> Result<()> {
    let is_columnar = matches!(format, Format::Orc | Format::Parquet);
    let unused = [
        ("--bloom", !is_columnar && !write.bloom_columns.is_empty()),
        ("--bloom-fpp without --bloom", write.bloom_false_positives.is_some() && write.bloom_columns.is_empty()),
        ("--stripe-size", !is_columnar && write.part_bytes.is_some()),
        ("--row-group-rows", !is_columnar && write.part_rows.is_some()),
        ("--stride", !is_columnar && write.index_stride.is_some()),
        ("--codec", format == Format::Arrow && write.compression.is_some_and(|codec| codec != Compression::None)),
        ("--level", format == Format::Arrow && write.level.is_some()),
        ("a codec suffix", !format.is_text() && suffix.is_some()),
    ];
    match unused.into_iter().find(|(_, unused)| *unused) {
        Some((option, _)) => Err(Error::invalid_argument(format!("{option} does not apply to {format} output"))),
        None => Ok(()),
    }
}
