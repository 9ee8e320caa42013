//! The interactive shell.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;

use pilaster::sql::{Flow, Session, split_script};
use pilaster::{Error, Result};
use rustyline::error::ReadlineError;
use rustyline::{Cmd, DefaultEditor, KeyCode, KeyEvent, Modifiers};

use super::Printer;
use crate::note;

const HISTORY: &str = ".pilaster_history";

pub(super) fn run(session: &mut Session, printer: &Printer) -> Result<()> {
    let no_terminal = |cause: ReadlineError| Error::from(std::io::Error::other(cause));
    let mut editor = DefaultEditor::new().map_err(no_terminal)?;
    // Nothing is completed, and a pasted tab must still divide words.
    editor.bind_sequence(KeyEvent(KeyCode::Tab, Modifiers::NONE), Cmd::Insert(1, " ".into()));
    // Statements may hold private data. A shell without a history is still a shell.
    let history = std::env::home_dir().map(|home| home.join(HISTORY));
    let history = history.filter(|path| OpenOptions::new().create(true).append(true).mode(0o600).open(path).is_ok());
    history.iter().for_each(|path| drop(editor.load_history(path)));
    let mut typed = String::new();
    loop {
        let shows_database =
            session.setting("hive.cli.print.current.db").is_some_and(|own| own.eq_ignore_ascii_case("true"))
                || session.database() != "default";
        let name = if shows_database { format!("pilaster ({})", session.database()) } else { "pilaster".into() };
        let prompt =
            if typed.is_empty() { format!("{name}> ") } else { format!("{}> ", " ".repeat(name.chars().count())) };
        match editor.readline(&prompt) {
            Ok(line) => typed += &(line + "\n"),
            Err(ReadlineError::Interrupted) => typed.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(no_terminal(cause)),
        }
        if split_script(&typed).last().is_some_and(|last| !last.is_ended) {
            continue;
        }
        let script = std::mem::take(&mut typed);
        if editor.add_history_entry(script.trim()).is_ok_and(|is_new| is_new) {
            history.iter().for_each(|path| drop(editor.append_history(path)));
        }
        match printer.run(session, &script) {
            Ok(Flow::Quit) => return Ok(()),
            Ok(Flow::Ended) => {}
            Err(error) => note(&format!("error: {error}")),
        }
    }
}
