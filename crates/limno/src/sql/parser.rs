//! Parses the statements that sqlparser lacks, and leaves queries to it.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Expr, Ident, LimitClause, ObjectName, Query};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::build::{select_all, table, table_function};
use super::dialect::SparkDialect;
use super::{Command, Read, Relational, ShowPartitions, TableName};
use crate::catalog::View;
use crate::error::{Error, Result};

/// Levels of nested expressions and subqueries.
const DEEPEST_NESTING: usize = 200;

/// First words of Spark statements that limno does not run.
const OTHER_STATEMENTS: [&str; 23] = [
    "ADD", "ALTER", "ANALYZE", "APPLY", "CACHE", "COMMENT", "CONVERT", "COPY", "CREATE", "DECLARE",
    "DELETE", "DROP", "INSERT", "MERGE", "MSCK", "OPTIMIZE", "REFRESH", "RESTORE", "SHOW",
    "TRUNCATE", "UPDATE", "USE", "VACUUM",
];

pub(super) fn parse(tokens: Vec<TokenWithSpan>) -> Result<Command> {
    let end = tokens.last().map_or(Span::empty(), |last| Span::new(last.span.end, last.span.end));
    let parser = Parser::new(&SparkDialect).with_recursion_limit(DEEPEST_NESTING);
    let mut parser = Statements(parser.with_tokens_with_locations(tokens));
    let command = parser.command().and_then(|command| match parser.0.peek_token_ref().token {
        Token::EOF => Ok(command),
        _ => parser.expected("the end of the statement"),
    });
    command.map_err(|error| error.or_at(end))
}

/// Reads a table's name from a string, as in `history('delta.`path`')`.
pub(super) fn parse_table_name(text: &str) -> Option<ObjectName> {
    let mut parser = Parser::new(&SparkDialect).try_with_sql(text).ok()?;
    parser.parse_object_name(false).ok().filter(|_| parser.peek_token_ref().token == Token::EOF)
}

