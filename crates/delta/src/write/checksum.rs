//! The `.crc` file of a version ("Version Checksum File").

use limno_storage::{Error, ErrorKind, FileKind, IfPresent, Location, Result};
use limno_types::Logged;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Transaction;
use super::upkeep::Committed;
use crate::Snapshot;
use crate::log::{Action, AppVersion, Domain, FileEntry, LogFolder};
use crate::properties::TXN_RETENTION;
use crate::replay::Entries;
use crate::timeline::commit_info;

/// A checksum that was read from the log.
pub(super) struct Checksum {
    /// That of the commit for which it was written.
    pub(super) txn_id: Option<String>,
    pub(super) table_id: Option<String>,
    /// Unless its writer keeps the totals in some other form.
    pub(super) state: Option<State>,
    /// The same, with no total worked out from the files that it lists.
    stated: Option<State>,
}

/// What a checksum says of a version's files. A part that the previous one lacked stays unknown.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    pub(super) table_size_bytes: i64,
    pub(super) num_files: i64,
    num_deleted_records_opt: Option<i64>,
    num_deletion_vectors_opt: Option<i64>,
    #[serde(alias = "histogramOpt")]
    file_size_histogram: Option<Histogram>,
    set_transactions: Option<Vec<AppVersion>>,
    domain_metadata: Option<Vec<Domain>>,
    /// Spark lists the files of a small table, and leaves out their histogram.
    #[serde(skip_serializing)]
    all_files: Option<Vec<FileEntry>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Histogram {
    sorted_bin_boundaries: Vec<i64>,
    file_counts: Vec<i64>,
    total_bytes: Vec<i64>,
}

pub(super) fn location(log: &LogFolder, version: u64) -> Location {
    log.file(&format!("{version:020}.crc"))
}

impl Checksum {
    /// `None` if the version has none.
    pub(super) async fn read(log: &LogFolder, version: u64) -> Result<Option<Self>> {
        let file = location(log, version);
        let bytes = match log.storage.read(&file, FileKind::Log).await {
            Err(cause) if cause.kind == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let json: Value = serde_json::from_slice(&bytes).map_err(|cause| {
            let message = format!("{file} is damaged ({cause}). Delete it: no reader needs it");
            Error::new(ErrorKind::Corrupt, message)
        })?;
        let stated: Option<State> =
            serde_json::from_slice(&bytes).ok_or_debug("a checksum's state is not used");
        Ok(Some(Self {
            txn_id: json["txnId"].as_str().map(str::to_owned),
            table_id: json["metadata"]["id"].as_str().map(str::to_owned),
            state: stated.clone().map(State::with_listed_files),
            stated,
        }))
    }
}

impl Snapshot {
    /// What this version's checksum says that is not so. Engines answer from it without a replay.
    pub async fn checksum_faults(&self) -> Result<Vec<String>> {
        let checksum = match Checksum::read(&self.log, self.version()).await {
            Err(cause) if cause.kind == ErrorKind::Corrupt => return Ok(vec![cause.to_string()]),
            Ok(None) => return Ok(Vec::new()),
            Err(cause) => return Err(cause),
            Ok(Some(checksum)) => checksum,
        };
        let (found, mut faults) = (State::replayed(self).await?, Vec::new());
        let totals = |state: &State| {
            [
                ("files", Some(state.num_files)),
                ("bytes", Some(state.table_size_bytes)),
                ("deletion vectors", state.num_deletion_vectors_opt),
                ("deleted rows", state.num_deleted_records_opt),
            ]
        };
        for ((what, said), (_, found)) in
            checksum.stated.iter().flat_map(totals).zip(totals(&found))
        {
            if let Some((said, found)) = said.zip(found).filter(|(said, found)| said != found) {
                faults.push(format!("it counts {said} {what}, and the log has {found}"));
            }
        }
        let info = match commit_info(&self.log, self.version()).await {
            Err(cause) if cause.kind == ErrorKind::NotFound => Value::Null,
            info => info?,
        };
        let owners = [
            ("table", checksum.table_id.as_deref(), self.metadata().id.as_deref()),
            ("commit", checksum.txn_id.as_deref(), info["txnId"].as_str()),
        ];
        for (what, said, found) in owners {
            if said.zip(found).is_some_and(|(said, found)| said != found) {
                faults.push(format!("it was written for another {what}"));
            }
        }
        Ok(faults)
    }

    pub fn checksum_file(&self) -> Location {
        location(&self.log, self.version())
    }
}

/// The state after a commit, from the one before it, unless that cannot have been right.
pub(super) fn derive(
    mut state: State,
    transaction: &Transaction,
    commit: &[Action],
) -> Option<State> {
    transaction.removed.iter().chain(&transaction.restated).for_each(|file| state.count(file, -1));
    commit.iter().for_each(|action| state.apply(action));
    (state.num_files >= 0 && state.table_size_bytes >= 0).then(|| {
        let sums =
            |bins: &Histogram| bins.sums() == Some((state.num_files, state.table_size_bytes));
        State { file_size_histogram: state.file_size_histogram.take().filter(sums), ..state }
    })
}

impl State {
    pub(super) fn empty() -> Self {
        Self {
            table_size_bytes: 0,
            num_files: 0,
            num_deleted_records_opt: Some(0),
            num_deletion_vectors_opt: Some(0),
            file_size_histogram: Some(Histogram::empty()),
            set_transactions: Some(Vec::new()),
            domain_metadata: Some(Vec::new()),
            all_files: None,
        }
    }

