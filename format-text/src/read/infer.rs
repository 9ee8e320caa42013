//! Finds the narrowest type that loses nothing of the cells it has seen.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use pilaster_encoding::text::Span;
use pilaster_scan::limits;
use pilaster_scan::types::{MAX_DEPTH, list_of};

use super::json::{self, Container};
use super::losses::shown;
use crate::value::number::{self, EXACT_IN_DOUBLE, Number, is_infinity_or_nan};
use crate::value::time::{Moment, QuickCalendar};
use crate::value::{Cause, Spelling, is_usual_null};

/// An inner JSON object with more keys than this is a map, and is kept as text.
const MOST_MEMBERS: usize = 500;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    #[default]
    Nothing,
    Boolean,
    Number,
    Date,
    WallClock,
    Instant,
    Text,
}

/// What the cells of a column without parts have been.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub kind: Kind,
    whole_digits: i64,
    scale: i64,
    beyond_bigint: bool,
    beyond_double: bool,
    beyond_decimal: bool,
    has_nanoseconds: bool,
    /// CSV had a value with no quotes, and had `""`. Only a string holds both.
    pub has_bare: bool,
    pub has_quoted_empty: bool,
    /// A cell that keeps the column a string, but would not with the right option.
    doubt: Option<(Vec<u8>, Cause)>,
}

impl Profile {
    fn widen(&mut self, kind: Kind) {
        self.kind = match (self.kind.min(kind), self.kind.max(kind)) {
            (Kind::Nothing, other) => other,
            (Kind::Date, Kind::WallClock) => Kind::WallClock,
            (one, other) if one == other => one,
            _ => Kind::Text,
        };
    }

    pub fn observe(&mut self, cell: &[u8], spelling: &Spelling) {
        let cell = spelling.trimmed(cell);
        if self.kind == Kind::Text || cell.is_empty() {
            return;
        }
        let is_plain_integer =
            cell.len() <= 15 && (cell[0] != b'0' || cell.len() == 1) && cell.iter().all(u8::is_ascii_digit);
        let kind = if is_plain_integer {
            self.whole_digits = self.whole_digits.max(cell.len() as i64);
            Ok(Kind::Number)
        } else if cell.try_into().is_ok_and(|date| QuickCalendar::get().days(date).is_some()) {
            Ok(Kind::Date)
        } else if cell.try_into().is_ok_and(|stamp| QuickCalendar::get().seconds(stamp).is_some()) {
            Ok(Kind::WallClock)
        } else {
            self.classify(cell, spelling)
        };
        match kind {
            Ok(kind) => self.widen(kind),
            Err(Cause::Unreadable) if !is_usual_null(cell) => self.kind = Kind::Text,
            Err(cause) => {
                self.doubt.get_or_insert_with(|| (cell.to_vec(), cause));
                match cause {
                    Cause::AmbiguousDate => self.widen(Kind::Date),
                    Cause::AmbiguousComma => self.widen(Kind::Number),
                    _ => {}
                }
            }
        }
    }

    fn classify(&mut self, cell: &[u8], spelling: &Spelling) -> Result<Kind, Cause> {
        if spelling.point() == Some(b'.') && self.observe_number(cell) {
            return Ok(Kind::Number);
        }
        match number::plain(cell, spelling) {
            Ok(text) if self.observe_number(&text) => return Ok(Kind::Number),
            Err(Cause::AmbiguousComma) => return Err(Cause::AmbiguousComma),
            _ if spelling.boolean(cell).is_some() => return Ok(Kind::Boolean),
            _ => {}
        }
        let moment = Moment::parse(cell, spelling)?;
        self.has_nanoseconds |= moment.nanos % 1000 != 0;
        Ok(match moment {
            Moment { too_precise: true, .. } => Kind::Text,
            Moment { offset: Some(_), .. } => Kind::Instant,
            Moment { has_clock: true, .. } => Kind::WallClock,
            _ => Kind::Date,
        })
    }

    fn observe_number(&mut self, text: &[u8]) -> bool {
        let Some(number) = Number::split(text).filter(|number| !number.may_be_code()) else {
            let is_float = is_infinity_or_nan(text);
            (self.beyond_bigint, self.beyond_decimal) = (self.beyond_bigint | is_float, self.beyond_decimal | is_float);
            return is_float;
        };
        self.whole_digits = self.whole_digits.max(number.whole_digits());
        self.scale = self.scale.max(number.scale());
        if number.is_integer() {
            let value = number.scaled(0, false).map_or(i128::MAX, |(value, _)| value);
            self.beyond_bigint |= i64::try_from(value).is_err();
            self.beyond_double |= value.unsigned_abs() > EXACT_IN_DOUBLE.into();
        } else {
            self.beyond_bigint = true;
            self.beyond_double |=
                !number.is_short() && !fast_float2::parse(text).is_ok_and(|double| number.survives_as(double));
        }
        true
    }

    pub fn data_type(&self) -> DataType {
        let unit = if self.has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        match self.kind {
            _ if self.doubt.is_some() || self.has_bare && self.has_quoted_empty => DataType::Utf8,
            Kind::Boolean => DataType::Boolean,
            Kind::Number if !self.beyond_bigint => DataType::Int64,
            Kind::Number if !self.beyond_double => DataType::Float64,
            Kind::Number if !self.beyond_decimal && self.whole_digits + self.scale <= 38 => {
                DataType::Decimal128(38, self.scale as i8)
            }
            Kind::Date => DataType::Date32,
            Kind::WallClock => DataType::Timestamp(unit, None),
            Kind::Instant => DataType::Timestamp(unit, Some("UTC".into())),
            Kind::Nothing | Kind::Number | Kind::Text => DataType::Utf8,
        }
    }

