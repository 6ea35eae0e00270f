//! The part that each of the target's columns plays.

use std::sync::Arc;

use arrow::datatypes::DataType;
use limno_index::{Column, ColumnType, TableSchema};
use limno_plan::{Apply, ColumnChoice, Ident};
use limno_sql::parse_type;
use limno_types::{Error, Result, SparkType, class, quote_always};

use super::columns::{END, START, can_wait, leaves_out_sequence, position, sequence_type, stored};
use super::deletes::Places;
use super::source::Source;
use super::state::{Rule, State};
use crate::attempt::Job;
use crate::definition::columns::storable;
use crate::rows::assign::{position_of, unknown_column};
use crate::rows::expressions::lower;
use crate::rows::shape::Shape;

/// Its name in the file that remembers it.
const VERSION: &str = "_limno_version";

/// Positions in the `schema`.
pub(super) struct Mapping {
    /// The target's. If type 1 does not store what orders its rows, that is one more column.
    pub(super) schema: Arc<TableSchema>,
    pub(super) keys: Vec<usize>,
    /// What changes are ordered by. For type 2 it is the start of each version.
    pub(super) order: Vec<usize>,
    /// For type 2.
    pub(super) end: Option<usize>,
    /// Those of the target that the changes give values for.
    pub(super) given: Vec<usize>,
    /// Of those, the ones that are NULL because the source lacks them.
    pub(super) lacking: Vec<usize>,
    /// Those in which a new value makes a new version. With `None`, every change makes one.
    pub(super) tracked: Option<Vec<usize>>,
    /// Those in which a NULL keeps the earlier value.
    pub(super) ignoring_nulls: Vec<usize>,
    pub(super) rule: Rule,
}

impl Mapping {
    pub(super) fn new(job: &Job, shape: &Shape, apply: &Apply, source: &Source) -> Result<Self> {
        let (mut schema, rows) = (TableSchema::clone(job.transaction.schema()), &source.rows);
        let columns = &job.transaction.schema().columns;
        let find = |name: &str| position_of(columns, name).ok_or_else(|| missing(name));
        let each = |names: &[Ident]| {
            names.iter().map(|name| find(&name.value)).collect::<Result<Vec<_>>>()
        };
        let mut given = Vec::new();
        for n in stored(apply, rows)? {
            match find(&rows.names[n]) {
                Err(_) if can_wait(apply, rows, n) => {}
                found => given.push(found?),
            }
        }
        let (mut keys, end) =
            (each(&apply.keys)?, apply.keeps_history.then(|| find(END)).transpose()?);
        keys.sort_unstable();
        let mut version_type = None;
        let order = if apply.keeps_history {
            vec![find(START)?]
        } else if apply.is_from_snapshots() || leaves_out_sequence(apply, rows)? {
            let text = version_type.insert(type_of_versions(job, apply, source)?);
            let name = match &apply.sequence[..] {
                _ if apply.is_from_snapshots() => "version",
                [only] => &only.value,
                _ => "sequence",
            };
            schema.columns.push(unstored_column(job, name, text)?);
            vec![columns.len()]
        } else {
            each(&apply.sequence)?
        };
        if let Some(end) = end {
            if given.contains(&end)
                || given.contains(&order[0])
                || columns[end].data_type() != columns[order[0]].data_type()
            {
                return Err(Error::statement(format!(
                    "{START} and {END} must have one type, and cannot come from the source. Leave \
                     them out with COLUMNS"
                )));
            }
            given.push(order[0]);
        }
        if let Some(both) = keys.iter().find(|key| order.contains(key)) {
            return Err(Error::statement(format!(
                "`{}` cannot be both a key and the sequence. Choose another",
                columns[*both].name
            )));
        }
        let is_lacking = |n: &usize| !given.contains(n) && Some(*n) != end && !shape.fills(*n);
        let lacking = Vec::from_iter((0..columns.len()).filter(is_lacking));
        // Keeping such a column's old values would make the result depend on how changes are
        // batched.
        if let Some(&left) = lacking.first().filter(|_| !apply.evolves_schema) {
            return Err(no_value(&columns[left].name));
        }
        given.extend(&lacking);
        let rule = rule(columns, apply, (&keys, &order), version_type);
        let (schema, tracked, ignoring_nulls) = (Arc::new(schema), None, Vec::new());
        let mut mapping =
            Self { schema, keys, order, end, given, lacking, tracked, ignoring_nulls, rule };
        let by_default =
            (apply.keeps_history && apply.is_from_snapshots()).then_some(ColumnChoice::ALL);
        if let Some(choice) = apply.tracks.as_ref().or(by_default.as_ref()) {
            mapping.tracked = Some(mapping.chosen(choice, source)?);
        }
        if let Some(choice) = &apply.ignores_nulls {
            mapping.ignoring_nulls = mapping.chosen(choice, source)?;
        }
        Ok(mapping)
    }

