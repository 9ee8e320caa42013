use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use console::Style;
use pilaster::{ColumnDifference, Diff, DiffOptions, Error, Result, RowDifference};

use crate::args::DiffArgs;
use crate::screen::{Screen, verdict};
use crate::{progress, terminal, units, writing};

const SIDES: [&str; 2] = ["A", "B"];

pub fn run(args: &DiffArgs) -> Result<ExitCode> {
    if args.a == Path::new("-") && args.b == args.a {
        return Err(Error::invalid_argument("only one side can be standard input"));
    }
    if args.select.timestamp_unit.is_some() {
        return Err(Error::invalid_argument("--timestamp-unit does not apply, since timestamps are compared exactly"));
    }
    let started = Instant::now();
    let [(left_data, left), (right_data, right)] = args.read.open_pair([&args.a, &args.b], &args.select)?;
    let (unordered, strict, examples, memory_limit) =
        (args.unordered, args.strict, args.examples, args.read.memory_limit);
    writing::prepare(None, memory_limit)?;
    let found =
        pilaster::diff(&left, &right, &DiffOptions { unordered, strict, examples, memory_limit }, progress::bar(true))?;
    for (dataset, rows) in [left_data, right_data].iter().zip(found.rows) {
        args.read.report(dataset, rows, &dataset.warnings(), started);
    }
    if args.json { terminal::print_json(&found) } else { show(&found, args).print() }?;
    Ok(if found.same { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(found: &Diff, args: &DiffArgs) -> Screen {
    let mut screen = Screen::default();
    let side = |(path, rows): (&Path, u64)| format!("{}, {}", path.display(), units::counted(rows, "row"));
    screen.pairs(SIDES.into_iter().zip([args.a.as_path(), &args.b].into_iter().zip(found.rows).map(side)));
    if !found.schema.is_empty() {
        let row = |ColumnDifference { column, types, compared, .. }: &ColumnDifference| {
            let [left, right] = types.clone().map(|own| own.unwrap_or_else(|| "(missing)".into()));
            vec![column.clone(), left, right, if *compared { "compared by value" } else { "not compared" }.into()]
        };
        screen.table([("column", false), ("in A", false), ("in B", false), ("", false)], found.schema.iter().map(row));
    }
    let (changed, extra): (Vec<_>, Vec<_>) =
        found.examples.iter().partition(|example| example.values.iter().all(Option::is_some));
    if !changed.is_empty() {
        let header = [("row", true), ("column", false), ("in A", false), ("in B", false)];
        screen.wrapped_table(header, changed.into_iter().flat_map(|example| changed_cells(example, &found.columns)));
    }
    if !extra.is_empty() {
        let row = |example: &RowDifference| {
            let side = usize::from(example.values[0].is_none());
            let values = found.columns.iter().zip(example.values[side].iter().flatten());
            let values: Vec<String> = values.map(|(name, value)| format!("{name}={}", cell(value))).collect();
            vec![SIDES[side].into(), units::count(example.row), values.join("  ")]
        };
        screen.wrapped_table([("only in", false), ("row", true), ("values", false)], extra.into_iter().map(row));
    }
    let (word, rest) =
        if found.same { ("same", agreement(found, args)) } else { ("different", differences(found, args)) };
    screen.line([(verdict(found.same), word), (Style::new(), ": "), (Style::new(), &rest)]);
    if found.changed_rows > 1 && found.extra_rows == [0, 0] {
        screen.text("if the order of the rows does not matter, pass --unordered");
        screen.close_up();
    }
    screen
}

/// A value that could be taken for another is quoted.
fn cell(value: &Option<String>) -> String {
    match value.as_deref() {
        None => "NULL".into(),
        Some(text) if text.is_empty() || text == "NULL" || text.trim() != text => format!("'{text}'"),
        Some(text) => text.to_owned(),
    }
}

fn changed_cells(example: &RowDifference, columns: &[String]) -> Vec<Vec<String>> {
    let [left, right] = example.values.each_ref().map(|values| values.iter().flatten());
    let changed = columns.iter().zip(left.zip(right)).filter(|(_, (left, right))| left != right);
    changed
        .map(|(name, (left, right))| vec![units::count(example.row), name.clone(), cell(left), cell(right)])
        .collect()
}

fn agreement(found: &Diff, args: &DiffArgs) -> String {
    let order = if args.unordered { "in any order" } else { "in the same order" };
    let columns = if found.reordered { "; the columns are in another order" } else { "" };
    format!(
        "{} of {}, {order}{columns}",
        units::counted(found.rows[0], "row"),
        units::counted(found.columns.len() as u64, "column")
    )
}

fn differences(found: &Diff, args: &DiffArgs) -> String {
    let by_column = found.columns.iter().zip(&found.changed_by_column).filter(|(_, rows)| **rows > 0);
    let mut by_column: Vec<String> =
        by_column.map(|(name, rows)| format!("{name}: {}", units::count(*rows))).take(9).collect();
    by_column.iter_mut().skip(8).for_each(|last| *last = "…".into());
    let unlike = found.schema.iter().filter(|column| !column.compared || args.strict).count() as u64;
    let counts = [
        (unlike, "column", "missing or of another type".to_owned()),
        (found.changed_rows, "row", format!("changed ({})", by_column.join(", "))),
        (found.extra_rows[0], "row", "only in A".to_owned()),
        (found.extra_rows[1], "row", "only in B".to_owned()),
    ];
    let counts = counts
        .into_iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, how)| format!("{} {how}", units::counted(count, noun)));
    counts
        .chain((found.reordered && args.strict).then(|| "the columns are in another order".to_owned()))
        .collect::<Vec<_>>()
        .join("; ")
}
