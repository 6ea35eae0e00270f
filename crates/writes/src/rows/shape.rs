//! Makes a query's values into rows that a table accepts: typed, completed and checked.

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use limno_delta::fields::key;
use limno_delta::{Field, Metadata, Transaction};
use limno_exec::relation::Relation;
use limno_functions::{Typed, to_text};
use limno_index::TableSchema;
use limno_plan::build::{boolean, bound, call, named, select, star};
use limno_plan::{Expr, ExprKind, Ident, Query};
use limno_sql::parse_expr;
use limno_types::{Error, Result, class};
use serde::{Deserialize, Serialize};

use super::expressions::{columns_in, names_in, null};
use super::identity::numbered;
use crate::attempt::Job;

/// How the fields of a struct value meet those of its column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fields {
    Positional,
    Named,
    /// Those that the value lacks are NULL.
    NamedOrNull,
    /// The same, and no number or time may be rounded.
    Exact,
}

/// What a statement has for one column.
#[derive(Clone)]
pub(crate) enum Value {
    Given(Box<Expr>),
    /// A struct with some of its fields assigned. Their whole names are in lower case.
    Patched(Box<Expr>, Vec<Vec<String>>),
    /// What the row had before. A generated column is computed again if an input is assigned.
    Kept(Box<Expr>),
    /// It gets its default, its generated value, its next identity value or NULL.
    Absent,
}

/// A condition that every new row must pass.
#[derive(Clone)]
pub(crate) struct Check {
    pub(crate) title: String,
    pub(crate) expr: Expr,
    /// What it may call the table, if it is the statement's and not the table's.
    pub(crate) alias: Option<Ident>,
}

/// The table's columns, then any that track a row, then the result of each check.
pub(crate) struct NewRows {
    pub(crate) relation: Relation,
    pub(crate) checks: Arc<Checks>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Checks {
    schema: Arc<TableSchema>,
    /// Each one's title, and the columns to show for a row that fails it.
    all: Vec<(String, Vec<usize>)>,
}

pub(crate) struct Shape {
    pub(crate) schema: Arc<TableSchema>,
    pub(crate) fields: Vec<Field>,
    pub(crate) checks: Vec<Check>,
    tracks_rows: bool,
}

impl Value {
    pub(crate) fn given(expr: Expr) -> Self {
        Self::Given(Box::new(expr))
    }
}

impl Check {
    /// A table's constraints and invariants.
    pub(crate) fn all_of(metadata: &Metadata) -> Result<Vec<Self>> {
        let (fields, mut checks) = (metadata.fields()?, Vec::new());
        for (name, sql) in metadata.constraints() {
            let title = format!("the constraint {name} CHECK ({sql})");
            checks.push(Self { expr: stored(sql, &title)?, title, alias: None });
        }
        for field in fields.parts().into_iter().flat_map(|part| part.fields()) {
            let Some(json) = field.text(key::INVARIANT) else { continue };
            let invariant: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
            let sql = invariant["expression"]["expression"].as_str().unwrap_or(json);
            let title = format!("the invariant ({sql})");
            checks.push(Self { expr: stored(sql, &title)?, title, alias: None });
        }
        Ok(checks)
    }
}

impl Shape {
    pub(crate) fn of(transaction: &Transaction) -> Result<Self> {
        let (metadata, schema) = (transaction.metadata(), transaction.schema().clone());
        let (fields, checks) = (metadata.fields()?.fields().to_vec(), Check::all_of(metadata)?);
        Ok(Self { schema, fields, checks, tracks_rows: transaction.tracks_rows() })
    }

    /// Whether the table computes the column: by an expression, or as an identity.
    pub(crate) fn is_generated(&self, column: usize) -> bool {
        self.is_identity(column) || self.fields[column].text(key::GENERATED).is_some()
    }

    /// Whether the table has a value of its own for rows that leave the column out.
    pub(crate) fn fills(&self, column: usize) -> bool {
        self.is_generated(column) || self.fields[column].text(key::DEFAULT).is_some()
    }

    pub(crate) fn default_of(&self, column: usize) -> Result<Expr> {
        let field = &self.fields[column];
        let title = format!("the default of `{}`", field.name);
        field.text(key::DEFAULT).map_or(Ok(null()), |sql| stored(sql, &title))
    }

