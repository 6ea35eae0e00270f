//! Keeps the text keys of an APPLY CHANGES target out of its log.
//!
//! A commit outlives the files that VACUUM deletes, and would go on showing the lowest and the
//! highest key of each. Every reader takes a string's statistics for mere bounds, so they are cut to
//! what it takes to skip files. Those of other types must be exact or absent.

use std::collections::BTreeMap;

use limno_index::{ColumnType, prefix_successor};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Transaction;

/// What a target remembers. Its first version had both of the members that are read here.
const STATE_PROPERTY: &str = "limno.applyChanges";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    scd_type: u8,
    /// By their physical names.
    keys: Vec<String>,
}

/// Its values stay as they are spelled, since a long decimal would not survive parsing.
type Object = BTreeMap<String, Box<RawValue>>;

impl Transaction {
    pub(super) fn shorten_key_bounds(&mut self) {
        let state = self.metadata.property(STATE_PROPERTY);
        let rule = state.and_then(|state| serde_json::from_str::<Rule>(state).ok());
        // Type 2 keeps the rows of a deleted key.
        let Some(Rule { scd_type: 1, mut keys }) = rule else { return };
        keys.retain(|key| {
            self.schema.columns.iter().any(|column| {
                column.physical_name == *key
                    && matches!(&column.column_type, ColumnType::Primitive(it) if it.is_string())
            })
        });
        for file in self.added.iter_mut().chain(&mut self.restated).filter(|_| !keys.is_empty()) {
            if let Some(stats) = file.stats.as_deref().and_then(|stats| shortened(stats, &keys)) {
                file.stats = Some(stats);
            }
        }
    }
}

/// `None` if they have no bounds.
fn shortened(stats: &str, keys: &[String]) -> Option<String> {
    let mut stats: Object = serde_json::from_str(stats).ok()?;
    let section = |name: &str| serde_json::from_str::<Object>(stats.get(name)?.get()).ok();
    let (mut lowest, mut highest) = (section("minValues")?, section("maxValues")?);
    for key in keys {
        let text = |value: Box<RawValue>| serde_json::from_str::<String>(value.get()).ok();
        let both = lowest.remove(key).and_then(text).zip(highest.remove(key).and_then(text));
        if let Some((low, high)) = both.and_then(|(low, high)| widened(&low, &high)) {
            lowest.insert(key.clone(), to_raw_value(&low).ok()?);
            highest.insert(key.clone(), to_raw_value(&high).ok()?);
        }
    }
    stats.insert("minValues".to_owned(), to_raw_value(&lowest).ok()?);
    stats.insert("maxValues".to_owned(), to_raw_value(&highest).ok()?);
    serde_json::to_string(&stats).ok()
}

/// Each ends with the first character in which they differ. If one starts the other, what they
/// share is a whole key, and only one character stays.
fn widened(low: &str, high: &str) -> Option<(String, String)> {
    let kept = 1 + low.chars().zip(high.chars()).position(|(a, b)| a != b).unwrap_or(0);
    let [start, mut end] = [low, high].map(|text| String::from_iter(text.chars().take(kept)));
    (end.len() == high.len() || prefix_successor(&mut end)).then_some((start, end))
}
