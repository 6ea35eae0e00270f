//! Writes names and strings so that they read back as themselves, here and in Spark.

use datafusion::sql::sqlparser::keywords::{
    Keyword, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_IDENTIFIER,
};
use datafusion::sql::sqlparser::tokenizer::Token;

/// Words that begin an expression of their own, beyond those that the parser reserves.
const EXPRESSION_WORDS: [&str; 24] = [
    "all",
    "and",
    "any",
    "array",
    "case",
    "cast",
    "ceil",
    "convert",
    "current_date",
    "current_time",
    "current_timestamp",
    "current_user",
    "extract",
    "false",
    "floor",
    "localtime",
    "localtimestamp",
    "not",
    "null",
    "or",
    "overlay",
    "session_user",
    "true",
    "user",
];

pub(crate) fn quote_always(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A name, in backticks if it needs them.
pub(crate) fn quote_name(name: &str) -> String {
    let keyword = match Token::make_keyword(name) {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    };
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED_FOR_COLUMN_ALIAS.contains(&keyword)
        && !RESERVED_FOR_IDENTIFIER.contains(&keyword)
        && !EXPRESSION_WORDS.contains(&name.to_ascii_lowercase().as_str());
    if is_plain { name.to_owned() } else { quote_always(name) }
}

pub(crate) fn quote_string(text: &str) -> String {
    let mut quoted = String::from('\'');
    for c in text.chars() {
        match c {
            '\'' | '\\' => quoted.extend(['\\', c]),
            // Unescaped, `${` would start a variable.
            '{' if quoted.ends_with('$') => quoted.push_str("\\{"),
            _ if c.is_control() => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}
