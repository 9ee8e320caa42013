/// Why bytes could not be decoded or encoded. Callers add the file and the column.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input ends inside the named thing.
    #[error("{0} is cut off")]
    Truncated(&'static str),
    /// The input breaks a rule of its encoding.
    #[error("{0}")]
    Corrupt(&'static str),
    /// A compression library refused its input.
    #[error("{codec} data is damaged: {cause}")]
    Codec { codec: &'static str, cause: Box<str> },
    /// The operation does not exist for this codec.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A string is not UTF-8.
    #[error("a string is not valid UTF-8")]
    NotUtf8,
}

pub type Result<T> = std::result::Result<T, Error>;
