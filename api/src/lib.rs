//! Read, write, inspect and convert ORC, Parquet and Hive text with no JVM.
