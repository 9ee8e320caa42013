use std::path::Path;
use std::time::Instant;

use pilaster::{Compression, Dataset, Destination, Error, Format, Result, Scan, Summary, TextOptions};

use crate::args::{ConvertArgs, ReadArgs, Sink, WriteArgs};
use crate::{note, progress, terminal, units, writing};

pub fn run(args: &ConvertArgs) -> Result<()> {
    let open =
        |sink| args.read.open_filtered(&args.inputs, (&args.select.filter, None), sink, |scan| args.select.apply(scan));
    write(&args.output, (&args.read, &args.write), !args.select.limits_rows(), open)
}

pub fn write(
    output: &Path,
    (read, write): (&ReadArgs, &WriteArgs),
    has_all_rows: bool,
    open: impl FnOnce(Sink) -> Result<(Dataset, Scan, TextOptions)>,
) -> Result<()> {
    let started = Instant::now();
    let mut options = write.options(read);
    let is_compressed = options.write.compression.is_some_and(|codec| codec != Compression::None);
    let destination = match output.as_os_str() == "-" {
        true if options.format.is_none_or(Format::is_text) && !is_compressed => {
            Destination::Stream(terminal::text_output()?)
        }
        true => Destination::Stream(terminal::binary_output()?),
        false => Destination::file(output),
    };
    let format = options.format_for(&destination)?;
    if !options.write.metadata.is_empty() && !matches!(format, Format::Orc | Format::Parquet) {
        return Err(Error::invalid_argument(format!("--metadata does not apply to {format} output")));
    }
    let (dataset, scan, text) = open(Sink { format: Some(format), takes_buckets: true })?;
    options.text = text;
    writing::prepare(destination.path(), read.memory_limit)?;
    let bar = progress::bar(destination.path().is_some());
    let summary = scan.write(destination, &options, bar)?;
    read.report(&dataset, summary.rows, &summary.warnings, started);
    note(&describe(&summary, dataset.size().unwrap_or(u64::MAX).min(dataset.bytes_read()), has_all_rows, started));
    Ok(())
}

fn describe(summary: &Summary, bytes_read: u64, has_all_rows: bool, started: Instant) -> String {
    let time = started.elapsed();
    let ratio = bytes_read.max(1) as f64 / summary.bytes_written.max(1) as f64;
    let (times, direction) = if ratio >= 1.0 { (ratio, "smaller") } else { (1.0 / ratio, "larger") };
    let change = if has_all_rows && summary.rows > 0 { format!(" ({times:.1}x {direction})") } else { String::new() };
    let files = if summary.files_written == 1 {
        String::new()
    } else {
        format!(" as {}", units::counted(summary.files_written as u64, "file"))
    };
    format!(
        "{}, {} to {}{change}{files} in {}, {}/s",
        units::counted(summary.rows, "row"),
        units::bytes(bytes_read),
        units::bytes(summary.bytes_written),
        units::duration(time),
        units::bytes((bytes_read as f64 / time.as_secs_f64()) as u64),
    )
}
