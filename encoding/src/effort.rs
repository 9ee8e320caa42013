//! zstd settings for kinds of encoded data, where a level alone spends time on matches that are not there.

use std::cell::RefCell;

use zstd::zstd_safe::{CCtx, CParameter, ResetDirective, Strategy, compress_bound, get_error_name};

use crate::codec::Codec;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Bytes that are skewed but do not repeat: little more than Huffman coding.
    Symbols,
    /// Packed numbers with repeating stretches.
    Numbers,
    Text,
}

thread_local! {
    static CONTEXT: RefCell<CCtx<'static>> = RefCell::default();
}

impl Effort {
    fn parameters(self) -> [CParameter; 5] {
        let (strategy, hash_log, chain_log, min_match) = match self {
            Self::Symbols => (Strategy::ZSTD_fast, 6, 6, 7),
            Self::Numbers => (Strategy::ZSTD_fast, 15, 6, 6),
            Self::Text => (Strategy::ZSTD_dfast, 17, 16, 6),
        };
        [
            CParameter::CompressionLevel(3),
            CParameter::Strategy(strategy),
            CParameter::HashLog(hash_log),
            CParameter::ChainLog(chain_log),
            CParameter::MinMatch(min_match),
        ]
    }

    /// Appends a zstd frame of `input` to `out`.
    pub fn compress(self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        CONTEXT
            .with_borrow_mut(|context| {
                context.reset(ResetDirective::SessionOnly)?;
                self.parameters().into_iter().try_for_each(|parameter| context.set_parameter(parameter).map(drop))?;
                out.reserve(compress_bound(input.len()));
                let mut end = std::io::Cursor::new(out);
                end.set_position(end.get_ref().len() as u64);
                context.compress2(&mut end, input).map(drop)
            })
            .map_err(|code| Error::Codec { codec: Codec::Zstd.name(), cause: get_error_name(code).into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_appended_and_read_back() {
        let input: Vec<u8> = (0..50_000_u32).map(|n| (n * n % 13) as u8).collect();
        for effort in [Effort::Symbols, Effort::Numbers, Effort::Text] {
            let (mut packed, mut out) = (vec![7], vec![0; input.len()]);
            effort.compress(&input, &mut packed).unwrap();
            assert!(packed[0] == 7 && packed.len() < input.len() / 2);
            assert_eq!((Codec::Zstd.decompress(&packed[1..], &mut out), &out), (Ok(input.len()), &input));
        }
    }
}