    /// `query` makes the query that gives some values, and may name the `relations`.
    pub(crate) async fn rows(
        &self,
        job: &Job<'_>,
        values: Vec<Value>,
        row_id: Option<Expr>,
        fields: Fields,
        query: impl FnOnce(Vec<Expr>) -> Query,
        relations: Vec<Relation>,
    ) -> Result<NewRows> {
        let is_given = |value: &Value| matches!(value, Value::Given(_) | Value::Patched(..));
        let is_given = Vec::from_iter(values.iter().map(is_given));
        let (generated, counters) =
            (self.due_for_generation(&values)?, self.counters(job, &values)?);
        let mut names = Vec::from_iter(self.fields.iter().map(|field| field.name.clone()));
        let mut exprs = Vec::new();
        for (position, value) in values.into_iter().enumerate() {
            exprs.push(match value {
                Value::Given(expr) | Value::Patched(expr, _) | Value::Kept(expr) => *expr,
                Value::Absent => self.default_of(position)?,
            });
        }
        if self.tracks_rows {
            // An updated row keeps its id, and takes the new commit's version.
            exprs.extend([row_id.unwrap_or_else(null), null()].map(|expr| call("bigint", [expr])));
            names.extend(["__limno id", "__limno version"].map(str::to_owned));
        }
        let raw = job.plan(query(exprs), relations).await?;
        let typed = raw
            .values()
            .into_iter()
            .enumerate()
            .map(|(n, value)| self.store(job, n, value, fields));
        let typed = numbered(job, raw.project(typed.collect::<Result<_>>()?, names)?, counters)?;
        let (complete, mut checks) = self.generate(job, typed, generated, &is_given).await?;
        checks.extend(self.checks.iter().cloned());
        let mut relation = complete;
        for alike in checks.chunk_by(|a, b| a.alias.is_some() == b.alias.is_some()) {
            let results =
                alike.iter().map(|check| call("has truth", [check.expr.clone(), boolean(true)]));
            relation = extended(job, relation, alike[0].alias.as_ref(), results.collect()).await?;
        }
        let all = checks.into_iter().map(|check| {
            (
                check.title,
                columns_in(
                    &check.expr,
                    &self.schema,
                    check.alias.as_ref().map_or("", |alias| &alias.value),
                ),
            )
        });
        Ok(NewRows {
            relation,
            checks: Arc::new(Checks { schema: self.schema.clone(), all: all.collect() }),
        })
    }

    /// The generated columns, but for those that keep their value along with all of their inputs.
    /// Computing one of those again could change it, as a date does with the session's time zone.
    fn due_for_generation(&self, values: &[Value]) -> Result<Vec<(usize, Check)>> {
        let assigned = self.fields.iter().zip(values).flat_map(|(field, value)| match value {
            Value::Kept(_) => Vec::new(),
            Value::Patched(_, names) => names.clone(),
            Value::Given(_) | Value::Absent => vec![vec![field.name.to_lowercase()]],
        });
        let (assigned, mut due) = (Vec::from_iter(assigned), Vec::new());
        let is_assigned = |input: &Vec<String>| {
            assigned.iter().any(|name| name.starts_with(input) || input.starts_with(name))
        };
        for (position, (field, value)) in self.fields.iter().zip(values).enumerate() {
            let Some(sql) = field.text(key::GENERATED) else { continue };
            let title = format!("`{}` GENERATED ALWAYS AS ({sql})", field.name);
            let expr = stored(sql, &title)?;
            if !matches!(value, Value::Kept(_)) || names_in(&expr).iter().any(is_assigned) {
                due.push((position, Check { title, expr, alias: None }));
            }
        }
        Ok(due)
    }

