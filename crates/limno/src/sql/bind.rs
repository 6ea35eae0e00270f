//! Takes every table out of a query, and leaves a numbered placeholder in its place.
//!
//! Opening a table is async and DataFusion's planner is not. It would also ignore `VERSION AS OF`.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, Query, SetExpr, Spanned,
    TableFactor, TableVersion, Value, VisitMut, VisitorMut, visit_expressions_mut,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::build::{alias, select_all, table};
use super::dialect::{TIMESTAMP_AS_OF, VERSION_AS_OF};
use super::inspect::flow;
use super::parser::parse_table_name;
use crate::error::{Error, Result};

/// `partitions(t)`, stopping at the highest partition that passes the filter.
pub(crate) const LATEST_PARTITION: &str = "latest partition";
/// Like it, for the partitions that a catalog lists.
pub(crate) const LISTED_PARTITIONS: &str = "listed partitions";

/// No name that a user can type starts with this.
const PLACEHOLDER: char = '\0';

#[derive(Clone, Debug)]
pub(crate) struct TableName {
    pub(crate) name: ObjectName,
    pub(crate) version: Option<TableVersion>,
}

pub(super) enum Source {
    Table(Box<TableName>),
    /// With its plain arguments, and then its named ones.
    Function(Ident, Vec<Expr>, Vec<(Ident, Expr)>),
}

impl TableName {
    pub(super) fn delta_path(path: &str, span: Span) -> ObjectName {
        vec![Ident::with_span(span, "delta"), Ident::with_quote_and_span('`', span, path)].into()
    }

    pub(crate) fn parts(&self) -> Vec<&Ident> {
        self.name.0.iter().filter_map(|part| part.as_ident()).collect()
    }

    /// Turns `database.table.column` into `table.column`, since plans know a table by its last name.
    pub(super) fn shorten_in(&self, query: &mut Query) {
        let own = self.parts();
        let is_same = |(a, b): (&Ident, &&Ident)| a.value.to_lowercase() == b.value.to_lowercase();
        let ControlFlow::<Infallible>::Continue(()) = visit_expressions_mut(query, |expr| {
            if let Expr::CompoundIdentifier(parts) = expr
                && (2..parts.len()).contains(&own.len())
                && parts.iter().zip(&own).all(is_same)
            {
                parts.drain(..own.len() - 1);
            }
            ControlFlow::Continue(())
        });
    }

    /// The table that a function's argument names.
    pub(super) fn from_argument(argument: &Expr) -> Option<Self> {
        let name = match argument {
            Expr::Identifier(name) => name.clone().into(),
            Expr::CompoundIdentifier(parts) => parts.clone().into(),
            Expr::Value(literal) if let Value::SingleQuotedString(text) = &literal.value => {
                parse_table_name(text).unwrap_or_else(|| Self::delta_path(text, literal.span))
            }
            Expr::BinaryOp { left, op: BinaryOperator::Custom(clause), right } => {
                let version = match clause.as_str() {
                    VERSION_AS_OF => TableVersion::VersionAsOf(*right.clone()),
                    TIMESTAMP_AS_OF => TableVersion::TimestampAsOf(*right.clone()),
                    _ => return None,
                };
                return Some(Self { version: Some(version), ..Self::from_argument(left)? });
            }
            _ => return None,
        };
        Some(Self { name, version: None })
    }

    /// The table of a query that is `SELECT * FROM table` and nothing more.
    pub(super) fn selected_whole_by(query: &Query) -> Option<Self> {
        let SetExpr::Select(select) = query.body.as_ref() else { return None };
        let TableFactor::Table { name, version, .. } = &select.from.first()?.relation else {
            return None;
        };
        let found = Self { name: name.clone(), version: version.clone() };
        (*query == select_all(table(found.clone()), None)).then_some(found)
    }
}

