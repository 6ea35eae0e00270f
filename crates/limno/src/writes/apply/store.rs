//! Looks up what the target has for the changes' keys, and commits what is decided.

use std::sync::{Arc, PoisonError};

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, UInt32Array, make_comparator, new_null_array,
};
use arrow::compute::{SortOptions, take, take_record_batch};
use arrow::datatypes::Int64Type;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Ident};
use foldhash::HashMap;
use limno_delta::Tally;
use serde_json::json;

use super::mapping::{Mapping, add_intervals};
use super::state::State;
use super::timeline::{Decisions, Event, Fault, What};
use super::{Applied, Changes};
use crate::catalog::Table;
use crate::error::{Error, Result};
use crate::functions::{canonical_floats, in_resolved_keys};
use crate::operators::KnownRowsExec;
use crate::rules::Limits;
use crate::scan::Pieces;
use crate::sql::{Relation, binary, bound, column, select_from};
use crate::writes::Job;
use crate::writes::edit::Edit;
use crate::writes::insert::append;
use crate::writes::job::Metrics;
use crate::writes::picks::Picks;
use crate::writes::shape::{Fields, NewRows, Shape, Value, described};
use crate::writes::target::{ADDRESS, Target, row_id};

/// What every step needs. `changes` has the target's columns, and then whether each is a delete.
struct Work<'a> {
    shape: Shape,
    mapping: Mapping,
    changes: &'a RecordBatch,
}

/// For the changes' keys. Both have the keys and the order; rows also have their end and address.
struct Stored {
    target: Target,
    rows: RecordBatch,
    deletes: RecordBatch,
}

impl Changes<'_> {
    pub(in crate::writes) async fn apply(&self, mut job: Job<'_>) -> Result<()> {
        let (apply, source) = (self.apply, &self.source.rows);
        job.transaction.check_new_rows()?;
        add_intervals(&mut job, apply, source).await?;
        let shape = Shape::of(&job.transaction)?;
        let mapping = Mapping::new(&job, &shape, apply, source)?;
        let mut state = State::under(job.transaction.metadata(), mapping.rule(&job, apply))?;
        let batch = mapping.read(&job, &shape, apply, source).await?;
        let (work, count) =
            (Work { shape, mapping, changes: &batch.rows }, batch.rows.num_rows() as u64);
        let (mut counts, mut metrics) = work.reconcile(&mut job, &mut state).await?;
        counts.ignored = count
            - counts.inserted
            - counts.deleted
            - if apply.keeps_history { 0 } else { counts.updated };
        state.sources.extend(self.source.progress.clone().filter(|_| count > 0));
        if !job.transaction.is_empty() || state.has_news(job.transaction.metadata())? {
            state.save(&mut job)?;
        }
        metrics.extend([
            ("numSourceRows", count),
            ("numTargetRowsInserted", counts.inserted),
            ("numTargetRowsUpdated", counts.updated),
            ("numTargetRowsDeleted", counts.deleted),
            ("numSourceRowsIgnored", counts.ignored),
        ]);
        let names =
            |all: &[Ident]| json!(Vec::from_iter(all.iter().map(|name| &name.value))).to_string();
        let parameters = vec![
            ("keys", names(&apply.keys)),
            ("sequenceBy", names(&apply.sequence)),
            ("scdType", (1 + u8::from(apply.keeps_history)).to_string()),
        ];
        job.commit("APPLY CHANGES", parameters, metrics).await?;
        *self.outcome.lock().unwrap_or_else(PoisonError::into_inner) = Some(counts);
        Ok(())
    }
}

/// Bytes that compare as the values of some columns do.
struct Encoder(RowConverter);

impl Encoder {
    fn of(rows: &RecordBatch, columns: &[usize]) -> Result<Self> {
        let fields = columns.iter().map(|&n| SortField::new(rows.column(n).data_type().clone()));
        Ok(Self(RowConverter::new(fields.collect())?))
    }

