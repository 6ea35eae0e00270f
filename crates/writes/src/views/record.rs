//! What makes a table a materialized view. Users' tables hold this, so a change needs a migration.
//!
//! It is a table property, so it commits with the rows, and every engine's RESTORE brings it back.

use limno_delta::properties::MATERIALIZED_VIEW;
use limno_delta::{Aside, Bookmark, Metadata, OldFiles, Transaction};
use limno_exec::table::Table;
use limno_plan::StoredView;
use limno_storage::ErrorKind;
use limno_types::{Error, Logged, Result, class};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u64 = 1;

/// The totals of a view's groups. No other engine's VACUUM enters a folder whose name starts like this.
pub(crate) const TOTALS: Aside = Aside { folder: "_limno_totals", files };

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    format_version: u64,
    pub(super) query: StoredView,
    pub(super) refresh: Refresh,
}

/// The last one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Refresh {
    /// The view's own version afterwards.
    pub(super) version: u64,
    pub(super) at_ms: i64,
    /// A digest of what the query's views and functions were.
    pub(super) meaning: String,
    /// Why the sources' versions do not tell all, if they do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) varies: Option<String>,
    /// The Delta tables that it read.
    pub(super) sources: Vec<Source>,
    /// The path of a Parquet file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) totals: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source {
    pub(super) location: String,
    pub(super) id: Option<String>,
    #[serde(flatten)]
    pub(super) mark: Bookmark,
    /// Whether the query names the version.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_pinned: bool,
}

impl Record {
    pub(super) fn new(query: StoredView) -> Self {
        Self { format_version: FORMAT_VERSION, query, refresh: Refresh::default() }
    }

    pub(crate) fn of(metadata: &Metadata) -> Result<Option<Self>> {
        let Some(text) = metadata.property(MATERIALIZED_VIEW) else { return Ok(None) };
        let what = format!("the table property '{MATERIALIZED_VIEW}'");
        let damaged = |cause| limno_storage::Error::corrupt(&what, cause);
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        match json["formatVersion"].as_u64().unwrap_or(FORMAT_VERSION) {
            FORMAT_VERSION => Ok(Some(serde_json::from_value(json).map_err(damaged)?)),
            later => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "{what} has format version {later}, which this limno does not know. Upgrade limno"
                ),
            )),
        }
    }

    pub(crate) fn required(table: &Table) -> Result<Self> {
        let found = table.as_delta().map(|snapshot| Self::of(snapshot.metadata())).transpose()?;
        found.flatten().ok_or_else(|| {
            let message = format!(
                "{} is a table, and no materialized view. Use a statement with TABLE, or another name",
                table.name
            );
            Error::of(class::WRONG_COMMAND_FOR_OBJECT_TYPE, message)
        })
    }

    pub(super) fn save(&self, transaction: &mut Transaction) -> Result<()> {
        let mut metadata = transaction.metadata().clone();
        metadata
            .set_property(MATERIALIZED_VIEW, serde_json::to_string(self).map_err(Error::internal)?);
        Ok(transaction.define(metadata, OldFiles::Stay)?)
    }

    /// If the table is a view, its next refresh starts afresh.
    pub(crate) fn forget_totals(transaction: &mut Transaction) -> Result<()> {
        let record = Self::of(transaction.metadata())?;
        let Some(mut record) = record.filter(|it| it.refresh.totals.is_some()) else {
            return Ok(());
        };
        record.refresh.totals = None;
        record.save(transaction)
    }
}

fn files(metadata: &Metadata) -> Option<Vec<String>> {
    let record = Record::of(metadata).ok_or_warn("the file of a view's totals is not known")?;
    Some(record.into_iter().flat_map(|record| record.refresh.totals).collect())
}
