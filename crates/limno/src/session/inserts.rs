//! `FROM source INSERT … SELECT … INSERT … SELECT …`, which feeds several tables from one scan.
//!
//! The rows and the columns that some INSERT may need are staged, and each INSERT reads them
//! from there. An INSERT that reads more than that has its own result staged. So all see the tables as
//! they were before the first wrote. Each is then a commit of its own, as in Spark.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use limno_exec::frame::Frame;
use limno_exec::relation::Relation;
use limno_exec::settings::APP_ID;
use limno_exec::staged::stage;
use limno_functions::is_random;
use limno_plan::build::{call, filtered, select, star, table};
use limno_plan::{
    Expr, ExprKind, Ident, InsertTarget, Inserts, Label, ObjectName, Query, TableName, Write,
};
use limno_resolver::{Context, View, is_built_in};
use limno_storage::Storage;
use limno_types::{Error, Result, counted};

use super::Session;

impl Session {
    pub(super) async fn insert_each(&mut self, inserts: &Inserts, storage: Storage) -> Result<()> {
        if self.settings.value::<String>(APP_ID).is_some() {
            return Err(Error::statement(format!(
                "each INSERT would pass for a repeat of the one before. RESET {APP_ID}, or give \
                 each a statement of its own"
            )));
        }
        let mut context = self.context(storage.clone());
        let staged = staged_writes(&mut context, inserts).await?;
        let views = std::mem::replace(&mut self.names.temporary, context.names.temporary);
        let mut outcome = Ok(());
        for (done, write) in staged.iter().enumerate() {
            if let Err(mut error) = self.write(write, storage.clone()).await {
                if done > 0 {
                    let earlier = counted(done, "earlier INSERT");
                    let message =
                        format!("{}. The statement's {earlier} took effect", error.message());
                    error = error.reworded(message);
                }
                outcome = Err(error.or_at(write.table.name.span()));
                break;
            }
        }
        self.names.temporary = views;
        outcome
    }
}

/// The statement's writes, reading views that this adds to the context.
async fn staged_writes(context: &mut Context, inserts: &Inserts) -> Result<Vec<Write>> {
    // A slip in any of them is found before any row is read.
    for target in &inserts.targets {
        if let InsertTarget::Table(name, _) = target {
            context.require_table(&TableName::newest(name.clone()), "a write").await?;
        }
        let query = target.query().clone().reading(&inserts.source);
        context.plan_query(&inserts.within(query)).await?;
    }
    let shared = match shared_rows(context, inserts).await? {
        Some((rows, labels)) => {
            let input = staged_view(context, rows).await?.into();
            Some(Query::Labelled { input, labels: labels.into() })
        }
        None => None,
    };
    let mut staged = Vec::new();
    for target in &inserts.targets {
        let mut query = target.query().clone().reading(shared.as_ref().unwrap_or(&inserts.source));
        if shared.is_none() || query.parts_of_expressions().into_iter().any(may_read_tables) {
            let rows = context.plan_query(&inserts.within(query)).await?;
            query = select([star()], staged_view(context, rows).await?);
        }
        staged.push(inserts.write(target, query));
    }
    Ok(staged)
}

async fn staged_view(context: &mut Context, rows: Relation) -> Result<Query> {
    // No table of a catalog can have such a name.
    let name = format!("staged rows {}", context.names.temporary.0.len());
    let view = View::of_frame(name.clone(), Frame::Planned(stage(context, rows).await?));
    context.names.temporary.0.insert(name.clone(), Arc::new(view));
    Ok(table(TableName::newest(ObjectName(vec![Ident::new(name)]))))
}

/// What the INSERTs need of their source. `None` if each has to read it by itself.
async fn shared_rows(
    context: &Context,
    inserts: &Inserts,
) -> Result<Option<(Relation, Vec<Label>)>> {
    let queries = Vec::from_iter(inserts.targets.iter().map(InsertTarget::query));
    let parts = Vec::from_iter(queries.iter().flat_map(|query| query.parts_of_expressions()));
    if parts.iter().any(|part| names_file(part)) {
        return Ok(None);
    }
    let conditions: Option<Vec<Expr>> = queries.into_iter().map(steady_condition).collect();
    let filter = conditions.and_then(|all| all.into_iter().reduce(|a, b| call("or", [a, b])));
    let [wanted, whole] =
        [filter, None].map(|filter| inserts.within(filtered(inserts.source.clone(), filter)));
    // A condition may name the column of a LATERAL VIEW, which the source lacks.
    let (rows, mut labels) = match context.plan_from(&wanted).await {
        Ok(planned) => planned,
        Err(_) => context.plan_from(&whole).await?,
    };
    if !parts.iter().any(|part| matches!(part.kind, ExprKind::Star(_))) {
        let named: HashSet<_> =
            parts.iter().filter_map(|part| part.as_name()).flatten().map(Ident::lower).collect();
        // One column is always kept, to count the rows by.
        labels.retain(|label| label.column == 0 || named.contains(&label.name.to_lowercase()));
    }
    let kept = Vec::from_iter(BTreeSet::from_iter(labels.iter().map(|label| label.column)));
    for label in &mut labels {
        label.column = kept.partition_point(|column| *column < label.column);
    }
    let columns = rows.values().into_iter().zip(rows.names.clone()).enumerate();
    let columns = columns.filter(|(n, _)| kept.binary_search(n).is_ok());
    let (values, names) = columns.map(|(_, column)| column).unzip();
    Ok(Some((rows.project(values, names)?, labels)))
}

/// Staged rows come from no file.
fn names_file(part: &Expr) -> bool {
    let written = match &part.kind {
        ExprKind::Column(written, _) => written,
        ExprKind::Star(star) => &star.target,
        ExprKind::Call(call) => return call.name.starts_with("input_file"),
        _ => return false,
    };
    written.iter().any(|name| name.lower() == "_metadata")
}

/// A query's WHERE, if it keeps the same rows when it is applied twice.
fn steady_condition(mut query: &Query) -> Option<Expr> {
    let is_unsteady = |part: &Expr| {
        may_read_tables(part) || part.as_call().is_some_and(|call| is_random(&call.name))
    };
    loop {
        if let Query::Filter { condition, .. } = query {
            return (!condition.parts().any(is_unsteady)).then(|| condition.clone());
        }
        query = query.inputs().first()?;
    }
}

fn may_read_tables(part: &Expr) -> bool {
    part.is_subquery() || part.as_call().is_some_and(|call| !is_built_in(&call.name))
}
