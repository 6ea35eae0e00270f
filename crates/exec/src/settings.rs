//! What SET can change.

use std::collections::BTreeMap;

use limno_functions::{Dialect, parse_zone, zone_name};
use limno_plan::HiveFormat;
use limno_types::{Error, Result};

use crate::foreign_settings::{self, without_hadoop_prefix};

pub const TIME_ZONE: &str = "spark.sql.session.timeZone";
const SHORTCUTS: &str = "limno.shortcuts";

pub const ANSI: &str = "spark.sql.ansi.enabled";
const OPTIMIZER: &str = "limno.optimizer";
pub const WRITE_ATTEMPTS: &str = "limno.writeAttempts";
pub const USER_METADATA: &str = "spark.databricks.delta.commitInfo.userMetadata";
pub const RETENTION_CHECK: &str = "spark.databricks.delta.retentionDurationCheck.enabled";
pub const MOST_FILE_BYTES: &str = "spark.databricks.delta.optimize.maxFileSize";
pub const SMALL_FILE_BYTES: &str = "spark.databricks.delta.optimize.minFileSize";
pub const Z_ORDER_CHECK: &str =
    "spark.databricks.delta.optimize.zorder.checkStatsCollection.enabled";
pub const FINISHED_CUBE_BYTES: &str =
    "spark.databricks.delta.optimize.clustering.mergeStrategy.minCubeSize.threshold";
pub const MOST_CUBE_BYTES: &str =
    "spark.databricks.delta.optimize.clustering.mergeStrategy.minCubeSize.targetCubeSize";
pub const APP_ID: &str = "spark.databricks.delta.write.txnAppId";
pub const APP_VERSION: &str = "spark.databricks.delta.write.txnVersion";
pub const APP_VERSION_RESETS: &str = "spark.databricks.delta.write.txnVersion.autoReset.enabled";
pub const AUTO_MERGE: &str = "spark.databricks.delta.schema.autoMerge.enabled";
pub const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";
pub const DYNAMIC_PARTITIONS: &str = "hive.exec.dynamic.partition";
pub const DYNAMIC_MODE: &str = "hive.exec.dynamic.partition.mode";
pub const MOST_PARTITIONS: [&str; 2] =
    ["hive.exec.max.dynamic.partitions", "hive.exec.max.dynamic.partitions.pernode"];
pub const DEFAULT_FORMAT: &str = "hive.default.fileformat";
pub const MANAGED_FORMAT: &str = "hive.default.fileformat.managed";
pub const DROPS_MISSING: &str = "hive.exec.drop.ignorenonexistent";
pub const INFERS_KEYS: &str = "spark.sql.sources.partitionColumnTypeInference.enabled";
pub const MERGES_PARQUET: &str = "spark.sql.parquet.mergeSchema";
pub const MERGES_ORC: &str = "spark.sql.orc.mergeSchema";
pub const MOST_SHARES: &str = "spark.sql.shuffle.partitions";
pub const RECURSION_LEVELS: &str = "spark.sql.cteRecursionLevelLimit";

/// What follows it names a `delta.` property of each new table.
const TABLE_DEFAULTS: &str = "spark.databricks.delta.properties.defaults.";

/// What Databricks SQL and Hive call some of these.
const SYNONYMS: [(&str, &str); 3] =
    [("ansi_mode", ANSI), ("timezone", TIME_ZONE), ("hive.local.time.zone", TIME_ZONE)];

#[derive(Clone, Copy)]
enum Accepts {
    Text,
    /// A whole number, from this one up.
    Number(i64),
    Either(&'static str, &'static str),
    /// What may follow STORED AS, or `none`.
    Format,
}

/// Each with its default. An empty value means that it is not set.
const VALUES: [(&str, &str, Accepts); 27] = [
    (ANSI, "true", Accepts::Either("true", "false")),
    (OPTIMIZER, "true", Accepts::Either("true", "false")),
    (WRITE_ATTEMPTS, "30", Accepts::Number(1)),
    (USER_METADATA, "", Accepts::Text),
    (RETENTION_CHECK, "true", Accepts::Either("true", "false")),
    (MOST_FILE_BYTES, "", Accepts::Number(1)),
    (SMALL_FILE_BYTES, "", Accepts::Number(0)),
    (Z_ORDER_CHECK, "true", Accepts::Either("true", "false")),
    (FINISHED_CUBE_BYTES, "107374182400", Accepts::Number(0)),
    (MOST_CUBE_BYTES, "161061273600", Accepts::Number(0)),
    (APP_ID, "", Accepts::Text),
    (APP_VERSION, "", Accepts::Number(0)),
    (APP_VERSION_RESETS, "false", Accepts::Either("true", "false")),
    (AUTO_MERGE, "false", Accepts::Either("true", "false")),
    (OVERWRITE_MODE, "static", Accepts::Either("static", "dynamic")),
    (DYNAMIC_PARTITIONS, "true", Accepts::Either("true", "false")),
    (DYNAMIC_MODE, "nonstrict", Accepts::Either("nonstrict", "strict")),
    (MOST_PARTITIONS[0], "", Accepts::Number(1)),
    (MOST_PARTITIONS[1], "", Accepts::Number(1)),
    (DEFAULT_FORMAT, "", Accepts::Format),
    (MANAGED_FORMAT, "", Accepts::Format),
    (DROPS_MISSING, "false", Accepts::Either("true", "false")),
    (INFERS_KEYS, "true", Accepts::Either("true", "false")),
    (MERGES_PARQUET, "false", Accepts::Either("true", "false")),
    (MERGES_ORC, "false", Accepts::Either("true", "false")),
    (MOST_SHARES, "200", Accepts::Number(1)),
    (RECURSION_LEVELS, "100", Accepts::Number(-1)),
];

