//! Reads the source's rows in the target's terms.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, not, take};
use futures::TryStreamExt;
use limno_delta::{Field, FieldType};
use limno_exec::relation::Relation;
use limno_exec::rules::Planning;
use limno_exec::spill::{Room, Spool};
use limno_plan::build::{boolean, bound, call, column, select, string};
use limno_plan::{Apply, Condition, Expr, Ident};
use limno_types::{Error, Result};

use super::columns::{no_version, positions};
use super::contradictions::shown;
use super::events::unnamed;
use super::mapping::Mapping;
use super::source::Source;
use super::sweeps::Seen;
use crate::attempt::Job;
use crate::rows::expressions::{null, require_steady};
use crate::rows::shape::{Fields, Shape};

pub(super) struct Batch {
    /// The changes, with the mapping's columns, and then whether each is a delete.
    pub(super) rows: Spool,
    /// The order of what concerns every key: the truncations, or the snapshots.
    pub(super) sweeps: Seen,
    /// With the truncations.
    pub(super) count: u64,
}

impl Batch {
    pub(super) async fn read(
        job: &Job<'_>,
        room: &Room,
        mapping: &Mapping,
        apply: &Apply,
        source: &Source,
    ) -> Result<Self> {
        let shape = shape(job, mapping)?;
        let version = match &source.version {
            Some(version) => Some(read_version(job, &shape, mapping, version).await?),
            None => None,
        };
        let alias = apply.source.name().cloned().unwrap_or_else(|| Ident::new("source"));
        positions(&source.rows, &apply.sequence)?;
        let query = select(values(mapping, apply, &alias)?, bound(0, &alias));
        let raw = job.plan(query, vec![source.rows.clone()]).await?;
        for &n in &mapping.order {
            require_same_order(mapping, n, &raw, n)?;
        }
        let stored = raw.values().into_iter().enumerate();
        let stored = stored.map(|(n, value)| shape.store(job, n, value, Fields::Exact));
        let typed = raw.project(stored.collect::<Result<_>>()?, raw.names.clone())?;
        let mut batch = Self { rows: Spool::new(room), sweeps: Seen::default(), count: 0 };
        if let Some(version) = &version {
            batch.sweeps.add(mapping, std::slice::from_ref(version))?;
        }
        let (_, mut batches) = job.context.stream(typed).await?;
        while let Some(rows) = batches.try_next().await? {
            batch.add(mapping, unnamed(rows.columns().to_vec())?, version.as_ref())?;
        }
        Ok(batch)
    }

    /// The `rows` have the columns of [`values`].
    fn add(
        &mut self,
        mapping: &Mapping,
        mut rows: RecordBatch,
        version: Option<&ArrayRef>,
    ) -> Result<()> {
        let is_unordered = rows.remove_column(rows.num_columns() - 1);
        let is_truncation = rows.remove_column(rows.num_columns() - 1);
        let (is_truncation, count) = (is_truncation.as_boolean(), rows.num_rows());
        if let Some(version) = version {
            let (schema, mut columns, _) = rows.into_parts();
            columns[mapping.order[0]] = take(version, &UInt32Array::from_value(0, count), None)?;
            rows = RecordBatch::try_new(schema, columns)?;
        }
        let lacks_key = |row: usize| {
            !is_truncation.value(row) && mapping.keys.iter().any(|&n| rows.column(n).is_null(row))
        };
        if let Some(row) =
            (0..count).find(|&row| lacks_key(row) || is_unordered.as_boolean().value(row))
        {
            let what = if lacks_key(row) { "key" } else { "sequence" };
            let identity = mapping.identity();
            let values = shown(mapping, &rows.project(&identity)?, row as u32, &identity)?;
            return Err(Error::statement(format!(
                "the change{values} has a NULL {what}, so it cannot be placed. Correct it, or \
                 filter it out with WHERE"
            )));
        }
        let order = rows.project(&mapping.order)?;
        if is_truncation.true_count() > 0 {
            self.sweeps.add(mapping, filter_record_batch(&order, is_truncation)?.columns())?;
            rows = filter_record_batch(&rows, &not(is_truncation)?)?;
        } else if mapping.rule.from_snapshots && version.is_none() {
            self.sweeps.add(mapping, order.columns())?;
        }
        self.count += count as u64;
        self.rows.push(rows)
    }
}

