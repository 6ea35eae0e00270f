//! Parses statements, and leaves queries and expressions to sqlparser.

mod alterations;
mod apply;
mod chains;
mod changes;
mod columns;
mod definitions;
mod partitions;
mod reads;
mod storage;

use datafusion::sql::sqlparser::ast::{Expr, Ident, ObjectName, Query};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::dialect::SparkDialect;
use super::parameters::Binding;
use super::{Command, Condition, PartitionSpec, Properties, Read, TableName, script};
use crate::error::{Error, Result};
use crate::limits::Vetting;

/// Levels of nested expressions and subqueries.
const DEEPEST_NESTING: usize = 200;

pub(super) fn parse(
    tokens: Vec<TokenWithSpan>,
    source: &str,
    bindings: &[Binding],
) -> Result<Command> {
    whole(tokens, source, bindings, Vetting::Due, |parser| parser.command())
}

/// Reads an expression that a table stores, such as a constraint.
pub(crate) fn parse_expr(text: &str) -> Result<Expr> {
    whole(stored_tokens(text)?, text, &[], Vetting::Due, |parser| parser.expr())
}

/// Reads the query that a view stores.
pub(crate) fn parse_query(text: &str, vetting: Vetting) -> Result<Query> {
    whole(stored_tokens(text)?, text, &[], vetting, |parser| Ok(*parser.query()?))
}

/// Reads a table's name from a string, as in `history('delta.`path`')`.
pub(super) fn parse_table_name(text: &str) -> Option<ObjectName> {
    let dialect = SparkDialect::for_tokens(text.len());
    let mut parser = Parser::new(&dialect).try_with_sql(text).ok()?;
    parser.parse_object_name(false).ok().filter(|_| parser.peek_token_ref().token == Token::EOF)
}

/// They have no places, since errors quote the statement and not this text.
fn stored_tokens(text: &str) -> Result<Vec<TokenWithSpan>> {
    let pieces = script::statements(text.into()).collect::<Result<Vec<_>>>()?;
    let tokens = pieces.join(&TokenWithSpan::wrap(Token::SemiColon));
    Ok(tokens.into_iter().map(|token| TokenWithSpan::wrap(token.token)).collect())
}

fn whole<T>(
    tokens: Vec<TokenWithSpan>,
    source: &str,
    bindings: &[Binding],
    vetting: Vetting,
    read: impl FnOnce(&mut Statements) -> Result<T>,
) -> Result<T> {
    if vetting == Vetting::Due {
        chains::check(&tokens)?;
    }
    let end = tokens.last().map_or(Span::empty(), |last| Span::new(last.span.end, last.span.end));
    let dialect = SparkDialect::for_tokens(tokens.len());
    let parser = Parser::new(&dialect).with_recursion_limit(DEEPEST_NESTING);
    let mut parser =
        Statements { sql: parser.with_tokens_with_locations(tokens), source, bindings };
    let parsed = read(&mut parser).and_then(|parsed| match parser.is_done() {
        true if dialect.has_given_up() => Err(ParserError::RecursionLimitExceeded.into()),
        true => Ok(parsed),
        false => parser.expected("the end of the statement"),
    });
    parsed.map_err(|error| error.or_at(end))
}

struct Statements<'a> {
    sql: Parser<'a>,
    source: &'a str,
    bindings: &'a [Binding],
}

