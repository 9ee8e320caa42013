use std::time::Instant;

use pilaster::Result;
use pilaster::inspection::{Column, Detail, Inspection, Part, Statistics};

use crate::args::{InspectArgs, Sink};
use crate::terminal::{self, escaped, table};
use crate::units;

const BAR_WIDTH: usize = 12;
const MOST_PARTS_IN_SUMMARY: usize = 20;

pub fn run(args: &InspectArgs) -> Result<()> {
    let levels = [(args.indexes, Detail::Indexes), (args.streams, Detail::Pieces), (args.stripes, Detail::Parts)];
    let detail = levels.into_iter().find(|(asked, _)| *asked).map_or(Detail::Summary, |(_, detail)| detail);
    let started = Instant::now();
    let (dataset, _) = args.read.open(&[&args.input], None, Sink::default())?;
    args.read.report(&dataset, 0, &dataset.warnings(), started);
    let files: Vec<(&str, Inspection)> = dataset.inspect(detail).collect::<Result<_>>()?;
    if args.json {
        return terminal::print(&as_json(&files));
    }
    let reports: Vec<String> = files.iter().map(|(name, file)| report(name, file, detail)).collect();
    terminal::print(&reports.join("\n\n"))
}

fn as_json(files: &[(&str, Inspection)]) -> String {
    #[derive(serde::Serialize)]
    struct Named<'a> {
        file: &'a str,
        #[serde(flatten)]
        inspection: &'a Inspection,
    }
    let named: Vec<Named> = files.iter().map(|(file, inspection)| Named { file, inspection }).collect();
    let json =
        if let [only] = &named[..] { serde_json::to_string_pretty(only) } else { serde_json::to_string_pretty(&named) };
    json.unwrap_or_default()
}

fn report(name: &str, file: &Inspection, detail: Detail) -> String {
    let known = [
        ("file", Some(name.to_owned())),
        ("format", Some(file.format.clone())),
        ("writer", file.writer.clone()),
        ("codec", Some(file.codec.clone())),
        ("rows", file.rows.map(units::count)),
        ("size", file.bytes.map(units::bytes)),
    ];
    let mut facts: Vec<(String, String)> =
        known.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    if !file.part_name.is_empty() {
        facts.push((format!("{}s", file.part_name), units::count(file.parts.len() as u64)));
    }
    facts.extend(file.properties.iter().cloned());
    facts.extend(
        file.metadata.iter().map(|(key, value)| ("metadata".into(), format!("{key} = {}", shortened(value, 80)))),
    );

    let mut sections = vec![fact_lines(&facts)];
    if !file.columns.is_empty() {
        sections.push(column_table(&file.columns));
    }
    match detail {
        Detail::Summary if file.parts.is_empty() => {}
        Detail::Summary => sections.push(part_table(file)),
        _ => {
            sections.extend(file.parts.iter().enumerate().map(|(index, part)| part_report(file.part_name, index, part)))
        }
    }
    sections.join("\n\n")
}

fn fact_lines(facts: &[(String, String)]) -> String {
    let width = facts.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
    facts.iter().map(|(key, value)| escaped(&format!("{key:width$}  {value}"))).collect::<Vec<_>>().join("\n")
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

const STATISTICS_HEADER: [(&str, bool); 3] = [("nulls", true), ("min", false), ("max", false)];

fn statistics_cells(statistics: &Statistics) -> [String; 3] {
    let bound = |bound: &Option<String>| shortened(bound.as_deref().unwrap_or_default(), 29);
    [statistics.nulls.map(units::count).unwrap_or_default(), bound(&statistics.min), bound(&statistics.max)]
}

fn column_table(columns: &[Column]) -> String {
    let largest = columns.iter().filter_map(|column| column.bytes).max().unwrap_or(0).max(1);
    let header =
        [("column", false), ("type", false), ("size", true), ("", false), ("encodings", false), ("indexes", false)];
    let rows = columns.iter().map(|column| {
        let mut row = vec![
            column.name.clone(),
            shortened(&column.type_name, 32),
            column.bytes.map(units::bytes).unwrap_or_default(),
            size_bar(column.bytes.unwrap_or(0) as f64 / largest as f64),
            column.encodings.join(", "),
            column.indexes.join(", "),
        ];
        row.extend(statistics_cells(&column.statistics));
        row
    });
    table(header.into_iter().chain(STATISTICS_HEADER), rows)
}

fn size_bar(share: f64) -> String {
    let eighths = (share * (8 * BAR_WIDTH) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn part_table(file: &Inspection) -> String {
    let rows = file.parts.iter().enumerate().take(MOST_PARTS_IN_SUMMARY).map(|(index, part)| {
        vec![index.to_string(), units::count(part.offset), units::count(part.rows), units::bytes(part.bytes)]
    });
    let shown = table([(file.part_name, true), ("offset", true), ("rows", true), ("size", true)], rows);
    match file.parts.len().saturating_sub(MOST_PARTS_IN_SUMMARY) {
        0 => shown,
        more => format!("{shown}\nand {more} more; --stripes shows all"),
    }
}

fn part_report(part_name: &str, index: usize, part: &Part) -> String {
    let (rows, size) = (units::count(part.rows), units::bytes(part.bytes));
    let mut facts = vec![(format!("{part_name} {index}"), format!("{rows} rows, {size} at offset {}", part.offset))];
    facts.extend(part.properties.iter().cloned());
    let mut sections = vec![fact_lines(&facts), column_table(&part.columns)];

    let (mut pieces, mut entries) = (Vec::new(), Vec::new());
    for column in &part.columns {
        pieces.extend(column.pieces.iter().map(|piece| {
            let (offset, bytes) = (units::count(piece.offset), units::count(piece.bytes));
            vec![column.name.clone(), piece.kind.clone(), offset, bytes, piece.note.clone()]
        }));
        entries.extend(column.index_entries.iter().map(|entry| {
            [column.name.clone(), units::count(entry.first_row)]
                .into_iter()
                .chain(statistics_cells(&entry.statistics))
                .collect()
        }));
    }
    if !pieces.is_empty() {
        sections
            .push(table([("column", false), ("kind", false), ("offset", true), ("bytes", true), ("", false)], pieces));
    }
    if !entries.is_empty() {
        sections.push(table([("column", false), ("first row", true)].into_iter().chain(STATISTICS_HEADER), entries));
    }
    sections.join("\n")
}
