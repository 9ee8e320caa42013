//! Apache Parquet reader and writer.