struct Statements(Parser<'static>);

impl Statements {
    fn command(&mut self) -> Result<Command> {
        if self.words("SET") {
            return self.set();
        }
        if self.words("RESET") {
            return Ok(Command::Reset(self.text_until(&Token::EOF)));
        }
        if self.words("DROP VIEW") {
            let if_exists = self.words("IF EXISTS");
            return Ok(Command::DropView { name: self.0.parse_identifier()?, if_exists });
        }
        for (start, replace) in [("CREATE", false), ("CREATE OR REPLACE", true)] {
            if ["TEMPORARY", "TEMP"].iter().any(|temp| self.words(&format!("{start} {temp} VIEW")))
            {
                return Ok(Command::CreateView { view: Arc::new(self.view()?), replace });
            }
        }
        self.read().map(Command::Read)
    }

    fn read(&mut self) -> Result<Read> {
        if self.words("EXPLAIN") {
            let analyze = self.words("ANALYZE");
            // There is one level of detail, and it is the full one.
            _ = self.words("EXTENDED") || self.words("FORMATTED");
            return Ok(Read::Explain { analyze, subject: self.relational()? });
        }
        if self.words("DESCRIBE") || self.words("DESC") {
            return self.describe();
        }
        self.relational().map(Read::Relational)
    }

    fn relational(&mut self) -> Result<Relational> {
        let latest = self.words("SHOW LATEST PARTITION");
        if latest || self.words("SHOW PARTITIONS") {
            return Ok(Relational::ShowPartitions(Box::new(self.show_partitions(latest)?)));
        }
        if self.words("TABLE") {
            return Ok(Relational::Query(Box::new(select_all(table(self.table_name()?), None))));
        }
        if ["SELECT", "WITH", "VALUES", "("].iter().any(|start| self.ahead(start)) {
            return Ok(Relational::Query(self.0.parse_query()?));
        }
        let [first, second] = self.0.peek_tokens_with_location();
        let error = match first.to_string().to_uppercase().as_str() {
            _ if self.ahead("CREATE VIEW") || self.ahead("CREATE OR REPLACE VIEW") => {
                Error::unsupported("a view without TEMPORARY")
            }
            verb @ ("CREATE" | "DROP" | "SHOW" | "ALTER") if second.token != Token::EOF => {
                Error::unsupported(format!("{verb} {}", second.to_string().to_uppercase()))
            }
            verb if OTHER_STATEMENTS.contains(&verb) => Error::unsupported(verb),
            _ => return self.expected("a statement, such as SELECT"),
        };
        Err(error.at(first.span))
    }

    fn describe(&mut self) -> Result<Read> {
        // Alone, each of these words is a view's name.
        let has_more = self.0.peek_nth_token_ref(1).token != Token::EOF;
        if has_more && self.words("HISTORY") {
            let mut query = select_all(table_function("history", self.table_name()?), None);
            if self.words("LIMIT") {
                let limit = Some(Expr::Value(self.0.parse_number_value()?));
                query.limit_clause =
                    Some(LimitClause::LimitOffset { limit, offset: None, limit_by: vec![] });
            }
            return Ok(Read::Relational(Relational::Query(Box::new(query))));
        }
        if has_more && self.words("DETAIL") {
            return Ok(Read::DescribeDetail(Box::new(self.table_name()?)));
        }
        if has_more
            && (self.words("QUERY") || ["SELECT", "WITH", "VALUES"].iter().any(|w| self.ahead(w)))
        {
            return Ok(Read::DescribeQuery(self.0.parse_query()?));
        }
        self.words("TABLE");
        if has_more && (self.ahead("EXTENDED") || self.ahead("FORMATTED")) {
            let error = Error::unsupported("DESCRIBE EXTENDED (use DESCRIBE and DESCRIBE DETAIL)");
            return Err(error.at(self.0.peek_token_ref().span));
        }
        Ok(Read::Describe(Box::new(self.table_name()?)))
    }

    fn show_partitions(&mut self, latest: bool) -> Result<ShowPartitions> {
        let table = self.table_name()?;
        let mut spec = Vec::new();
        if self.words("PARTITION") {
            spec = self.parenthesized(|parser| {
                let key = parser.parse_identifier()?;
                Ok((
                    key,
                    parser.consume_token(&Token::Eq).then(|| parser.parse_expr()).transpose()?,
                ))
            })?;
        }
        let filter = self.words("WHERE").then(|| self.0.parse_expr()).transpose()?;
        Ok(ShowPartitions { table, spec, filter, latest })
    }

    fn view(&mut self) -> Result<View> {
        fn skip_comment(parser: &mut Parser) -> Result<(), ParserError> {
            parser
                .parse_keyword(Keyword::COMMENT)
                .then(|| parser.parse_literal_string())
                .transpose()
                .map(drop)
        }
        let name = self.0.parse_identifier()?;
        let mut columns = Vec::new();
        if self.ahead("(") {
            columns = self.parenthesized(|parser| {
                let column = parser.parse_identifier()?;
                skip_comment(parser).map(|()| column)
            })?;
        }
        skip_comment(&mut self.0)?;
        let query = match self.words("USING") {
            true => self.data_source()?,
            false => {
                self.0.expect_keyword(Keyword::AS).and_then(|_| self.0.parse_query()).map(|q| *q)?
            }
        };
        Ok(View { name, columns, query })
    }

    /// `format OPTIONS (path '…')`
    fn data_source(&mut self) -> Result<Query> {
        let format = self.0.parse_identifier()?;
        self.0.expect_keyword(Keyword::OPTIONS)?;
        let options = self.parenthesized(|parser| {
            let key = parser.parse_identifier()?;
            _ = parser.consume_token(&Token::Eq);
            Ok((key, parser.parse_literal_string()?))
        })?;
        let mut path = String::new();
        for (key, value) in options {
            if !key.value.eq_ignore_ascii_case("path") {
                return Err(Error::unsupported(format!("the option `{}`", key.value)).at(key.span));
            }
            path = value;
        }
        let name = vec![format, Ident::with_quote('`', path)].into();
        Ok(select_all(table(TableName { name, version: None }), None))
    }

    fn set(&mut self) -> Result<Command> {
        if self.words("TIME ZONE") {
            let key = "spark.sql.session.timeZone".to_owned();
            return Ok(Command::Set { key, value: self.0.parse_literal_string()? });
        }
        match self.text_until(&Token::Eq) {
            Some(key) if self.0.consume_token(&Token::Eq) => {
                Ok(Command::Set { key, value: self.text_until(&Token::EOF).unwrap_or_default() })
            }
            key => Ok(Command::Read(Read::ShowSettings(key.filter(|key| key != "-v")))),
        }
    }

    /// Keys and values of settings are free text, such as `America/Sao_Paulo`.
    fn text_until(&mut self, end: &Token) -> Option<String> {
        let mut text: Option<String> = None;
        while ![end, &Token::EOF].contains(&&self.0.peek_token_ref().token) {
            let piece = match self.0.next_token().token {
                Token::SingleQuotedString(text) => text,
                Token::Word(word) => word.value,
                other => other.to_string(),
            };
            text.get_or_insert_default().push_str(&piece);
        }
        text
    }

    fn table_name(&mut self) -> Result<TableName> {
        let name = match self.0.peek_token() {
            TokenWithSpan { token: Token::SingleQuotedString(path), span } => {
                self.0.advance_token();
                TableName::delta_path(&path, span)
            }
            _ => self.0.parse_object_name(false)?,
        };
        Ok(TableName { name, version: self.0.maybe_parse_table_version()? })
    }

    fn parenthesized<T>(
        &mut self,
        item: impl FnMut(&mut Parser<'static>) -> Result<T, ParserError>,
    ) -> Result<Vec<T>> {
        self.0.expect_token(&Token::LParen)?;
        let items = self.0.parse_comma_separated(item)?;
        self.0.expect_token(&Token::RParen)?;
        Ok(items)
    }

    /// Whether these space-separated words come next. Not all of them are the parser's keywords.
    fn ahead(&self, words: &str) -> bool {
        let mut words = words.split(' ').enumerate();
        words.all(|(n, word)| self.0.peek_nth_token_ref(n).to_string().eq_ignore_ascii_case(word))
    }

    /// Consumes these words if they come next.
    fn words(&mut self, words: &str) -> bool {
        let found = self.ahead(words);
        if found {
            words.split(' ').for_each(|_| self.0.advance_token());
        }
        found
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        Ok(self.0.expected_ref(what, self.0.peek_token_ref())?)
    }
}
