//! The structures of `parquet.thrift`, each with its reader and writer. Field numbers are the specification's.

mod chunk;
mod element;
mod footer;
mod index;
mod page;

pub use chunk::{ChunkMeta, PageCount, Statistics};
pub use element::{Annotation, Element, Physical, Repetition};
pub use footer::{ColumnOrder, Footer, MAGIC, SortingColumn};
pub use index::{BoundaryOrder, ColumnIndex, PageBounds, PageLocation, read_offset_index, write_offset_index};
pub use page::{PageHeader, PageKind};

/// An enumeration that newer writers may extend, so any number is kept until it has to be understood.
macro_rules! open_enum {
    ($name:ident { $($member:ident = $number:literal),* $(,)? }) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub i32);

        impl $name {
            $(pub const $member: Self = Self($number);)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match *self {
                    $(Self::$member => f.write_str(stringify!($member)),)*
                    Self(number) => write!(f, "number {number}"),
                }
            }
        }
    };
}

open_enum!(Encoding {
    PLAIN = 0,
    PLAIN_DICTIONARY = 2,
    RLE = 3,
    BIT_PACKED = 4,
    DELTA_BINARY_PACKED = 5,
    DELTA_LENGTH_BYTE_ARRAY = 6,
    DELTA_BYTE_ARRAY = 7,
    RLE_DICTIONARY = 8,
    BYTE_STREAM_SPLIT = 9,
    ALP = 10,
});

open_enum!(PageCodec { UNCOMPRESSED = 0, SNAPPY = 1, GZIP = 2, LZO = 3, BROTLI = 4, LZ4 = 5, ZSTD = 6, LZ4_RAW = 7 });

open_enum!(PageType { DATA_PAGE = 0, INDEX_PAGE = 1, DICTIONARY_PAGE = 2, DATA_PAGE_V2 = 3 });

impl Encoding {
    pub fn uses_dictionary(self) -> bool {
        matches!(self, Self::PLAIN_DICTIONARY | Self::RLE_DICTIONARY)
    }
}