/// A rule that reads less, and never changes an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    Aggregates,
    Pruning,
    Subqueries,
    TopN,
}

const RULES: [(&str, Shortcut); 4] = [
    ("limno.shortcuts.aggregates", Shortcut::Aggregates),
    ("limno.shortcuts.pruning", Shortcut::Pruning),
    ("limno.shortcuts.subqueries", Shortcut::Subqueries),
    ("limno.shortcuts.top_n", Shortcut::TopN),
];

#[derive(Clone, Debug)]
pub struct Settings {
    pub time_zone: String,
    shortcuts: bool,
    disabled: Vec<Shortcut>,
    /// Those of the [`VALUES`] that have been set.
    values: BTreeMap<&'static str, String>,
    /// The user's own keys, other engines', and the [`TABLE_DEFAULTS`].
    others: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (values, others) = Default::default();
        Self { time_zone: "UTC".to_owned(), shortcuts: true, disabled: Vec::new(), values, others }
    }
}

impl Settings {
    pub fn allows(&self, shortcut: Shortcut) -> bool {
        self.shortcuts && !self.disabled.contains(&shortcut)
    }

    pub fn dialect(&self) -> Dialect {
        Dialect { zone: self.time_zone.as_str().into(), is_ansi: self.value(ANSI) != Some(false) }
    }

    /// Whether DROP of a table, a view, a function or a partition is to act as if it had IF EXISTS, as in Hive.
    pub fn drops_missing(&self) -> bool {
        self.value(DROPS_MISSING) == Some(true)
    }

    /// Whether the optional rules of the optimizer run.
    pub fn optimizes(&self) -> bool {
        self.value(OPTIMIZER) != Some(false)
    }

