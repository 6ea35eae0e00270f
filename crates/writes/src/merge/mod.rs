//! MERGE. The source is computed once and kept, on disk if need be. It is joined with the target
//! twice: with the columns of the conditions, to pick rows, and with the picked rows alone, to update
//! them. All else that grows with the rows is bitmaps of their numbers.

pub(crate) mod evolution;
mod matching;
mod source;
mod updates;
mod widening;

use std::sync::Arc;

use limno_exec::rows::Rows;
use limno_exec::scan::Positions;
use limno_exec::settings::AUTO_MERGE;
use limno_exec::table::Table;
use limno_plan::build::{bound, call, filtered, join, number, select};
use limno_plan::{Clause, Effect, Expr, Ident, JoinCondition, JoinKind, Merge, Query};
use limno_types::{Error, Result};
use serde_json::json;

pub(crate) use self::evolution::evolve;
use self::matching::{Matches, Taken, chosen_clause};
use self::source::Source;
use crate::attempt::{Job, Metrics, Parameters, predicate};
use crate::rows::assign::assigned;
use crate::rows::expressions::require_steady;
use crate::rows::shape::{Fields, Shape, Value};
use crate::target::Target;
use crate::target::edit::{Edit, Edited};
use crate::target::picks::Picks;

/// What every step of a MERGE needs.
struct Merging<'a> {
    merge: &'a Merge,
    table: Arc<Table>,
    alias: &'a Ident,
    source: Source,
    shape: Shape,
    /// By WITH SCHEMA EVOLUTION, or by the setting.
    evolves: bool,
}

/// The side of a join that goes into its hash table, unless the source is small enough to go there anyway.
#[derive(Clone, Copy)]
enum Holds {
    Source,
    Target,
}

/// Numbers of rows. A pair has those that were matched, and those that the source did not match.
#[derive(Default)]
struct Counts {
    updated: [u64; 2],
    deleted: [u64; 2],
    inserted: u64,
}

pub(super) async fn run(mut job: Job<'_>, table: Arc<Table>, merge: &Merge) -> Result<Rows> {
    let clauses =
        merge.matched.iter().chain(&merge.not_matched).chain(&merge.not_matched_by_source);
    for condition in clauses.filter_map(|clause| clause.condition.as_ref()).chain([&merge.on]) {
        require_steady(&condition.expr, "a condition of MERGE")?;
    }
    if !merge.not_matched.is_empty() {
        job.transaction.check_new_rows()?;
    }
    let mut target = Target::new(table.clone());
    // A first load reads its source just once, and so needs no room for it.
    let inserts_all = matches!(merge.not_matched[..], [Clause { condition: None, .. }]);
    let is_first_load = inserts_all && !target.has_files().await?;
    let source = Source::read(&job, &merge.source, !is_first_load).await?;
    let evolves = merge.evolves_schema || job.context.settings.value(AUTO_MERGE) == Some(true);
    if evolves {
        evolution::add_columns(&mut job, merge, &source)?;
    }
    let shape = Shape::of(&job.transaction)?;
    let merging = Merging { merge, table, alias: &job.write.alias, source, shape, evolves };
    let matches = merging.find_matches(&mut job, &mut target).await?;
    if job.transaction.schema().columns.is_empty() {
        let message = "the table has no columns yet. Use MERGE WITH SCHEMA EVOLUTION, or COPY INTO";
        return Err(Error::statement(message));
    }

    let (mut counts, mut deleted, mut updated) =
        (Counts::default(), Picks::default(), Picks::default());
    for (kind, clause, Taken { picks, .. }) in matches.by_clause(merge) {
        let (all, count) = match clause.effect {
            Effect::Delete => (&mut deleted, &mut counts.deleted[kind]),
            _ => (&mut updated, &mut counts.updated[kind]),
        };
        all.add(picks);
        *count += target.count(picks).unwrap_or(0);
    }
    let mut edit = Edit::begin(&job, target, &deleted, &updated).await?;
    drop((deleted, updated));
    merging.update(&job, &mut edit, &matches).await?;
    counts.inserted = merging.insert(&job, &mut edit, &matches).await?;
    let source_rows = if is_first_load { counts.inserted } else { merging.source.rows() };
    drop((merging, matches));
    let metrics = counts.metrics(source_rows, edit.finish(&mut job).await?);
    job.commit("MERGE", parameters(merge), metrics).await?;
    let (updated, deleted): (u64, u64) = (counts.updated.iter().sum(), counts.deleted.iter().sum());
    let numbers = [
        ("num_affected_rows", updated + deleted + counts.inserted),
        ("num_updated_rows", updated),
        ("num_deleted_rows", deleted),
        ("num_inserted_rows", counts.inserted),
    ];
    Rows::numbers(&numbers.map(|(name, number)| (name, Some(number))), true)
}

