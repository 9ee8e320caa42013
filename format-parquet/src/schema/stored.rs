//! The Arrow schema that some writers put in the footer. It only refines what the Parquet schema says.
//!
//! It is read in place, since Arrow's own conversion copies all of it and panics on types that it does not know.

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_ipc::{DateUnit, Type};
use arrow_schema::{DataType, Schema, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use flatbuffers::{ForwardsUOffset, Vector, VerifierOptions};
use pilaster_scan::types::MAX_DEPTH;

const CONTINUATION: [u8; 4] = [0xff; 4];

type FieldList<'a> = Vector<'a, ForwardsUOffset<arrow_ipc::Field<'a>>>;

#[derive(Clone, Copy)]
pub struct StoredSchema<'a>(FieldList<'a>);

#[derive(Clone, Copy)]
pub struct StoredField<'a>(arrow_ipc::Field<'a>);

impl<'a> StoredSchema<'a> {
    /// The footer value for `schema`.
    pub fn encode(schema: &Schema) -> String {
        let (tracker, options) = (&mut DictionaryTracker::new(false), &IpcWriteOptions::default());
        let message =
            IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(schema, tracker, options).ipc_message;
        BASE64_STANDARD.encode([&CONTINUATION[..], &(message.len() as u32).to_le_bytes(), &message].concat())
    }

    /// Decodes a footer value into `scratch`. Gives `None` if it is damaged.
    pub fn decode(value: &[u8], scratch: &'a mut Vec<u8>) -> Option<Self> {
        BASE64_STANDARD.decode_vec(value, scratch).ok()?;
        let limits = VerifierOptions { max_depth: 2 * MAX_DEPTH + 8, max_tables: scratch.len(), ..Default::default() };
        let message = scratch.strip_prefix(&CONTINUATION).unwrap_or(scratch).get(4..)?;
        let message = flatbuffers::root_with_opts::<arrow_ipc::Message>(&limits, message).ok()?;
        message.header_as_schema()?.fields().map(Self)
    }

    pub(super) fn column(self, position: usize, name: &str) -> Option<StoredField<'a>> {
        nth(self.0, position).filter(|field| field.0.name() == Some(name))
    }
}

fn nth(fields: FieldList<'_>, position: usize) -> Option<StoredField<'_>> {
    (position < fields.len()).then(|| StoredField(fields.get(position)))
}

impl<'a> StoredField<'a> {
    pub fn child(self, position: usize) -> Option<Self> {
        nth(self.0.children()?, position)
    }

    pub fn member(self, position: usize, name: &str) -> Option<Self> {
        StoredSchema(self.0.children()?).column(position, name)
    }

    pub fn metadata(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.custom_metadata().into_iter().flatten().filter_map(|pair| pair.key().zip(pair.value()))
    }

    /// False if the field is read as a different type, which its extension type may not be defined on.
    pub fn keeps_its_storage(self) -> bool {
        !matches!(self.0.type_type(), Type::FixedSizeList | Type::LargeList | Type::ListView | Type::LargeListView)
            && self.0.children().into_iter().flatten().all(|child| Self(child).keeps_its_storage())
    }

    /// The field's type, if it is one of those that Parquet cannot state in full.
    pub fn temporal_type(self) -> Option<DataType> {
        const UNITS: [TimeUnit; 4] =
            [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
        let unit = |unit: arrow_ipc::TimeUnit| UNITS.get(unit.0 as usize).copied();
        match self.0.type_type() {
            Type::Timestamp => {
                let timestamp = self.0.type_as_timestamp()?;
                let zone = timestamp.timezone().filter(|zone| !zone.is_empty());
                Some(DataType::Timestamp(unit(timestamp.unit())?, zone.map(Into::into)))
            }
            Type::Duration => unit(self.0.type_as_duration()?.unit()).map(DataType::Duration),
            Type::Time => unit(self.0.type_as_time()?.unit()).map(DataType::Time32),
            Type::Date => (self.0.type_as_date()?.unit() == DateUnit::MILLISECOND).then_some(DataType::Date64),
            _ => None,
        }
    }
}
