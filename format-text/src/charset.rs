//! Text in other encodings than UTF-8. It is converted before it is split: a second GBK byte may be a `|` or `\`.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, EncoderResult, Encoding, UTF_8};
use pilaster_scan::{Error, Result};

const BUFFER_BYTES: usize = 128 << 10;

/// The encoding with this label, or `None` for UTF-8.
pub fn named(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label else { return Ok(None) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid_argument(format!("the encoding `{label}` is unknown"))
            .with_help("give a label such as gbk, gb18030, big5, shift_jis, windows-1252 or utf-16le")
    })?;
    Ok((encoding != UTF_8).then_some(encoding))
}

/// Reads UTF-8 from text in another encoding.
pub struct Decoded<R> {
    source: BufReader<R>,
    decoder: Decoder,
    ready: Cursor<Vec<u8>>,
    lines: u64,
    ended: bool,
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R, encoding: &'static Encoding) -> Self {
        let source = BufReader::with_capacity(BUFFER_BYTES, source);
        Self { source, decoder: encoding.new_decoder(), ready: Cursor::default(), lines: 0, ended: false }
    }

    fn refill(&mut self) -> Result<()> {
        let (input, out) = (self.source.fill_buf()?, self.ready.get_mut());
        self.ended = input.is_empty();
        out.resize(BUFFER_BYTES, 0);
        let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(input, out, self.ended);
        out.truncate(written);
        self.lines += memchr::memchr_iter(b'\n', out).count() as u64;
        self.source.consume(read);
        self.ready.set_position(0);
        if let DecoderResult::Malformed(..) = result {
            let error = Error::bad_value(format!("the text is not valid {}", self.decoder.encoding().name()));
            return Err(error.at_line(self.lines + 1).with_help("name its encoding with --encoding"));
        }
        Ok(())
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() && !self.ended {
            self.refill()?;
        }
        self.ready.read(out)
    }
}

/// Appends UTF-8 `text` to `out` in `encoding`.
pub fn encode(text: &[u8], encoding: &'static Encoding, out: &mut Vec<u8>) -> Result<()> {
    let text = simdutf8::basic::from_utf8(text).map_err(|_| {
        Error::bad_value("text that is not UTF-8 cannot be converted").with_help("leave out --encoding")
    })?;
    if encoding.output_encoding() != encoding {
        let bytes = if encoding == encoding_rs::UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        out.extend(text.encode_utf16().flat_map(bytes));
        return Ok(());
    }
    let mut encoder = encoding.new_encoder();
    out.reserve(encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(0));
    let start = out.len();
    let lost = match encoder.encode_from_utf8_to_vec_without_replacement(text, out, true).0 {
        EncoderResult::Unmappable(character) => Some(character),
        // Some characters are mapped one way only, such as Shift_JIS's yen sign to a backslash.
        _ => Some(encoding.decode_without_bom_handling(&out[start..]).0)
            .filter(|restored| restored != text)
            .and_then(|restored| text.chars().zip(restored.chars()).find(|(ours, theirs)| ours != theirs))
            .map(|(character, _)| character),
    };
    lost.map_or(Ok(()), |character| {
        Err(Error::bad_value(format!("{} has no {character:?}", encoding.name()))
            .with_help("write UTF-8, which holds every character"))
    })
}
