//! What the user can say about a text file.

/// A kind of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextFormat {
    /// What Hive's `LazySimpleSerDe` stores.
    Hive,
    Csv,
    Tsv,
    JsonLines,
    /// What Hive's command line prints for a query. It can only be written.
    HiveResult,
}

/// Settings of text that is read or written. What is not given follows from the format, or is inferred.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TextOptions {
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
}
