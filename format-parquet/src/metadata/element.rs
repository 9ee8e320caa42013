//! One node of the schema, with its old and new annotations merged into one.

use arrow_schema::TimeUnit;

use crate::thrift::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    ByteArray,
    Fixed(usize),
}

impl Physical {
    const BY_NUMBER: [Self; 7] =
        [Self::Boolean, Self::Int32, Self::Int64, Self::Int96, Self::Float, Self::Double, Self::ByteArray];

    pub fn number(self) -> i32 {
        Self::BY_NUMBER.iter().position(|&known| known == self).unwrap_or(Self::BY_NUMBER.len()) as i32
    }

    /// The bytes of a plain value, if all have the same.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Boolean | Self::ByteArray => None,
            Self::Int32 | Self::Float => Some(4),
            Self::Int64 | Self::Double => Some(8),
            Self::Int96 => Some(12),
            Self::Fixed(width) => Some(width),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Repetition {
    #[default]
    Required,
    Optional,
    Repeated,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Annotation {
    String,
    Map,
    MapKeyValue,
    List,
    Enum,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Date,
    Time {
        utc: bool,
        unit: TimeUnit,
    },
    Timestamp {
        utc: bool,
        unit: TimeUnit,
    },
    Integer {
        bits: u8,
        signed: bool,
    },
    Interval,
    Null,
    Json,
    Bson,
    Uuid,
    Float16,
    Variant,
    /// `GEOMETRY`, or with an algorithm for its `edges`, `GEOGRAPHY`.
    Spatial {
        crs: Option<String>,
        edges: Option<i32>,
    },
    File,
}

const CONVERTED_DECIMAL: i32 = 5;

/// The old `ConvertedType`, by number. A time or timestamp that has only this is an instant.
const CONVERTED: [Annotation; 22] = {
    use Annotation::*;
    use TimeUnit::{Microsecond, Millisecond};
    const fn integer(bits: u8, signed: bool) -> Annotation {
        Integer { bits, signed }
    }
    [
        String,
        Map,
        MapKeyValue,
        List,
        Enum,
        Decimal { precision: 0, scale: 0 },
        Date,
        Time { utc: true, unit: Millisecond },
        Time { utc: true, unit: Microsecond },
        Timestamp { utc: true, unit: Millisecond },
        Timestamp { utc: true, unit: Microsecond },
        integer(8, false),
        integer(16, false),
        integer(32, false),
        integer(64, false),
        integer(8, true),
        integer(16, true),
        integer(32, true),
        integer(64, true),
        Json,
        Bson,
        Interval,
    ]
};

/// The members of `LogicalType` that have no parameters.
static BARE: [(u8, Annotation); 12] = {
    use Annotation::*;
    [
        (1, String),
        (2, Map),
        (3, List),
        (4, Enum),
        (6, Date),
        (11, Null),
        (12, Json),
        (13, Bson),
        (14, Uuid),
        (15, Float16),
        (16, Variant),
        (19, File),
    ]
};

const UNITS: [TimeUnit; 3] = [TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];

impl Annotation {
    /// Gives `None` for a logical type that is newer than this code.
    fn read(reader: &mut Reader) -> Parsed<Option<Self>> {
        let mut annotation = None;
        reader.fields(|reader, field| match field {
            (tag, STRUCT) => Self::read_member(reader, tag).map(|member| annotation = member),
            (_, kind) => reader.skip(kind),
        })?;
        Ok(annotation)
    }

    fn read_member(reader: &mut Reader, tag: i16) -> Parsed<Option<Self>> {
        let (mut numbers, mut flag, mut crs, mut unit) = ([0; 2], false, None, None);
        reader.fields(|reader, field| {
            match (tag, field) {
                (5 | 18, (id @ (1 | 2), I32)) => numbers[id as usize - 1] = reader.int()?,
                (10, (1, BYTE)) => numbers[0] = reader.byte()?.into(),
                (7 | 8, (1, TRUE)) | (10, (2, TRUE)) => flag = true,
                (7 | 8, (2, STRUCT)) => unit = UNITS.get((reader.union_tag()? as usize).wrapping_sub(1)).copied(),
                (17 | 18, (1, BINARY)) => crs = Some(reader.string()?),
                (_, (_, kind)) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(match tag {
            5 => Some(Self::Decimal { scale: numbers[0], precision: numbers[1] }),
            7 => unit.map(|unit| Self::Time { utc: flag, unit }),
            8 => unit.map(|unit| Self::Timestamp { utc: flag, unit }),
            10 => Some(Self::Integer { bits: numbers[0] as u8, signed: flag }),
            17 | 18 => Some(Self::Spatial { crs, edges: (tag == 18).then_some(numbers[1]) }),
            _ => BARE.iter().find(|(known, _)| i16::from(*known) == tag).map(|(_, bare)| bare.clone()),
        })
    }

    fn converted(&self) -> Option<i32> {
        let known = match *self {
            Self::Decimal { .. } => return Some(CONVERTED_DECIMAL),
            Self::Time { unit, .. } => &Self::Time { utc: true, unit },
            Self::Timestamp { unit, .. } => &Self::Timestamp { utc: true, unit },
            _ => self,
        };
        CONVERTED.iter().position(|held| held == known).map(|number| number as i32)
    }

    fn write_member(&self, union: &mut Writer) {
        let clock = |member: &mut Writer, utc: bool, unit: TimeUnit| {
            member.boolean(1, utc);
            member.union_tag(2, UNITS.iter().position(|&known| known == unit).map_or(0, |index| index as u8 + 1));
        };
        match *self {
            Self::Decimal { precision, scale } => union.structure(5, |member| {
                member.i32(1, scale);
                member.i32(2, precision);
            }),
            Self::Time { utc, unit } => union.structure(7, |member| clock(member, utc, unit)),
            Self::Timestamp { utc, unit } => union.structure(8, |member| clock(member, utc, unit)),
            Self::Integer { bits, signed } => union.structure(10, |member| {
                member.byte(1, bits);
                member.boolean(2, signed);
            }),
            Self::Variant => union.structure(16, |member| member.byte(1, 1)),
            Self::Spatial { ref crs, edges } => union.structure(17 + u8::from(edges.is_some()), |member| {
                member.binary(1, crs.as_deref().map(str::as_bytes));
                member.i32(2, edges);
            }),
            _ => BARE.iter().filter(|(_, bare)| bare == self).for_each(|&(tag, _)| union.structure(tag, |_| {})),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Element {
    pub name: String,
    /// `None` for a group.
    pub physical: Option<Physical>,
    pub repetition: Repetition,
    pub children: usize,
    pub annotation: Option<Annotation>,
    pub field_id: Option<i32>,
}

impl Element {
    pub fn read(reader: &mut Reader) -> Parsed<Self> {
        let mut element = Self::default();
        let (mut physical, mut width, mut converted, mut scale, mut precision) = (None, 0, None, 0, 0);
        reader.fields(|reader, field| {
            match field {
                (1, I32) => physical = Some(reader.int::<usize>()?),
                (2, I32) => width = reader.int::<i32>()?,
                (3, I32) => {
                    let all = [Repetition::Required, Repetition::Optional, Repetition::Repeated];
                    element.repetition = *required(all.get(reader.int::<usize>()?))?;
                }
                (4, BINARY) => element.name = reader.string()?,
                (5, I32) => element.children = reader.int()?,
                (6, I32) => converted = Some(reader.int::<i32>()?),
                (7, I32) => scale = reader.int()?,
                (8, I32) => precision = reader.int()?,
                (9, I32) => element.field_id = Some(reader.int()?),
                (10, STRUCT) => element.annotation = Annotation::read(reader)?,
                (_, kind) => reader.skip(kind)?,
            }
            Ok(())
        })?;
        element.physical = match physical.filter(|_| element.children == 0) {
            None => None,
            Some(7) if width > 0 => Some(Physical::Fixed(width as usize)),
            Some(number) => Some(*required(Physical::BY_NUMBER.get(number))?),
        };
        element.annotation = element.annotation.or_else(|| match converted? {
            CONVERTED_DECIMAL => Some(Annotation::Decimal { precision, scale }),
            number => CONVERTED.get(number as usize).cloned(),
        });
        Ok(element)
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.i32(1, self.physical.map(Physical::number));
        if let Some(Physical::Fixed(width)) = self.physical {
            writer.i32(2, width as i32);
        }
        writer.i32(3, self.repetition as i32);
        writer.binary(4, self.name.as_bytes());
        writer.i32(5, self.physical.is_none().then_some(self.children as i32));
        writer.i32(6, self.annotation.as_ref().and_then(Annotation::converted));
        if let Some(Annotation::Decimal { precision, scale }) = self.annotation {
            writer.i32(7, scale);
            writer.i32(8, precision);
        }
        writer.i32(9, self.field_id);
        match &self.annotation {
            None | Some(Annotation::Interval | Annotation::MapKeyValue) => {}
            Some(annotation) => writer.structure(10, |union| annotation.write_member(union)),
        }
    }
}
