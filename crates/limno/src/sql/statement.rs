use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Expr, Ident, ObjectName, Query};
use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::parameters::{self, Binder, Binding, Parameters};
use super::{TableName, Write, parser, script};
use crate::catalog::{Database, Kind, StoredView};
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
        script::statements(source.clone()).map(move |tokens| {
            let parsed = tokens.and_then(|tokens| Self::of(tokens, &source, &[]));
            parsed.map_err(|error| error.with_excerpt(&source))
        })
    }

    /// A script's statements, once for each set of values. A plain INSERT of one row becomes one
    /// INSERT of them all, and so one commit.
    pub(crate) fn bound(script: &str, sets: &[Parameters]) -> Result<Vec<Self>> {
        let source: Arc<str> = script.into();
        Self::bind(&source, sets).map_err(|error| error.with_excerpt(&source))
    }

    fn bind(source: &Arc<str>, sets: &[Parameters]) -> Result<Vec<Self>> {
        let marked = script::statements(source.clone()).map(|own| own.map(parameters::mark));
        let marked = marked.collect::<Result<Vec<_>>>()?;
        // A marker must stand for a value: bound, a string could pass for a name or a path.
        let is_marker = |own: &TokenWithSpan| matches!(own.token, Token::Placeholder(_));
        for tokens in marked.iter().filter(|tokens| tokens.iter().any(is_marker)) {
            parser::parse(tokens.clone(), source, &[])?;
            parameters::refuse_positions(tokens)?;
        }
        if let ([insert], [_, _, ..]) = (&marked[..], sets)
            && let Some(start) = parameters::inserted_row(insert)
            && parameters::are_alike(sets)
        {
            let mut rows = Vec::new();
            for values in sets {
                let mut binder = Binder::new(values);
                rows.push(binder.bind(&insert[start..], &mut Vec::new())?);
                binder.finish()?;
            }
            let rows = rows.join(&TokenWithSpan::wrap(Token::Comma));
            return Ok(vec![Self::of([&insert[..start], &rows].concat(), source, &[])?]);
        }
        let mut statements = Vec::new();
        for values in sets {
            let mut binder = Binder::new(values);
            for tokens in &marked {
                let mut bindings = Vec::new();
                let bound = binder.bind(tokens, &mut bindings)?;
                statements.push(Self::of(bound, source, &bindings)?);
            }
            binder.finish()?;
        }
        Ok(statements)
    }

    fn of(tokens: Vec<TokenWithSpan>, source: &Arc<str>, bindings: &[Binding]) -> Result<Self> {
        let span = tokens.first().map_or(Span::empty(), |token| token.span);
        Ok(Self { command: parser::parse(tokens, source, bindings)?, span, source: source.clone() })
    }
}

#[derive(Debug)]
pub(crate) enum Command {
    Read(Read),
    Name(Naming),
    Write(Box<Write>),
    Use(ObjectName),
    /// Nothing is kept between statements, so it only checks the name.
    Refresh(ObjectName),
    Set {
        key: String,
        value: String,
    },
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
    Show(Show),
    ShowSettings(Option<String>),
}

/// A statement that runs as a plan.
#[derive(Debug)]
pub(crate) enum Relational {
    Query(Box<Query>),
    ShowPartitions(Box<ShowPartitions>),
}

/// `PARTITION (key = value, …)`, in which a key may stand alone.
pub(crate) type PartitionSpec = Vec<(Ident, Option<Expr>)>;

#[derive(Debug)]
pub(crate) struct ShowPartitions {
    pub(crate) table: TableName,
    pub(crate) spec: PartitionSpec,
    pub(crate) filter: Option<Expr>,
    pub(crate) latest: bool,
}

/// A question to the catalog.
#[derive(Debug)]
pub(crate) enum Show {
    Databases { pattern: Option<String> },
    Database(ObjectName),
    Relations { only_views: bool, database: Option<ObjectName>, pattern: Option<String> },
    Columns(Box<TableName>),
    Create(Box<TableName>),
    Properties { table: Box<TableName>, key: Option<String> },
}

/// What CREATE does about its name being taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Creation {
    New,
    IfNotExists,
    OrReplace,
    /// Fails if there is nothing to replace.
    Replace,
}

/// A statement that changes what names stand for, and no table's log.
#[derive(Debug)]
pub(crate) enum Naming {
    CreateDatabase { name: ObjectName, creation: Creation, database: Database },
    CommentOnDatabase { name: ObjectName, comment: Option<String> },
    DropDatabase { name: ObjectName, if_exists: bool, cascade: bool },
    CreateView(Box<NewView>),
    Drop { kind: Kind, name: ObjectName, if_exists: bool },
    Rename { kind: Kind, from: ObjectName, to: ObjectName },
}

#[derive(Debug)]
pub(crate) struct NewView {
    pub(crate) name: ObjectName,
    pub(crate) creation: Creation,
    pub(crate) is_temporary: bool,
    pub(crate) columns: Vec<Ident>,
    pub(crate) query: Query,
    /// All that the statement's text says of it.
    pub(crate) stored: StoredView,
}
