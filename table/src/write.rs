//! Writes record batches in any format.

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::types::{logical_type, map_columns};
use pilaster_scan::{Compression, Error, Result, TableWriter, Workers, WriteOptions};
use pilaster_text::TextOptions;

use crate::format::codec_of_name;
use crate::output::Output;
use crate::sort::SortingWriter;
use crate::{Destination, Format, Summary, formats};

#[derive(Debug, Clone, Default)]
pub struct OutputOptions {
    /// If not given, the file's name decides, and a name that states no format means Hive text.
    pub format: Option<Format>,
    pub overwrite: bool,
    /// Codec, stripes and indexes. If `sorted_by` is given, the writer sorts the rows.
    pub write: WriteOptions,
    pub text: TextOptions,
}

impl OutputOptions {
    /// The format that `destination` would be written in.
    pub fn format_for(&self, destination: &Destination) -> Result<Format> {
        match (self.format, destination.path()) {
            (Some(format), _) => Ok(format),
            (None, Some(path)) => Ok(Format::of_name(path)?.unwrap_or(Format::HIVE_TEXT)),
            (None, None) => {
                Err(Error::invalid_argument("a stream has no name to tell its format").with_help("pass --to"))
            }
        }
    }
}

/// Streams batches to a destination, encoding on all cores. Dropped unfinished, it leaves no file.
pub struct Writer {
    name: String,
    schema: SchemaRef,
    table: Box<dyn TableWriter>,
    /// Gone after an error, so that a file with a hole cannot be finished.
    output: Option<Output>,
    rows: u64,
}

impl Writer {
    pub fn new(
        destination: Destination,
        schema: SchemaRef,
        options: &OutputOptions,
        workers: &Workers,
    ) -> Result<Self> {
        let name = destination.path().map_or("output".into(), |path| path.display().to_string());
        let schema = Arc::new(map_columns(&schema, logical_type));
        let open = || {
            let table = table_writer(options.format_for(&destination)?, destination.path(), &schema, options, workers)?;
            Ok((table, Output::open(destination, options.overwrite)?))
        };
        let (table, output) = open().map_err(|error: Error| error.in_file(&name))?;
        Ok(Self { name, schema, table, output: Some(output), rows: 0 })
    }

    /// Takes a batch with the writer's columns, in any Arrow layout of their types.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let names = |schema: &SchemaRef| schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
        let (given, expected) = (names(batch.schema_ref()), names(&self.schema));
        if given != expected {
            let message = format!("the batch has the columns {given:?}, but the writer has {expected:?}");
            return Err(Error::invalid_argument(message).in_file(&self.name));
        }
        let conformed = conform(batch, &self.schema, Target::AnyLayout);
        self.write_conformed(conformed.map_err(|error| error.after_rows(self.rows).in_file(&self.name))?)
    }

    pub(crate) fn write_conformed(&mut self, batch: RecordBatch) -> Result<()> {
        let mut output = self.take_output()?;
        self.rows += batch.num_rows() as u64;
        self.table.write(batch, &mut output).map_err(|error| error.in_file(&self.name))?;
        self.output = Some(output);
        Ok(())
    }

    /// Writes what is left, and makes the file appear.
    pub fn finish(mut self) -> Result<Summary> {
        let mut output = self.take_output()?;
        let warnings = self.table.finish(&mut output).map_err(|error| error.in_file(&self.name))?;
        let bytes_written = output.written();
        output.commit().map_err(|error| error.in_file(&self.name))?;
        let warnings = warnings.into_iter().map(|warning| format!("{}: {warning}", self.name)).collect();
        Ok(Summary { rows: self.rows, bytes_written, warnings })
    }

    fn take_output(&mut self) -> Result<Output> {
        self.output.take().ok_or_else(|| Error::invalid_argument("an earlier write failed").in_file(&self.name))
    }
}

fn table_writer(
    format: Format,
    path: Option<&Path>,
    schema: &SchemaRef,
    options: &OutputOptions,
    workers: &Workers,
) -> Result<Box<dyn TableWriter>> {
    let (write, suffix) = (&options.write, path.and_then(codec_of_name));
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
    Ok(Box::new(SortingWriter::new(table, schema, &write.sorted_by, workers)?))
}

fn refuse_unused_options(format: Format, suffix: Option<Compression>, write: &WriteOptions) -> Result<()> {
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
