//! Thrift's compact protocol. Callers match on a field's number and wire type, and skip the rest.

use pilaster_encoding::varint;
use pilaster_scan::Error;

pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
pub const BYTE: u8 = 3;
pub const I16: u8 = 4;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
const DOUBLE: u8 = 7;
pub const BINARY: u8 = 8;
pub const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub const STRUCT: u8 = 12;
const UUID: u8 = 13;

const DEEPEST: u8 = 32;

/// One byte, so that a result stays in registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    CutOff,
    Malformed,
}

impl Fault {
    pub fn in_the(self, what: &str) -> Error {
        match self {
            Self::CutOff => Error::truncated(format!("the {what} is cut off")),
            Self::Malformed => Error::corrupt(format!("the {what} is malformed")),
        }
    }
}

pub type Parsed<T> = Result<T, Fault>;

pub fn required<T>(field: Option<T>) -> Parsed<T> {
    field.ok_or(Fault::Malformed)
}

pub struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest }
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Parsed<u8> {
        self.rest.split_off_first().copied().ok_or(Fault::CutOff)
    }

    #[inline(always)]
    fn bytes(&mut self, length: u64) -> Parsed<&'a [u8]> {
        self.rest.split_off(..length as usize).ok_or(Fault::CutOff)
    }

    #[inline(always)]
    fn varint(&mut self) -> Parsed<u64> {
        let length = self.rest.len();
        varint::read(&mut self.rest).map_err(|_| if length < 10 { Fault::CutOff } else { Fault::Malformed })
    }

    /// An integer of any wire type but `BYTE`, which must fit `T`.
    #[inline(always)]
    pub fn int<T: TryFrom<i64>>(&mut self) -> Parsed<T> {
        T::try_from(varint::unzigzag(self.varint()?)).map_err(|_| Fault::Malformed)
    }

    /// A count or offset that writers set to -1 when they have none.
    pub fn optional_int(&mut self) -> Parsed<Option<u64>> {
        Ok(self.int::<i64>()?.try_into().ok())
    }

    #[inline(always)]
    pub fn binary(&mut self) -> Parsed<&'a [u8]> {
        let length = self.varint()?;
        self.bytes(length)
    }

    pub fn string(&mut self) -> Parsed<String> {
        Ok(String::from_utf8_lossy(self.binary()?).into_owned())
    }

    /// Calls `field` with the number and wire type of each field of a struct. It must read or skip the value.
    #[inline(always)]
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, (i16, u8)) -> Parsed<()>) -> Parsed<()> {
        let mut id: i16 = 0;
        loop {
            let header = self.byte()?;
            if header == 0 {
                return Ok(());
            }
            id = if header < 16 { self.int()? } else { id.wrapping_add(i16::from(header >> 4)) };
            field(self, (id, header & 15))?;
        }
    }

    /// The number of a union's member, whose value is skipped.
    pub fn union_tag(&mut self) -> Parsed<i16> {
        let mut tag = 0;
        self.fields(|reader, (id, kind)| {
            tag = id;
            reader.skip(kind)
        })?;
        Ok(tag)
    }

    #[inline(always)]
    fn list_header(&mut self) -> Parsed<(usize, u8)> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 { self.varint()? } else { u64::from(header >> 4) };
        if count > self.rest.len() as u64 { Err(Fault::CutOff) } else { Ok((count as usize, header & 15)) }
    }

    #[inline]
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (count, _) = self.list_header()?;
        let mut items = Vec::with_capacity(count.min(1 << 16));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Skips the value of a field.
    #[inline]
    pub fn skip(&mut self, kind: u8) -> Parsed<()> {
        self.rest = skip_value(self.rest, kind, 0)?;
        Ok(())
    }
}

// The rest of the input is passed by value, which keeps it in registers through the recursion.
#[inline(always)]
fn skip_value(rest: &[u8], kind: u8, depth: u8) -> Parsed<&[u8]> {
    let mut reader = Reader { rest };
    match kind {
        I16 | I32 | I64 => while reader.byte()? >= 0x80 {},
        BINARY => drop(reader.binary()?),
        TRUE | FALSE => {}
        STRUCT => return skip_struct(rest, depth + 1),
        LIST | SET => return skip_list(rest, depth + 1),
        _ => return skip_rare(rest, kind, depth + 1),
    }
    Ok(reader.rest)
}

fn skip_struct(rest: &[u8], depth: u8) -> Parsed<&[u8]> {
    required((depth < DEEPEST).then_some(()))?;
    let mut reader = Reader { rest };
    reader.fields(
        #[inline(always)]
        |reader, (_, kind)| skip_value(reader.rest, kind, depth).map(|rest| reader.rest = rest),
    )?;
    Ok(reader.rest)
}

/// In a collection a boolean takes a byte.
#[inline(always)]
fn skip_item(rest: &[u8], kind: u8, depth: u8) -> Parsed<&[u8]> {
    skip_value(rest, if matches!(kind, TRUE | FALSE) { BYTE } else { kind }, depth)
}

