//! Resolves each kind of step in a query.

mod common_tables;
mod grouping;
mod items;
mod joins;
mod labels;
mod leaves;
mod origins;
mod pivots;
mod select;
mod sets;
mod sorts;
mod time_windows;
mod values;

use std::sync::Arc;

use datafusion::logical_expr::{EmptyRelation, LogicalPlan};
use limno_exec::relation::Relation;
use limno_exec::rules::plans::filter;
use limno_exec::rules::sequences::around_draws;
use limno_plan::{Expr, Ident, Query};
use limno_types::{Error, Result, class, counted};

pub(crate) use self::origins::{names_origin, spells};
use crate::resolver::{Resolver, with_stack};
use crate::scope::{Attribute, Clause, Level, Rows, Scope, Work};

fn one_row() -> Rows {
    let empty = EmptyRelation {
        produce_one_row: true,
        schema: Arc::new(datafusion::common::DFSchema::empty()),
    };
    Rows { plan: LogicalPlan::EmptyRelation(empty), scope: Scope::default() }
}

impl Resolver<'_> {
    /// A whole query, whose result the user or a write takes.
    pub(crate) fn statement(mut self, query: &Query) -> Result<Relation> {
        self.find_headers();
        let rows = self.query(query)?;
        self.result(rows)
    }

    fn result(mut self, rows: Rows) -> Result<Relation> {
        let Rows { plan, scope } = rows.by_position(&mut self.ids)?;
        self.refuse_misused_headers()?;
        let columns = scope.into_all().into_iter();
        let (types, names) = columns.map(|column| (column.value.whole_type(), column.name)).unzip();
        Ok(Relation { plan, names, types })
    }

    pub(crate) fn query(&mut self, query: &Query) -> Result<Rows> {
        let is_shown = self.shows_metadata || self.names_metadata(|| query.expressions());
        self.showing_metadata(is_shown, |resolver| resolver.step_of_query(query))
    }

    fn step_of_query(&mut self, query: &Query) -> Result<Rows> {
        with_stack(|| match query {
            Query::OneRow => Ok(one_row()),
            Query::Source(source) => self.source(source),
            Query::Bound(position) => {
                self.bound(*position).and_then(|rows| self.with_metadata(rows))
            }
            Query::Values(values) => self.values(values),
            Query::Alias { input, name, columns } => {
                let rows = self.query(input)?;
                let is_target = matches!(**input, Query::Bound(_))
                    && self.environment.target.last() == name.as_ref().map(Ident::lower).as_ref();
                let qualifier =
                    if is_target { self.environment.target.into() } else { qualifier_of(name) };
                Ok(Rows { scope: self.renamed(rows.scope, qualifier, columns)?, ..rows })
            }
            Query::Identified { input, id } => {
                let rows = self.query(input)?;
                Ok(Rows { scope: rows.scope.map(|attribute| attribute.plan_ids.push(*id)), ..rows })
            }
            Query::Labelled { input, labels } => self.labelled(input, labels),
            Query::Filter { input, condition } => {
                let rows = self.query(input)?;
                let rows = self.with_input_files(rows, || [condition])?;
                self.filter(rows, condition, "WHERE")
            }
            Query::Select(select) => self.select(select, &[]),
            Query::WithColumns { input, columns } => self.with_columns(input, columns),
            Query::Pivot(pivot) => self.pivot(pivot),
            Query::Join(join) => self.join(join),
            Query::SetOperation(operation) => self.set_operation(operation),
            Query::Sort { input, keys } => match &**input {
                Query::Select(select) => self.select(select, keys),
                other => self.sort(other, keys),
            },
            Query::Limit { input, count, offset } => {
                self.limit(input, count.as_deref(), offset.as_deref())
            }
            Query::With(with, body) => self.with(with, |resolver| resolver.query(body)),
        })
    }

    /// The visible attributes under another qualifier, and with `columns` under other names.
    fn renamed(
        &mut self,
        scope: Scope,
        qualifier: Arc<[String]>,
        columns: &[Ident],
    ) -> Result<Scope> {
        let (implicit, mut attributes): (Vec<_>, Vec<_>) =
            scope.into_all().into_iter().partition(|attribute| attribute.is_implicit);
        attributes.retain(|attribute| !attribute.is_hidden);
        if let Some(first) = columns.first() {
            if columns.len() != attributes.len() {
                let names =
                    Vec::from_iter(attributes.iter().map(|attribute| attribute.name.as_str()));
                let message = format!(
                    "the alias names {}, and there are {}. Name each, as in ({})",
                    counted(columns.len(), "column"),
                    names.len(),
                    names.join(", ")
                );
                return Err(Error::of(class::ASSIGNMENT_ARITY_MISMATCH, message).at(first.span));
            }
            self.take_by_position(&attributes);
        }
        for (attribute, name) in attributes.iter_mut().zip(columns) {
            self.mention(&name.value);
            attribute.name.clone_from(&name.value);
        }
        attributes.extend(implicit);
        Ok(Scope::from_iter(attributes).map(|attribute| attribute.qualifier = qualifier.clone()))
    }

    fn filter(&mut self, rows: Rows, condition: &Expr, clause: &'static str) -> Result<Rows> {
        let level = Level::over(rows.scope, Clause::plain(clause));
        let (condition, mut level) =
            self.within(level, |resolver| resolver.condition(condition))?;
        let (before, after) = match level.steps.needs(&condition, |work| work == Work::Draw) {
            true => around_draws(&rows.plan, condition),
            false => (Vec::new(), vec![condition]),
        };
        let plan = filter(level.steps.supply(filter(rows.plan, before)?, &after)?, after)?;
        let rows = Rows { plan, scope: level.input };
        if level.steps.is_empty() { Ok(rows) } else { rows.narrowed() }
    }

    /// A column that is replaced can still be named with its qualifier.
    fn with_columns(&mut self, input: &Query, columns: &[(Ident, Expr)]) -> Result<Rows> {
        let (rows, values) = (self.query(input)?, || columns.iter().map(|(_, value)| value));
        let Rows { plan, scope } = self.with_input_files(rows, values)?;
        let clause = Clause { takes_windows: true, ..Clause::plain("SET") };
        let compute = |resolver: &mut Self| {
            let each = columns.iter().map(|(name, value)| {
                let value = resolver.expr(value)?;
                Ok(Attribute::new(&name.value, resolver.step(&name.value, Work::Value, value)))
            });
            each.collect::<Result<Vec<_>>>()
        };
        let (computed, mut level) = self.within(Level::over(scope, clause), compute)?;
        let plan =
            level.steps.supply(plan, computed.iter().map(|attribute| &attribute.value.expr))?;
        let mut attributes = level.input.into_all();
        for mut new in computed {
            if let Some(old) =
                attributes.iter_mut().find(|old| !old.is_hidden && old.is_called(&new.name))
            {
                new = Attribute { is_hidden: true, ..std::mem::replace(old, new) };
            }
            attributes.push(new);
        }
        Ok(Rows { plan, scope: Scope::from_iter(attributes) })
    }
}

fn qualifier_of(alias: &Option<Ident>) -> Arc<[String]> {
    alias.iter().map(Ident::lower).collect()
}
