//! ERASE: deletes rows, and then every file under the table that could show them.
//!
//! A round searches, and then takes these steps. Each leaves a sound table, and a later search finds
//! what is still to do, so a statement that stops halfway can simply be run again.
//!
//! 1. A commit replaces the live files that hold matches.
//! 2. The log is cut where it no longer shows them.
//! 3. A commit changes a property, so that no write which began earlier can commit.
//! 4. The files that hold matches are deleted, and those that no version needs.
//!
//! The search of the next round is the proof.

mod search;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use limno_delta::properties::ERASED_AT;
use limno_delta::{Aside, Garbage, Inventory, OldFiles, Snapshot, Transaction, check_unborrowed};
use limno_exec::rows::Rows;
use limno_exec::scan::Positions;
use limno_exec::table::Table;
use limno_index::FileIndex;
use limno_plan::{Condition, Expr};
use limno_storage::Location;
use limno_types::{Error, ErrorKind, Result, counted};
use roaring::RoaringTreemap;

use self::search::{Found, search};
use crate::apply::{DELETES, clean_state, forget_keys};
use crate::attempt::Job;
use crate::rows::expressions::require_steady;
use crate::sink::Sink;
use crate::target::Target;
use crate::views::{Record, TOTALS};

/// Each after the second is owed to another writer.
const MOST_ROUNDS: usize = 8;
const ASIDES: &[&Aside] = &[&DELETES, &TOTALS];

struct Erasing<'a> {
    /// The job that the statement began with. Each step has one of its own.
    first: Job<'a>,
    condition: &'a Expr,
    /// After the last step.
    table: Arc<Table>,
    rows: u64,
    files: u64,
    lost_versions: RoaringTreemap,
    /// The files that have been read and hold no match. One that is gone in a later round is no longer in doubt.
    checked: HashSet<Location>,
}

pub(crate) async fn run(
    job: Job<'_>,
    table: Arc<Table>,
    condition: &Condition,
    dry_run: bool,
) -> Result<Rows> {
    job.transaction.check_removable()?;
    require_steady(&condition.expr, "ERASE")?;
    Target::new(table.clone()).limits_of(&job, Some(&condition.expr)).await?;
    if table.uses.load(Relaxed) > 1 {
        return Err(Error::statement(
            "the condition of ERASE cannot read the table itself, since it must find the same rows \
             once they are deleted. Put its keys into another table first",
        ));
    }
    let (condition, (rows, files, lost_versions, checked)) = (&condition.expr, Default::default());
    let mut erasing = Erasing { first: job, condition, table, rows, files, lost_versions, checked };
    let mut is_swept = false;
    for _ in 0..MOST_ROUNDS {
        match erasing.round(dry_run, is_swept).await {
            Ok(Some(found)) => return erasing.report(&found),
            Ok(None) => is_swept = true,
            Err(lost) if lost.kind() == ErrorKind::Conflict => {}
            // A rival may have vacuumed or erased a file since it was listed.
            Err(gone) if gone.kind() == ErrorKind::NotFound && erasing.has_moved().await? => {}
            Err(other) => return Err(other),
        }
        erasing.catch_up().await?;
    }
    let message = "ERASE is not finished, since other writers keep changing the table or adding rows \
                   that match. Run it again when they have stopped";
    Err(Error::new(ErrorKind::System, message))
}

