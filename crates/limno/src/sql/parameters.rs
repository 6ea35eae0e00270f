//! Binds values to the markers `?` and `:name`.
//!
//! A value becomes finished tokens, so nothing in it is ever read as SQL.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::quote_string;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub enum Parameter {
    Null,
    Boolean(bool),
    Integer(i128),
    String(String),
    Binary(Vec<u8>),
    Double(f64),
    /// The unscaled value, and the number of its digits that follow the point.
    Decimal(i128, u8),
    /// These three are in ISO 8601.
    Date(String),
    Timestamp(String),
    TimestampNtz(String),
    Interval {
        micros: i64,
    },
    Array(Vec<Parameter>),
}

#[derive(Clone, Debug)]
pub enum Parameters {
    Positional(Vec<Parameter>),
    Named(HashMap<String, Parameter>),
}

/// A marker's place, and its value as SQL for the statements that store their text.
pub(super) type Binding = (Span, String);

/// Hands out the values for one script.
pub(super) struct Binder<'a> {
    parameters: &'a Parameters,
    taken: usize,
}

impl<'a> Binder<'a> {
    pub(super) fn new(parameters: &'a Parameters) -> Self {
        Self { parameters, taken: 0 }
    }

    pub(super) fn bind(
        &mut self,
        tokens: &[TokenWithSpan],
        bindings: &mut Vec<Binding>,
    ) -> Result<Vec<TokenWithSpan>> {
        let mut bound = Vec::with_capacity(tokens.len());
        for (position, own) in tokens.iter().enumerate() {
            let Token::Placeholder(marker) = &own.token else {
                bound.push(own.clone());
                continue;
            };
            let value = self.value(marker).map_err(|error| error.at(own.span))?;
            let value = value.between(&tokens[..position], tokens.get(position + 1));
            bindings.push((own.span, spelled(&value)));
            bound.extend(value.into_iter().map(|token| TokenWithSpan::new(token, own.span)));
        }
        Ok(bound)
    }

    pub(super) fn finish(self) -> Result<()> {
        match self.parameters {
            Parameters::Positional(values) if values.len() > self.taken => {
                Err(Error::statement(format!(
                    "there are {} values for {} `?` markers. Give one value for each",
                    values.len(),
                    self.taken
                )))
            }
            _ => Ok(()),
        }
    }

    fn value(&mut self, marker: &str) -> Result<&'a Parameter> {
        let (found, remedy) = match (self.parameters, marker.strip_prefix(':')) {
            (Parameters::Named(values), Some(name)) => (values.get(name), "Add it to the values"),
            (_, Some(_)) => (None, "Give the values by name"),
            _ if marker != "?" => (None, "Write a marker as `?` or `:name`"),
            (Parameters::Named(_), None) => (None, "Name the marker, or give the values in order"),
            (Parameters::Positional(values), None) => {
                self.taken += 1;
                (values.get(self.taken - 1), "Give one value for each")
            }
        };
        found.ok_or_else(|| {
            Error::statement(format!("the parameter `{marker}` has no value. {remedy}"))
        })
    }
}

/// Whether each marker keeps its type in all the sets. VALUES gives a column one type, which would
/// otherwise change values on their way to the table.
pub(super) fn are_alike(sets: &[Parameters]) -> bool {
    let mut types = HashMap::new();
    sets.iter().all(|set| {
        let values: Vec<(String, &Parameter)> = match set {
            Parameters::Positional(own) => (0..).map(|n: usize| n.to_string()).zip(own).collect(),
            Parameters::Named(own) => own.iter().map(|(name, own)| (name.clone(), own)).collect(),
        };
        values.into_iter().all(|(marker, value)| match value {
            Parameter::Null => true,
            _ => *types.entry(marker).or_insert_with(|| value.kind()) == value.kind(),
        })
    })
}

fn is(own: &TokenWithSpan, word: &str) -> bool {
    matches!(&own.token, Token::Word(own) if own.quote_style.is_none() && own.value.eq_ignore_ascii_case(word))
}

/// Makes one token of each `:name`, except among the fields of `STRUCT<a:INT>`.
pub(super) fn mark(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut marked, mut open) = (Vec::<TokenWithSpan>::with_capacity(tokens.len()), 0_usize);
    for own in tokens {
        match (&own.token, marked.last_mut()) {
            (Token::Lt, Some(last)) if open > 0 || is(last, "STRUCT") => open += 1,
            (Token::Gt, _) => open = open.saturating_sub(1),
            (Token::ShiftRight, _) => open = open.saturating_sub(2),
            (Token::Word(name), Some(colon))
                if open == 0 && colon.token == Token::Colon && colon.span.end == own.span.start =>
            {
                let marker = Token::Placeholder(format!(":{}", name.value));
                *colon = TokenWithSpan::new(marker, colon.span.union(&own.span));
                continue;
            }
            _ => {}
        }
        marked.push(own);
    }
    marked
}

/// Alone in ORDER BY or GROUP BY, a number would be the position of a column.
pub(super) fn refuse_positions(tokens: &[TokenWithSpan]) -> Result<()> {
    const OPERATORS: [&str; 9] =
        ["AND", "BETWEEN", "DIV", "IN", "IS", "LIKE", "NOT", "OR", "RLIKE"];
    let (mut is_in_list, mut outer) = (false, Vec::new());
    for (position, pair) in tokens.windows(2).enumerate() {
        let (before, own) = (&pair[0], &pair[1]);
        let is_first = is(before, "BY") || before.token == Token::Comma;
        let is_last = tokens.get(position + 2).is_none_or(|next| match next.token {
            Token::Word(_) => !OPERATORS.iter().any(|word| is(next, word)),
            _ => matches!(next.token, Token::Comma | Token::RParen),
        });
        match own.token {
            Token::LParen => outer.push(std::mem::take(&mut is_in_list)),
            Token::RParen => is_in_list = outer.pop().unwrap_or(false),
            Token::Placeholder(_) if is_in_list && is_first && is_last => {
                let message =
                    "a parameter is a value, and cannot choose a column. Write the column";
                return Err(Error::statement(message).at(own.span));
            }
            _ if is(own, "BY") => is_in_list = is(before, "ORDER") || is(before, "GROUP"),
            _ if is(own, "SELECT") || is(own, "VALUES") => is_in_list = false,
            _ => {}
        }
    }
    Ok(())
}

