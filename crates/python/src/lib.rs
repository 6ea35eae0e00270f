//! `limno._native`, the extension module that the package in `python/` wraps.
//!
//! It runs a session's statements on worker threads, and gives their results to Python as plain
//! values or as an Arrow stream. It also carries the `limno` command.

mod errors;
mod fetched;
mod intervals;
mod parameters;
mod rows;
mod session;
mod stream;
mod values;
mod warnings;
mod workers;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: limno_allocator::Allocator = limno_allocator::Allocator;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::rows::Rows;
    #[pymodule_export]
    use super::session::Session;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        limno_cli::silence_panics();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| limno_cli::main(arguments))
    }

    #[pyfunction]
    fn end_streams() {
        super::workers::IS_EXITING.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    #[pyfunction]
    fn table_name(given: &str) -> PyResult<String> {
        limno_cli::table_name(given).map_err(super::errors::ProgrammingError::new_err)
    }
}
