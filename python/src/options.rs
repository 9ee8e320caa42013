//! Keyword arguments as the library's options. They are the command's, and `pilaster/_options.py` lists their types.

use std::num::NonZeroU64;
use std::str::FromStr;
use std::sync::Arc;

use pilaster::arrow_schema::TimeUnit;
use pilaster::text::parse_byte;
use pilaster::{
    Bucketing, Error, FileSize, FindOptions, OutputOptions, Predicate, Result, TextOptions, WriteIds, WriteOptions,
    WriterHints,
};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyString};

use crate::errors::in_python_terms;
use crate::process::Threads;

/// What decides which files are read, and how.
#[derive(Clone)]
pub struct Source {
    pub find: FindOptions,
    pub hints: WriterHints,
}

/// Which columns and rows are read.
#[derive(Clone)]
pub struct Choice {
    pub filter: Option<Predicate>,
    pub columns: Option<Vec<String>>,
    pub offset: Option<u64>,
    pub limit: Option<u64>,
    pub timestamp_unit: Option<TimeUnit>,
}

/// The arguments of one call. One that is `None` counts as not given.
pub struct Options<'py> {
    given: Bound<'py, PyDict>,
    known: Vec<String>,
}

pub fn condition(conditions: &[String]) -> Result<Option<Predicate>> {
    let terms = conditions.iter().map(|text| pilaster::parse_predicate(text)).collect::<Result<Vec<_>>>()?;
    Ok(terms.into_iter().reduce(Predicate::and))
}

fn wrong_value(name: &str, error: Error) -> PyErr {
    PyValueError::new_err(format!("{name}: {}", in_python_terms(&error.to_string())))
}

impl<'py> Options<'py> {
    /// Refuses any argument that `take` has not asked for.
    pub fn parse<T>(given: Bound<'py, PyDict>, take: impl FnOnce(&mut Self) -> PyResult<T>) -> PyResult<T> {
        let mut options = Self { given, known: Vec::new() };
        let taken = take(&mut options)?;
        let names: Vec<String> = options.given.keys().extract()?;
        let Some(name) = names.into_iter().find(|name| !options.known.contains(name)) else { return Ok(taken) };
        let difflib = options.given.py().import("difflib")?;
        let near: Vec<String> = difflib.call_method1("get_close_matches", (&name, &options.known, 1))?.extract()?;
        options.known.sort();
        options.known.dedup();
        Err(PyTypeError::new_err(match near.first() {
            Some(nearest) => format!("there is no option `{name}`; the nearest is `{nearest}`"),
            None => format!("there is no option `{name}`; the options are {}", options.known.join(", ")),
        }))
    }

    fn object(&mut self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.known.push(name.into());
        Ok(self.given.get_item(name)?.filter(|value| !value.is_none()))
    }

