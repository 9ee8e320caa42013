//! Apache ORC reader and writer.
