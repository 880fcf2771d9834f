//! The native part of the Python package `hive_skills`, which is `hive_skills._native`.
//!
//! It hands Python [`hive_binding`]'s runtime and calls, and the `hive` program. The package's own
//! classes are in `python/hive_skills`.

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::time::Duration;

    use pyo3::prelude::*;

    #[pyclass(frozen)]
    struct Runtime(hive_binding::Runtime);

    #[pymethods]
    impl Runtime {
        #[new]
        fn new() -> PyResult<Self> {
            Ok(Self(hive_binding::Runtime::new()?))
        }

        fn start(&self, target: u32, method: &str, arguments: &str) -> Call {
            Call(self.0.start(target, method, arguments))
        }

        fn describe(&self, workbench: u32) -> String {
            self.0.describe(workbench)
        }

        fn release(&self, target: u32) {
            self.0.release(target);
        }

        fn shut_down(&self, python: Python<'_>) {
            python.detach(|| self.0.shut_down());
        }
    }

    #[pyclass(frozen)]
    struct Call(hive_binding::Call);

    #[pymethods]
    impl Call {
        fn wait(&self, python: Python<'_>, milliseconds: u32) -> Option<String> {
            python.detach(|| self.0.wait(Duration::from_millis(milliseconds.into())))
        }

        fn answer(&self, question: u32, reply: &str) {
            self.0.answer(question, reply);
        }

        fn cancel(&self) {
            self.0.cancel();
        }
    }

    #[pyfunction]
    #[expect(clippy::needless_pass_by_value, reason = "Python's list is converted into one")]
    fn main(python: Python<'_>, arguments: Vec<OsString>) -> u8 {
        python.detach(|| hive_cli::main(&arguments))
    }
}
