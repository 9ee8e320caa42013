//! Decides where the rows of delimited text start, and which field is which column.

use std::collections::{HashMap, HashSet};

use arrow_schema::{Fields, Schema};
use pilaster_scan::{Error, Result};

use super::losses::shown;
use super::preview::{Line, Preview};
use crate::dialect::Family;

pub struct Header {
    /// Where the first row of data starts, unless that is where the text does.
    pub data_start: Option<usize>,
    /// The fields in a row.
    pub width: usize,
    /// The most fields that inference may find to be columns.
    pub most_width: usize,
    /// For each column, the field that holds it.
    pub sources: Vec<usize>,
    /// The names of the columns, if there is no schema.
    pub names: Vec<String>,
    pub notes: Vec<String>,
}

impl Header {
    /// `stated` is whether the user said that there is a header.
    pub fn find(
        preview: &Preview,
        family: Family,
        stated: Option<bool>,
        schema: Option<&Schema>,
        by_default: bool,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        let start = if family == Family::Csv { preview.table_start() } else { 0 };
        let is_doubtful = stated.is_none() && by_default && preview.is_data(start);
        let has_header = stated.unwrap_or(by_default && (schema.is_some() || !is_doubtful));
        if is_doubtful {
            notes.push(match has_header {
                true => {
                    "the first row looks like data but is skipped as the header; give --no-header to read it".into()
                }
                false => "the first row looks like data, so there is taken to be no header; give --header if it is one"
                    .into(),
            });
        }
        let Some(line) = preview.lines.get(start).filter(|_| has_header) else {
            let widths = preview.rows().map(|line| line.cells.len());
            let seen = if family == Family::Csv { widths.clone().next() } else { widths.max() };
            let width = schema
                .map_or(seen.unwrap_or(usize::from(!has_header && !preview.lines.is_empty())), |schema| {
                    schema.fields().len()
                });
            let names = (0..width).map(unnamed).collect();
            return Ok(Self {
                data_start: None,
                most_width: if family == Family::Csv { width } else { usize::MAX },
                width,
                sources: (0..width).collect(),
                names,
                notes,
            });
        };
        if let Some(title) = preview.lines[..start].iter().flat_map(|line| &line.cells).find(|cell| !cell.is_empty()) {
            let title = shown(title);
            notes.push(format!("lines skipped above the header, from {title}: {start}; give --no-header to read them"));
        }
        let width = used_width(line, &preview.lines[start + 1..]);
        let cells = &line.cells[..width];
        let (width, sources, names) = match schema {
            Some(schema) => {
                let sources = match_columns(cells, schema.fields(), family, &mut notes)?;
                (sources.iter().map(|source| source + 1).fold(width, usize::max), sources, Vec::new())
            }
            None => (width, (0..width).collect(), distinct_names(cells)?),
        };
        Ok(Self { data_start: Some(line.end), most_width: line.cells.len(), width, sources, names, notes })
    }
}

/// The name that Hive gives a column that has none.
pub fn unnamed(position: usize) -> String {
    format!("_c{position}")
}

/// The fields of the header, less those that delimiters at the end of every line make.
fn used_width(header: &Line, rows: &[Line]) -> usize {
    let is_used = |&column: &usize| {
        rows.iter().chain([header]).any(|line| line.cells.get(column).is_some_and(|cell| !cell.is_empty()))
    };
    (0..header.cells.len()).rfind(is_used).unwrap_or(0) + 1
}

/// Hive ignores case, so `id` and `ID` count as the same name.
fn distinct_names(cells: &[Vec<u8>]) -> Result<Vec<String>> {
    let not_utf8 = |cell| {
        Error::bad_value(format!("the column name {} is not UTF-8", shown(cell)))
            .with_help("name the encoding with --encoding, such as gbk or windows-1252")
    };
    let names =
        cells.iter().map(|cell| str::from_utf8(cell).map_err(|_| not_utf8(cell))).collect::<Result<Vec<_>>>()?;
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut uses = HashMap::new();
    let distinct = |(position, &name): (usize, &&str)| {
        let stem = if name.is_empty() { unnamed(position) } else { name.to_owned() };
        let uses: &mut usize = uses.entry(stem.to_lowercase()).or_default();
        loop {
            *uses += 1;
            let candidate = if *uses == 1 { stem.clone() } else { format!("{stem}_{uses}") };
            if candidate == name || taken.insert(candidate.to_lowercase()) {
                return candidate;
            }
        }
    };
    Ok(names.iter().enumerate().map(distinct).collect())
}

/// Columns go by name if the header has them all, and otherwise by position.
fn match_columns(cells: &[Vec<u8>], fields: &Fields, family: Family, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let folded = |name: &[u8]| String::from_utf8_lossy(name).to_lowercase();
    let positions: HashMap<String, usize> =
        cells.iter().enumerate().rev().map(|(at, cell)| (folded(cell), at)).collect();
    let position = |(at, field): (usize, &arrow_schema::FieldRef)| match cells.get(at) {
        Some(cell) if cell == field.name().as_bytes() => Some(at),
        _ => positions.get(&folded(field.name().as_bytes())).copied(),
    };
    let found: Vec<Option<usize>> = fields.iter().enumerate().map(position).collect();
    if let Some(sources) = found.iter().copied().collect::<Option<Vec<usize>>>() {
        let read: HashSet<&usize> = sources.iter().collect();
        let unread: Vec<String> =
            (0..cells.len()).filter(|at| !read.contains(at)).map(|at| shown(&cells[at])).collect();
        if !unread.is_empty() {
            notes.push(format!(
                "columns that the schema lacks are not read: {}",
                unread[..unread.len().min(20)].join(", ")
            ));
        }
        return Ok(sources);
    }
    let is_moved = (0..).zip(&found).any(|(at, found)| found.is_some_and(|found| found != at));
    if family == Family::Csv && (is_moved || cells.len() != fields.len()) {
        let missing = fields[found.iter().position(Option::is_none).unwrap_or(0)].name();
        let difference = match is_moved {
            true => "its other names are not where the schema has them".into(),
            false => format!("it has {} fields where the schema has {}", cells.len(), fields.len()),
        };
        return Err(Error::bad_value(format!("the header has no column `{missing}`, and {difference}")).with_help(
            "use the header's names, check --delimiter, or give --skip-header-lines 1 --no-header to go by position",
        ));
    }
    Ok((0..fields.len()).collect())
}