    fn with_listed_files(mut self) -> Self {
        let listed = self.all_files.take().filter(|files| files.len() as i64 == self.num_files);
        let Some(files) = listed else { return self };
        let Self { set_transactions, domain_metadata, .. } = self;
        let mut state = Self { set_transactions, domain_metadata, ..Self::empty() };
        files.iter().for_each(|file| state.count(file, 1));
        state
    }

    pub(super) async fn replayed(snapshot: &Snapshot) -> Result<Self> {
        let (mut state, mut entries) = (Self::empty(), Entries::new(snapshot, None));
        while let Some(actions) = entries.next().await? {
            actions.iter().for_each(|action| state.apply(action));
        }
        Ok(state)
    }

    /// Takes in what an action adds. Removed files are counted from their adds, which have sizes.
    pub(super) fn apply(&mut self, action: &Action) {
        match (action, &mut self.set_transactions, &mut self.domain_metadata) {
            (Action::Add(file), ..) => self.count(file, 1),
            (Action::Txn(app), Some(apps), _) => {
                apps.retain(|other| other.app_id != app.app_id);
                apps.push(app.clone());
            }
            (Action::DomainMetadata(domain), _, Some(domains)) => {
                domains.retain(|other| other.domain != domain.domain);
                domains.extend((!domain.removed).then(|| domain.clone()));
            }
            _ => {}
        }
    }

    fn count(&mut self, file: &FileEntry, sign: i64) {
        let add = |total: &mut i64, amount: u64| {
            *total = total.wrapping_add(sign.wrapping_mul(amount as i64));
        };
        add(&mut self.num_files, 1);
        add(&mut self.table_size_bytes, file.bytes());
        if let Some(vector) = &file.deletion_vector {
            self.num_deletion_vectors_opt.iter_mut().for_each(|total| add(total, 1));
            self.num_deleted_records_opt
                .iter_mut()
                .for_each(|total| add(total, vector.cardinality));
        }
        if let Some(bins) = &mut self.file_size_histogram {
            let above = bins.sorted_bin_boundaries.partition_point(|&b| b <= file.bytes() as i64);
            let bin = above.saturating_sub(1);
            bins.file_counts.get_mut(bin).into_iter().for_each(|total| add(total, 1));
            bins.total_bytes.get_mut(bin).into_iter().for_each(|total| add(total, file.bytes()));
        }
    }

    /// False if it kept another checksum of the version.
    pub(super) async fn write(&self, committed: &Committed<'_>, taken: IfPresent) -> Result<bool> {
        let Committed { transaction, version, actions, .. } = *committed;
        let mut checksum = serde_json::to_value(self).map_err(Error::internal)?;
        let Value::Object(members) = &mut checksum else { return Ok(true) };
        let mut set = |key: &str, value: Value| _ = members.insert(key.to_owned(), value);
        set("numMetadata", 1.into());
        set("numProtocol", 1.into());
        set("protocol", json!(transaction.protocol));
        set("metadata", json!(transaction.metadata));
        for action in actions {
            match action {
                Action::MetaData(metadata) => set("metadata", json!(metadata)),
                Action::CommitInfo(info) => {
                    set("txnId", info["txnId"].clone());
                    set("inCommitTimestampOpt", info["inCommitTimestamp"].clone());
                }
                _ => {}
            }
        }
        // Which of them have expired depends on when the checksum is read.
        let before = transaction.base.iter().map(|base| base.metadata());
        if before
            .chain([&transaction.metadata])
            .any(|table| table.property(TXN_RETENTION).is_some())
        {
            set("setTransactions", Value::Null);
        }
        members.retain(|_, member| !member.is_null());
        let (file, text) = (location(&transaction.log, version), format!("{checksum}\n"));
        transaction.log.storage.put(&file, text.as_bytes(), taken).await
    }
}

impl Histogram {
    /// The bins double from 8 KiB to 256 GiB.
    fn empty() -> Self {
        let boundaries = Vec::from_iter([0].into_iter().chain((13..=38).map(|power| 1 << power)));
        let zeros = vec![0; boundaries.len()];
        Self { sorted_bin_boundaries: boundaries, file_counts: zeros.clone(), total_bytes: zeros }
    }

    /// The files and their bytes, unless the histogram is malformed.
    fn sums(&self) -> Option<(i64, i64)> {
        let sum = |bins: &[i64]| {
            let fits =
                bins.len() == self.sorted_bin_boundaries.len() && bins.iter().all(|n| *n >= 0);
            bins.iter().try_fold(0_i64, |sum, bin| sum.checked_add(*bin)).filter(|_| fits)
        };
        sum(&self.file_counts).zip(sum(&self.total_bytes))
    }
}
