//! Functions of dates, timestamps and intervals. A timestamp is a wall clock, in nanoseconds since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

use datafusion::logical_expr::lit;
use datafusion::scalar::ScalarValue;
use pilaster_scan::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, days_in_month};
use pilaster_scan::zone::Zone;
use pilaster_scan::{Error, Result, spell};
use pilaster_text::hive_values;

use super::date_format::{DAY_NAMES, Pattern, week_of_year, weekday};
use super::kernel::{Row, rowwise, textwise};
use super::{Call, Context, Function};
use crate::error::wrong;
use crate::typed::Typed;
use crate::types::Type;

pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const NANOS_PER_DAY: i128 = SECOND * SECONDS_PER_DAY as i128;
const USUAL_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";
/// About 270,000 years, which leaves every calculation room.
const MOST_DAYS: i64 = 100_000_000;

pub(super) const FUNCTIONS: &[Function] = &[
    ("current_timestamp", |call| call.count(0, 0).map(|()| now(call.context))),
    ("current_date", |call| call.count(0, 0).and_then(|()| call.context.cast(now(call.context), &Type::Date))),
    ("to_date", |mut call| Ok(call.take("d")?.remove(0))),
    ("year", |call| part_of_date(call, |days| civil_from_days(days).0)),
    ("quarter", |call| part_of_date(call, |days| civil_from_days(days).1.div_ceil(3).into())),
    ("month", |call| part_of_date(call, |days| civil_from_days(days).1.into())),
    ("day dayofmonth", |call| part_of_date(call, |days| civil_from_days(days).2.into())),
    ("dayofweek", |call| part_of_date(call, |days| weekday(days) + 1)),
    ("weekofyear", |call| part_of_date(call, |days| week_of_year(days, 1, 4).1)),
    ("hour minute second", part_of_clock),
    ("date_add", |mut call| {
        Ok(rowwise("date_add", call.take("di")?, Type::Date, |row| {
            day(row.integer(0)?.checked_add(row.integer(1)?)?)
        }))
    }),
    ("date_sub", |mut call| {
        Ok(rowwise("date_sub", call.take("di")?, Type::Date, |row| {
            day(row.integer(0)?.checked_sub(row.integer(1)?)?)
        }))
    }),
    ("datediff", |mut call| {
        Ok(rowwise("datediff", call.take("dd")?, Type::Int, |row| Some(row.integer(0)? - row.integer(1)?)))
    }),
    ("add_months", |call| {
        date_as_text(call, "di", |row| {
            let moved = add_months(row.integer(0)?, row.integer(1)?)?;
            Some(if row.integer(0).map(last_day) == row.integer(0) { last_day(moved) } else { moved })
        })
    }),
    ("last_day", |call| date_as_text(call, "d", |row| row.integer(0).map(last_day))),
    ("next_day", |call| {
        date_as_text(call, "ds", |row| {
            let (days, name) = (row.integer(0)?, row.text(1)?);
            let is_named = |own: &&str| [&own[..2], &own[..3], own].iter().any(|own| own.eq_ignore_ascii_case(name));
            Some(days + 1 + (DAY_NAMES.iter().position(is_named)? as i64 - weekday(days + 1)).rem_euclid(7))
        })
    }),
    ("trunc", |call| match call.arguments.first().is_some_and(|own| own.ty.is_number()) {
        true => truncate_number(call),
        false => date_as_text(call, "ds", |row| {
            let (year, month, _) = civil_from_days(row.integer(0)?);
            match row.text(1)? {
                "MM" | "MON" | "MONTH" => Some(days_from_civil(year, month, 1)),
                "Q" | "QUARTER" => Some(days_from_civil(year, (month - 1) / 3 * 3 + 1, 1)),
                "YY" | "YYYY" | "YEAR" => Some(days_from_civil(year, 1, 1)),
                _ => None,
            }
        }),
    }),
    ("months_between", |mut call| {
        call.count(2, 2)?;
        let moments =
            std::mem::take(&mut call.arguments).into_iter().map(|own| moment(&call, own)).collect::<Result<_>>()?;
        Ok(rowwise("months_between", moments, Type::Double, |row| Some(months_between(row.exact(0)?, row.exact(1)?))))
    }),
    ("date_format", |mut call| {
        let ([value, pattern], mut clock, mut known) =
            (call.exactly()?, call.context.clock.clone(), Pattern::default());
        Ok(textwise("date_format", vec![moment(&call, value)?, call.converted(pattern, 's')?], move |row| {
            let wall = row.exact(0)?;
            Some(
                row.require(known.of(row.text(1)?))?
                    .format(wall, ((wall - clock.instant(wall)) / SECOND) as i64)
                    .into(),
            )
        }))
    }),
    ("from_unixtime", |mut call| {
        let (mut clock, mut known) = (call.context.clock.clone(), Pattern::default());
        Ok(textwise("from_unixtime", call.take("i?s")?, move |row| {
            let instant = in_calendar(row.exact(0)? * SECOND)?;
            let (wall, pattern) = (clock.wall(instant), if row.len() > 1 { row.text(1)? } else { USUAL_PATTERN });
            Some(row.require(known.of(pattern))?.format(wall, ((wall - instant) / SECOND) as i64).into())
        }))
    }),
    ("unix_timestamp to_unix_timestamp", unix_timestamp),
    ("from_utc_timestamp to_utc_timestamp", between_zones),
];

