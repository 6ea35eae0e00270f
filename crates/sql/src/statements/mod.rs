//! Statements. Each file has those of one kind, and this one tells which kind comes.

mod alterations;
mod apply;
mod caches;
mod catalogs;
mod changes;
mod clones;
mod columns;
mod copy;
mod definitions;
mod file_views;
mod functions;
mod governance;
mod hive;
mod keys;
mod materialized;
mod optimize;
mod partitions;
mod reads;
mod storage;
mod upkeep;
mod variables;

use limno_plan::{Command, Condition, Literal, PartitionSpec, Properties, Read};
use limno_types::{Error, Result, class};

pub use self::keys::parse_key;
use crate::escapes::{name_value, string_value};
use crate::lexer::Kind;
use crate::parser::Parser;

impl Parser<'_, '_> {
    pub(crate) fn command(&mut self) -> Result<Command> {
        self.ungoverned(Self::any_command)
    }

    fn any_command(&mut self) -> Result<Command> {
        if let Some(command) = self.variable_command()? {
            return Ok(command);
        }
        if let Some(command) = self.catalog_command()? {
            return Ok(command);
        }
        if self.words("SET") {
            return self.set();
        }
        if self.words("RESET") {
            return Ok(Command::Reset(self.free_text(false)?));
        }
        if self.words("USE") {
            let is_database = self.has_more() && self.database_word("");
            return self.name().map(if is_database { Command::UseDatabase } else { Command::Use });
        }
        if let Some(command) = self.materialized_view()? {
            return Ok(command);
        }
        if let Some(command) = self.cache_statement()? {
            return Ok(command);
        }
        if let Some(command) = self.hive_command()? {
            return Ok(command);
        }
        if let Some(definition) = self.definition()? {
            return Ok(definition);
        }
        match self.change()? {
            Some(change) => Ok(change),
            None => self.read().map(Command::Read),
        }
    }

    fn set(&mut self) -> Result<Command> {
        if self.words("TIME ZONE LOCAL") {
            return Ok(Command::SetLocalZone);
        }
        if self.words("TIME ZONE") {
            let value = match self.ahead("INTERVAL") {
                true => self.zone_offset()?,
                false => self.free_text(false)?.unwrap_or_default(),
            };
            return Ok(Command::Set { key: "spark.sql.session.timeZone".to_owned(), value });
        }
        match self.free_text(true)? {
            Some(key) if self.words("=") => {
                Ok(Command::Set { key, value: self.free_text(false)?.unwrap_or_default() })
            }
            key => Ok(Command::Read(Read::ShowSettings(key.filter(|key| key != "-v")))),
        }
    }

    /// An interval, as an offset such as `-03:00:00`.
    fn zone_offset(&mut self) -> Result<String> {
        const SECOND: u64 = 1_000_000;
        let span = self.span();
        match self.expr()?.as_literal() {
            Some(Literal::Interval(micros, fields))
                if !fields.counts_months()
                    && micros.unsigned_abs() <= 18 * 3600 * SECOND
                    && micros.unsigned_abs().is_multiple_of(SECOND) =>
            {
                let (sign, all) =
                    (if *micros < 0 { '-' } else { '+' }, micros.unsigned_abs() / SECOND);
                Ok(format!("{sign}{:02}:{:02}:{:02}", all / 3600, all / 60 % 60, all % 60))
            }
            _ => {
                let message = "a time zone is at most 18 hours from UTC, in whole seconds. Write \
                               one such as INTERVAL -3 HOURS";
                Err(Error::of(class::INVALID_INTERVAL_FORMAT, message).at(span))
            }
        }
    }

    /// A setting's key or value, such as `America/Sao_Paulo`. It needs no quotes, and may have them.
    fn free_text(&mut self, is_key: bool) -> Result<Option<String>> {
        let (first, is_marker) = (self.peek(0), self.marker_at(0).is_some());
        let (count, text) = self.with_text(|parser| {
            let mut count = 0;
            while !(parser.is_done() || is_key && parser.ahead("=")) {
                parser.advance();
                count += 1;
            }
            Ok(count)
        })?;
        Ok(match (count, first.kind) {
            (0, _) => None,
            (1, Kind::String) => Some(string_value(first.text)),
            (1, Kind::Quoted) => Some(name_value(first.text)),
            _ if is_marker => {
                return Err(Error::statement("SET takes no parameter. Write the value out"));
            }
            _ => Some(text),
        })
    }

    fn condition(&mut self) -> Result<Condition> {
        self.with_text(Self::expr).map(|(expr, text)| Condition { expr, text })
    }

    fn partition_spec(&mut self) -> Result<PartitionSpec> {
        let pair =
            |parser: &mut Self| Ok((parser.identifier()?, parser.after("=", Self::condition)?));
        Ok(self.after("PARTITION", |parser| parser.parenthesized(pair))?.unwrap_or_default())
    }

    /// `'a.b'` or `a.b`
    fn property_key(&mut self) -> Result<String> {
        match self.peek(0).kind {
            Kind::String => Ok(string_value(self.advance().text)),
            _ => Ok(Vec::from_iter(self.dotted()?.into_iter().map(|part| part.value)).join(".")),
        }
    }

    fn properties(&mut self) -> Result<Properties> {
        self.parenthesized(|parser| {
            let key = parser.property_key()?;
            parser.words("=");
            let sign = if parser.words("-") { "-" } else { "" };
            let value = match parser.peek(0) {
                number if number.kind == Kind::Number => format!("{sign}{}", parser.advance().text),
                word if word.is_any(&["TRUE", "FALSE"]) => parser.advance().text.to_lowercase(),
                _ => parser.string()?,
            };
            Ok((key, value))
        })
    }

    /// Consumes some words and DATABASE, or a synonym of it, if they come next.
    fn database_word(&mut self, before: &str) -> bool {
        let synonyms = ["DATABASE", "SCHEMA", "NAMESPACE"];
        synonyms.iter().any(|word| self.words(format!("{before} {word}").trim_start()))
    }
}
