//! EXPLAIN: the plan, and in plain words what it does with each table's files.

use arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNode;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::metrics::MetricType;
use futures::TryStreamExt;
use limno_exec::table::{Access, Reason, Table};
use limno_plan::build::{alias, filtered, join, table};
use limno_plan::{Action, Condition, JoinCondition, JoinKind, Query, Relational, Write};
use limno_resolver::Context;
use limno_sql::parse_query;
use limno_types::{Result, counted, grouped};

use super::{describe, plan, text_rows};

pub(super) async fn explain(
    context: &Context,
    subject: &Relational,
    analyze: bool,
) -> Result<RecordBatch> {
    result(context, plan_lines(context, subject, analyze).await?).await
}

/// For each write, what it would do, and the plan of the rows that it would write or change.
pub(super) async fn writes(context: &Context, writes: &[Write]) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for write in writes {
        if let Action::Refresh { is_full } = write.action {
            let (method, reason) = limno_writes::explain_refresh(context, write, is_full).await?;
            let text = format!(
                "== Refresh ==\nMethod: {method}\nReason: {reason}\nNothing has been written."
            );
            return text_rows(["plan"], vec![[Some(text)]]);
        }
        let whole = alias(table(write.table.clone()), &write.alias);
        let rows_where = |condition: &Option<Condition>| {
            Some(filtered(
                whole.clone(),
                condition.as_ref().map(|condition| condition.expr.clone()),
            ))
        };
        let (deed, rows) = match &write.action {
            Action::Create(new) => ("Creates", new.query.as_deref().cloned()),
            Action::Insert(insert) if insert.overwrite || insert.replace_where.is_some() => {
                ("Replaces rows of", Some(Query::clone(&insert.query)))
            }
            Action::Insert(insert) => ("Adds rows to", Some(Query::clone(&insert.query))),
            Action::CreateView(_, view) => ("Creates", Some(parse_query(&view.sql)?)),
            Action::Erase { condition, .. } => {
                ("Erases rows of", rows_where(&Some(condition.clone())))
            }
            Action::Delete(condition) => ("Deletes rows of", rows_where(condition)),
            Action::Update(_, condition) => ("Updates rows of", rows_where(condition)),
            Action::Merge(merge) => {
                let on = JoinCondition::On(merge.on.expr.clone());
                let kind =
                    match (merge.not_matched.is_empty(), merge.not_matched_by_source.is_empty()) {
                        (true, true) => JoinKind::Inner,
                        (true, false) => JoinKind::Left,
                        (false, true) => JoinKind::Right,
                        (false, false) => JoinKind::Full,
                    };
                (
                    "Merges rows into",
                    Some(join(whole.clone(), kind, Query::clone(&merge.source), on)),
                )
            }
            Action::Apply(apply) => ("Applies changes to", Some(Query::clone(&apply.source))),
            Action::Copy(_) | Action::LoadData(_) => ("Loads files into", None),
            Action::InsertDirectory(insert) => {
                ("Replaces the files in", Some(Query::clone(&insert.query)))
            }
            _ => ("Changes", None),
        };
        if !matches!(
            write.action,
            Action::Create(_)
                | Action::CreateView(..)
                | Action::Apply(_)
                | Action::InsertDirectory(_)
        ) {
            context.require_table(&write.table, "a write").await?;
        }
        let gap = if lines.is_empty() { "" } else { "\n" };
        lines.push(format!(
            "{gap}== Write ==\n{deed} {}. Nothing has been written.",
            write.table.name
        ));
        if let Some(rows) = rows {
            let query = Relational::Query(write.within(rows).into());
            lines.push(String::new());
            lines.extend(plan_lines(context, &query, false).await?.0);
        }
    }
    result(context, (lines, None)).await
}

