use std::cmp::Reverse;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Int32Array, Int32DictionaryArray, StringArray, StringViewArray, UInt32Array};
use arrow_schema::{DataType, Field, Fields, Schema};
use arrow_select::take::take_record_batch;
use pilaster_testkit::random::{Dice, all_leaves, schemas};
use pilaster_testkit::{joined, seeded};
use proptest::prelude::*;

use super::*;

fn sorted(schema: &SchemaRef, batches: &[RecordBatch], descending: bool, budget: usize) -> RecordBatch {
    let keys = [SortKey { column: "key".into(), descending }];
    let mut sorter = Sorter::new(Shuffle::new(schema, &keys, budget, None, &Workers::shared().unwrap()).unwrap());
    batches.iter().for_each(|batch| sorter.push(batch.clone()).unwrap());
    let mut out = Vec::new();
    let mut keep = |batch| {
        out.push(batch);
        Ok(())
    };
    sorter.finish(&mut keep).unwrap();
    assert!(budget > 1 || sorter.shuffle.spill.is_used());
    joined(&out, schema)
}

proptest! {
    #![proptest_config(seeded(150))]

    /// A budget of one byte makes a run of each batch, and more runs than one pass merges.
    #[test]
    fn any_types_come_out_in_stable_order(others in schemas(all_leaves()), seed: u64, budget in prop::sample::select(&[1, 1 << 30])) {
        let key = Arc::new(Field::new("key", DataType::Int32, true));
        let schema = Arc::new(Schema::new([key].into_iter().chain(others.fields().iter().cloned()).collect::<Fields>()));
        let mut dice = Dice(seed);
        let batches: Vec<_> = (1..12).map(|number| dice.batch(&schema, 7 * number).slice(3, 7 * number - 4)).collect();
        let all = joined(&batches, &schema);
        let keys: Vec<Option<i32>> = all.column(0).as_primitive::<Int32Type>().iter().collect();
        let mut order: Vec<u32> = (0..keys.len() as u32).collect();
        order.sort_by_key(|&row| Reverse(keys[row as usize]));
        prop_assert_eq!(sorted(&schema, &batches, true, budget), take_record_batch(&all, &UInt32Array::from(order)).unwrap());
    }
}

#[test]
fn long_keys_in_mixed_layouts() {
    let text = |row: i32| (row % 11 > 0).then(|| format!("a shared start of many bytes {}", row * 7919 % 50));
    let batch = |number: i32, layouts: i32| {
        let rows = number * 3000..(number + 1) * 3000;
        let texts: Vec<Option<String>> = rows.clone().map(text).collect();
        let texts = texts.iter().map(Option::as_deref);
        let key: ArrayRef = match number % layouts {
            0 => Arc::new(texts.collect::<Int32DictionaryArray>()),
            1 => Arc::new(texts.collect::<StringViewArray>()),
            _ => Arc::new(texts.collect::<StringArray>()),
        };
        RecordBatch::try_from_iter([("key", key), ("row", Arc::new(Int32Array::from_iter_values(rows)))]).unwrap()
    };
    let schema = Arc::new(pilaster_scan::hive_type::parse_schema("key string, row int").unwrap());
    let mut expected: Vec<i32> = (0..36_000).collect();
    expected.sort_by_cached_key(|&row| text(row));
    for (layouts, budget) in [(1, 1 << 30), (1, 1 << 20), (3, 1 << 30), (3, 1)] {
        let all = sorted(&schema, &(0..12).map(|number| batch(number, layouts)).collect::<Vec<_>>(), false, budget);
        assert_eq!(all.column(1).as_primitive::<Int32Type>().values(), &expected[..]);
        assert!(
            all.column(0)
                .as_string::<i32>()
                .iter()
                .map(|key| key.map(String::from))
                .eq(expected.iter().map(|&row| text(row)))
        );
    }
}
