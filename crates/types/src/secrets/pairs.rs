//! The values that follow the names of secrets: `SET a.key = x`, `'password' = 'x'`,
//! `OPTIONS (token 'x')`, `"secret": "x"` and `user=u;password=x`.

use std::ops::Range;

use super::names::{Secrecy, is_secret_setting, secrecy};

pub(super) const KEYED_FUNCTIONS: [&str; 3] = ["aes_encrypt", "aes_decrypt", "try_aes_decrypt"];
const QUOTES: [char; 3] = ['\'', '"', '`'];
/// After these, a name is a column's.
const BEFORE_COLUMNS: [&str; 10] =
    ["AND", "BY", "HAVING", "NOT", "ON", "OR", "PARTITION", "SELECT", "WHEN", "WHERE"];

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

/// The length of a secret, and all the text that follows it.
type Value<'a> = (usize, &'a str);

pub(super) fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let (mut secrets, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(is_in_name) {
        let (before, from_name) = (&text[..text.len() - rest.len() + start], &rest[start..]);
        let name;
        (name, rest) = split_at(from_name, |c| !is_in_name(c));
        let value = match name {
            _ if name.eq_ignore_ascii_case("SET") && starts_statement(before) => setting(rest),
            "Bearer" => rest.strip_prefix(' ').map(bare),
            "key" if before.ends_with(['?', '&']) => rest.strip_prefix('=').map(bare),
            "thin" | "oci" if before.ends_with("jdbc:oracle:") => oracle_password(rest),
            _ if let Some(password) = mysql_password(rest) => Some(password),
            _ if name.eq_ignore_ascii_case("IDENTIFIED") => {
                rest.trim_start().get("BY".len()..).and_then(|value| quoted(value.trim_start()))
            }
            _ if takes_key(name) => second_argument(rest),
            _ => compared_value(name, rest).or_else(|| named_value(before, name, rest)),
        };
        if let Some((length, after)) = value {
            let end = text.len() - after.len();
            secrets.push(end - length..end);
            rest = after;
        }
    }
    secrets
}

/// Whether a function's second argument is an encryption key.
pub fn takes_key(function: &str) -> bool {
    KEYED_FUNCTIONS.iter().any(|name| name.eq_ignore_ascii_case(function))
}

/// The first string after the first argument, as in `(text, unhex('00ff'))`.
fn second_argument(after_name: &str) -> Option<Value<'_>> {
    let mut rest = after_name.trim_start().strip_prefix('(')?;
    let (mut depth, mut is_second) = (0_usize, false);
    // A longer call is not followed, so that nested ones are not each read to the end.
    for _ in 0..100 {
        rest = split_at(rest, |c| "(),;'\"".contains(c)).1;
        let mut chars = rest.chars();
        match chars.next()? {
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            ',' => is_second |= depth == 0,
            ';' => return None,
            _ if is_second => return quoted(rest),
            _ => chars = quoted(rest)?.1.get(1..)?.chars(),
        }
        rest = chars.as_str();
    }
    None
}

fn split_at(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// Not so the SET of an UPDATE. A comment or a command of the shell may come before.
fn starts_statement(before: &str) -> bool {
    let code = before.trim_end();
    let last_line = || code.rsplit('\n').next().unwrap_or_default();
    code.is_empty()
        || code.ends_with([';', '/'])
        || before[code.len()..].contains('\n')
            && (last_line().contains("--") || last_line().starts_with('.'))
}

fn setting(after_set: &str) -> Option<Value<'_>> {
    let text = after_set.trim_start();
    let (key, _) = split_at(text, |c| c.is_whitespace() || "=;".contains(c));
    // A colon may have been typed for `=`, or it may follow a prefix such as `hivevar`.
    let mut before_colons = key.match_indices(':').map(|(end, _)| &key[..end]);
    let key = before_colons.find(|name| is_secret_setting(name)).unwrap_or(key);
    let value =
        text[key.len()..].trim_start_matches(|c: char| c.is_whitespace() || "=:".contains(c));
    is_secret_setting(key).then(|| {
        quoted(value).unwrap_or_else(|| {
            let (secret, after) = split_at(value, |c| c == ';' || c == '\n');
            (secret.len(), after)
        })
    })
}

