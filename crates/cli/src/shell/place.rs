//! Works out, from the words around the cursor, what kind of name belongs there.

use super::keywords::is_keyword;
use crate::tokens::{Kind, Token, is_one_name, tokens};

const BEFORE_TABLES: &str = "FROM JOIN INTO UPDATE TABLE USING OVERWRITE VIEW DESCRIBE DETAIL HISTORY OPTIMIZE VACUUM RESTORE";
const BEFORE_DATABASES: &str = "USE DATABASE";
pub const TABLE_FUNCTIONS: &str = "files history partitions";
pub const FILE_FORMATS: &str = "csv delta json orc parquet";

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Command,
    Format,
    Verb,
    Database,
    Table,
    Path,
    /// A column, a function or a keyword.
    Expression,
    Nothing,
}

pub struct Place<'a> {
    pub wanted: Wanted,
    /// Where the word that is being typed starts.
    pub start: usize,
    /// The name before the qualifier's own dot.
    pub catalog: Option<&'a str>,
    /// The name before its dot.
    pub qualifier: Option<&'a str>,
    /// Those that the statement names, on either side of the cursor.
    pub relations: Vec<Relation<'a>>,
}

pub struct Relation<'a> {
    pub sql: &'a str,
    /// Its alias, or else the last part of its name.
    pub known_as: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(line: &'a str, cursor: usize) -> Self {
        let mut before = tokens(&line[..cursor]);
        let typed = before.pop_if(|last| match last.kind {
            Kind::Word | Kind::Number => true,
            Kind::Comment => !last.is_closed || last.text.starts_with("--"),
            _ => !last.is_closed,
        });
        let mut start = typed.map_or(cursor, |typed| typed.start);
        let mut before = statement_at(before, cursor);
        let [qualifier, catalog] = [(); 2].map(|()| match before[..] {
            [.., name, dot] if name.is_name() && dot.text == "." => {
                before.truncate(before.len() - 2);
                Some(name.text)
            }
            _ => None,
        });
        let is_format =
            |name: &str| FILE_FORMATS.split(' ').any(|format| format.eq_ignore_ascii_case(name));
        let wanted = match typed.map(|typed| typed.kind) {
            Some(Kind::QuotedName) if qualifier.is_some_and(is_format) => Wanted::Path,
            Some(Kind::Text | Kind::Comment | Kind::Number) => Wanted::Nothing,
            _ => wanted_after(&before),
        };
        match wanted {
            Wanted::Path => start += "`".len(),
            Wanted::Command => start = before.first().map_or(start, |dot| dot.start),
            _ => {}
        }
        let relations = relations(line, &statement_at(tokens(line), cursor));
        Self { wanted, start, catalog, qualifier, relations }
    }
}

/// The tokens of one statement, without its spaces and comments.
fn statement_at(mut all: Vec<Token>, cursor: usize) -> Vec<Token> {
    let previous = all.iter().rposition(|token| token.text == ";" && token.start < cursor);
    all.drain(..previous.map_or(0, |end| end + 1));
    let statement = all.into_iter().take_while(|token| token.text != ";");
    statement.filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment)).collect()
}

fn wanted_after(before: &[Token]) -> Wanted {
    match before {
        [] => Wanted::Verb,
        [dot] if dot.text == "." => Wanted::Command,
        [dot, name] if dot.text == "." && name.is_any("format") => Wanted::Format,
        [dot, name] if dot.text == "." && name.is_any("tables") => Wanted::Database,
        [dot, name] if dot.text == "." && name.is_any("schema inspect") => Wanted::Table,
        [dot, ..] if dot.text == "." => Wanted::Nothing,
        [.., last] if last.is_any(BEFORE_DATABASES) => Wanted::Database,
        [.., what, last] if what.is_any("TABLES VIEWS") && last.is_any("IN FROM") => {
            Wanted::Database
        }
        _ if is_before_table(before) => Wanted::Table,
        _ => Wanted::Expression,
    }
}

fn is_before_table(before: &[Token]) -> bool {
    match before {
        [only] if only.is_any("DESC") => true,
        [.., function, open] if open.text == "(" => function.is_any(TABLE_FUNCTIONS),
        [show, .., last] if show.is_any("SHOW") => {
            last.is_any("IN FROM TABLE PARTITION PARTITIONS TBLPROPERTIES")
        }
        [.., condition, last] if condition.is_any("IF") => last.is_any("EXISTS"),
        [earlier @ .., comma] if comma.text == "," => {
            let clause = earlier.iter().rfind(|token| {
                token.text == "(" || (is_keyword(token.text) && !token.is_any("AS"))
            });
            clause.is_some_and(|clause| clause.is_any("FROM"))
        }
        [.., last] => last.is_any(BEFORE_TABLES),
        [] => false,
    }
}

fn relations<'a>(line: &'a str, statement: &[Token<'a>]) -> Vec<Relation<'a>> {
    let starts = (1..statement.len()).filter(|&at| {
        let (before, previous) = (&statement[..at], statement[at - 1]);
        previous.text != "(" && is_before_table(before)
    });
    starts.filter_map(|at| relation(line, &statement[at..])).collect()
}

/// The relation that some tokens start with.
fn relation<'a>(line: &'a str, tokens: &[Token<'a>]) -> Option<Relation<'a>> {
    let is_call = tokens.first()?.is_any(TABLE_FUNCTIONS)
        && tokens.get(1).is_some_and(|token| token.text == "(");
    let first = if is_call { 2 } else { 0 };
    let mut last = first;
    while tokens.get(last + 1).is_some_and(|dot| dot.text == ".") {
        last += 2;
    }
    let end = last + usize::from(is_call);
    let is_name = is_one_name(&line[tokens.get(first)?.start..tokens.get(last)?.end()]);
    let sql = &line[tokens[0].start..tokens.get(end)?.end()];
    let alias = tokens[end + 1..].iter().find(|token| !token.is_any("AS"));
    let alias = alias.filter(|alias| alias.is_name() && !is_keyword(alias.text));
    is_name.then(|| Relation { sql, known_as: alias.unwrap_or(&tokens[last]).text })
}
