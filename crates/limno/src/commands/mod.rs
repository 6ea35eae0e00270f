//! Runs the statements that write to no table.

mod catalogs;
mod clones;
mod databases;
mod describe;
mod describe_json;
mod explain;
mod functions;
mod information;
mod naming;
mod show;
mod show_create;
mod show_functions;
mod show_partitions;
mod values;
mod variables;
mod view_properties;
mod views;

use std::sync::Arc;

use datafusion::physical_plan::execution_plan::EmissionType;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream};
use futures::{StreamExt, TryStreamExt};
use limno_exec::relation::Relation;
use limno_exec::rows::{Rows, text_rows};
use limno_exec::scan::ScanExec;
use limno_plan::{Read, Relational};
use limno_resolver::Context;
use limno_types::{Result, shown_setting};

pub(crate) use self::catalogs::use_catalog;
pub(crate) use self::databases::use_database;
pub(crate) use self::naming::rename;
pub(crate) use self::values::{Value, only_row};
pub(crate) use self::variables::{assign, declare, drop_variable};

pub(crate) async fn read(context: &Context, read: &Read) -> Result<Rows> {
    Ok(Rows::of(match read {
        Read::Relational(statement) => return run(context, statement).await,
        Read::Verify { table, is_full } => {
            return limno_writes::verify(context, table, *is_full).await;
        }
        Read::Explain { analyze, subject } => explain::explain(context, subject, *analyze).await?,
        Read::ExplainWrites(writes) => explain::writes(context, writes).await?,
        Read::Describe(describe) => describe::answer(context, describe).await?,
        Read::DescribeAsJson(describe) => describe_json::answer(context, describe).await?,
        Read::DescribeQuery(query) => describe::query(context, query).await?,
        Read::DescribeDetail(table) => describe::detail(context, table).await?,
        Read::Show(question) => show::answer(context, question).await?,
        Read::ShowSettings(key) => {
            let settings = match key {
                Some(key) => vec![context.settings.get(key)?],
                None => context.settings.all(),
            };
            text_rows(
                ["key", "value"],
                settings
                    .into_iter()
                    .map(|(key, value)| [key.clone(), shown_setting(&key, &value)].map(Some))
                    .collect(),
            )?
        }
    }))
}

async fn plan(
    context: &Context,
    statement: &Relational,
) -> Result<(Arc<dyn ExecutionPlan>, Vec<String>)> {
    let Relation { plan, names, .. } = match statement {
        Relational::Query(query) => context.plan_query(query).await?,
        Relational::ShowPartitions(show) => show_partitions::plan(context, show).await?,
    };
    Ok((context.physical_plan(context.analyze(plan)?).await?, names))
}

async fn run(context: &Context, statement: &Relational) -> Result<Rows> {
    let (plan, names) = plan(context, statement).await?;
    let plan = context.start(plan).await?;
    check_streamed_files(&plan).await?;
    let batches = execute_stream(plan.clone(), context.state.task_ctx())?;
    Ok(Rows::named(&names, &plan.schema(), batches.err_into().boxed()))
}

/// Rows that stream out cannot be taken back, so a missing file must be found before the first.
async fn check_streamed_files(plan: &Arc<dyn ExecutionPlan>) -> Result<()> {
    let mut pending = vec![plan];
    while let Some(node) = pending.pop() {
        if let Some(scan) = node.downcast_ref::<ScanExec>() {
            scan.check_files().await?;
        } else if node.pipeline_behavior() != EmissionType::Final || node.children().len() > 1 {
            pending.extend(node.children().into_iter().filter(|_| node.fetch().is_none()));
        }
    }
    Ok(())
}
