//! Names, as they were written.

use std::fmt;

use limno_types::{Span, quote_always};

use crate::Expr;

/// One part of a name.
#[derive(Clone, Debug)]
pub struct Ident {
    pub value: String,
    pub span: Span,
    /// In backticks, a word such as `default` or `all` is a plain name.
    pub is_quoted: bool,
}

/// The name of a table, a view or a database.
#[derive(Clone, Debug)]
pub struct ObjectName(pub Vec<Ident>);

#[derive(Clone, Debug)]
pub struct TableName {
    pub name: ObjectName,
    pub version: Option<TableVersion>,
}

#[derive(Clone, Debug)]
pub enum TableVersion {
    Number(Expr),
    Time(Expr),
}

impl Ident {
    /// A name that nobody typed.
    pub fn new(value: impl Into<String>) -> Self {
        Self { value: value.into(), span: Span::NONE, is_quoted: true }
    }

    /// Names ignore case, and are compared in this form.
    pub fn lower(&self) -> String {
        self.value.to_lowercase()
    }

    pub fn is_keyword(&self, word: &str) -> bool {
        !self.is_quoted && self.value.eq_ignore_ascii_case(word)
    }
}

impl ObjectName {
    /// `` delta.`path` ``
    pub fn delta_path(path: &str, span: Span) -> Self {
        let format = Ident { span, is_quoted: false, ..Ident::new("delta") };
        Self::of_path(format, path)
    }

    /// `` format.`path` ``, where only a path can be meant.
    pub fn of_path(format: Ident, path: &str) -> Self {
        // One word could be taken for a table, in a database that has the format's name.
        let is_word = !path.is_empty() && path.chars().all(|c| c.is_alphanumeric() || c == '_');
        let path = if is_word { format!("./{path}") } else { path.to_owned() };
        let path = Ident { span: format.span, ..Ident::new(path) };
        Self(vec![format, path])
    }

    /// A function's name, as a call has it.
    pub fn of_call(name: &str) -> Self {
        Self(name.split('.').map(Ident::new).collect())
    }

    pub fn span(&self) -> Span {
        self.0.first().map_or(Span::NONE, |part| part.span)
    }
}

impl TableName {
    pub fn newest(name: ObjectName) -> Self {
        Self { name, version: None }
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&if self.is_quoted { quote_always(&self.value) } else { self.value.clone() })
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Ident::to_string)).join("."))
    }
}
