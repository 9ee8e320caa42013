//! Makes each file of a transactional table give only the rows that still stand.
//!
//! A file holds *events*: a row's id, what was done to it, in which write, and its values. The ids of all updates and
//! deletes are read first. After that, files are read in parallel like any others, and an event counts unless a
//! later one has its id.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use pilaster_scan::inspection::{Detail, Inspection};
use pilaster_scan::layout::batch_of;
use pilaster_scan::{Error, Projection, Result, RowSelection, ScanRequest, Splits, TableReader};
use rayon::prelude::*;

use super::folders::{Kind, Role};
use crate::Format;
use crate::bucket::hive_bucket;
use crate::member::{Member, map_batches};

const INSERT: i32 = 0;
const DELETE: i32 = 2;
/// The position of the struct of values, after the operation, the id's three parts and the write.
const ROW: usize = 5;

/// The write that first inserted the row, its bucket with that write's statement, and its number there.
type RowId = (i64, i32, i64);
/// The write of an event, then the place of its file among those of that write. A delete is the last of its write,
/// since a compaction leaves no order among statements.
type Moment = (i64, u32);

/// The last update or delete of each row that has had one, by id.
struct Changes(Vec<(RowId, Moment)>);

/// The columns of a file of events.
fn row_fields(member: &Member) -> Option<Fields> {
    use DataType::*;
    let types: Vec<&DataType> = member.fields.iter().map(|field| field.data_type()).collect();
    match types[..] {
        [Int32, Int64, Int32, Int64, Int64, Struct(row)] if member.format == Format::Orc => {
            ["operation", "_col0"].contains(&member.fields[0].name().as_str()).then(|| row.clone())
        }
        _ => None,
    }
}

fn event_columns() -> impl Iterator<Item = (usize, Projection)> {
    (0..ROW).map(|position| (position, Projection::All))
}

/// Each event's operation, id and write.
fn events(batch: &RecordBatch) -> impl Iterator<Item = (i32, RowId, i64)> {
    let [operations, buckets] = [0, 2].map(|at| batch.column(at).as_primitive::<Int32Type>().values());
    let [origins, numbers, writes] = [1, 3, 4].map(|at| batch.column(at).as_primitive::<Int64Type>().values());
    (0..batch.num_rows()).map(move |row| (operations[row], (origins[row], buckets[row], numbers[row]), writes[row]))
}

impl Changes {
    fn read(files: &[(Member, Role)]) -> Result<Self> {
        let of_file = |(place, (member, role)): (usize, &(Member, Role))| {
            let mut changes = Vec::new();
            if matches!(role.writes.kind, Kind::Delta | Kind::DeleteDelta) && row_fields(member).is_some() {
                let request =
                    ScanRequest { projection: Projection::Fields(event_columns().collect()), ..ScanRequest::default() };
                for batch in member.reader.splits(&request)?.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                    let batch = batch.map_err(|error| error.in_file(&member.name))?;
                    let counts = |&(operation, _, write): &(i32, RowId, i64)| {
                        operation != INSERT && role.committed.contains(write as u64)
                    };
                    let change = |(operation, id, write)| {
                        (id, (write, if operation == DELETE { u32::MAX } else { place as u32 }))
                    };
                    changes.extend(events(&batch).filter(counts).map(change));
                }
            }
            Ok(changes)
        };
        let mut changes = files.par_iter().enumerate().map(of_file).collect::<Result<Vec<_>>>()?.concat();
        changes.par_sort_unstable_by_key(|&(id, moment)| (id, std::cmp::Reverse(moment)));
        changes.dedup_by_key(|(id, _)| *id);
        Ok(Self(changes))
    }

    /// Those with ids from `first` to `last`.
    fn between(&self, first: RowId, last: RowId) -> &[(RowId, Moment)] {
        let from = &self.0[self.0.partition_point(|(id, _)| *id < first)..];
        &from[..from.partition_point(|(id, _)| *id <= last)]
    }
}

/// Replaces the members that have a role with ones that give their standing rows.
pub(crate) fn merge(members: Vec<(Member, Option<Role>)>) -> Result<Vec<Member>> {
    let (mut merged, mut members) = (Vec::new(), members.into_iter().peekable());
    while let Some((member, role)) = members.next() {
        let Some(role) = role else {
            merged.push(member);
            continue;
        };
        let (partition, mut files) = (role.partition.clone(), vec![(member, role)]);
        let is_alongside =
            |(_, role): &(_, Option<Role>)| role.as_ref().is_some_and(|role| Arc::ptr_eq(&role.partition, &partition));
        while let Some((member, Some(role))) = members.next_if(is_alongside) {
            files.push((member, role));
        }
        merged.extend(merge_partition(files)?);
    }
    Ok(merged)
}

