//! Boolean, integer, date and floating-point columns.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_buffer::BooleanBuffer;
use pilaster_encoding::orc::hash;
use pilaster_encoding::simd::vectorized;
use pilaster_scan::calendar::{Calendar, missing_from_hybrid, proleptic_to_hybrid};
use pilaster_scan::{Error, Result};

use super::column::{Group, Values, extend_valid};
use super::statistics::{Bounds, Summary};
use super::stream::{BitStream, Content, IntegerStream, PlainStream};
use crate::proto::{StreamKind, TypeKind};

pub(super) fn booleans(out: &mut Values, groups: &[Group]) {
    let mut stream = BitStream::new();
    for group in groups {
        stream.next_group();
        let (mut trues, mut count) = (0, 0);
        for array in group.arrays.iter().map(|array| array.as_boolean()) {
            let bits = match array.nulls() {
                Some(nulls) => nulls.valid_indices().map(|row| array.value(row)).collect::<BooleanBuffer>(),
                None => array.values().clone(),
            };
            (trues, count) = (trues + bits.count_set_bits(), count + bits.len());
            stream.push(&bits);
        }
        let seen = [(0, trues < count), (1, trues > 0)].into_iter().filter(|(_, seen)| *seen);
        out.end_group(Summary::Booleans { trues: trues as u64 }, || {
            seen.map(|(value, _)| hash::integer(value)).collect()
        });
    }
    out.streams.push(stream.finish(StreamKind::Data));
}

/// The bounds and the sum.
pub fn summarize(values: &[i64]) -> (Bounds<i64>, i128) {
    let start = (i64::MAX, i64::MIN, 0_i64);
    let (min, max, wrapped) = vectorized(
        #[inline(always)]
        || {
            values
                .iter()
                .fold(start, |(min, max, sum), &value| (min.min(value), max.max(value), sum.wrapping_add(value)))
        },
    );
    let cannot_wrap = [min, max].iter().all(|bound| bound.checked_mul(values.len() as i64).is_some());
    let sum = if cannot_wrap { wrapped.into() } else { values.iter().map(|&value| i128::from(value)).sum() };
    ((!values.is_empty()).then_some((min, max)), sum)
}

fn gather<T: ArrowPrimitiveType, N: From<T::Native>>(group: &Group, values: &mut Vec<N>) {
    values.clear();
    for array in &group.arrays {
        vectorized(
            #[inline(always)]
            || extend_valid(values, array, array.as_primitive::<T>().values(), |&value| value.into()),
        );
    }
}

pub(super) fn integers(out: &mut Values, groups: &[Group]) -> Result<()> {
    let (kind, settings) = (out.column.kind, out.context.settings);
    let (mut runs, mut bytes) =
        (IntegerStream::new(StreamKind::Data, true, settings), PlainStream::new(StreamKind::Data, Content::Numbers));
    let mut values: Vec<i64> = Vec::new();
    for group in groups {
        match kind {
            TypeKind::Byte => gather::<Int8Type, _>(group, &mut values),
            TypeKind::Short => gather::<Int16Type, _>(group, &mut values),
            TypeKind::Int => gather::<Int32Type, _>(group, &mut values),
            TypeKind::Date => gather::<Date32Type, _>(group, &mut values),
            _ => gather::<Int64Type, _>(group, &mut values),
        }
        if kind == TypeKind::Date && settings.calendar() == Calendar::Hybrid {
            for (index, day) in values.iter_mut().enumerate() {
                let hybrid = proleptic_to_hybrid(*day).ok_or_else(missing_from_hybrid).and_then(|day| {
                    i32::try_from(day)
                        .map_err(|_| Error::bad_value("the date is too early for the calendar of older Hive"))
                });
                *day = hybrid.map_err(|error| group.at_value(error, index))?.into();
            }
        }
        match kind {
            TypeKind::Byte => bytes.push_byte_runs(&values.iter().map(|&value| value as u8).collect::<Vec<_>>()),
            _ => runs.push_group(&values),
        }
        let (bounds, sum) = summarize(&values);
        let summary =
            if kind == TypeKind::Date { Summary::Dates { bounds } } else { Summary::Integers { bounds, sum } };
        out.end_group(summary, || values.iter().map(|&value| hash::integer(value)).collect());
    }
    out.streams.push(if kind == TypeKind::Byte { bytes } else { runs.finish() });
    Ok(())
}

pub(super) fn floats(out: &mut Values, groups: &[Group]) {
    let (mut stream, mut singles, mut doubles) =
        (PlainStream::new(StreamKind::Data, Content::Numbers), Vec::<f32>::new(), Vec::<f64>::new());
    for group in groups {
        if out.column.kind == TypeKind::Float {
            gather::<Float32Type, _>(group, &mut singles);
            stream.next_group().extend(singles.iter().flat_map(|value| value.to_le_bytes()));
            gather::<Float32Type, _>(group, &mut doubles);
        } else {
            gather::<Float64Type, _>(group, &mut doubles);
            stream.next_group().extend(doubles.iter().flat_map(|value| value.to_le_bytes()));
        }
        out.end_group(summarize_floats(&doubles), || float_hashes(&doubles));
    }
    out.streams.push(stream);
}

fn summarize_floats(values: &[f64]) -> Summary {
    const LANES: usize = 8;
    let (mut least, mut greatest, mut sums) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES], [0.0; LANES]);
    let mut take = |values: &[f64]| {
        for (lane, &value) in values.iter().enumerate() {
            least[lane] = if value < least[lane] { value } else { least[lane] };
            greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
            sums[lane] += value;
        }
    };
    let (whole, rest) = values.as_chunks::<LANES>();
    whole.iter().for_each(|lanes| take(lanes));
    take(rest);
    let (min, max) =
        (least.into_iter().fold(f64::INFINITY, f64::min), greatest.into_iter().fold(f64::NEG_INFINITY, f64::max));
    Summary::Doubles { bounds: (min <= max).then_some((min, max)), sum: sums.iter().sum() }
}

/// Java hashes one NaN for all, and a reader may probe with either zero.
fn float_hashes(values: &[f64]) -> Vec<u64> {
    let zeros = [0.0, -0.0].into_iter().filter(|_| values.contains(&0.0));
    let canonical = values.iter().map(|&value| if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value });
    canonical.chain(zeros).map(|value| hash::integer(value.to_bits() as i64)).collect()
}
