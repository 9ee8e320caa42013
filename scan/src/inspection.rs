//! A description of how a file is stored, in terms that fit every format.

use serde::Serialize;

/// How deep an inspection goes. Each level includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The file, its columns, and the position and size of each part.
    #[default]
    Summary,
    /// Each column within each part.
    Parts,
    /// Streams or pages.
    Pieces,
    /// The entries of row and page indexes.
    Indexes,
}

/// How one file is stored.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Inspection {
    /// Such as `ORC 0.12`.
    pub format: String,
    /// The program that wrote it, if the file says.
    pub writer: Option<String>,
    /// The codec, as the format names it.
    pub codec: String,
    /// The number of rows, if the footer gives it.
    pub rows: Option<u64>,
    /// The size of the file. A stream has none.
    pub bytes: Option<u64>,
    /// Text has none.
    pub sections: Option<Sections>,
    /// Further facts of the format's own, such as the calendar.
    #[serde(serialize_with = "as_map")]
    pub properties: Vec<(String, String)>,
    /// Every key and value attached to the file.
    #[serde(serialize_with = "as_map")]
    pub metadata: Vec<(String, String)>,
    /// The stored columns, over the whole file.
    pub columns: Vec<Column>,
    /// What the format calls a part: `stripe` or `row group`.
    pub part_name: &'static str,
    /// The stripes or row groups.
    pub parts: Vec<Part>,
}

/// What the bytes of a file are spent on.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Sections {
    /// Streams or pages of values.
    pub data: u64,
    /// Row and page indexes, and Bloom filters.
    pub indexes: u64,
    /// The rest: footers with their statistics, and any padding.
    pub footer: u64,
}

/// A stripe or row group.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Part {
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size as stored.
    pub bytes: u64,
    /// The bytes at its start that are indexes, which only ORC has.
    pub index_bytes: u64,
    /// The number of rows.
    pub rows: u64,
    /// Further facts of the format's own.
    #[serde(serialize_with = "as_map")]
    pub properties: Vec<(String, String)>,
    /// Its columns, from [`Detail::Parts`] on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
}

/// A stored column, over the whole file or within one part. A nested one is named by its dotted path.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Column {
    /// The name or dotted path.
    pub name: String,
    /// The type, in Hive's syntax where Hive has it.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its size as stored.
    pub bytes: Option<u64>,
    /// The size of its values without encoding or compression. A string counts its bytes and 4 more.
    pub plain_bytes: Option<u64>,
    /// The file tells only the least that this can be.
    pub plain_is_lower_bound: bool,
    /// The encodings in use, as the format names them.
    pub encodings: Vec<String>,
    /// Such as `row index` or `bloom filter`.
    pub indexes: Vec<String>,
    /// What the file states of its values.
    pub statistics: Statistics,
    /// Its streams or pages, from [`Detail::Pieces`] on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<Piece>,
    /// Given at [`Detail::Indexes`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub index_entries: Vec<IndexEntry>,
}

/// A stream or page.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Piece {
    /// What it holds, as the format names that.
    pub kind: String,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size as stored.
    pub bytes: u64,
    /// Further facts, for people.
    pub note: String,
}

/// An entry of a row index or a page index.
#[derive(Debug, Clone, Default, Serialize)]
pub struct IndexEntry {
    /// Counted from the start of the part.
    pub first_row: u64,
    /// What it states of its rows.
    pub statistics: Statistics,
}

/// Statistics as the file states them, spelled as the column's values are.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Statistics {
    /// Values that are not NULL.
    pub values: Option<u64>,
    /// Values that are NULL.
    pub nulls: Option<u64>,
    /// No value is below it.
    pub min: Option<String>,
    /// No value is above it.
    pub max: Option<String>,
    /// The sum of numbers, or of the lengths of strings.
    pub sum: Option<String>,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

/// A metadata value for people: itself if it is text, else its size.
pub fn metadata_text(value: &[u8]) -> String {
    std::str::from_utf8(value).map_or_else(|_| format!("({} bytes of binary)", value.len()), str::to_owned)
}
