//! Runs the statements that write to a table.
//!
//! A statement that changes rows first picks them in the files of its target, by position. An edit
//! then takes those rows out, and new rows, brought into the table's shape, go through a sink into
//! files. Each module uses only those above it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `attempt` | One try at a statement: its transaction, and the gate that its commit passes |
//! | `rows` | New rows, and the shape that a table wants of them |
//! | `sink` | Writes rows into files, here or on a cluster |
//! | `target` | The files that a statement changes, its picks in them, and their edit |
//! | `definition` | A table's columns, properties and folder |
//! | `hive` | Every write to a Hive table |
//! | `merge`, `copy`, `create`, `apply` | MERGE, COPY INTO, CREATE TABLE and APPLY CHANGES |
//! | `views`, `erase`, `verify` | Materialized views, ERASE, and the check of a log against its files |
//! | `statements` | Chooses by the table's format, and has Delta's other statements |

mod apply;
mod attempt;
mod copy;
mod create;
mod definition;
mod erase;
mod hive;
mod merge;
mod rows;
mod sink;
mod statements;
mod target;
mod verify;
mod views;

pub use self::apply::{Applied, STATE_PROPERTY};
pub use self::attempt::{Gate, Interrupted, conflict_if_dropped};
pub use self::copy::LOADED_PROPERTY;
pub use self::rows::partition_spec::{partition_key, spec_value};
pub use self::sink::WriteExec;
pub use self::statements::run;
pub use self::verify::verify;
pub use self::views::{explain_refresh, staleness, stored_query};
