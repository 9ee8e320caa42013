//! Kernels for Parquet pages.