impl Merging<'_> {
    async fn insert(&self, job: &Job<'_>, edit: &mut Edit, matches: &Matches) -> Result<u64> {
        let (clauses, mut inserted) = (&self.merge.not_matched, 0);
        for (position, clause) in clauses.iter().enumerate() {
            let Some(values) = self.values(job, clause, false)? else { continue };
            let is_chosen = call("=", [chosen_clause(clauses), number(position as i32)]);
            let filter = (position > 0 || clause.condition.is_some()).then_some(is_chosen);
            let query = |values| select(values, filtered(bound(0, &self.source.alias), filter));
            let unmatched = match &self.source.unread {
                Some(all) => all.clone(),
                None => {
                    self.source.relation(Positions::Except(matches.source_rows.clone()), None)?
                }
            };
            let rows =
                self.shape.rows(job, values, None, self.fields(), query, vec![unmatched]).await?;
            inserted += edit.sink.add(job, rows, "insert").await?;
        }
        Ok(inserted)
    }

    /// `None` for a clause that deletes.
    fn values(&self, job: &Job, clause: &Clause, is_update: bool) -> Result<Option<Vec<Value>>> {
        let (schema, old) = (job.transaction.schema(), is_update.then(|| self.table.schema()));
        match &clause.effect {
            Effect::Delete => Ok(None),
            Effect::Columns(assignments) => {
                assigned(schema, old, self.alias, assignments).map(Some)
            }
            Effect::AllColumns => {
                assigned(schema, old, self.alias, &self.starred(schema, is_update)?).map(Some)
            }
        }
    }

    fn fields(&self) -> Fields {
        if self.evolves { Fields::NamedOrNull } else { Fields::Named }
    }

    /// The matching pairs of bound relation 1, the source, and 0, the target.
    fn joined(&self, values: Vec<Expr>, condition: Expr, holds: Holds) -> Query {
        let (source, target) = (bound(1, &self.source.alias), bound(0, self.alias));
        let (left, right) = match holds {
            Holds::Source => (source, target),
            Holds::Target => (target, source),
        };
        select(values, join(left, JoinKind::Inner, right, JoinCondition::On(condition)))
    }
}

impl Counts {
    fn metrics(&self, source_rows: u64, edited: Edited) -> Metrics {
        let (files, updated) = (edited.files, self.updated.iter().sum());
        let counts = [
            ("numSourceRows", source_rows),
            ("numOutputRows", updated + self.inserted + edited.copied_rows),
            ("numTargetRowsCopied", edited.copied_rows),
            ("numTargetRowsInserted", self.inserted),
            ("numTargetRowsUpdated", updated),
            ("numTargetRowsMatchedUpdated", self.updated[0]),
            ("numTargetRowsNotMatchedBySourceUpdated", self.updated[1]),
            ("numTargetRowsDeleted", self.deleted.iter().sum()),
            ("numTargetRowsMatchedDeleted", self.deleted[0]),
            ("numTargetRowsNotMatchedBySourceDeleted", self.deleted[1]),
            ("numTargetFilesAdded", files.added_files),
            ("numTargetBytesAdded", files.added_bytes),
            ("numTargetFilesRemoved", files.removed_files),
            ("numTargetBytesRemoved", files.removed_bytes),
            ("numTargetChangeFilesAdded", files.change_files),
            ("numTargetDeletionVectorsAdded", files.added_vectors),
            ("numTargetDeletionVectorsRemoved", files.removed_vectors),
            ("numTargetDeletionVectorsUpdated", files.updated_vectors),
        ];
        counts.into_iter().chain(edited.times).collect()
    }
}

fn parameters(merge: &Merge) -> Parameters {
    let listed = |clauses: &[Clause], change: &str| {
        let each = clauses.iter().map(|clause| {
            let action = if matches!(clause.effect, Effect::Delete) { "delete" } else { change };
            match &clause.condition {
                Some(condition) => json!({"predicate": condition.text, "actionType": action}),
                None => json!({"actionType": action}),
            }
        });
        json!(Vec::from_iter(each)).to_string()
    };
    vec![
        predicate(Some(&merge.on)),
        ("matchedPredicates", listed(&merge.matched, "update")),
        ("notMatchedPredicates", listed(&merge.not_matched, "insert")),
        ("notMatchedBySourcePredicates", listed(&merge.not_matched_by_source, "update")),
    ]
}
