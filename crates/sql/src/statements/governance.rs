//! Refuses by name what Unity Catalog and Hive have for access, tags and volumes.
//!
//! limno has no users, so a rule that it took would protect nothing.

use limno_types::{Error, ErrorKind, Result};

use crate::parser::Parser;

const ACCESS: &str = "whoever can read the files can read the tables";
const TAGS: &str = "use a comment or a property";
const VOLUMES: &str = "use a folder's own path in place of /Volumes";

/// Phrases, with what to know about them.
type Refusals = [(&'static [&'static str], &'static str)];

/// First words.
const STATEMENTS: &Refusals = &[
    (&["GRANT", "REVOKE", "DENY", "SHOW GRANT", "SHOW GRANTS", "SET ROLE"], ACCESS),
    (&["SET SESSION AUTHORIZATION", "CREATE POLICY", "CREATE OR REPLACE POLICY"], ACCESS),
    (&["SET TAG ON", "UNSET TAG ON"], TAGS),
    (&["CREATE VOLUME", "CREATE EXTERNAL VOLUME", "ALTER VOLUME", "DROP VOLUME"], VOLUMES),
    (&["SHOW VOLUMES", "COMMENT ON VOLUME"], VOLUMES),
];
/// Parts of CREATE and ALTER.
const CLAUSES: &Refusals = &[
    (&["OWNER TO", "SET OWNER", "MASK", "SET MASK", "DROP MASK"], ACCESS),
    (&["WITH ROW FILTER", "SET ROW FILTER", "DROP ROW FILTER"], ACCESS),
    (&["SET TAGS", "UNSET TAGS"], TAGS),
];

impl Parser<'_, '_> {
    /// What `read` parses, unless the statement is one of these, or `read` stops at such a clause.
    pub(super) fn ungoverned<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<T> {
        // `SET role = 1` sets a variable.
        if !self.ahead("SET ROLE") || self.peek(2).is_name() {
            self.refuse_among(STATEMENTS)?;
        }
        let defines = self.peek(0).is_any(&["CREATE", "ALTER", "REPLACE"]);
        let parsed = read(self);
        if defines {
            self.refuse_among(CLAUSES)?;
        }
        parsed
    }

    fn refuse_among(&self, refusals: &Refusals) -> Result<()> {
        for (phrases, advice) in refusals {
            if let Some(phrase) = phrases.iter().find(|phrase| self.ahead(phrase)) {
                let message =
                    format!("{} is not supported: {advice}", phrase.trim_end_matches(" ON"));
                return Err(Error::new(ErrorKind::Unsupported, message).at(self.span()));
            }
        }
        Ok(())
    }
}
