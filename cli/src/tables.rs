//! Tables and bars that fit the terminal. Widths are in cells, so Chinese text lines up.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};
use console::{measure_text_width, truncate_str};

use crate::terminal::{self, escaped};
use crate::units;

/// A column of text is cut no shorter than this. Columns at the right go first.
const NARROWEST: usize = 12;
/// Up to this many columns, long cells wrap and nothing is cut.
const FEW_COLUMNS: usize = 3;
/// A border and a space on each side.
const FRAME: usize = 3;
const BAR_WIDTH: usize = 12;

/// Rows under a header, in aligned columns. Each header comes with whether its column holds numbers.
pub fn table<'a>(
    header: impl IntoIterator<Item = (&'a str, bool)>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    table_within(terminal::width(), FEW_COLUMNS, header, rows)
}

/// The same, but however many columns there are, long cells wrap.
pub fn wrapped_table<'a>(
    header: impl IntoIterator<Item = (&'a str, bool)>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    table_within(terminal::width(), usize::MAX, header, rows)
}

fn table_within<'a>(
    room: Option<usize>,
    most_wrapped: usize,
    header: impl IntoIterator<Item = (&'a str, bool)>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let (names, numeric): (Vec<String>, Vec<bool>) =
        header.into_iter().map(|(name, number)| (name.to_owned(), number)).unzip();
    let mut lines: Vec<Vec<String>> =
        std::iter::once(names).chain(rows).map(|row| row.iter().map(|cell| escaped(cell)).collect()).collect();
    let (mut table, mut caption) = (Table::new(), String::new());
    match room {
        None => {}
        Some(room) if numeric.len() <= most_wrapped => wrap_within(room, &mut table),
        Some(room) => {
            let widths = fitted_widths(room, &lines, &numeric);
            if let hidden @ [_, ..] = &lines[0][widths.len()..] {
                let all = format!("{} not shown: {}", units::counted(hidden.len() as u64, "column"), hidden.join(", "));
                caption = format!("\n{}", truncate_str(&all, room, "…"));
            }
            let cut = |(cell, width): (&String, &usize)| match measure_text_width(cell) > *width {
                true => truncate_str(cell, *width, "…").into_owned(),
                false => cell.clone(),
            };
            lines.iter_mut().for_each(|line| *line = line.iter().zip(&widths).map(cut).collect());
        }
    }
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(lines.remove(0)).add_rows(lines);
    for (column, _) in table.column_iter_mut().zip(numeric).filter(|(_, numeric)| *numeric) {
        column.set_constraint(ColumnConstraint::ContentWidth).set_cell_alignment(CellAlignment::Right);
    }
    table.to_string() + &caption
}

fn wrap_within(room: usize, table: &mut Table) {
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(room.try_into().unwrap_or(u16::MAX));
}

/// The widths of the columns that fit. Numbers are never cut, and the longest text is cut first.
fn fitted_widths(room: usize, lines: &[Vec<String>], numeric: &[bool]) -> Vec<usize> {
    let widest = |column: usize, lines: &[Vec<String>]| {
        lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0)
    };
    let natural = (0..numeric.len().min(room))
        .map(|column| (widest(column, lines), if numeric[column] { widest(column, &lines[1..]) } else { 0 }));
    let mut natural: Vec<(usize, usize)> = natural.collect();
    let capped = |natural: &[(usize, usize)], cap: usize| {
        natural.iter().map(|&(all, least)| all.min(cap).max(least)).collect::<Vec<_>>()
    };
    let fits = |widths: &Vec<usize>| widths.iter().map(|width| width + FRAME).sum::<usize>() < room;
    while natural.len() > 1 && !fits(&capped(&natural, NARROWEST)) {
        natural.pop();
    }
    (NARROWEST..room).rev().map(|cap| capped(&natural, cap)).find(fits).unwrap_or_else(|| capped(&natural, NARROWEST))
}

/// Keys at the left and values beside them, which wrap on a terminal.
pub fn pairs<K: AsRef<str>>(pairs: impl IntoIterator<Item = (K, String)>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(pairs.into_iter().map(|(key, value)| [escaped(key.as_ref()), escaped(&value)]));
    terminal::width().into_iter().for_each(|room| wrap_within(room, &mut table));
    table.column_iter_mut().zip([(0, 1), (1, 0)]).for_each(|(column, padding)| _ = column.set_padding(padding));
    table.trim_fmt()
}

/// A bar for `part`, which is full at `largest`.
pub fn bar(part: u64, largest: u64) -> String {
    let eighths = ((part as f64 / largest.max(1) as f64).min(1.0) * (8 * BAR_WIDTH) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_fits_its_room_and_keeps_its_numbers() {
        let row =
            vec!["12345678901234567890".into(), "搜索关键词".repeat(9), "b".repeat(40), "c".into(), "d".repeat(20)];
        let header = [("id", true), ("词", false), ("b", false), ("c", false), ("last", false)];
        for room in 30..200 {
            let shown = table_within(Some(room), 0, header, [row.clone()]);
            let widths: Vec<usize> = shown.lines().take(5).map(measure_text_width).collect();
            assert!(widths.iter().all(|width| *width == widths[0] && *width <= room), "{shown}");
            assert!(shown.contains(&row[0]) && shown.contains("not shown") == (room < 73), "{shown}");
        }
        assert!(!table_within(None, 0, header, [row]).contains('…'));
    }
}
