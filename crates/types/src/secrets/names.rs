//! Which names of settings, properties and options stand for secrets.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Secrecy {
    /// As an option it is a secret, but ordinary columns have such names too: `token`.
    Likely,
    Certain,
}

/// Ends of words, as in `PGPASSWORD`.
const PASSWORDS: [&str; 5] = ["password", "passwd", "passphrase", "secret", "credential"];
const TOKENS: [&str; 6] = ["authorization", "pass", "pwd", "sas", "sig", "signature"];
/// What makes a key a secret, where `primary_key` is none.
const KINDS_OF_KEY: [&str; 17] = [
    "access",
    "account",
    "api",
    "app",
    "auth",
    "aws",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "shared",
    "signing",
    "ssh",
    "storage",
    "subscription",
];
/// Last words of names that only say something about a secret: `credentials.provider`.
const ABOUT: [&str; 9] =
    ["column", "count", "enabled", "endpoint", "file", "length", "path", "provider", "type"];

pub(super) fn secrecy(name: &str) -> Option<Secrecy> {
    let words = words(name);
    if words.last().is_some_and(|last| ABOUT.contains(&last.as_str())) {
        return None;
    }
    // Kafka's clients keep `user:password` under this name.
    if words.ends_with(&["auth", "user", "info"].map(str::to_owned)) {
        return Some(Secrecy::Certain);
    }
    let each = words.iter().enumerate().filter_map(|(position, word)| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        let kind_of_key = match word.strip_suffix("key") {
            Some("") => words[..position].last().map(String::as_str),
            joined => joined,
        };
        let is_key = |kind: &str| KINDS_OF_KEY.iter().any(|end| kind.ends_with(end));
        if PASSWORDS.iter().any(|end| singular.ends_with(end)) {
            return Some(Secrecy::Certain);
        }
        (word.ends_with("token")
            || TOKENS.contains(&word.as_str())
            || kind_of_key.is_some_and(is_key))
        .then_some(Secrecy::Likely)
    });
    each.max()
}

/// A setting names no column, so any key in it is taken for a secret. Spark's `mapKeyDedupPolicy`
/// is only a rule about keys.
pub fn is_secret_setting(name: &str) -> bool {
    let words = words(name);
    let is_rule = words.last().is_some_and(|last| last.ends_with("policy"));
    secrecy(name).is_some() || !is_rule && words.iter().any(|word| word.ends_with("key"))
}

/// For a variable, where `account_key` or `token` may well stand for a column or its value.
pub fn is_certain_secret(name: &str) -> bool {
    secrecy(name).is_some_and(|secrecy| secrecy == Secrecy::Certain || name.starts_with("env:"))
}

/// In lower case. Words end at anything but a letter, and before a capital as in `accountKey`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_lower) = (String::new(), false);
    for c in name.chars() {
        if follows_lower && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        follows_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
