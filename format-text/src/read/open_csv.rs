//! Splits lines as Hive's `OpenCSVSerde` does.
//!
//! A quote anywhere opens or closes a stretch, and one in the middle of a field is also data. The escape is
//! dropped wherever it stands, and protects only a quote or another escape.

use pilaster_scan::Result;

use super::chunk::Chunk;
use super::rows::{Row, unclosed_quote};
use crate::dialect::Dialect;

/// Appends the fields of `rows` to the chunk's text, and points `rows` and `ends` at them.
pub fn split_fields(chunk: &mut Chunk, dialect: &Dialect, rows: &mut Vec<Row>, ends: &mut Vec<u32>) -> Result<()> {
    let (raw_ends, base, mut fields) = (std::mem::take(ends), chunk.text.len(), Vec::new());
    let mut split = |row: &mut Row| {
        let line = &chunk.text[row.start as usize..raw_ends[(row.first + row.width - 1) as usize] as usize];
        (row.start, row.first) = ((base + fields.len()) as u32, ends.len() as u32);
        let is_closed = split_line(line, dialect, &mut fields, |end| ends.push((base + end) as u32));
        row.width = ends.len() as u32 - row.first;
        is_closed
    };
    let unclosed = rows.iter_mut().position(|row| !split(row));
    chunk.text.extend_from_slice(&fields);
    let Some(row) = unclosed.and_then(|at| rows.drain(at..).next()) else { return Ok(()) };
    Err(chunk.locate(unclosed_quote(), row.line_start as usize))
}

/// Appends each field and a byte after it to `out`. Returns whether all quotes were closed.
fn split_line(line: &[u8], dialect: &Dialect, out: &mut Vec<u8>, mut end_field: impl FnMut(usize)) -> bool {
    let (delimiter, mut start, mut at) = (dialect.delimiter(), out.len(), 0);
    let (mut in_quotes, mut in_field) = (false, false);
    while let Some(&byte) = line.get(at) {
        let next = line.get(at + 1).copied();
        let is_pair = |seconds: &[Option<u8>]| (in_quotes || in_field) && next.is_some() && seconds.contains(&next);
        if Some(byte) == dialect.escape {
            if is_pair(&[dialect.quote, dialect.escape]) {
                out.extend(next);
                at += 1;
            }
        } else if Some(byte) == dialect.quote {
            if is_pair(&[dialect.quote]) {
                out.push(byte);
                at += 1;
            } else {
                if at > 2 && line[at - 1] != delimiter && next.is_some_and(|next| next != delimiter) {
                    let follows_spaces = out.len() > start && out[start..].trim_ascii().is_empty();
                    if follows_spaces { out.truncate(start) } else { out.push(byte) }
                }
                in_quotes = !in_quotes;
            }
            in_field = !in_field;
        } else if byte == delimiter && !in_quotes {
            end_field(out.len());
            out.push(delimiter);
            (start, in_field) = (out.len(), false);
        } else {
            out.push(byte);
            in_field = true;
        }
        at += 1;
    }
    end_field(out.len());
    out.push(b'\n');
    !in_quotes
}