    /// Why a column that looks typed is a string.
    fn note(&self) -> Option<String> {
        let (cell, cause) = self.doubt.as_ref().filter(|_| !matches!(self.kind, Kind::Nothing | Kind::Text))?;
        let reason = match cause {
            Cause::AmbiguousDate => "is ambiguous; give --date-order day-first or --date-order month-first".into(),
            Cause::AmbiguousComma => "is ambiguous; give --decimal-comma or --decimal-point".into(),
            _ => format!("is among its values; give --null '{}' if that means NULL", String::from_utf8_lossy(cell)),
        };
        Some(format!("{} {reason}", shown(cell)))
    }
}

/// What the values of a column have been. Only JSON has any but scalars.
#[derive(Debug, Clone)]
pub enum Shape {
    Scalar(Profile),
    List(Box<Shape>),
    Object(Members),
}

impl Default for Shape {
    fn default() -> Self {
        Self::Scalar(Profile::default())
    }
}

/// Named shapes in order of first appearance.
#[derive(Debug, Clone, Default)]
pub struct Members {
    pub shapes: Vec<(String, Shape)>,
    positions: HashMap<Vec<u8>, usize>,
}

impl Shape {
    /// Whether it has had only NULLs.
    pub fn is_unseen(&self) -> bool {
        matches!(self, Self::Scalar(Profile { kind: Kind::Nothing, doubt: None, .. }))
    }

    fn text() -> Self {
        Self::Scalar(Profile { kind: Kind::Text, ..Profile::default() })
    }

    fn observe_json(&mut self, text: &[u8], value: Span, spelling: &Spelling, depth: usize) {
        let Some(&first) = value.of(text).first() else { return };
        if matches!(self, Self::Scalar(Profile { kind: Kind::Nothing, .. })) && depth < MAX_DEPTH / 2 {
            match first {
                b'[' => *self = Self::List(Box::default()),
                b'{' => *self = Self::Object(Members::default()),
                _ => {}
            }
        }
        match (&mut *self, first) {
            (Self::List(item), b'[') => {
                let mut items = Vec::new();
                let _ = json::split(text, value, Container::Array, &mut items);
                items.into_iter().for_each(|value| item.observe_json(text, value, spelling, depth + 1));
            }
            (Self::Object(members), b'{') => {
                members.observe_json(text, value, spelling, depth + 1);
                if members.shapes.len() > MOST_MEMBERS {
                    *self = Self::text();
                }
            }
            (Self::Scalar(profile), b'"') if profile.kind != Kind::Text => {
                let string = json::string(value.of(text)).unwrap_or_default();
                let mut alone = Profile::default();
                alone.observe(&string, spelling);
                let is_typed =
                    matches!(alone.kind, Kind::Date | Kind::WallClock | Kind::Instant) || is_infinity_or_nan(&string);
                if is_typed { profile.observe(&string, spelling) } else { *self = Self::text() }
            }
            (Self::Scalar(profile), _) if !matches!(first, b'[' | b'{') => profile.observe(value.of(text), spelling),
            _ => *self = Self::text(),
        }
    }

    fn data_type(&self, unseen: &DataType) -> DataType {
        match self {
            _ if self.is_unseen() => unseen.clone(),
            Self::Scalar(profile) => profile.data_type(),
            Self::List(item) => list_of(Field::new("", item.data_type(unseen), true)),
            Self::Object(members) if members.shapes.is_empty() => unseen.clone(),
            Self::Object(members) => DataType::Struct(members.fields(unseen)),
        }
    }
}

impl Members {
    pub fn named(names: Vec<String>) -> Self {
        Self { shapes: names.into_iter().map(|name| (name, Shape::default())).collect(), positions: HashMap::new() }
    }

    /// Anything but a valid object is passed over, for the scan to report.
    pub fn observe_json(&mut self, text: &[u8], object: Span, spelling: &Spelling, depth: usize) {
        let mut parts = Vec::new();
        let _ = json::split(text, object, Container::Object, &mut parts);
        for [key, value] in parts.as_chunks().0 {
            let Some(name) = json::string(key.of(text)) else { continue };
            let known = self.positions.get(&*name).copied();
            // One more than the limit is enough to be refused.
            if known.is_none() && self.shapes.len() > limits::COLUMNS.most {
                return;
            }
            let position = known.unwrap_or_else(|| {
                self.shapes.push((String::from_utf8_lossy(&name).into_owned(), Shape::default()));
                self.positions.insert(name.into_owned(), self.shapes.len() - 1);
                self.shapes.len() - 1
            });
            self.shapes[position].1.observe_json(text, *value, spelling, depth);
        }
    }

    /// `unseen` is the type of whatever has had no value.
    pub fn fields(&self, unseen: &DataType) -> Fields {
        self.shapes.iter().map(|(name, shape)| Field::new(name, shape.data_type(unseen), true)).collect()
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.shapes.iter().filter_map(|(name, shape)| match shape {
            Shape::Scalar(profile) => Some(format!("column `{name}` is read as string because {}", profile.note()?)),
            _ => None,
        })
    }
}
