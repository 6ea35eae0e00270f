//! Puts a transaction into the log as the next version, exactly once.

use limno_storage::{Error, ErrorKind, FileKind, IfPresent, Result};
use limno_types::without_secrets;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::conflicts::conflict;
use super::identity::log_entries;
use super::upkeep::Committed;
use super::{Transaction, back_off};
use crate::log::{Action, Domain, FileEntry, LogEntry, now_ms};
use crate::properties::{self as property, COMMIT_TIMES_SINCE_TIME, COMMIT_TIMES_SINCE_VERSION};
use crate::{Metadata, Snapshot};

pub(super) const ROW_ID_DOMAIN: &str = "delta.rowTracking";
const HIGHEST_ROW_ID: &str = "rowIdHighWaterMark";
/// How `engineInfo` starts.
pub(super) const ENGINE: &str = "limno/";
/// Each lost race is another writer's commit, so only a table under siege runs out of these.
const MOST_RACES: u32 = 200;

/// What a commit says of itself, in Spark's words.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub name: String,
    pub parameters: Vec<(&'static str, String)>,
    pub metrics: Vec<(&'static str, u64)>,
    pub user_metadata: Option<String>,
}

/// The end of the log, as far as a commit has read it.
pub(super) struct Head {
    pub(super) next_version: u64,
    committed_at_ms: i64,
    highest_row_id: i64,
}

impl Transaction {
    /// Gives the new version.
    pub async fn commit(mut self, operation: &Operation) -> Result<u64> {
        if self.changes_data && !self.removed.is_empty() {
            self.check_removable()?;
        }
        let files = [&self.added, &self.removed];
        self.check_duties(files.iter().any(|files| !files.is_empty()))?;
        self.check_manifests().await?;
        self.shorten_key_bounds();
        let (id, new_files) = (Uuid::new_v4().to_string(), self.staged.files().clone());
        let (version, actions) = match self.take_version(operation, &id).await {
            Ok(taken) => taken,
            // A dropped table fails in many ways, and each of them is the same conflict.
            Err(cause) => {
                // Without its files, the commit may be in the log.
                let is_undone = self.staged.files().len() == new_files.len();
                // A store that has just failed would only keep the user waiting again.
                let is_reachable = cause.kind != ErrorKind::System || self.log.root.is_local();
                let base = self.base.as_ref().filter(|_| is_undone && is_reachable);
                return Err(match base {
                    Some(base) if base.conflict_if_dropped().await.is_some() => {
                        self.leave_dropped(&new_files).await
                    }
                    _ => cause,
                });
            }
        };
        tracing::info!(
            table = without_secrets(&self.log.root.to_string()),
            version,
            operation = operation.name,
            "committed"
        );
        let committed = Committed { transaction: &self, version, id: &id, actions: &actions };
        let previous = committed.previous_checksum().await;
        // The checksum spares the store a request.
        let is_same_table = match previous.as_ref().and_then(|checksum| checksum.table_id.as_ref())
        {
            Some(id) if self.metadata.id.as_ref() == Some(id) => Ok(true),
            _ => self.is_same_table(version).await,
        };
        match committed.or_warn("its log cannot be read", is_same_table) {
            Some(true) => {
                committed.keep_manifests(previous.is_some()).await;
                committed.keep_up(previous).await?
            }
            Some(false) => self.withdraw(version, &lines(&actions)?, &new_files).await?,
            None => {}
        }
        Ok(version)
    }

    /// Puts the commit into the log, and gives its version and actions.
    async fn take_version(
        &mut self,
        operation: &Operation,
        id: &str,
    ) -> Result<(u64, Vec<Action>)> {
        self.keep_spellings().await?;
        let mut head = self.head().await?;
        self.log.storage.check_put_if_absent(&self.log.commit(head.next_version)).await?;
        self.staged.settle().await?;
        for race in 0..MOST_RACES {
            self.catch_up(&mut head).await?;
            let actions = self.actions(operation, id, &head)?;
            if self.put(head.next_version, &lines(&actions)?).await? {
                return Ok((head.next_version, actions));
            }
            tracing::debug!(version = head.next_version, "another writer took the version");
            back_off(race.min(5)).await;
        }
        Err(conflict(format!("other writers committed first {MOST_RACES} times")))
    }

    async fn head(&self) -> Result<Head> {
        let mut head = Head { next_version: 0, committed_at_ms: 0, highest_row_id: -1 };
        let Some(base) = &self.base else { return Ok(head) };
        head.next_version = base.version() + 1;
        if self.has_commit_times() {
            head.committed_at_ms = base.committed_at_ms().await?.unwrap_or(0);
        }
        if base.protocol().has("rowTracking") {
            head.highest_row_id =
                base.domain_value(ROW_ID_DOMAIN, HIGHEST_ROW_ID).await?.unwrap_or(-1);
        }
        Ok(head)
    }

    /// Moves past the commits that others have made, unless one of them conflicts.
    async fn catch_up(&self, head: &mut Head) -> Result<()> {
        let log = &self.log;
        while let Some(status) = log.storage.file_status(&log.commit(head.next_version)).await? {
            let winner = log.actions(&log.commit(head.next_version)).await?;
            self.check_against(head.next_version, &winner).await?;
            head.next_version += 1;
            head.committed_at_ms = status.modified_ms;
            for action in &winner {
                match action {
                    Action::CommitInfo(info)
                        if let Some(at) = info["inCommitTimestamp"].as_i64() =>
                    {
                        head.committed_at_ms = at;
                    }
                    Action::DomainMetadata(ids) if ids.domain == ROW_ID_DOMAIN => {
                        let mark: Value =
                            serde_json::from_str(&ids.configuration).unwrap_or_default();
                        let mark = mark[HIGHEST_ROW_ID].as_i64().unwrap_or(-1);
                        head.highest_row_id = head.highest_row_id.max(mark);
                    }
                    _ => {}
                }
            }
        }
        let version = head.next_version;
        let (is_next, is_same_table) =
            futures::try_join!(self.follows_the_log(version), self.is_same_table(version))?;
        match is_next && is_same_table {
            true => Ok(()),
            false => Err(conflict("the table was created, dropped or cleaned up meanwhile")),
        }
    }

    /// A free name need not be the next: clean-up frees old ones, oldest first.
    async fn follows_the_log(&self, version: u64) -> Result<bool> {
        let previous = version.checked_sub(1);
        if let Some(previous) = previous
            && self.log.storage.file_status(&self.log.commit(previous)).await?.is_some()
        {
            return Ok(true);
        }
        Ok(log_entries(&self.log).await?.iter().map(LogEntry::version).max() == previous)
    }

    /// False if another writer has the version.
    async fn put(&self, version: u64, text: &[u8]) -> Result<bool> {
        let (storage, file) = (&self.log.storage, self.log.commit(version));
        // From here until the outcome is certain, no failure or cancellation may delete the data.
        let data_files = self.staged.release();
        let failure = match storage.put(&file, text, IfPresent::Keep).await {
            Ok(true) => return Ok(true),
            other => other.err(),
        };
        // The reply may have been lost. The commit's id makes its text unlike any other's.
        let unsure = |cause: Error| {
            let message = format!(
                "version {version} of {} may or may not be committed: {}. \
                 Check DESCRIBE HISTORY before running the statement again",
                self.log.root,
                failure.as_ref().unwrap_or(&cause)
            );
            Error::new(ErrorKind::System, message)
        };
        let is_taken = match storage.read(&file, FileKind::Log).await {
            Ok(found) if found == text => {
                return storage
                    .sync_folder(&self.log.folder())
                    .await
                    .map(|()| true)
                    .map_err(unsure);
            }
            Ok(_) => true,
            // A request that a store has not answered may yet be carried out.
            Err(cause) if failure.is_some() && !file.is_local() => return Err(unsure(cause)),
            Err(cause) if cause.kind == ErrorKind::NotFound => false,
            Err(cause) => return Err(unsure(cause)),
        };
        data_files.into_iter().for_each(|file| self.staged.add(file));
        failure.filter(|_| !is_taken).map_or(Ok(false), Err)
    }

    fn has_commit_times(&self) -> bool {
        self.metadata.is_on(property::COMMIT_TIMES) && self.protocol.has("inCommitTimestamp")
    }

    fn actions(&self, operation: &Operation, id: &str, head: &Head) -> Result<Vec<Action>> {
        let now = now_ms();
        let time = self.has_commit_times().then(|| now.max(head.committed_at_ms.saturating_add(1)));
        let mut actions = vec![Action::CommitInfo(self.commit_info(operation, id, now, time))];
        actions.extend(self.raises_protocol().then(|| Action::Protocol(self.protocol.clone())));
        actions.extend(
            self.redefines().then(|| self.dated_metadata(head, time)).map(Action::MetaData),
        );
        actions.extend(self.app.iter().chain(&self.inherited_apps).cloned().map(Action::Txn));
        actions.extend(self.domains.iter().cloned().map(Action::DomainMetadata));
        let marked =
            |file: &FileEntry, changes| FileEntry { data_change: Some(changes), ..file.clone() };
        let mut added =
            Vec::from_iter(self.added.iter().map(|file| marked(file, self.changes_data)));
        added.extend(self.restated.iter().map(|file| marked(file, false)));
        if self.gives_row_ids() {
            actions.extend(assign_row_ids(&mut added, head)?.map(Action::DomainMetadata));
        }
        actions.extend(self.removed.iter().map(|file| {
            Action::Remove(FileEntry {
                deletion_timestamp: Some(now),
                extended_file_metadata: Some(true),
                modification_time: None,
                clustering_provider: None,
                ..marked(file, self.changes_data)
            })
        }));
        actions.extend(self.tombstones.iter().cloned().map(Action::Remove));
        actions.extend(added.into_iter().map(Action::Add));
        actions.extend(self.change_files.iter().map(|file| Action::Cdc(marked(file, false))));
        Ok(actions)
    }

    fn commit_info(&self, operation: &Operation, id: &str, now: i64, time: Option<i64>) -> Value {
        fn texts<T: ToString>(pairs: &[(&str, T)]) -> Map<String, Value> {
            pairs.iter().map(|(key, value)| ((*key).to_owned(), value.to_string().into())).collect()
        }
        let keeps_row_ids =
            self.tracks_rows().then(|| json!({"delta.rowTracking.preserved": "true"}));
        let mut info = json!({
            "inCommitTimestamp": time,
            "timestamp": time.unwrap_or(now),
            "operation": operation.name,
            "operationParameters": texts(&operation.parameters),
            "readVersion": self.base.as_deref().map(Snapshot::version),
            "isolationLevel": format!("{:?}", self.isolation()),
            "isBlindAppend": self.is_blind_append(),
            "operationMetrics": texts(&operation.metrics),
            "userMetadata": operation.user_metadata,
            "tags": keeps_row_ids,
            "engineInfo": format!("{ENGINE}{}", env!("CARGO_PKG_VERSION")),
            "txnId": id,
        });
        if let Some(members) = info.as_object_mut() {
            members.retain(|_, member| !member.is_null());
        }
        info
    }

    /// The metadata, with the version since which commits have stated their own times.
    fn dated_metadata(&self, head: &Head, time: Option<i64>) -> Metadata {
        let mut metadata = self.metadata.clone();
        let dated = self.base.as_ref().filter(|base| base.first_in_commit_version().is_some());
        let keys = [COMMIT_TIMES_SINCE_VERSION, COMMIT_TIMES_SINCE_TIME];
        for (key, starting_now) in keys.into_iter().zip([Some(head.next_version as i64), time]) {
            let value = match dated {
                Some(base) => base.metadata().number(key),
                None => starting_now.filter(|_| self.base.is_some()),
            };
            match value.filter(|_| time.is_some()) {
                Some(value) => metadata.set_property(key, value.to_string()),
                None => _ = metadata.unset_property(key),
            }
        }
        metadata
    }
}

/// The text of a commit.
fn lines(actions: &[Action]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for action in actions {
        serde_json::to_writer(&mut text, action).map_err(Error::internal)?;
        text.push(b'\n');
    }
    Ok(text)
}

/// "Row Tracking". Gives the new high-water mark, if it moved.
fn assign_row_ids(added: &mut [FileEntry], head: &Head) -> Result<Option<Domain>> {
    let mut highest = head.highest_row_id;
    for file in added {
        file.default_row_commit_version.get_or_insert(head.next_version as i64);
        if file.base_row_id.is_none() {
            let rows = file.stored_rows().ok_or_else(|| {
                Error::unsupported(format!(
                    "rowTracking needs a row count for {}, which the log lacks. \
                     Rewrite the table with INSERT OVERWRITE first",
                    file.path
                ))
            })?;
            file.base_row_id = Some(highest.saturating_add(1));
            highest = highest.saturating_add_unsigned(rows);
        }
    }
    Ok((highest != head.highest_row_id).then(|| Domain {
        domain: ROW_ID_DOMAIN.to_owned(),
        configuration: json!({HIGHEST_ROW_ID: highest}).to_string(),
        removed: false,
    }))
}
