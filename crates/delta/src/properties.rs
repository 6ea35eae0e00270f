//! The `delta.*` table properties that writers act on.

use limno_storage::{Error, Result};

use crate::Metadata;

pub const APPEND_ONLY: &str = "delta.appendOnly";
/// limno's own. It has the query whose rows the table holds.
pub const MATERIALIZED_VIEW: &str = "limno.materializedView";
/// limno's own. An erasure changes it, so that every write which is under way has a conflict.
pub const ERASED_AT: &str = "limno.erasedAt";
pub const CONSTRAINT_PREFIX: &str = "delta.constraints.";
pub const MAPPING_MODE: &str = "delta.columnMapping.mode";
pub const STATS_COLUMNS: &str = "delta.dataSkippingStatsColumns";
pub(crate) const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
pub(crate) const CHECKPOINT_INTERVAL: &str = "delta.checkpointInterval";
pub(crate) const CHECKPOINT_POLICY: &str = "delta.checkpointPolicy";
pub(crate) const COMMIT_TIMES: &str = "delta.enableInCommitTimestamps";
pub(crate) const COMMIT_TIMES_SINCE_TIME: &str = "delta.inCommitTimestampEnablementTimestamp";
pub(crate) const COMMIT_TIMES_SINCE_VERSION: &str = "delta.inCommitTimestampEnablementVersion";
pub(crate) const DELETION_VECTORS: &str = "delta.enableDeletionVectors";
pub(crate) const FEATURE_PREFIX: &str = "delta.feature.";
pub(crate) const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
pub(crate) const FILE_SIZE: &str = "delta.targetFileSize";
pub(crate) const INDEXED_COLUMNS: &str = "delta.dataSkippingNumIndexedCols";
pub(crate) const ISOLATION: &str = "delta.isolationLevel";
pub(crate) const JSON_STATS: &str = "delta.checkpoint.writeStatsAsJson";
pub(crate) const LOG_CLEAN_UP: &str = "delta.enableExpiredLogCleanup";
pub(crate) const LOG_RETENTION: &str = "delta.logRetentionDuration";
pub(crate) const MANIFESTS: &str = "delta.compatibility.symlinkFormatManifest.enabled";
pub(crate) const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
pub(crate) const PROTECTED_BEFORE: &str = "delta.requireCheckpointProtectionBeforeVersion";
pub(crate) const READER_VERSION: &str = "delta.minReaderVersion";
pub(crate) const ROW_ID_COLUMN: &str = "delta.rowTracking.materializedRowIdColumnName";
pub(crate) const ROW_IDS_SUSPENDED: &str = "delta.rowTrackingSuspended";
pub(crate) const ROW_TRACKING: &str = "delta.enableRowTracking";
pub(crate) const ROW_VERSION_COLUMN: &str =
    "delta.rowTracking.materializedRowCommitVersionColumnName";
pub(crate) const STRUCT_STATS: &str = "delta.checkpoint.writeStatsAsStruct";
pub(crate) const TRUNCATION_AGE: &str = "delta.dropFeatureTruncateHistory.retentionDuration";
pub(crate) const TXN_RETENTION: &str = "delta.setTransactionRetentionDuration";
pub(crate) const TYPE_WIDENING: &str = "delta.enableTypeWidening";
pub(crate) const WRITER_VERSION: &str = "delta.minWriterVersion";

/// The first name of [`CHANGE_FEED`], which Spark still honours.
const CHANGE_CAPTURE: &str = "delta.enableChangeDataCapture";

pub(crate) const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const DEFAULT_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
enum Kind {
    Flag,
    Duration,
    /// A whole number, from this one up.
    Number(i64),
    Size,
    OneOf(&'static [&'static str]),
    Text,
}

