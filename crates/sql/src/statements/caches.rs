//! The statements on a cluster's caches, statistics and jars. limno has none of those.

use limno_plan::{
    Action, Command, Creation, Lifetime, Naming, NewView, ObjectName, Read, StoredView, Write,
};
use limno_types::Result;

use crate::lexer::Kind;
use crate::parser::Parser;

const NEEDLESS: [&str; 9] = [
    "ADD ARCHIVE",
    "ADD ARCHIVES",
    "ADD FILE",
    "ADD FILES",
    "ADD JAR",
    "ADD JARS",
    "CLEAR CACHE",
    "REFRESH FUNCTION",
    "UNCACHE TABLE IF EXISTS",
];

impl Parser<'_, '_> {
    pub(super) fn cache_statement(&mut self) -> Result<Option<Command>> {
        if NEEDLESS.iter().any(|start| self.words(start)) {
            while !self.is_done() {
                self.advance();
            }
            return Ok(Some(Command::Check(None)));
        }
        if self.words("CACHE TABLE") || self.words("CACHE LAZY TABLE") {
            return self.cache().map(Some);
        }
        let checked = if self.ahead("CACHE SELECT") && self.words("CACHE") {
            Some(Read::DescribeQuery(self.query()?.into()))
        } else if self.words("ANALYZE TABLES") {
            let database = self.is_in().then(|| self.name()).transpose()?;
            self.statistics()?;
            database.map(|name| Read::Show(limno_plan::Show::Database(name)))
        } else if self.words("ANALYZE TABLE") {
            let name = self.name()?;
            if self.words("COMPUTE DELTA STATISTICS") {
                return Ok(Some(Command::Write(Write::new(name, Action::MendStatistics).into())));
            }
            self.partition_spec()?;
            self.statistics()?;
            return Ok(Some(Command::Refresh(name)));
        } else if self.words("UNCACHE TABLE") || self.words("REFRESH TABLE") {
            return Ok(Some(Command::Refresh(self.name()?)));
        } else if self.ahead("REFRESH") && self.peek(1).kind == Kind::String {
            self.advance();
            self.string()?;
            None
        } else if self.ahead("REFRESH") && self.peek(1).is_name() && !self.peek(2).is_name() {
            self.advance();
            return Ok(Some(Command::Refresh(self.name()?)));
        } else {
            return Ok(None);
        };
        Ok(Some(Command::Check(checked)))
    }

    /// With a query, it makes a temporary view.
    fn cache(&mut self) -> Result<Command> {
        let name: ObjectName = self.name()?;
        self.after("OPTIONS", Self::properties)?;
        if !self.words("AS") && self.is_done() {
            return Ok(Command::Refresh(name));
        }
        let (query, sql) = self.with_text(Self::query)?;
        let (creation, lifetime) = (Creation::New, Lifetime::Temporary);
        let stored = StoredView { sql, ..StoredView::default() };
        let view = NewView { name, creation, lifetime, columns: Vec::new(), query, stored };
        Ok(Command::Name(Naming::CreateView(Box::new(view))))
    }

    fn statistics(&mut self) -> Result<()> {
        self.expect("COMPUTE STATISTICS")?;
        _ = self.words("NOSCAN") || self.words("FOR ALL COLUMNS");
        if self.words("FOR COLUMNS") && !self.is_done() {
            self.list(Self::dotted)?;
        }
        Ok(())
    }
}
