//! A scan's rows as Arrow record batches.

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::{Compat, Result};

use crate::scan::BatchIterator;
use crate::timestamps::TimestampTypes;
use crate::{Format, Scan};

/// Batches in row order, decoded ahead on all cores. It ends after the first error.
pub struct Batches {
    schema: SchemaRef,
    batches: BatchIterator,
}

impl Scan {
    /// Batches that all have exactly [`Batches::schema`], with plain `Utf8` strings and `Decimal128` decimals.
    ///
    /// A nanosecond timestamp column with a value outside the years 1677 to 2262 comes in microseconds. If it also
    /// has a value that needs nanoseconds, it comes as `Decimal128(28, 9)` seconds.
    pub fn batches(&self) -> Result<Batches> {
        let mut timestamps = TimestampTypes::new(self, Format::Arrow, Compat::default());
        timestamps.settle(self);
        let (schema, retime) = (timestamps.schema(), timestamps.converter());
        let exact = schema.clone();
        Ok(Batches { schema, batches: self.run(move |batch| conform(&retime(batch)?, &exact, Target::Exact)) })
    }

    /// Batches that all have exactly `schema`, which may have string views, wider types or other units of time.
    ///
    /// Columns are matched by name. A value that its new type cannot hold is an error.
    pub fn batches_as(&self, schema: &SchemaRef) -> Batches {
        let exact = schema.clone();
        Batches { schema: schema.clone(), batches: self.run(move |batch| conform(&batch, &exact, Target::Exact)) }
    }

    /// Batches as they were decoded, which is faster: dictionaries, string views, `Decimal64` and wide timestamps
    /// stay, and may differ from batch to batch. A [`Writer`](crate::Writer) takes them as they are.
    pub fn raw_batches(&self) -> Batches {
        Batches { schema: self.schema(), batches: self.run(Ok) }
    }
}

impl Batches {
    /// The columns. For [`Scan::raw_batches`] they have their logical types.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The batches of [`Scan::batches`] behind Arrow's own reader trait.
    pub fn into_reader(self) -> impl RecordBatchReader + Send {
        RecordBatchIterator::new(self.batches.map(|batch| batch.map_err(Into::into)), self.schema)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}
