//! What `${name}` stands for. As in Spark, variables and settings share one set of names.

use std::collections::{BTreeSet, HashMap};

use limno_exec::settings::{Settings, TIME_ZONE, local_time_zone};
use limno_hive::metastore::user;
use limno_sql::{Effect, Parameter, Parameters, bare_name};
use limno_types::limits::LONGEST_STATEMENT_BYTES;
use limno_types::{is_certain_secret, is_secret_setting};

use crate::Statement;

/// Either of these turns all replacing off, when it is set to false.
const SWITCHES: [&str; 2] = ["spark.sql.variable.substitute", "hive.variable.substitute"];
/// How many references one may lead to, in its name and in the values.
const MOST_REFERENCES: usize = 200;

#[derive(Clone)]
pub struct Variables {
    /// By SET. These hide the given ones, which hide the defaults of a notebook's widgets.
    set: HashMap<String, Option<String>>,
    given: HashMap<String, String>,
    widgets: HashMap<String, String>,
    /// The values that have been used under the name of a secret.
    pub(super) secrets: BTreeSet<String>,
    /// Those of them whose name leaves no doubt.
    pub(super) passwords: BTreeSet<String>,
    how_to_define: fn(&str) -> String,
}

pub(super) enum Unfilled {
    /// An error, since `day = '${day}'` would otherwise match nothing without a word.
    Undefined(String),
    Endless,
    TooLong,
}

/// The length of a reference, and its value. `None` if the text only looks like one.
type Found = Result<Option<(usize, String)>, Unfilled>;

impl Variables {
    /// `settings` are those that the session starts with. `how_to_define` gives the remedy for a
    /// variable that is missing.
    pub fn new(
        given: &[(String, String)],
        settings: &[(String, String)],
        how_to_define: fn(&str) -> String,
    ) -> Self {
        let bare = |(name, value): &(String, String)| (bare_name(name).to_owned(), value.clone());
        Self {
            set: settings.iter().map(bare).map(|(name, value)| (name, Some(value))).collect(),
            given: given.iter().map(bare).collect(),
            widgets: HashMap::new(),
            secrets: BTreeSet::new(),
            passwords: BTreeSet::new(),
            how_to_define,
        }
    }

    /// Takes in what a statement that has run did to the variables, for the scripts to come.
    pub fn follow(&mut self, statement: &Statement) {
        if let Some(effect) = &statement.effect {
            self.apply(effect);
            // It may have copied a secret to a name that does not tell.
            self.secrets.extend(statement.source.secrets.iter().cloned());
            self.passwords.extend(statement.source.passwords.iter().cloned());
        }
    }

    pub(super) fn apply(&mut self, effect: &Effect) {
        match effect.clone() {
            Effect::Set { name, value } => _ = self.set.insert(name, Some(value)),
            Effect::Compute(name) => _ = self.set.insert(name, None),
            Effect::SetLocalZone => _ = self.set.insert(TIME_ZONE.into(), local_time_zone().ok()),
            Effect::Reset(Some(name)) => _ = self.set.remove(&name),
            Effect::Reset(None) => self.set.clear(),
            Effect::CreateWidget { name, default } => {
                _ = self.widgets.entry(name).or_insert(default)
            }
            Effect::RemoveWidget(name) => _ = self.widgets.remove(&name),
        }
    }

    /// A notebook's inputs, as the values of its `:name` markers.
    pub(super) fn inputs(&mut self) -> Parameters {
        let each = self.widgets.iter().chain(&self.given);
        let secrets = each.clone().filter(|(name, _)| is_secret(name));
        self.secrets.extend(secrets.clone().map(|(_, value)| value.clone()));
        let passwords = secrets.filter(|(name, _)| is_certain_secret(name));
        self.passwords.extend(passwords.map(|(_, value)| value.clone()));
        Parameters::Named(
            each.map(|(name, value)| (name.clone(), Parameter::String(value.clone()))).collect(),
        )
    }

    pub(super) fn remedy(&self, name: &str) -> String {
        match name.strip_prefix("env:") {
            Some(name) => format!("Put {name} in the environment"),
            None if self.set.contains_key(bare_name(name)) => {
                "EXECUTE IMMEDIATE sets it too late, since a script is parsed before it runs. \
                 Use DECLARE and SET VAR"
                    .to_owned()
            }
            None => (self.how_to_define)(bare_name(name)),
        }
    }

