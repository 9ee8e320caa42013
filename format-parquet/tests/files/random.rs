//! Random schemas, and rows for them with runs, small and large ranges, and NULLs of every density.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use pilaster_scan::layout::{collection_of, struct_of};
use pilaster_scan::types::{list_of, map_of};
use proptest::prelude::*;

/// Types that every compatibility level holds, if need be by widening.
pub fn common_leaves() -> Vec<DataType> {
    use DataType::*;
    let decimals =
        [(2, 1), (9, 2), (15, 0), (18, 18), (19, 3), (38, 10)].map(|(digits, scale)| Decimal128(digits, scale));
    let integers = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let times =
        [Date32, Timestamp(TimeUnit::Microsecond, None), Timestamp(TimeUnit::Nanosecond, Some("+08:00".into()))];
    let others = [Boolean, Float16, Float32, Float64, Utf8, Utf8, Utf8, Binary, FixedSizeBinary(1), FixedSizeBinary(5)];
    [&decimals[..], &integers, &times, &others].concat()
}

pub fn all_leaves() -> Vec<DataType> {
    use DataType::*;
    let times = [Time32(TimeUnit::Millisecond), Time64(TimeUnit::Nanosecond), Duration(TimeUnit::Second)];
    [&common_leaves()[..], &times, &[Null, Decimal256(50, 4)]].concat()
}

pub fn schemas(leaves: Vec<DataType>) -> impl Strategy<Value = SchemaRef> {
    fn field(types: impl Strategy<Value = DataType>) -> impl Strategy<Value = Field> {
        (types, prop::bool::weighted(0.7))
            .prop_map(|(own, nullable)| Field::new("", own.clone(), nullable || own.is_null()))
    }
    fn fields(types: impl Strategy<Value = DataType>) -> impl Strategy<Value = Fields> {
        let named = |(number, field): (usize, Field)| field.with_name(format!("f{number}"));
        prop::collection::vec(field(types), 1..4).prop_map(move |all| all.into_iter().enumerate().map(named).collect())
    }
    let types = prop::sample::select(leaves).prop_recursive(4, 12, 2, |inner| {
        let key = prop_oneof![Just(DataType::Utf8), Just(DataType::Int32)];
        prop_oneof![
            field(inner.clone()).prop_map(list_of),
            (field(key), field(inner.clone())).prop_map(|(key, value)| map_of(key, value)),
            fields(inner).prop_map(DataType::Struct),
        ]
    });
    fields(types).prop_map(|fields| Arc::new(Schema::new(fields)))
}

pub fn row_counts() -> impl Strategy<Value = usize> {
    prop_oneof![0..10_usize, 0..300_usize, 1020..1030_usize]
}

pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.roll() >> 32) as usize % limit
    }

    fn numbers(&mut self, count: usize) -> Vec<i64> {
        let (style, shift, base) = (self.below(4), self.below(64), self.roll() as i64);
        let mut last = base;
        let mut next = |_| {
            last = match style {
                0 => self.roll() as i64 >> shift,
                1 => last.wrapping_add(self.below(5) as i64),
                2 if self.below(40) > 0 => last,
                _ => base.wrapping_mul(self.below(1 << (shift / 8)) as i64),
            };
            last
        };
        (0..count).map(&mut next).collect()
    }

    pub fn batch(&mut self, schema: &SchemaRef, rows: usize) -> RecordBatch {
        RecordBatch::try_new(schema.clone(), schema.fields().iter().map(|field| self.array(field, rows)).collect())
            .unwrap()
    }

    fn array(&mut self, field: &Field, rows: usize) -> ArrayRef {
        let percent = [0, 0, 2, 50, 100][self.below(5)];
        let nulls = field.is_nullable().then(|| (0..rows).map(|_| self.below(100) >= percent).collect::<NullBuffer>());
        match field.data_type() {
            DataType::Null => Arc::new(NullArray::new(rows)),
            DataType::Struct(fields) => Arc::new(
                struct_of(fields, fields.iter().map(|field| self.array(field, rows)).collect(), nulls, rows).unwrap(),
            ),
            own @ (DataType::List(item) | DataType::Map(item, _)) => {
                let offsets = OffsetBuffer::from_lengths((0..rows).map(|_| self.below(4)).collect::<Vec<_>>());
                let items = self.array(item, offsets[rows] as usize);
                collection_of(own, offsets, items, nulls).unwrap()
            }
            own => make_array(leaf(own, self.numbers(rows)).into_builder().nulls(nulls).build().unwrap()),
        }
    }
}

fn leaf(own: &DataType, numbers: Vec<i64>) -> ArrayData {
    let text =
        |n: &i64| format!("{}{n}", "é中".repeat([0, 0, 1, 30][*n as usize % 4]))[..].repeat(usize::from(n % 7 != 0));
    let bytes = |n: i64| match *own {
        DataType::Decimal128(digits, _) => {
            (i128::from(n).pow(2 - u32::from(n < 0)) % 10_i128.pow(digits.into())).to_le_bytes().into()
        }
        DataType::Decimal256(..) => i256::from(n).wrapping_mul(i256::from_i128(1 << 90)).to_le_bytes().into(),
        // After 1900, where every calendar agrees, and within 64 bits of nanoseconds.
        DataType::Date32 => (n as i32 % 20_000).to_le_bytes().into(),
        DataType::Timestamp(..) => (n % (1 << 50)).to_le_bytes().into(),
        DataType::FixedSizeBinary(width) => n.to_le_bytes()[..width as usize].to_vec(),
        _ => n.to_le_bytes()[..own.primitive_width().unwrap()].to_vec(),
    };
    match own {
        DataType::Boolean => numbers.iter().map(|n| Some(n & 1 == 0)).collect::<BooleanArray>().into_data(),
        DataType::Utf8 => StringArray::from_iter_values(numbers.iter().map(text)).into_data(),
        DataType::Binary => {
            BinaryArray::from_iter_values(numbers.iter().map(|&n| vec![n as u8; (n as usize >> 3) % 90])).into_data()
        }
        _ => {
            let values = Buffer::from_slice_ref(numbers.iter().copied().flat_map(bytes).collect::<Vec<u8>>());
            ArrayData::builder(own.clone()).len(numbers.len()).add_buffer(values).build().unwrap()
        }
    }
}
