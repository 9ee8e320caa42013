//! The screen for a table.

use pilaster::{ColumnTotal, PartitionReport, TableReport};

use super::{SIZE_HEADER, Size, show_findings};
use crate::screen::Screen;
use crate::{tables, units};

const MOST_PARTITIONS: usize = 15;

pub fn show(table: &TableReport, all_partitions: bool, screen: &mut Screen) {
    let formats: Vec<String> =
        table.formats.iter().map(|(format, files)| format!("{} {format}", units::count(*files))).collect();
    let partitions =
        || format!("{} by {}", units::count(table.partitions.len() as u64), table.partitioned_by.join(", "));
    let facts = [
        ("table", Some(if table.table.is_empty() { ".".into() } else { table.table.clone() })),
        ("files", Some(if formats.is_empty() { "0".into() } else { formats.join(", ") })),
        ("rows", table.rows.map(units::count)),
        ("size", Some(units::bytes(table.bytes))),
        ("partitions", (!table.partitioned_by.is_empty()).then(partitions)),
        ("buckets", table.bucketing.as_ref().map(|own| format!("{} by {}", own.count, own.columns.join(", ")))),
    ];
    screen.pairs(facts.into_iter().filter_map(|(key, value)| Some((key, value?))));

    if let Some(most) = table.histogram.iter().map(|class| class.files).max() {
        let round = |bytes| units::bytes(bytes).replace(".0", "");
        let rows = table.histogram.iter().map(|class| {
            let range = format!("{} to {}", round(class.from), round(class.below));
            vec![range, units::count(class.files), tables::bar(class.files, most), units::bytes(class.bytes)]
        });
        screen.table([("file size", false), ("files", true), ("", false), ("together", true)], rows);
    }
    if !table.partitions.is_empty() {
        show_partitions(&table.partitions, if all_partitions { usize::MAX } else { MOST_PARTITIONS }, screen);
    }
    if let Some(largest) = table.columns.iter().map(|column| column.bytes).max() {
        let size = |column: &ColumnTotal| {
            let ColumnTotal { ref name, ref type_name, bytes, plain_bytes, plain_is_lower_bound, .. } = *column;
            Size { name, type_name, bytes, plain_bytes, plain_is_lower_bound }.cells(largest, table.bytes)
        };
        screen.table(SIZE_HEADER, table.columns.iter().map(size));
    }
    show_findings(&table.findings, screen);
}

/// If there are more than `most`, the largest.
fn show_partitions(partitions: &[PartitionReport], most: usize, screen: &mut Screen) {
    let mut shown: Vec<&PartitionReport> = partitions.iter().collect();
    shown.sort_by_key(|partition| std::cmp::Reverse(partition.bytes));
    let largest = shown[0].bytes;
    shown.truncate(most);
    shown.sort_by_key(|partition| &partition.name);
    let rows = shown.iter().map(|own| {
        let rows = own.rows.map(units::count).unwrap_or_default();
        vec![own.name.clone(), units::count(own.files), rows, units::bytes(own.bytes), tables::bar(own.bytes, largest)]
    });
    screen.table([("partition", false), ("files", true), ("rows", true), ("size", true), ("", false)], rows);
    if let more @ 1.. = partitions.len() - shown.len() {
        screen.text(&format!("and {} smaller; --table shows all", units::count(more as u64)));
        screen.close_up();
    }
}