    /// Reads the reference that `text` starts with. A notebook may also write an input as `$name`.
    pub(super) fn reference(&mut self, text: &str, is_notebook: bool) -> Found {
        let is_off =
            |key: &&str| self.defined(key).is_some_and(|on| on.eq_ignore_ascii_case("false"));
        if SWITCHES.iter().any(is_off) {
            return Ok(None);
        }
        let word = leading(text.strip_prefix('$').unwrap_or_default(), "_");
        if is_notebook && (self.widgets.contains_key(word) || self.given.contains_key(word)) {
            return Ok(self.value(word).map(|value| ("$".len() + word.len(), value)));
        }
        self.braced(text, &mut { MOST_REFERENCES })
    }

    /// As in Hive, a name may itself have references: `${path_${region}}`.
    fn braced(&mut self, text: &str, budget: &mut usize) -> Found {
        let Some(mut rest) = text.strip_prefix("${") else { return Ok(None) };
        *budget = budget.checked_sub(1).ok_or(Unfilled::Endless)?;
        let mut name = String::new();
        loop {
            let part = leading(rest, "_.:-");
            name += part;
            rest = rest.get(part.len()..).unwrap_or_default();
            let Some((length, inner)) = self.braced(rest, budget)? else { break };
            name += &inner;
            rest = rest.get(length..).unwrap_or_default();
        }
        let Some(after) = rest.strip_prefix('}').filter(|_| !name.is_empty()) else {
            return Ok(None);
        };
        let value = self.value(&name).ok_or(Unfilled::Undefined(name))?;
        Ok(Some((text.len() - after.len(), self.expanded(&value, budget)?)))
    }

    /// A value with its own references filled in. One to no variable stays, since a value may be a
    /// pattern that needs those characters.
    fn expanded(&mut self, value: &str, budget: &mut usize) -> Result<String, Unfilled> {
        let (mut filled, mut rest) = (String::new(), value);
        while let Some((before, reference)) = rest.find("${").map(|at| rest.split_at(at)) {
            let (length, inner) = match self.braced(reference, budget) {
                Ok(None) | Err(Unfilled::Undefined(_)) => ("$".len(), "$".to_owned()),
                Ok(Some(found)) => found,
                Err(other) => return Err(other),
            };
            filled.extend([before, &inner]);
            if filled.len() > LONGEST_STATEMENT_BYTES {
                return Err(Unfilled::TooLong);
            }
            rest = reference.get(length..).unwrap_or_default();
        }
        Ok(filled + rest)
    }

    fn value(&mut self, name: &str) -> Option<String> {
        let name = bare_name(name);
        let value = match self.defined(name) {
            None if !self.set.contains_key(name) => built_in(name),
            defined => defined.cloned(),
        }?;
        if is_secret(name) {
            self.secrets.insert(value.clone());
            self.passwords.extend(is_certain_secret(name).then(|| value.clone()));
        }
        Some(value)
    }

    fn defined(&self, name: &str) -> Option<&String> {
        match self.set.get(name) {
            Some(value) => value.as_ref(),
            None => self.given.get(name).or(self.widgets.get(name)),
        }
    }
}

/// The letters and digits that text starts with, and any of some other characters.
fn leading<'a>(text: &'a str, others: &str) -> &'a str {
    text.split(|c: char| !c.is_alphanumeric() && !others.contains(c)).next().unwrap_or_default()
}

fn built_in(name: &str) -> Option<String> {
    let text = |path: std::path::PathBuf| path.into_os_string().into_string().ok();
    match name.split_once(':') {
        Some(("env", name)) => std::env::var(name).ok(),
        Some(("system", "user.name")) => Some(user()),
        Some(("system", "user.home")) => std::env::home_dir().and_then(text),
        Some(("system", "user.dir")) => std::env::current_dir().ok().and_then(text),
        Some(("system", "java.io.tmpdir")) => text(std::env::temp_dir()),
        _ => {
            let mut defaults = Settings::default().all().into_iter();
            defaults.find(|(key, _)| *key == name).map(|(_, value)| value)
        }
    }
}

/// By the rule for the key of a SET. The shell's `PWD` is a folder, and no password.
fn is_secret(name: &str) -> bool {
    !["env:PWD", "env:OLDPWD"].contains(&name) && is_secret_setting(name)
}
