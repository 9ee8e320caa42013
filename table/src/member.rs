//! One file of a dataset, and how its columns become the dataset's.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{Fields, Schema, SchemaRef};
use pilaster_scan::conform::{Target, check_text_limits, conform_array};
use pilaster_scan::layout::batch_of;
use pilaster_scan::predicate::Filter;
use pilaster_scan::pushdown::{Skipped, Step};
use pilaster_scan::types::{field_matcher, matching_field};
use pilaster_scan::{Projection, Result, ScanRequest, Split, Splits, TableReader};

use crate::formats::{self, HiveStorage, Opened};
use crate::input::{Content, Input};
use crate::partition::{self, PartitionValues};
use crate::{Format, ReadOptions};

#[derive(Clone)]
pub(crate) struct Member {
    pub name: String,
    pub format: Format,
    /// A stream has no size, and can be read only once.
    pub size: Option<u64>,
    pub partition: PartitionValues,
    pub reader: Arc<dyn TableReader>,
    pub hive_storage: Result<HiveStorage>,
    /// The file's columns under the names that the dataset knows them by.
    pub fields: Fields,
    partitions_as_hive_prints: bool,
}

/// Where an output column comes from.
enum Origin {
    Read(usize),
    /// The table declares what the file does not, such as the length of a `varchar`.
    Checked(usize),
    Partition(ArrayRef),
    Missing,
}

impl Member {
    /// `declared` is the user's schema without its partition columns.
    pub fn open(input: Input, declared: Option<&SchemaRef>, options: &ReadOptions) -> Result<Self> {
        let size = input.size();
        let Input { name, format, compression, content, partition, .. } = input;
        let opened = match (format, content) {
            (Format::Text(text), content) => {
                formats::text::open(content, text, compression, declared.cloned(), &options.text)
            }
            (_, Content::File(source)) => formats::open_columnar(format, source, &options.hints),
            (_, Content::Stream(_)) => Err(formats::cannot_be_read(format)),
        };
        let Opened { reader, hive_storage } = opened.map_err(|error| error.in_file(&name))?;
        Ok(Self {
            name,
            format,
            size,
            partition,
            fields: reader.schema().fields().clone(),
            reader,
            hive_storage,
            partitions_as_hive_prints: options.partitions_as_hive_prints,
        })
    }

    /// True if the file has only the `_col0`, `_col1`, ... that older Hive wrote in place of names.
    pub fn is_nameless(&self) -> bool {
        let numbered = |name: &str| name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok());
        !self.format.is_text() && self.fields.iter().all(|field| numbered(field.name()))
    }

    pub fn name_by_position(&mut self, names: &Fields) {
        let renamed = self
            .fields
            .iter()
            .enumerate()
            .map(|(position, field)| field.as_ref().clone().with_name(names.get(position).unwrap_or(field).name()));
        self.fields = renamed.collect();
    }

    fn folder_value(&self, column: &str) -> Option<&str> {
        self.partition.iter().find(|(key, _)| key.eq_ignore_ascii_case(column)).map(|(_, value)| value.as_str())
    }

    /// A filter on `table` with this file's partition values put in.
    fn within_partition(&self, table: &Schema, filter: &Filter) -> Result<Filter> {
        filter.with_constants(|position| {
            let field = table.field(position);
            let value = self.folder_value(field.name())?;
            let is_stored = matching_field(&self.fields, table.fields(), position).is_some();
            (!is_stored).then(|| partition::typed_value(value, field, false))
        })
    }

    /// Splits whose batches have the types of the request's projection. The request is in terms of `table`.
    pub fn splits(&self, table: &Schema, request: &ScanRequest) -> Result<Splits> {
        let filter = request.filter.as_ref().map(|filter| self.within_partition(table, filter)).transpose()?;
        if !self.partition.is_empty() && filter.as_ref().is_some_and(Filter::is_never) {
            let (rows, bytes) = (self.reader.row_count().unwrap_or(0), self.size.unwrap_or(0));
            let skipped = Skipped { files: 1, rows, bytes, ..Skipped::default() };
            request.stats.iter().for_each(|stats| stats.add(Step::Partition, skipped));
            return Ok(Box::new(std::iter::empty()));
        }
        let filter = filter.map(|filter| filter.for_stored(table.fields(), &self.fields)).transpose()?;
        let projection = &request.projection;
        let mut wanted: Vec<(usize, Projection)> = Vec::new();
        let (mut origins, matching) = (Vec::new(), field_matcher(&self.fields, table.fields()));
        for (position, inner) in projection.children(table.fields().len()) {
            let field = table.field(position);
            let stored = matching(position);
            origins.push(match (stored, self.folder_value(field.name())) {
                (Some(stored), _) => {
                    // Positions within a struct hold only if the file's struct is the table's.
                    let same_type = self.fields[stored].data_type() == field.data_type();
                    wanted.push((stored, if same_type { inner.clone() } else { Projection::All }));
                    let is_as_stored = same_type && self.fields[stored].metadata() == field.metadata();
                    if is_as_stored { Origin::Read(wanted.len() - 1) } else { Origin::Checked(wanted.len() - 1) }
                }
                (None, Some(value)) => {
                    Origin::Partition(partition::typed_value(value, field, self.partitions_as_hive_prints)?)
                }
                (None, None) => Origin::Missing,
            });
        }
        let splits =
            self.reader.splits(&ScanRequest { projection: Projection::Fields(wanted), filter, ..request.clone() })?;
        let (schema, name) = (projection.apply(table), self.name.clone());
        let stream_name = name.clone();
        let splits = map_batches(splits, move |batch| {
            batch.and_then(|batch| assemble(&batch, &origins, &schema)).map_err(|error| error.in_file(&name))
        });
        Ok(Box::new(splits.map(move |split| split.map_err(|error| error.in_file(&stream_name)))))
    }
}

fn assemble(batch: &RecordBatch, origins: &[Origin], schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = origins.iter().zip(schema.fields()).map(|(origin, field)| match origin {
        Origin::Read(position) => Ok(batch.column(*position).clone()),
        Origin::Checked(position) => conform_array(batch.column(*position), field.data_type(), Target::AnyLayout)
            .and_then(|column| check_text_limits(&column, field).map(|()| column))
            .map_err(|error| error.in_column(field.name())),
        Origin::Partition(value) => partition::repeated(value, batch.num_rows()),
        Origin::Missing => Ok(new_null_array(field.data_type(), batch.num_rows())),
    });
    batch_of(schema, columns.collect::<Result<_>>()?, batch.num_rows())
}

/// Applies `change` to each batch on the thread that decoded it.
pub(crate) fn map_batches(
    splits: Splits,
    change: impl Fn(Result<RecordBatch>) -> Result<RecordBatch> + Send + Sync + 'static,
) -> Splits {
    let change = Arc::new(change);
    Box::new(splits.map(move |split| {
        let change = change.clone();
        Ok(Box::new(split?.map(move |batch| change(batch))) as Split)
    }))
}
