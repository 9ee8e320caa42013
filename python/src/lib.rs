//! The native half of the Python package. `python/pilaster` wraps it, and `_pilaster.pyi` there gives its types.
//!
//! Nothing waits for a worker while it holds the GIL: a worker that frees another library's array may need it.

mod errors;
mod interrupt;
mod options;
mod process;
mod reports;
mod scan;
mod session;
mod stream;
mod table;
mod write;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(gil_used = true)]
mod _pilaster {
    #[pymodule_export]
    use crate::{
        errors::{CorruptFileError, PilasterWarning},
        reports::{diff, inspect, verify},
        scan::{Batches, Scan, read},
        session::Session,
        table::Table,
        write::{Writer, convert},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
