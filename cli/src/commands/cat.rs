use std::io::{self, IsTerminal};
use std::time::Instant;

use pilaster::text::spell_cells;
use pilaster::{
    Dataset, Destination, Format, OutputOptions, RecordBatch, Result, Scan, SchemaRef, TextFormat, TextOptions,
};

use crate::args::{CatArgs, PrintFormat, ReadArgs, Sink};
use crate::{progress, tables, terminal};

/// A table's columns are as wide as their cells, so a long one is printed in pages.
const PAGE_ROWS: usize = 1000;

pub fn run(args: &CatArgs) -> Result<()> {
    let open =
        |sink| args.read.open_filtered(&args.inputs, (&args.select.filter, None), sink, |scan| args.select.apply(scan));
    print(args.format, &args.read, open)
}

pub fn print(
    format: Option<PrintFormat>,
    read: &ReadArgs,
    open: impl FnOnce(Sink) -> Result<(Dataset, Scan, TextOptions)>,
) -> Result<()> {
    let started = Instant::now();
    let on_terminal = io::stdout().is_terminal();
    let format = match format.unwrap_or(if on_terminal { PrintFormat::Table } else { PrintFormat::Csv }) {
        PrintFormat::Table => None,
        PrintFormat::Csv => Some(Format::Text(TextFormat::Csv)),
        PrintFormat::Tsv => Some(Format::Text(TextFormat::Tsv)),
        PrintFormat::Hive => Some(Format::Text(TextFormat::HiveResult)),
        PrintFormat::Jsonl => Some(Format::Text(TextFormat::JsonLines)),
        PrintFormat::Arrow => Some(Format::Arrow),
    };
    let (dataset, scan, text) = open(Sink { format, takes_buckets: false })?;
    let (rows, warnings) = match format {
        None => (print_table(&scan.schema(), scan.raw_batches())?, dataset.warnings()),
        Some(kind) => {
            let out = if kind.is_text() { terminal::text_output()? } else { terminal::binary_output()? };
            let options = OutputOptions { format, text, ..OutputOptions::default() };
            let summary =
                scan.write(Destination::Stream(out), &options, progress::bar(terminal::is_redirected_to_file()))?;
            (summary.rows, summary.warnings)
        }
    };
    read.report(&dataset, rows, &warnings, started);
    Ok(())
}

pub fn print_table(schema: &SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<u64> {
    let print_page = |page: Vec<Vec<String>>| {
        let header = schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().is_numeric()));
        terminal::print(&tables::table(header, page))
    };
    let (mut page, mut rows) = (Vec::new(), 0);
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| spell_cells(column, field));
        let mut columns: Vec<Vec<Option<String>>> = columns.collect::<Result<_>>()?;
        for row in 0..batch.num_rows() {
            page.push(columns.iter_mut().map(|cells| cells[row].take().unwrap_or_else(|| "NULL".into())).collect());
            if page.len() == PAGE_ROWS {
                print_page(std::mem::take(&mut page))?;
            }
        }
        rows += batch.num_rows() as u64;
    }
    if !page.is_empty() || (rows == 0 && !schema.fields().is_empty()) {
        print_page(page)?;
    }
    Ok(rows)
}