/// With the count of the result's rows, if the plan has run.
async fn plan_lines(
    context: &Context,
    subject: &Relational,
    analyze: bool,
) -> Result<(Vec<String>, Option<usize>)> {
    if !analyze {
        context.only_explain();
    }
    let (plan, _) = plan(context, subject).await?;
    let (mut shown, mut rows) = (DisplayableExecutionPlan::new(plan.as_ref()), 0);
    if analyze {
        let mut batches =
            execute_stream(context.start(plan.clone()).await?, context.state.task_ctx())?;
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
        }
        shown = DisplayableExecutionPlan::with_metrics(plan.as_ref())
            .set_metric_types(vec![MetricType::Summary]);
    }
    let mut lines =
        vec!["== Plan ==".to_owned(), shown.indent(false).to_string().trim_end().to_owned()];
    lines.extend(context.resolved_first().iter().map(|note| format!("Resolved first: {note}")));
    if let Some(dispatcher) = &context.dispatcher {
        lines.push("\n== Cluster ==".to_owned());
        lines.extend(dispatcher.journal.jobs());
        lines.extend(match plan.exists(|node| Ok(dispatcher.operators.needs_executors(node)))? {
            true => (!analyze).then(|| "Executors read the data files.".to_owned()),
            false => {
                Some("The plan reads no table's data files, so the client runs it.".to_owned())
            }
        });
    }
    Ok((lines, analyze.then_some(rows)))
}

async fn result(
    context: &Context,
    (mut lines, rows): (Vec<String>, Option<usize>),
) -> Result<RecordBatch> {
    for table in context.tables.opened() {
        lines.extend(report(&table, rows.is_some()).await?);
    }
    lines.extend(rows.map(|rows| format!("\nThe result has {}.", counted(rows, "row"))));
    text_rows(["plan"], vec![[Some(context.secrets.hide_in_plan(&lines.join("\n")))]])
}

async fn report(table: &Table, analyze: bool) -> Result<Vec<String>> {
    // Taken first, so that counting the files for this report is not part of it.
    let read = table.storage.counts();
    let accesses = table.accesses();
    let mut lines = vec![format!("\n== {} ==", table.scan_name())];
    if accesses.is_empty() {
        lines.push("No data file is needed.".to_owned());
    } else {
        // Counting them would list every folder that the plan has passed over.
        let is_lazy = table.format.lists_folders() && !table.schema().partition_columns.is_empty();
        let files = if is_lazy { None } else { Some(describe::size(table).await?.0) };
        for (access, number) in accesses.iter().zip(1..) {
            let label = if accesses.len() > 1 { format!("Use {number}, ") } else { String::new() };
            lines.extend(describe_access(table, access, files, &label));
        }
        lines.extend(
            is_lazy.then(|| format!("{} listed", counted(read.directories as usize, "folder"))),
        );
    }
    if analyze {
        let (data, log) = (
            counted(read.data_files as usize, "data file"),
            counted(read.log_files as usize, "log file"),
        );
        lines.push(format!(
            "Really read: {data} ({}) and {log}",
            counted(read.data_bytes as usize, "byte")
        ));
    }
    Ok(lines)
}

fn describe_access(
    table: &Table,
    access: &Access,
    files: Option<usize>,
    label: &str,
) -> Vec<String> {
    let to_read: usize = access.to_read.values().sum();
    let skipped = files.map(|files| {
        format!(
            "{}: {} skipped, ",
            counted(files, "file"),
            grouped(files.saturating_sub(access.from_metadata + to_read))
        )
    });
    let source = if table.index.has_logged_statistics() { "metadata" } else { "their footers" };
    let summary = format!(
        "{label}{}{} answered from {source}, {} to be read",
        skipped.as_deref().unwrap_or("Files: "),
        grouped(access.from_metadata),
        grouped(to_read)
    );
    let reasons = access.to_read.iter().map(|(reason, &files)| {
        let (limit, why) = match reason {
            Reason::RowsNeeded => ("", "the query needs the rows themselves"),
            Reason::NoRowCount => ("", "the log has no statistics to count rows by"),
            Reason::FilterUndecided => ("", "the filter may match some rows and not others"),
            Reason::NoNullCount => ("", "the statistics have no exact count of a column's nulls"),
            Reason::MayHoldExtreme => (
                "at most ",
                "the statistics give only bounds; files are opened best first, until none left can change the answer",
            ),
        };
        format!("  {limit}{} because {why}", counted(files, "file"))
    });
    [summary].into_iter().chain(reasons).collect()
}
