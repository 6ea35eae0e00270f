//! The `.crc` file of a version ("Version Checksum File").

use limno_storage::{Error, FileKind, IfPresent, Location, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Transaction;
use crate::log::{Action, AppVersion, Domain, FileEntry, LogFolder};
use crate::properties::TXN_RETENTION;

/// What a checksum says of a version's files. A part that the previous one lacked stays unknown.
#[derive(Serialize, Deserialize)]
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

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Histogram {
    sorted_bin_boundaries: Vec<i64>,
    file_counts: Vec<i64>,
    total_bytes: Vec<i64>,
}

fn location(log: &LogFolder, version: u64) -> Location {
    log.file(&format!("{version:020}.crc"))
}

/// The state after a commit, if the checksum before it is at hand.
pub(super) async fn derive(own: &Transaction, version: u64, commit: &[Action]) -> Option<State> {
    let mut state = match version.checked_sub(1) {
        Some(previous) => {
            let bytes = own.log.storage.read(&location(&own.log, previous), FileKind::Log).await;
            serde_json::from_slice::<State>(&bytes.ok()?).ok()?.with_listed_files()
        }
        None => State::empty(),
    };
    own.removed.iter().chain(&own.restated).for_each(|file| state.count(file, -1));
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

    pub(super) fn is_complete(&self) -> bool {
        self.file_size_histogram.is_some()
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

    pub(super) async fn write(
        &self,
        own: &Transaction,
        version: u64,
        commit: &[Action],
    ) -> Result<()> {
        let mut checksum = serde_json::to_value(self).map_err(Error::internal)?;
        let Value::Object(members) = &mut checksum else { return Ok(()) };
        let mut set = |key: &str, value: Value| _ = members.insert(key.to_owned(), value);
        set("numMetadata", 1.into());
        set("numProtocol", 1.into());
        set("protocol", json!(own.protocol));
        set("metadata", json!(own.metadata));
        for action in commit {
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
        let before = own.base.iter().map(|base| base.metadata());
        if before.chain([&own.metadata]).any(|own| own.property(TXN_RETENTION).is_some()) {
            set("setTransactions", Value::Null);
        }
        members.retain(|_, member| !member.is_null());
        let (file, text) = (location(&own.log, version), format!("{checksum}\n"));
        own.log.storage.put(&file, text.as_bytes(), IfPresent::Keep).await.map(drop)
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
