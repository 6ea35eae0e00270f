use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Expr, Ident, Query};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::{TableName, parser, tokens};
use crate::catalog::View;
use crate::error::Result;

/// One parsed SQL statement.
#[derive(Debug)]
pub struct Statement {
    pub(crate) command: Command,
    /// Its first token.
    pub(crate) span: Span,
    /// The whole script, which errors quote from.
    pub(crate) source: Arc<str>,
}

impl Statement {
    /// Parses a script, whose statements are separated by semicolons, one statement at a time.
    pub fn parse(script: &str) -> impl Iterator<Item = Result<Self>> + Send + use<> {
        let source: Arc<str> = script.into();
        tokens::statements(script).into_iter().map(move |tokens| {
            let parsed = tokens.and_then(|tokens| {
                let span = tokens.first().map_or(Span::empty(), |token| token.span);
                Ok(Self { command: parser::parse(tokens)?, span, source: source.clone() })
            });
            parsed.map_err(|error| error.with_excerpt(&source))
        })
    }
}

#[derive(Debug)]
pub(crate) enum Command {
    Read(Read),
    CreateView { view: Arc<View>, replace: bool },
    DropView { name: Ident, if_exists: bool },
    Set { key: String, value: String },
    Reset(Option<String>),
}

/// A statement that has a result and changes nothing.
#[derive(Debug)]
pub(crate) enum Read {
    Relational(Relational),
    Explain { analyze: bool, subject: Relational },
    Describe(Box<TableName>),
    DescribeQuery(Box<Query>),
    DescribeDetail(Box<TableName>),
    ShowSettings(Option<String>),
}

/// A statement that runs as a plan.
#[derive(Debug)]
pub(crate) enum Relational {
    Query(Box<Query>),
    ShowPartitions(Box<ShowPartitions>),
}

#[derive(Debug)]
pub(crate) struct ShowPartitions {
    pub(crate) table: TableName,
    /// `PARTITION (key = value, …)`, in which a key may stand alone.
    pub(crate) spec: Vec<(Ident, Option<Expr>)>,
    pub(crate) filter: Option<Expr>,
    pub(crate) latest: bool,
}