    fn encode(&self, rows: &RecordBatch, columns: impl IntoIterator<Item = usize>) -> Result<Rows> {
        let columns = columns.into_iter().map(|n| canonical_floats(rows.column(n)));
        Ok(self.0.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }

    /// For an encoder of one column, which is like `example`.
    fn decode<'a>(
        &self,
        example: &ArrayRef,
        values: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<ArrayRef> {
        let (null, parser) =
            (self.0.convert_columns(&[new_null_array(example.data_type(), 1)])?, self.0.parser());
        let rows = Vec::from_iter(
            values.map(|value| value.map_or(null.row(0), |bytes| parser.parse(bytes))),
        );
        Ok(self.0.convert_rows(rows)?.remove(0))
    }
}

fn events<'a>(
    keys: &'a Rows,
    sequences: &'a Rows,
    what: impl Fn(u32) -> Option<What>,
) -> impl Iterator<Item = Event<'a>> {
    let event = move |row: usize| {
        Some(Event {
            key: keys.row(row).data(),
            sequence: sequences.row(row).data(),
            what: what(row as u32)?,
        })
    };
    (0..keys.num_rows()).filter_map(event)
}

fn indices(rows: impl IntoIterator<Item = u32>) -> UInt32Array {
    UInt32Array::from_iter_values(rows)
}

impl Stored {
    fn addresses(&self) -> &ArrayRef {
        self.rows.column(self.rows.num_columns() - 1)
    }

    fn address(&self, row: u32) -> i64 {
        self.addresses().as_primitive::<Int64Type>().value(row as usize)
    }

    fn picks(&self, rows: impl IntoIterator<Item = u32>) -> Picks {
        let mut picks = Picks::default();
        rows.into_iter().for_each(|row| _ = picks.insert(self.address(row)));
        picks
    }
}

