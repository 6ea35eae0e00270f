//! What a target remembers beyond its rows. Users' tables hold this, so a change needs a migration.
//!
//! It is a table property, which is the one thing that every engine's RESTORE brings back. The
//! files that it names never change, and VACUUM keeps those of the versions that it keeps.

use std::collections::BTreeMap;
use std::ops::Not;

use limno_delta::{Bookmark, FileEntry, Metadata, OldFiles};
use limno_exec::scan::{Batches, Piece, Pieces};
use limno_index::{Column, TableSchema};
use limno_storage::ErrorKind;
use limno_types::{Error, Result};
use serde::{Deserialize, Serialize};

use super::mapping::Mapping;
use crate::attempt::Job;
use crate::rows::shape::Shape;

pub const PROPERTY: &str = "limno.applyChanges";
const FORMAT_VERSION: u64 = 5;
/// It has no keys that ERASE has forgotten. A state that needs no more stays in it.
const HIDING_FORMAT: u64 = 4;
/// Its changes of type 1 have their sequence in the target. A state that needs no more stays in it.
const FOLDING_FORMAT: u64 = 3;
/// It has no sweeps and folds no changes. A state that needs neither stays in it, so that the
/// releases which know no later one can go on with the table.
const SIMPLE_FORMAT: u64 = 2;
/// Its files have the deleted keys themselves, and it has no salt.
const PLAIN_FORMAT: u64 = 1;
/// No other engine's VACUUM enters a folder whose name starts like this.
pub(super) const FOLDER: &str = "_limno_deletes";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    format_version: u64,
    #[serde(flatten)]
    pub(super) rule: Rule,
    /// Goes into each digest, so that one table's digests say nothing of another's.
    #[serde(default)]
    pub(super) salt: String,
    /// Largest first.
    pub(super) deletes: Vec<AsideFile>,
    /// How far each Delta source has been applied, by its id.
    pub(super) sources: BTreeMap<String, Bookmark>,
    /// The sequences of snapshots or of a truncation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sweeps: Option<AsideFile>,
    /// Largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) ledger: Vec<AsideFile>,
    /// The keys that ERASE has taken, each with the last sequence that it had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) forgotten: Option<AsideFile>,
    /// For each bit of the ledger, the physical path of its cell. It only ever grows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) cells: Vec<Vec<String>>,
    /// For a rule that folds changes: each column that has had values, by its physical name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    columns: BTreeMap<String, Treatment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Treatment {
    #[serde(default, skip_serializing_if = "Not::not")]
    tracked: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    ignores_nulls: bool,
}

/// What makes two runs' changes comparable. Columns go by their physical names, except for
/// a sequence that the target need not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    pub(super) scd_type: u8,
    pub(super) keys: Vec<String>,
    pub(super) sequence: Vec<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) from_snapshots: bool,
    /// For type 1, if the target does not store what orders its rows: the type of that, in SQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) version_type: Option<String>,
    /// For changes. Snapshots of type 2 always do.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) tracks_history: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) ignores_nulls: bool,
}

/// A Parquet file with some of the target's columns, and some of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct AsideFile {
    pub(super) path: String,
    pub(super) rows: usize,
}

impl Rule {
    /// Whether a row of the target can be made of several changes.
    pub(super) fn folds(&self) -> bool {
        self.from_snapshots || self.tracks_history || self.ignores_nulls || self.hides_sequence()
    }

    /// Whether it is for changes of type 1 whose sequence only the ledger has.
    pub(super) fn hides_sequence(&self) -> bool {
        self.version_type.is_some() && !self.from_snapshots
    }

    /// The earliest format that can hold a state with this rule.
    fn format(&self, has_sweeps: bool) -> u64 {
        match () {
            () if self.hides_sequence() => HIDING_FORMAT,
            () if self.folds() || has_sweeps => FOLDING_FORMAT,
            () => SIMPLE_FORMAT,
        }
    }

    fn described(&self) -> String {
        let clause = |name: &str, is_on: bool, is_possible: bool| match is_on {
            true => format!(", with {name}"),
            false if is_possible => format!(", without {name}"),
            false => String::new(),
        };
        let source = match self.from_snapshots {
            true => "FROM SNAPSHOT".to_owned(),
            false => format!("the sequence ({})", self.sequence.join(", ")),
        };
        format!(
            "SCD TYPE {} with the keys ({}) and {source}{}{}{}",
            self.scd_type,
            self.keys.join(", "),
            if self.hides_sequence() { ", which COLUMNS leaves out" } else { "" },
            clause(
                "TRACK HISTORY",
                self.tracks_history,
                self.scd_type == 2 && !self.from_snapshots
            ),
            clause("IGNORE NULL UPDATES", self.ignores_nulls, !self.from_snapshots)
        )
    }
}

impl AsideFile {
    /// Those of some `columns` that the target has, and then the `added` ones.
    pub(super) fn read(&self, job: &Job, columns: &[usize], added: Vec<Column>) -> Result<Batches> {
        let table = job.base.clone().ok_or_else(|| {
            Error::statement(format!("a new table cannot have deletes. Leave out '{PROPERTY}'"))
        })?;
        // A file with none of the target's columns has no field ids, and must not be asked for any.
        let all = &job.transaction.schema().columns;
        let stored = columns.iter().filter_map(|&n| all.get(n).cloned()).collect();
        let schema = TableSchema { columns: stored, partition_columns: Vec::new() };
        let piece = Piece::of(&schema, &FileEntry::at(&self.path))?;
        let pieces = Pieces::new(table, &schema, added, vec![piece]);
        Ok(pieces.read(0, 0..u64::MAX, pieces.all_columns()))
    }

