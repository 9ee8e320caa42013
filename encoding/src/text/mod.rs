//! Kernels for delimited text.