    /// Computes the generated columns that were not given, and has a check for each that was.
    async fn generate(
        &self,
        job: &Job<'_>,
        rows: Relation,
        generated: Vec<(usize, Check)>,
        is_given: &[bool],
    ) -> Result<(Relation, Vec<Check>)> {
        if generated.is_empty() {
            return Ok((rows, Vec::new()));
        }
        let (mut names, mut checks) = (rows.names.clone(), Vec::new());
        let exprs = generated.iter().map(|(_, formula)| formula.expr.clone()).collect();
        let wider = extended(job, rows, None, exprs).await?;
        let mut columns = wider.values();
        let computed = columns.split_off(names.len());
        for ((position, Check { title, .. }), value) in generated.into_iter().zip(computed) {
            let value = self.store(job, position, value, Fields::Named)?;
            if is_given[position] {
                let expected = format!("__limno expected {position}");
                let sides = [&names[position], &expected].map(|name| named([Ident::new(name)]));
                checks.push(Check { title, expr: call("<=>", sides), alias: None });
                columns.push(value);
                names.push(expected);
            } else {
                columns[position] = value;
            }
        }
        Ok((wider.project(columns, names)?, checks))
    }

    pub(crate) fn store(
        &self,
        job: &Job,
        position: usize,
        value: Typed,
        fields: Fields,
    ) -> Result<Typed> {
        let Some(column) = self.schema.columns.get(position) else { return Ok(value) };
        let (dialect, column_type) = (job.context.settings.dialect(), column.data_type());
        let apply = |name, args| limno_functions::apply(name, args, &dialect);
        let name = match fields {
            Fields::Positional => "store by position",
            Fields::Named => "store by name",
            Fields::NamedOrNull => "store by name or null",
            Fields::Exact => "store exactly, by name or null",
        };
        let mut stored = apply(
            name,
            vec![
                value,
                Typed::constant(ScalarValue::try_new_null(&column_type)?),
                Typed::constant(column.name.as_str()),
            ],
        )?;
        let has_inner_limit = self.fields[position]
            .field_type
            .any_field(|inner| inner.text(key::DECLARED_TYPE).is_some());
        match &column.declared_type {
            Some(declared) if !has_inner_limit => {
                stored = apply(
                    "fit to",
                    vec![
                        stored,
                        Typed::constant(declared.as_str()),
                        Typed::constant(column.name.as_str()),
                    ],
                )?
            }
            None if !has_inner_limit => {}
            _ => {
                return Err(Error::unsupported(format!(
                    "writing CHAR or VARCHAR inside the column `{}`",
                    column.name
                )));
            }
        }
        match self.schema.is_partition(position)
            && matches!(column_type, DataType::Utf8View | DataType::Binary)
        {
            true => apply("as a partition value", vec![stored]),
            false => Ok(stored),
        }
    }
}

/// The rows, with more columns that are computed from theirs. Those may call them by `alias`.
pub(crate) async fn extended(
    job: &Job<'_>,
    rows: Relation,
    alias: Option<&Ident>,
    more: Vec<Expr>,
) -> Result<Relation> {
    let input = alias.map_or(Query::Bound(0), |alias| bound(0, alias));
    // As the name of a column, an expression's own might be taken for one of the table's.
    let unnamed = more
        .into_iter()
        .map(|value| ExprKind::Alias(value.into(), vec![Ident::new("__limno value")]).into());
    job.plan(select([star()].into_iter().chain(unnamed), input), vec![rows]).await
}

fn stored(sql: &str, title: &str) -> Result<Expr> {
    parse_expr(sql).map_err(|_| Error::unsupported(format!("the syntax of {title}")))
}

impl Checks {
    pub(crate) fn apply(&self, rows: &RecordBatch) -> Result<()> {
        let results = &rows.columns()[rows.num_columns() - self.all.len()..];
        for ((title, columns), results) in self.all.iter().zip(results) {
            if let Some(row) = results.as_boolean().iter().position(|passed| passed != Some(true)) {
                let values = described(&self.schema, &rows.slice(row, 1), columns)?;
                return Err(Error::of(
                    class::DELTA_VIOLATE_CONSTRAINT_WITH_VALUES,
                    format!("a row{values} breaks {title}. Correct the row"),
                ));
            }
        }
        Ok(())
    }
}

/// ` with a = 1, b = NULL` for the first row, or nothing if there are no columns.
pub(crate) fn described(
    schema: &TableSchema,
    rows: &RecordBatch,
    columns: &[usize],
) -> Result<String> {
    let mut text = String::new();
    for &column in columns {
        let value = to_text(rows.column(column))?;
        let value = if value.is_null(0) { "NULL" } else { value.value(0) };
        let start = if text.is_empty() { " with" } else { "," };
        text += &format!("{start} {} = {value}", schema.columns[column].name);
    }
    Ok(text)
}
