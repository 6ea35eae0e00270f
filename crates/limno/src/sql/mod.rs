//! From Spark SQL text to a DataFusion logical plan.
//!
//! `script`, `tokens`, `dialect` and `parser` make a syntax tree. `planner` then runs a query through
//! `shorthand` (clauses spelled out), `bind` (tables), `names` (result columns) and `rewrite`
//! (Spark's syntax in DataFusion's terms) before DataFusion's SQL planner sees it.

mod bind;
mod build;
mod calls;
mod dialect;
mod distinct_order;
mod expr_name;
mod expr_planner;
mod fold_case;
mod generators;
mod growth;
mod inspect;
mod names;
mod parameters;
mod parser;
mod planner;
mod provider;
mod quote;
mod resolve;
mod rewrite;
mod scope;
mod script;
mod shorthand;
mod statement;
mod subqueries;
mod table_functions;
mod tokens;
mod types;
mod write;

pub(crate) use bind::{LATEST_PARTITION, LISTED_PARTITIONS, TableName};
pub(crate) use build::{
    and, balanced, binary, bound, call, column, number, select_all, select_from, select_value,
    string, table, table_function,
};
pub(crate) use inspect::{called, factor_name, has_part, is_subquery, spans_rows};
pub use parameters::{Parameter, Parameters};
pub(crate) use parser::{parse_expr, parse_query};
pub(crate) use planner::Relation;
pub(crate) use quote::{quote_always, quote_name, quote_string};
pub(crate) use resolve::{Named, Scope, is_text};
pub(crate) use scope::visit_level;
pub use statement::Statement;
pub(crate) use statement::{
    Command, Creation, Naming, NewView, PartitionSpec, Read, Relational, Show, ShowPartitions,
};
pub(crate) use types::{list_of, map_of, map_parts, nested, parse_type, type_name, type_sql};
pub(crate) use write::{
    Action, Alteration, Apply, Assignment, Clause, ColumnChange, Condition, Effect, FieldName,
    Insert, Merge, NewColumn, NewTable, PartitionChange, Place, Properties, Write,
};
