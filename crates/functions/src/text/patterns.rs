//! The functions that match a regular expression.

use arrow::datatypes::DataType::Int32;
use fancy_regex::{Captures, Regex};
use limno_index::java_regex::{compile, gave_up};
use limno_types::{Error, Result, class, quote_string};

use super::characters::units_in;
use crate::call::{Function, TEXT, function};
use crate::row::Row;

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "rlike|regexp|regexp_like",
        "str, regexp",
        "Whether a part of the string matches a regular expression, written as in Java. \
         Also written `str RLIKE regexp`.",
        |call| {
            call.taking(&[TEXT])?.try_rows(|row| {
                row.compiled(1, compile)?.is_match(row.text(0)).map(Some).map_err(gave_up)
            })
        },
    ),
    function(
        "regexp_extract",
        "str, regexp, [idx = 1]",
        "Group `idx` of the first match, or an empty string. Group 0 is the whole match.",
        |call| {
            call.or(2, 1)
                .taking(&[TEXT, TEXT, Int32])?
                .try_rows(|row| Ok(Some(extract(row, 1)?.pop().unwrap_or_default())))
        },
    ),
    function(
        "regexp_extract_all",
        "str, regexp, [idx = 1]",
        "An array with group `idx` of each match.",
        |call| {
            call.or(2, 1)
                .taking(&[TEXT, TEXT, Int32])?
                .try_rows(|row| extract(row, usize::MAX).map(Some))
        },
    ),
    function("regexp_count", "str, regexp", "The number of matches.", |call| {
        call.taking(&[TEXT])?.try_rows(|row| {
            let regex = row.compiled(1, compile)?;
            matches(&regex, row.text(0))
                .map(|found| found.map(|_| 1))
                .sum::<Result<i32>>()
                .map(Some)
        })
    }),
    function(
        "regexp_substr",
        "str, regexp",
        "The first match, or NULL if it is empty or there is none.",
        |call| {
            call.or(2, 0)
                .taking(&[TEXT, TEXT, Int32])?
                .try_rows(|row| Ok(extract(row, 1)?.pop().filter(|found| !found.is_empty())))
        },
    ),
    function(
        "regexp_instr",
        "str, regexp, [idx = 0]",
        "Where the first match starts, from 1, or else 0. As in Spark, `idx` changes nothing.",
        |call| {
            call.taking(&[TEXT, TEXT, Int32])?.try_rows(|row| {
                let found = row.compiled(1, compile)?.find(row.text(0)).map_err(gave_up)?;
                Ok(Some(
                    found.map_or(0, |found| units_in(&row.text(0)[..found.start()]) as i32 + 1),
                ))
            })
        },
    ),
    function(
        "regexp_replace",
        "str, regexp, rep, [position = 1]",
        "Replaces each match from `position` on by `rep`, in which `$1` and `${name}` stand for groups.",
        |call| call.or(3, 1).taking(&[TEXT, TEXT, TEXT, Int32])?.try_rows(replace),
    ),
    function(
        "split",
        "str, regex, [limit = -1]",
        "An array of the parts between matches. With a positive `limit`, the last of that many has the rest.",
        |call| {
            call.or(2, -1).taking(&[TEXT, TEXT, Int32])?.try_rows(|row| {
                split(row.text(0), &*row.compiled(1, compile)?, row.int(2)).map(Some)
            })
        },
    ),
];

/// As in Java, an empty match may directly follow another match.
fn matches<'t>(
    regex: &Regex,
    text: &'t str,
) -> impl Iterator<Item = Result<(usize, usize, Captures<'t>)>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let found = regex.captures_from_pos(text, next.take()?).map_err(gave_up).transpose()?;
        Some(found.map(|groups| {
            let (start, end) = groups.get(0).map_or((0, 0), |whole| (whole.start(), whole.end()));
            next = if start < end {
                Some(end)
            } else {
                text[end..].chars().next().map(|c| end + c.len_utf8())
            };
            (start, end, groups)
        }))
    })
}

fn group<'t>(groups: &Captures<'t>, number: i64) -> Result<&'t str> {
    let number =
        usize::try_from(number).ok().filter(|&number| number < groups.len()).ok_or_else(|| {
            Error::of(
                class::INVALID_PARAMETER_VALUE,
                format!(
                    "the pattern has no group {number}: its groups are 0 to {}",
                    groups.len() - 1
                ),
            )
        })?;
    Ok(groups.get(number).map_or("", |found| found.as_str()))
}

fn extract(row: &Row, most: usize) -> Result<Vec<String>> {
    let regex = row.compiled(1, compile)?;
    matches(&regex, row.text(0))
        .take(most)
        .map(|found| Ok(group(&found?.2, row.int(2))?.to_owned()))
        .collect()
}

fn replace(row: &Row) -> Result<Option<String>> {
    let (text, regex) = (row.text(0), row.compiled(1, compile)?);
    let skipped = usize::try_from(row.int(3) - 1).map_err(|_| {
        Error::of(class::DATATYPE_MISMATCH, "regexp_replace counts positions from 1")
    })?;
    // Java counts units of UTF-16, and takes the text to begin at the position.
    let mut units = 0;
    let start = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > skipped
    });
    let Some(start) = start.map(|(at, _)| at).or((skipped == 0).then_some(0)) else {
        return Ok(Some(text.to_owned()));
    };
    let (kept, text) = text.split_at(start);
    let (mut replaced, mut copied) = (kept.to_owned(), 0);
    for found in matches(&regex, text) {
        let (start, end, groups) = found?;
        replaced.push_str(&text[copied..start]);
        expand(row.text(2), &regex, &groups, &mut replaced).ok_or_else(|| {
            let replacement = quote_string(row.text(2));
            Error::of(
                class::INVALID_REGEXP_REPLACE,
                format!("{replacement} is not a valid replacement. Name only the pattern's groups, and put a backslash before a plain $ or \\"),
            )
        })?;
        copied = end;
    }
    Ok(Some(replaced + &text[copied..]))
}

/// In a replacement, `$1` and `${name}` are groups, and a backslash makes the next character plain.
fn expand(replacement: &str, regex: &Regex, groups: &Captures, out: &mut String) -> Option<()> {
    let mut letters = replacement.chars();
    while let Some(c) = letters.next() {
        match c {
            '\\' => out.push(letters.next()?),
            '$' if let Some(braced) = letters.as_str().strip_prefix('{') => {
                let (name, rest) = braced.split_once('}')?;
                let number = regex.capture_names().position(|known| known == Some(name))?;
                out.push_str(group(groups, number as i64).ok()?);
                letters = rest.chars();
            }
            '$' => {
                let mut number = letters.next()?.to_digit(10)?;
                while let Some(digit) = letters.clone().next().and_then(|c| c.to_digit(10))
                    && ((number * 10 + digit) as usize) < groups.len()
                {
                    (number, _) = (number * 10 + digit, letters.next());
                }
                out.push_str(group(groups, number.into()).ok()?);
            }
            _ => out.push(c),
        }
    }
    Some(())
}

/// With a positive `limit`, the last of that many parts has the rest of the text.
pub(crate) fn split(text: &str, regex: &Regex, limit: i64) -> Result<Vec<String>> {
    let by_character = regex.as_str().is_empty();
    let (mut parts, mut copied) = (Vec::new(), 0);
    for found in matches(regex, text) {
        let (start, end, _) = found?;
        if parts.len() as i64 + 1 == limit || (by_character && start == text.len()) {
            break;
        }
        if end > 0 {
            parts.push(text[copied..start].to_owned());
            copied = end;
        }
    }
    parts.push(text[copied..].to_owned());
    Ok(parts)
}