    pub fn value<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.object(name)? else { return Ok(None) };
        value.extract().map(Some).map_err(|error: T::Error| {
            let (error, py): (PyErr, _) = (error.into(), value.py());
            match error.is_instance_of::<PyOverflowError>(py) || error.is_instance_of::<PyValueError>(py) {
                true => PyValueError::new_err(format!("{name}: {value} is out of range")),
                false => PyTypeError::new_err(format!("{name}: {}", error.value(py))),
            }
        })
    }

    pub fn flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.value(name)?.unwrap_or(false))
    }

    /// Text as the command takes it, or an integer for its digits.
    fn spelled<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T>) -> PyResult<Option<T>> {
        let text = match self.object(name)? {
            Some(number) if number.is_instance_of::<PyInt>() && !number.is_instance_of::<PyBool>() => {
                Some(number.to_string())
            }
            _ => self.value::<String>(name)?,
        };
        text.map(|text| parse(&text).map_err(|error| wrong_value(name, error))).transpose()
    }

    pub fn parsed<T: FromStr<Err = Error>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.spelled(name, str::parse)
    }

    /// One string or several.
    pub fn list(&mut self, name: &str) -> PyResult<Option<Vec<String>>> {
        match self.object(name)? {
            Some(one) if one.is_instance_of::<PyString>() => Ok(Some(vec![one.extract()?])),
            Some(several) => {
                let items = several.try_iter().and_then(|items| items.map(|item| item?.extract()).collect());
                items.map(Some).map_err(|_| PyTypeError::new_err(format!("{name}: give a string or a list of them")))
            }
            None => Ok(None),
        }
    }

    fn at_most_one(&self, names: &[&str]) -> PyResult<()> {
        let is_given =
            |name: &&&str| matches!(self.given.get_item(**name), Ok(Some(value)) if value.is_truthy().unwrap_or(true));
        match names.iter().filter(is_given).collect::<Vec<_>>()[..] {
            [first, second, ..] => Err(PyValueError::new_err(format!("give either {first} or {second}, not both"))),
            _ => Ok(()),
        }
    }

    pub fn threads(&mut self) -> PyResult<Threads> {
        let most = self.value::<std::num::NonZeroUsize>("threads")?.map(usize::from);
        Ok(Threads { most, memory_limit: self.parsed("memory_limit")? })
    }

    pub fn bucketing(&mut self) -> PyResult<Option<Bucketing>> {
        match (self.list("bucket_by")?, self.value("buckets")?, self.value("bucketing_version")?) {
            (Some(columns), Some(count), version @ (None | Some(1 | 2))) => {
                Ok(Some(Bucketing { columns, count, version }))
            }
            (None, None, None) => Ok(None),
            _ => Err(PyValueError::new_err("bucket_by and buckets go together, and bucketing_version is 1 or 2")),
        }
    }

    /// `format` names the option that overrides the recognition of formats.
    pub fn source(&mut self, format: &str) -> PyResult<Source> {
        self.at_most_one(&["assume_committed", "valid_write_ids"])?;
        let find = FindOptions {
            format: self.parsed(format)?,
            schema: self.spelled("schema", pilaster::parse_schema)?.map(Arc::new),
            write_ids: self.parsed("valid_write_ids")?.or(self.flag("assume_committed")?.then(WriteIds::all)),
            ..FindOptions::default()
        };
        Ok(Source { find, hints: WriterHints { zone: self.value("writer_zone")?, calendar: self.parsed("calendar")? } })
    }

    pub fn timestamp_unit(&mut self) -> PyResult<Option<TimeUnit>> {
        self.spelled("timestamp_unit", pilaster::parse_time_unit)
    }

    pub fn choice(&mut self) -> PyResult<Choice> {
        let filter = condition(&self.list("where")?.unwrap_or_default());
        Ok(Choice {
            filter: filter.map_err(|error| wrong_value("where", error))?,
            columns: self.list("columns")?,
            offset: self.value("offset")?,
            limit: self.value("limit")?,
            timestamp_unit: self.timestamp_unit()?,
        })
    }

    /// The options that text has in both directions, each under `prefix`.
    fn dialect(&mut self, prefix: &str) -> PyResult<TextOptions> {
        let name = |name: &str| format!("{prefix}{name}");
        Ok(TextOptions {
            delimiter: self.spelled(&name("delimiter"), parse_byte)?,
            collection_delimiter: self.spelled(&name("collection_delimiter"), parse_byte)?,
            map_key_delimiter: self.spelled(&name("map_key_delimiter"), parse_byte)?,
            null: self.value(&name("null"))?,
            escape: self.spelled(&name("escape"), parse_byte)?,
            quote: self.parsed(&name("quote"))?,
            header: self.value(&name("header"))?,
            encoding: self.value(&name("encoding"))?,
            open_csv: self.flag(&name("open_csv"))?,
            decimal_comma: self.value(&name("decimal_comma"))?,
            ..TextOptions::default()
        })
    }

    pub fn input_text(&mut self) -> PyResult<TextOptions> {
        Ok(TextOptions {
            on_bad_cell: self.parsed("on_bad_cell")?.unwrap_or_default(),
            date_order: self.parsed("date_order")?,
            skip_header_lines: self.value("skip_header_lines")?.unwrap_or(0),
            skip_footer_lines: self.value("skip_footer_lines")?.unwrap_or(0),
            last_column_takes_rest: self.flag("last_column_takes_rest")?,
            infer_all: self.flag("infer_all")?,
            ..self.dialect("")?
        })
    }

    pub fn is_given(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.object(name)?.is_some())
    }

    fn metadata(&mut self) -> PyResult<pilaster::UserMetadata> {
        let pairs = self.value::<Bound<PyDict>>("metadata")?.into_iter().flatten();
        let pair = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
            let bytes = value.cast::<PyBytes>().map(|bytes| bytes.as_bytes().to_vec());
            Ok((key.extract()?, bytes.or_else(|_| value.extract::<String>().map(String::into_bytes))?))
        };
        let pairs: PyResult<_> = pairs.map(pair).collect();
        pairs.map_err(|_| PyTypeError::new_err("metadata: give a dict from str to str or bytes"))
    }

    /// `format` names the option that gives the format, and `prefix` starts the names of the options for text.
    pub fn output(&mut self, format: &str, prefix: &str) -> PyResult<OutputOptions> {
        self.at_most_one(&["overwrite", "overwrite_partitions", "append"])?;
        self.at_most_one(&["rows_per_file", "bytes_per_file"])?;
        let sort_keys = self.list("sort_by")?.into_iter().flatten().map(|key| key.parse()).collect::<Result<_>>();
        let write = WriteOptions {
            compression: self.parsed("codec")?,
            level: self.value("level")?,
            compat: self.parsed("compat")?.unwrap_or_default(),
            bloom_columns: self.list("bloom")?.unwrap_or_default(),
            bloom_false_positives: self.value("bloom_fpp")?,
            part_bytes: self.spelled("stripe_size", pilaster::parse_size)?,
            part_rows: self.value::<std::num::NonZeroUsize>("row_group_rows")?.map(usize::from),
            index_stride: self.value("stride")?,
            sorted_by: sort_keys.map_err(|error| wrong_value("sort_by", error))?,
            metadata: self.metadata()?,
            ..WriteOptions::default()
        };
        let bytes = self.spelled("bytes_per_file", pilaster::parse_size)?.and_then(|size| NonZeroU64::new(size as u64));
        Ok(OutputOptions {
            format: self.parsed(format)?,
            overwrite: self.flag("overwrite")?,
            overwrite_partitions: self.flag("overwrite_partitions")?,
            append: self.flag("append")?,
            partition_by: self.list("partition_by")?.unwrap_or_default(),
            bucketing: self.bucketing()?,
            file_size: self.value("rows_per_file")?.map(FileSize::Rows).or(bytes.map(FileSize::Bytes)),
            memory_limit: self.parsed("memory_limit")?,
            write,
            text: TextOptions { for_spreadsheet: self.flag("for_spreadsheet")?, ..self.dialect(prefix)? },
        })
    }
}
