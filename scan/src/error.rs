//! The one error type. A layer says what was wrong; each layer on the way out adds where.

use std::fmt::{self, Display};
use std::io;

use arrow_schema::{ArrowError, DataType};

/// The result of any call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused a read or a write.
    Io(io::ErrorKind),
    /// The input ends too early.
    Truncated,
    /// The input breaks its format's rules.
    Corrupt,
    /// The input or request is valid, but Pilaster does not handle it.
    Unsupported,
    /// A value does not fit its type, is ambiguous, or cannot be held by the target.
    BadValue,
    /// The caller asked for something that makes no sense.
    InvalidArgument,
}

/// What went wrong, where, and often the way out. It prints as one line.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    script_position: Option<(u64, u64)>,
    file: Option<String>,
    place: Option<String>,
    line: Option<u64>,
    row: Option<u64>,
    column: Option<String>,
    help: Option<String>,
    wider_type: Option<DataType>,
    needs_fewer_rows: bool,
}

impl Error {
    /// An error with no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            script_position: None,
            file: None,
            place: None,
            line: None,
            row: None,
            column: None,
            help: None,
            wider_type: None,
            needs_fewer_rows: false,
        }))
    }

    /// An error of the kind [`ErrorKind::Truncated`].
    pub fn truncated(message: impl Display) -> Self {
        Self::new(ErrorKind::Truncated, message)
    }

    /// An error of the kind [`ErrorKind::Corrupt`].
    pub fn corrupt(message: impl Display) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    /// An error of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// An error of the kind [`ErrorKind::BadValue`].
    pub fn bad_value(message: impl Display) -> Self {
        Self::new(ErrorKind::BadValue, message)
    }

    /// An error of the kind [`ErrorKind::InvalidArgument`].
    pub fn invalid_argument(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Names the file, unless an inner layer already has.
    pub fn in_file(mut self, name: impl Display) -> Self {
        self.0.file.get_or_insert_with(|| name.to_string());
        self
    }

    /// Names a part of the file, such as `stripe 3`. Outer parts are added later and shown first.
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.place = Some(self.0.place.map_or_else(|| place.to_string(), |inner| format!("{place}, {inner}")));
        self
    }

    /// Sets the line of a text file, counted from 1.
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Sets the line and column of a script, counted from 1, unless an inner layer already has.
    pub fn in_script(mut self, (line, column): (u64, u64)) -> Self {
        self.0.script_position.get_or_insert((line, column));
        self
    }

    /// Forgets the place in a script, for an error in text that the user cannot see, such as a view's.
    pub fn without_script_position(mut self) -> Self {
        self.0.script_position = None;
        self
    }

    /// Sets the row, counted from 0. It is shown counted from 1.
    pub fn at_row(mut self, row: u64) -> Self {
        self.0.row = Some(row);
        self
    }

    /// Turns a row within a piece into a row of the whole, given the rows before the piece.
    pub fn after_rows(mut self, rows: u64) -> Self {
        self.0.row = self.0.row.map(|row| row + rows);
        self
    }

    /// Names the column. Called again for each enclosing column, it builds a dotted path.
    pub fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(self.0.column.map_or_else(|| name.to_owned(), |inner| format!("{name}.{inner}")));
        self
    }

    /// Says how the user can get past the error, unless an inner layer already has.
    pub fn with_help(mut self, help: impl Display) -> Self {
        self.0.help.get_or_insert_with(|| help.to_string());
        self
    }

    /// Lets a caller whose users have other means than the command's options say it in their terms.
    pub fn map_help(mut self, change: impl FnOnce(String) -> String) -> Self {
        self.0.help = self.0.help.map(change);
        self
    }

    /// Records a type that would hold the value, so that a caller who chose the type can start again with it.
    pub fn with_wider_type(mut self, data_type: DataType) -> Self {
        self.0.wider_type = Some(data_type);
        self
    }

    /// Marks a read that may succeed if it is asked for fewer rows.
    pub(crate) fn needing_fewer_rows(mut self) -> Self {
        self.0.needs_fewer_rows = true;
        self
    }

    pub(crate) fn needs_fewer_rows(&self) -> bool {
        self.0.needs_fewer_rows
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file's path, as it was given or found.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line of a text file, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The line and column of the script, counted from 1.
    pub fn script_position(&self) -> Option<(u64, u64)> {
        self.0.script_position
    }

    /// The row, counted from 0.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The column, as a dotted path if it is nested.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// A type that would hold the value that did not fit.
    pub fn wider_type(&self) -> Option<&DataType> {
        self.0.wider_type.as_ref()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &self.0;
        if let Some((line, column)) = details.script_position {
            write!(f, "line {line}, column {column}: ")?;
        }
        let places = [
            details.file.clone(),
            details.place.clone(),
            details.line.map(|line| format!("line {line}")),
            details.row.map(|row| format!("row {}", row + 1)),
            details.column.as_ref().map(|column| format!("column `{column}`")),
        ];
        let places: Vec<String> = places.into_iter().flatten().collect();
        if !places.is_empty() {
            write!(f, "{}: ", places.join(", "))?;
        }
        f.write_str(&details.message)?;
        let usual_help = matches!(details.kind, ErrorKind::Truncated | ErrorKind::Corrupt)
            .then_some("the file is damaged or incomplete, so copy or write it again");
        details.help.as_deref().or(usual_help).map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| {
            let converted = Self::new(ErrorKind::Io(error.kind()), &error);
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                    converted.with_help("free some space or write to another disk")
                }
                _ => converted,
            }
        })
    }
}

/// Lets an error pass through `Read` and `Write` and come out whole.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<pilaster_encoding::Error> for Error {
    fn from(error: pilaster_encoding::Error) -> Self {
        use pilaster_encoding::Error::*;
        match error {
            Truncated(_) => Self::truncated(error),
            Corrupt(_) | Codec { .. } => Self::corrupt(error),
            Unsupported(_) => Self::unsupported(error),
            NotUtf8 => Self::bad_value(error).with_help("declare the column as binary with --schema"),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, cause) => cause.into(),
            ArrowError::ExternalError(cause) => cause.downcast().map_or_else(Self::bad_value, |ours| *ours),
            other => Self::bad_value(other),
        }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}
