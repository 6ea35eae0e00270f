//! The secrets that one statement is known to have, for text that shows them with no name beside
//! them: a plan, or the condition in a commit.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::pairs::KEYED_FUNCTIONS;
use super::{SHORTEST_SOUGHT, starred, without_secrets, without_secrets_of};

/// A plan spells out the first ten bytes of a binary value.
const SHORTEST_HEX: usize = 20;

#[derive(Debug, Default)]
pub struct Secrets {
    /// Of the variables that are certain to be secrets.
    values: BTreeSet<String>,
    /// The script and the views that it uses. They are searched only when a plan is shown.
    texts: Mutex<Vec<Arc<str>>>,
}

impl Secrets {
    pub fn new(script: Arc<str>, values: &BTreeSet<String>) -> Self {
        let values = values.iter().filter(|value| value.len() >= SHORTEST_SOUGHT);
        Self { values: values.cloned().collect(), texts: vec![script].into() }
    }

    pub fn add_sql(&self, sql: Arc<str>) {
        self.texts.lock().unwrap_or_else(PoisonError::into_inner).push(sql);
    }

    /// Whether some text has the value of a secret variable.
    pub fn are_in(&self, text: &str) -> bool {
        self.values.iter().any(|value| text.contains(value))
    }

    /// The text without those values.
    pub fn hide(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |shown, value| starred(&shown, value))
    }

    /// A plan has no quotes around its strings, and has an encryption key as bytes.
    pub fn hide_in_plan(&self, plan: &str) -> String {
        let texts = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let shown =
            texts.iter().fold(self.hide(plan), |shown, sql| without_secrets_of(sql, &shown));
        match KEYED_FUNCTIONS.iter().any(|name| plan.contains(name)) {
            true => without_secrets(&without_bytes(&shown)),
            false => without_secrets(&shown),
        }
    }
}

/// A value is in hexadecimal, and in the name of a column it is `Binary("1,2,3")`.
fn without_bytes(plan: &str) -> String {
    let hex = plan.split(|c: char| !c.is_ascii_hexdigit()).filter(|run| run.len() >= SHORTEST_HEX);
    let lists = plan.split("Binary(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let mut values = Vec::from_iter(hex.chain(lists.filter(|list| list.len() >= SHORTEST_HEX)));
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.into_iter().fold(plan.to_owned(), |shown, value| shown.replace(value, "***"))
}