fn merge_partition(files: Vec<(Member, Role)>) -> Result<Vec<Member>> {
    let changes = Arc::new(Changes::read(&files)?);
    let (mut members, mut rows_before) = (Vec::new(), HashMap::new());
    for (place, (mut member, role)) in files.into_iter().enumerate() {
        let (fields, view) = match row_fields(&member) {
            _ if role.writes.kind == Kind::DeleteDelta => continue,
            Some(row) => (row, View::Events { changes: changes.clone(), role, place: place as u32 }),
            None if changes.0.is_empty() => {
                members.push(member);
                continue;
            }
            None => {
                let rows = standing_rows(&member, &role, &changes, &mut rows_before);
                (member.fields.clone(), View::Plain(rows.map_err(|error| error.in_file(&member.name))?))
            }
        };
        member.reader = Arc::new(Standing { file: member.reader, schema: Arc::new(Schema::new(fields.clone())), view });
        member.fields = fields;
        if member.is_nameless() {
            // An UPDATE numbers its columns from 1.
            let renumbered =
                member.fields.iter().enumerate().map(|(at, field)| Field::clone(field).with_name(format!("_col{at}")));
            member.fields = renumbered.collect();
        }
        member.hive_storage = Err(Error::unsupported("an external table cannot be transactional")
            .with_help("convert it to a plain table first"));
        members.push(member);
    }
    Ok(members)
}

/// A file without events has no ids. Its rows are numbered through all such files of its write and bucket.
fn standing_rows(
    member: &Member,
    role: &Role,
    changes: &Changes,
    rows_before: &mut HashMap<(u64, u32, u32), u64>,
) -> Result<RowSelection> {
    let unknown =
        || Error::unsupported("the ids of this file's rows are not known, so deletes cannot be applied to it");
    let (bucket, rows) = hive_bucket(Path::new(&member.name)).zip(member.reader.row_count()).ok_or_else(unknown)?;
    let (write, statement) = (role.writes.first, role.writes.statement.unwrap_or(0));
    let before = rows_before.entry((write, statement, bucket)).or_default();
    let first = std::mem::replace(before, *before + rows);
    // Hive 2 stores the bare bucket. Later Hive packs a version, the bucket and the statement.
    let spellings = [bucket as i32, (1 << 29 | bucket << 16 | statement) as i32];
    let changed = spellings.into_iter().flat_map(|bucket| {
        changes.between((write as i64, bucket, first as i64), (write as i64, bucket, (first + rows) as i64 - 1))
    });
    let mut gone: Vec<u64> = changed.map(|((_, _, number), _)| *number as u64 - first).chain([rows]).collect();
    gone.sort_unstable();
    gone.dedup();
    Ok(gone
        .into_iter()
        .scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end))
        .filter(|kept| !kept.is_empty())
        .collect())
}

struct Standing {
    file: Arc<dyn TableReader>,
    schema: SchemaRef,
    view: View,
}

#[derive(Clone)]
enum View {
    Events { changes: Arc<Changes>, role: Role, place: u32 },
    Plain(RowSelection),
}

impl TableReader for Standing {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn row_count(&self) -> Option<u64> {
        None
    }

    fn splits(&self, request: &ScanRequest) -> Result<Splits> {
        let (changes, role, place) = match self.view.clone() {
            View::Plain(rows) => return self.file.splits(&ScanRequest { rows: Some(rows), ..request.clone() }),
            View::Events { changes, role, place } => (changes, role, place),
        };
        let schema = request.projection.apply(&self.schema);
        let row = (!schema.fields().is_empty()).then(|| (ROW, request.projection.clone()));
        let projection = Projection::Fields(event_columns().chain(row).collect());
        let filter = request.filter.as_ref().map(|filter| filter.moved(|path| [&[ROW], path].concat())).transpose()?;
        let splits = self.file.splits(&ScanRequest { projection, filter, ..request.clone() })?;
        Ok(map_batches(splits, move |batch| {
            let batch = batch?;
            let ids = || events(&batch).map(|(_, id, _)| id);
            let near = ids().min().zip(ids().max()).map_or(&[][..], |(first, last)| changes.between(first, last));
            let stands = events(&batch).map(|(operation, id, write)| {
                let last = near.binary_search_by_key(&id, |(id, _)| *id).ok().map(|found| near[found].1);
                operation != DELETE
                    && (role.writes.kind == Kind::Base || role.committed.contains(write as u64))
                    && last.is_none_or(|last| last < (write, place) || last == (write, place) && operation != INSERT)
            });
            let stands = BooleanArray::new(stands.collect(), None);
            let columns = batch.columns().get(ROW).map_or(Vec::new(), |row| row.as_struct().columns().to_vec());
            Ok(arrow_select::filter::filter_record_batch(&batch_of(&schema, columns, batch.num_rows())?, &stands)?)
        }))
    }

    fn inspect(&self, detail: Detail) -> Result<Inspection> {
        self.file.inspect(detail)
    }

    fn timestamps_fit_nanoseconds(&self) -> bool {
        self.file.timestamps_fit_nanoseconds()
    }
}