/// Where the row starts in `INSERT … VALUES (row)`, if it is the only one and has every marker.
pub(super) fn inserted_row(tokens: &[TokenWithSpan]) -> Option<usize> {
    let start = tokens.iter().position(|own| is(own, "VALUES"))? + 1;
    let (head, row) = tokens.split_at(start);
    let mut depth = 0;
    let end = row.iter().position(|own| {
        depth += i32::from(own.token == Token::LParen) - i32::from(own.token == Token::RParen);
        depth == 0
    })?;
    let is_append = is(&head[0], "INSERT")
        && !head.iter().any(|own| {
            matches!(own.token, Token::Placeholder(_))
                || ["OVERWRITE", "REPLACE", "SELECT"].iter().any(|word| is(own, word))
        });
    let reads_a_table = row.iter().any(|own| is(own, "SELECT"));
    (is_append && !reads_a_table && end > 0 && end + 1 == row.len()).then_some(start)
}

impl Parameter {
    /// Decimals of two scales differ, since both would be printed with the longer.
    fn kind(&self) -> (Discriminant<Self>, u8, Option<Discriminant<Self>>) {
        let (scale, item) = match self {
            Self::Decimal(_, scale) => (*scale, None),
            Self::Array(items) => (0, items.iter().find(|own| !matches!(own, Self::Null))),
            _ => (0, None),
        };
        (discriminant(self), scale, item.map(discriminant))
    }

    /// In two places, the grammar wants another form.
    fn between(&self, before: &[TokenWithSpan], next: Option<&TokenWithSpan>) -> Vec<Token> {
        let is_alone = next.is_some_and(|own| own.token == Token::RParen);
        match (self, before) {
            (Self::Integer(amount), [.., word]) if is(word, "INTERVAL") => {
                vec![Token::SingleQuotedString(amount.to_string())]
            }
            (Self::Array(items), [.., word, open])
                if is(word, "IN") && open.token == Token::LParen && is_alone =>
            {
                match items.is_empty() {
                    true => ["SELECT", "NULL", "WHERE", "FALSE"].map(Token::make_keyword).into(),
                    false => listed(items),
                }
            }
            _ => self.tokens(),
        }
    }

    fn tokens(&self) -> Vec<Token> {
        let (word, string) = (Token::make_keyword, Token::SingleQuotedString);
        let cast = |text: &str, to: &str| {
            let value = string(text.to_owned());
            vec![word("CAST"), Token::LParen, value, word("AS"), word(to), Token::RParen]
        };
        match self {
            Self::Null => vec![word("NULL")],
            Self::Boolean(value) => vec![word(if *value { "TRUE" } else { "FALSE" })],
            Self::Integer(value) => number(*value, value.unsigned_abs().to_string()),
            Self::Decimal(value, scale) => number(*value, with_point(*value, *scale) + "BD"),
            Self::String(text) => vec![string(text.clone())],
            Self::Binary(bytes) => {
                let digits = bytes.iter().map(|byte| format!("{byte:02X}"));
                vec![Token::HexStringLiteral(digits.collect())]
            }
            Self::Double(value) => cast(&format!("{value:?}").replace("inf", "Infinity"), "DOUBLE"),
            Self::Date(text) => cast(text, "DATE"),
            Self::Timestamp(text) => cast(text, "TIMESTAMP"),
            Self::TimestampNtz(text) => cast(text, "TIMESTAMP_NTZ"),
            Self::Interval { micros } => {
                let sign = if *micros < 0 { "-" } else { "" };
                let seconds = format!("{sign}{}", with_point((*micros).into(), 6));
                vec![
                    Token::LParen,
                    word("INTERVAL"),
                    string(seconds),
                    word("SECOND"),
                    Token::RParen,
                ]
            }
            Self::Array(items) => {
                [vec![word("array"), Token::LParen], listed(items), vec![Token::RParen]].concat()
            }
        }
    }
}

fn listed(items: &[Parameter]) -> Vec<Token> {
    Vec::from_iter(items.iter().map(Parameter::tokens)).join(&Token::Comma)
}

/// The brackets keep a sign with its digits, as in `?::STRING`.
fn number(value: i128, digits: String) -> Vec<Token> {
    match value < 0 {
        true => vec![Token::LParen, Token::Minus, Token::Number(digits, false), Token::RParen],
        false => vec![Token::Number(digits, false)],
    }
}

fn with_point(unscaled: i128, scale: u8) -> String {
    let scale = usize::from(scale);
    let mut digits = format!("{:0>1$}", unscaled.unsigned_abs(), scale + 1);
    if scale > 0 {
        digits.insert(digits.len() - scale, '.');
    }
    digits
}

fn spelled(tokens: &[Token]) -> String {
    let each = tokens.iter().map(|token| match token {
        Token::SingleQuotedString(text) => quote_string(text),
        Token::Word(word) if ["AS", "SECOND", "SELECT", "WHERE"].contains(&word.value.as_str()) => {
            format!(" {word} ")
        }
        other => other.to_string(),
    });
    each.collect()
}
