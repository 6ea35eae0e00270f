//! The names of the functions that limno has, and of those of Spark's that it leaves out.

use limno_functions::{Signature, function_kind, function_names, topics};
use limno_types::{Error, class, did_you_mean, nearest};

use super::WINDOW_FUNCTIONS;
use super::lambdas::{HIGHER_ORDER, HIGHER_ORDER_SIGNATURES};
use super::session::SESSION_FUNCTIONS;
use super::signatures::{OF_THE_QUERY, TABLES, WINDOWS};

/// Most need a JVM, or are on sketches, geometry, Avro, Protobuf or Spark's own workings.
const LEFT_OUT: [&str; 13] = [
    "collations",
    "count_min_sketch",
    "from_avro",
    "from_protobuf",
    "java_method",
    "python_worker_logs",
    "reflect",
    "schema_of_avro",
    "session_window",
    "sql_keywords",
    "to_avro",
    "to_protobuf",
    "try_reflect",
];
const LEFT_OUT_FAMILIES: [&str; 5] = ["approx_top_k", "hll_", "kll_", "st_", "theta_"];

fn is_syntax(name: &str) -> bool {
    !name.contains(char::is_alphanumeric) || name.contains(' ')
}

fn names(signatures: &'static [Signature]) -> impl Iterator<Item = &'static str> {
    signatures.iter().flat_map(|signature| signature.names.split('|'))
}

fn outside_the_table() -> impl Iterator<Item = &'static str> {
    WINDOW_FUNCTIONS
        .into_iter()
        .chain(HIGHER_ORDER)
        .chain(SESSION_FUNCTIONS)
        .chain(names(OF_THE_QUERY))
}

/// Whether a call in an expression needs no SQL function. `name` is in lower case.
pub fn is_built_in(name: &str) -> bool {
    function_kind(name).is_some()
        || is_syntax(name)
        || outside_the_table().any(|known| known == name)
}

/// The same for a call in a FROM clause, other than a generator's.
pub(crate) fn is_table_function(name: &str) -> bool {
    names(TABLES).any(|known| known == name) || is_syntax(name)
}

/// All that a user can call, in order.
pub fn built_in_names() -> Vec<&'static str> {
    let mut all = Vec::from_iter(function_names().chain(outside_the_table()).chain(names(TABLES)));
    all.sort_unstable();
    all.dedup();
    all
}

/// Each heading of the manual, with its functions.
pub fn manual() -> Vec<(&'static str, Vec<Signature>)> {
    let others = [
        ("With a lambda", HIGHER_ORDER_SIGNATURES),
        ("With OVER", WINDOWS),
        ("The session and the query", OF_THE_QUERY),
        ("In FROM", TABLES),
    ];
    topics().chain(others.map(|(heading, signatures)| (heading, signatures.to_vec()))).collect()
}

fn left_out(name: &str) -> Option<Error> {
    let is_left_out =
        LEFT_OUT.contains(&name) || LEFT_OUT_FAMILIES.iter().any(|start| name.starts_with(start));
    is_left_out.then(|| Error::unsupported(format!("the function `{name}`")))
}

pub(super) fn unknown_function(name: &str) -> Error {
    left_out(name).unwrap_or_else(|| {
        let guess = did_you_mean(nearest(name, function_names().chain(outside_the_table())));
        let message =
            format!("the function `{name}` is not found. {guess}The manual lists the functions");
        Error::of(class::UNRESOLVED_ROUTINE, message)
    })
}

pub(crate) fn unknown_table_function(name: &str) -> Error {
    left_out(name).unwrap_or_else(|| {
        let message = format!(
            "the table function `{name}` is unknown. There are diff, files, history, partitions, \
             range, read_files and table_changes"
        );
        Error::of(class::UNRESOLVABLE_TABLE_VALUED_FUNCTION, message)
    })
}
