//! What a statement gives back.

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
pub struct Warnings(Arc<Mutex<(Vec<Dataset>, Vec<String>)>>);

impl Warnings {
    fn lock(&self) -> MutexGuard<'_, (Vec<Dataset>, Vec<String>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn watch(&self, files: impl IntoIterator<Item = Dataset>) {
        self.lock().0.extend(files);
    }

    pub(crate) fn add(&self, warnings: impl IntoIterator<Item = String>) {
        self.lock().1.extend(warnings);
    }

    /// Those of the rows read so far.
    pub fn list(&self) -> Vec<String> {
        const MOST: usize = 10;
        let (held, mut seen) = (self.lock(), std::collections::HashSet::new());
        let all = held.1.iter().cloned().chain(held.0.iter().flat_map(Dataset::warnings));
        let mut all: Vec<String> = all.filter(|warning| seen.insert(warning.clone())).collect();
        let more = all.split_off(all.len().min(MOST)).len();
        all.extend((more > 0).then(|| format!("and {more} more warnings")));
        all
    }
}
