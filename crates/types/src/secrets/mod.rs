//! The one place that decides what is a secret, and hides it in text that is shown or recorded.
//!
//! A secret is known by where it stands: in a URL (`urls`), or after a name such as `password`
//! (`pairs` and `names`). Nothing here parses SQL, since the text may be a broken statement, a
//! message, JSON or a connection string.

mod known;
mod names;
mod pairs;
mod urls;

use std::ops::Range;

pub use self::known::Secrets;
pub use self::names::{is_certain_secret, is_secret_setting};
pub use self::pairs::takes_key;
pub use self::urls::signature_start;

/// What Spark shows for the value of such a property.
const REDACTED: &str = "*********(redacted)";
/// A shorter secret would match parts of a message's own words.
const SHORTEST_SOUGHT: usize = 4;

/// The text with a `*` for each character of a secret, so that lines and columns stay as they are.
pub fn without_secrets(text: &str) -> String {
    let (mut shown, mut copied) = (String::with_capacity(text.len()), 0);
    for secret in secrets_in(text) {
        let start = secret.start.max(copied);
        if start < secret.end {
            shown.push_str(&text[copied..start]);
            shown.extend(text[start..secret.end].chars().map(|c| if c == '\n' { c } else { '*' }));
            copied = secret.end;
        }
    }
    shown + &text[copied..]
}

/// A message without the secrets of a script, which it may quote with no name beside them.
pub fn without_secrets_of(script: &str, message: &str) -> String {
    let secrets = secrets_in(script).into_iter().map(|secret| &script[secret]);
    // A message has the value of a string, which is spelled otherwise where it has an escape.
    let parts = secrets.flat_map(|secret| secret.split(['\\', '\'', '"']));
    let parts = parts.filter(|part| part.len() >= SHORTEST_SOUGHT);
    parts.fold(message.to_owned(), |shown, part| starred(&shown, part))
}

fn starred(text: &str, secret: &str) -> String {
    text.replace(secret, &"*".repeat(secret.chars().count()))
}

/// The value of a property or an option, as it may be shown.
pub fn shown_value(name: &str, value: &str) -> String {
    match names::secrecy(name) {
        // Its name is the user's label, and its value a condition on columns.
        _ if name.starts_with("delta.constraints.") => value.to_owned(),
        Some(_) => REDACTED.to_owned(),
        None => without_secrets(value),
    }
}

/// The value of a setting, as it may be shown.
pub fn shown_setting(name: &str, value: &str) -> String {
    if names::is_secret_setting(name) { REDACTED.to_owned() } else { without_secrets(value) }
}

/// In order of their starts. They may overlap.
fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let mut secrets = urls::secrets_in(text);
    secrets.extend(pairs::secrets_in(text));
    secrets.sort_by_key(|secret| secret.start);
    secrets
}
