//! Writes the new versions of the rows that a MERGE updates.

use limno_exec::scan::Positions;
use limno_plan::Expr;
use limno_plan::build::{bound, call, column, select};
use limno_types::{Error, Result};

use super::matching::{Matches, Taken};
use super::source::ROW_NUMBER;
use super::{Holds, Merging};
use crate::attempt::Job;
use crate::rows::expressions::lower;
use crate::rows::shape::Value;
use crate::target::edit::Edit;
use crate::target::{ADDRESS, row_id};

impl Merging<'_> {
    pub(super) async fn update(
        &self,
        job: &Job<'_>,
        edit: &mut Edit,
        matches: &Matches,
    ) -> Result<()> {
        for (kind, clause, Taken { picks, source_rows }) in matches.by_clause(self.merge) {
            let Some(values) = self.values(job, clause, true)? else { continue };
            self.shape.check_update(&values)?;
            let (id, expected) = (row_id(&job.transaction, self.alias), edit.target.count(picks));
            // As with `SET *`, where each row of the source matches one row: no join is needed.
            let is_replacement = id.is_none()
                && Some(source_rows.len()) == expected
                && values.iter().all(|value| self.needs_no_old_row(value));
            // The sides have about as many rows, so the one with fewer columns is the smaller.
            let kept = values.iter().filter(|value| matches!(value, Value::Kept(_))).count();
            let holds = if 2 * kept < values.len() { Holds::Target } else { Holds::Source };
            let query = |values| match kind {
                0 if is_replacement => select(values, bound(1, &self.source.alias)),
                0 => self.joined(values, self.pairing(matches), holds),
                _ => select(values, bound(0, self.alias)),
            };
            let chosen = Positions::Only(source_rows.clone());
            let source = self.source.relation(chosen, matches.partners.clone())?;
            let relations = vec![edit.target.old_rows(job, picks)?, source];
            let rows = self.shape.rows(job, values, id, self.fields(), query, relations).await?;
            if Some(edit.sink.add(job, rows, "update_postimage").await?) != expected {
                return Err(Error::statement(
                    "the ON condition matched other rows when it was evaluated again. Make it \
                     deterministic",
                ));
            }
        }
        Ok(())
    }

    /// A condition that gives the matching pairs again. With partners, it reads none of the keys.
    fn pairing(&self, matches: &Matches) -> Expr {
        let sides = [column(self.alias, ADDRESS), column(&self.source.alias, ROW_NUMBER)];
        if matches.partners.is_some() { call("=", sides) } else { self.merge.on.expr.clone() }
    }

    /// It knows that only of the table's own values, and of the source's columns.
    fn needs_no_old_row(&self, value: &Value) -> bool {
        let name = match value {
            Value::Absent => return true,
            Value::Given(expr) => expr.as_name().map(lower),
            Value::Kept(_) | Value::Patched(..) => None,
        };
        let Some([table, column]) = name.as_deref() else { return false };
        *table == self.source.alias.lower()
            && *table != self.alias.lower()
            && self.source.columns().any(|(name, _)| name.to_lowercase() == *column)
    }
}
