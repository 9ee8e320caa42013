//! Struct, list, map and union columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use arrow_schema::{DataType, Fields, UnionFields};
use pilaster_encoding::arrays::offset_buffer;
use pilaster_scan::layout::{collection_of, struct_of, union_of};
use pilaster_scan::limits::Room;
use pilaster_scan::types::child_fields;
use pilaster_scan::{Error, Result};

use super::column::skipping;
use super::column::{ColumnReader, Rows, ValueReader};
use super::runs::{ByteReader, IntegerReader};
use super::string::read_offsets;
use super::string::skip_lengths;
use super::stripe::ColumnStreams;
use crate::proto::StreamKind;
use crate::schema::Column;

struct Child {
    name: String,
    reader: ColumnReader,
}

impl Child {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        self.reader.read(rows).map_err(|error| error.in_column(&self.name))
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        self.reader.skip(count).map_err(|error| error.in_column(&self.name))
    }
}

pub fn open(streams: &mut ColumnStreams, column: &Column, row_group: usize) -> Result<ValueReader> {
    let open_child = |child: &Column| {
        let name = child.field.name().clone();
        let reader = ColumnReader::open(streams.stripe, child, row_group).map_err(|error| error.in_column(&name))?;
        Ok(Child { name, reader })
    };
    let children: Vec<Child> = column.children.iter().map(open_child).collect::<Result<_>>()?;
    Ok(match column.field.data_type().clone() {
        DataType::Struct(fields) => skipping(
            children,
            |children, count| skip_each(children, count),
            move |children, rows| {
                let columns = children.iter_mut().map(|child| child.read(&rows)).collect::<Result<_>>()?;
                Ok(Arc::new(struct_of(&fields, columns, rows.nulls, rows.count)?))
            },
        ),
        DataType::Union(fields, _) => {
            skipping((streams.bytes()?, children), skip_union, move |(tags, children), rows| {
                read_union(&fields, &tags.read(rows.values())?, children, &rows)
            })
        }
        collection => {
            let readers = (streams.integers(StreamKind::Length, false)?, children);
            skipping(readers, skip_collection, move |(lengths, children), rows| {
                let offsets = read_offsets(lengths, &rows, Room::check_values)?;
                let items = Rows::dense(offsets[rows.count] as usize, rows.room);
                let mut arrays: Vec<ArrayRef> =
                    children.iter_mut().map(|child| child.read(&items)).collect::<Result<_>>()?;
                let items = match &collection {
                    DataType::Map(entries, _) => map_entries(entries.data_type(), arrays, items.count)?,
                    _ => arrays.remove(0),
                };
                collection_of(&collection, offset_buffer(offsets)?, items, rows.nulls)
            })
        }
    })
}

fn skip_each(children: &mut [Child], count: usize) -> Result<()> {
    children.iter_mut().try_for_each(|child| child.skip(count))
}

fn skip_collection((lengths, children): &mut (IntegerReader<i32>, Vec<Child>), count: usize) -> Result<()> {
    let items = skip_lengths(lengths, count)?;
    Room::ONE_ROW.check_values(items / count.max(1))?;
    skip_each(children, items)
}

fn skip_union((tags, variants): &mut (ByteReader, Vec<Child>), count: usize) -> Result<()> {
    let mut counts = [0; 256];
    tags.read(count)?.into_iter().for_each(|tag| counts[usize::from(tag)] += 1);
    variants.iter_mut().zip(counts).try_for_each(|(variant, count)| variant.skip(count))
}

fn map_entries(entries: &DataType, pair: Vec<ArrayRef>, count: usize) -> Result<ArrayRef> {
    if pair[0].logical_null_count() > 0 {
        return Err(Error::unsupported("a map has a NULL key, which Arrow cannot hold")
            .with_help("leave the column out with --columns"));
    }
    let fields: Fields = child_fields(entries).into_iter().cloned().collect();
    Ok(Arc::new(struct_of(&fields, pair, None, count)?))
}

fn read_union(fields: &UnionFields, tags: &[u8], variants: &mut [Child], rows: &Rows) -> Result<ArrayRef> {
    let null_tag = variants.len();
    if tags.iter().any(|&tag| usize::from(tag) >= null_tag) {
        return Err(Error::corrupt("a union's tag names no type"));
    }
    // Spreading puts zero in NULL rows, so tags count from the NULL one until it is done.
    let shifted = rows.spread(tags.iter().map(|&tag| tag as i8 - null_tag as i8).collect());
    let type_ids: Vec<i8> = shifted.into_iter().map(|tag| tag + null_tag as i8).collect();
    let mut counts = vec![0; null_tag + 1];
    let next_offset = |&tag: &i8| {
        counts[tag as usize] += 1;
        counts[tag as usize] as i32 - 1
    };
    let offsets = type_ids.iter().map(next_offset).collect();
    let mut arrays: Vec<ArrayRef> = variants
        .iter_mut()
        .zip(&counts)
        .map(|(variant, &count)| variant.read(&Rows::dense(count, rows.room)))
        .collect::<Result<_>>()?;
    arrays.push(Arc::new(NullArray::new(counts[null_tag])));
    union_of(fields, type_ids.into(), Some(offsets), arrays)
}
