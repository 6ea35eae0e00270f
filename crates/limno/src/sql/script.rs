//! Splits a script into statements. Tokens take far more memory than text, so it goes by stretches.

use std::sync::Arc;

use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::dialect::SparkDialect;
use super::tokens::normalize;
use crate::error::{Error, Result};

const USUAL_STRETCH_BYTES: usize = 1 << 20;
const LONGEST_STATEMENT_BYTES: usize = 16 << 20;

type Tokens = Vec<TokenWithSpan>;

/// Where a stretch starts in the script.
#[derive(Clone, Copy)]
struct Start {
    offset: usize,
    place: Location,
}

/// The tokens of each statement. Text that cannot be split ends the list with an error.
pub(super) fn statements(script: Arc<str>) -> impl Iterator<Item = Result<Tokens>> + Send {
    let mut next = Some(Start { offset: 0, place: Location::new(1, 1) });
    let stretches = std::iter::from_fn(move || {
        let found;
        (found, next) = whole_statements(&script, next?);
        Some(found)
    });
    stretches.flatten()
}

fn whole_statements(script: &str, start: Start) -> (Vec<Result<Tokens>>, Option<Start>) {
    let rest = &script[start.offset..];
    for bytes in [USUAL_STRETCH_BYTES, LONGEST_STATEMENT_BYTES + 1] {
        let (text, mut tokens) = (&rest[..rest.floor_char_boundary(bytes)], Vec::new());
        let dialect = SparkDialect::default();
        let mut tokenizer = Tokenizer::new(&dialect, text).with_unescape(false);
        let failure = tokenizer.tokenize_with_location_into_buf(&mut tokens).err();
        let last_end = tokens.iter().rposition(|own| own.token == Token::SemiColon);
        if text.len() == rest.len() {
            let Some(mut failure) = failure else { return (split(&mut tokens, start), None) };
            failure.location = start.shift(failure.location);
            let mut found = split(&mut tokens[..last_end.unwrap_or(0)], start);
            found.push(Err(ParserError::from(failure).into()));
            return (found, None);
        }
        if let Some(last) = last_end {
            let end = tokens[last].span.end;
            let next =
                Start { offset: start.offset + offset_of(end, text), place: start.shift(end) };
            return (split(&mut tokens[..last], start), Some(next));
        }
    }
    let too_long = Error::statement(
        "the statement is longer than 16 MiB, or a quote in it is never closed. Split it, or read \
         its values from a file",
    );
    (vec![Err(too_long.at(Span::new(start.place, start.place)))], None)
}

fn split(tokens: &mut [TokenWithSpan], start: Start) -> Vec<Result<Tokens>> {
    for TokenWithSpan { span, .. } in &mut *tokens {
        *span = Span::new(start.shift(span.start), start.shift(span.end));
    }
    let pieces = tokens.split(|own| own.token == Token::SemiColon);
    pieces.map(normalize).filter(|tokens| !tokens.is_empty()).map(Ok).collect()
}

fn offset_of(place: Location, text: &str) -> usize {
    let line: usize = text.split_inclusive('\n').take(place.line as usize - 1).map(str::len).sum();
    line + text[line..].chars().take(place.column as usize - 1).map(char::len_utf8).sum::<usize>()
}

impl Start {
    /// From a place in the stretch to one in the script.
    fn shift(self, Location { line, column }: Location) -> Location {
        match line {
            0 => Location::empty(),
            1 => Location::new(self.place.line, self.place.column + column - 1),
            _ => Location::new(self.place.line + line - 1, column),
        }
    }
}
