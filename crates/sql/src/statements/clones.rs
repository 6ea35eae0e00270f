//! What follows the name in CREATE TABLE … CLONE and CREATE TABLE … LIKE.

use limno_plan::{NewTable, Origin};
use limno_types::{Error, Result};

use super::storage::StorageClauses;
use crate::parser::Parser;

const FORMAT_CLAUSES: [&str; 3] = ["USING", "ROW FORMAT", "STORED AS"];

impl Parser<'_, '_> {
    /// False if the table is not modelled on another. Otherwise, the statement is read to its end.
    pub(super) fn origin(&mut self, table: &mut NewTable) -> Result<bool> {
        let is_shallow = self.words("SHALLOW CLONE");
        if is_shallow || self.words("DEEP CLONE") || self.words("CLONE") {
            table.origin = Some(Origin::Clone { source: self.table_name()?, is_shallow });
            while self.place_or_properties(table)? {}
        } else if self.words("LIKE") {
            self.like(table)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn like(&mut self, table: &mut NewTable) -> Result<()> {
        let (source, mut storage) = (self.name()?, StorageClauses::default());
        let (mut has_format, mut given) = (false, Vec::new());
        loop {
            if let Some(clause) = FORMAT_CLAUSES.into_iter().find(|clause| self.ahead(clause)) {
                if given.contains(&clause) {
                    return Err(self.given_twice(clause));
                }
                given.push(clause);
                // Hive has several formats, so that one leaves the choice to the source.
                has_format |= !self.ahead("USING hive");
                self.storage_clause(&mut storage)?;
            } else if !self.place_or_properties(table)? {
                break;
            }
        }
        table.origin = Some(Origin::Like { source, has_format });
        storage.apply(table)
    }

    /// False if neither comes next.
    fn place_or_properties(&mut self, table: &mut NewTable) -> Result<bool> {
        if self.ahead("LOCATION") && table.location.is_some() {
            return Err(self.given_twice("LOCATION"));
        }
        if self.ahead("TBLPROPERTIES") && !table.properties.is_empty() {
            return Err(self.given_twice("TBLPROPERTIES"));
        }
        if self.words("LOCATION") {
            table.location = Some(self.string()?);
        } else if self.words("TBLPROPERTIES") {
            table.properties = self.properties()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn given_twice(&self, clause: &str) -> Error {
        Error::statement(format!("{clause} is given twice")).at(self.span())
    }
}
