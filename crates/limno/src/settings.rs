//! What SET can change.

use crate::error::{Error, Result};
use crate::functions::{parse_zone, zone_name};

const TIME_ZONE: &str = "spark.sql.session.timeZone";
const SHORTCUTS: &str = "limno.shortcuts";

/// Spark settings that scripts often state, with the one value that limno has for them.
const FIXED: [(&str, &str); 2] =
    [("spark.sql.ansi.enabled", "true"), ("spark.sql.caseSensitive", "false")];

/// A rule that reads less, and never changes an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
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
pub(crate) struct Settings {
    pub(crate) time_zone: String,
    shortcuts: bool,
    disabled: Vec<Shortcut>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { time_zone: "UTC".to_owned(), shortcuts: true, disabled: Vec::new() }
    }
}

impl Settings {
    pub(crate) fn allows(&self, shortcut: Shortcut) -> bool {
        self.shortcuts && !self.disabled.contains(&shortcut)
    }

    /// Every setting and its value.
    pub(crate) fn all(&self) -> Vec<(&'static str, String)> {
        let rules = RULES.map(|(key, rule)| (key, (!self.disabled.contains(&rule)).to_string()));
        let mut all = vec![(SHORTCUTS, self.shortcuts.to_string())];
        all.extend(rules);
        all.extend(FIXED.map(|(key, value)| (key, value.to_owned())));
        all.push((TIME_ZONE, self.time_zone.clone()));
        all
    }

    pub(crate) fn get(&self, key: &str) -> Result<(&'static str, String)> {
        let all = self.all();
        all.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).cloned().ok_or_else(|| {
            let names = all.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Error::statement(format!("the setting `{key}` is unknown. The settings are {names}"))
        })
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let (key, current) = self.get(key)?;
        if key == TIME_ZONE {
            self.time_zone = parse_time_zone(value)?;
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
        } else if on.to_string() != current {
            return Err(Error::unsupported(format!("{key} = {on}")));
        }
        Ok(())
    }
}

fn parse_time_zone(text: &str) -> Result<String> {
    parse_zone(text)?;
    Ok(zone_name(text).unwrap_or_default())
}
