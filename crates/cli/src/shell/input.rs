//! Tells SQL from the shell's own commands, since pasted text may hold both.

use crate::script::is_complete;

pub enum Entry<'a> {
    Sql(&'a str),
    /// A name with its dot, and the rest of the line.
    Command(&'a str, &'a str),
    Quit,
}

/// A command has a line to itself, between statements.
pub fn entries(typed: &str) -> Vec<Entry<'_>> {
    let (mut all, mut sql) = (Vec::new(), 0..0);
    for line in typed.split_inclusive('\n') {
        match command(line).filter(|_| is_complete(&typed[sql.clone()])) {
            Some(command) => {
                all.extend([Entry::Sql(&typed[sql.clone()]), command]);
                sql = sql.end + line.len()..sql.end + line.len();
            }
            None => sql.end += line.len(),
        }
    }
    all.push(Entry::Sql(&typed[sql]));
    all.retain(|entry| !matches!(entry, Entry::Sql(text) if text.trim().is_empty()));
    all
}

/// Whether Enter runs the text. If not, it starts another line.
pub fn is_ready(typed: &str) -> bool {
    !matches!(entries(typed).last(), Some(Entry::Sql(sql)) if !is_complete(sql))
}

fn command(line: &str) -> Option<Entry<'_>> {
    let line = line.trim().trim_end_matches(';').trim_end();
    if ["exit", "quit", ".exit", ".quit"].iter().any(|word| word.eq_ignore_ascii_case(line)) {
        return Some(Entry::Quit);
    }
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.starts_with('.').then(|| Entry::Command(name, argument.trim()))
}
