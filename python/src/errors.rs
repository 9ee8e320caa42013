//! Errors as exceptions, and warnings as Python's.

use std::io;

use pilaster::{Error, ErrorKind};
use pyo3::create_exception;
use pyo3::exceptions::{PyNotImplementedError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

create_exception!(pilaster, CorruptFileError, PyValueError, "A file is damaged or cut off.");
create_exception!(pilaster, PilasterWarning, PyUserWarning, "Something that the command would print as a warning.");

pub fn exception(error: Error) -> PyErr {
    let message = in_python_terms(&error.to_string());
    match error.kind() {
        ErrorKind::Io(kind) => io::Error::new(kind, message).into(),
        ErrorKind::Truncated | ErrorKind::Corrupt => CorruptFileError::new_err(message),
        ErrorKind::Unsupported => PyNotImplementedError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// The library's messages name the command's options. This spells `--sort-by` as `sort_by=`.
pub fn in_python_terms(message: &str) -> String {
    let respelled = |word: &str| {
        let option = word.strip_prefix("--").filter(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()))?;
        let (name, rest) =
            option.split_at(option.find(|c: char| c != '-' && !c.is_alphabetic()).unwrap_or(option.len()));
        let name = name.replace('-', "_");
        Some(match name.as_str() {
            "from" | "to" => format!("format={rest}"),
            "no_header" => format!("header=False{rest}"),
            "decimal_point" => format!("decimal_comma=False{rest}"),
            "overwrite"
            | "overwrite_partitions"
            | "append"
            | "assume_committed"
            | "infer_all"
            | "header"
            | "decimal_comma"
            | "open_csv"
            | "for_spreadsheet" => format!("{name}=True{rest}"),
            _ => format!("{name}={rest}"),
        })
    };
    let words: Vec<String> = message.split(' ').map(|word| respelled(word).unwrap_or_else(|| word.into())).collect();
    // The C interface of Arrow ends a message at a NUL.
    words.join(" ").replace('\0', "\\0")
}

/// Attributes them to the caller of the wrapper that called the native code.
pub fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    warnings.iter().try_for_each(|warning| {
        let arguments = (in_python_terms(warning), py.get_type::<PilasterWarning>(), 2);
        py.import("warnings")?.call_method1("warn", arguments).map(drop)
    })
}
