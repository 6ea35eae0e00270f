//! Queries, EXPLAIN, DESCRIBE and SHOW.

use datafusion::sql::sqlparser::ast::{Expr, LimitClause, Query};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::Statements;
use crate::error::Result;
use crate::sql::build::{select_all, table, table_function};
use crate::sql::{Read, Relational, Show, ShowPartitions};

/// First words of Spark statements that limno does not run, or does not explain.
const OTHER_STATEMENTS: [&str; 25] = [
    "ADD", "ALTER", "ANALYZE", "APPLY", "AUTO", "CACHE", "COMMENT", "CONVERT", "COPY", "CREATE",
    "DECLARE", "DELETE", "DROP", "INSERT", "LOAD", "MERGE", "MSCK", "OPTIMIZE", "REFRESH", "REORG",
    "RESTORE", "SHOW", "TRUNCATE", "UPDATE", "VACUUM",
];

impl Statements<'_> {
    pub(super) fn read(&mut self) -> Result<Read> {
        if self.words("EXPLAIN") {
            let analyze = self.words("ANALYZE");
            // There is one level of detail, and it is the full one.
            _ = self.words("EXTENDED") || self.words("FORMATTED");
            return Ok(Read::Explain { analyze, subject: self.relational("EXPLAIN ")? });
        }
        if self.words("DESCRIBE") || self.words("DESC") {
            return self.describe();
        }
        match self.show()? {
            Some(show) => Ok(Read::Show(show)),
            None => self.relational("").map(Read::Relational),
        }
    }

    pub(super) fn query(&mut self) -> Result<Box<Query>> {
        match self.words("TABLE") {
            true => Ok(Box::new(select_all(table(self.table_name()?), None))),
            false => Ok(self.sql.parse_query()?),
        }
    }

    pub(super) fn is_query_ahead(&self) -> bool {
        ["SELECT", "WITH", "VALUES", "TABLE", "("].iter().any(|start| self.ahead(start))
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
            return self.query().map(Relational::Query);
        }
        let [first, second] = self.sql.peek_tokens().map(|token| token.to_string().to_uppercase());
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
            let mut query = select_all(table_function("history", self.table_name()?), None);
            if self.words("LIMIT") {
                let limit = Some(Expr::Value(self.sql.parse_number_value()?));
                query.limit_clause =
                    Some(LimitClause::LimitOffset { limit, offset: None, limit_by: vec![] });
            }
            return Ok(Read::Relational(Relational::Query(Box::new(query))));
        }
        if has_more && self.words("DETAIL") {
            return Ok(Read::DescribeDetail(Box::new(self.table_name()?)));
        }
        if has_more && self.database_word("") {
            _ = self.has_more() && self.words("EXTENDED");
            return Ok(Read::Show(Show::Database(self.name()?)));
        }
        if has_more
            && (self.words("QUERY") || ["SELECT", "WITH", "VALUES"].iter().any(|w| self.ahead(w)))
        {
            return Ok(Read::DescribeQuery(self.sql.parse_query()?));
        }
        self.words("TABLE");
        if has_more && (self.ahead("EXTENDED") || self.ahead("FORMATTED")) {
            return Err(self.unsupported("DESCRIBE EXTENDED (use DESCRIBE and DESCRIBE DETAIL)"));
        }
        Ok(Read::Describe(Box::new(self.table_name()?)))
    }

    fn show(&mut self) -> Result<Option<Show>> {
        let only_views = self.words("SHOW VIEWS");
        let databases = ["SHOW DATABASES", "SHOW SCHEMAS", "SHOW NAMESPACES"];
        Ok(Some(if only_views || self.words("SHOW TABLES") {
            let database = self.is_in().then(|| self.name()).transpose()?;
            Show::Relations { only_views, database, pattern: self.pattern()? }
        } else if databases.iter().any(|start| self.words(start)) {
            Show::Databases { pattern: self.pattern()? }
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
            return Ok(None);
        }))
    }

    fn is_in(&mut self) -> bool {
        self.words("IN") || self.words("FROM")
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        let is_given = self.words("LIKE")
            || matches!(self.sql.peek_token_ref().token, Token::SingleQuotedString(_));
        is_given.then(|| self.string()).transpose()
    }
}
