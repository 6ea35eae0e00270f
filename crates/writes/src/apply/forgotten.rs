//! Keeps a key that ERASE has taken from coming back with changes that it has had before.
//!
//! The target remembers the key's digest, and the last sequence that it had. A later change starts
//! the key anew.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::scan::{Batches, Pieces};
use limno_exec::spill::{Room, Share, Spool};
use limno_index::Column;
use limno_types::Result;

use super::columns::END;
use super::deletes::{DIGEST_COLUMN, Places};
use super::digest::{Digest, digests};
use super::events::{Encoding, unnamed};
use super::ledger::TAG_COLUMN;
use super::mapping::{Mapping, unstored_column};
use super::ranges::drained;
use super::search::{digests_in, with_own_digest};
use super::state::{AsideFile, State};
use crate::attempt::Job;
use crate::rows::assign::position_of;

/// About what a key takes in memory, with its sequence.
const KEY_BYTES: usize = 96;

/// The last sequence of each key, encoded.
struct Forgotten {
    keys: HashMap<Digest, Vec<u8>>,
    order: Encoding,
    memory: Share,
}

impl Forgotten {
    async fn load(job: &Job<'_>, state: &State, places: Places<'_>) -> Result<Self> {
        let columns = &job.transaction.schema().columns;
        let order = places.order.iter().filter_map(|&n| columns.get(n).or(places.unstored));
        let order = Encoding::new(order.map(Column::data_type).collect())?;
        let memory = Room::new("erased keys", &job.context.state.runtime_env().memory_pool).share();
        let mut all = Self { keys: HashMap::default(), order, memory };
        if let Some(file) = &state.forgotten {
            let rows = file.read(job, places.order, places.added(DIGEST_COLUMN))?;
            all.take_file(with_own_digest(file, rows), places, true).await?;
        }
        Ok(all)
    }

    /// The rows begin with the order and end with the digest.
    async fn take_file(
        &mut self,
        mut rows: Batches,
        places: Places<'_>,
        adds_keys: bool,
    ) -> Result<()> {
        while let Some(rows) = rows.try_next().await? {
            let keys = digests_in(rows.column(rows.num_columns() - 1));
            self.raise(keys, &rows.columns()[..places.order.len()], adds_keys)?;
        }
        Ok(())
    }

    fn raise(&mut self, keys: &[Digest], order: &[ArrayRef], adds_keys: bool) -> Result<()> {
        for (key, sequence) in keys.iter().zip(&self.order.encode(order)?) {
            if adds_keys || self.keys.contains_key(key) {
                let last = self.keys.entry(*key).or_default();
                if last.as_slice() < sequence.data() {
                    *last = sequence.data().to_vec();
                }
            }
        }
        self.memory.hold(KEY_BYTES * self.keys.len());
        Ok(())
    }

    /// As the order and the digest.
    fn rows(&self) -> Result<RecordBatch> {
        let order = self.order.decode(self.keys.values().map(|last| Some(last.as_slice())))?;
        let keys: ArrayRef = Arc::new(BinaryArray::from_iter_values(self.keys.keys()));
        unnamed(order.columns().iter().cloned().chain([keys]))
    }
}

impl State {
    fn digests_of(&self, job: &Job, keys: &[usize], rows: &RecordBatch) -> Result<Vec<Digest>> {
        let columns = keys.iter().map(|&key| job.transaction.schema().columns[key].clone());
        Ok(digests(&self.salt, &Vec::from_iter(columns), &rows.project(keys)?)?)
    }

    pub(super) async fn without_forgotten(
        &self,
        job: &Job<'_>,
        room: &Room,
        mapping: &Mapping,
        changes: Spool,
    ) -> Result<Spool> {
        if self.forgotten.is_none() {
            return Ok(changes);
        }
        let forgotten = Forgotten::load(job, self, mapping.places()).await?;
        let (mut changes, mut kept) = (drained(changes), Spool::new(room));
        while let Some(rows) = changes.try_next().await? {
            let keys = self.digests_of(job, &mapping.keys, &rows)?;
            let sequences = forgotten.order.encode(rows.project(&mapping.order)?.columns())?;
            let is_new = keys.iter().zip(&sequences).map(|(key, sequence)| {
                forgotten.keys.get(key).is_none_or(|last| last.as_slice() < sequence.data())
            });
            kept.push(filter_record_batch(&rows, &BooleanArray::from(Vec::from_iter(is_new)))?)?;
        }
        Ok(kept)
    }
}

/// If the table is a target, its transaction comes to remember the keys of some rows of its files.
pub(crate) async fn forget_keys(job: &mut Job<'_>, erased: &Pieces) -> Result<()> {
    let schema = job.transaction.schema().clone();
    let Some(mut state) = State::of(job.transaction.metadata())? else { return Ok(()) };
    let Some((keys, order)) = state.positions(&schema.columns) else { return Ok(()) };
    let unstored =
        state.rule.version_type.as_ref().map(|text| unstored_column(job, "version", text));
    let unstored = unstored.transpose()?;
    let places = Places { keys: &keys, order: &order, unstored: unstored.as_ref() };
    if state.has_plain_keys() {
        state.add_deletes(job, places, None).await?;
    }
    let mut forgotten = Forgotten::load(job, &state, places).await?;
    let (known, mut new_keys) = (forgotten.keys.clone(), Vec::new());
    let end = position_of(&schema.columns, END).filter(|_| state.rule.scd_type == 2);
    for piece in 0..erased.pieces.len() {
        let mut batches = erased.read(piece, 0..u64::MAX, (0..schema.columns.len()).collect());
        while let Some(rows) = batches.try_next().await? {
            let keys = state.digests_of(job, &keys, &rows)?;
            match &unstored {
                Some(column) => {
                    let unknown = arrow::array::new_null_array(&column.data_type(), keys.len());
                    forgotten.raise(&keys, &[unknown], true)?;
                }
                None => forgotten.raise(&keys, rows.project(&order)?.columns(), true)?,
            }
            end.map_or(Ok(()), |end| forgotten.raise(&keys, &[rows.column(end).clone()], true))?;
            new_keys.extend(keys);
        }
    }
    // These have sequences that the rows do not show.
    for file in &state.ledger {
        let rows = with_own_digest(file, file.read(job, &order, places.added(TAG_COLUMN))?);
        forgotten.take_file(rows, places, false).await?;
    }
    if let Some(file) = state.sweeps.as_ref().filter(|_| state.rule.from_snapshots) {
        let mut snapshots = file.read(job, &order, Vec::from_iter(unstored.clone()))?;
        while let Some(versions) = snapshots.try_next().await? {
            let newest =
                forgotten.order.encode(versions.columns())?.iter().max().map(|it| it.owned());
            for (key, newest) in new_keys.iter().zip(newest.iter().cycle()) {
                forgotten
                    .keys
                    .entry(*key)
                    .and_modify(|last| *last = last.clone().max(newest.as_ref().to_vec()));
            }
        }
    }
    if forgotten.keys != known {
        let rows = stream::iter([forgotten.rows()]).boxed();
        state.forgotten = AsideFile::write(job, &order, &places.added(DIGEST_COLUMN), rows).await?;
        state.set_current_format();
    }
    state.save(job)
}
