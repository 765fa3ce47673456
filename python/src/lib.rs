//! The native half of the Python package. It converts arrays and errors, and calls perc's public API.

mod model;
mod rows;
mod search;
mod settings;
mod spelling;

use pyo3::prelude::*;

/// As in the command, whose speed the package should have.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `perc` command, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| perc::cli::main(words))
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        main,
        model::{Learner, Model, train},
        search::{Search, tune, work},
        settings::Settings,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        std::sync::LazyLock::force(&super::settings::FIRST_PROCESS);
        // SAFETY: this holds the GIL, as Python does when it changes the environment, and perc has no threads yet.
        unsafe { perc::cli::silence_mesa() };
        perc::options::set_spelling(super::spelling::as_parameter);
        module.add("PARAMETERS", super::spelling::PARAMETERS)?;
        module.add("COLUMNS", super::spelling::COLUMNS)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
