//! Writes a version's whole state as a checkpoint, a batch at a time.

use limno_storage::{
    FileKind, IfPresent, Location, NewFile, Result, Storage, parquet_writer, write_failed,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::EnabledStatistics;
use serde_json::json;
use uuid::Uuid;

use super::checkpoint_rows::{Holds, RowEncoder};
use super::checksum::State;
use crate::Snapshot;
use crate::log::{Action, FileEntry, checkpoint_name, now_ms};
use crate::properties::CHECKPOINT_POLICY;
use crate::replay::Entries;

/// Readers take a row group to a thread.
const GROUP_ROWS: usize = 100_000;
const BATCH_ROWS: usize = 2048;
/// A larger file goes to a store in parts, which cannot be made to keep another file.
const LARGEST_SINGLE_PUT: usize = 16 << 20;

struct Part {
    storage: Storage,
    location: Location,
    encoder: RowEncoder,
    writer: ArrowWriter<NewFile>,
    pending: Vec<Action>,
    rows: usize,
}

/// Gives what the replay found, for the checksum.
///
/// A v2 checkpoint has the classic name too, which lets an older reader get as far as the protocol.
pub(super) async fn write(snapshot: &Snapshot) -> Result<State> {
    write_without(snapshot, &|_| false, IfPresent::Keep).await
}

/// The same without some tombstones. One that replaces another also becomes the last checkpoint,
/// since the caller may delete later ones.
pub(super) async fn write_without(
    snapshot: &Snapshot,
    is_left_out: &(dyn Fn(&FileEntry) -> bool + Sync),
    taken: IfPresent,
) -> Result<State> {
    let (log, version, metadata) = (&snapshot.log, snapshot.version(), snapshot.metadata());
    let policy = metadata.property(CHECKPOINT_POLICY).unwrap_or_default();
    let is_v2 = policy.eq_ignore_ascii_case("v2") && snapshot.protocol().has("v2Checkpoint");
    let main = log.file(&checkpoint_name(version));
    let sidecar = log.file("_sidecars").join(&format!("{}.parquet", Uuid::new_v4()));
    let mut files = match is_v2 {
        true => Part::start(snapshot, sidecar, Holds::Files).await?,
        false => Part::start(snapshot, main.clone(), Holds::Everything).await?,
    };
    let mut table = vec![Action::Protocol(snapshot.protocol().clone())];
    table.push(Action::MetaData(metadata.clone()));
    let (mut state, mut entries) = (State::empty(), Entries::new(snapshot, None));
    let expired_before = now_ms().saturating_sub(metadata.file_retention_ms()?);
    while let Some(actions) = entries.next().await? {
        for action in actions {
            state.apply(&action);
            let unchanged = |file| FileEntry { data_change: Some(false), ..file };
            match action {
                Action::Add(file) => files.push(Action::Add(unchanged(file)))?,
                Action::Remove(file) if is_left_out(&file) => {}
                Action::Remove(file) if file.deletion_timestamp > Some(expired_before) => {
                    files.push(Action::Remove(unchanged(file)))?;
                }
                Action::Txn(ref app) if app.is_kept(metadata)? => table.push(action),
                Action::DomainMetadata(ref domain) if !domain.removed => table.push(action),
                _ => {}
            }
        }
    }
    // In a row group of their own, the table's actions are found without reading the files'.
    files.end_group()?;
    let mut size = 0;
    if is_v2 {
        let sidecar = files.location.clone();
        size += files.finish(taken).await?;
        let status = log.storage.require(&sidecar, FileKind::Log).await?;
        table.push(Action::CheckpointMetadata(json!({"version": version})));
        table.push(Action::Sidecar(json!({
            "path": sidecar.name(),
            "sizeInBytes": status.size,
            "modificationTime": status.modified_ms,
        })));
        files = Part::start(snapshot, main, Holds::Sidecars).await?;
    }
    table.into_iter().try_for_each(|action| files.push(action))?;
    size += files.finish(taken).await?;
    let replaces = matches!(taken, IfPresent::Replace);
    if replaces || log.last_checkpoint().await?.is_none_or(|last| last < version) {
        let hint = json!({"version": version, "size": size, "numOfAddFiles": state.num_files});
        let (file, text) = (log.file("_last_checkpoint"), format!("{hint}\n"));
        log.storage.put(&file, text.as_bytes(), IfPresent::Replace).await?;
    }
    Ok(state)
}

impl Part {
    async fn start(snapshot: &Snapshot, location: Location, holds: Holds) -> Result<Self> {
        let encoder = RowEncoder::new(snapshot, holds).await?;
        let file = snapshot.log.storage.stage(&location).await?;
        let writer = parquet_writer(file, encoder.encode(&[])?.schema(), |options| {
            options
                .set_max_row_group_row_count(Some(GROUP_ROWS))
                .set_statistics_enabled(EnabledStatistics::Chunk)
        });
        let writer = writer.map_err(|cause| write_failed(&location, &cause))?;
        let storage = snapshot.log.storage.clone();
        Ok(Self { storage, location, encoder, writer, pending: Vec::new(), rows: 0 })
    }

    fn push(&mut self, action: Action) -> Result<()> {
        self.pending.push(action);
        if self.pending.len() < BATCH_ROWS { Ok(()) } else { self.write_pending() }
    }

    fn write_pending(&mut self) -> Result<()> {
        let batch = self.encoder.encode(&std::mem::take(&mut self.pending))?;
        self.rows += batch.num_rows();
        self.writer.write(&batch).map_err(|cause| write_failed(&self.location, &cause))
    }

    fn end_group(&mut self) -> Result<()> {
        self.write_pending()?;
        self.writer.flush().map_err(|cause| write_failed(&self.location, &cause))
    }

    /// Gives the number of actions.
    async fn finish(mut self, taken: IfPresent) -> Result<usize> {
        self.write_pending()?;
        // Any checkpoint of a version has the same state, so replacing one loses nothing.
        let bytes = self.writer.bytes_written() + self.writer.in_progress_size();
        let in_parts = !self.location.is_local() && bytes > LARGEST_SINGLE_PUT;
        // A writer that dies can leave one with no bytes.
        let rival = self.storage.file_status(&self.location).await?;
        let replaces = in_parts || rival.is_some_and(|status| status.size == 0);
        let file =
            self.writer.into_inner().map_err(|cause| write_failed(&self.location, &cause))?;
        file.publish(if replaces { IfPresent::Replace } else { taken }).await?;
        Ok(self.rows)
    }
}
