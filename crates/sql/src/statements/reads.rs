//! Queries, EXPLAIN, DESCRIBE and SHOW.

use limno_plan::build::listing;
use limno_plan::{Command, Describe, Read, Relational, Show, ShowPartitions};
use limno_types::{Error, Result, class};

use crate::lexer::Kind;
use crate::parser::Parser;

/// First words of Spark statements that limno does not run, or does not explain.
const OTHER_STATEMENTS: [&str; 26] = [
    "ADD", "ALTER", "ANALYZE", "APPLY", "AUTO", "CACHE", "COMMENT", "CONVERT", "COPY", "CREATE",
    "DECLARE", "DELETE", "DROP", "EXECUTE", "INSERT", "LOAD", "MERGE", "MSCK", "OPTIMIZE",
    "REFRESH", "REORG", "RESTORE", "SHOW", "TRUNCATE", "UPDATE", "VACUUM",
];

impl Parser<'_, '_> {
    pub(super) fn read(&mut self) -> Result<Read> {
        if self.words("EXPLAIN") {
            return self.explain();
        }
        if self.words("DESCRIBE") || self.words("DESC") {
            return self.describe();
        }
        if self.words("VERIFY") {
            _ = self.has_more() && self.words("TABLE");
            return Ok(Read::Verify {
                table: self.table_name()?.into(),
                is_full: self.words("FULL"),
            });
        }
        match self.show()? {
            Some(show) => Ok(Read::Show(show)),
            None => self.relational("").map(Read::Relational),
        }
    }

    fn explain(&mut self) -> Result<Read> {
        let analyze = self.words("ANALYZE");
        // There is one level of detail, and it is the full one.
        _ = ["EXTENDED", "FORMATTED", "COST", "CODEGEN"].iter().any(|word| self.words(word));
        let (span, verb) = (self.span(), self.peek(0).text.to_uppercase());
        let change = if let Some(command) = self.materialized_view()? {
            Some(command)
        } else if self.words("REFRESH") {
            Some(Command::Write(self.refresh()?.into()))
        } else if let Some(definition) = self.definition()? {
            Some(definition)
        } else {
            self.change()?
        };
        let writes = match change {
            None => return Ok(Read::Explain { analyze, subject: self.relational("EXPLAIN ")? }),
            Some(_) if analyze => {
                let message =
                    format!("EXPLAIN ANALYZE would have to run the {verb}. Use EXPLAIN alone");
                return Err(Error::statement(message).at(span));
            }
            Some(Command::Write(write)) => vec![*write],
            Some(Command::Inserts(all)) => Vec::from_iter(
                all.targets.iter().map(|to| all.write(to, to.query().clone().reading(&all.source))),
            ),
            Some(_) => return Err(Error::unsupported(format!("EXPLAIN of this {verb}")).at(span)),
        };
        Ok(Read::ExplainWrites(writes))
    }

    /// `before` has the words that led here.
    fn relational(&mut self, before: &str) -> Result<Relational> {
        let latest = self.words("SHOW LATEST PARTITION");
        if latest || self.words("SHOW PARTITIONS") {
            let (table, spec) = (self.table_name()?, self.partition_spec()?);
            let filter = self.after("WHERE", Self::expr)?;
            let show = ShowPartitions { table, spec, filter, latest };
            return Ok(Relational::ShowPartitions(Box::new(show)));
        }
        if self.is_query_ahead() {
            return Ok(Relational::Query(self.query()?.into()));
        }
        let [first, second] = [0, 1].map(|ahead| self.peek(ahead).text.to_uppercase());
        match first.as_str() {
            "CREATE" | "DROP" | "SHOW" | "ALTER" if self.has_more() => {
                Err(self.unsupported(&format!("{before}{first} {second}")))
            }
            verb if OTHER_STATEMENTS.contains(&verb) => {
                Err(self.unsupported(&format!("{before}{verb}")))
            }
            _ => self.expected("a statement, such as SELECT"),
        }
    }

