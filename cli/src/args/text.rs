//! Options for text.

use clap::Args;
use pilaster::text::{DateOrder, OnBadCell, Quote, parse_byte};
use pilaster::{Result, TextOptions};

/// These describe the input if it is text, and otherwise the output.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Text (the input if it is text, else the output)")]
pub struct TextArgs {
    /// Between fields: a character, or a spelling such as '\t' or '\001' [default: by format, or inferred]
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    delimiter: Option<u8>,
    /// Between the items of an array, map or struct [default: '\002'; in CSV they are JSON]
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    collection_delimiter: Option<u8>,
    /// Between a map's key and value, and at the third level of any nesting [default: '\003']
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    map_key_delimiter: Option<u8>,
    /// The text for NULL [default: '\N' in Hive text, an unquoted empty cell in CSV]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Option<String>,
    /// Makes the next byte data, such as '\' [default: none]
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    escape: Option<u8>,
    /// Around CSV fields, or `none` [default: '"']
    #[arg(long, value_name = "BYTE")]
    quote: Option<Quote>,
    /// The first row names the columns [default for CSV and TSV]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data [default for Hive text]
    #[arg(long)]
    no_header: bool,
    /// Such as gbk, shift_jis, windows-1252 or utf-16le [default: utf-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// Follow the rules of Hive's OpenCSVSerde
    #[arg(long)]
    open_csv: bool,
    /// Numbers are written as 1.234,5
    #[arg(long, conflicts_with = "decimal_point")]
    decimal_comma: bool,
    /// Numbers are written as 1,234.5
    #[arg(long)]
    decimal_point: bool,

    /// For a cell that does not fit its declared type: error, or null to do as Hive does and count it [default: error]
    #[arg(long, value_name = "ACTION", help_heading = "Text input")]
    on_bad_cell: Option<OnBadCell>,
    /// day-first or month-first: how to read 01/02/2024 [default: as the other dates show]
    #[arg(long, value_name = "ORDER", help_heading = "Text input")]
    date_order: Option<DateOrder>,
    /// Lines to drop from the start of each file, before any header
    #[arg(long, value_name = "N", help_heading = "Text input")]
    skip_header_lines: Option<usize>,
    /// Lines to drop from the end of each file
    #[arg(long, value_name = "N", help_heading = "Text input")]
    skip_footer_lines: Option<usize>,
    /// The last column of Hive text also holds any fields after it
    #[arg(long, help_heading = "Text input")]
    last_column_takes_rest: bool,
    /// Infer types from each whole file, not from its first megabyte
    #[arg(long, help_heading = "Text input")]
    infer_all: bool,

    #[command(flatten)]
    out: OutputArgs,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Text output")]
struct OutputArgs {
    /// Start CSV with a byte order mark, and keep text from being run as a formula
    #[arg(long)]
    for_spreadsheet: bool,
    /// --delimiter for the output; '\n' writes one field a line
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    out_delimiter: Option<u8>,
    /// --collection-delimiter for the output
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    out_collection_delimiter: Option<u8>,
    /// --map-key-delimiter for the output
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    out_map_key_delimiter: Option<u8>,
    /// --null for the output
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    out_null: Option<String>,
    /// --escape for the output
    #[arg(long, value_name = "BYTE", value_parser = parse_byte)]
    out_escape: Option<u8>,
    /// --quote for the output
    #[arg(long, value_name = "BYTE")]
    out_quote: Option<Quote>,
    /// --header for the output
    #[arg(long, conflicts_with = "out_no_header")]
    out_header: bool,
    /// --no-header for the output
    #[arg(long)]
    out_no_header: bool,
    /// --encoding for the output
    #[arg(long, value_name = "LABEL")]
    out_encoding: Option<String>,
    /// --open-csv for the output
    #[arg(long)]
    out_open_csv: bool,
    /// --decimal-comma for the output
    #[arg(long)]
    out_decimal_comma: bool,
}

fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

impl TextArgs {
    /// The options of the input and of the output, given which of them is text.
    pub fn options(&self, reads_text: bool, writes_text: bool) -> Result<(TextOptions, TextOptions)> {
        TextOptions::of_input_and_output(self.plain(), self.out.options(), reads_text, writes_text)
    }

    fn plain(&self) -> TextOptions {
        TextOptions {
            writes_unreadable: false,
            delimiter: self.delimiter,
            collection_delimiter: self.collection_delimiter,
            map_key_delimiter: self.map_key_delimiter,
            null: self.null.clone(),
            escape: self.escape,
            quote: self.quote,
            header: either(self.header, self.no_header),
            skip_header_lines: self.skip_header_lines.unwrap_or(0),
            skip_footer_lines: self.skip_footer_lines.unwrap_or(0),
            last_column_takes_rest: self.last_column_takes_rest,
            open_csv: self.open_csv,
            encoding: self.encoding.clone(),
            on_bad_cell: self.on_bad_cell.unwrap_or_default(),
            date_order: self.date_order,
            decimal_comma: either(self.decimal_comma, self.decimal_point),
            infer_all: self.infer_all,
            for_spreadsheet: false,
        }
    }
}

impl OutputArgs {
    fn options(&self) -> TextOptions {
        TextOptions {
            delimiter: self.out_delimiter,
            collection_delimiter: self.out_collection_delimiter,
            map_key_delimiter: self.out_map_key_delimiter,
            null: self.out_null.clone(),
            escape: self.out_escape,
            quote: self.out_quote,
            header: either(self.out_header, self.out_no_header),
            open_csv: self.out_open_csv,
            encoding: self.out_encoding.clone(),
            decimal_comma: either(self.out_decimal_comma, false),
            for_spreadsheet: self.for_spreadsheet,
            ..TextOptions::default()
        }
    }
}
