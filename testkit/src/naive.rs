//! Random conditions drawn from a table's values, each with its truth in every row, worked out the plain way.

use std::cmp::Ordering;

use arrow_cast::display::array_value_to_string;
use bigdecimal::BigDecimal;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use pilaster_scan::layout::{TimestampValues, nanos_per_tick};
use pilaster_scan::spell;
use pilaster_scan::types::TextLimit;

use crate::random::Dice;

#[derive(Debug, Clone, PartialEq)]
enum Value {
    Boolean(bool),
    Exact(BigDecimal),
    Float(f64),
    Text(String),
    Binary(Vec<u8>),
    /// Nanoseconds since 1970.
    Moment(i128),
    Clock(i128),
    Unordered,
}

const DAY: i128 = 86_400_000_000_000;

impl Value {
    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Exact(a), Self::Exact(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Binary(a), Self::Binary(b)) => a.cmp(b),
            (Self::Moment(a), Self::Moment(b)) | (Self::Clock(a), Self::Clock(b)) => a.cmp(b),
            _ => panic!("{self:?} and {other:?} have no order"),
        }
    }

    fn spelled(&self) -> Option<String> {
        let split = |nanos: i128| (nanos.div_euclid(1_000_000_000) as i64, nanos.rem_euclid(1_000_000_000) as u32);
        Some(match self {
            Self::Boolean(value) => value.to_string(),
            Self::Exact(value) => value.to_string(),
            Self::Float(value) if value.is_finite() => format!("{value:e}"),
            Self::Float(value) => format!("'{value}'"),
            Self::Text(text) => quoted(text),
            Self::Binary(bytes) => format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
            &Self::Moment(nanos) if (-719_162 * DAY..2_932_897 * DAY).contains(&nanos) => {
                format!("'{}'", spell::to_string(|out| spell::timestamp(split(nanos).0, split(nanos).1, out)))
            }
            &Self::Clock(nanos) if (0..DAY).contains(&nanos) => {
                format!("'{}'", spell::to_string(|out| spell::clock(split(nanos).0 as u64, split(nanos).1, out)))
            }
            _ => return None,
        })
    }

    /// Something close by, which the column's type may not hold.
    fn nudged(&self, dice: &mut Dice) -> Self {
        let sign = [-1, 1][dice.below(2)];
        match self {
            Self::Exact(value) => Self::Exact(value + BigDecimal::new(sign.into(), [0, 1, 45, -90][dice.below(4)])),
            Self::Float(_) => Self::Float([0.0, -0.0, 1.0, f64::NAN, f64::NEG_INFINITY][dice.below(5)]),
            Self::Text(text) => Self::Text(text.chars().take(dice.below(5)).chain(['~']).collect()),
            Self::Binary(bytes) => Self::Binary(bytes[..bytes.len() / 2].to_vec()),
            Self::Moment(nanos) => Self::Moment(nanos + i128::from(sign) * [1, 999_999, DAY][dice.below(3)]),
            other => other.clone(),
        }
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

fn values(array: &ArrayRef, field: &Field) -> Vec<Value> {
    use DataType::*;
    let rows = 0..array.len();
    let integers = || arrow_cast::cast(array, &Int64).unwrap().as_primitive::<Int64Type>().values().to_vec();
    match field.data_type() {
        Boolean => array.as_boolean().values().iter().map(Value::Boolean).collect(),
        own if own.is_floating() => {
            let doubles = arrow_cast::cast(array, &Float64).unwrap();
            doubles.as_primitive::<Float64Type>().values().iter().copied().map(Value::Float).collect()
        }
        own if own.is_numeric() => rows
            .map(|row| Value::Exact(array_value_to_string(array, row).unwrap().parse().unwrap_or_default()))
            .collect(),
        Utf8 => {
            let padding: &[char] = if matches!(TextLimit::of(field), Some(TextLimit::Char(_))) { &[' '] } else { &[] };
            rows.map(|row| Value::Text(array.as_string::<i32>().value(row).trim_end_matches(padding).into())).collect()
        }
        Binary => rows.map(|row| Value::Binary(array.as_binary::<i32>().value(row).into())).collect(),
        FixedSizeBinary(_) => rows.map(|row| Value::Binary(array.as_fixed_size_binary().value(row).into())).collect(),
        Date32 => integers().into_iter().map(|days| Value::Moment(i128::from(days) * DAY)).collect(),
        Timestamp(..) => {
            let parts = rows.map(|row| TimestampValues::of(array).unwrap().get(row));
            parts
                .map(|(seconds, nanos)| Value::Moment(i128::from(seconds) * 1_000_000_000 + i128::from(nanos)))
                .collect()
        }
        Time32(unit) | Time64(unit) | Duration(unit) => integers()
            .into_iter()
            .map(|ticks| Value::Clock(i128::from(ticks) * i128::from(nanos_per_tick(*unit))))
            .collect(),
        _ => vec![Value::Unordered; array.len()],
    }
}

struct Column {
    name: String,
    data_type: DataType,
    cells: Vec<Option<Value>>,
}

/// A condition, and in each row whether it is true, false or unknown.
pub struct Drawn {
    pub text: String,
    pub truth: Vec<Option<bool>>,
}

pub struct Table {
    columns: Vec<Column>,
}

impl Table {
    /// `schema` has the logical types of `batch`.
    pub fn new(schema: &Schema, batch: &RecordBatch) -> Self {
        let mut table = Self { columns: Vec::new() };
        table.add("", schema.fields(), batch.columns(), &vec![true; batch.num_rows()]);
        table
    }

    fn add(&mut self, prefix: &str, fields: &arrow_schema::Fields, arrays: &[ArrayRef], outer: &[bool]) {
        for (position, (field, array)) in fields.iter().zip(arrays).enumerate() {
            // A repeated name stands for its first column.
            if fields.find(field.name()).unwrap().0 != position {
                continue;
            }
            let (name, nulls) = (format!("{prefix}`{}`", field.name().replace('`', "``")), array.logical_nulls());
            let is_valid = |row: usize| outer[row] && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            let valid: Vec<bool> = (0..array.len()).map(is_valid).collect();
            if let DataType::Struct(fields) = field.data_type() {
                self.add(&format!("{name}."), fields, array.as_struct().columns(), &valid);
            }
            let cells = values(array, field).into_iter().zip(valid).map(|(value, valid)| valid.then_some(value));
            self.columns.push(Column { name, data_type: field.data_type().clone(), cells: cells.collect() });
        }
    }

    pub fn draw(&self, dice: &mut Dice, depth: usize) -> Drawn {
        let choice = if depth == 0 { 0 } else { dice.below(8) };
        if choice < 3 {
            return self.draw_test(dice);
        }
        let a = self.draw(dice, depth - 1);
        if choice == 3 {
            return Drawn { text: format!("NOT ({})", a.text), truth: a.truth.iter().map(|t| t.map(|t| !t)).collect() };
        }
        if choice == 7 {
            let wanted = dice.below(2) == 0;
            let truth = a.truth.iter().map(|truth| Some(*truth != Some(wanted))).collect();
            return Drawn { text: format!("({}) IS NOT {wanted}", a.text), truth };
        }
        joined(a, self.draw(dice, depth - 1), choice == 4)
    }

    fn draw_test(&self, dice: &mut Dice) -> Drawn {
        let Column { name, data_type, cells } = &self.columns[dice.below(self.columns.len())];
        let known: Vec<&Value> = cells.iter().flatten().collect();
        let literal = |dice: &mut Dice| {
            let value = known.get(dice.below(known.len().max(1))).filter(|_| dice.below(12) > 0);
            let value = value.map(|value| if dice.below(3) == 0 { value.nudged(dice) } else { (*value).clone() });
            let spelled = value.as_ref().and_then(Value::spelled);
            spelled.map_or(("NULL".to_owned(), None), |text| (text, value))
        };
        let compare = |operator: &str, (text, value): &(String, Option<Value>)| Drawn {
            text: format!("{name} {operator} {text}"),
            truth: cells.iter().map(|cell| holds(cell, operator, value)).collect(),
        };
        let operator = ["=", "=", "=", "<=>", "<>", "<", "<=", ">", ">="][dice.below(9)];
        match (dice.below(10), literal(dice)) {
            (0, _) => {
                Drawn { text: format!("{name} IS NULL"), truth: cells.iter().map(|c| Some(c.is_none())).collect() }
            }
            (1, low) => {
                let high = literal(dice);
                let text = format!("{name} BETWEEN {} AND {}", low.0, high.0);
                Drawn { text, ..joined(compare(">=", &low), compare("<=", &high), false) }
            }
            (2, _) => {
                let list: Vec<_> = (0..[2, 30][dice.below(2)]).map(|_| literal(dice)).collect();
                let texts: Vec<&str> = list.iter().map(|(text, _)| text.as_str()).collect();
                let any = list.iter().map(|item| compare("=", item)).reduce(|a, b| joined(a, b, true)).unwrap();
                Drawn { text: format!("{name} IN ({})", texts.join(", ")), ..any }
            }
            (3 | 4, (_, Some(Value::Text(text)))) => {
                let piece: String = text.chars().skip(dice.below(2)).take(4).filter(|c| !r"%_\".contains(*c)).collect();
                let (before, after) = (["", "%"][dice.below(2)], ["", "%"][dice.below(2)]);
                let matches = |text: &str| match (before, after) {
                    ("", "") => text == piece,
                    ("", _) => text.starts_with(&piece),
                    (_, "") => text.ends_with(&piece),
                    _ => text.contains(&piece),
                };
                let test = |cell: &Value| matches!(cell, Value::Text(text) if matches(text));
                let text = format!("{name} LIKE {}", quoted(&format!("{before}{piece}{after}")));
                Drawn { text, truth: cells.iter().map(|cell| cell.as_ref().map(test)).collect() }
            }
            (5, (_, Some(_))) => {
                let alike: Vec<&Column> = self.columns.iter().filter(|other| other.data_type == *data_type).collect();
                let other = alike[dice.below(alike.len())];
                let truth = cells.iter().zip(&other.cells).map(|(a, b)| holds(a, operator, b)).collect();
                Drawn { text: format!("{name} {operator} {}", other.name), truth }
            }
            (_, literal) => compare(operator, &literal),
        }
    }
}

fn holds(a: &Option<Value>, operator: &str, b: &Option<Value>) -> Option<bool> {
    let (Some(a), Some(b)) = (a, b) else { return (operator == "<=>").then_some(a.is_none() && b.is_none()) };
    let order = a.order(b);
    Some(match operator {
        "=" | "<=>" => order.is_eq(),
        "<>" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    })
}

/// `OR` if `either`, else `AND`.
fn joined(a: Drawn, b: Drawn, either: bool) -> Drawn {
    let join = |(a, b): (&Option<bool>, &Option<bool>)| match [*a, *b].contains(&Some(either)) {
        true => Some(either),
        false => a.and(*b),
    };
    let text = format!("({}) {} ({})", a.text, if either { "OR" } else { "AND" }, b.text);
    Drawn { text, truth: a.truth.iter().zip(&b.truth).map(join).collect() }
}