    fn describe(&mut self) -> Result<Read> {
        let has_more = self.has_more();
        if has_more && self.words("HISTORY") {
            let history = listing("history", self.table_name()?);
            return Ok(Read::Relational(Relational::Query(self.limited(history)?.into())));
        }
        if has_more && self.words("FUNCTION") {
            return self.describe_function().map(Read::Show);
        }
        if has_more && self.words("DETAIL") {
            return Ok(Read::DescribeDetail(Box::new(self.table_name()?)));
        }
        if has_more && self.words("CATALOG") {
            _ = self.has_more() && self.words("EXTENDED");
            return Ok(Read::Show(Show::Catalog(self.catalog()?)));
        }
        if has_more && self.database_word("") {
            _ = self.has_more() && self.words("EXTENDED");
            return Ok(Read::Show(Show::Database(self.name()?)));
        }
        if has_more
            && (self.words("QUERY")
                || ["SELECT", "WITH", "VALUES", "FROM", "("].iter().any(|w| self.ahead(w)))
        {
            return Ok(Read::DescribeQuery(self.query()?.into()));
        }
        self.words("TABLE");
        let is_extended = self.has_more() && (self.words("EXTENDED") || self.words("FORMATTED"));
        let (table, partition) = (self.table_name()?, self.partition_spec()?);
        let has_column = !self.is_done() && !self.ahead("AS JSON");
        let column = if has_column { self.dotted()? } else { Vec::new() };
        let describe = Describe { table, is_extended, partition, column }.into();
        match self.words("AS JSON") {
            false => Ok(Read::Describe(describe)),
            true if has_column => Err(Error::unsupported("DESCRIBE of one column AS JSON")),
            true if is_extended => Ok(Read::DescribeAsJson(describe)),
            true => Err(Error::of(
                class::DESCRIBE_JSON_NOT_EXTENDED,
                "AS JSON needs EXTENDED. Write DESCRIBE EXTENDED",
            )),
        }
    }

    fn show(&mut self) -> Result<Option<Show>> {
        let only_views = self.words("SHOW VIEWS");
        let databases = ["SHOW DATABASES", "SHOW SCHEMAS", "SHOW NAMESPACES"];
        Ok(Some(if only_views || self.words("SHOW TABLES") {
            let database = self.is_in().then(|| self.name()).transpose()?;
            Show::Relations { only_views, database, pattern: self.pattern()? }
        } else if databases.iter().any(|start| self.words(start)) {
            let catalog = self.is_in().then(|| self.catalog()).transpose()?;
            Show::Databases { catalog, pattern: self.pattern()? }
        } else if self.words("SHOW CATALOGS") {
            Show::Catalogs { pattern: self.pattern()? }
        } else if self.database_word("SHOW CURRENT") {
            Show::CurrentDatabase
        } else if self.words("SHOW TABLE EXTENDED") {
            let database = self.is_in().then(|| self.name()).transpose()?;
            Show::Information {
                database,
                pattern: self.pattern()?,
                partition: self.partition_spec()?,
            }
        } else if self.words("SHOW COLUMNS") {
            if !self.is_in() {
                return self.expected("IN");
            }
            let mut table = self.table_name()?;
            if self.is_in() {
                table.name.0.splice(..0, self.name()?.0);
            }
            Show::Columns(Box::new(table))
        } else if self.words("SHOW CREATE TABLE") {
            Show::Create(Box::new(self.table_name()?))
        } else if self.words("SHOW TBLPROPERTIES") {
            let table = Box::new(self.table_name()?);
            let key = self.ahead("(").then(|| self.enclosed(Self::property_key)).transpose()?;
            Show::Properties { table, key }
        } else {
            return self.show_functions();
        }))
    }

    pub(super) fn is_in(&mut self) -> bool {
        self.words("IN") || self.words("FROM")
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        let is_given = self.words("LIKE") || self.peek(0).kind == Kind::String;
        is_given.then(|| self.string()).transpose()
    }
}
