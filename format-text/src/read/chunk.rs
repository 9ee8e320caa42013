//! Cuts blocks of text at the end of their last whole row.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr, memrchr2};
use pilaster_encoding::text::{Index, Syntax};
use pilaster_scan::{ByteSource, Error, Result};

/// Room before a block for the unfinished row of the block before it.
pub const HEADROOM: usize = 16 << 10;
/// This bounds memory when a quote is never closed.
pub const LONGEST_ROW: usize = 256 << 20;

/// Whole rows, each with its line end.
pub struct Chunk {
    /// Cells that have to be rewritten are appended to this.
    pub text: Vec<u8>,
    pub rows: Range<usize>,
    pub origin: Origin,
}

/// Where a chunk starts.
pub enum Origin {
    Line(u64),
    /// Lines are only counted when an error needs one.
    Offset(Arc<dyn ByteSource>, u64),
}

impl Chunk {
    pub fn lines(&self) -> u64 {
        count_lines(&self.text[self.rows.clone()])
    }

    /// Adds the line of `position` to `error`.
    pub fn locate(&self, error: Error, position: usize) -> Error {
        let first = match &self.origin {
            Origin::Line(line) => Ok(*line),
            Origin::Offset(source, offset) => lines_before(source.as_ref(), *offset).map(|lines| lines + 1),
        };
        match first {
            Ok(first) => error.at_line(first + count_lines(&self.text[self.rows.start..position])),
            Err(_) => error,
        }
    }
}

pub fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', text).count() + lone_returns) as u64
}

fn lines_before(source: &dyn ByteSource, end: u64) -> Result<u64> {
    const STEP: u64 = 1 << 20;
    (0..end).step_by(STEP as usize).try_fold(0, |lines, start| {
        let text = source.read(start.saturating_sub(1)..end.min(start + STEP))?;
        // The byte that overlaps shows a CRLF that the step before has counted as a CR.
        Ok(lines + count_lines(&text) - count_lines(&text[..usize::from(start > 0)]))
    })
}

/// Where the line after the line end at `at` starts.
#[inline(always)]
pub fn after_line_end(text: &[u8], at: usize) -> usize {
    at + 1 + usize::from(text.get(at..at + 2) == Some(b"\r\n"))
}

/// Where the line after the one at `from` starts.
pub fn next_line(text: &[u8], from: usize) -> Option<usize> {
    memchr2(b'\n', b'\r', &text[from..]).map(|at| after_line_end(text, from + at))
}

/// Where the unfinished line that ends `text` starts.
fn last_line(text: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1)
}

/// The length of `text` without its last `footer_lines` lines. If more is to come, a last line may be unfinished.
pub fn whole_lines(text: &[u8], is_last: bool, footer_lines: usize) -> usize {
    let mut end = if is_last { text.len() } else { last_line(text.strip_suffix(b"\r").unwrap_or(text)) };
    for _ in 0..footer_lines.min(text.len()) {
        let lines = text[..end].strip_suffix(b"\n").unwrap_or(&text[..end]);
        end = last_line(lines.strip_suffix(b"\r").unwrap_or(lines));
    }
    end
}

pub fn too_long_a_row() -> Error {
    Error::bad_value(format!("the row is over the limit of {} MiB", LONGEST_ROW >> 20))
        .with_help("look for a quote that is never closed, or give --quote none if quotes are data")
}

pub struct Cutter {
    syntax: Syntax,
    footer_lines: usize,
    /// The text after the last cut.
    carried: Vec<u8>,
    /// A row that spans many blocks is only searched again when it has reached this length.
    next_search: usize,
    index: Index,
}

impl Cutter {
    pub fn new(syntax: Syntax, footer_lines: usize) -> Self {
        Self { syntax, footer_lines, carried: Vec::new(), next_search: 0, index: Index::default() }
    }

    /// Takes the next block, which follows [`HEADROOM`] in `text`. `origin` is told how many bytes were carried over.
    pub fn cut(&mut self, mut text: Vec<u8>, is_last: bool, origin: impl FnOnce(usize) -> Origin) -> Result<Chunk> {
        let origin = origin(self.carried.len());
        let mut start = HEADROOM.saturating_sub(self.carried.len());
        if self.carried.len() <= HEADROOM {
            text[start..HEADROOM].copy_from_slice(&self.carried);
        } else {
            self.carried.extend_from_slice(&text[HEADROOM..]);
            if self.carried.len() < self.next_search && !is_last {
                return Ok(Chunk { text, rows: 0..0, origin });
            }
            (text, start) = (std::mem::take(&mut self.carried), 0);
        }
        if is_last && text[start..].last().is_some_and(|last| !matches!(last, b'\n' | b'\r')) {
            text.push(b'\n');
        }
        let lines = &text[start..][..whole_lines(&text[start..], is_last, self.footer_lines)];
        let end = start + if is_last { lines.len() } else { self.whole_rows(lines) };
        let chunk = Chunk { text, rows: start..end, origin };
        if chunk.text.len() - end > LONGEST_ROW {
            return Err(chunk.locate(too_long_a_row(), end));
        }
        self.carried.clear();
        self.carried.extend_from_slice(&chunk.text[end..]);
        self.next_search = if end == start { (2 * self.carried.len()).min(LONGEST_ROW + 1) } else { 0 };
        Ok(chunk)
    }

    /// The length of the whole rows among `lines`, which start a row.
    pub fn whole_rows(&mut self, lines: &[u8]) -> usize {
        const NEAR: usize = 512;
        let escape = self.syntax.escape.filter(|_| self.syntax.escapes_line_ends);
        if escape.is_some_and(|escape| memchr(escape, lines).is_some()) {
            return self.last_row_end(lines, 0, false).unwrap_or(0);
        }
        let Some(last_quote) = self.syntax.quote.and_then(|quote| memrchr(quote, lines)) else { return lines.len() };
        let quoted = &lines[..next_line(lines, last_quote).unwrap_or(lines.len())];
        // A line starts within quotes or outside them, and after a few quotes both readings nearly always agree.
        let near = last_line(&lines[..last_quote.saturating_sub(NEAR)]);
        let agreed =
            self.last_row_end(quoted, near, false).filter(|&end| self.last_row_end(quoted, near, true) == Some(end));
        match agreed.or_else(|| self.last_row_end(quoted, 0, false)) {
            Some(end) if end == quoted.len() => lines.len(),
            end => end.unwrap_or(0),
        }
    }

    fn last_row_end(&mut self, lines: &[u8], from: usize, in_quotes: bool) -> Option<usize> {
        self.index.scan(lines, from..lines.len(), &self.syntax, in_quotes);
        let end = self.index.ends.iter().rev().find(|&&end| lines[end as usize] != self.syntax.delimiter)?;
        Some(after_line_end(lines, *end as usize))
    }
}