    fn chosen(&self, choice: &ColumnChoice, source: &Source) -> Result<Vec<usize>> {
        let (columns, mut all) = (&self.schema.columns, self.values());
        let (ColumnChoice::Only(names) | ColumnChoice::AllExcept(names)) = choice;
        let (is_list, mut named) = (matches!(choice, ColumnChoice::Only(_)), Vec::new());
        for name in names {
            match position_of(columns, &name.value) {
                Some(column) if !is_list || self.given.contains(&column) => named.push(column),
                Some(_) => {
                    let message = format!(
                        "`{}` does not come from the changes. Name the columns that do",
                        name.value
                    );
                    return Err(Error::statement(message).at(name.span));
                }
                // What is not stored is left out already.
                None if !is_list && position(&source.rows.names, name).is_ok() => {}
                None => return Err(unknown_column(name, columns)),
            }
        }
        all.retain(|column| named.contains(column) == is_list);
        Ok(all)
    }

    pub(super) fn identity(&self) -> Vec<usize> {
        [&self.keys[..], &self.order].concat()
    }

    /// The given columns that do not identify a change.
    pub(super) fn values(&self) -> Vec<usize> {
        let identity = self.identity();
        self.given.iter().copied().filter(|column| !identity.contains(column)).collect()
    }

    /// The given columns whose values a version overwrites as it goes on.
    pub(super) fn untracked(&self) -> Vec<usize> {
        let Some(tracked) = &self.tracked else { return Vec::new() };
        self.values().into_iter().filter(|column| !tracked.contains(column)).collect()
    }

    /// The given columns, but for the start of a version.
    pub(super) fn contents(&self) -> Vec<usize> {
        let is_start = |column: &usize| self.end.is_some() && self.order.contains(column);
        self.given.iter().copied().filter(|column| !is_start(column)).collect()
    }

    /// The column for the order, if the target has none.
    pub(super) fn unstored_order(&self) -> Option<&Column> {
        self.rule.version_type.as_ref().and(self.schema.columns.last())
    }

    pub(super) fn places(&self) -> Places<'_> {
        Places { keys: &self.keys, order: &self.order, unstored: self.unstored_order() }
    }
}

fn rule(
    columns: &[Column],
    apply: &Apply,
    (keys, order): (&[usize], &[usize]),
    version_type: Option<String>,
) -> Rule {
    let names = |some: &[usize]| some.iter().map(|&n| columns[n].physical_name.clone()).collect();
    let mut keys: Vec<String> = names(keys);
    keys.sort();
    let from_snapshots = apply.is_from_snapshots();
    let sequence = match () {
        () if from_snapshots => Vec::new(),
        () if apply.keeps_history || version_type.is_some() => lower(&apply.sequence),
        () => names(order),
    };
    Rule {
        scd_type: 1 + u8::from(apply.keeps_history),
        keys,
        sequence,
        from_snapshots,
        version_type,
        tracks_history: apply.tracks.is_some() && !from_snapshots,
        ignores_nulls: apply.ignores_nulls.is_some(),
    }
}

/// The first run fixes it, as it does the types of a new table.
fn type_of_versions(job: &Job, apply: &Apply, source: &Source) -> Result<String> {
    if let Some(known) = State::of(job.transaction.metadata())?.and_then(|it| it.rule.version_type)
    {
        return Ok(known);
    }
    let data_type = sequence_type(apply, source)?;
    storable("version", &data_type)?;
    Ok(type_text(&data_type))
}

/// Whole numbers get room to grow, since there is no column to widen.
fn type_text(data_type: &DataType) -> String {
    match data_type {
        DataType::Struct(parts) => {
            let each = parts.iter().map(|part| {
                format!("{}:{}", quote_always(part.name()), type_text(part.data_type()))
            });
            format!("struct<{}>", Vec::from_iter(each).join(","))
        }
        whole if whole.is_integer() => SparkType::BigInt.to_string(),
        other => SparkType::of(other).to_string(),
    }
}

/// The column for an order that the target does not store, from its type in SQL.
pub(super) fn unstored_column(job: &Job, name: &str, type_text: &str) -> Result<Column> {
    let data_type = parse_type(type_text)?.to_arrow(&job.context.settings.dialect().zone);
    Ok(Column { physical_name: VERSION.to_owned(), ..version_column(name, &data_type)? })
}

fn version_column(name: &str, data_type: &DataType) -> Result<Column> {
    let column_type = match data_type {
        DataType::Struct(parts) => {
            let parts = parts.iter().map(|part| version_column(part.name(), part.data_type()));
            ColumnType::Struct(parts.collect::<Result<_>>()?)
        }
        DataType::Utf8View => ColumnType::Primitive(DataType::Utf8),
        nested if nested.is_nested() => {
            return Err(Error::unsupported(
                "an array or a map as a version or a sequence that is not stored",
            ));
        }
        plain => ColumnType::Primitive(plain.clone()),
    };
    Ok(Column::new(name, column_type))
}

fn missing(name: &str) -> Error {
    Error::of(
        class::UNRESOLVED_COLUMN,
        format!(
            "the target has no column `{name}`. Add it with APPLY CHANGES WITH SCHEMA EVOLUTION, \
             or leave it out with COLUMNS * EXCEPT"
        ),
    )
}

fn no_value(name: &str) -> Error {
    Error::statement(format!(
        "the changes have no value for the target's column `{name}`. Give it one, or a default. \
         With APPLY CHANGES WITH SCHEMA EVOLUTION it is NULL"
    ))
}
