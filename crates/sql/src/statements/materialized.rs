//! CREATE, REFRESH and DROP MATERIALIZED VIEW.

use limno_plan::{Action, Command, Creation, Naming, NewTable, StoredView, Write};
use limno_types::Result;

use crate::parser::Parser;

impl Parser<'_, '_> {
    pub(super) fn materialized_view(&mut self) -> Result<Option<Command>> {
        if self.words("DROP MATERIALIZED VIEW") {
            let (if_exists, name) = (self.words("IF EXISTS"), self.name()?);
            return Ok(Some(Command::Name(Naming::DropMaterializedView { name, if_exists })));
        }
        let write = if self.words("REFRESH MATERIALIZED VIEW") {
            self.refresh()?
        } else if self.words("CREATE MATERIALIZED VIEW") {
            self.new_materialized_view(Creation::New)?
        } else if self.words("CREATE OR REPLACE MATERIALIZED VIEW") {
            self.new_materialized_view(Creation::OrReplace)?
        } else {
            return Ok(None);
        };
        Ok(Some(Command::Write(write.into())))
    }

    /// From the view's name on.
    pub(super) fn refresh(&mut self) -> Result<Write> {
        let (name, is_full) = (self.name()?, self.words("FULL"));
        self.words("SYNC");
        self.refuse(&["ASYNC"])?;
        Ok(Write::new(name, Action::Refresh { is_full }))
    }

    fn new_materialized_view(&mut self, creation: Creation) -> Result<Write> {
        let (mut table, name) = (NewTable::new(self.if_not_exists(creation)?), self.name()?);
        let mut view = StoredView::default();
        if self.ahead("(") {
            view.columns = self.parenthesized(Self::view_column)?;
        }
        while self.table_clause(&mut table)? {}
        if !table.columns.is_empty() {
            return Err(self.unsupported("a type in a view's PARTITIONED BY"));
        }
        self.refuse(&["SCHEDULE", "TRIGGER"])?;
        self.expect("AS")?;
        view.sql = self.with_text(Self::query)?.1;
        Ok(Write::new(name, Action::CreateView(table, view)))
    }
}
