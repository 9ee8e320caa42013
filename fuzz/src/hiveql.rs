//! Any text as a script, as a condition and as a list of columns.

use pilaster_hiveql::{parse_predicate, parse_statement, split_script, substitute};
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::predicate::Filter;

const COLUMNS: &str = "b boolean, i int, f double, d decimal(20,2), s string, x binary, a date, t timestamp, \
    r struct<i:bigint,c:char(3)>, l array<int>";

pub fn hiveql(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for piece in split_script(&text) {
        let statement = substitute(piece.text, |name| (name == "v").then(|| "1".into())).unwrap_or_default();
        drop(parse_statement(&statement, piece.at));
    }
    if let Ok(predicate) = parse_predicate(&text) {
        drop(Filter::bind(&predicate, &parse_schema(COLUMNS).unwrap()));
    }
    drop(parse_schema(&text));
}