    /// One of the [`VALUES`], if it is set.
    pub fn value<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.text(key).filter(|text| !text.is_empty())?.parse().ok()
    }

    fn text(&self, key: &str) -> Option<&str> {
        match self.values.get(key) {
            Some(text) => Some(text),
            // A script that says this is written for Hive, which replaces only the partitions
            // that get rows.
            None if key == OVERWRITE_MODE
                && self.values.get(DYNAMIC_MODE).is_some_and(|mode| mode == "nonstrict") =>
            {
                Some("dynamic")
            }
            None => VALUES.iter().find(|(name, ..)| *name == key).map(|(_, default, _)| *default),
        }
    }

    /// The properties that a new Delta table gets, unless its statement has them.
    pub fn table_defaults(&self) -> impl Iterator<Item = (String, String)> {
        self.others.iter().filter_map(|(key, value)| {
            Some((format!("delta.{}", key.strip_prefix(TABLE_DEFAULTS)?), value.clone()))
        })
    }

    /// Every setting and its value.
    pub fn all(&self) -> Vec<(String, String)> {
        let honoured = self.honoured().into_iter().map(|(key, value)| (key.to_owned(), value));
        BTreeMap::from_iter(honoured.chain(self.others.clone())).into_iter().collect()
    }

    fn honoured(&self) -> Vec<(&'static str, String)> {
        let mut all =
            vec![(SHORTCUTS, self.shortcuts.to_string()), (TIME_ZONE, self.time_zone.clone())];
        all.extend(RULES.map(|(key, rule)| (key, (!self.disabled.contains(&rule)).to_string())));
        all.extend(VALUES.map(|(key, ..)| (key, self.text(key).unwrap_or_default().to_owned())));
        all
    }

    /// The usual spelling and the value of a setting that limno acts on.
    fn find(&self, key: &str) -> Option<(&'static str, String)> {
        let synonym = SYNONYMS.iter().find(|(other, _)| other.eq_ignore_ascii_case(key));
        let key = synonym.map_or(without_hadoop_prefix(key), |(_, usual)| usual);
        self.honoured().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key))
    }

    fn unknown(&self, key: &str) -> Error {
        let names = Vec::from_iter(self.honoured().into_iter().map(|(name, _)| name));
        let guess = limno_types::did_you_mean(limno_types::nearest(key, names));
        Error::statement(format!(
            "the setting `{key}` is unknown, and might change an answer. {guess}If the script does not \
             need it, take it out. SET lists the settings"
        ))
    }

    pub fn get(&self, key: &str) -> Result<(String, String)> {
        if let Some((key, value)) = self.find(key) {
            return Ok((key.to_owned(), value));
        }
        let bare = without_hadoop_prefix(key);
        let value = match (self.others.get(key), foreign_settings::fixed_value(bare)) {
            (Some(value), _) => value,
            (_, Some(value)) => value,
            _ if key.starts_with(TABLE_DEFAULTS) || foreign_settings::is_free(bare) => {
                "<undefined>"
            }
            _ => return Err(self.unknown(key)),
        };
        Ok((key.to_owned(), value.to_owned()))
    }

    pub fn reset(&mut self, key: &str) -> Result<()> {
        let Some((key, default)) = Self::default().find(key) else {
            self.others.remove(key);
            return self.get(key).map(drop);
        };
        self.set(key, &default)?;
        self.values.remove(key);
        Ok(())
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let Some((key, _)) = self.find(key) else {
            let is_default = key.starts_with(TABLE_DEFAULTS);
            if !is_default && !foreign_settings::accepts(without_hadoop_prefix(key), value)? {
                return Err(self.unknown(key));
            }
            self.others.insert(key.to_owned(), value.to_owned());
            return Ok(());
        };
        if key == TIME_ZONE {
            self.time_zone = parse_time_zone(value)?;
            return Ok(());
        }
        // Hive and Spark take any other word, such as the common slip `nostrict`, for nonstrict.
        let is_lenient = key == DYNAMIC_MODE && !["", "strict"].contains(&&*value.to_lowercase());
        let value = if is_lenient { "nonstrict" } else { value };
        if let Some((.., accepts)) = VALUES.iter().find(|(name, ..)| *name == key) {
            match value {
                "" => self.values.remove(key),
                _ => self.values.insert(key, accepts.check(key, value)?),
            };
            return Ok(());
        }
        let on: bool = value
            .to_ascii_lowercase()
            .parse()
            .map_err(|_| Error::statement(format!("{key} must be true or false, not '{value}'")))?;
        if key == SHORTCUTS {
            self.shortcuts = on;
        } else if let Some((_, rule)) = RULES.iter().find(|(name, _)| *name == key) {
            self.disabled.retain(|other| other != rule);
            self.disabled.extend((!on).then_some(*rule));
        }
        Ok(())
    }
}

impl Accepts {
    fn check(self, key: &str, value: &str) -> Result<String> {
        let lower = value.to_lowercase();
        let expected = match self {
            Self::Text => return Ok(value.to_owned()),
            Self::Number(least) if value.parse().is_ok_and(|n: i64| n >= least) => {
                return Ok(lower);
            }
            Self::Either(a, b) if lower == a || lower == b => return Ok(lower),
            Self::Format if lower == "none" || HiveFormat::named(value).is_some() => {
                return Ok(lower);
            }
            Self::Format => "TextFile, SequenceFile, ORC or Parquet".to_owned(),
            Self::Number(least) => format!("a whole number from {least}"),
            Self::Either(a, b) => format!("{a} or {b}"),
        };
        Err(Error::statement(format!("{key} must be {expected}, not '{value}'")))
    }
}

/// The zone that this machine is set to.
pub fn local_time_zone() -> Result<String> {
    let stated = std::env::var("TZ").ok().filter(|name| !name.is_empty());
    let found = stated.map(|name| name.trim_start_matches(':').to_owned());
    let found = found.or_else(|| iana_time_zone::get_timezone().ok());
    // In TZ, `UTC+3` is west of Greenwich, and in SQL it is east.
    let is_region = |name: &String| name.contains('/') || !name.contains(['+', '-']);
    match found {
        None => Ok("UTC".to_owned()),
        Some(name) if is_region(&name) && parse_zone(&name).is_ok() => Ok(name),
        Some(name) => Err(Error::statement(format!(
            "this machine's time zone, '{name}', is not a region. Name one, as in SET TIME ZONE \
             'America/Sao_Paulo'"
        ))),
    }
}

fn parse_time_zone(text: &str) -> Result<String> {
    parse_zone(text)?;
    let name = zone_name(text).unwrap_or_default();
    // Arrow's timestamps cannot name such a zone.
    if name.matches(':').count() > 1 {
        return Err(Error::unsupported(format!("a session time zone with seconds, '{name}',")));
    }
    Ok(name)
}
