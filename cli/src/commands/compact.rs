use std::time::Instant;

use pilaster::{CompactOptions, Destination, Merged, OutputOptions, Result};

use crate::args::CompactArgs;
use crate::{note, progress, terminal, units, writing};

pub fn run(args: &CompactArgs) -> Result<()> {
    let started = Instant::now();
    let format = OutputOptions { format: args.read.from, ..OutputOptions::default() }
        .format_for(&Destination::file(&args.table))?;
    let options = CompactOptions {
        file_size: args.size.file_size(),
        dry_run: args.dry_run,
        bucketing: args.read.buckets.bucketing(),
        not_bucketed: args.not_bucketed,
        write: args.encoding.options(),
        memory_limit: args.read.memory_limit,
        format: args.read.from,
        read: args.read.options(format.is_text(), None)?.0,
    };
    writing::prepare(Some(args.table.as_path()).filter(|_| !args.dry_run), args.read.memory_limit)?;
    let done = pilaster::compact_with_progress(&args.table, &options, progress::bar(true))?;
    done.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
    for merged in done.merged.iter().filter(|_| args.dry_run) {
        let folder: std::path::PathBuf = args.table.join(&merged.partition).components().collect();
        let bucket = merged.bucket.map(|bucket| format!(", bucket {bucket}")).unwrap_or_default();
        terminal::print(&terminal::escaped(&format!(
            "{}{bucket}: {}",
            folder.display(),
            describe(std::slice::from_ref(merged))
        )))?;
    }
    let kept = format!("{} left alone", units::counted(done.files_kept as u64, "file"));
    let after = units::bytes(done.merged.iter().map(|merged| merged.bytes_after).sum());
    let copied: usize = done.merged.iter().map(|merged| merged.parts_copied).sum();
    let copied = if copied > 0 { format!("; stripes or row groups copied undecoded: {copied}") } else { String::new() };
    note(&match (done.merged.is_empty(), args.dry_run) {
        (true, _) => format!("nothing to merge; {kept}"),
        (false, true) => format!("would merge {}; {kept}", describe(&done.merged)),
        (false, false) => format!(
            "merged {} of {after} in {}; {kept}{copied}",
            describe(&done.merged),
            units::duration(started.elapsed())
        ),
    });
    Ok(())
}

fn describe(merged: &[Merged]) -> String {
    let total = |count: fn(&Merged) -> u64| merged.iter().map(count).sum();
    format!(
        "{} ({}, {}) into {}",
        units::counted(total(|merged| merged.files_before as u64), "file"),
        units::counted(total(|merged| merged.rows), "row"),
        units::bytes(total(|merged| merged.bytes_before)),
        units::counted(total(|merged| merged.files_after as u64), "file"),
    )
}