/// The session's time zone, and when the statement started.
#[derive(Clone)]
pub(crate) struct Clock {
    zone: Zone,
    started: i128,
}

impl Clock {
    pub fn new(zone: &str) -> Result<Self> {
        let started =
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |own| own.as_millis() as i128 * (SECOND / 1000));
        Ok(Self { zone: Zone::named(zone)?.as_in_java(), started })
    }

    pub(super) fn wall(&mut self, instant: i128) -> i128 {
        instant + i128::from(self.zone.offset_at(seconds_and_nanos(instant).0)) * SECOND
    }

    /// As in Java, a time that comes twice is the later one, and one that is skipped has the offset before.
    pub(super) fn instant(&mut self, wall: i128) -> i128 {
        let seconds = seconds_and_nanos(wall).0;
        let [before, after] = [-SECONDS_PER_DAY, SECONDS_PER_DAY].map(|step| self.zone.offset_at(seconds + step));
        wall - i128::from(if self.zone.offset_at(seconds - after) == after { after } else { before }) * SECOND
    }
}

pub(crate) fn seconds_and_nanos(nanos: i128) -> (i64, u32) {
    match i64::try_from(nanos) {
        // Dividing 64 bits is several times quicker.
        Ok(narrow) => (narrow.div_euclid(SECOND as i64), narrow.rem_euclid(SECOND as i64) as u32),
        Err(_) => (nanos.div_euclid(SECOND) as i64, nanos.rem_euclid(SECOND) as u32),
    }
}

pub(super) fn in_calendar(nanos: i128) -> Option<i128> {
    Some(nanos).filter(|own| own.unsigned_abs() < MOST_DAYS as u128 * NANOS_PER_DAY as u128)
}

fn day(days: i64) -> Option<i64> {
    Some(days).filter(|own| (-MOST_DAYS..MOST_DAYS).contains(own))
}

fn now(context: &Context) -> Typed {
    let wall = context.clock.clone().wall(context.clock.started);
    Typed::new(lit(ScalarValue::Decimal128(Some(wall), 28, 9)), Type::Timestamp)
}

/// A timestamp. Text that has none may still start with a date.
fn moment(call: &Call, value: Typed) -> Result<Typed> {
    if !value.ty.is_text() {
        return call.converted(value, 't');
    }
    Ok(rowwise("as moment", vec![value], Type::Timestamp, |row| {
        hive_values::timestamp(row.text(0)?)
            .or_else(|| Some(i128::from(hive_values::leading_date(row.text(0)?)?) * NANOS_PER_DAY))
    }))
}

