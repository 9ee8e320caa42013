//! Text that is read a line at a time and then taken apart: `RegexSerDe` and `MultiDelimitSerDe`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringViewArray, StringViewBuilder};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::Serde;

use crate::functions::regexp::Pattern;
use crate::storage::Stored;

pub(crate) enum LineFormat {
    /// A line that does not match as a whole is a row of NULL.
    Regex(Box<Pattern>),
    Delimited {
        delimiter: String,
        null: String,
    },
}

impl LineFormat {
    pub fn of(stored: &Stored, columns: usize) -> Result<Option<Self>> {
        let required = |key: &str| {
            stored
                .get(key)
                .filter(|own| !own.is_empty())
                .ok_or_else(|| Error::invalid_argument(format!("this SerDe needs the property {key}")))
        };
        Ok(Some(match stored.storage.serde {
            Serde::Regex => {
                let flags = if stored.flag("input.regex.case.insensitive")? { "si" } else { "s" };
                let pattern = Pattern::new(&format!("(?{flags})^(?:{})$", required("input.regex")?))?;
                if pattern.group_count() != columns {
                    return Err(Error::invalid_argument(format!(
                        "input.regex has {} groups for {columns} columns",
                        pattern.group_count()
                    )));
                }
                Self::Regex(Box::new(pattern))
            }
            Serde::MultiDelimited => Self::Delimited {
                delimiter: required("field.delim")?.into(),
                null: stored.get("serialization.null.format").unwrap_or("\\N").into(),
            },
            _ => return Ok(None),
        }))
    }

    /// The text of the fields at `positions`, and the number of lines that lack some.
    pub fn fields(&self, lines: &StringViewArray, positions: &[usize]) -> Result<(Vec<ArrayRef>, usize)> {
        let (width, mut lacking) = (positions.iter().max().map_or(0, |last| last + 1), 0);
        let mut columns: Vec<_> = positions.iter().map(|_| StringViewBuilder::new()).collect();
        for line in lines.iter().map(|line| line.unwrap_or("\\N")) {
            let fields: Vec<Option<&str>> = match self {
                Self::Regex(pattern) => pattern
                    .groups(line, 0)?
                    .into_iter()
                    .flatten()
                    .skip(1)
                    .map(|group| group.map(|range| &line[range]))
                    .collect(),
                Self::Delimited { delimiter, null } => {
                    line.split(delimiter.as_str()).map(|field| Some(field).filter(|own| own != null)).collect()
                }
            };
            lacking += usize::from(fields.len() < width);
            columns
                .iter_mut()
                .zip(positions)
                .for_each(|(column, position)| column.append_option(fields.get(*position).copied().flatten()));
        }
        Ok((columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect(), lacking))
    }

    /// What is said of the lines that lack fields.
    pub fn loss(&self) -> &'static str {
        match self {
            Self::Regex(_) => "lines that do not match input.regex, read as rows of NULL",
            Self::Delimited { .. } => "rows with too few fields, padded with NULL",
        }
    }
}
