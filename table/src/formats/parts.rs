//! The halves of each format's writer behind one type, for code that decides itself where parts and files end.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_orc::{EncodedStripe, OrcReader, StoredStripe, StripeAppender, StripeEncoder};
use pilaster_parquet::{EncodedRowGroup, ParquetReader, RowGroupAppender, RowGroupEncoder, StoredRowGroup};
use pilaster_scan::{Error, FileSource, PartAppender, PartEncoder, PartLimits, Result, WriteOptions, WriterHints};
use pilaster_text::{TextAppender, TextBlock, TextEncoder, TextOptions};

use crate::Format;

pub(crate) enum Encoder {
    Orc(StripeEncoder),
    Parquet(RowGroupEncoder),
    Text(Box<TextEncoder>),
}

/// A clone of one that has written nothing starts another file.
#[derive(Clone)]
pub(crate) enum Appender {
    Orc(StripeAppender),
    Parquet(RowGroupAppender),
    Text(TextAppender),
}

#[derive(Clone)]
pub(crate) enum Part {
    Orc(EncodedStripe),
    Parquet(EncodedRowGroup),
    Text(TextBlock),
}

/// A part of another file that can be copied undecoded.
pub(crate) enum StoredPart {
    Orc(StoredStripe),
    Parquet(StoredRowGroup),
}

/// `model` is a file whose physical types the new ones should share.
pub(crate) fn halves(
    format: Format,
    schema: &SchemaRef,
    (write, text): (&WriteOptions, &TextOptions),
    model: Option<&Path>,
) -> Result<(Encoder, Appender)> {
    Ok(match format {
        Format::Orc => {
            let (encoder, appender) = pilaster_orc::writer(schema, write)?;
            (Encoder::Orc(encoder), Appender::Orc(appender))
        }
        Format::Parquet => {
            let open = |path| ParquetReader::open(Arc::new(FileSource::open(path)?), &WriterHints::default());
            let (encoder, appender) = match model.map(open).transpose()? {
                Some(model) => pilaster_parquet::writer_like(schema.clone(), write, &model)?,
                None => pilaster_parquet::writer(schema.clone(), write)?,
            };
            (Encoder::Parquet(encoder), Appender::Parquet(appender))
        }
        Format::Text(format) => {
            let (encoder, appender) = pilaster_text::text_parts(schema, format, write.compression, write.level, text)?;
            (Encoder::Text(encoder.into()), Appender::Text(appender))
        }
        Format::Arrow => {
            return Err(
                Error::invalid_argument("a table cannot be stored as Arrow streams").with_help("choose another --to")
            );
        }
    })
}

impl Encoder {
    pub fn limits(&self) -> PartLimits {
        match self {
            Self::Orc(encoder) => encoder.limits(),
            Self::Parquet(encoder) => encoder.limits(),
            Self::Text(encoder) => encoder.limits(),
        }
    }

    pub fn encode(&self, batches: Vec<RecordBatch>) -> Result<Part> {
        match self {
            Self::Orc(encoder) => encoder.encode(batches).map(Part::Orc),
            Self::Parquet(encoder) => encoder.encode(batches).map(Part::Parquet),
            Self::Text(encoder) => encoder.encode(batches).map(Part::Text),
        }
    }
}

fn of_another_format() -> Error {
    Error::invalid_argument("the part is of another format")
}

impl Appender {
    pub fn append(&mut self, part: Part, out: &mut dyn Write) -> Result<()> {
        match (self, part) {
            (Self::Orc(appender), Part::Orc(part)) => appender.append(part, out),
            (Self::Parquet(appender), Part::Parquet(part)) => appender.append(part, out),
            (Self::Text(appender), Part::Text(part)) => appender.append(part, out),
            _ => Err(of_another_format()),
        }
    }

    /// The caller must write the part's bytes next.
    pub fn append_stored(&mut self, part: &StoredPart, out: &mut dyn Write) -> Result<()> {
        match (self, part) {
            (Self::Orc(appender), StoredPart::Orc(part)) => appender.append_stored(part, out),
            (Self::Parquet(appender), StoredPart::Parquet(part)) => appender.append_stored(part, out),
            _ => Err(of_another_format()),
        }
    }

    /// Ends the file and returns any warnings.
    pub fn finish(self, out: &mut dyn Write) -> Result<Vec<String>> {
        match self {
            Self::Orc(mut appender) => appender.finish(out).map(|()| appender.warnings()),
            Self::Parquet(mut appender) => appender.finish(out).map(|()| appender.warnings()),
            Self::Text(mut appender) => appender.finish(out).map(|()| appender.warnings()),
        }
    }

    /// The parts of the file at `path`, if all would read the same in this one.
    pub fn copyable(&self, path: &Path, hints: &WriterHints) -> Result<Option<Vec<StoredPart>>> {
        let source = Arc::new(FileSource::open(path)?);
        Ok(match self {
            Self::Orc(appender) => appender
                .copyable(&OrcReader::open(source, hints)?)?
                .map(|all| all.into_iter().map(StoredPart::Orc).collect()),
            Self::Parquet(appender) => (appender.copyable(&ParquetReader::open(source, hints)?)?)
                .map(|all| all.into_iter().map(StoredPart::Parquet).collect()),
            Self::Text(_) => None,
        })
    }
}

impl StoredPart {
    pub fn rows(&self) -> u64 {
        match self {
            Self::Orc(part) => part.rows(),
            Self::Parquet(part) => part.rows(),
        }
    }

    pub fn bytes(&self) -> Range<u64> {
        match self {
            Self::Orc(part) => part.bytes(),
            Self::Parquet(part) => part.bytes(),
        }
    }
}
