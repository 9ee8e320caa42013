//! Errors on their way into DataFusion and out again.

use datafusion::error::DataFusionError;
use pilaster_scan::{Error, ErrorKind, Result};

pub(crate) type EngineResult<T> = datafusion::error::Result<T>;

pub(crate) fn for_engine(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub(crate) trait FromEngine<T> {
    fn ours(self) -> Result<T>;
}

impl<T> FromEngine<T> for EngineResult<T> {
    fn ours(self) -> Result<T> {
        self.map_err(|error| {
            let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            causes.find_map(|cause| cause.downcast_ref::<Error>().cloned()).unwrap_or_else(|| {
                let cause = error.find_root();
                let message = format!("{:.400}", cause.message());
                match cause {
                    _ if ["Subquery", "Exists", "orrelated", "subquery can only"].iter().any(|word| message.contains(word)) => {
                        Error::unsupported("this form of subquery is not supported")
                            .with_help("one that gives a value must be an aggregate, and tied to the outer query only by `=`; or write a join")
                    }
                    DataFusionError::ResourcesExhausted(_) => Error::new(
                        ErrorKind::Io(std::io::ErrorKind::OutOfMemory),
                        "the query needs more memory than it may have",
                    )
                    .with_help("raise --memory-limit"),
                    DataFusionError::NotImplemented(_) => {
                        Error::unsupported(format!("this is not supported: {message}"))
                    }
                    DataFusionError::IoError(cause) => std::io::Error::new(cause.kind(), message).into(),
                    _ => Error::bad_value(message),
                }
            })
        })
    }
}

/// A statement that makes no sense.
pub(crate) fn wrong<T>(message: impl std::fmt::Display) -> Result<T> {
    Err(Error::invalid_argument(message))
}

/// The error for a name that is none of `known`.
pub(crate) fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let error = Error::invalid_argument(format!("there is no {kind} `{name}`"));
    let scored = known.into_iter().map(|own| (strsim::normalized_damerau_levenshtein(own, name), own));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness >= 0.6 => error.with_help(format!("the nearest is `{nearest}`")),
        _ => error,
    }
}

/// Readers and writers name the options of the file commands. Each of these stands for the first in a help that has it.
const HELP_FOR_OPTIONS: [(&str, &str); 9] = [
    ("--quote", "if quotes are data, declare a table with ROW FORMAT DELIMITED, or with another quoteChar"),
    ("--escape", "declare the table with ESCAPED BY or other delimiters, or store it as ORC"),
    ("--encoding", "declare a table with its encoding in the property serialization.encoding"),
    ("--delimiter", "declare a table whose ROW FORMAT fits, with any skip.header.line.count or skip.footer.line.count"),
    ("--null", "declare a table with another serialization.null.format"),
    ("--compat", "choose another level with the property pilaster.compat, or another format"),
    ("--bucketing-version", "set the table property bucketing_version to 1, or choose another column"),
    ("--columns", "leave the column out of the query"),
    ("--assume-committed", "make a plain table of it with `pilaster convert`"),
];

/// `error`, with a way out that a script can take.
pub(crate) fn for_script(error: Error) -> Error {
    error.map_help(|help| match HELP_FOR_OPTIONS.iter().find(|(option, _)| help.contains(option)) {
        Some((_, other)) => (*other).into(),
        None if ["--schema", "--on-bad-cell", "--date-order", "--decimal-"].iter().any(|own| help.contains(own)) => {
            "declare an external table over the files, with types that fit".into()
        }
        None => help,
    })
}
