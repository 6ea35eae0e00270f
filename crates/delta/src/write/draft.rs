//! Lets one process write data files for another's transaction, as a cluster's executors do for
//! their client. A [`Draft`] says how to write them, and an [`Inbox`] collects them for the commit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use limno_index::TableSchema;
use limno_storage::{Error, ErrorKind, Location, Result, Storage};
use serde::{Deserialize, Serialize};

use super::staged::Staged;
use crate::log::{FileEntry, LogFolder};
use crate::{Metadata, Protocol, Transaction};

/// All that decides how a transaction's data files are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    root: String,
    protocol: Protocol,
    metadata: Metadata,
    schema: Arc<TableSchema>,
    clustering: Vec<Vec<String>>,
    changes_data: bool,
    batch: u64,
}

/// Durable files that no log has yet.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Written {
    added: Vec<FileEntry>,
    change_files: Vec<FileEntry>,
    warnings: Vec<String>,
}

/// Gathers such files for a transaction, which deletes them unless it commits.
pub struct Inbox {
    staged: Arc<Staged>,
    written: Written,
}

impl Transaction {
    pub fn draft(&self) -> Draft {
        Draft {
            root: self.log.root.to_encoded(),
            protocol: self.protocol.clone(),
            metadata: self.metadata.for_writers(),
            schema: self.schema.clone(),
            clustering: self.clustering.clone(),
            changes_data: self.changes_data,
            batch: self.staged.batch,
        }
    }

    /// One that ends in [`Self::hand_over`] instead of a commit.
    pub fn from_draft(draft: Draft) -> Result<Self> {
        let Draft { root, protocol, metadata, schema, clustering, changes_data, batch } = draft;
        let log = LogFolder::new(Storage::default(), Location::decode(&root)?);
        let staged = Arc::new(Staged::in_batch(log.storage.clone(), log.root.clone(), batch));
        let mut transaction = Self::blank(log, metadata, "UTC");
        transaction.staged = staged;
        (transaction.protocol, transaction.schema) = (protocol, schema);
        (transaction.clustering, transaction.changes_data) = (clustering, changes_data);
        Ok(transaction)
    }

    pub async fn hand_over(mut self) -> Result<Written> {
        let change_files = std::mem::take(&mut self.change_files);
        let warnings = self.log.storage.warnings().added();
        Ok(Written { added: self.into_files().await?, change_files, warnings })
    }

    pub fn inbox(&self) -> Inbox {
        self.staged.has_unreported.store(self.base.is_none(), Relaxed);
        Inbox { staged: self.staged.clone(), written: Written::default() }
    }

    pub fn take_inbox(&mut self, mut inbox: Inbox) {
        self.added.append(&mut inbox.written.added);
        self.change_files.append(&mut inbox.written.change_files);
    }
}

impl Inbox {
    pub async fn receive(&mut self, mut written: Written) -> Result<()> {
        let entries = written.added.iter().chain(&written.change_files);
        let files = entries.map(|file| self.staged.root.resolve(&file.path));
        let files = files.collect::<Result<Vec<_>>>()?;
        files.iter().for_each(|file| self.staged.add(file.clone()));
        if let Some(first) = files.first()
            && self.staged.storage.file_status(first).await?.is_none()
        {
            let message = format!(
                "an executor wrote {first}, which the client does not find. Keep the table in \
                 storage that they share, under one path"
            );
            return Err(Error::new(ErrorKind::System, message));
        }
        written.warnings.into_iter().for_each(|text| self.staged.storage.warnings().add(text));
        self.written.added.append(&mut written.added);
        self.written.change_files.append(&mut written.change_files);
        Ok(())
    }
}
