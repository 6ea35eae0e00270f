//! Spark SQL over Delta Lake and Hive tables, answered from metadata wherever that is exact.
//!
//! ```no_run
//! # async fn example() -> Result<(), limno::Error> {
//! let mut session = limno::Session::new(limno::Options::default())?;
//! for statement in limno::Statement::parse("SELECT count(*) FROM delta.`/data/events`") {
//!     let mut output = session.execute(&statement?).await?;
//!     while let Some(batch) = output.next_batch().await? {
//!         println!("{batch:?}");
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod catalog;
mod commands;
#[doc(hidden)]
pub mod console;
mod context;
mod engine;
mod error;
mod files;
mod functions;
mod json;
mod limits;
mod nearest;
mod operators;
mod output;
mod relations;
#[doc(hidden)]
pub mod remote;
mod rules;
mod scan;
mod session;
mod settings;
mod sql;
mod writes;

pub use error::Error;
pub use limno_storage::ErrorKind;
pub use output::{Output, Stats};
pub use session::{Options, Session};
pub use sql::Statement;
#[doc(hidden)]
pub use writes::{Gate, Interrupted};