/// What a statement may set. The last few are hints to other engines.
const SETTABLE: [(&str, Kind); 30] = [
    (APPEND_ONLY, Kind::Flag),
    (CHANGE_CAPTURE, Kind::Flag),
    (CHANGE_FEED, Kind::Flag),
    (CHECKPOINT_INTERVAL, Kind::Number(1)),
    (CHECKPOINT_POLICY, Kind::OneOf(&["classic", "v2"])),
    (COMMIT_TIMES, Kind::Flag),
    (DELETION_VECTORS, Kind::Flag),
    (FILE_RETENTION, Kind::Duration),
    (FILE_SIZE, Kind::Size),
    (INDEXED_COLUMNS, Kind::Number(-1)),
    (ISOLATION, Kind::OneOf(&["Serializable", "WriteSerializable"])),
    (JSON_STATS, Kind::Flag),
    (LOG_CLEAN_UP, Kind::Flag),
    (LOG_RETENTION, Kind::Duration),
    (MANIFESTS, Kind::Flag),
    (MAPPING_MODE, Kind::OneOf(&["none", "name", "id"])),
    (READER_VERSION, Kind::OneOf(&["1", "2", "3"])),
    (ROW_TRACKING, Kind::Flag),
    (STATS_COLUMNS, Kind::Text),
    (STRUCT_STATS, Kind::Flag),
    (TRUNCATION_AGE, Kind::Duration),
    (TXN_RETENTION, Kind::Duration),
    (TYPE_WIDENING, Kind::Flag),
    (WRITER_VERSION, Kind::OneOf(&["1", "2", "3", "4", "5", "6", "7"])),
    ("delta.autoOptimize.autoCompact", Kind::Text),
    ("delta.autoOptimize.optimizeWrite", Kind::Flag),
    ("delta.checkpointRetentionDuration", Kind::Duration),
    ("delta.randomPrefixLength", Kind::Number(1)),
    ("delta.randomizeFilePrefixes", Kind::Flag),
    ("delta.tuneFileSizesForRewrites", Kind::Flag),
];

/// Whether writers keep this property up themselves, so that no statement may set or unset it.
pub fn is_derived(key: &str) -> bool {
    [COMMIT_TIMES_SINCE_TIME, COMMIT_TIMES_SINCE_VERSION, MAX_COLUMN_ID, ROW_ID_COLUMN]
        .iter()
        .chain(&[ROW_VERSION_COLUMN, PROTECTED_BEFORE])
        .any(|derived| derived.eq_ignore_ascii_case(key))
}

/// Checks a property that a statement sets, and spells it as every engine will recognise it.
pub fn checked(key: &str, value: &str) -> Result<(String, String)> {
    let lower = key.to_lowercase();
    let as_given = || Ok((key.to_owned(), value.to_owned()));
    if !lower.starts_with("delta.") {
        return as_given();
    }
    if lower.starts_with(CONSTRAINT_PREFIX) {
        return Ok((lower, value.to_owned()));
    }
    let is_feature = lower.starts_with(FEATURE_PREFIX);
    let known = SETTABLE.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    let (name, kind) = match known {
        Some(known) => *known,
        None if is_feature => (key, Kind::OneOf(&["supported", "enabled"])),
        None => {
            return Err(Error::unsupported(format!(
                "the table property '{key}' is not one that limno can set. Check its spelling"
            )));
        }
    };
    let one_of = |choices: &[&str]| {
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(value.trim()));
        choice.map(|choice| (*choice).to_owned()).ok_or(choices.join(" or "))
    };
    let given_if = |fits: bool, expected: String| fits.then(|| value.to_owned()).ok_or(expected);
    let value = match kind {
        Kind::Flag => one_of(&["true", "false"]),
        Kind::OneOf(choices) => one_of(choices),
        Kind::Duration => {
            given_if(duration_ms(value).is_some(), "a time such as 'interval 7 days'".into())
        }
        Kind::Number(least) => given_if(
            value.parse::<i32>().is_ok_and(|number| i64::from(number) >= least),
            format!("a whole number from {least}"),
        ),
        Kind::Size => given_if(size(value).is_some(), "a size such as '128mb'".into()),
        Kind::Text => Ok(value.to_owned()),
    }
    .map_err(|expected| Error::statement(format!("{name} must be {expected}, not '{value}'")))?;
    Ok((name.to_owned(), value))
}