fn skip_list(rest: &[u8], depth: u8) -> Parsed<&[u8]> {
    required((depth < DEEPEST).then_some(()))?;
    let mut reader = Reader { rest };
    let (count, kind) = reader.list_header()?;
    (0..count).try_fold(reader.rest, |rest, _| skip_item(rest, kind, depth))
}

#[cold]
fn skip_rare(rest: &[u8], kind: u8, depth: u8) -> Parsed<&[u8]> {
    let mut reader = Reader { rest };
    match kind {
        BYTE => drop(reader.byte()?),
        DOUBLE => drop(reader.bytes(8)?),
        UUID => drop(reader.bytes(16)?),
        MAP if depth < DEEPEST => {
            let count = reader.varint()?;
            let kinds = if count > 0 { reader.byte()? } else { 0 };
            for _ in 0..count {
                reader.rest = skip_item(skip_item(reader.rest, kinds >> 4, depth)?, kinds & 15, depth)?;
            }
        }
        _ => return Err(Fault::Malformed),
    }
    Ok(reader.rest)
}

/// Writes the fields of one struct, in rising order of their numbers.
pub struct Writer<'a> {
    out: &'a mut Vec<u8>,
    last_id: u8,
}

/// Appends a whole struct.
pub fn write_struct(out: &mut Vec<u8>, fields: impl FnOnce(&mut Writer)) {
    fields(&mut Writer { out, last_id: 0 });
    out.push(0);
}

pub fn write_int(value: i64, out: &mut Vec<u8>) {
    varint::write(varint::zigzag(value), out);
}

pub fn write_binary(value: &[u8], out: &mut Vec<u8>) {
    varint::write(value.len() as u64, out);
    out.extend_from_slice(value);
}

impl Writer<'_> {
    fn header(&mut self, id: u8, kind: u8) {
        match id - self.last_id {
            step @ ..16 => self.out.push(step << 4 | kind),
            _ => {
                self.out.push(kind);
                write_int(id.into(), self.out);
            }
        }
        self.last_id = id;
    }

    pub fn boolean(&mut self, id: u8, value: bool) {
        self.header(id, if value { TRUE } else { FALSE });
    }

    pub fn byte(&mut self, id: u8, value: u8) {
        self.header(id, BYTE);
        self.out.push(value);
    }

    /// Like the next two, it writes nothing for `None`.
    pub fn i32(&mut self, id: u8, value: impl Into<Option<i32>>) {
        if let Some(value) = value.into() {
            self.header(id, I32);
            write_int(value.into(), self.out);
        }
    }

    pub fn i64(&mut self, id: u8, value: impl Into<Option<u64>>) {
        if let Some(value) = value.into() {
            self.header(id, I64);
            write_int(value as i64, self.out);
        }
    }

    pub fn binary<'v>(&mut self, id: u8, value: impl Into<Option<&'v [u8]>>) {
        if let Some(value) = value.into() {
            self.header(id, BINARY);
            write_binary(value, self.out);
        }
    }

    pub fn structure(&mut self, id: u8, fields: impl FnOnce(&mut Writer)) {
        self.header(id, STRUCT);
        write_struct(self.out, fields);
    }

    /// A union whose member `tag` is an empty struct.
    pub fn union_tag(&mut self, id: u8, tag: u8) {
        self.structure(id, |union| union.structure(tag, |_| {}));
    }

    pub fn list<T>(&mut self, id: u8, kind: u8, items: &[T], mut item: impl FnMut(&T, &mut Vec<u8>)) {
        self.header(id, LIST);
        self.out.push((items.len().min(15) as u8) << 4 | kind);
        if items.len() >= 15 {
            varint::write(items.len() as u64, self.out);
        }
        items.iter().for_each(|value| item(value, self.out));
    }

    pub fn structs<T>(&mut self, id: u8, items: &[T], mut fields: impl FnMut(&T, &mut Writer)) {
        self.list(id, STRUCT, items, |item, out| write_struct(out, |writer| fields(item, writer)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_fields_of_every_kind_are_skipped() {
        let mut bytes = Vec::new();
        write_struct(&mut bytes, |writer| {
            writer.list(1, TRUE, &[1; 20], |&flag, out| out.push(flag));
            writer.structure(2, |inner| inner.binary(40, &b"text"[..]));
            writer.header(3, MAP);
            writer.out.extend([1, I32 << 4 | DOUBLE, 2, 0, 0, 0, 0, 0, 0, 0, 0]);
            writer.i32(30, -7);
        });
        let read = |bytes| {
            let mut found = 0;
            let each = |reader: &mut Reader, field| match field {
                (30, I32) => reader.int().map(|value| found = value),
                (_, kind) => reader.skip(kind),
            };
            Reader::new(bytes).fields(each).map(|()| found)
        };
        assert_eq!(read(&bytes), Ok(-7));
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]) == Err(Fault::CutOff)));
        assert_eq!(read(&[0x1c; 1000]), Err(Fault::Malformed));
    }
}
