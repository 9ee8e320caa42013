//! The end of a file: postscript and footer.

use bytes::Bytes;
use pilaster_scan::calendar::Calendar;
use pilaster_scan::limits;
use pilaster_scan::{ByteSource, Error, Result};

use crate::compression::Framing;
use crate::proto::{self, ColumnStatistics, Footer, PostScript, StripeInformation, Type, TypeKind};
use crate::{MAGIC, WRITER_ID};

/// The first read takes this much, which holds a usual tail.
const GUESS_BYTES: u64 = 16 << 10;

pub const JAVA: u32 = 0;
pub const CPP: u32 = 1;
const PRESTO: u32 = 2;
const TRINO: u32 = 4;

pub struct Tail {
    pub postscript: PostScript,
    pub footer: Footer,
    pub framing: Framing,
    /// Where the stripe statistics end.
    pub footer_offset: u64,
}

impl Tail {
    pub fn read(source: &dyn ByteSource) -> Result<Self> {
        let size = source.size();
        if size == 0 {
            // Hive leaves such files for empty buckets.
            let footer = Footer {
                types: vec![Type { kind: Some(TypeKind::Struct.into()), ..Type::default() }],
                ..Footer::default()
            };
            return Ok(Self {
                postscript: PostScript::default(),
                footer,
                framing: Framing::new(0, None)?,
                footer_offset: 0,
            });
        }
        let guess_offset = size.saturating_sub(GUESS_BYTES);
        let guess = source.read(guess_offset..size)?;
        let (postscript, footer_end) = read_postscript(source, &guess)?;
        let framing = Framing::new(postscript.compression(), postscript.compression_block_size)?;
        let footer_offset = (footer_end.checked_sub(postscript.footer_length()))
            .ok_or_else(|| Error::corrupt("the footer is said to be longer than the file"))?;
        limits::METADATA_BYTES.check("the footer", postscript.footer_length() as usize)?;
        let stored = match footer_offset.checked_sub(guess_offset) {
            Some(start) => guess.slice(start as usize..(footer_end - guess_offset) as usize),
            None => source.read(footer_offset..footer_end)?,
        };
        // The footer outlives the much larger buffer that it was read or decompressed into.
        let plain =
            Bytes::copy_from_slice(&framing.decompress_metadata(stored, "it").map_err(|error| error.at("footer"))?);
        let footer = proto::decode(plain, "the footer")?;
        let tail = Self { postscript, footer, framing, footer_offset };
        tail.check()?;
        Ok(tail)
    }

    fn check(&self) -> Result<()> {
        let stripes = &self.footer.stripes;
        if !stripes.is_empty() && !matches!(self.postscript.version[..], [] | [0, 11 | 12] | [1, 9999]) {
            return Err(Error::unsupported(format!("ORC version {} is not supported", self.version())));
        }
        let end = |stripe: &StripeInformation| {
            let lengths = [stripe.index_length(), stripe.data_length(), stripe.footer_length()];
            lengths.into_iter().fold(stripe.offset(), u64::saturating_add)
        };
        if let Some(stripe) = stripes.iter().position(|stripe| end(stripe) > self.footer_offset) {
            return Err(Error::truncated(format!("stripe {stripe} is said to end after the footer starts")));
        }
        let rows = stripes.iter().try_fold(0_u64, |rows, stripe| rows.checked_add(stripe.number_of_rows()));
        if rows.is_none_or(|rows| self.footer.number_of_rows.is_some_and(|stated| stated != rows)) {
            return Err(Error::corrupt("the stripes' rows do not add up to the footer's"));
        }
        Ok(())
    }

    pub fn row_count(&self) -> u64 {
        self.footer.stripes.iter().map(StripeInformation::number_of_rows).sum()
    }

    pub fn version(&self) -> String {
        match &self.postscript.version[..] {
            [] => "0.11".into(),
            parts => parts.iter().map(u32::to_string).collect::<Vec<_>>().join("."),
        }
    }

    /// The draft of ORC 2 stores decimals of up to 18 digits as integer runs.
    pub fn has_integer_decimals(&self) -> bool {
        self.postscript.version == [1, 9999]
    }

    /// True for writers whose own readers seek by the row index, so that its positions are known to be right.
    pub fn has_proven_index(&self) -> bool {
        matches!(self.footer.writer(), JAVA | CPP | PRESTO | TRINO | WRITER_ID)
    }

    pub fn calendar(&self, hint: Option<Calendar>) -> Calendar {
        match self.footer.calendar() {
            proto::HYBRID_CALENDAR => Calendar::Hybrid,
            proto::PROLEPTIC_CALENDAR => Calendar::Proleptic,
            _ => hint.unwrap_or(if self.footer.writer() == CPP { Calendar::Proleptic } else { Calendar::Hybrid }),
        }
    }

    /// Without a row index, Java gathers no statistics and stores empty ones.
    pub fn is_blank(&self, statistics: &ColumnStatistics) -> bool {
        let has_no_index = |stripe: &StripeInformation| stripe.index_length() == 0;
        statistics.number_of_values() == 0 && !statistics.has_null() && self.footer.stripes.iter().all(has_no_index)
    }

    /// A column's statistics over the whole file, if they are there and can be parsed.
    pub fn statistics(&self, id: usize) -> Option<ColumnStatistics> {
        proto::decode(self.footer.statistics.get(id)?.clone(), "statistics").ok()
    }
}

/// The postscript and its offset, given the last bytes of the file.
fn read_postscript(source: &dyn ByteSource, end: &Bytes) -> Result<(PostScript, u64)> {
    let last = end.len() - 1;
    let parsed = last.checked_sub(end[last].into()).and_then(|start| {
        let postscript: PostScript = proto::decode(end.slice(start..last), "the postscript").ok()?;
        Some((postscript, source.size() - (end.len() - start) as u64))
    });
    let starts_as_orc = || source.read(0..MAGIC.len() as u64).is_ok_and(|head| head == MAGIC);
    match parsed {
        Some(found) if found.0.magic() == MAGIC => Ok(found),
        // The first writers put the magic at the start only.
        Some(found) if found.0.magic.is_none() && found.0.footer_length() > 0 && starts_as_orc() => Ok(found),
        _ if starts_as_orc() => {
            Err(Error::truncated("the file starts as ORC but has no postscript, so it is truncated")
                .with_help("if it was cut off, copy it again; if it is still being written, wait"))
        }
        _ => Err(Error::corrupt("this is not an ORC file: the magic bytes `ORC` are missing")
            .with_help("if it is in another format, name that with --from")),
    }
}
