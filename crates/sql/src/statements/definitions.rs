//! CREATE and DROP, for databases, tables and views.

use limno_plan::{
    Action, Command, Creation, Database, Ident, Kind, Lifetime, Naming, NewTable, NewView,
    ObjectName, StoredView, ViewColumn, Write,
};
use limno_types::{Error, Result};

use super::storage::StorageClauses;
use crate::parser::Parser;

const VIEWS: [(&str, Lifetime); 5] = [
    ("VIEW", Lifetime::Stored),
    ("TEMP VIEW", Lifetime::Temporary),
    ("TEMPORARY VIEW", Lifetime::Temporary),
    ("GLOBAL TEMP VIEW", Lifetime::Global),
    ("GLOBAL TEMPORARY VIEW", Lifetime::Global),
];

impl Parser<'_, '_> {
    pub(super) fn definition(&mut self) -> Result<Option<Command>> {
        if self.is_query_ahead() || self.ahead("INSERT") {
            return Ok(None);
        }
        if let Some(naming) = self.drop()? {
            return Ok(Some(Command::Name(naming)));
        }
        if let Some(naming) = self.function_definition()? {
            return Ok(Some(Command::Name(naming)));
        }
        if self.database_word("CREATE") {
            return Ok(Some(Command::Name(self.database()?)));
        }
        let starts = [
            ("CREATE", Creation::New),
            ("CREATE EXTERNAL", Creation::New),
            ("CREATE OR REPLACE", Creation::OrReplace),
            ("REPLACE", Creation::Replace),
        ];
        for (start, creation) in starts {
            if self.words(&format!("{start} TABLE")) {
                let write = self.table(creation, start.ends_with("EXTERNAL"))?;
                return Ok(Some(Command::Write(Box::new(write))));
            }
        }
        for (start, creation) in [starts[0], starts[2]] {
            for (kind, lifetime) in VIEWS {
                if self.words(&format!("{start} {kind}")) {
                    let creation = self.if_not_exists(creation)?;
                    let name = self.name()?;
                    return self.view(name, creation, lifetime).map(Some);
                }
            }
        }
        self.alteration()
    }

    fn drop(&mut self) -> Result<Option<Naming>> {
        if self.database_word("DROP") {
            let (if_exists, name) = (self.words("IF EXISTS"), self.name()?);
            let cascade = !self.words("RESTRICT") && self.words("CASCADE");
            return Ok(Some(Naming::DropDatabase { name, if_exists, cascade }));
        }
        let kinds = [("DROP TABLE", Kind::Table), ("DROP VIEW", Kind::View)];
        let Some((_, kind)) = kinds.into_iter().find(|(start, _)| self.words(start)) else {
            return Ok(None);
        };
        let (if_exists, name) = (self.words("IF EXISTS"), self.name()?);
        // There is no trash folder to pass by.
        self.words("PURGE");
        Ok(Some(Naming::Drop { kind, name, if_exists }))
    }

    pub(super) fn if_not_exists(&mut self, creation: Creation) -> Result<Creation> {
        match (self.words("IF NOT EXISTS"), creation) {
            (false, _) => Ok(creation),
            (true, Creation::New) => Ok(Creation::IfNotExists),
            _ => Err(Error::statement("REPLACE and IF NOT EXISTS contradict each other. Keep one")),
        }
    }

    fn database(&mut self) -> Result<Naming> {
        let (creation, name) = (self.if_not_exists(Creation::New)?, self.name()?);
        let mut database = Database::default();
        loop {
            if self.words("COMMENT") {
                database.comment = Some(self.string()?);
            } else if self.words("LOCATION") || self.words("MANAGED LOCATION") {
                database.location = Some(self.string()?);
            } else if self.words("WITH DBPROPERTIES") || self.words("WITH PROPERTIES") {
                database.properties.extend(self.properties()?);
            } else {
                return Ok(Naming::CreateDatabase { name, creation, database });
            }
        }
    }

