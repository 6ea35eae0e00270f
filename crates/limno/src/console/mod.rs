//! What the `limno` command needs beyond the public API. Any of it may change.

mod monitor;

use arrow::datatypes::DataType;
use datafusion::execution::SessionStateDefaults;

pub use self::monitor::{LogState, Monitor, OpenTable, Reading};
use crate::{functions, sql};

/// A type as DESCRIBE shows it.
pub fn type_name(data_type: &DataType) -> String {
    sql::type_name(data_type)
}

/// A name, in backticks if it needs them.
pub fn quote_name(name: &str) -> String {
    sql::quote_name(name)
}

/// The scalar, aggregate and window functions.
pub fn function_names() -> Vec<String> {
    let windows = SessionStateDefaults::default_window_functions();
    let windows = windows.iter().map(|function| function.name().to_owned());
    [false, true].into_iter().flat_map(functions::function_names).chain(windows).collect()
}
