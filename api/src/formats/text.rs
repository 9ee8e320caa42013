use arrow_schema::SchemaRef;
use pilaster_scan::{Compression, Error, Result, TableWriter, Workers};
use pilaster_text::{TextFormat, TextOptions};

use super::Opened;
use crate::input::Content;

/// The codec that a lower-case suffix such as `gz` stands for.
pub(crate) fn codec_of_suffix(_suffix: &str) -> Option<Compression> {
    None
}

pub(crate) fn open(
    _content: Content,
    _format: TextFormat,
    _compression: Option<Compression>,
    _schema: Option<SchemaRef>,
    _options: &TextOptions,
) -> Result<Opened> {
    Err(Error::unsupported("reading text is not supported"))
}

pub(crate) fn writer(
    _schema: SchemaRef,
    _format: TextFormat,
    _compression: Option<Compression>,
    _level: Option<i32>,
    _options: &TextOptions,
    _workers: &Workers,
) -> Result<Box<dyn TableWriter>> {
    Err(Error::unsupported("writing text is not supported"))
}
