//! The engine's errors as the exceptions of `limno._errors`.

use limno::{Error, ErrorKind};
use pyo3::{PyErr, import_exception};

import_exception!(limno._errors, ConflictError);
import_exception!(limno._errors, CorruptTableError);
import_exception!(limno._errors, DataError);
import_exception!(limno._errors, InterfaceError);
import_exception!(limno._errors, InternalError);
import_exception!(limno._errors, NotFoundError);
import_exception!(limno._errors, NotSupportedError);
import_exception!(limno._errors, OperationalError);
import_exception!(limno._errors, ProgrammingError);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Statement => ProgrammingError::new_err(message),
        ErrorKind::NotFound => NotFoundError::new_err(message),
        ErrorKind::Corrupt => CorruptTableError::new_err(message),
        ErrorKind::Unsupported => NotSupportedError::new_err(message),
        ErrorKind::System => OperationalError::new_err(message),
        ErrorKind::Conflict => ConflictError::new_err(message),
        _ => InternalError::new_err(message),
    }
}

pub fn bug(cause: impl std::fmt::Display) -> PyErr {
    InternalError::new_err(format!("{cause}. This is a bug in limno; please report it"))
}