impl Metadata {
    pub fn is_on(&self, key: &str) -> bool {
        self.flag(key).unwrap_or(false)
    }

    pub fn has_change_feed(&self) -> bool {
        self.flag(CHANGE_FEED).unwrap_or_else(|| self.is_on(CHANGE_CAPTURE))
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        self.property(key)?.to_lowercase().parse().ok()
    }

    pub(crate) fn number(&self, key: &str) -> Option<i64> {
        self.property(key)?.trim().parse().ok()
    }

    pub fn set_property(&mut self, key: &str, value: impl Into<String>) {
        self.unset_property(key);
        self.configuration.get_or_insert_default().insert(key.to_owned(), Some(value.into()));
    }

    /// Delta's own keys are the same in any letter case.
    pub fn unset_property(&mut self, key: &str) -> Option<String> {
        let is_delta = key.to_lowercase().starts_with("delta.");
        let is_same = |name: &&String| *name == key || (is_delta && name.eq_ignore_ascii_case(key));
        let properties = self.configuration.as_mut()?;
        let name = properties.keys().find(is_same)?.clone();
        properties.remove(&name)?
    }

    /// The name and the SQL of each CHECK constraint.
    pub fn constraints(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties().filter_map(|(key, sql)| {
            let (prefix, name) = key.split_at_checked(CONSTRAINT_PREFIX.len())?;
            prefix.eq_ignore_ascii_case(CONSTRAINT_PREFIX).then_some((name, sql))
        })
    }

    pub fn target_file_bytes(&self) -> u64 {
        self.property(FILE_SIZE).and_then(size).unwrap_or(DEFAULT_FILE_BYTES)
    }

    pub(crate) fn file_retention_ms(&self) -> Result<i64> {
        Ok(self.retention_ms(FILE_RETENTION)?.unwrap_or(7 * DAY_MS))
    }

    pub(crate) fn log_retention_ms(&self) -> Result<i64> {
        Ok(self.retention_ms(LOG_RETENTION)?.unwrap_or(30 * DAY_MS))
    }

    /// Guessing at a retention could delete what its owner meant to keep.
    pub(crate) fn retention_ms(&self, key: &str) -> Result<Option<i64>> {
        let parse = |text| {
            duration_ms(text).ok_or_else(|| {
                Error::statement(format!(
                    "the table's {key} is '{text}', which is not a time. \
                     Set it to one such as 'interval 7 days'"
                ))
            })
        };
        self.property(key).map(parse).transpose()
    }
}

/// `interval 1 week 2 days`, in which the first word may be left out.
fn duration_ms(text: &str) -> Option<i64> {
    let text = text.to_lowercase();
    let words = Vec::from_iter(text.trim().trim_start_matches("interval").split_whitespace());
    let (pairs @ [_, ..], []) = words.as_chunks() else { return None };
    let parts = pairs.iter().map(|[amount, unit]| {
        let unit_ms = match unit.strip_suffix('s').unwrap_or(unit) {
            "week" => 7.0 * DAY_MS as f64,
            "day" => DAY_MS as f64,
            "hour" => HOUR_MS as f64,
            "minute" => 60_000.0,
            "second" => 1000.0,
            "millisecond" => 1.0,
            "microsecond" => 0.001,
            _ => return None,
        };
        // Spark takes a fraction of a second, and of nothing else.
        let is_whole = amount.parse::<u32>().is_ok();
        let amount: f64 = amount.parse().ok().filter(|_| is_whole || unit_ms == 1000.0)?;
        (0.0..1e10).contains(&amount).then_some(amount * unit_ms)
    });
    parts.sum::<Option<f64>>().map(|millis| millis.ceil() as i64)
}

fn size(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].trim_end_matches('b');
    let power = ["", "k", "m", "g"].iter().position(|known| *known == unit)?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)).filter(|bytes| *bytes > 0)
}
