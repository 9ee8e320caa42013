//! The screen for one file.

use console::Style;
use pilaster::FileReport;
use pilaster::inspection::{Column, Detail, Inspection, Part, Sections, Statistics};

use super::{SIZE_HEADER, Size, shortened, show_findings};
use crate::screen::Screen;
use crate::{terminal, units};

const MOST_PARTS_IN_SUMMARY: usize = 10;
const WIDEST_MAP: usize = 100;

pub fn show(
    FileReport { file: name, inspection: file, findings, .. }: &FileReport,
    detail: Detail,
    screen: &mut Screen,
) {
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
    screen.pairs(facts);

    match file.sections.zip(file.bytes).filter(|(_, size)| *size > 0) {
        Some((sections, size)) => {
            show_map(file, sections, size, screen);
            show_columns(&file.columns, size, screen);
        }
        None if file.columns.is_empty() => {}
        None => screen.table(
            SIZE_HEADER.into_iter().take(2),
            file.columns.iter().map(|own| vec![own.name.clone(), own.type_name.clone()]),
        ),
    }
    match detail {
        Detail::Summary if file.parts.len() < 2 => {}
        Detail::Summary => show_parts(file, screen),
        _ => file.parts.iter().enumerate().for_each(|(index, part)| show_part(file.part_name, index, part, screen)),
    }
    show_findings(findings, screen);
}

/// The file from its first byte to its last. Parts take turns in two shades.
fn show_map(file: &Inspection, sections: Sections, size: u64, screen: &mut Screen) {
    let width = terminal::width().unwrap_or(80).min(WIDEST_MAP) as u128;
    let [data, odd_data, index, footer] = [
        ("█", Style::new().cyan()),
        ("▓", Style::new().blue()),
        ("▒", Style::new().green()),
        ("░", Style::new().yellow()),
    ];
    let mut parts: Vec<&Part> = file.parts.iter().collect();
    parts.sort_by_key(|part| part.offset);
    let cells = (0..width).map(|cell| {
        let at = ((2 * cell + 1) * u128::from(size) / (2 * width)) as u64;
        let number = parts.partition_point(|part| part.offset <= at).checked_sub(1);
        let (glyph, style) = match number.map(|number| (number, at - parts[number].offset, parts[number])) {
            Some((_, within, part)) if within < part.index_bytes => &index,
            Some((number, within, part)) if within < part.bytes => [&data, &odd_data][number % 2],
            _ if at < size.saturating_sub(sections.footer) => &index,
            _ => &footer,
        };
        (style.clone(), *glyph)
    });
    screen.line(cells);
    let legend =
        [(&data, "data", sections.data), (&index, "indexes", sections.indexes), (&footer, "footers", sections.footer)];
    let legend = legend.map(|(key, name, bytes)| {
        (key, format!(" {name} {} ({})  ", units::bytes(bytes), units::percent(bytes, size)))
    });
    screen.line(
        legend.iter().flat_map(|((glyph, style), text)| [(style.clone(), *glyph), (Style::new(), text.as_str())]),
    );
    screen.close_up();
}

const STATISTICS_HEADER: [(&str, bool); 3] = [("nulls", true), ("min", false), ("max", false)];

fn statistics_cells(statistics: &Statistics) -> [String; 3] {
    let bound = |bound: &Option<String>| shortened(bound.as_deref().unwrap_or_default(), 29);
    [statistics.nulls.map(units::count).unwrap_or_default(), bound(&statistics.min), bound(&statistics.max)]
}

fn show_columns(columns: &[Column], total: u64, screen: &mut Screen) {
    if columns.is_empty() {
        return;
    }
    let largest = columns.iter().filter_map(|column| column.bytes).max().unwrap_or(0);
    let size = |column: &Column| {
        let Column { name, type_name, plain_bytes, plain_is_lower_bound, .. } = column;
        let (bytes, plain_bytes, plain_is_lower_bound) =
            (column.bytes.unwrap_or(0), *plain_bytes, *plain_is_lower_bound);
        Size { name, type_name, bytes, plain_bytes, plain_is_lower_bound }.cells(largest, total)
    };
    screen.table(SIZE_HEADER, columns.iter().map(size));
    let stored = |column: &Column| {
        let how = [column.encodings.join(", "), column.indexes.join(", ")];
        [column.name.clone()].into_iter().chain(statistics_cells(&column.statistics)).chain(how).collect()
    };
    let header =
        [("column", false)].into_iter().chain(STATISTICS_HEADER).chain([("encodings", false), ("indexes", false)]);
    screen.table(header, columns.iter().map(stored));
    screen.close_up();
}

fn show_parts(file: &Inspection, screen: &mut Screen) {
    let rows = file.parts.iter().enumerate().take(MOST_PARTS_IN_SUMMARY).map(|(index, part)| {
        vec![index.to_string(), units::count(part.offset), units::count(part.rows), units::bytes(part.bytes)]
    });
    screen.table([(file.part_name, true), ("offset", true), ("rows", true), ("size", true)], rows);
    if let more @ 1.. = file.parts.len().saturating_sub(MOST_PARTS_IN_SUMMARY) {
        screen.text(&format!("and {more} more; --stripes shows all"));
        screen.close_up();
    }
}

fn show_part(part_name: &str, index: usize, part: &Part, screen: &mut Screen) {
    let (rows, size) = (units::count(part.rows), units::bytes(part.bytes));
    let title = (format!("{part_name} {index}"), format!("{rows} rows, {size} at offset {}", part.offset));
    screen.pairs([title].into_iter().chain(part.properties.iter().cloned()));
    show_columns(&part.columns, part.bytes, screen);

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
        screen.table([("column", false), ("kind", false), ("offset", true), ("bytes", true), ("", false)], pieces);
        screen.close_up();
    }
    if !entries.is_empty() {
        screen.table([("column", false), ("first row", true)].into_iter().chain(STATISTICS_HEADER), entries);
        screen.close_up();
    }
}
