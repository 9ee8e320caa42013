//! What a statement gives back.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{Fields, Schema, SchemaRef};
use pilaster_scan::Result;
use pilaster_scan::layout::batch_of;
use pilaster_table::Dataset;

use crate::types::Type;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A query's rows, computed as they are taken. Batches have any layout of the schema's types, as a writer takes them.
pub struct Rows {
    pub(crate) schema: SchemaRef,
    pub(crate) batches: Batches,
}

impl Rows {
    /// The columns' logical types, under the names that Hive's header would have.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub(crate) fn of_texts<const N: usize>(names: [&str; N], lines: impl IntoIterator<Item = [String; N]>) -> Self {
        let lines: Vec<_> = lines.into_iter().collect();
        let schema = Arc::new(Schema::new(names.iter().map(|name| Type::String.field(name)).collect::<Fields>()));
        let column = |position: usize| {
            Arc::new(StringArray::from_iter_values(lines.iter().map(|line| &line[position]))) as ArrayRef
        };
        let batch = batch_of(&schema, (0..N).map(column).collect(), lines.len());
        Self { schema, batches: Box::new(std::iter::once(batch)) }
    }

    pub(crate) fn of_lines(name: &str, lines: impl IntoIterator<Item = String>) -> Self {
        Self::of_texts([name], lines.into_iter().map(|line| [line]))
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}

/// What the user should hear of a statement, such as how many bad cells became NULL.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    files: Vec<Dataset>,
    texts: Vec<String>,
    /// By file, and by what befell its lines or cells.
    counts: BTreeMap<(String, &'static str), usize>,
}

impl Warnings {
    fn lock(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn watch(&self, files: impl IntoIterator<Item = Dataset>) {
        self.lock().files.extend(files);
    }

    pub(crate) fn add(&self, warnings: impl IntoIterator<Item = String>) {
        self.lock().texts.extend(warnings);
    }

    pub(crate) fn count(&self, file: &str, loss: &'static str, count: usize) {
        if count > 0 {
            *self.lock().counts.entry((file.to_owned(), loss)).or_default() += count;
        }
    }

    /// Those of the rows read so far.
    pub fn list(&self) -> Vec<String> {
        const MOST: usize = 10;
        let (held, mut seen) = (self.lock(), std::collections::HashSet::new());
        let counted = held.counts.iter().map(|((file, loss), count)| format!("{file}: {loss}: {count}"));
        let all = held.texts.iter().cloned().chain(counted).chain(held.files.iter().flat_map(Dataset::warnings));
        let mut all: Vec<String> = all.filter(|warning| seen.insert(warning.clone())).collect();
        let more = all.split_off(all.len().min(MOST)).len();
        all.extend((more > 0).then(|| format!("and {more} more warnings")));
        all
    }
}
