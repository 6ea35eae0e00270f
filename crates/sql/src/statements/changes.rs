//! The statements that change a table's rows or look after its files.

use limno_plan::{
    Action, Assignment, Clause, Command, Effect, Ident, Insert, InsertTarget, Inserts, Merge,
    PartitionChange, Query, With, Write,
};
use limno_types::{Error, Result};

use crate::lexer::Kind;
use crate::parser::Parser;

const ROW_CHANGES: [&str; 7] = ["APPLY", "AUTO", "INSERT", "DELETE", "ERASE", "UPDATE", "MERGE"];

#[derive(Clone, Copy, PartialEq)]
enum When {
    Matched,
    NotMatched,
    NotMatchedBySource,
}

impl Parser<'_, '_> {
    pub(super) fn change(&mut self) -> Result<Option<Command>> {
        let with = if self.is_change_after_with() { self.with()? } else { None };
        let write = if self.words("INSERT") {
            self.insert(None)?
        } else if self.has_insert_after_from(0) {
            return self.inserts(with).map(Some);
        } else if self.words("DELETE") {
            self.expect("FROM")?;
            self.aliased("WHERE", |parser| {
                Ok(Action::Delete(parser.after("WHERE", Self::condition)?))
            })?
        } else if self.words("ERASE") {
            self.expect("FROM")?;
            self.aliased("WHERE", |parser| {
                parser.expect("WHERE")?;
                Ok(Action::Erase {
                    condition: parser.condition()?,
                    dry_run: parser.words("DRY RUN"),
                })
            })?
        } else if self.words("UPDATE") {
            self.aliased("SET", |parser| {
                parser.expect("SET")?;
                Ok(Action::Update(parser.assignments()?, parser.after("WHERE", Self::condition)?))
            })?
        } else if self.words("MERGE") {
            let evolves_schema = self.words("WITH SCHEMA EVOLUTION");
            self.expect("INTO")?;
            self.aliased("USING", |parser| parser.merge(evolves_schema))?
        } else if self.words("APPLY CHANGES") || self.words("AUTO CDC") {
            self.apply()?
        } else if self.words("COPY INTO") {
            self.copy_into()?
        } else if self.words("REORG") {
            self.reorg()?
        } else {
            return Ok(self.maintenance()?.map(|write| Command::Write(write.into())));
        };
        Ok(Some(Command::Write(Write { with, ..write }.into())))
    }

    /// `FROM source INSERT … SELECT …`, with one INSERT or several.
    fn inserts(&mut self, with: Option<With>) -> Result<Command> {
        self.expect("FROM")?;
        let source = self.nested(Self::tables)?;
        self.expect("INSERT")?;
        if self.next_insert(0).is_none() {
            return Ok(Command::Write(Write { with, ..self.insert(Some(source))? }.into()));
        }
        let mut targets = Vec::new();
        while targets.is_empty() || self.words("INSERT") {
            let Write { table, action, .. } = self.insert(Some(Inserts::SOURCE))?;
            targets.push(match action {
                Action::Insert(insert) => InsertTarget::Table(table.name, insert.into()),
                Action::InsertDirectory(insert) => InsertTarget::Directory(table.name, insert),
                _ => return Err(Error::internal("an INSERT is another action")),
            });
        }
        Ok(Command::Inserts(Inserts { with, source, targets }.into()))
    }

    /// Whether a WITH comes next that is not a query's.
    fn is_change_after_with(&self) -> bool {
        if !self.ahead("WITH") {
            return false;
        }
        // The first word after a bracket that does not go on with the WITH starts the statement.
        let mut ahead = 0;
        while self.peek(ahead).kind != Kind::End {
            let (token, skipped) = (self.peek(ahead), self.peek(ahead).to_close as usize);
            ahead += skipped + 1;
            if token.is("(") && !self.peek(ahead).is_any(&[",", "AS", "("]) {
                break;
            }
        }
        self.peek(ahead).is_any(&ROW_CHANGES) || self.has_insert_after_from(ahead)
    }

    /// Whether `FROM t INSERT INTO …` is at `start`.
    fn has_insert_after_from(&self, start: usize) -> bool {
        self.peek(start).is("FROM") && self.next_insert(start).is_some()
    }

    /// How far ahead the next INSERT outside brackets is.
    fn next_insert(&self, mut ahead: usize) -> Option<usize> {
        while self.peek(ahead).kind != Kind::End {
            if self.peek(ahead).is("INSERT") && self.peek(ahead + 1).is_any(&["INTO", "OVERWRITE"])
            {
                return Some(ahead);
            }
            ahead += self.peek(ahead).to_close as usize + 1;
        }
        None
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

    /// `from` is the source that was written before INSERT, if one was.
    fn insert(&mut self, from: Option<Query>) -> Result<Write> {
        let evolves_schema = self.words("WITH SCHEMA EVOLUTION");
        let overwrite = self.words("OVERWRITE");
        if !overwrite {
            self.expect("INTO")?;
        }
        if overwrite && self.is_directory_ahead() {
            return self.directory_insert(from);
        }
        self.words("TABLE");
        let (name, spec) = (self.name()?, self.partition_spec()?);
        let if_not_exists = self.spares_partition(overwrite, &spec)?;
        let by_name = self.words("BY NAME");
        let has_columns = !by_name && self.is_column_list_ahead();
        let columns = has_columns.then(|| self.parenthesized(Self::identifier)).transpose()?;
        let replace_where = match overwrite || !spec.is_empty() {
            true => None,
            false => self.after("REPLACE WHERE", Self::condition)?,
        };
        let (columns, query) = (columns.unwrap_or_default(), self.query_on(from)?.into());
        let insert = Insert {
            evolves_schema,
            overwrite,
            spec,
            if_not_exists,
            columns,
            by_name,
            replace_where,
            query,
        };
        Ok(Write::new(name, Action::Insert(insert)))
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|parser| {
            let column = parser.dotted()?;
            parser.expect("=")?;
            Ok(Assignment { column, value: parser.expr()? })
        })
    }

    fn merge(&mut self, evolves_schema: bool) -> Result<Action> {
        self.expect("USING")?;
        let source = Box::new(self.relation()?);
        if matches!(*source, Query::Join(_)) {
            return Err(self.unsupported("a join as the source (put it in a query)"));
        }
        self.expect("ON")?;
        let (on, mut clauses) = (self.condition()?, [Vec::new(), Vec::new(), Vec::new()]);
        while clauses.iter().all(Vec::is_empty) || !self.is_done() {
            let span = self.span();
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
        let span = self.span();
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
        if let Some(write) = self.check_or_manifests()? {
            return Ok(Some(write));
        }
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
            "OPTIMIZE" => self.optimize()?,
            "VACUUM" => self.vacuum()?,
            _ => {
                self.words("TO");
                match self.table_version()? {
                    Some(version) => Action::Restore(version),
                    None => return self.expected("VERSION AS OF or TIMESTAMP AS OF"),
                }
            }
        };
        self.refuse(&["FULL", "LITE", "USING INVENTORY"])?;
        Ok(Some(Write::new(name, action)))
    }

    pub(super) fn hours(&mut self) -> Result<f64> {
        match self.peek(0) {
            token
                if token.kind == Kind::Number
                    && let Ok(hours) = token.text.parse() =>
            {
                self.advance();
                self.expect("HOURS").map(|()| hours)
            }
            _ => self.expected("a number of hours"),
        }
    }
}