    /// Takes rows as [`Self::read`] gives them. With none, it writes no file.
    pub(super) async fn write(
        job: &Job<'_>,
        columns: &[usize],
        added: &[Column],
        rows: Batches,
    ) -> Result<Option<Self>> {
        let mut columns = columns.to_vec();
        columns.retain(|&n| n < job.transaction.schema().columns.len());
        let names = Vec::from_iter(added.iter().map(|column| column.physical_name.as_str()));
        let written = job.transaction.write_aside(FOLDER, (&columns, &names), rows).await?;
        Ok(written.map(|(path, rows)| Self { path, rows }))
    }
}

impl State {
    pub(super) fn of(metadata: &Metadata) -> Result<Option<Self>> {
        let Some(text) = metadata.property(PROPERTY) else { return Ok(None) };
        let json: serde_json::Value = serde_json::from_str(text).map_err(|cause| {
            limno_storage::Error::corrupt(format!("the table property '{PROPERTY}'"), cause)
        })?;
        let version = json["formatVersion"].as_u64().unwrap_or(FORMAT_VERSION);
        if !(PLAIN_FORMAT..=FORMAT_VERSION).contains(&version) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "the table's '{PROPERTY}' has format version {version}, and this limno knows \
                     only up to {FORMAT_VERSION}. Upgrade limno"
                ),
            ));
        }
        let mut state: Self = serde_json::from_value(json).map_err(|cause| {
            let what = format!("the table property '{PROPERTY}' (format version {version})");
            limno_storage::Error::corrupt(what, cause)
        })?;
        if state.has_plain_keys() {
            state.salt = new_salt(metadata);
        }
        if state.deletes.is_empty() {
            state.set_current_format();
        }
        Ok(Some(state))
    }

    /// The table's state, or a new one. It fails if earlier runs had another rule.
    pub(super) fn under(metadata: &Metadata, rule: Rule) -> Result<Self> {
        match Self::of(metadata)? {
            None => Ok(Self {
                format_version: rule.format(false),
                rule,
                salt: new_salt(metadata),
                deletes: Vec::new(),
                sources: BTreeMap::new(),
                sweeps: None,
                ledger: Vec::new(),
                forgotten: None,
                cells: Vec::new(),
                columns: BTreeMap::new(),
            }),
            Some(state) if state.rule == rule => Ok(state),
            Some(state) => Err(other_rule(&format!("is kept as {}", state.rule.described()))),
        }
    }

    /// Fails if earlier runs folded a column in another way. A new column is NULL in all their
    /// changes, so any way is right for it.
    pub(super) fn note_roles(&mut self, mapping: &Mapping, shape: &Shape) -> Result<()> {
        let values = if self.rule.folds() { mapping.values() } else { Vec::new() };
        for (position, column) in shape.schema.columns.iter().enumerate() {
            let now = values.contains(&position).then(|| Treatment {
                tracked: mapping.tracked.as_ref().is_some_and(|all| all.contains(&position)),
                ignores_nulls: mapping.ignoring_nulls.contains(&position),
            });
            let with = |is_on| if is_on { "with" } else { "without" };
            let how = match (self.columns.get(&column.physical_name), now) {
                (Some(_), None) => "from the changes".to_owned(),
                (Some(before), Some(now)) if before.tracked != now.tracked => {
                    format!("{} TRACK HISTORY", with(before.tracked))
                }
                (Some(before), Some(now)) if before.ignores_nulls != now.ignores_nulls => {
                    format!("{} IGNORE NULL UPDATES", with(before.ignores_nulls))
                }
                _ => {
                    self.columns.extend(now.map(|now| (column.physical_name.clone(), now)));
                    continue;
                }
            };
            return Err(other_rule(&format!("has had its column `{}` {how}", column.name)));
        }
        Ok(())
    }

    /// The files that it names.
    pub(super) fn files(self) -> impl Iterator<Item = String> {
        let single = self.sweeps.into_iter().chain(self.forgotten);
        self.deletes.into_iter().chain(single).chain(self.ledger).map(|file| file.path)
    }

    pub(super) fn has_plain_keys(&self) -> bool {
        self.format_version == PLAIN_FORMAT
    }

    /// Whether its ledger can have values that no row shows.
    pub(super) fn may_have_overwritten_values(&self) -> bool {
        let rule = &self.rule;
        rule.scd_type == 2
            && (rule.tracks_history || rule.from_snapshots)
            && !self.ledger.is_empty()
    }

    /// For a state that may have overwritten values: whether it keeps those of a column.
    pub(super) fn is_untracked(&self, physical_name: &str) -> bool {
        self.columns.get(physical_name).is_some_and(|column| !column.tracked)
    }

    /// For when no file of an earlier format is left.
    pub(super) fn set_current_format(&mut self) {
        self.format_version = match self.forgotten {
            Some(_) => FORMAT_VERSION,
            None => self.rule.format(self.sweeps.is_some()),
        };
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

fn other_rule(how: &str) -> Error {
    Error::statement(format!(
        "the target {how}. Keep to that, or start afresh with ALTER TABLE … UNSET TBLPROPERTIES \
         ('{PROPERTY}'), which forgets its deletes and all else that its rows do not show"
    ))
}

/// A table's id is random. A short salt leaves room for most keys in one block of the hash.
fn new_salt(metadata: &Metadata) -> String {
    let digits = metadata.id.iter().flat_map(|id| id.chars()).filter(char::is_ascii_hexdigit);
    digits.take(14).collect()
}
