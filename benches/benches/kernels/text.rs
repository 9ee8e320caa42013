use criterion::{Criterion, Throughput};
use pilaster_encoding::text::{Index, NumberForm, Numbers, Span, Syntax, append_cells, join_rows};
use rand::RngExt;

use crate::{VALUES, bench_append, group_of_values, values};

const COLUMNS: usize = 3;

/// Lines of an integer, a decimal and a string, the last between `quote`s.
pub fn lines(quote: &str) -> Vec<u8> {
    let lines = values(|row, random| {
        let (price, page) = (random.random_range(0.0..1e5), random.random_range(0..500));
        format!("{},{price:.2},{quote}/articles/{page}.html{quote}\n", row * 37)
    });
    lines.concat().into_bytes()
}

fn syntax(quote: Option<u8>) -> Syntax {
    Syntax { delimiter: b',', quote, escape: None, escapes_line_ends: false, padded: false }
}

pub fn splitting(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("text/split");
    for (name, quote) in [("plain", ""), ("quoted", "\"")] {
        let (text, syntax, mut index) = (lines(quote), syntax(quote.bytes().next()), Index::default());
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |bencher| bencher.iter(|| index.scan(&text, 0..text.len(), &syntax, false)));
    }
}

/// Where each cell of `text` lies, a column at a time.
fn columns_of(text: &[u8]) -> [Vec<Span>; COLUMNS] {
    let mut index = Index::default();
    index.scan(text, 0..text.len(), &syntax(None), false);
    let starts = std::iter::once(0).chain(index.ends.iter().map(|end| end + 1));
    let cells: Vec<Span> = starts.zip(&index.ends).map(|(start, &end)| Span { start, end }).collect();
    std::array::from_fn(|column| cells.iter().skip(column).step_by(COLUMNS).copied().collect())
}

pub fn cells(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "text/cells");
    let text = lines("");
    let columns @ [integers, decimals, strings] = &columns_of(&text);
    for (name, cells, point) in [("integers", integers, None), ("decimals", decimals, Some(b'.'))] {
        let (mut numbers, form) = (Numbers::default(), NumberForm { point, leading_zeros: true });
        bench_append(&mut group, name, |misses| numbers.parse(&text, cells, form, misses));
    }
    let mut offsets = Vec::new();
    bench_append(&mut group, "strings", |data| {
        offsets.clear();
        append_cells(&text, strings, data, &mut offsets);
    });
    let all = columns.concat();
    bench_append(&mut group, "join", |out| join_rows(&text, &all, VALUES, b',', out));
}
