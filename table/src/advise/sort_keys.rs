//! Finds the orders that are worth a trial, by writing the thin sample in each.

use std::collections::HashSet;

use pilaster_scan::{SortKey, WriteOptions};

use super::sample::Survey;
use super::trial::Bench;
use crate::Format;
use crate::dataset::has_name;
use crate::shuffle::Order;

const MOST_COLUMNS_TRIED: usize = 24;
/// Fewer rows are mostly footer in any order.
const FEWEST_ROWS: u64 = 1000;

/// The two best columns, and the best with a second key. Only those that make the sample smaller are given.
pub(super) fn promising(survey: &Survey, bench: &Bench, formats: &[Format]) -> Vec<Vec<SortKey>> {
    if survey.rows < FEWEST_ROWS {
        return Vec::new();
    }
    let size = |keys: &[SortKey]| {
        let options = WriteOptions { sorted_by: keys.to_vec(), ..WriteOptions::default() };
        let written = formats.iter().find_map(|&format| bench.write(&survey.thin, format, &options).ok());
        written.map_or(usize::MAX, |written| written.file.len())
    };
    let best = |orders: Vec<Vec<SortKey>>, than: &[SortKey], count: usize| {
        let (most, mut sized): (_, Vec<_>) =
            (size(than) / 100 * 99, orders.into_iter().map(|keys| (size(&keys), keys)).collect());
        sized.sort_by_key(|(size, _)| *size);
        sized.into_iter().filter(|(size, _)| *size < most).take(count).map(|(_, keys)| keys).collect::<Vec<_>>()
    };
    let columns = candidates(survey);
    let mut orders = best(columns.iter().map(|key| vec![key.clone()]).collect(), &[], 2);
    if let Some(first) = orders.first().cloned() {
        let pairs = columns.iter().filter(|key| **key != first[0]).map(|key| vec![first[0].clone(), key.clone()]);
        orders.extend(best(pairs.collect(), &first, 1));
    }
    orders
}

/// Flat columns that are not in order already, those with the fewest distinct values first.
fn candidates(survey: &Survey) -> Vec<SortKey> {
    let schema = survey.scan.schema();
    let counted = |key: SortKey| {
        let order = Order::new(&schema, std::slice::from_ref(&key)).ok()?;
        let keys = survey.thin.batches.iter().map(|batch| order.keys(batch).ok()).collect::<Option<Vec<_>>>()?;
        let values = || keys.iter().flatten();
        (!values().is_sorted()).then(|| (values().collect::<HashSet<_>>().len(), key))
    };
    // `--sort-by` cuts its argument at commas.
    let names = schema.fields().iter().map(|field| field.name()).filter(|name| !name.contains(','));
    let names = names.filter(|name| !has_name(&survey.scan.dataset.partition_keys, name));
    let mut found: Vec<_> =
        names.filter_map(|name| counted(SortKey { column: name.clone(), descending: false })).collect();
    found.sort_by_key(|(distinct, _)| *distinct);
    found.into_iter().take(MOST_COLUMNS_TRIED).map(|(_, key)| key).collect()
}
