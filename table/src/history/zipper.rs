//! Compares open rows with a day's rows. Both come in one stream, sorted by key, with a key's open row first.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::layout::batch_of;
use pilaster_scan::predicate::{Filter, col};
use pilaster_scan::types::{field_finder, find_field};
use pilaster_scan::{Error, Result, SortKey};
use pilaster_text::spell_cells;

use super::{Day, MergeOptions, MergeSummary, OPEN_END};
use crate::partition::{repeated, typed_value};
use crate::shuffle::{Order, Pile, Run};

pub(super) const KEYS_NAMED: usize = 10;

/// Rows for the table's next state.
#[derive(Default)]
pub(super) struct Output {
    pub open: Option<RecordBatch>,
    pub closed: Option<RecordBatch>,
}

pub(super) struct Zipper {
    table: SchemaRef,
    /// The table's columns, and whether the row is one of the day's.
    pub tagged: SchemaRef,
    key: Vec<usize>,
    start: usize,
    end: usize,
    by_key: Order,
    /// There is none if all columns are in the key.
    by_value: Option<Order>,
    starts_today: Filter,
    day: Day,
    is_snapshot: bool,
    /// The rows of the last key seen, which the next batch may add to.
    unfinished: Option<RecordBatch>,
    repeated_keys: Vec<String>,
    repeated_count: u64,
    pub summary: MergeSummary,
}

impl Zipper {
    pub fn new(table: &SchemaRef, options: &MergeOptions) -> Result<Self> {
        let find = |name: &String, help: &str| {
            find_field(table.fields(), name)
                .ok_or_else(|| Error::invalid_argument(format!("the table has no column `{name}`")).with_help(help))
        };
        let date = |name: &String| {
            let position = find(name, "name its date columns with --start-column and --end-column")?;
            match table.field(position).data_type() {
                DataType::Date32 | DataType::Utf8 => Ok(position),
                _ => Err(Error::unsupported(format!(
                    "it is {}, and must be date or string",
                    type_text(table.field(position))
                ))
                .in_column(name)),
            }
        };
        let (start, end) = (date(&options.columns.start)?, date(&options.columns.end)?);
        let key: Vec<usize> = options.key.iter().map(|name| find(name, "check --key")).collect::<Result<_>>()?;
        if start == end
            || key.is_empty()
            || key.iter().any(|at| [start, end].contains(at) || table.field(*at).data_type().is_nested())
        {
            return Err(Error::invalid_argument(
                "a history table needs two date columns, and a key of other, flat columns",
            ));
        }
        let values: Vec<usize> =
            (0..table.fields().len()).filter(|at| !key.contains(at) && ![start, end].contains(at)).collect();
        let order = |columns: &[usize]| Order::of_columns(table, columns.iter().map(|&at| (at, false)));
        let fields = table.fields().iter().map(|field| Field::clone(field).with_nullable(true));
        Ok(Self {
            table: table.clone(),
            tagged: Arc::new(Schema::new(fields.chain([Field::new("", DataType::Boolean, false)]).collect::<Fields>())),
            by_key: order(&key)?,
            by_value: (!values.is_empty()).then(|| order(&values)).transpose()?,
            starts_today: Filter::bind(&col(&options.columns.start).eq(options.date.to_string().as_str()), table)?,
            key,
            start,
            end,
            day: options.date,
            is_snapshot: options.is_snapshot,
            unfinished: None,
            repeated_keys: Vec::new(),
            repeated_count: 0,
            summary: MergeSummary::default(),
        })
    }

    pub fn sort_keys(&self) -> Vec<SortKey> {
        self.key.iter().map(|&at| SortKey { column: self.table.field(at).name().clone(), descending: false }).collect()
    }

    fn dates(&self, day: &str, column: usize, rows: usize) -> Result<ArrayRef> {
        repeated(&typed_value(day, self.table.field(column), false)?, rows)
    }

    fn tag(&self, mut columns: Vec<ArrayRef>, rows: usize, is_new: bool) -> Result<RecordBatch> {
        columns.push(Arc::new(BooleanArray::from(vec![is_new; rows])));
        batch_of(&self.tagged, columns, rows)
    }

    pub fn tag_open(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.tag(batch.columns().to_vec(), batch.num_rows(), false)
    }

    /// The day's rows as the open rows that they would become.
    pub fn tag_new(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let find = field_finder(batch.schema_ref().fields());
        let column = |(position, field): (usize, &Arc<Field>)| {
            let Some(found) = find(field.name()) else {
                let day = if position == self.start { self.day.to_string() } else { OPEN_END.into() };
                return self.dates(&day, position, batch.num_rows());
            };
            let column = conform_array(batch.column(found), field.data_type(), Target::AnyLayout)?;
            match column
                .logical_nulls()
                .filter(|_| self.key.contains(&position))
                .and_then(|nulls| nulls.iter().position(|valid| !valid))
            {
                Some(row) => Err(Error::bad_value("a key cannot be NULL")
                    .at_row(row as u64)
                    .with_help("leave such rows out with --where")),
                None => Ok(column),
            }
        };
        let columns = self
            .table
            .fields()
            .iter()
            .enumerate()
            .map(|own| column(own).map_err(|error| error.in_column(own.1.name())));
        self.tag(columns.collect::<Result<_>>()?, batch.num_rows(), true)
    }