fn part_of_date(mut call: Call, part: fn(i64) -> i64) -> Result<Typed> {
    match (call.name, call.arguments.first().map(|own| &own.ty)) {
        ("year", Some(Type::Months)) => {
            Ok(rowwise("year", call.arguments, Type::Int, |row| Some(row.integer(0)? / 12)))
        }
        ("month", Some(Type::Months)) => {
            Ok(rowwise("month", call.arguments, Type::Int, |row| Some(row.integer(0)? % 12)))
        }
        ("day", Some(Type::Duration)) => {
            Ok(rowwise("day", call.arguments, Type::Int, |row| Some((row.exact(0)? / NANOS_PER_DAY) as i64)))
        }
        _ => Ok(rowwise(call.name, call.take("d")?, Type::Int, move |row| row.integer(0).map(part))),
    }
}

fn part_of_clock(mut call: Call) -> Result<Typed> {
    let ([value], (unit, count)) = (
        call.exactly()?,
        if call.name == "hour" { (3600, 24) } else { (if call.name == "minute" { 60 } else { 1 }, 60) },
    );
    if value.ty == Type::Duration {
        return Ok(rowwise(call.name, vec![value], Type::Int, move |row| {
            Some((row.exact(0)? / SECOND) as i64 / unit % count)
        }));
    }
    let value = if value.ty.is_text() { value } else { call.converted(value, 't')? };
    Ok(rowwise(call.name, vec![value], Type::Int, move |row| {
        // Text must have a clock, and may have nothing else.
        let of_text =
            |text: &str| hive_values::timestamp(text).or_else(|| hive_values::timestamp(&format!("1970-01-01 {text}")));
        let nanos = row.exact(0).or_else(|| row.text(0).filter(|text| text.contains(':')).and_then(of_text))?;
        Some(seconds_and_nanos(nanos).0.div_euclid(unit).rem_euclid(count))
    }))
}

/// Some of Hive's functions give their date as a string.
fn date_as_text(mut call: Call, signature: &str, days: fn(Row) -> Option<i64>) -> Result<Typed> {
    Ok(textwise(call.name, call.take(signature)?, move |row| {
        days(row).map(|days| spell::to_string(|out| spell::date(days, out)).into())
    }))
}

/// `floor(timestamp TO unit)`
pub(super) fn floor(mut call: Call) -> Result<Typed> {
    let [value, unit] = call.exactly()?;
    let unit = unit.constant_text().unwrap_or_default().to_lowercase();
    let (months, size) = match unit.as_str() {
        "year" => (Some(12), NANOS_PER_DAY),
        "quarter" => (Some(3), NANOS_PER_DAY),
        "month" => (Some(1), NANOS_PER_DAY),
        "week" => (None, 7 * NANOS_PER_DAY),
        "day" => (None, NANOS_PER_DAY),
        "hour" => (None, 3600 * SECOND),
        "minute" => (None, 60 * SECOND),
        "second" => (None, SECOND),
        _ => return wrong("`floor` takes a number, or a timestamp TO a unit such as HOUR"),
    };
    Ok(rowwise(&format!("floor to {unit}"), vec![call.converted(value, 't')?], Type::Timestamp, move |row| {
        const MONDAY: i128 = 4 * NANOS_PER_DAY;
        let floored = row.exact(0).map(|own| own - (own - MONDAY).rem_euclid(size))?;
        let (year, month, _) = civil_from_days((floored / NANOS_PER_DAY) as i64);
        Some(months.map_or(floored, |months| {
            i128::from(days_from_civil(year, (month - 1) / months * months + 1, 1)) * NANOS_PER_DAY
        }))
    }))
}

