//! Files read together as one table.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use pilaster_scan::conform::check_conversion;
use pilaster_scan::inspection::{Detail, Inspection};
use pilaster_scan::types::{find_field, map_columns, map_leaves, matching_field};
use pilaster_scan::{Error, Result, UserMetadata, Workers, WriterHints};
use pilaster_text::TextOptions;
use rayon::prelude::*;

use crate::member::Member;
use crate::merge::merge_fields;
use crate::{Format, Inputs, Scan, partition};

#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The table's columns, for example from [`parse_schema`](pilaster_scan::hive_type::parse_schema). Text is parsed as these types.
    /// Columns of ORC and Parquet files are matched by name and widened. If not given, the files decide.
    pub schema: Option<SchemaRef>,
    pub text: TextOptions,
    pub hints: WriterHints,
    /// In a string column, read the partition for NULL as `__HIVE_DEFAULT_PARTITION__`, as Hive's queries show it.
    pub partitions_as_hive_prints: bool,
    /// If not given, a shared pool with a thread for each core.
    pub workers: Option<Workers>,
}

/// Open files with one schema. Cloning is cheap.
#[derive(Clone)]
pub struct Dataset {
    pub(crate) members: Arc<[Member]>,
    pub(crate) schema: SchemaRef,
    /// The columns that come from folder names.
    pub(crate) partition_keys: Vec<String>,
    pub(crate) root: PathBuf,
    pub(crate) workers: Workers,
    declared: Option<SchemaRef>,
    bytes_read: Arc<AtomicU64>,
}

impl Dataset {
    /// Reads each file's footer, or for text a sample.
    pub fn open(inputs: Inputs, options: &ReadOptions) -> Result<Self> {
        let Inputs { files, root, bytes_read } = inputs;
        let workers = options.workers.clone().map_or_else(Workers::shared, Ok)?;
        let mut partition_keys: Vec<String> = Vec::new();
        for (key, _) in files.iter().flat_map(|file| &file.partition) {
            if !has_name(&partition_keys, key) {
                partition_keys.push(key.clone());
            }
        }
        let declared = options.schema.clone();
        let stored = declared.as_ref().map(|schema| Arc::new(Schema::new(stored_fields(schema, &partition_keys))));
        let open = |file| Member::open(file, stored.as_ref(), options);
        let members: Vec<Result<Member>> = workers.run(|| files.into_par_iter().map(open).collect());
        let members = members.into_iter().collect::<Result<_>>()?;
        let schema = Arc::new(Schema::empty());
        Self { members: Arc::new([]), schema, partition_keys, root, workers, declared, bytes_read }
            .with_members(members)
    }

    fn with_members(mut self, mut members: Vec<Member>) -> Result<Self> {
        let declared = self.declared.as_ref().map(|schema| stored_fields(schema, &self.partition_keys));
        let named = members.iter().filter(|member| !member.is_nameless()).map(|member| member.fields.clone());
        if let Some(names) = declared.clone().or_else(|| named.reduce(longer_names)) {
            members.iter_mut().filter(|member| member.is_nameless()).for_each(|member| member.name_by_position(&names));
        }
        let stored = declared.map_or_else(|| merged_fields(&members), Ok)?;
        for member in &mut members {
            adopt_types(member, &stored).map_err(|error| error.in_file(&member.name))?;
        }
        self.partition_keys.retain(|key| find_field(&stored, key).is_none());
        let mut fields = self.declared.as_ref().map_or(&stored, |schema| schema.fields()).to_vec();
        for key in &self.partition_keys {
            if !fields.iter().any(|field| field.name().eq_ignore_ascii_case(key)) {
                let folders = members.iter().flat_map(|member| &member.partition);
                let values =
                    folders.filter(|(held, _)| held.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str());
                fields.push(Field::new(key, partition::infer_type(values), true).into());
            }
        }
        Ok(Self { members: members.into(), schema: Arc::new(Schema::new(fields)), ..self })
    }

    /// The same files with inferred types that hold the value that `error` was about.
    pub(crate) fn widened(&self, error: &Error) -> Option<Self> {
        let mut members = self.members.to_vec();
        let member = members.iter_mut().find(|member| Some(member.name.as_str()) == error.file())?;
        member.reader = member.reader.widened(error)?;
        member.fields = member.reader.schema().fields().clone();
        self.clone().with_members(members).ok().filter(|wider| wider.schema != self.schema)
    }

    /// The logical types of the columns: the files' own, then those of partition folders.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The format of the first file.
    pub fn format(&self) -> Option<Format> {
        self.members.first().map(|member| member.format)
    }

    /// The number of rows, if footers give it.
    pub fn row_count(&self) -> Option<u64> {
        self.members.iter().try_fold(0_u64, |rows, member| rows.checked_add(member.reader.row_count()?))
    }

    /// The size of all files. It is not known if one is a stream.
    pub fn size(&self) -> Option<u64> {
        self.members.iter().map(|member| member.size).sum()
    }

