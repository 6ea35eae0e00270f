//! Errors on their way into and out of DataFusion.

use arrow::error::ArrowError;
use datafusion_common::DataFusionError;

use crate::{Error, ErrorKind, class, without_secrets};

#[doc(hidden)]
impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

#[doc(hidden)]
impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

#[doc(hidden)]
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::External(cause) if let Some(ours) = cause.downcast_ref::<Self>() => {
                ours.clone()
            }
            root => {
                tracing::debug!("DataFusion failed: {}", without_secrets(&error.to_string()));
                describe(root).caused_by(error)
            }
        }
    }
}

fn describe(error: &DataFusionError) -> Error {
    match error {
        DataFusionError::External(cause) => Error::statement(cause.to_string()),
        DataFusionError::Collection(errors) if let Some(first) = errors.first() => {
            describe(first.find_root())
        }
        DataFusionError::ArrowError(cause, _) => match &**cause {
            ArrowError::DivideByZero => Error::of(class::DIVIDE_BY_ZERO, "division by zero"),
            ArrowError::ArithmeticOverflow(_) => {
                Error::of(class::ARITHMETIC_OVERFLOW, "arithmetic overflow. Cast to a wider type")
            }
            ArrowError::IoError(_, cause)
                if let Some(ours) = cause.get_ref().and_then(|cause| cause.downcast_ref()) =>
            {
                Error::clone(ours)
            }
            other => Error::statement(readable(&other.to_string())),
        },
        DataFusionError::NotImplemented(what) => {
            Error::new(ErrorKind::Unsupported, format!("not supported: {}", readable(what)))
        }
        DataFusionError::ResourcesExhausted(cause) => Error::new(
            ErrorKind::System,
            format!("the statement needs more memory than allowed. Raise --memory-limit. {cause}"),
        ),
        DataFusionError::IoError(cause) => Error::new(ErrorKind::System, cause.to_string()),
        // The resolver has found every name that a user wrote.
        DataFusionError::SchemaError(..) => Error::internal("a plan lost track of a column"),
        DataFusionError::Internal(cause) => Error::internal(readable(cause)),
        DataFusionError::ExecutionJoin(cause) => Error::internal(cause),
        other => Error::statement(readable(&other.message())),
    }
}

/// A library's message, up to where it starts to print a structure or the id of a column.
fn readable(message: &str) -> String {
    let message = message.split(DataFusionError::BACK_TRACE_SEP).next().unwrap_or(message);
    match message.split_once(['{', '#']) {
        Some((start, _)) => {
            let words = start.trim_end().rsplit_once(' ').map_or("", |(words, _)| words);
            format!("{words} …")
        }
        None => message.to_owned(),
    }
}