fn truncate_number(mut call: Call) -> Result<Typed> {
    call.count(1, 2)?;
    let (context, digits) =
        (call.context, call.arguments.get(1).map_or(Ok(0), |own| own.required_integer("the number of digits"))?);
    let value = call.arguments.swap_remove(0);
    let (ty, (precision, scale)) = (value.ty.clone(), value.ty.as_decimal().unwrap_or((38, 18)));
    let unit = 10_i128.checked_pow((i64::from(scale) - digits).clamp(0, 40) as u32);
    let exact = Type::Decimal(precision, scale);
    let cut = move |row: Row| row.exact(0).map(|own| unit.map_or(0, |unit| own / unit * unit));
    context.cast(rowwise(&format!("trunc({digits})"), vec![context.cast(value, &exact)?], exact, cut), &ty)
}

fn last_day(days: i64) -> i64 {
    let (year, month, _) = civil_from_days(days);
    days_from_civil(year, month, days_in_month(year, month))
}

fn add_months(days: i64, months: i64) -> Option<i64> {
    let (year, month, own_day) = civil_from_days(days);
    let total = year * 12 + i64::from(month - 1) + day(months)?;
    let (year, month) = (total.div_euclid(12), total.rem_euclid(12) as u32 + 1);
    day(days_from_civil(year, month, own_day.min(days_in_month(year, month))))
}

fn months_between(later: i128, earlier: i128) -> f64 {
    let parts = |nanos: i128| {
        let seconds = seconds_and_nanos(nanos).0;
        let days = seconds.div_euclid(SECONDS_PER_DAY);
        let (year, month, day) = civil_from_days(days);
        (
            year * 12 + i64::from(month),
            day,
            days == last_day(days),
            i64::from(day) * SECONDS_PER_DAY + seconds.rem_euclid(SECONDS_PER_DAY),
        )
    };
    let (a, b) = (parts(later), parts(earlier));
    let fraction = if a.1 == b.1 || a.2 && b.2 { 0.0 } else { (a.3 - b.3) as f64 / (31 * SECONDS_PER_DAY) as f64 };
    (((a.0 - b.0) as f64 + fraction) * 1e8).round() / 1e8
}

fn unix_timestamp(mut call: Call) -> Result<Typed> {
    call.count(0, 2)?;
    let (context, mut clock, mut known) = (call.context, call.context.clock.clone(), Pattern::default());
    match call.arguments.first() {
        None => context.cast(now(context), &Type::BigInt),
        Some(value) if value.ty.is_time() => {
            context.cast(context.cast(value.clone(), &Type::Timestamp)?, &Type::BigInt)
        }
        Some(_) => {
            Ok(rowwise("unix_timestamp", call.take("s?s")?, Type::BigInt, move |row| {
                let pattern = if row.len() > 1 { row.text(1)? } else { USUAL_PATTERN };
                let (wall, offset) = row.require(known.of(pattern))?.parse(row.text(0)?)?;
                Some(offset.map_or_else(
                    || seconds_and_nanos(clock.instant(i128::from(wall) * SECOND)).0,
                    |offset| wall - offset,
                ))
            }))
        }
    }
}

fn between_zones(mut call: Call) -> Result<Typed> {
    let ([value, zone], is_from_utc) = (call.exactly()?, call.name == "from_utc_timestamp");
    let mut known: Option<(String, Clock)> = None;
    let arguments = vec![call.context.cast(value, &Type::Timestamp)?, call.converted(zone, 's')?];
    Ok(rowwise(call.name, arguments, Type::Timestamp, move |row| {
        let (nanos, name) = (row.exact(0)?, row.text(1)?);
        if known.as_ref().is_none_or(|(held, _)| held != name) {
            known = Some((name.to_owned(), row.require(Clock::new(name))?));
        }
        known.as_mut().map(|(_, clock)| if is_from_utc { clock.wall(nanos) } else { clock.instant(nanos) })
    }))
}