/// The sources of a query, in the order of their placeholders' numbers.
pub(super) fn bind(query: &mut Query) -> Result<Vec<Source>> {
    let mut binder = Binder::default();
    if let ControlFlow::Break(error) = VisitMut::visit(query, &mut binder) {
        return Err(error);
    }
    binder.qualified.iter().for_each(|name| name.shorten_in(query));
    Ok(binder.sources)
}

pub(super) fn placeholder_number(name: &ObjectName) -> Option<usize> {
    name.0.first()?.as_ident()?.value.strip_prefix(PLACEHOLDER)?.parse().ok()
}

#[derive(Default)]
struct Binder {
    sources: Vec<Source>,
    scopes: Vec<Scope>,
    /// The tables that are named with their database, and have no alias.
    qualified: Vec<TableName>,
}

/// The common table expressions of one query. Each can use the ones before it.
struct Scope {
    names: Vec<String>,
    defined: usize,
    recursive: bool,
}

impl Binder {
    fn is_common_table(&self, name: &TableName) -> bool {
        let [only] = name.parts()[..] else { return false };
        self.scopes.iter().any(|scope| {
            let mut visible = scope.names.iter().take(scope.defined + usize::from(scope.recursive));
            visible.any(|name| *name == only.value.to_lowercase())
        })
    }

    fn bind_factor(&mut self, factor: &mut TableFactor) -> Result<()> {
        let unsupported = |what, span| Err(Error::unsupported(what).at(span));
        match factor {
            TableFactor::Table { sample: Some(_), .. }
            | TableFactor::Derived { sample: Some(_), .. } => {
                return unsupported("TABLESAMPLE", factor.span());
            }
            TableFactor::Pivot { .. } => return unsupported("PIVOT", factor.span()),
            TableFactor::Unpivot { .. } => return unsupported("UNPIVOT", factor.span()),
            _ => {}
        }
        let TableFactor::Table {
            name,
            alias: own_alias,
            args,
            version,
            with_hints,
            with_ordinality,
            ..
        } = factor
        else {
            return Ok(());
        };
        if !with_hints.is_empty() || *with_ordinality {
            return unsupported("WITH after a table's name", name.span());
        }
        let table = TableName { name: name.clone(), version: version.take() };
        let Some(last) = table.parts().pop().cloned() else {
            return unsupported("a computed table name", name.span());
        };
        let is_common_table = args.is_none() && self.is_common_table(&table);
        if table.version.is_some() && (is_common_table || args.is_some()) {
            let message =
                "AS OF must follow the name of a Delta table, as in files(t VERSION AS OF 3)";
            return Err(Error::statement(message).at(name.span()));
        }
        if is_common_table {
            return Ok(());
        }
        self.qualified
            .extend((own_alias.is_none() && table.parts().len() > 1).then(|| table.clone()));
        own_alias.get_or_insert_with(|| alias(last.clone(), []));
        *name =
            Ident::with_span(name.span(), format!("{PLACEHOLDER}{}", self.sources.len())).into();
        self.sources.push(match args.take() {
            Some(args) => function(last, args.args)?,
            None => Source::Table(Box::new(table)),
        });
        Ok(())
    }
}

fn function(name: Ident, arguments: Vec<FunctionArg>) -> Result<Source> {
    let (mut plain, mut named) = (Vec::new(), Vec::new());
    for argument in arguments {
        match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => plain.push(expr),
            FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), .. } => {
                named.push((name, expr))
            }
            other => {
                return Err(Error::unsupported(format!("the argument `{other}`")).at(other.span()));
            }
        }
    }
    Ok(Source::Function(name, plain, named))
}

impl VisitorMut for Binder {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        self.scopes.push(Scope {
            names: tables.map(|table| table.alias.name.value.to_lowercase()).collect(),
            defined: 0,
            recursive: query.with.as_ref().is_some_and(|with| with.recursive),
        });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.scopes.pop();
        // A query's common tables are the first queries visited inside it.
        if let Some(parent) = self.scopes.last_mut() {
            parent.defined += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        flow(self.bind_factor(factor))
    }
}