impl Work<'_> {
    async fn reconcile(&self, job: &mut Job<'_>, state: &mut State) -> Result<(Applied, Metrics)> {
        let (Mapping { keys, order, end, .. }, changes) = (&self.mapping, self.changes);
        if u32::try_from(changes.num_rows()).is_err() {
            return Err(Error::unsupported("applying over four billion changes at once"));
        }
        let stored = self.look_up(job, state).await?;
        let (key_bytes, order_bytes) = (Encoder::of(changes, keys)?, Encoder::of(changes, order)?);
        let own =
            (key_bytes.encode(changes, keys.clone())?, order_bytes.encode(changes, order.clone())?);
        let (ordered_at, width) = (keys.len(), keys.len() + order.len());
        let encode = |rows| {
            Ok::<_, Error>((
                key_bytes.encode(rows, 0..ordered_at)?,
                order_bytes.encode(rows, ordered_at..width)?,
            ))
        };
        let known = stored
            .as_ref()
            .map(|own| Ok::<_, Error>((own, encode(&own.rows)?, encode(&own.deletes)?)))
            .transpose()?;
        let ends = stored
            .as_ref()
            .filter(|_| end.is_some())
            .map(|own| order_bytes.encode(&own.rows, [width]))
            .transpose()?;

        let is_delete = changes.column(changes.num_columns() - 1).as_boolean();
        let kind = |row: u32| {
            Some(if is_delete.value(row as usize) { What::Delete(row) } else { What::Upsert(row) })
        };
        let mut all = Vec::from_iter(events(&own.0, &own.1, kind));
        if let Some((stored, rows, deletes)) = &known {
            all.extend(events(&rows.0, &rows.1, |row| Some(What::Stored(row))));
            all.extend(events(&deletes.0, &deletes.1, |_| Some(What::Deleted)));
            let has_end = |row: u32| {
                stored.rows.column(width).is_valid(row as usize).then_some(What::Ends(row))
            };
            all.extend(ends.iter().flat_map(|ends| events(&rows.0, ends, has_end)));
        }
        let decisions =
            Decisions::of(all, end.is_some()).or_else(|fault| Err(self.explain(job, fault)?))?;
        let repeats = decisions.repeats.iter().map(|&(first, row)| (first as usize, row));
        self.require_equal(job, changes, &self.mapping.given, repeats, "two changes")?;

        let (new, new_ends): (Vec<u32>, Vec<_>) = decisions.inserts.iter().copied().unzip();
        let ends_of = |ends: Vec<Option<&[u8]>>| {
            end.map(|end| order_bytes.decode(changes.column(end), ends.into_iter())).transpose()
        };
        let inserted = self.new_rows(job, &new, ends_of(new_ends)?, None).await?;
        let deletes = take_record_batch(
            &changes.project(&self.mapping.identity())?,
            &indices(decisions.deletes.clone()),
        )?;
        let files = match stored {
            None => append(job, inserted).await.map(|_| job.transaction.tally())?,
            Some(stored) => {
                let ended = ends_of(decisions.ended.iter().map(|(_, end)| Some(*end)).collect())?;
                self.edit(job, stored, &decisions, inserted, ended).await?
            }
        };
        state.add_deletes(job, &self.mapping.identity(), deletes).await?;
        let metrics = vec![
            ("numTargetFilesAdded", files.added_files),
            ("numTargetFilesRemoved", files.removed_files),
        ];
        Ok((decisions.counts, metrics))
    }

    async fn look_up(&self, job: &mut Job<'_>, state: &State) -> Result<Option<Stored>> {
        // A table that only now gets its interval columns is empty.
        let is_ready = |table: &Arc<Table>| {
            table.schema().columns.len() == job.transaction.schema().columns.len()
        };
        let Some(table) = job.base.clone().filter(is_ready).filter(|_| self.changes.num_rows() > 0)
        else {
            return Ok(None);
        };
        let named = self.mapping.keys.iter().map(|&key| {
            (
                ident(table.schema().columns[key].name.to_lowercase()),
                self.changes.column(key).clone(),
            )
        });
        let (mut target, keys) = (Target::new(table.clone()), Vec::from_iter(named));
        let found = target.search(job, Limits { keys: keys.clone(), ..Limits::default() }).await?;
        let (names, values): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let is_wanted = in_resolved_keys(names, &values, false)?;
        let identity = self.mapping.identity();
        let own =
            identity.iter().copied().chain(self.mapping.end).chain([table.schema().columns.len()]);
        let rows = target.addressed(Picks::whole(found.all()).positions(), found.request);
        let rows = collect(job, rows, Some(is_wanted.clone()), &Vec::from_iter(own)).await?;
        let deletes = collect(job, state.deletes(&table)?, Some(is_wanted), &identity).await?;
        Ok(Some(Stored { target, rows, deletes }))
    }

    async fn edit(
        &self,
        job: &mut Job<'_>,
        stored: Stored,
        decisions: &Decisions<'_>,
        inserted: NewRows,
        ends: Option<ArrayRef>,
    ) -> Result<Tally> {
        self.check_replays(job, &stored, &decisions.replays).await?;
        let (old, new): (Vec<u32>, Vec<u32>) = match ends {
            Some(_) => (decisions.ended.iter().map(|(row, _)| *row).collect(), Vec::new()),
            None => decisions.replaced.iter().copied().unzip(),
        };
        let (removed, updated) =
            (stored.picks(decisions.removed.clone()), stored.picks(old.clone()));
        let addresses = take(stored.addresses(), &indices(old), None)?;
        let mut edit = Edit::begin(job, stored.target, &removed, &updated).await?;
        let rows = self
            .new_rows(job, &new, ends, Some((addresses, edit.target.old_rows(job, &updated)?)))
            .await?;
        edit.sink.add(job, rows, "update_postimage").await?;
        edit.sink.add(job, inserted, "insert").await?;
        Ok(edit.finish(job).await?.files)
    }

    /// Rows from some changes, with their ends. With `old`, they take the places of the stored rows at
    /// some addresses, and a version then gets only its end.
    async fn new_rows(
        &self,
        job: &Job<'_>,
        changes: &[u32],
        ends: Option<ArrayRef>,
        old: Option<(ArrayRef, Relation)>,
    ) -> Result<NewRows> {
        let (own, target) = (Ident::new("change"), Ident::new("target"));
        let keeps_values = old.is_some() && ends.is_some();
        let mut given = Vec::new();
        for &position in self.mapping.given.iter().filter(|_| !keeps_values) {
            given.push((
                position,
                take(self.changes.column(position), &indices(changes.to_vec()), None)?,
            ));
        }
        given.extend(self.mapping.end.zip(ends));
        let name = |position: usize| format!("column {position}");
        let values =
            job.transaction.schema().columns.iter().enumerate().map(|(position, stored)| {
                match () {
                    () if given.iter().any(|(own, _)| *own == position) => {
                        Value::given(column(&own, &name(position)))
                    }
                    () if keeps_values => Value::Kept(Box::new(column(&target, &stored.name))),
                    () => Value::Absent,
                }
            });
        let values = Vec::from_iter(values);
        let (addresses, old) = old.unzip();
        let columns = given
            .into_iter()
            .map(|(position, values)| (name(position), values))
            .chain(addresses.map(|own| (ADDRESS.to_owned(), own)));
        let rows = RecordBatch::try_from_iter_with_nullable(
            columns.map(|(name, values)| (name, values, true)),
        )?;
        let names = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
        let rows = Relation {
            plan: job.context.leaf(KnownRowsExec::of("the changes".to_owned(), rows))?,
            names,
        };
        let is_same = binary(column(&own, ADDRESS), BinaryOperator::Eq, column(&target, ADDRESS));
        let (joined, id) = (
            old.as_ref().map(|_| (bound(1, &target), is_same)),
            row_id(&job.transaction, &target).filter(|_| old.is_some()),
        );
        let select = |values| select_from(values, bound(0, &own), joined, None);
        self.shape
            .rows(job, values, id, Fields::Named, select, [rows].into_iter().chain(old).collect())
            .await
    }

    async fn check_replays(
        &self,
        job: &Job<'_>,
        stored: &Stored,
        replays: &[(u32, u32)],
    ) -> Result<()> {
        let pieces = stored.target.addressed(
            stored.picks(replays.iter().map(|(row, _)| *row)).positions(),
            Default::default(),
        );
        let columns = [&self.mapping.given[..], &[self.changes.num_columns() - 1]].concat();
        let rows = collect(job, pieces, None, &columns).await?;
        let addresses = rows.column(columns.len() - 1).as_primitive::<Int64Type>().values();
        let found: HashMap<i64, usize> = addresses.iter().copied().zip(0..).collect();
        let pairs = replays
            .iter()
            .filter_map(|&(row, change)| Some((*found.get(&stored.address(row))?, change)));
        self.require_equal(
            job,
            &rows,
            &Vec::from_iter(0..columns.len() - 1),
            pairs,
            "a stored row and a change",
        )
    }

    /// Compares rows of `other`, in which `columns` are the given ones, with changes.
    fn require_equal(
        &self,
        job: &Job,
        other: &RecordBatch,
        columns: &[usize],
        pairs: impl Iterator<Item = (usize, u32)> + Clone,
        which: &str,
    ) -> Result<()> {
        for (&theirs, &ours) in
            columns.iter().zip(&self.mapping.given).filter(|_| pairs.clone().next().is_some())
        {
            let (theirs, own) = (
                canonical_floats(other.column(theirs))?,
                canonical_floats(self.changes.column(ours))?,
            );
            let compare = make_comparator(&theirs, &own, SortOptions::default())?;
            if let Some((_, change)) =
                pairs.clone().find(|(row, change)| compare(*row, *change as usize).is_ne())
            {
                let name = &job.transaction.schema().columns[ours].name;
                return Err(self.contradiction(
                    job,
                    change,
                    &format!("{which} differ in `{name}`"),
                )?);
            }
        }
        Ok(())
    }

    fn explain(&self, job: &Job, fault: Fault) -> Result<Error> {
        match fault {
            Fault::DeletedAndNot(change) => {
                self.contradiction(job, change, "one change deletes the row and another does not")
            }
            Fault::StoredTwice(change) => {
                let key = described(
                    job.transaction.schema(),
                    &self.changes.slice(change as usize, 1),
                    &self.mapping.keys,
                )?;
                Ok(Error::statement(format!(
                    "the target has several rows{key}. Delete all but one, or add a column to KEYS"
                )))
            }
        }
    }

    fn contradiction(&self, job: &Job, change: u32, how: &str) -> Result<Error> {
        let values = described(
            job.transaction.schema(),
            &self.changes.slice(change as usize, 1),
            &self.mapping.identity(),
        )?;
        Ok(Error::statement(format!(
            "for the row{values}, {how}, and nothing says which is newer. Correct one, or add a column to SEQUENCE BY that breaks the tie"
        )))
    }
}

/// Some columns of the rows that pass a filter.
async fn collect(
    job: &Job<'_>,
    pieces: Pieces,
    filter: Option<Expr>,
    columns: &[usize],
) -> Result<RecordBatch> {
    let relation = pieces.relation(job.context)?;
    let (all, mut plan) = (relation.columns(), LogicalPlanBuilder::from(relation.plan));
    if let Some(filter) = filter {
        plan = plan.filter(filter)?;
    }
    job.context.collect(plan.project(columns.iter().map(|&n| all[n].clone()))?.build()?).await
}