impl<'a> Erasing<'a> {
    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.table.delta("ERASE").cloned()
    }

    /// Gives what it found if it had nothing to do. Once the folder `is_swept`, new strays are other
    /// writers' work.
    async fn round(&mut self, dry_run: bool, is_swept: bool) -> Result<Option<Found>> {
        let (mut job, snapshot) = (self.step().await?, self.snapshot()?);
        let inventory = snapshot.inventory().await?;
        let mut found = search(&job, &self.table, &inventory, self.condition).await?;
        found.suspects.vanished.retain(|file| !self.checked.contains(file));
        let held = HashSet::from_iter(&found.suspects.holders);
        self.checked.extend(found.checked.iter().filter(|it| !held.contains(it)).cloned());
        let (root, holders) = (snapshot.root().canonical(), &found.suspects.holders);
        let own =
            Vec::from_iter(holders.iter().filter(|it| it.canonical().is_within(&root)).cloned());
        check_unborrowed(&self.table.storage, std::slice::from_ref(&root), &own).await?;
        if own.len() < holders.len() {
            let files = counted(holders.len() - own.len(), "file");
            let note =
                format!("this clone's source keeps {files} with such rows. Run ERASE there too");
            self.first.context.tables.storage.warnings().add(note);
        }
        let traces = snapshot.traces(&inventory, &found.suspects).await?;
        Record::forget_totals(&mut job.transaction)?;
        let strays = match is_swept {
            true => 0,
            false => {
                self.strays(&inventory, snapshot.all_stored(ASIDES).await?).await?.files().count()
            }
        };
        if dry_run {
            (self.rows, self.files) = (found.live_matches, (own.len() + strays) as u64);
            self.lost_versions = traces.lost_versions;
            return Ok(Some(found));
        }
        if holders.is_empty() && traces.start.is_none() && strays == 0 && job.transaction.is_empty()
        {
            return Ok(Some(found));
        }
        self.delete_rows(job, &found).await?;
        self.cut_log(&inventory, &found).await?;
        self.delete_files(&found).await.map(|()| None)
    }

    async fn delete_rows(&mut self, mut job: Job<'_>, found: &Found) -> Result<()> {
        let mut target = Target::new(self.table.clone());
        target.pick(&mut job, None).await?;
        job.transaction.forget_reads();
        let erased = HashMap::from_iter(found.live.iter().map(|(file, rows)| (&file.path, rows)));
        let files = target.files.iter().enumerate().filter_map(|(number, candidate)| {
            Some((number, Positions::Except((*erased.get(&candidate.file.path)?).clone())))
        });
        let files = Vec::from_iter(files);
        target.load_entries(files.iter().map(|(number, _)| *number).collect()).await?;
        if found.live_matches == 0 {
            job.transaction.only_rearranges();
        }
        // Neither a deletion vector nor a change file would take the values off the disk.
        let mut sink = Sink::new(&job, false)?;
        let copied = sink.copy(job.context, target.tracked(&job.transaction, files)?).await?;
        sink.finish(&mut job.transaction).await?;
        target.entries.into_values().for_each(|file| job.transaction.remove_quietly(file));
        if let Some(rows) = &found.rows {
            forget_keys(&mut job, rows).await?;
        }
        let metrics = vec![("numDeletedRows", found.live_matches), ("numCopiedRows", copied)];
        job.commit("ERASE", Vec::new(), metrics).await?;
        self.rows += found.live_matches;
        self.catch_up().await?;
        if clean_state(self.step().await?, &*self.snapshot()?).await? {
            self.catch_up().await?;
        }
        Ok(())
    }

    async fn cut_log(&mut self, inventory: &Inventory, found: &Found) -> Result<()> {
        let traces = self.snapshot()?.traces(inventory, &found.suspects).await?;
        if traces.start > Some(self.snapshot()?.version()) {
            self.step().await?.record("ERASE HISTORY", Vec::new(), Vec::new()).await?;
            self.catch_up().await?;
            return Box::pin(self.cut_log(inventory, found)).await;
        }
        self.first.gate.pass()?;
        self.snapshot()?.cut_log(&traces).await?;
        self.lost_versions |= traces.lost_versions;
        self.catch_up().await
    }

    async fn delete_files(&mut self, found: &Found) -> Result<()> {
        let stored = self.snapshot()?.all_stored(ASIDES).await?;
        let mut job = self.step().await?;
        let mut metadata = job.transaction.metadata().clone();
        metadata.set_property(ERASED_AT, self.snapshot()?.version().to_string());
        job.transaction.define(metadata, OldFiles::Stay)?;
        job.record("ERASE FILES", Vec::new(), Vec::new()).await?;
        self.catch_up().await?;
        let snapshot = self.snapshot()?;
        let inventory = snapshot.inventory().await?;
        let strays = self.strays(&inventory, stored).await?;
        self.files += snapshot.delete_erased(&inventory, &found.suspects.holders, &strays).await?;
        Ok(())
    }

    async fn strays(&self, inventory: &Inventory, mut stored: Garbage) -> Result<Garbage> {
        self.snapshot()?.keep_strays(inventory, ASIDES, &mut stored).await?;
        if stored.has_strays() {
            let catalogs = &self.first.context.names.catalogs;
            stored.spare(catalogs.folders_within(self.table.index.root()).await?);
        }
        Ok(stored)
    }

    async fn step(&self) -> Result<Job<'a>> {
        let Job { context, write, gate, .. } = self.first;
        let mut job = Job::new(context, write, gate, Transaction::begin(self.snapshot()?).await?);
        job.base = Some(self.table.clone());
        Ok(job)
    }

    async fn catch_up(&mut self) -> Result<()> {
        self.table = self.first.context.tables.reopened(&self.table).await?;
        Ok(())
    }

    async fn has_moved(&self) -> Result<bool> {
        let newest = self.first.context.tables.reopened(&self.table).await?;
        Ok(newest.format.version() != self.table.format.version())
    }

    fn report(&self, last: &Found) -> Result<Rows> {
        let numbers = [
            ("num_erased_rows", self.rows),
            ("num_deleted_files", self.files),
            ("num_checked_files", last.checked.len() as u64),
            ("num_matches", last.matches),
        ];
        let versions = ranges(&self.lost_versions);
        Rows::report(&[("versions_given_up", &versions)], &numbers.map(|(name, n)| (name, Some(n))))
    }
}

/// Such as `0-4, 7`.
fn ranges(versions: &RoaringTreemap) -> String {
    let all = Vec::from_iter(versions);
    let runs = all.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => String::from_iter(run.iter().map(u64::to_string)),
    });
    if all.is_empty() { "none".to_owned() } else { Vec::from_iter(runs).join(", ") }
}
