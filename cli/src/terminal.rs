//! Standard output, and keeping a file's text from controlling the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use pilaster::{Error, Result};

/// Control characters, and those that turn the direction of the text around them.
pub fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if must_escape(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// `text` on one line, with control characters spelled out.
pub fn escaped(text: &str) -> String {
    escape_where(text, steers_terminal)
}

/// Standard output without the standard library's line buffer. On a terminal, control characters are spelled out.
pub fn text_output() -> Result<Box<dyn Write + Send>> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    Ok(if file.is_terminal() {
        Box::new(Escaping { terminal: file, unfinished_line: Vec::new() })
    } else {
        Box::new(file)
    })
}

/// Standard output for bytes that are not text.
pub fn binary_output() -> Result<Box<dyn Write + Send>> {
    if io::stdout().is_terminal() {
        return Err(Error::invalid_argument("this output is binary").with_help("send it to a file or a pipe"));
    }
    text_output()
}

pub fn print(text: &str) -> Result<()> {
    let mut out = text_output()?;
    writeln!(out, "{text}")?;
    Ok(out.flush()?)
}

struct Escaping {
    terminal: File,
    /// Held back because it may end inside a character.
    unfinished_line: Vec<u8>,
}

impl Escaping {
    fn show(&mut self, length: usize) -> io::Result<()> {
        let text = String::from_utf8_lossy(&self.unfinished_line[..length]);
        let shown = escape_where(&text, |c| steers_terminal(c) && c != '\n' && c != '\t');
        self.unfinished_line.drain(..length);
        self.terminal.write_all(shown.as_bytes())
    }
}

impl Write for Escaping {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unfinished_line.extend_from_slice(bytes);
        self.show(self.unfinished_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.show(self.unfinished_line.len())
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value).map_err(io::Error::from)?)
}

/// The cells in a line, if standard output is a terminal.
pub fn width() -> Option<usize> {
    rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| size.ws_col.into()).filter(|width| *width > 0)
}

/// True if standard output is a file. Behind a pipe there may be a pager, which a progress bar would draw over.
pub fn is_redirected_to_file() -> bool {
    let file = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    file.and_then(|file| file.metadata()).is_ok_and(|found| found.is_file())
}
