//! Chooses a fixed type for nanosecond timestamps.
//!
//! Hive's timestamps run from year 1 to 9999 in nanoseconds, which no 64-bit type holds. Each column starts on the
//! first rung of a ladder of types and climbs when a value does not fit.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields, Schema, SchemaRef, TimeUnit};
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::layout::{WIDE_TIMESTAMP, batch_of};
use pilaster_scan::types::{contains, map_leaves, with_type};
use pilaster_scan::{Compat, Error, Projection, Result};

use crate::{Format, Scan};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rung {
    Ticks(TimeUnit),
    /// A decimal number of seconds.
    Decimal,
    /// The logical type in any layout, for a writer that holds every value.
    AsRead,
}

const NANOS: Rung = Rung::Ticks(TimeUnit::Nanosecond);
const MICROS: Rung = Rung::Ticks(TimeUnit::Microsecond);

#[derive(Clone)]
pub(crate) struct TimestampTypes {
    logical: SchemaRef,
    /// For each column, the rung it is on and those above. A column with no nanoseconds has only [`Rung::AsRead`].
    ladders: Vec<Vec<Rung>>,
    /// The user named a unit, which then holds for timestamps of every unit.
    is_fixed: bool,
}

fn is_nanos(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _))
}

impl TimestampTypes {
    pub fn new(scan: &Scan, format: Format, compat: Compat) -> Self {
        // A stream cannot be read again, so it gets one try.
        let can_climb = scan.dataset.size().is_some();
        let ladder = match (scan.timestamp_unit, format, compat) {
            (Some(unit), ..) => vec![Rung::Ticks(unit)],
            (_, Format::Arrow, _) if can_climb => vec![NANOS, MICROS, Rung::Decimal],
            (_, Format::Arrow, _) => vec![NANOS],
            (_, Format::Parquet, Compat::Default) if can_climb => vec![MICROS, Rung::AsRead],
            (_, Format::Parquet, Compat::Latest) if can_climb => vec![MICROS, NANOS, Rung::AsRead],
            _ => vec![Rung::AsRead],
        };
        let logical = scan.schema();
        let is_chosen = |leaf: &DataType| {
            is_nanos(leaf) || (scan.timestamp_unit.is_some() && matches!(leaf, DataType::Timestamp(..)))
        };
        let ladder_of = |data_type| if contains(data_type, &is_chosen) { ladder.clone() } else { vec![Rung::AsRead] };
        Self {
            ladders: logical.fields().iter().map(|field| ladder_of(field.data_type())).collect(),
            logical,
            is_fixed: scan.timestamp_unit.is_some(),
        }
    }

    pub fn schema(&self) -> SchemaRef {
        let fields = self.logical.fields().iter().zip(&self.ladders).map(|(field, ladder)| {
            let retype = |leaf: &DataType| match (leaf, ladder[0]) {
                (DataType::Timestamp(_, zone), Rung::Ticks(unit)) if is_nanos(leaf) || self.is_fixed => {
                    DataType::Timestamp(unit, zone.clone())
                }
                (_, Rung::Decimal) if is_nanos(leaf) => WIDE_TIMESTAMP,
                _ => leaf.clone(),
            };
            with_type(field, map_leaves(field.data_type(), &retype))
        });
        Arc::new(Schema::new(fields.collect::<Fields>()))
    }

    /// True if a nanosecond column may reach the writer in the wide layout.
    pub fn may_be_wide(&self) -> bool {
        let mut columns = self.logical.fields().iter().zip(&self.ladders);
        columns.any(|(field, ladder)| ladder[0] == Rung::AsRead && contains(field.data_type(), &is_nanos))
    }

    /// A function that gives batches the types of [`Self::schema`].
    pub fn converter(&self) -> impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + use<> {
        let (schema, rungs): (_, Vec<Rung>) = (self.schema(), self.ladders.iter().map(|ladder| ladder[0]).collect());
        move |batch| {
            let columns =
                batch.columns().iter().zip(schema.fields()).zip(&rungs).map(|((column, field), rung)| match rung {
                    Rung::AsRead => Ok(column.clone()),
                    _ => conform_array(column, field.data_type(), Target::AnyButWide).map_err(|error| {
                        error
                            .in_column(field.name())
                            .with_help("choose another --timestamp-unit, or read from a file without one")
                    }),
                });
            batch_of(&schema, columns.collect::<Result<_>>()?, batch.num_rows())
        }
    }

    /// Moves up the column that `error` is about. False if that cannot help.
    pub fn climb(&mut self, error: &Error) -> bool {
        // A reader's errors name their file; the converter's do not.
        let Some(path) = error.column().filter(|_| error.wider_type().is_some() && error.file().is_none()) else {
            return false;
        };
        let is_about =
            |name: &str| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let mut columns = self.logical.fields().iter().zip(&mut self.ladders);
        let found = columns.find(|(field, ladder)| ladder.len() > 1 && is_about(field.name()));
        found.map(|(_, ladder)| ladder.remove(0)).is_some()
    }

    /// Finds each column's rung ahead of the scan, for output that cannot be started again.
    pub fn settle(&mut self, scan: &Scan) {
        let proven = scan.dataset.members.iter().all(|member| member.reader.timestamps_fit_nanoseconds());
        let open = |ladder: &[Rung]| ladder.len() > 1 && !(proven && ladder[0] == NANOS);
        let chosen = scan.projection.children(scan.dataset.schema.fields().len());
        let (columns, projection): (Vec<usize>, Vec<_>) = (chosen.into_iter().enumerate())
            .filter(|(column, _)| open(&self.ladders[*column]))
            .map(|(column, (position, inner))| (column, (position, inner.clone())))
            .unzip();
        if columns.is_empty() {
            return;
        }
        let mut probe = scan.clone();
        probe.stats = None;
        probe.projection = Projection::Fields(projection);
        let mut trial = Self {
            logical: probe.schema(),
            ladders: columns.iter().map(|&c| self.ladders[c].clone()).collect(),
            is_fixed: false,
        };
        // Any other error is left for the scan itself to meet, after the rows before it.
        while probe.run(trial.converter()).find_map(Result::err).is_some_and(|error| trial.climb(&error)) {}
        for (column, ladder) in columns.into_iter().zip(trial.ladders) {
            self.ladders[column] = ladder;
        }
    }
}
