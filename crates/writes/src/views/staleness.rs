//! Tells how far a view is behind its sources, without reading their rows.

use std::sync::Arc;

use chrono::{DateTime, SecondsFormat};
use limno_exec::table::Table;
use limno_resolver::Context;
use limno_types::{Result, counted, without_secrets};

use super::definition::Definition;
use super::record::{Record, Source};
use super::way::{News, own_change};

const FRESH: &str = "up to date";

/// Labels and their values. None if the table is no materialized view.
pub async fn staleness(
    context: &Context,
    view: &Arc<Table>,
) -> Result<Vec<(&'static str, String)>> {
    facts(context, view, &mut Vec::new()).await
}

/// `above` has the views that stand on this one, which a circle would meet again.
async fn facts(
    context: &Context,
    view: &Arc<Table>,
    above: &mut Vec<String>,
) -> Result<Vec<(&'static str, String)>> {
    let record = view.as_delta().filter(|_| !above.contains(&view.name));
    let Some(record) = record.map(|it| Record::of(it.metadata())).transpose()?.flatten() else {
        return Ok(Vec::new());
    };
    let (last, mut sources, mut is_stale) = (&record.refresh, Vec::new(), false);
    // The query's sources are known by the tables that the statement has opened, so only the view
    // that was asked about can be planned.
    let own = match above.is_empty() {
        true => match Definition::plan(context, view.name.clone(), &record.query, Some(view)).await
        {
            Ok(now) => own_change(context, view, last, &now).await?.map(str::to_owned),
            Err(error) => Some(format!("its query fails: {}", error.message())),
        },
        false => None,
    };
    above.push(view.name.clone());
    for source in &last.sources {
        let lag = lag(context, source, above).await;
        let lag = lag.unwrap_or_else(|error| Some(format!("cannot be read: {}", error.message())));
        is_stale |= lag.is_some();
        let (location, version) = (without_secrets(&source.location), source.mark.version());
        sources.push((
            "Source",
            format!("{location} at version {version}: {}", lag.as_deref().unwrap_or(FRESH)),
        ));
    }
    above.pop();
    let status = match (own, &last.varies) {
        _ if is_stale => "stale".to_owned(),
        (Some(reason), _) => format!("stale: {reason}"),
        (None, Some(reason)) => format!("unknown: {reason}"),
        (None, None) => FRESH.to_owned(),
    };
    let time = DateTime::from_timestamp_millis(last.at_ms).unwrap_or_default();
    let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
    Ok([("Status", status), ("Last Refreshed", time)].into_iter().chain(sources).collect())
}

/// `None` if the source has the rows that it had.
async fn lag(
    context: &Context,
    source: &Source,
    above: &mut Vec<String>,
) -> Result<Option<String>> {
    if source.is_pinned {
        return Ok(None);
    }
    let table = context.tables.delta(&source.location, None).await?;
    let commits = table.format.version().unwrap_or(0).saturating_sub(source.mark.version());
    Ok(match News::of(context, &table, source).await? {
        News::Rows(..) => Some(format!("{} behind", counted(commits as usize, "commit"))),
        News::Unknown(reason) => Some(format!("it {reason}")),
        News::None => {
            let below = Box::pin(facts(context, &table, above)).await?;
            below
                .first()
                .filter(|(_, status)| status.starts_with("stale"))
                .map(|_| "itself stale".into())
        }
    })
}
