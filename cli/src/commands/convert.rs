use std::time::Instant;

use pilaster::{Compression, Destination, Error, Format, Result, Summary};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::args::ConvertArgs;
use crate::{note, progress, terminal, units};

pub fn run(args: &ConvertArgs) -> Result<()> {
    let started = Instant::now();
    let mut options = args.write.options();
    let is_compressed = options.write.compression.is_some_and(|codec| codec != Compression::None);
    let destination = match args.output.as_os_str() == "-" {
        true if options.format.is_none_or(Format::is_text) && !is_compressed => {
            Destination::Stream(terminal::text_output()?)
        }
        true => Destination::Stream(terminal::binary_output()?),
        false => Destination::file(&args.output),
    };
    let format = options.format_for(&destination)?;
    if !options.write.metadata.is_empty() && !matches!(format, Format::Orc | Format::Parquet) {
        return Err(Error::invalid_argument(format!("--metadata does not apply to {format} output")));
    }
    let (dataset, text) = args.read.open(&args.inputs, Some(format))?;
    options.text = text;
    clean_up_on_signals()?;
    let bar = progress::bar(destination.path().is_some());
    let summary = args.select.apply(args.read.scan(&dataset))?.write(destination, &options, bar)?;
    args.read.report(&dataset, summary.rows, &summary.warnings, started);
    note(&describe(
        &summary,
        dataset.size().unwrap_or(u64::MAX).min(dataset.bytes_read()),
        !args.select.limits_rows(),
        started,
    ));
    Ok(())
}

fn clean_up_on_signals() -> Result<()> {
    // A caught SIGXFSZ turns a file size limit into an ordinary write error.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|signal| *signal != SIGXFSZ) {
            pilaster::discard_staged_files();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

fn describe(summary: &Summary, bytes_read: u64, has_all_rows: bool, started: Instant) -> String {
    let time = started.elapsed();
    let ratio = bytes_read.max(1) as f64 / summary.bytes_written.max(1) as f64;
    let (times, direction) = if ratio >= 1.0 { (ratio, "smaller") } else { (1.0 / ratio, "larger") };
    let change = if has_all_rows && summary.rows > 0 { format!(" ({times:.1}x {direction})") } else { String::new() };
    format!(
        "{} {}, {} to {}{change} in {}, {}/s",
        units::count(summary.rows),
        if summary.rows == 1 { "row" } else { "rows" },
        units::bytes(bytes_read),
        units::bytes(summary.bytes_written),
        units::duration(time),
        units::bytes((bytes_read as f64 / time.as_secs_f64()) as u64),
    )
}