    /// The bytes read from the files so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// The user metadata that all files agree on.
    pub fn metadata(&self) -> UserMetadata {
        let each = self.members.iter().filter(|member| member.size != Some(0)).map(|member| member.reader.metadata());
        each.reduce(|common, next| common.into_iter().filter(|pair| next.contains(pair)).collect()).unwrap_or_default()
    }

    /// True for one file under its own schema.
    pub(crate) fn is_as_stored(&self) -> bool {
        self.members.len() == 1 && self.declared.is_none()
    }

    /// What the user should hear about the rows read so far, such as how many bad cells became NULL.
    pub fn warnings(&self) -> Vec<String> {
        let of_member = |member: &Member| {
            member
                .reader
                .warnings()
                .into_iter()
                .map(|warning| format!("{}: {warning}", member.name))
                .collect::<Vec<_>>()
        };
        let is_missing = |field: &&FieldRef| {
            let lacks_it = |member: &Member| find_field(&member.fields, field.name()).is_none();
            !has_name(&self.partition_keys, field.name()) && self.members.iter().all(lacks_it)
        };
        let missing = self.declared.iter().flat_map(|schema| schema.fields()).filter(is_missing);
        let missing = missing.map(|field| format!("no file has the column `{}`, so it is NULL", field.name()));
        missing.chain(self.members.iter().flat_map(of_member)).collect()
    }

    /// Each file's name and how it is stored.
    pub fn inspect(&self, detail: Detail) -> impl Iterator<Item = Result<(&str, Inspection)>> {
        self.members.iter().map(move |member| {
            Ok((member.name.as_str(), member.reader.inspect(detail).map_err(|error| error.in_file(&member.name))?))
        })
    }

    pub fn scan(&self) -> Scan {
        Scan::new(self.clone())
    }
}

pub(crate) fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|held| held.eq_ignore_ascii_case(name))
}

/// The fields of `first`, then those of `later` in the positions after them.
fn longer_names(first: Fields, later: Fields) -> Fields {
    first.iter().chain(later.iter().skip(first.len())).cloned().collect()
}

fn stored_fields(schema: &Schema, partition_keys: &[String]) -> Fields {
    schema.fields().iter().filter(|field| !has_name(partition_keys, field.name())).cloned().collect()
}

fn merged_fields(members: &[Member]) -> Result<Fields> {
    // A file with no columns has no rows, so it makes no column optional.
    let described: Vec<&Member> = members.iter().filter(|member| !member.fields.is_empty()).collect();
    let [first, others @ ..] = &described[..] else { return Ok(Fields::empty()) };
    if others.is_empty() {
        return Ok(first.fields.clone());
    }
    if let Some(text) = described.iter().find(|member| member.format.is_text())
        && described.iter().any(|member| !member.format.is_text())
    {
        return Err(Error::bad_value("this file is not ORC or Parquet, as others are")
            .in_file(&text.name)
            .with_help("leave it out with a glob, or give --schema to read it as text"));
    }
    let from_text = first.format.is_text();
    let observed = |member: &Member| match from_text {
        true => member.reader.observed_schema().fields().clone(),
        false => member.fields.clone(),
    };
    let merged = others.iter().try_fold(observed(first), |held, member| {
        if member.fields.iter().all(|field| find_field(&held, field.name()).is_none()) {
            return Err(Error::bad_value("this file has no column in common with those before it")
                .in_file(&member.name)
                .with_help("read these files apart"));
        }
        merge_fields(&held, &observed(member), from_text).map_err(|error| error.in_file(&member.name))
    })?;
    let settled = |leaf: &DataType| if from_text && leaf.is_null() { DataType::Utf8 } else { leaf.clone() };
    Ok(map_columns(&Schema::new(merged), |data_type| map_leaves(data_type, &settled)).fields)
}

/// Makes sure that the member's values can become the table's. Text with inferred types is parsed as those instead.
fn adopt_types(member: &mut Member, table: &Fields) -> Result<()> {
    if member.fields == *table || member.fields.is_empty() {
        return Ok(());
    }
    let fields = member.fields.clone();
    let pair = |position| {
        Some((fields[matching_field(&fields, table, position)?].clone(), table[position].data_type().clone()))
    };
    let pairs: Vec<_> = (0..table.len()).filter_map(pair).collect();
    if pairs.is_empty() {
        return Err(Error::bad_value("the file has none of the schema's columns")
            .with_help("columns are matched by name; `pilaster schema` shows the file's"));
    }
    for (held, wanted) in pairs.into_iter().filter(|(held, wanted)| held.data_type() != wanted) {
        let request = Error::bad_value("other files need a wider type").in_column(held.name());
        match member.reader.widened(&request.with_wider_type(wanted.clone())) {
            Some(reader) => (member.fields, member.reader) = (reader.schema().fields().clone(), reader),
            None => check_conversion(held.data_type(), &wanted).map_err(|error| error.in_column(held.name()))?,
        }
    }
    Ok(())
}
