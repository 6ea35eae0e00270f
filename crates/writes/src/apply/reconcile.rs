//! One transaction on the target, from the changes to its commit.

use std::sync::{Arc, PoisonError};

use async_trait::async_trait;
use limno_exec::spill::Room;
use limno_plan::Ident;
use limno_types::Result;
use serde_json::json;

use super::batch::Batch;
use super::columns::{add_intervals, evolve};
use super::contradictions::check_replays;
use super::decided::Decided;
use super::mapping::Mapping;
use super::source::{follower, has_files};
use super::state::State;
use super::stored::Stored;
use super::sweeps::Sweeps;
use super::{Applied, Changes};
use crate::attempt::Job;
use crate::create::Filler;
use crate::rows::shape::Shape;

#[async_trait]
impl Filler for Changes<'_> {
    async fn fill(&self, mut job: Job<'_>) -> Result<()> {
        let (apply, source) = (self.apply, &self.source);
        job.transaction.check_new_rows()?;
        if apply.evolves_schema {
            evolve(&mut job, apply, source)?;
        }
        add_intervals(&mut job, apply, source).await?;
        let shape = Shape::of(&job.transaction)?;
        let mapping = Arc::new(Mapping::new(&job, &shape, apply, source)?);
        let mut state = State::under(job.transaction.metadata(), mapping.rule.clone())?;
        state.note_roles(&mapping, &shape)?;
        source.check_complete()?;
        let (count, counts) = self.reconcile(&mut job, &shape, &mapping, &mut state).await?;
        // Progress alone is not worth a commit, unless the statement names the version.
        let has_moved = count > 0 || job.base.is_none() || source.is_pinned;
        state.sources.extend(source.progress.clone().filter(|_| has_moved));
        state.sources.extend(source.queried.clone());
        if !job.transaction.is_empty() || state.has_news(job.transaction.metadata())? {
            state.save(&mut job)?;
        }
        let files = job.transaction.tally();
        let metrics = vec![
            ("numSourceRows", count),
            ("numTargetRowsInserted", counts.inserted),
            ("numTargetRowsUpdated", counts.updated),
            ("numTargetRowsDeleted", counts.deleted),
            ("numSourceRowsIgnored", counts.ignored),
            ("numTargetFilesAdded", files.added_files),
            ("numTargetFilesRemoved", files.removed_files),
        ];
        let names =
            |all: &[Ident]| json!(Vec::from_iter(all.iter().map(|name| &name.value))).to_string();
        let parameters = vec![
            ("keys", names(&apply.keys)),
            ("sequenceBy", names(&apply.sequence)),
            ("scdType", (1 + u8::from(apply.keeps_history)).to_string()),
        ];
        let target = follower(&job, apply);
        job.commit("APPLY CHANGES", parameters, metrics).await?;
        *self.outcome.lock().unwrap_or_else(PoisonError::into_inner) = Some((counts, target));
        Ok(())
    }
}

impl Changes<'_> {
    /// Gives the number of the source's rows, and what became of them.
    async fn reconcile(
        &self,
        job: &mut Job<'_>,
        shape: &Shape,
        mapping: &Arc<Mapping>,
        state: &mut State,
    ) -> Result<(u64, Applied)> {
        let room = &Room::new("APPLY CHANGES", &job.context.state.runtime_env().memory_pool);
        let batch = Batch::read(job, room, mapping, self.apply, &self.source).await?;
        let are_whole = self.source.version.is_some();
        let mut sweeps = Sweeps::load(job, state, mapping, batch.sweeps, are_whole).await?;
        let changes = sweeps.survivors(room, mapping, batch.rows).await?;
        // A target that has been emptied is being rebuilt, perhaps from other changes.
        if !state.ledger.is_empty() && !has_files(Some(job)).await? {
            state.ledger.clear();
        }
        let changes = state.without_forgotten(job, room, mapping, changes).await?;
        let Stored { target, piles, truncated } =
            Stored::look_up(job, room, mapping, changes, (state, &mut sweeps)).await?;
        let Decided { cells, mut edits, deletes, replays, entries, mut counts, effective, .. } =
            Decided::of(room, mapping, &sweeps, state.cells.clone(), piles).await?;
        if let Some(target) = &target {
            check_replays(job, room, mapping, target, replays).await?;
            counts.deleted += target.count(&truncated).unwrap_or(0);
            edits.removed.add(&truncated);
        }
        let truncations = u64::from(!mapping.rule.from_snapshots && sweeps.has_newer());
        counts.ignored = batch.count.saturating_sub(effective + truncations);
        edits.write(job, shape, target).await?;
        state.remember(job, room, mapping, entries, cells).await?;
        state.add_deletes(job, mapping.places(), Some(deletes)).await?;
        sweeps.save(job, state, mapping).await?;
        Ok((batch.count, counts))
    }
}
