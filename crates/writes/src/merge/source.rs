//! The source of a MERGE, computed once so that every step sees the same rows.

use arrow::array::Int64Array;
use arrow::datatypes::DataType;
use limno_exec::files::Destination;
use limno_exec::relation::Relation;
use limno_exec::scan::Positions;
use limno_exec::staged::{Staged, StagedView};
use limno_plan::{Ident, Query};
use limno_resolver::Surroundings;
use limno_types::{Result, Type};

use crate::attempt::Job;

/// The last column, which no statement can name.
pub(super) const ROW_NUMBER: &str = "__limno row number";

pub(super) struct Source {
    pub(super) alias: Ident,
    /// As they are spelled, and without the row's number.
    names: Vec<String>,
    types: Vec<Type>,
    kept: StagedView,
    /// The query itself, if its rows go straight into the table. Then none is kept.
    pub(super) unread: Option<Relation>,
}

impl Source {
    pub(super) async fn read(job: &Job<'_>, query: &Query, is_kept: bool) -> Result<Self> {
        let alias = query.name().cloned().unwrap_or_else(|| Ident::new("__limno source"));
        let loading = Surroundings::loading(Destination::new(job.transaction.schema().clone()));
        let relation = job.context.plan_in(&job.write.within(query.clone()), &loading).await?;
        let (names, types) = (relation.names.clone(), relation.types.clone());
        let (staged, unread) = match is_kept {
            true => (Staged::read(&job.context.execution, relation).await?, None),
            false => (Staged::empty(relation.plan.schema().as_arrow()), Some(relation)),
        };
        let is_sent = job.context.dispatcher.is_some();
        let kept = StagedView { is_sent, ..StagedView::new(staged) };
        Ok(Self { alias, names, types, kept, unread })
    }

    /// The number of those that are kept.
    pub(super) fn rows(&self) -> u64 {
        self.kept.staged.rows() as u64
    }

    /// Each column's name and type.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, &DataType)> {
        let types = self.kept.staged.schema().fields().iter().map(|field| field.data_type());
        self.names.iter().map(String::as_str).zip(types)
    }

    /// Some of the kept rows. `labels` has a value for each of all, to stand for its [`ROW_NUMBER`].
    pub(super) fn relation(&self, rows: Positions, labels: Option<Int64Array>) -> Result<Relation> {
        let view = StagedView { chosen: rows.into(), labels, ..self.kept.clone() };
        let mut relation = view.relation()?;
        relation.names = self.names.iter().cloned().chain([ROW_NUMBER.to_owned()]).collect();
        relation.types[..self.types.len()].clone_from_slice(&self.types);
        Ok(relation)
    }
}
