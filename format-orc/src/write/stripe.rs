//! Encodes a stripe, which does not depend on where in the file it will lie.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::{RecordBatch, StructArray};
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::limits;
use pilaster_scan::{PartEncoder, PartLimits, Result};

use super::Settings;
use super::column::{self, Context, EncodedColumn, Group};
use super::statistics::Statistics;
use super::stream::StoredStream;
use super::timestamp::StripeZone;
use crate::proto::{Stream, StripeFooter, StripeInformation, TypeKind};

/// Encodes batches as a stripe. Many threads may use it at once.
pub struct StripeEncoder {
    settings: Arc<Settings>,
}

/// A stripe's bytes, with what the file's footer says of it.
#[derive(Clone)]
pub struct EncodedStripe {
    pub(super) chunks: Vec<Vec<u8>>,
    pub(super) information: StripeInformation,
    pub(super) statistics: Vec<Statistics>,
    pub(super) is_in_utc: bool,
}

impl StripeEncoder {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self { settings }
    }

    fn row_groups(&self, batches: Vec<RecordBatch>) -> Result<Vec<Group>> {
        let (mut groups, mut rows_before, stride) = (Vec::<Group>::new(), 0, self.settings.group_rows());
        for batch in batches {
            let batch = conform(&batch, &self.settings.schema, Target::AnyLayout)
                .map_err(|error| error.after_rows(rows_before as u64))?;
            let mut start = 0;
            while start < batch.num_rows() {
                if rows_before % stride == 0 {
                    groups.push(Group { first_row: Some(rows_before), ..Group::default() });
                }
                let rows = (stride - rows_before % stride).min(batch.num_rows() - start);
                groups[rows_before / stride].arrays.push(Arc::new(StructArray::from(batch.slice(start, rows))));
                (start, rows_before) = (start + rows, rows_before + rows);
            }
        }
        Ok(groups)
    }

    /// The columns, and the zone that their timestamps count in.
    fn encode_columns(&self, mut groups: Vec<Group>) -> Result<(Vec<EncodedColumn>, StripeZone)> {
        let (root, mut zone, mut others) = (&self.settings.root, StripeZone::UTC, StripeZone::others());
        let may_retry = root.flattened().iter().any(|column| column.kind == TypeKind::Timestamp);
        loop {
            let context = Context { settings: &self.settings, zone, needs_other_zone: AtomicBool::new(false) };
            // Without a copy, each column's memory is freed as soon as it is encoded.
            let columns =
                column::encode(&context, root, if may_retry { groups.clone() } else { std::mem::take(&mut groups) });
            match others.next().filter(|_| context.needs_other_zone.into_inner()) {
                Some(next) => zone = next,
                None => return Ok((columns?, zone)),
            }
        }
    }
}

impl PartEncoder for StripeEncoder {
    type Part = EncodedStripe;

    fn limits(&self) -> PartLimits {
        self.settings.limits
    }

    fn encode(&self, batches: Vec<RecordBatch>) -> Result<EncodedStripe> {
        limits::check_rows(&batches)?;
        let rows = batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let (mut columns, zone) = self.encode_columns(self.row_groups(batches)?)?;
        let encodings = columns.iter().map(|column| column.encoding.clone()).collect();
        let mut footer = StripeFooter { streams: Vec::new(), columns: encodings, writer_timezone: Some(zone.name()) };
        let mut chunks = Vec::new();
        let mut lay_out = |section: fn(&mut EncodedColumn) -> &mut Vec<StoredStream>| {
            let mut total = 0;
            for (id, column) in columns.iter_mut().enumerate() {
                for stream in section(column).drain(..) {
                    total += stream.length();
                    footer.streams.push(Stream {
                        kind: Some(stream.kind.into()),
                        column: Some(id as u32),
                        length: Some(stream.length()),
                    });
                    chunks.extend(stream.chunks);
                }
            }
            Some(total)
        };
        let (index_length, data_length) = (lay_out(|column| &mut column.index), lay_out(|column| &mut column.data));
        let footer = self.settings.store_message(&footer)?.concat();
        let footer_length = Some(footer.len() as u64);
        chunks.push(footer);
        Ok(EncodedStripe {
            chunks,
            information: StripeInformation {
                offset: None,
                index_length,
                data_length,
                footer_length,
                number_of_rows: Some(rows),
            },
            statistics: columns.into_iter().map(|column| column.statistics).collect(),
            is_in_utc: zone == StripeZone::UTC,
        })
    }
}