    fn table(&mut self, creation: Creation, is_external: bool) -> Result<Write> {
        let (creation, name) = (self.if_not_exists(creation)?, self.name()?);
        let (mut table, mut storage) = (NewTable::new(creation), StorageClauses::default());
        table.is_external = is_external;
        if self.origin(&mut table)? {
            return Ok(Write::new(name, Action::Create(table)));
        }
        let mut keys = Vec::new();
        if self.is_column_list_ahead() {
            self.parenthesized(|parser| parser.table_element(&mut table, &mut keys))?;
        }
        let mut given = Vec::new();
        loop {
            let (span, word) = (self.span(), self.peek(0).text.to_uppercase());
            if given.contains(&word) {
                return Err(Error::statement(format!("{word} is given twice")).at(span));
            }
            if !self.storage_clause(&mut storage)? && !self.table_clause(&mut table)? {
                break;
            }
            given.push(word);
        }
        storage.apply(&mut table)?;
        table.take_keys(&name, keys)?;
        if self.words("AS") || self.is_query_ahead() && !self.ahead("WITH ROW FILTER") {
            table.query = Some(self.query()?.into());
        }
        Ok(Write::new(name, Action::Create(table)))
    }

    pub(super) fn is_column_list_ahead(&self) -> bool {
        let is_query =
            ["( SELECT", "( WITH", "( VALUES (", "( ("].iter().any(|start| self.ahead(start));
        self.ahead("(") && !is_query
    }

    /// False if no clause comes next.
    pub(super) fn table_clause(&mut self, table: &mut NewTable) -> Result<bool> {
        self.refuse(&["STORED BY", "SKEWED BY"])?;
        self.refuse(&["DEFAULT COLLATION"])?;
        if self.words("PARTITIONED BY") {
            self.parenthesized(|parser| parser.partition_key(table))?;
        } else if self.words("CLUSTER BY") {
            table.clustering = self.clustering_columns()?;
        } else if self.words("LOCATION") {
            table.location = Some(self.string()?);
        } else if self.words("COMMENT") {
            table.comment = Some(self.string()?);
        } else if self.words("TBLPROPERTIES") {
            table.properties.extend(self.properties()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// With a type, as in Hive, it adds the column too.
    fn partition_key(&mut self, table: &mut NewTable) -> Result<()> {
        let name = self.identifier()?.value;
        match self.peek(0) {
            token if token.is("(") => {
                let what = "partitioning by an expression (partition by a generated column)";
                return Err(self.unsupported(what));
            }
            token if token.is_name() => table.columns.push(self.column(&name)?),
            _ => {}
        }
        table.partitioning.push(name);
        Ok(())
    }

    pub(super) fn view_column(&mut self) -> Result<ViewColumn> {
        let (name, comment) = (self.identifier()?.value, self.after("COMMENT", Self::string)?);
        Ok(ViewColumn { name, comment, field_type: None })
    }

    pub(super) fn view(
        &mut self,
        name: ObjectName,
        creation: Creation,
        lifetime: Lifetime,
    ) -> Result<Command> {
        let (mut columns, mut stored) = (Vec::new(), StoredView::default());
        let mut declared = None;
        let after_list = self.peek(self.peek(0).to_close as usize + 1);
        if lifetime != Lifetime::Stored && self.ahead("(") && after_list.is("USING") {
            declared = Some(self.declared_columns()?);
        } else if self.ahead("(") {
            columns = self.parenthesized(|parser| {
                let span = parser.span();
                let column = parser.view_column()?;
                let name = Ident { span, ..Ident::new(&column.name) };
                stored.columns.push(column);
                Ok(name)
            })?;
        }
        stored.comment = self.after("COMMENT", Self::string)?;
        stored
            .properties
            .extend(self.after("TBLPROPERTIES", Self::properties)?.unwrap_or_default());
        let query = if lifetime != Lifetime::Stored && self.words("USING") {
            self.data_source(declared)?
        } else {
            self.expect("AS")?;
            let (query, sql) = self.with_text(Self::query)?;
            stored.sql = sql;
            query
        };
        let view = NewView { name, creation, lifetime, columns, query, stored };
        Ok(Command::Name(Naming::CreateView(Box::new(view))))
    }
}
