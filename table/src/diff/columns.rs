//! Pairs the columns of two scans, and gives both the same types.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, RecordBatch, StringArray, make_array};
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use pilaster_scan::Result;
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::layout::batch_of;
use pilaster_scan::types::{TextLimit, child_fields, contains, field_matcher, map_columns, map_leaves, with_type};
use pilaster_text::spell_cells;

use super::{ColumnDifference, Diff};
use crate::dataset::has_name;
use crate::merge::merge_fields;
use crate::scan::BatchIterator;
use crate::shuffle::uniform_type;
use crate::{Format, Scan};

pub(super) struct Pairing {
    pub scans: [Scan; 2],
    /// For each column of the left, its position on the right.
    partners: Vec<Option<usize>>,
    /// The positions of each compared column.
    compared: Vec<[usize; 2]>,
    /// The types that hold the values of both.
    common: SchemaRef,
}

fn is_inferred(scan: &Scan) -> bool {
    !scan.dataset.is_declared() && scan.dataset.format().is_some_and(Format::is_text)
}

/// True for `_c0` of text without a header, and `_col0` of older Hive.
fn is_numbered(field: &FieldRef) -> bool {
    field.name().strip_prefix("_c").is_some_and(|rest| rest.trim_start_matches("ol").parse::<u32>().is_ok())
}

/// By name, or by position if one side has only numbers for names.
fn partners([left, right]: &[Scan; 2]) -> Vec<Option<usize>> {
    let (ours, theirs) = (left.schema().fields.clone(), right.schema().fields.clone());
    let by_name: Vec<_> = (0..ours.len()).map(field_matcher(&theirs, &ours)).collect();
    let taken: HashSet<usize> = by_name.iter().flatten().copied().collect();
    let by_position = |(position, named): (usize, &Option<usize>)| {
        let is_free = theirs.get(position).is_some_and(|other| is_numbered(other) || is_numbered(&ours[position]));
        named.or((is_free && !taken.contains(&position)).then_some(position))
    };
    by_name.iter().enumerate().map(by_position).collect()
}

fn is_padded(field: &FieldRef) -> bool {
    matches!(TextLimit::of(field), Some(TextLimit::Char(_)))
}

fn common_field(left: &FieldRef, right: &FieldRef, from_text: bool) -> Option<FieldRef> {
    let right = right.as_ref().clone().with_name(left.name());
    merge_fields(&vec![left.clone()].into(), &vec![right].into(), from_text).ok().map(|fields| fields[0].clone())
}

