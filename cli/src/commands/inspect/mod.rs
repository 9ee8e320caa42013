mod file;
mod table;

use std::time::Instant;

use console::Style;
use pilaster::inspection::Detail;
use pilaster::{Finding, Result};

use crate::args::{InspectArgs, Sink};
use crate::screen::Screen;
use crate::{tables, terminal, units};

pub fn run(args: &InspectArgs) -> Result<()> {
    let levels = [(args.indexes, Detail::Indexes), (args.streams, Detail::Pieces), (args.stripes, Detail::Parts)];
    let detail = levels.into_iter().find(|(asked, _)| *asked).map_or(Detail::Summary, |(_, detail)| detail);
    let started = Instant::now();
    let (dataset, _) = args.read.open(&[&args.input], None, Sink::default())?;
    args.read.report(&dataset, 0, &dataset.warnings(), started);
    let is_table = args.input.is_dir() || dataset.files().nth(1).is_some();
    let mut screen = Screen::default();
    if args.table || is_table && !args.files && !args.json && detail == Detail::Summary {
        let report = dataset.table_report()?;
        if args.json {
            return terminal::print_json(&report);
        }
        table::show(&report, args.table, &mut screen);
    } else {
        match (&dataset.file_reports(detail)?[..], args.json) {
            ([only], true) => return terminal::print_json(only),
            (files, true) => return terminal::print_json(&files),
            (files, false) => files.iter().for_each(|report| file::show(report, detail, &mut screen)),
        }
    }
    screen.print()
}

const SIZE_HEADER: [(&str, bool); 6] =
    [("column", false), ("type", false), ("size", true), ("share", true), ("", false), ("ratio", true)];

/// How much room a column takes.
struct Size<'a> {
    name: &'a str,
    type_name: &'a str,
    bytes: u64,
    plain_bytes: Option<u64>,
    plain_is_lower_bound: bool,
}

impl Size<'_> {
    fn cells(&self, largest: u64, total: u64) -> Vec<String> {
        let at_least = if self.plain_is_lower_bound { "≥" } else { "" };
        let plain = self.plain_bytes.filter(|plain| *plain > 0 && self.bytes > 0);
        vec![
            self.name.to_owned(),
            shortened(self.type_name, 32),
            units::bytes(self.bytes),
            units::percent(self.bytes, total),
            tables::bar(self.bytes, largest),
            plain
                .map(|plain| at_least.to_owned() + &units::ratio(plain as f64 / self.bytes as f64))
                .unwrap_or_default(),
        ]
    }
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn show_findings(findings: &[Finding], screen: &mut Screen) {
    if !findings.is_empty() {
        screen.line([(Style::new().yellow().bold(), "findings")]);
        screen.pairs(
            findings.iter().flat_map(|finding| [("!", finding.message.clone()), ("", format!("→ {}", finding.fix))]),
        );
        screen.close_up();
    }
}
