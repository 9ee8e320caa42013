//! Tests the keys of fixed-width values, 64 at a time.

use std::sync::OnceLock;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;
use pilaster_encoding::simd::{mask, vectorized};

use super::Key;
use super::ranges::Ranges;

pub(super) const NAN_KEY: i64 = f64::INFINITY.to_bits() as i64 + 1;

#[inline(always)]
pub(super) fn float_key(value: f64) -> i64 {
    let size = (value.abs().to_bits() as i64).min(NAN_KEY);
    if value < 0.0 { -size } else { size }
}

/// The keys of an array, in the narrowest of four widths.
pub(crate) enum Wholes {
    Of32(ScalarBuffer<i32>),
    Of64(ScalarBuffer<i64>),
    Of128(ScalarBuffer<i128>),
    Of256(ScalarBuffer<i256>),
}

fn mapped<T: ArrowPrimitiveType, K: ArrowNativeType>(
    array: &dyn Array,
    key: impl Fn(T::Native) -> K,
) -> ScalarBuffer<K> {
    let values: &[T::Native] = array.as_primitive::<T>().values();
    vectorized(
        #[inline(always)]
        || values.iter().map(|&value| key(value)).collect::<Vec<_>>().into(),
    )
}

impl Wholes {
    pub fn of(array: &dyn Array) -> Option<Self> {
        use DataType::*;
        fn stored<K: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<K> {
            let data = array.to_data();
            ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
        }
        Some(match array.data_type() {
            Boolean => Self::Of32(array.as_boolean().values().iter().map(i32::from).collect()),
            Int8 => Self::Of32(mapped::<Int8Type, _>(array, i32::from)),
            Int16 => Self::Of32(mapped::<Int16Type, _>(array, i32::from)),
            UInt8 => Self::Of32(mapped::<UInt8Type, _>(array, i32::from)),
            UInt16 => Self::Of32(mapped::<UInt16Type, _>(array, i32::from)),
            UInt32 => Self::Of64(mapped::<UInt32Type, _>(array, i64::from)),
            UInt64 => Self::Of128(mapped::<UInt64Type, _>(array, i128::from)),
            Float16 => Self::Of64(mapped::<Float16Type, _>(array, |value| float_key(value.into()))),
            Float32 => Self::Of64(mapped::<Float32Type, _>(array, |value| float_key(value.into()))),
            Float64 => Self::Of64(mapped::<Float64Type, _>(array, float_key)),
            Int32 | Date32 | Time32(_) => Self::Of32(stored(array)),
            Int64 | Decimal64(..) | Timestamp(..) | Time64(_) | Duration(_) => Self::Of64(stored(array)),
            Decimal128(..) => Self::Of128(stored(array)),
            Decimal256(..) => Self::Of256(stored(array)),
            _ => return None,
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> i256 {
        match self {
            Self::Of32(keys) => keys[row].into(),
            Self::Of64(keys) => keys[row].into(),
            Self::Of128(keys) => i256::from_i128(keys[row]),
            Self::Of256(keys) => keys[row],
        }
    }
}

/// One set of keys in each width that has been asked for.
#[derive(Default)]
pub(super) struct WholeSets {
    of_32: OnceLock<Set<i32>>,
    of_64: OnceLock<Set<i64>>,
    of_128: OnceLock<Set<i128>>,
    of_256: OnceLock<Set<i256>>,
}

impl WholeSets {
    /// Which of `wholes` are in `ranges`, which must be the same in every call.
    pub fn test(&self, ranges: &Ranges<Key>, wholes: &Wholes) -> BooleanBuffer {
        match wholes {
            Wholes::Of32(keys) => self.of_32.get_or_init(|| Set::new(ranges, narrowed)).test(keys),
            Wholes::Of64(keys) => self.of_64.get_or_init(|| Set::new(ranges, narrowed)).test(keys),
            Wholes::Of128(keys) => self.of_128.get_or_init(|| Set::new(ranges, narrowed)).test(keys),
            Wholes::Of256(keys) => self.of_256.get_or_init(|| Set::new(ranges, Some)).test(keys),
        }
    }
}

fn narrowed<T: TryFrom<i128>>(whole: i256) -> Option<T> {
    whole.to_i128()?.try_into().ok()
}

/// Up to this many edges, comparing every key with each beats a search.
const FEW_EDGES: usize = 16;

struct Set<T> {
    ranges: Ranges<T>,
    /// For a long list of single values: by the hash of a key, whether it may be one of them.
    sieve: Option<Vec<bool>>,
}

impl<T: ArrowNativeType + Ord> Set<T> {
    fn new(ranges: &Ranges<Key>, narrow: fn(i256) -> Option<T>) -> Self {
        let whole = |key: &Key| if let Key::Whole(whole) = key { Some(*whole) } else { None };
        let wholes = || ranges.edges.iter().filter_map(whole);
        let too_low = wholes().filter(|&edge| edge.is_negative() && narrow(edge).is_none()).count();
        let sieve = (ranges.edges.len() > FEW_EDGES).then(|| ranges.exceptions()).flatten().map(|listed| {
            let mut sieve = vec![false; (32 * listed.len()).next_power_of_two()];
            let last = sieve.len() - 1;
            listed.iter().filter_map(whole).filter_map(narrow).for_each(|value| sieve[hash(value) & last] = true);
            sieve
        });
        Self { ranges: Ranges::new(ranges.is_inside(too_low), wholes().filter_map(narrow)), sieve }
    }

    fn test(&self, keys: &[T]) -> BooleanBuffer {
        let Ranges { starts_inside, edges } = &self.ranges;
        let between = |pair: &[T]| match *pair {
            [low, high] => mask(keys, |key| (key >= low) & (key < high)),
            [low] => mask(keys, |key| key >= low),
            _ => BooleanBuffer::new_unset(keys.len()),
        };
        if edges.len() <= FEW_EDGES {
            let changed = edges.chunks(2).map(between).reduce(|a, b| &a | &b).unwrap_or_else(|| between(&[]));
            return if *starts_inside { !&changed } else { changed };
        }
        // A run of one value is searched for once.
        let mut last = (T::default(), self.ranges.contains(&T::default()));
        BooleanBuffer::collect_bool(keys.len(), |row| {
            let key = keys[row];
            if self.sieve.as_ref().is_some_and(|sieve| !sieve[hash(key) & (sieve.len() - 1)]) {
                return *starts_inside;
            }
            if key != last.0 {
                last = (key, self.ranges.contains(&key));
            }
            last.1
        })
    }
}

#[inline(always)]
fn hash<T: ArrowNativeType>(key: T) -> usize {
    ((key.as_usize() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
}

impl Ranges<Key> {
    /// The values that differ in membership from all others, if they are few for the edges, as in `IN` and `NOT IN`.
    ///
    /// Neighbours such as 1, 2 and 3 have become one range, and are listed again.
    pub fn exceptions(&self) -> Option<Vec<Key>> {
        let (mut listed, most) = (Vec::new(), 4 * self.edges.len() + 1000);
        for pair in self.edges.chunks(2) {
            let count = match (&pair[0], pair.get(1)?) {
                (Key::Whole(start), Key::Whole(end)) => usize::try_from(end.checked_sub(*start)?.to_i128()?).ok()?,
                (start, end) => (start.successor() == *end).then_some(1)?,
            };
            (count <= most - listed.len()).then_some(())?;
            listed.extend(std::iter::successors(Some(pair[0].clone()), |key| Some(key.successor())).take(count));
        }
        Some(listed)
    }
}