    /// A key as messages show it. `batch` starts with the table's columns.
    pub fn key_text(&self, batch: &RecordBatch, row: usize) -> Result<String> {
        let part = |&at: &usize| {
            let text = spell_cells(&batch.column(at).slice(row, 1), self.table.field(at))?.pop().flatten();
            Ok(format!("{}={:.60}", self.table.field(at).name(), text.as_deref().unwrap_or("NULL")))
        };
        Ok(self.key.iter().map(part).collect::<Result<Vec<_>>>()?.join(" "))
    }

    /// Takes the next batch of the stream, or `None` at its end.
    pub fn step(&mut self, next: Option<RecordBatch>) -> Result<Output> {
        let is_last = next.is_none();
        let batches: Vec<RecordBatch> = self.unfinished.take().into_iter().chain(next).collect();
        let whole =
            |(batch, rows): (usize, &RecordBatch)| Run { batch: batch as u32, start: 0, len: rows.num_rows() as u32 };
        let runs: Vec<Run> = batches.iter().enumerate().map(whole).collect();
        if runs.is_empty() {
            return Ok(Output::default());
        }
        let batch = Pile::new(&self.tagged, &batches)?.gather(&runs)?;
        let (keys, rows) = (self.by_key.keys(&batch)?, batch.num_rows());
        let values = self.by_value.as_ref().map(|order| order.keys(&batch)).transpose()?;
        let (is_new, starts_today) =
            (batch.column(self.table.fields().len()).as_boolean(), self.starts_today.test(&batch)?);
        let (mut open, mut closed, mut first) = (Vec::new(), Vec::new(), 0);
        while first < rows {
            let end = (first + 1..rows).find(|&row| keys.row(row) != keys.row(first)).unwrap_or(rows);
            if end == rows && !is_last {
                // Three rows show all that can be wrong with a key.
                self.unfinished = Some(batch.slice(first, (rows - first).min(3)));
                break;
            }
            let news = (first..end).find(|&row| is_new.value(row)).unwrap_or(end);
            let (old, new) = ((0, first as u32), (0, news as u32));
            // A row that started today never held for a whole day, so a second merge of the day replaces it.
            let mut close = || closed.extend((!starts_today.value(first)).then_some(old));
            match (news - first, end - news) {
                (2.., _) => {
                    let message = format!("the table has several open rows for {}", self.key_text(&batch, first)?);
                    return Err(Error::bad_value(message).with_help("check --key"));
                }
                (_, 2..) => {
                    self.repeated_count += 1;
                    if self.repeated_keys.len() < KEYS_NAMED {
                        self.repeated_keys.push(self.key_text(&batch, first)?);
                    }
                }
                (0, _) => {
                    open.push(new);
                    self.summary.added += 1;
                }
                (_, 0) if self.is_snapshot => {
                    close();
                    self.summary.closed += 1;
                }
                (_, 1) if values.as_ref().is_some_and(|values| values.row(first) != values.row(news)) => {
                    close();
                    open.push(new);
                    self.summary.changed += 1;
                }
                _ => {
                    open.push(old);
                    self.summary.unchanged += 1;
                }
            }
            first = end;
        }
        if self.repeated_count > 0 {
            return Ok(Output::default());
        }
        let pile =
            Pile::new(&self.tagged.project(&(0..self.table.fields().len()).collect::<Vec<_>>())?.into(), &[batch])?;
        let gather = |picks: Vec<(u32, u32)>| (!picks.is_empty()).then(|| pile.gather(&picks)).transpose();
        Ok(Output { open: gather(open)?, closed: gather(closed)?.map(|rows| self.ended_yesterday(&rows)).transpose()? })
    }

    fn ended_yesterday(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        columns[self.end] = self.dates(&Day(self.day.0 - 1).to_string(), self.end, batch.num_rows())?;
        batch_of(batch.schema_ref(), columns, batch.num_rows())
    }

    pub fn refuse_repeated_keys(&self) -> Result<()> {
        let others = self.repeated_count - self.repeated_keys.len() as u64;
        let others = if others > 0 { format!(" and {others} more") } else { String::new() };
        match self.repeated_count {
            0 => Ok(()),
            _ => {
                Err(Error::bad_value(format!("the day has duplicate keys: {}{others}", self.repeated_keys.join(", ")))
                    .with_help("keep one row for each key, or add a column to --key"))
            }
        }
    }
}
