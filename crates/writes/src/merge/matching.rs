//! Finds which clause of a MERGE takes each row of the target.

use arrow::array::{AsArray, Int64Array, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type};
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::rules::Limits;
use limno_exec::scan::{Batches, Positions};
use limno_exec::spill::{Room, Share};
use limno_plan::build::{boolean, bound, call, column, number, select};
use limno_plan::{Clause, Effect, Expr, Merge};
use limno_types::{Error, Result, class};
use roaring::RoaringTreemap;

use super::source::ROW_NUMBER;
use super::{Holds, Merging};
use crate::attempt::Job;
use crate::rows::expressions::columns_in;
use crate::rows::shape::described;
use crate::target::picks::Picks;
use crate::target::{ADDRESS, Target};

/// A larger source is joined by the ON condition again, and no partners are noted for it.
const MOST_PARTNERS: u64 = 1 << 22;
/// The clauses, their union and the scan of the source each have a bitmap of its rows.
const BITMAP_COPIES: usize = 3;

pub(super) struct Matches {
    /// For each WHEN MATCHED clause, and for each WHEN NOT MATCHED BY SOURCE clause.
    taken: [Vec<Taken>; 2],
    /// The rows of the source that match some row.
    pub(super) source_rows: RoaringTreemap,
    /// The address that each row of the source matches, or -1. `None` if some row matches several,
    /// or the rows are too many.
    pub(super) partners: Option<Int64Array>,
    _memory: Share,
}

/// The rows of one clause.
#[derive(Clone, Default)]
pub(super) struct Taken {
    pub(super) picks: Picks,
    pub(super) source_rows: RoaringTreemap,
}

impl Matches {
    /// Each clause on the target's rows: 0 if it is for matched ones and else 1, and its rows.
    pub(super) fn by_clause<'a>(&'a self, merge: &'a Merge) -> Vec<(usize, &'a Clause, &'a Taken)> {
        let kinds =
            [&merge.matched, &merge.not_matched_by_source].into_iter().zip(&self.taken).enumerate();
        let each = kinds.flat_map(|(kind, (clauses, taken))| {
            clauses.iter().zip(taken).map(move |(clause, taken)| (kind, clause, taken))
        });
        each.collect()
    }
}

fn condition(clause: &Clause) -> Expr {
    clause.condition.as_ref().map_or(boolean(true), |condition| condition.expr.clone())
}

/// The position of the first clause whose condition holds, or -1.
pub(super) fn chosen_clause(clauses: &[Clause]) -> Expr {
    let branches =
        clauses.iter().enumerate().flat_map(|(n, clause)| [condition(clause), number(n as i32)]);
    match clauses {
        [] => call("int", [number(-1)]),
        _ => call("case when", branches.chain([number(-1)])),
    }
}

/// Takes a batch whose first columns are a row's address and its clause.
fn sort_into(taken: &mut [Taken], batch: &RecordBatch) {
    let addresses = batch.column(0).as_primitive::<Int64Type>().values();
    for (address, clause) in
        addresses.iter().zip(batch.column(1).as_primitive::<Int32Type>().values())
    {
        if let Some(taken) = taken.get_mut(*clause as usize) {
            taken.picks.insert(*address);
        }
    }
}