/// The target's shape, with the mapping's columns.
fn shape(job: &Job, mapping: &Mapping) -> Result<Shape> {
    let mut shape = Shape::of(&job.transaction)?;
    let added = mapping.schema.columns.iter().skip(shape.fields.len());
    let plain = FieldType::Struct { fields: Vec::new() };
    shape.fields.extend(added.map(|column| Field::new(&column.name, plain.clone())));
    shape.schema = mapping.schema.clone();
    Ok(shape)
}

/// One for each of the mapping's columns. Then whether the row is a delete, whether it is a
/// truncation, and whether it lacks its sequence.
fn values(mapping: &Mapping, apply: &Apply, alias: &Ident) -> Result<Vec<Expr>> {
    let holds = |condition: &Option<Condition>, place: &str| {
        let Some(Condition { expr, .. }) = condition else { return Ok(None) };
        require_steady(expr, place)?;
        Ok::<_, Error>(Some(call("has truth", [call("boolean", [expr.clone()]), boolean(true)])))
    };
    let deletes = holds(&apply.deletes, "APPLY AS DELETE")?;
    let truncates = holds(&apply.truncates, "APPLY AS TRUNCATE")?;
    // What else a delete or a truncation has is not stored, and need not fit.
    let unless = |condition: &Option<Expr>, value: Expr| match condition {
        Some(condition) => call("if", [condition.clone(), null(), value]),
        None => value,
    };
    let sequence = Vec::from_iter(apply.sequence.iter().map(|name| column(alias, &name.value)));
    let has_one_order = apply.keeps_history || mapping.unstored_order().is_some();
    let value = |n: usize| {
        let own = column(alias, &mapping.schema.columns[n].name);
        match &sequence[..] {
            [] if mapping.order == [n] => null(),
            [only] if has_one_order && mapping.order == [n] => only.clone(),
            several if has_one_order && mapping.order == [n] => {
                let named = apply.sequence.iter().zip(several);
                call("named_struct", named.flat_map(|(name, it)| [string(&name.value), it.clone()]))
            }
            _ if !mapping.given.contains(&n) || mapping.lacking.contains(&n) => null(),
            _ if mapping.order.contains(&n) => own,
            _ if mapping.keys.contains(&n) => unless(&truncates, own),
            _ => unless(&truncates, unless(&deletes, own)),
        }
    };
    let mut values = Vec::from_iter((0..mapping.schema.columns.len()).map(value));
    let is_unordered = (!sequence.is_empty())
        .then(|| call("or", sequence.iter().map(|part| call("isnull", [part.clone()]))));
    values.extend([deletes, truncates, is_unordered].map(|flag| flag.unwrap_or(boolean(false))));
    Ok(values)
}

/// What WITH VERSION gives, as one value of the order's type.
async fn read_version(
    job: &Job<'_>,
    shape: &Shape,
    mapping: &Mapping,
    version: &Relation,
) -> Result<ArrayRef> {
    require_same_order(mapping, mapping.order[0], version, 0)?;
    let stored = version.values().into_iter();
    let stored = stored.map(|value| shape.store(job, mapping.order[0], value, Fields::Exact));
    let typed = version.project(stored.collect::<Result<_>>()?, version.names.clone())?;
    let value = job.context.collect(job.context.analyze(typed.plan)?).await?.remove_column(0);
    if value.logical_null_count() == 0 { Ok(value) } else { Err(no_version()) }
}

/// For a column of the mapping's order, and the column of `raw` that fills it.
fn require_same_order(mapping: &Mapping, order: usize, raw: &Relation, from: usize) -> Result<()> {
    let column = &mapping.schema.columns[order];
    if column.data_type().is_string() && raw.plan.schema().field(from).data_type().is_primitive() {
        return Err(Error::statement(format!(
            "the target's `{}` is a STRING, in which 10 comes before 9. Give it the sequence's type",
            column.name
        )));
    }
    Ok(())
}
