//! Turns an unresolved plan into a typed one that DataFusion can run.
//!
//! It is one pass, from the tables up. Each step gives a plan and a `scope`: the columns that the next
//! step may name. A column is an *attribute*, with an id that no other column of the statement has,
//! so a name is looked up once and cannot come to mean something else. A subquery is resolved with the
//! scopes around it on a stack.
//!
//! `resolve` is the way in. It first has the query's tables opened, which is all that is async, through
//! the trait [`Relations`]. `context` implements that on a session's catalog, and on its `objects`:
//! views, variables and SQL functions.

mod context;
mod expressions;
mod objects;
mod queries;
mod resolver;
mod scope;
mod sources;

pub use context::{
    Context, LATEST_PARTITION, LISTED_PARTITIONS, Named, Names, Surroundings, is_text,
};
pub use expressions::{WINDOW_FUNCTIONS, built_in_names, is_built_in, manual};
pub use objects::{GLOBAL_DATABASE, Home, Returns, Routine, Variable, Variables, View, Views};
pub use resolver::Environment;
pub use sources::{Opened, Relations};
