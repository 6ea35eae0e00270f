//! The text of scripts: reading it, and telling its code from its strings and comments.

use limno::console::{self, Variables};
use limno_storage::{Text, read_whole};

use crate::args::Script;
use crate::failure::{Failure, report};
use crate::terminal::printable;

/// Reads and parses them all, so that a wrong path or a late mistake in a file costs nothing. The
/// mistake of a `-c` waits for its turn, by which a program can tell which one failed.
pub fn prepare(
    scripts: Vec<Script>,
    variables: &Variables,
) -> Result<Vec<Result<console::Script, Failure>>, Failure> {
    let texts = scripts.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
    // The session's own change only as each SET runs.
    let mut variables = variables.clone();
    let each = texts.into_iter().map(|(text, file)| {
        let is_file = file.is_some();
        let script = console::Script::read(&text, file, &mut variables);
        match script.and_then(|script| script.check().map(|()| script)) {
            Err(mistake) if is_file => Err(mistake.into()),
            checked => Ok(checked.map_err(Failure::from)),
        }
    });
    each.collect()
}

/// The text, and what errors call its file.
fn read(script: Script) -> Result<(String, Option<String>), Failure> {
    let path = match script {
        Script::Text(text) => return Ok((text, None)),
        Script::File(path) => path,
    };
    let is_stdin = path.as_os_str() == "-";
    let name = if is_stdin { "<stdin>".to_owned() } else { printable(&path.to_string_lossy()) };
    let read = match is_stdin {
        true => read_whole(std::io::stdin()),
        false => std::fs::File::open(&path).and_then(read_whole),
    };
    let bytes =
        read.map_err(|cause| Failure::Usage(format!("cannot read the script {name}: {cause}")))?;
    let text = Text::decode(&bytes, None)
        .ok()
        .filter(|text| !text.content.chars().take(2).any(|c| c == '\0'));
    let text = text.ok_or_else(|| {
        Failure::Statement(format!(
            "the script {name} is not text in a known encoding. Save it as UTF-8"
        ))
    })?;
    if let Some(encoding) = text.guess {
        report(format_args!(
            "warning: the script {name} is not UTF-8, and its encoding was guessed to be {encoding}. \
             To be sure, save it as UTF-8"
        ));
    }
    Ok((text.with_line_feeds(), Some(name)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Code,
    Quoted,
    Comment,
    /// A string, name or comment that the text ends inside.
    Unclosed,
}

/// Cuts a script into runs of code, quoted text and comments.
pub fn parts(mut rest: &str) -> impl Iterator<Item = (Part, &str)> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let (part, end) = match bytes {
            [] => return None,
            [b'-', b'-', ..] => (Part::Comment, Some(rest.find('\n').unwrap_or(rest.len()))),
            [b'/', b'*', ..] => (Part::Comment, comment_end(bytes)),
            [quote @ (b'\'' | b'"' | b'`'), ..] => (Part::Quoted, quoted_end(bytes, *quote)),
            _ => (
                Part::Code,
                Some(
                    bytes[1..]
                        .iter()
                        .position(|b| b"-/'\"`".contains(b))
                        .map_or(rest.len(), |n| n + 1),
                ),
            ),
        };
        let text;
        (text, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some((if end.is_some() { part } else { Part::Unclosed }, text))
    })
}

fn quoted_end(bytes: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    while *bytes.get(at)? != quote {
        at += if bytes[at] == b'\\' && quote != b'`' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn comment_end(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match bytes.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

/// Whether text typed at the shell ends a statement, or holds none.
pub fn is_complete(text: &str) -> bool {
    let last =
        parts(text).filter(|(part, text)| *part != Part::Comment && !text.trim().is_empty()).last();
    last.is_none_or(|(part, text)| part == Part::Code && text.trim_end().ends_with(';'))
}