impl Statements<'_> {
    fn command(&mut self) -> Result<Command> {
        if self.words("SET") {
            return self.set();
        }
        if self.words("RESET") {
            return Ok(Command::Reset(self.text_until(&Token::EOF)));
        }
        if self.words("USE") {
            _ = self.has_more() && self.database_word("");
            return Ok(Command::Use(self.name()?));
        }
        if self.words("REFRESH TABLE") {
            return Ok(Command::Refresh(self.name()?));
        }
        if let Some(definition) = self.definition()? {
            return Ok(definition);
        }
        match self.change()? {
            Some(write) => Ok(Command::Write(Box::new(write))),
            None => self.read().map(Command::Read),
        }
    }

    fn set(&mut self) -> Result<Command> {
        if !self.bindings.is_empty() {
            return Err(Error::statement("SET takes no parameter. Write the value out"));
        }
        if self.words("TIME ZONE") {
            let key = "spark.sql.session.timeZone".to_owned();
            return Ok(Command::Set { key, value: self.sql.parse_literal_string()? });
        }
        match self.text_until(&Token::Eq) {
            Some(key) if self.sql.consume_token(&Token::Eq) => {
                Ok(Command::Set { key, value: self.text_until(&Token::EOF).unwrap_or_default() })
            }
            key => Ok(Command::Read(Read::ShowSettings(key.filter(|key| key != "-v")))),
        }
    }

    /// Keys and values of settings are free text, such as `America/Sao_Paulo`.
    fn text_until(&mut self, end: &Token) -> Option<String> {
        let mut text: Option<String> = None;
        while ![end, &Token::EOF].contains(&&self.sql.peek_token_ref().token) {
            let piece = match self.sql.next_token().token {
                Token::SingleQuotedString(text) => text,
                Token::Word(word) => word.value,
                other => other.to_string(),
            };
            text.get_or_insert_default().push_str(&piece);
        }
        text
    }

    /// A table's name, or its path as a string.
    fn name(&mut self) -> Result<ObjectName> {
        Ok(match self.sql.peek_token() {
            TokenWithSpan { token: Token::SingleQuotedString(path), span } => {
                self.sql.advance_token();
                TableName::delta_path(&path, span)
            }
            _ => self.sql.parse_object_name(false)?,
        })
    }

    fn table_name(&mut self) -> Result<TableName> {
        Ok(TableName { name: self.name()?, version: self.sql.maybe_parse_table_version()? })
    }

    fn identifier(&mut self) -> Result<Ident> {
        Ok(self.sql.parse_identifier()?)
    }

    fn dotted(&mut self) -> Result<Vec<Ident>> {
        let mut parts = vec![self.identifier()?];
        while self.words(".") {
            parts.push(self.identifier()?);
        }
        Ok(parts)
    }

    fn string(&mut self) -> Result<String> {
        match self.sql.peek_token_ref().token {
            Token::SingleQuotedString(_) => Ok(self.sql.parse_literal_string()?),
            _ => self.expected("a string in quotes"),
        }
    }

    fn expr(&mut self) -> Result<Expr> {
        Ok(self.sql.parse_expr()?)
    }

    fn condition(&mut self) -> Result<Condition> {
        self.with_text(Self::expr).map(|(expr, text)| Condition { expr, text })
    }

    fn partition_spec(&mut self) -> Result<PartitionSpec> {
        let pair = |own: &mut Self| Ok((own.identifier()?, own.after("=", Self::expr)?));
        Ok(self.after("PARTITION", |own| own.parenthesized(pair))?.unwrap_or_default())
    }

    /// `'a.b'` or `a.b`
    fn property_key(&mut self) -> Result<String> {
        Ok(Vec::from_iter(self.dotted()?.into_iter().map(|part| part.value)).join("."))
    }

    fn properties(&mut self) -> Result<Properties> {
        self.parenthesized(|own| {
            let key = own.property_key()?;
            own.words("=");
            let sign = if own.words("-") { "-" } else { "" };
            let value = match own.sql.peek_token().token {
                Token::Number(digits, _) => format!("{sign}{digits}"),
                Token::Word(word) if own.ahead("TRUE") || own.ahead("FALSE") => {
                    word.value.to_lowercase()
                }
                _ => return Ok((key, own.string()?)),
            };
            own.sql.advance_token();
            Ok((key, value))
        })
    }

    /// Consumes some words and DATABASE, or a synonym of it, if they come next.
    fn database_word(&mut self, before: &str) -> bool {
        let synonyms = ["DATABASE", "SCHEMA", "NAMESPACE"];
        synonyms.iter().any(|word| self.words(format!("{before} {word}").trim_start()))
    }

    /// What `read` parses, and the text that it was parsed from, with values for its markers.
    fn with_text<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, String)> {
        let start = self.sql.peek_token_ref().span.start;
        let parsed = read(self)?;
        let end = self.sql.get_current_token().span.end;
        let lines = self.source.split_inclusive('\n').zip(1..=end.line);
        let lines = lines.skip(start.line.saturating_sub(1) as usize);
        let placed = lines.flat_map(|(text, line)| {
            text.chars().zip(1..).map(move |(c, column)| (c, Location { line, column }))
        });
        let within = placed.skip_while(|(_, at)| *at < start).take_while(|(_, at)| *at < end);
        let (mut text, mut bindings) = (String::new(), self.bindings.iter().peekable());
        for (c, at) in within {
            while bindings.next_if(|(marker, _)| marker.end <= at).is_some() {}
            match bindings.peek() {
                Some((marker, value)) if marker.start == at => text.extend([" ", value, " "]),
                Some((marker, _)) if marker.start < at => {}
                _ => text.push(c),
            }
        }
        Ok((parsed, text.trim().to_owned()))
    }

    /// What `read` parses after these words, if they come next.
    fn after<T>(
        &mut self,
        words: &str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.words(words).then(|| read(self)).transpose()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.words(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inner = read(self)?;
        self.expect(")").map(|()| inner)
    }

    fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.enclosed(|own| own.list(item))
    }

    /// Whether these space-separated words come next. Not all of them are the parser's keywords.
    fn ahead(&self, words: &str) -> bool {
        let mut words = words.split(' ').enumerate();
        words.all(|(n, word)| self.sql.peek_nth_token_ref(n).to_string().eq_ignore_ascii_case(word))
    }

    /// Consumes these words if they come next.
    fn words(&mut self, words: &str) -> bool {
        let found = self.ahead(words);
        if found {
            words.split(' ').for_each(|_| self.sql.advance_token());
        }
        found
    }

    fn is_done(&self) -> bool {
        self.sql.peek_token_ref().token == Token::EOF
    }

    /// Whether something follows the next word. Alone, a keyword is a name.
    fn has_more(&self) -> bool {
        !matches!(self.sql.peek_nth_token_ref(1).token, Token::EOF | Token::Period)
    }

    fn expect(&mut self, words: &str) -> Result<()> {
        if self.words(words) { Ok(()) } else { self.expected(words) }
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found: Result<T, ParserError> = self.sql.expected_ref(what, self.sql.peek_token_ref());
        Ok(found?)
    }

    /// Fails if one of these clauses, which Spark has and limno lacks, comes next.
    fn refuse(&self, clauses: &[&str]) -> Result<()> {
        match clauses.iter().find(|clause| self.ahead(clause)) {
            Some(clause) => Err(self.unsupported(clause)),
            None => Ok(()),
        }
    }

    fn unsupported(&self, what: &str) -> Error {
        Error::unsupported(what).at(self.sql.peek_token_ref().span)
    }
}
