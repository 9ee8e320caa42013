//! Struct, list, map and union columns. A child column holds only the values that its parent really has.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use arrow_schema::DataType;
use arrow_select::filter::filter;
use arrow_select::take::take;
use pilaster_scan::Result;
use pilaster_scan::layout::{collection_parts, for_each_valid};
use pilaster_scan::types::union_variants;
use rayon::prelude::*;

use super::column::{self, EncodedColumn, Group, Values, nulls_of};
use super::number::summarize;
use super::statistics::Summary;
use super::stream::{Content, IntegerStream, PlainStream};
use crate::proto::{StreamKind, TypeKind};

/// Encodes the column's own streams, and returns the columns inside it.
pub(super) fn nested(out: &mut Values, groups: Vec<Group>) -> Result<Vec<EncodedColumn>> {
    let (context, column) = (out.context, out.column);
    let mut lengths = IntegerStream::new(StreamKind::Length, false, context.settings);
    let mut tags = PlainStream::new(StreamKind::Data, Content::Numbers);
    let mut children: Vec<Vec<Group>> = vec![Vec::new(); column.children.len()];
    for group in groups {
        let mut inner = vec![Group::default(); children.len()];
        let summary = match column.kind {
            TypeKind::Struct => split_structs(&group, &mut inner)?,
            TypeKind::Union => split_unions(&group, &mut inner, &mut tags)?,
            _ => split_collections(&group, &mut inner, &mut lengths)?,
        };
        out.end_group(summary, Vec::new);
        children.iter_mut().zip(inner).for_each(|(groups, group)| groups.push(group));
    }
    match column.kind {
        TypeKind::Struct => {}
        TypeKind::Union => out.streams.push(tags),
        _ => out.streams.push(lengths.finish()),
    }
    // One task a column, since their costs differ widely. Of several errors, the first column's is reported.
    let encoded: Vec<Result<_>> = (column.children.par_iter().zip(children).with_max_len(1))
        .map(|(child, groups)| {
            column::encode(context, child, groups).map_err(|error| error.in_column(child.field.name()))
        })
        .collect();
    Ok(encoded.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn split_structs(group: &Group, inner: &mut [Group]) -> Result<Summary> {
    let has_null = group.arrays.iter().any(|array| array.null_count() > 0);
    for (position, child) in inner.iter_mut().enumerate() {
        let field = |array: &ArrayRef| match nulls_of(array) {
            Some(nulls) => filter(array.as_struct().column(position), &nulls.into_inner().into()),
            None => Ok(array.as_struct().column(position).clone()),
        };
        let arrays = group.arrays.iter().map(field).collect::<std::result::Result<_, _>>()?;
        *child = Group {
            arrays,
            first_row: group.first_row.filter(|_| !has_null),
            under_null: group.under_null || has_null,
        };
    }
    Ok(Summary::None)
}

fn split_collections(group: &Group, inner: &mut [Group], stream: &mut IntegerStream) -> Result<Summary> {
    let mut lengths = Vec::with_capacity(group.len());
    for array in &group.arrays {
        let (offsets, items) = collection_parts(array)?;
        let before = lengths.len();
        for_each_valid(array, |row| lengths.push(i64::from(offsets[row + 1] - offsets[row])));
        let mut items = items.slice(offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize);
        // Arrow lets a NULL list cover items.
        if lengths[before..].iter().sum::<i64>() != items.len() as i64 {
            let mut kept = BooleanBufferBuilder::new(items.len());
            offsets.lengths().enumerate().for_each(|(row, length)| kept.append_n(length, array.is_valid(row)));
            items = filter(&items, &BooleanArray::from(kept.finish()))?;
        }
        let columns = if array.as_map_opt().is_some() { items.as_struct().columns().to_vec() } else { vec![items] };
        inner.iter_mut().zip(columns).for_each(|(child, column)| child.arrays.push(column));
    }
    stream.push_group(&lengths);
    let (bounds, items) = summarize(&lengths);
    Ok(Summary::Collections { bounds, items: items as u64 })
}

/// For a union, the rows that hold the variant which stands for NULL.
pub fn union_nulls(array: &dyn Array) -> Option<NullBuffer> {
    let DataType::Union(fields, _) = array.data_type() else { return None };
    let real: Vec<i8> = union_variants(fields).map(|(id, _)| id).collect();
    Some(array.as_union().type_ids().iter().map(|id| real.contains(id)).collect::<BooleanBuffer>().into())
}

fn split_unions(group: &Group, inner: &mut [Group], stream: &mut PlainStream) -> Result<Summary> {
    let mut tags = Vec::with_capacity(group.len());
    for union in group.arrays.iter().map(|array| array.as_union()) {
        let ids: Vec<i8> = union_variants(union.fields()).map(|(id, _)| id).collect();
        let mut picked = vec![Vec::new(); ids.len()];
        for row in 0..union.len() {
            if let Some(tag) = ids.iter().position(|id| *id == union.type_id(row)) {
                tags.push(tag as u8);
                picked[tag].push(union.value_offset(row) as u32);
            }
        }
        for ((child, id), rows) in inner.iter_mut().zip(ids).zip(picked) {
            child.arrays.push(take(union.child(id), &UInt32Array::from(rows), None)?);
        }
    }
    stream.push_byte_runs(&tags);
    Ok(Summary::None)
}