impl Merging<'_> {
    pub(super) async fn find_matches(
        &self,
        job: &mut Job<'_>,
        target: &mut Target,
    ) -> Result<Matches> {
        let (clauses, source_size) = (&self.merge.matched, self.source.rows());
        let mut pairs = self.pairs(job, target).await?;
        let memory = Room::new("MERGE", &job.context.state.runtime_env().memory_pool).share();
        let updates = clauses.iter().any(|clause| !matches!(clause.effect, Effect::Delete));
        let notes_partners = updates
            && source_size <= MOST_PARTNERS
            && memory.allows(size_of::<i64>() * source_size as usize);
        let mut partners = notes_partners.then(|| vec![-1; source_size as usize]);

        // Which of several matches a row takes makes no difference to these.
        let allows_several =
            matches!(clauses[..], [] | [Clause { condition: None, effect: Effect::Delete }]);
        let (mut matched, mut taken) = (Picks::default(), vec![Taken::default(); clauses.len()]);
        let mut source_rows = RoaringTreemap::new();
        while let Some(batch) = pairs.try_next().await? {
            let [addresses, numbers] =
                [0, 2].map(|n| batch.column(n).as_primitive::<Int64Type>().values());
            let chosen = batch.column(1).as_primitive::<Int32Type>().values();
            for ((address, row), clause) in addresses.iter().zip(numbers).zip(chosen) {
                if !matched.insert(*address) && !allows_several {
                    return Err(self.matched_twice(target, *address).await?);
                }
                partners.take_if(|all| std::mem::replace(&mut all[*row as usize], *address) >= 0);
                let taken = taken.get_mut(*clause as usize).map(|taken| &mut taken.source_rows);
                taken.unwrap_or(&mut source_rows).insert(*row as u64);
            }
            sort_into(&mut taken, &batch);
        }
        drop(pairs);
        taken.iter().for_each(|taken| source_rows |= &taken.source_rows);
        let taken = [taken, self.find_unmatched(job, target, &matched).await?];
        memory.hold(memory.bytes() + BITMAP_COPIES * source_rows.serialized_size());
        Ok(Matches { taken, source_rows, partners: partners.map(Into::into), _memory: memory })
    }

    /// For each pair of rows that match: the target's address, the clause and the source's number.
    async fn pairs(&self, job: &mut Job<'_>, target: &mut Target) -> Result<Batches> {
        let (source, on) = (self.source.relation(Positions::All, None)?, &self.merge.on.expr);
        let query = self.joined(vec![number(1)], on.clone(), Holds::Source);
        let limits = target.limits(job, query, vec![source.clone()]).await?;
        // Any row that a rival adds may match a source whose keys are not known.
        let limits = if self.source.unread.is_some() { Limits::default() } else { limits };
        let found = target.search(job, limits).await?;
        let candidates = Picks::whole(found.all());
        let holds = match target.count(&candidates) {
            Some(rows) if rows < self.source.rows() => Holds::Target,
            _ => Holds::Source,
        };
        let rows = target.addressed(candidates.positions(), found.request).relation()?;
        let wanted = vec![
            column(self.alias, ADDRESS),
            chosen_clause(&self.merge.matched),
            column(&self.source.alias, ROW_NUMBER),
        ];
        // It is planned in any case, so that a mistake in a clause is always reported.
        let pairs = job.plan(self.joined(wanted, on.clone(), holds), vec![rows, source]).await?;
        match candidates.is_empty() {
            true => Ok(stream::empty().boxed()),
            false => Ok(job.context.stream(pairs).await?.1),
        }
    }

    async fn find_unmatched(
        &self,
        job: &mut Job<'_>,
        target: &mut Target,
        matched: &Picks,
    ) -> Result<Vec<Taken>> {
        let clauses = &self.merge.not_matched_by_source;
        let mut taken = vec![Taken::default(); clauses.len()];
        if clauses.is_empty() {
            return Ok(taken);
        }
        let any = call("or", clauses.iter().map(condition));
        let limits = target.limits_of(job, Some(&any)).await?;
        let found = target.search(job, limits).await?;
        let rows = target.addressed(matched.rest_of(&found.all()), found.request).relation()?;
        let wanted = [column(self.alias, ADDRESS), chosen_clause(clauses)];
        let query = select(wanted, bound(0, self.alias));
        let (_, mut batches) = job.context.stream(job.plan(query, vec![rows]).await?).await?;
        while let Some(batch) = batches.try_next().await? {
            sort_into(&mut taken, &batch);
        }
        Ok(taken)
    }

    async fn matched_twice(&self, target: &Target, address: i64) -> Result<Error> {
        let mut picks = Picks::default();
        picks.insert(address);
        let pieces = target.addressed(picks.positions(), Default::default());
        let batches: Vec<_> =
            pieces.read(0, 0..u64::MAX, pieces.all_columns()).try_collect().await?;
        let keys = columns_in(&self.merge.on.expr, self.table.schema(), &self.alias.value);
        let row = batches.iter().find(|batch| batch.num_rows() > 0);
        let key = row.map(|row| described(self.table.schema(), row, &keys)).transpose()?;
        Ok(Error::of(
            class::DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE,
            format!(
                "several rows of the source match the target's row{}. Keep one for each key, \
             as with QUALIFY row_number() OVER (PARTITION BY key ORDER BY time DESC) = 1",
                key.unwrap_or_default()
            ),
        ))
    }
}
