//! A report for people: blocks with blank lines between them, in colour where that is wanted.

use std::io::{self, Write};

use console::Style;
use pilaster::Result;

use crate::tables;
use crate::terminal::escaped;

/// Whatever comes from a file is escaped on the way in, so that only our own colours reach the terminal.
#[derive(Default)]
pub struct Screen {
    blocks: Vec<String>,
}

impl Screen {
    pub fn table<'a>(
        &mut self,
        header: impl IntoIterator<Item = (&'a str, bool)>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.blocks.push(tables::table(header, rows));
    }

    /// A table in which long cells wrap.
    pub fn wrapped_table<'a>(
        &mut self,
        header: impl IntoIterator<Item = (&'a str, bool)>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.blocks.push(tables::wrapped_table(header, rows));
    }

    pub fn pairs<K: AsRef<str>>(&mut self, pairs: impl IntoIterator<Item = (K, String)>) {
        self.blocks.push(tables::pairs(pairs));
    }

    /// Pieces of one line, each in its style.
    pub fn line<'a>(&mut self, pieces: impl IntoIterator<Item = (Style, &'a str)>) {
        self.blocks.push(pieces.into_iter().map(|(style, text)| style.apply_to(escaped(text)).to_string()).collect());
    }

    pub fn text(&mut self, text: &str) {
        self.line([(Style::new(), text)]);
    }

    /// Takes away the blank line before the last block.
    pub fn close_up(&mut self) {
        let joined = self.blocks.split_off(self.blocks.len().saturating_sub(2)).join("\n");
        self.blocks.push(joined);
    }

    pub fn print(&self) -> Result<()> {
        Ok(writeln!(io::stdout(), "{}", self.blocks.join("\n\n"))?)
    }
}

/// The style of a verdict.
pub fn verdict(is_good: bool) -> Style {
    if is_good { Style::new().green().bold() } else { Style::new().red().bold() }
}
