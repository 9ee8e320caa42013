use std::process::ExitCode;
use std::time::Instant;

use console::Style;
use pilaster::{Format, Result, Verification};

use crate::args::VerifyArgs;
use crate::screen::{Screen, verdict};
use crate::{progress, terminal, units};

const MOST_FAULTS_SHOWN: usize = 100;

pub fn run(args: &VerifyArgs) -> Result<ExitCode> {
    let (started, mut found) = (Instant::now(), Verification::default());
    let (find, (read, _)) =
        (args.read.find_options(None, true)?, args.read.options(args.read.from.is_none_or(Format::is_text), None)?);
    for input in &args.inputs {
        found.absorb(pilaster::verify(input, &find, &read, progress::bar(true))?);
    }
    if args.json { terminal::print_json(&found) } else { show(&found, started).print() }?;
    Ok(if found.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(found: &Verification, started: Instant) -> Screen {
    let mut screen = Screen::default();
    for (number, fault) in found.faults.iter().take(MOST_FAULTS_SHOWN).enumerate() {
        screen.line([(verdict(false), "fault: "), (Style::new(), &fault.to_string())]);
        (number > 0).then(|| screen.close_up());
    }
    if let more @ 1.. = found.faults.len().saturating_sub(MOST_FAULTS_SHOWN) {
        screen.text(&format!("and {} more; --json gives all", units::count(more as u64)));
        screen.close_up();
    }
    let counts = [
        ("page CRCs", found.crcs),
        ("column statistics", found.statistics),
        ("index entries", found.index_entries),
        ("Bloom filters", found.bloom_filters),
        ("files in buckets", found.bucket_files),
        ("files in order", found.sorted_files),
    ];
    let counts = counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(what, count)| format!("{what}: {}", units::count(count)));
    let checked = Some(counts.collect::<Vec<_>>().join(", ")).filter(|checked| !checked.is_empty());
    let decoded = format!("{} in {}", units::counted(found.rows, "row"), units::counted(found.files, "file"));
    let unchecked = found.unchecked.iter().map(|what| ("not checked", what.clone()));
    screen.pairs([("read", decoded)].into_iter().chain(checked.map(|checked| ("checked", checked))).chain(unchecked));
    let (word, rest) = match found.faults.len() as u64 {
        0 => ("ok".into(), format!(", in {}", units::duration(started.elapsed()))),
        faults => (
            units::counted(faults, "fault"),
            "; if the rows can be read, `pilaster convert` writes a sound copy".into(),
        ),
    };
    screen.line([(verdict(found.faults.is_empty()), word.as_str()), (Style::new(), &rest)]);
    screen.close_up();
    screen
}
