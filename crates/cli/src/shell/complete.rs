//! Tab completion in the shell: the candidates for the word at the cursor.

use std::path::Path;

use limno::console::{function_names, quote_name};
use rustyline::completion::Pair;

use super::catalog::Catalog;
use super::commands::{COMMANDS, format_names};
use super::keywords;
use super::place::{FILE_FORMATS, Place, Relation, TABLE_FUNCTIONS, Wanted};
use crate::terminal::printable;

/// Where the text to replace starts, and the choices for it.
pub fn complete(line: &str, cursor: usize, catalog: &Catalog) -> (usize, Vec<Pair>) {
    if let Some(typed) = line.get(..cursor).and_then(file_argument) {
        return (cursor - typed.len(), file_choices(typed));
    }
    let place = Place::of(line, cursor);
    let typed = &line[place.start..cursor];
    let start = typed.trim_start_matches('`').to_lowercase();
    // A name with a control character is not offered, since the editor would print it as it is.
    let matches = |choice: &String| {
        (place.wanted == Wanted::Path
            || choice.trim_start_matches('`').to_lowercase().starts_with(&start))
            && printable(choice) == *choice
    };
    let mut ranks = ranks(&place, typed, catalog).into_iter();
    let found = ranks.find_map(|mut rank| {
        rank.retain(matches);
        (!rank.is_empty()).then_some(rank)
    });
    let mut choices = found.unwrap_or_default();
    choices.sort_unstable();
    choices.dedup();
    // Of a path, only the last part is listed.
    let listed_from = if place.wanted == Wanted::Path { folder_of(typed).len() } else { 0 };
    let pair = |text: String| Pair { display: text[listed_from..].to_owned(), replacement: text };
    (place.start, choices.into_iter().map(pair).collect())
}

/// Lists of choices, likeliest first. The first that has a match is offered.
fn ranks(place: &Place, typed: &str, catalog: &Catalog) -> Vec<Vec<String>> {
    let names = |names: Vec<String>, end: &str| {
        Vec::from_iter(names.iter().map(|name| quote_name(name) + end))
    };
    let words = |words: &str, end: &str| {
        Vec::from_iter(words.split_whitespace().map(|word| [word, end].concat()))
    };
    let in_typed_case = |keywords: Vec<String>| match typed.contains(char::is_lowercase) {
        true => keywords.iter().map(|keyword| keyword.to_lowercase()).collect(),
        false => keywords,
    };
    let keywords = || in_typed_case(keywords::all().map(str::to_owned).collect());
    let columns = |relation: &Relation| names(catalog.columns(relation.sql), "");
    match (place.wanted, place.qualifier) {
        (Wanted::Nothing, _) => Vec::new(),
        (Wanted::Command, _) => vec![COMMANDS.map(|(name, ..)| name.to_owned()).into()],
        (Wanted::Format, _) => vec![format_names()],
        (Wanted::Verb, _) => vec![in_typed_case(words(keywords::VERBS, ""))],
        (Wanted::Path, _) => vec![paths(typed)],
        (Wanted::Database, None) => {
            vec![names(catalog.databases(None), ""), names(catalog.catalogs(), "")]
        }
        (Wanted::Database, within) => vec![names(catalog.databases(within), "")],
        (Wanted::Table, Some(database)) if let Some(within) = place.catalog => {
            vec![names(catalog.tables(Some(&format!("{within}.{database}"))), "")]
        }
        // It is a database or a catalog.
        (Wanted::Table, Some(first)) => {
            let current = catalog.databases(None);
            let is_database =
                current.iter().any(|name| quote_name(name).eq_ignore_ascii_case(first));
            match catalog.databases(Some(first)) {
                within if within.is_empty() || is_database => {
                    vec![names(catalog.tables(Some(first)), "")]
                }
                within => vec![names(within, ".")],
            }
        }
        (Wanted::Table, None) => vec![
            [names(catalog.tables(None), ""), names(catalog.databases(None), ".")].concat(),
            [words(FILE_FORMATS, ".`"), words(TABLE_FUNCTIONS, "(")].concat(),
            names(catalog.catalogs(), "."),
            keywords(),
        ],
        (Wanted::Expression, Some(qualifier)) => {
            let named = place
                .relations
                .iter()
                .filter(|relation| relation.known_as.eq_ignore_ascii_case(qualifier));
            vec![named.flat_map(columns).collect()]
        }
        (Wanted::Expression, None) => {
            let calls = function_names().into_iter().map(|name| name + "(");
            vec![place.relations.iter().flat_map(columns).collect(), keywords(), calls.collect()]
        }
    }
}

/// What has been typed after a command that takes a file.
fn file_argument(before: &str) -> Option<&str> {
    let (command, argument) = before.rsplit('\n').next()?.trim_start().split_once(' ')?;
    [".read", ".output"].contains(&command).then(|| argument.trim_start())
}

fn file_choices(typed: &str) -> Vec<Pair> {
    // There a path is not in backticks.
    let plain = |path: &String| path.strip_suffix('`').unwrap_or(path).replace("``", "`");
    let mut files = Vec::from_iter(paths(typed).iter().map(plain));
    files.retain(|file| printable(file) == *file);
    files.sort_unstable();
    let name = |file: &str| file.get(folder_of(typed).len()..).unwrap_or_default().to_owned();
    files.into_iter().map(|file| Pair { display: name(&file), replacement: file }).collect()
}

fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// A file or a Delta table ends the name, and any other folder may lead further.
fn paths(typed: &str) -> Vec<String> {
    let folder = folder_of(typed);
    let start = &typed[folder.len()..];
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let choices = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_hidden = start.is_empty() && name.starts_with(['.', '_']);
        (name.starts_with(start) && !is_hidden).then(|| {
            let leads_on = entry.path().is_dir() && !entry.path().join("_delta_log").is_dir();
            [folder, &name.replace('`', "``"), if leads_on { "/" } else { "`" }].concat()
        })
    });
    choices.collect()
}
