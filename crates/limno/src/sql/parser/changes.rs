//! The statements that change a table's rows or look after its files.

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{Ident, Parens, Query, SetExpr, TableFactor, Values, With};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::Statements;
use crate::error::{Error, Result};
use crate::sql::build::query;
use crate::sql::{Action, Assignment, Clause, Effect, Insert, Merge, PartitionChange, Write};

const ROW_CHANGES: [&str; 6] = ["APPLY", "AUTO", "INSERT", "DELETE", "UPDATE", "MERGE"];

#[derive(Clone, Copy, PartialEq)]
enum When {
    Matched,
    NotMatched,
    NotMatchedBySource,
}

impl Statements<'_> {
    pub(super) fn change(&mut self) -> Result<Option<Write>> {
        let with = self.common_tables()?;
        let write = if self.words("INSERT") {
            self.insert()?
        } else if self.words("DELETE") {
            self.expect("FROM")?;
            self.aliased("WHERE", |own| Ok(Action::Delete(own.after("WHERE", Self::condition)?)))?
        } else if self.words("UPDATE") {
            self.aliased("SET", |own| {
                own.expect("SET")?;
                Ok(Action::Update(own.assignments()?, own.after("WHERE", Self::condition)?))
            })?
        } else if self.words("MERGE") {
            let evolves_schema = self.words("WITH SCHEMA EVOLUTION");
            self.expect("INTO")?;
            self.aliased("USING", |own| own.merge(evolves_schema))?
        } else if self.words("APPLY CHANGES") || self.words("AUTO CDC") {
            self.apply()?
        } else {
            return self.maintenance();
        };
        Ok(Some(Write { with, ..write }))
    }

    /// A WITH clause, unless it is a query's.
    fn common_tables(&mut self) -> Result<Option<With>> {
        let with = self.sql.maybe_parse(|sql| {
            sql.expect_keyword_is(Keyword::WITH)?;
            let recursive = sql.parse_keyword(Keyword::RECURSIVE);
            let cte_tables = sql.parse_comma_separated(|sql| sql.parse_cte())?;
            match ROW_CHANGES.contains(&sql.peek_token_ref().to_string().to_uppercase().as_str()) {
                true => Ok(With { with_token: AttachedToken::empty(), recursive, cte_tables }),
                false => sql.expected_ref("a change", sql.peek_token_ref()),
            }
        });
        Ok(with?)
    }

    /// A table's name and alias, and then an action that starts with the word `next`.
    fn aliased(
        &mut self,
        next: &str,
        action: impl FnOnce(&mut Self) -> Result<Action>,
    ) -> Result<Write> {
        let name = self.name()?;
        if self.ahead("VERSION AS OF") || self.ahead("TIMESTAMP AS OF") {
            return Err(Error::statement("an earlier version cannot be changed. Use RESTORE"));
        }
        let has_alias = self.words("AS") || !(self.ahead(next) || self.is_done());
        // In `DELETE FROM t WHERE`, a slip must not make the keyword an alias and delete every row.
        if has_alias && (self.ahead("WHERE") || self.ahead("SET")) {
            return self.expected(next);
        }
        let alias = has_alias.then(|| self.identifier()).transpose()?;
        let write = Write::new(name, action(self)?);
        Ok(Write { alias: alias.unwrap_or(write.alias.clone()), ..write })
    }

    fn insert(&mut self) -> Result<Write> {
        let overwrite = self.words("OVERWRITE");
        if !overwrite {
            self.expect("INTO")?;
        }
        self.refuse(&["LOCAL DIRECTORY"])?;
        if matches!(self.sql.peek_nth_token_ref(1).token, Token::SingleQuotedString(_)) {
            self.refuse(&["DIRECTORY"])?;
        }
        self.words("TABLE");
        let (name, spec) = (self.name()?, self.partition_spec()?);
        self.refuse(&["IF NOT EXISTS"])?;
        let by_name = self.words("BY NAME");
        let has_columns = !by_name && self.is_column_list_ahead();
        let columns = has_columns.then(|| self.parenthesized(Self::identifier)).transpose()?;
        let replace_where = match overwrite || !spec.is_empty() {
            true => None,
            false => self.after("REPLACE WHERE", Self::condition)?,
        };
        let (columns, query) = (columns.unwrap_or_default(), self.inserted_rows()?);
        let insert = Insert { overwrite, spec, columns, by_name, replace_where, query };
        Ok(Write::new(name, Action::Insert(insert)))
    }

    fn inserted_rows(&mut self) -> Result<Box<Query>> {
        if self.ahead("VALUES (") || !self.words("VALUES") {
            return self.query();
        }
        let rows = self.list(|own| Ok(Parens::with_empty_span(vec![own.expr()?])))?;
        let values = Values { explicit_row: false, value_keyword: false, rows };
        Ok(Box::new(query(SetExpr::Values(values))))
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|own| {
            let column = own.dotted()?;
            own.expect("=")?;
            Ok(Assignment { column, value: own.expr()? })
        })
    }

    fn merge(&mut self, evolves_schema: bool) -> Result<Action> {
        self.expect("USING")?;
        let source = Box::new(self.sql.parse_table_factor()?);
        if matches!(*source, TableFactor::NestedJoin { .. }) {
            return Err(self.unsupported("a join as the source (put it in a query)"));
        }
        self.expect("ON")?;
        let (on, mut clauses) = (self.condition()?, [Vec::new(), Vec::new(), Vec::new()]);
        while clauses.iter().all(Vec::is_empty) || !self.is_done() {
            let span = self.sql.peek_token_ref().span;
            let when = self.when()?;
            let same: &mut Vec<Clause> = &mut clauses[when as usize];
            if same.last().is_some_and(|last| last.condition.is_none()) {
                let message = "the clause before this one takes every row. Give it a condition";
                return Err(Error::statement(message).at(span));
            }
            let condition = self.after("AND", Self::condition)?;
            self.expect("THEN")?;
            same.push(Clause { condition, effect: self.effect(when)? });
        }
        let [matched, not_matched, not_matched_by_source] = clauses;
        let merge =
            Merge { evolves_schema, source, on, matched, not_matched, not_matched_by_source };
        Ok(Action::Merge(merge))
    }

    fn when(&mut self) -> Result<When> {
        let starts = [
            ("WHEN MATCHED", When::Matched),
            ("WHEN NOT MATCHED BY SOURCE", When::NotMatchedBySource),
            ("WHEN NOT MATCHED BY TARGET", When::NotMatched),
            ("WHEN NOT MATCHED", When::NotMatched),
        ];
        match starts.into_iter().find(|(start, _)| self.words(start)) {
            Some((_, when)) => Ok(when),
            None => self.expected("WHEN MATCHED or WHEN NOT MATCHED"),
        }
    }

    fn effect(&mut self, when: When) -> Result<Effect> {
        if when != When::NotMatched {
            return Ok(if self.words("DELETE") {
                Effect::Delete
            } else if when == When::Matched && self.words("UPDATE SET *") {
                Effect::AllColumns
            } else if self.words("UPDATE SET") {
                Effect::Columns(self.assignments()?)
            } else {
                return self.expected("UPDATE SET or DELETE");
            });
        }
        self.expect("INSERT")?;
        if self.words("*") {
            return Ok(Effect::AllColumns);
        }
        let columns: Vec<Vec<Ident>> = self.parenthesized(Self::dotted)?;
        let span = self.sql.peek_token_ref().span;
        self.expect("VALUES")?;
        let values = self.parenthesized(Self::expr)?;
        if values.len() != columns.len() {
            let (columns, values) = (columns.len(), values.len());
            let message = format!("INSERT names {columns} columns and has {values} values");
            return Err(Error::statement(message).at(span));
        }
        let pairs = columns.into_iter().zip(values);
        Ok(Effect::Columns(pairs.map(|(column, value)| Assignment { column, value }).collect()))
    }

    fn maintenance(&mut self) -> Result<Option<Write>> {
        let verbs = ["TRUNCATE", "OPTIMIZE", "VACUUM", "RESTORE"];
        let Some(verb) = verbs.into_iter().find(|verb| self.words(verb)) else {
            return self.repair_or_conversion();
        };
        _ = self.has_more() && self.words("TABLE");
        let name = self.name()?;
        let action = match verb {
            "TRUNCATE" if self.ahead("PARTITION") => {
                Action::Partitions(PartitionChange::Truncate(self.partition_spec()?))
            }
            "TRUNCATE" => Action::Truncate,
            "OPTIMIZE" => Action::Optimize(self.after("WHERE", Self::condition)?),
            "VACUUM" => {
                self.words("FULL");
                let retained_hours = self.after("RETAIN", Self::hours)?;
                Action::Vacuum { retained_hours, dry_run: self.words("DRY RUN") }
            }
            _ => {
                self.words("TO");
                match self.sql.maybe_parse_table_version()? {
                    Some(version) => Action::Restore(version),
                    None => return self.expected("VERSION AS OF or TIMESTAMP AS OF"),
                }
            }
        };
        self.refuse(&["ZORDER BY", "FULL", "LITE", "USING INVENTORY"])?;
        Ok(Some(Write::new(name, action)))
    }

    fn hours(&mut self) -> Result<f64> {
        match &self.sql.peek_token_ref().token {
            Token::Number(digits, _) if let Ok(hours) = digits.parse() => {
                self.sql.advance_token();
                self.expect("HOURS").map(|()| hours)
            }
            _ => self.expected("a number of hours"),
        }
    }
}
