use std::time::Instant;

use pilaster::{Error, MergeOptions, MergeSummary, Result, Scan};

use super::{cat, convert};
use crate::args::{AsOfArgs, MergeArgs, Sink, WriteArgs};
use crate::{note, progress, units, writing};

pub fn merge(args: &MergeArgs) -> Result<()> {
    let started = Instant::now();
    let mut options = MergeOptions::new(&args.key(), args.date);
    (options.is_snapshot, options.columns, options.output) =
        (args.snapshot, args.dates.columns(), args.layout.options(&args.read));
    let sink = Sink { format: options.format_for(&args.table)?, takes_buckets: true };
    let (dataset, changes, text) =
        args.read.open_filtered(&args.changes, (&args.select.filter, None), sink, |scan| args.select.apply(scan))?;
    options.output.text = text;
    writing::prepare(Some(&args.table), args.read.memory_limit)?;
    let MergeSummary { added, changed, closed, unchanged, warnings } =
        pilaster::merge_history_with_progress(&args.table, &changes, &options, progress::bar(true))?;
    args.read.report(&dataset, added + changed, &warnings, started);
    let [added, changed, closed, unchanged] = [added, changed, closed, unchanged].map(units::count);
    let time = units::duration(started.elapsed());
    note(&format!(
        "keys on {}: {added} added, {changed} changed, {closed} closed, {unchanged} unchanged, in {time}",
        args.date
    ));
    Ok(())
}

pub fn as_of(args: &AsOfArgs) -> Result<()> {
    let dates = args.dates.columns();
    let narrow = |scan: Scan| {
        let schema = scan.schema();
        let others: Vec<&String> =
            schema.fields().iter().map(|field| field.name()).filter(|name| !dates.contains(name)).collect();
        args.select.apply(if args.with_dates || args.select.names_columns() { scan } else { scan.columns(&others)? })
    };
    let open = |sink| {
        let opened =
            args.read.open_filtered(&[&args.table], (&args.select.filter, Some(dates.as_of(args.date))), sink, narrow);
        opened.map_err(|error| {
            match [&dates.start, &dates.end]
                .into_iter()
                .find(|name| error.to_string().contains(&format!("no column `{name}`")))
            {
                Some(name) => Error::invalid_argument(format!("the table has no column `{name}`"))
                    .in_file(args.table.display())
                    .with_help("name its date columns with --start-column and --end-column"),
                None => error,
            }
        })
    };
    match &args.output {
        Some(output) => convert::write(output, (&args.read, &args.write), false, open),
        None if args.write == WriteArgs::default() => cat::print(args.format, &args.read, open),
        None => Err(Error::invalid_argument("the options for writing need an OUTPUT")
            .with_help("to print in a format, pass --format")),
    }
}
