//! Joins text files as bytes, so that every field keeps its spelling.

use std::io::{self, Read, Write};

use pilaster_scan::{Compression, Error, Result};

use super::TextReader;
use crate::compression::{Compressor, Joiner};
use crate::{DateOrder, charset};

const BLOCK_BYTES: u64 = 4 << 20;

/// What files must share for their joined lines to read as they did apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinKey {
    /// Whatever comes before the first row, such as the header.
    preamble: Vec<u8>,
    separators: Vec<u8>,
    padded: bool,
    customs: Vec<(Option<u8>, Option<DateOrder>)>,
    compression: Compression,
    encoding: Option<&'static encoding_rs::Encoding>,
}

impl TextReader {
    #[doc(hidden)]
    pub fn join_key(&self) -> Result<JoinKey> {
        let (plan, encoding) = (&self.plan, self.input.encoding);
        if plan.footer_lines > 0 || encoding.is_some_and(|encoding| encoding.output_encoding() != encoding) {
            return Err(Error::unsupported("text in UTF-16 or with footer lines cannot be joined")
                .with_help("rewrite the table with `convert --overwrite`"));
        }
        Ok(JoinKey {
            preamble: self.input.head(plan.start.0 as usize)?,
            separators: plan.dialect.separators.clone(),
            padded: plan.dialect.padded,
            customs: plan.spellings.iter().map(|spelling| (spelling.decimal_mark, spelling.date_order)).collect(),
            compression: self.input.compression,
            encoding,
        })
    }
}

impl JoinKey {
    /// True unless the files differ, or show opposite ways to write a number or a date. Then it takes on what `other` shows.
    pub fn absorb(&mut self, other: &Self) -> bool {
        fn agree<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        let is_alike = (&self.preamble, &self.separators, self.padded, self.compression, self.encoding)
            == (&other.preamble, &other.separators, other.padded, other.compression, other.encoding)
            && self.customs.iter().zip(&other.customs).all(|(a, b)| agree(&a.0, &b.0) && agree(&a.1, &b.1));
        if is_alike {
            self.customs.iter_mut().zip(&other.customs).for_each(|(a, b)| *a = (a.0.or(b.0), a.1.or(b.1)));
        }
        is_alike
    }
}

/// Writes one file from several with one [`JoinKey`].
pub struct TextJoiner {
    compressor: Compressor,
    joiner: Joiner,
    encoding: Option<&'static encoding_rs::Encoding>,
    text: Vec<u8>,
}

impl TextJoiner {
    #[doc(hidden)]
    pub fn new(key: &JoinKey) -> Result<Self> {
        let compressor = Compressor::new(Some(key.compression), None)?;
        let mut joiner =
            Self { compressor, joiner: Joiner::new(compressor), encoding: key.encoding, text: key.preamble.clone() };
        joiner.end_line();
        Ok(joiner)
    }

    fn end_line(&mut self) {
        if self.text.last().is_some_and(|last| *last != b'\n') && self.text != crate::dialect::BYTE_ORDER_MARK {
            self.text.push(b'\n');
        }
    }

    #[doc(hidden)]
    pub fn add(&mut self, file: &TextReader, out: &mut dyn Write) -> Result<()> {
        let mut text = file.input.text()?;
        io::copy(&mut (&mut text).take(file.plan.start.0), &mut io::sink())?;
        while (&mut text).take(BLOCK_BYTES).read_to_end(&mut self.text)? > 0 {
            if self.text.len() as u64 >= BLOCK_BYTES {
                let whole_lines = memchr::memrchr(b'\n', &self.text).map_or(0, |last| last + 1);
                self.write(whole_lines, out)?;
            }
        }
        self.end_line();
        Ok(())
    }

    fn write(&mut self, bytes: usize, out: &mut dyn Write) -> Result<()> {
        let rest = self.text.split_off(bytes);
        let mut block = std::mem::replace(&mut self.text, rest);
        if let Some(encoding) = self.encoding {
            charset::encode(&std::mem::take(&mut block), encoding, &mut block)?;
        }
        if block.is_empty() { Ok(()) } else { self.joiner.append(&self.compressor.pack(block)?, out) }
    }

    #[doc(hidden)]
    pub fn finish(mut self, out: &mut dyn Write) -> Result<()> {
        self.write(self.text.len(), out)?;
        self.joiner.finish(out)
    }
}