/// `INTERVAL value unit`.
pub(crate) fn interval(context: &Context, value: Typed, unit: &str) -> Result<Typed> {
    const DAY: i128 = NANOS_PER_DAY;
    let (ty, sizes): (Type, &'static [i128]) = match unit {
        "year" => (Type::Months, &[12]),
        "month" => (Type::Months, &[1]),
        "year to month" => (Type::Months, &[12, 1]),
        "day" => (Type::Duration, &[DAY]),
        "hour" => (Type::Duration, &[3600 * SECOND]),
        "minute" => (Type::Duration, &[60 * SECOND]),
        "second" => (Type::Duration, &[SECOND]),
        "day to second" => (Type::Duration, &[DAY, 3600 * SECOND, 60 * SECOND, SECOND]),
        _ => return Err(Error::unsupported(format!("an interval in `{unit}` is not supported"))),
    };
    let name = unit.to_owned();
    let amount = move |row: Row| {
        let text = row.text(0)?.trim();
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let parts: Vec<&str> = digits.split(['-', ' ', ':']).collect();
        let part = |(text, &size): (&&str, &i128)| match size {
            SECOND => in_calendar(hive_values::decimal(text, 9)?),
            _ => Some(i128::from(text.parse::<i32>().ok()?) * size),
        };
        let total = parts.iter().zip(sizes).map(part).sum::<Option<i128>>().filter(|_| parts.len() == sizes.len());
        row.require(
            total.map_or_else(|| wrong(format!("`{text}` is not an interval in {name}")), |total| Ok(sign * total)),
        )
    };
    let text = vec![context.convert(value, &Type::String)?];
    Ok(match ty {
        Type::Months => {
            rowwise(unit, text, ty, move |row| amount(row).and_then(|own| i32::try_from(own).ok()).map(i64::from))
        }
        _ => rowwise(unit, text, ty, amount),
    })
}

/// `+` and `-` where a side is a date, a timestamp or an interval.
pub(super) fn arithmetic(call: &Call, left: Typed, right: Typed) -> Result<Typed> {
    let (name, sign) = (call.name, if call.name == "-" { -1 } else { 1 });
    let (left, right) = if sign == 1 && !right.ty.is_interval() { (right, left) } else { (left, right) };
    let is_moment = |own: &Type| own.is_time() || own.is_text();
    let sum = move |row: Row| in_calendar(row.exact(0)? + i128::from(sign) * row.exact(1)?);
    Ok(match (left.ty.clone(), right.ty.clone()) {
        (Type::Void, other) | (other, Type::Void) => Typed::null(other)?,
        (Type::Months, Type::Months) => {
            rowwise(name, vec![left, right], Type::Months, move |row| sum(row).map(|own| own as i64))
        }
        (Type::Duration, Type::Duration) => rowwise(name, vec![left, right], Type::Duration, sum),
        (Type::Date, Type::Months) => {
            rowwise(name, vec![left, right], Type::Date, move |row| add_months(row.integer(0)?, sign * row.integer(1)?))
        }
        (own, Type::Months) if is_moment(&own) => {
            rowwise(name, vec![call.converted(left, 't')?, right], Type::Timestamp, move |row| {
                let days = add_months(row.exact(0)?.div_euclid(NANOS_PER_DAY) as i64, sign * row.integer(1)?)?;
                Some(i128::from(days) * NANOS_PER_DAY + row.exact(0)?.rem_euclid(NANOS_PER_DAY))
            })
        }
        (own, Type::Duration) if is_moment(&own) => {
            rowwise(name, vec![call.converted(left, 't')?, right], Type::Timestamp, sum)
        }
        (a, b) if sign == -1 && a.is_time() && b.is_time() => {
            rowwise(name, vec![call.converted(left, 't')?, call.converted(right, 't')?], Type::Duration, sum)
        }
        (a, b) => {
            return call
                .mismatch::<Typed>(&[&a, &b])
                .map_err(|error| error.with_help("use date_add, datediff or INTERVAL"));
        }
    })
}