fn named_value<'a>(before: &str, name: &str, after_name: &'a str) -> Option<Value<'a>> {
    let closed = after_name.trim_start_matches('\\').strip_prefix(QUOTES);
    let spaced = closed.unwrap_or(after_name);
    let rest = spaced.trim_start();
    let (is_assigned, value) = match rest.strip_prefix("=>").or(rest.strip_prefix('=')) {
        Some(value) => (true, value.trim_start()),
        None => (false, rest.strip_prefix(':').map_or(rest, str::trim_start)),
    };
    let inside = opening_quote(value).map(|(_, inside)| inside);
    if !is_assigned && (inside.is_none() || value.len() == spaced.len()) {
        return None;
    }
    let (secrecy, is_column) = (secrecy(name)?, is_before_column(before));
    match inside {
        // The quote ends a string such as 'token='.
        Some(inside) if closed.is_none() && inside.starts_with([' ', ')', ',']) => None,
        Some(_) if is_column && secrecy == Secrecy::Likely => None,
        Some(_) => quoted(value),
        // After a slash it is a partition's folder.
        None if is_column || before.ends_with('/') => None,
        None if before.ends_with(';') || value.starts_with('{') => {
            Some(in_connection_string(value))
        }
        None => {
            let (length, after) = bare(value);
            Some((if is_plain_sql(&value[..length]) { 0 } else { length }, after))
        }
    }
}

/// From `password <> 'x'` and `password IN ('x', 'y')`. A list is one secret.
fn compared_value<'a>(name: &str, after_name: &'a str) -> Option<Value<'a>> {
    let past = |text: &'a str, word: &str| {
        let (start, rest) = text.trim_start().split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then(|| rest.trim_start())
    };
    let rest = after_name.trim_start_matches('`');
    let list = past(past(rest, "NOT").unwrap_or(rest), "IN").and_then(|rest| past(rest, "("));
    let value = list.or_else(|| ["!=", "<>", "<=>", "=="].iter().find_map(|it| past(rest, it)))?;
    if secrecy(name)? != Secrecy::Certain || value.starts_with('`') {
        return None;
    }
    let (length, mut after) = quoted(value)?;
    let from_start = length + after.len();
    while let Some((_, further)) = list.and_then(|_| quoted(past(after.get(1..)?, ",")?)) {
        after = further;
    }
    Some((from_start - after.len(), after))
}

fn is_before_column(before: &str) -> bool {
    let code = before.trim_end_matches(|c: char| c.is_whitespace() || "(`".contains(c));
    let word = &code[code.trim_end_matches(is_in_name).len()..];
    BEFORE_COLUMNS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// A keyword, a marker or a pattern.
fn is_plain_sql(value: &str) -> bool {
    ["NULL", "TRUE", "FALSE"].iter().any(|word| word.eq_ignore_ascii_case(value))
        || value.starts_with(['(', '['])
        || !value.contains(char::is_alphanumeric)
}

/// The quote, which inside another string has backslashes before it, and the text after it.
fn opening_quote(value: &str) -> Option<(&str, &str)> {
    let value = value.strip_prefix(['r', 'R']).unwrap_or(value);
    let inside = value.trim_start_matches('\\').strip_prefix(QUOTES)?;
    Some((&value[..value.len() - inside.len()], inside))
}

/// A string that is never closed runs to the end of the text.
fn quoted(value: &str) -> Option<Value<'_>> {
    let (quote, inside) = opening_quote(value)?;
    let (quote, mut end) = (quote.as_bytes(), 0);
    while let Some(rest) = inside.as_bytes().get(end..).filter(|rest| !rest.is_empty()) {
        end += match rest.strip_prefix(quote) {
            Some(after) if after.starts_with(quote) => 2 * quote.len(),
            Some(_) => break,
            None => 1 + usize::from(rest[0] == b'\\'),
        };
    }
    let end = end.min(inside.len());
    Some((end, inside.get(end..)?))
}

fn bare(value: &str) -> Value<'_> {
    let (secret, _) = split_at(value, |c| c.is_whitespace() || ";&'\"`".contains(c));
    let length = secret.trim_end_matches([',', ')', '\\']).len();
    (length, &value[length..])
}

/// There a value may have spaces, and in braces also semicolons.
fn in_connection_string(value: &str) -> Value<'_> {
    let end = if value.starts_with('{') { '}' } else { ';' };
    let (secret, _) = split_at(value, |c| c == end || c == '\n' || QUOTES.contains(&c));
    let length = secret.trim_end_matches('\\').len();
    (length, &value[length..])
}

/// From `:user/password@host`.
fn oracle_password(address: &str) -> Option<Value<'_>> {
    let login = address.strip_prefix(':')?.trim_start_matches(is_in_name).strip_prefix('/')?;
    let (secret, after) = split_at(login, |c| c == '@' || c.is_whitespace());
    Some((secret.len(), after))
}

/// From the `:password@tcp(host)` that follows a user's name.
fn mysql_password(after_user: &str) -> Option<Value<'_>> {
    let login = after_user.strip_prefix(':')?;
    let (secret, after) = split_at(login, |c| c == '@' || c == ':' || c.is_whitespace());
    (after.starts_with("@tcp(") || after.starts_with("@unix(")).then_some((secret.len(), after))
}