impl Pairing {
    /// Text whose types were inferred is parsed as the other side's types, and so are folder names if they must be.
    pub fn new(given: &[Scan; 2]) -> Result<Self> {
        let (mut scans, partners) = (given.clone(), partners(given));
        let pairs = || partners.iter().enumerate().filter_map(|(left, right)| Some([left, (*right)?]));
        let schemas = given.each_ref().map(Scan::schema);
        for side in (0..2).filter(|&side| is_inferred(&given[side])) {
            let wanted = |pair: [usize; 2]| {
                let [own, other] = [side, 1 - side].map(|side| &schemas[side].fields[pair[side]]);
                let wanted =
                    if is_inferred(&given[1 - side]) { common_field(own, other, true)? } else { other.clone() };
                Some(with_type(own, wanted.data_type().clone()))
            };
            scans[side].dataset =
                given[side].dataset.with_inferred_types_from(&pairs().filter_map(wanted).collect())?;
        }
        let current = scans.each_ref().map(Scan::schema);
        for (pair, side) in pairs().flat_map(|pair| [(pair, 0), (pair, 1)]) {
            let [own, other] = [side, 1 - side].map(|side| current[side].fields[pair[side]].clone());
            let is_folder =
                |side: usize, field: &FieldRef| has_name(scans[side].dataset.partition_columns(), field.name());
            // Of two columns of folder names, the one that is text can hold both.
            let gives_way =
                is_folder(side, &own) && (!is_folder(1 - side, &other) || *other.data_type() == DataType::Utf8);
            if gives_way && !other.data_type().is_nested() && common_field(&own, &other, false).is_none() {
                scans[side].dataset = scans[side].dataset.with_partition_type(own.name(), other.data_type());
            }
        }
        let [left, right] = scans.each_ref().map(Scan::schema);
        let common = |pair: [usize; 2]| {
            let [left, right] = [&left.fields[pair[0]], &right.fields[pair[1]]];
            let mut field = common_field(left, right, false)?.as_ref().clone().with_nullable(true);
            // The spaces at the end of a `char` do not count, and formats differ on storing them.
            let padded = [left, right].into_iter().find(|field| is_padded(field));
            field.set_metadata(padded.unwrap_or(left).metadata().clone());
            let finest = |leaf: &DataType| match leaf {
                DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Nanosecond, zone.clone()),
                other => other.clone(),
            };
            let data_type = map_leaves(field.data_type(), &finest);
            let name = if is_numbered(left) { right.name() } else { left.name() };
            Some((pair, field.with_data_type(data_type).with_name(name)))
        };
        let (compared, fields): (Vec<_>, Vec<_>) = pairs().filter_map(common).unzip();
        Ok(Self { scans, partners, compared, common: Arc::new(Schema::new(Fields::from(fields))) })
    }

    pub fn schema_differences(&self) -> Diff {
        let [left, right] = self.scans.each_ref().map(Scan::schema);
        let of_left = self.partners.iter().enumerate().map(|(position, partner)| ColumnDifference {
            column: left.field(position).name().clone(),
            types: [Some(type_text(left.field(position))), partner.map(|partner| type_text(right.field(partner)))],
            compared: self.compared.binary_search_by_key(&position, |pair| pair[0]).is_ok(),
        });
        let mut is_paired = vec![false; right.fields().len()];
        self.partners.iter().flatten().for_each(|&partner| is_paired[partner] = true);
        let of_right = right.fields().iter().zip(is_paired).filter(|(_, is_paired)| !is_paired).map(|(field, _)| {
            ColumnDifference { column: field.name().clone(), types: [None, Some(type_text(field))], compared: false }
        });
        Diff {
            columns: self.common.fields().iter().map(|field| field.name().clone()).collect(),
            schema: of_left.filter(|own| own.types[0] != own.types[1] || !own.compared).chain(of_right).collect(),
            reordered: !self.partners.iter().flatten().is_sorted(),
            changed_by_column: vec![0; self.compared.len()],
            ..Diff::default()
        }
    }

    /// The one layout in which [`Self::run`] gives rows.
    pub fn layout(&self) -> SchemaRef {
        Arc::new(map_columns(&self.common, uniform_type))
    }

    /// The compared columns of one side, in which equal values have equal bytes. `then` runs on the decoding threads.
    pub fn run(
        &self,
        side: usize,
        then: impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> BatchIterator {
        let (positions, layout): (Vec<usize>, _) =
            (self.compared.iter().map(|pair| pair[side]).collect(), self.layout());
        self.scans[side].run(move |batch| {
            let columns = positions.iter().zip(layout.fields()).map(|(&position, field)| {
                let exact = conform_array(batch.column(position), field.data_type(), Target::Exact);
                exact.and_then(|exact| canonical(exact, field)).map_err(|error| error.in_column(field.name()))
            });
            then(batch_of(&layout, columns.collect::<Result<_>>()?, batch.num_rows())?)
        })
    }

    /// One row of a batch from [`Self::run`] as text.
    pub fn spell(&self, batch: &RecordBatch, row: usize) -> Result<Vec<Option<String>>> {
        let cell =
            |(column, field): (&ArrayRef, &FieldRef)| Ok(spell_cells(&column.slice(row, 1), field)?.pop().flatten());
        batch.columns().iter().zip(self.common.fields()).map(cell).collect()
    }

    /// How far the reading of both sides has come, if it started when `bytes_before` had been read.
    pub fn fraction_read(&self, bytes_before: u64) -> Option<f64> {
        let size: u64 = self.scans.iter().map(|scan| scan.dataset.size()).sum::<Option<u64>>()?;
        Some(((self.bytes_read() - bytes_before) as f64 / size as f64).min(1.0))
    }

    pub fn bytes_read(&self) -> u64 {
        self.scans.iter().map(|scan| scan.dataset.bytes_read()).sum()
    }
}

/// `array` with one form of NaN, and no padding on a `char`.
fn canonical(array: ArrayRef, field: &FieldRef) -> Result<ArrayRef> {
    fn one_nan<T: ArrowPrimitiveType>(array: &ArrayRef, nan: T::Native) -> ArrayRef {
        Arc::new(
            array
                .as_primitive::<T>()
                .unary::<_, T>(|value| if value.partial_cmp(&value).is_some() { value } else { nan }),
        )
    }
    Ok(match array.data_type() {
        DataType::Float16 => one_nan::<Float16Type>(&array, <Float16Type as ArrowPrimitiveType>::Native::NAN),
        DataType::Float32 => one_nan::<Float32Type>(&array, f32::NAN),
        DataType::Float64 => one_nan::<Float64Type>(&array, f64::NAN),
        DataType::Utf8 if is_padded(field) => Arc::new(
            array.as_string::<i32>().iter().map(|text| Some(text?.trim_end_matches(' '))).collect::<StringArray>(),
        ),
        nested if nested.is_nested() && contains(nested, &|leaf| leaf.is_floating() || *leaf == DataType::Utf8) => {
            let (data, fields) = (array.to_data(), child_fields(nested));
            let children = data
                .child_data()
                .iter()
                .zip(fields)
                .map(|(child, field)| Ok(canonical(make_array(child.clone()), field)?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array,
    })
}
