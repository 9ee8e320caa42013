//! Kernels for ORC streams.
