//! What a target remembers beyond its rows. Users' tables hold this, so a change needs a migration.
//!
//! It is a table property, which is the one thing that every engine's RESTORE brings back. The
//! files that it names are never changed or deleted, so each version of the property stays whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use futures::TryStreamExt;
use limno_delta::{Bookmark, FileEntry, Metadata, OldFiles};
use limno_index::TableSchema;
use limno_storage::ErrorKind;
use serde::{Deserialize, Serialize};

use crate::catalog::Table;
use crate::error::{Error, Result};
use crate::scan::{Piece, Pieces};
use crate::writes::Job;

pub(crate) const PROPERTY: &str = "limno.applyChanges";
const FORMAT_VERSION: u64 = 1;
/// No engine's VACUUM enters a folder whose name starts like this.
const FOLDER: &str = "_limno_deletes";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    format_version: u64,
    #[serde(flatten)]
    rule: Rule,
    /// Files with the key and the sequence of each delete, largest first.
    deletes: Vec<Deletes>,
    /// How far each Delta source has been applied, by its id.
    pub(super) sources: BTreeMap<String, Bookmark>,
}

/// What makes two runs' changes comparable. Columns go by their physical names, except for
/// the sequence of type 2, which the target need not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    pub(super) scd_type: u8,
    pub(super) keys: Vec<String>,
    pub(super) sequence: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Deletes {
    path: String,
    rows: usize,
}

impl State {
    pub(super) fn of(metadata: &Metadata) -> Result<Option<Self>> {
        let Some(text) = metadata.property(PROPERTY) else { return Ok(None) };
        let damaged = |cause| {
            Error::from(limno_storage::Error::corrupt(
                format!("the table property '{PROPERTY}'"),
                cause,
            ))
        };
        let json: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        match json["formatVersion"].as_u64() {
            Some(version) if version != FORMAT_VERSION => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "the table's '{PROPERTY}' has format version {version}, and this limno knows \
                     only {FORMAT_VERSION}. Upgrade limno"
                ),
            )),
            _ => serde_json::from_value(json).map(Some).map_err(damaged),
        }
    }

    /// The table's state, or a new one. It fails if earlier runs had another rule.
    pub(super) fn under(metadata: &Metadata, rule: Rule) -> Result<Self> {
        match Self::of(metadata)? {
            None => Ok(Self {
                format_version: FORMAT_VERSION,
                rule,
                deletes: Vec::new(),
                sources: BTreeMap::new(),
            }),
            Some(state) if state.rule == rule => Ok(state),
            Some(Self { rule: Rule { scd_type, keys, sequence }, .. }) => {
                Err(Error::statement(format!(
                    "the target is kept as SCD TYPE {scd_type} with the keys ({}) and the \
                     sequence ({}). Use those, or start afresh with ALTER TABLE … UNSET \
                     TBLPROPERTIES ('{PROPERTY}'), which forgets its deletes",
                    keys.join(", "),
                    sequence.join(", ")
                )))
            }
        }
    }

    /// The deletes, as rows of the table in which only keys and sequences have values.
    pub(super) fn deletes(&self, table: &Arc<Table>) -> Result<Pieces> {
        pieces(table, &self.deletes)
    }

    /// Takes in files that are not much larger, so that there are few, and few rows are written
    /// often.
    pub(super) async fn add_deletes(
        &mut self,
        job: &Job<'_>,
        columns: &[usize],
        new: RecordBatch,
    ) -> Result<()> {
        let (mut rows, mut all) = (new.num_rows(), vec![new]);
        if rows == 0 {
            return Ok(());
        }
        while let Some(table) = &job.base
            && let Some(last) = self.deletes.pop_if(|last| last.rows <= 2 * rows)
        {
            rows += last.rows;
            let batches = pieces(table, &[last])?.read(0, 0..u64::MAX, columns.to_vec());
            all.extend(batches.try_collect::<Vec<_>>().await?);
        }
        let path = job
            .transaction
            .write_aside(FOLDER, columns, &concat_batches(&all[0].schema(), &all)?)
            .await?;
        self.deletes.push(Deletes { path, rows });
        Ok(())
    }

    /// Whether it has deletes or progress that the table does not.
    pub(super) fn has_news(&self, metadata: &Metadata) -> Result<bool> {
        Ok(*self != Self::under(metadata, self.rule.clone())?)
    }

    pub(super) fn save(&self, job: &mut Job) -> Result<()> {
        let mut metadata = job.transaction.metadata().clone();
        if Self::of(&metadata)?.as_ref() != Some(self) {
            metadata.set_property(PROPERTY, serde_json::to_string(self).map_err(Error::internal)?);
            job.transaction.define(metadata, OldFiles::Stay)?;
        }
        Ok(())
    }
}

fn pieces(table: &Arc<Table>, files: &[Deletes]) -> Result<Pieces> {
    let schema = TableSchema { partition_columns: Vec::new(), ..table.schema().clone() };
    let pieces = files.iter().map(|file| Piece::of(&schema, &FileEntry::at(&file.path)));
    Ok(Pieces::new(table.clone(), &schema, Vec::new(), pieces.collect::<Result<_>>()?))
}
