//! Readers of the three run-length encodings. Each decodes whole runs and keeps what was not asked for yet.

use arrow_buffer::{BooleanBuffer, Buffer};
use pilaster_encoding::orc::rle_read::{INPUT_SLACK, OUTPUT_SLACK, Version, read_runs, skip_runs};
use pilaster_encoding::orc::{Lane, byte_rle};
use pilaster_scan::Result;

use super::stream::{Positions, Stream, bad_position, ended_early};

/// Counts come from the file, so buffers grow by at most this many values beyond those really decoded.
pub const GROWTH: usize = 1 << 17;

/// How many values of the run at a position were written before it. Writers hold back one run at most.
fn values_before(positions: &mut Positions) -> Result<usize> {
    Some(positions.take()? as usize).filter(|&count| count <= GROWTH).ok_or_else(bad_position)
}

fn keep_surplus<T: Copy>(values: &mut Vec<T>, count: usize, surplus: &mut Vec<T>) {
    values[count..].clone_into(surplus);
    values.truncate(count);
}

pub struct IntegerReader<T> {
    stream: Stream,
    version: Version,
    signed: bool,
    surplus: Vec<T>,
}

impl<T: Lane> IntegerReader<T> {
    pub fn new(stream: Stream, version: Version, signed: bool, positions: &mut Positions) -> Result<Self> {
        let mut reader = Self { stream, version, signed, surplus: Vec::new() };
        reader.read(values_before(positions)?)?;
        Ok(reader)
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<T>> {
        self.read_after(&[], count)
    }

    /// Of version 2, only the run that it stops in is decoded.
    pub fn skip(&mut self, count: usize) -> Result<()> {
        let mut left = count - self.surplus.drain(..count.min(self.surplus.len())).len();
        while left > 0 && self.version == Version::V2 {
            let (consumed, skipped @ 1..) = skip_runs(self.stream.peek_padded(INPUT_SLACK)?, left)? else { break };
            self.stream.consume(consumed)?;
            left -= skipped;
        }
        self.read(left).map(drop)
    }

    /// `prefix` followed by the next `count` values.
    pub fn read_after(&mut self, prefix: &[T], count: usize) -> Result<Vec<T>> {
        let wanted = prefix.len() + count;
        let mut values = Vec::with_capacity(wanted.min(GROWTH) + OUTPUT_SLACK);
        values.extend_from_slice(prefix);
        values.extend_from_slice(&self.surplus);
        while values.len() < wanted {
            let (input, goal) = (self.stream.peek_padded(INPUT_SLACK)?, wanted.min(values.len() + GROWTH));
            let consumed = read_runs(self.version, self.signed, input, &mut values, goal)?;
            self.stream.consume(consumed)?;
        }
        keep_surplus(&mut values, wanted, &mut self.surplus);
        Ok(values)
    }
}

pub struct ByteReader {
    stream: Stream,
    surplus: Vec<u8>,
}

impl ByteReader {
    pub fn new(stream: Stream, positions: &mut Positions) -> Result<Self> {
        let mut reader = Self { stream, surplus: Vec::new() };
        reader.read(values_before(positions)?)?;
        Ok(reader)
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(GROWTH) + byte_rle::MAX_RUN);
        bytes.extend_from_slice(&self.surplus);
        while bytes.len() < count {
            let consumed =
                byte_rle::read_run(self.stream.peek(byte_rle::MAX_RUN)?, &mut bytes).ok_or_else(ended_early)?;
            self.stream.consume(consumed)?;
        }
        keep_surplus(&mut bytes, count, &mut self.surplus);
        Ok(bytes)
    }
}

pub struct BitReader {
    bytes: ByteReader,
    /// Bits of the next byte that have been handed out. If any, that byte is back among the surplus.
    used_bits: usize,
}

impl BitReader {
    pub fn new(stream: Stream, positions: &mut Positions) -> Result<Self> {
        let mut reader = Self { bytes: ByteReader::new(stream, positions)?, used_bits: 0 };
        reader.read(values_before(positions)?)?;
        Ok(reader)
    }

    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let (start, end) = (self.used_bits, self.used_bits + count);
        let mut bytes = self.bytes.read(end.div_ceil(8))?;
        self.used_bits = end % 8;
        if self.used_bits > 0 {
            self.bytes.surplus.insert(0, bytes[end / 8]);
        }
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), start, count))
    }
}
