//! Finds the newest actions of some kinds, reading no more of the log than it must.

use std::pin::pin;

use futures::TryStreamExt;
use limno_storage::{Location, Result, at_once};
use serde_json::Value;

use super::{LogFolder, Segment, commit_text, json_actions, parquet_actions};

/// An action, and the log file that holds it.
pub(crate) type Found = (Value, Location);
/// An action's name and, where a table has many of the kind, a field of it with its value.
pub(crate) type Wanted = (&'static str, Option<(&'static str, String)>);

/// The newest action of each kind.
pub(crate) async fn newest_actions<const N: usize>(
    log: &LogFolder,
    segment: &Segment,
    wanted: [Wanted; N],
) -> Result<[Option<Found>; N]> {
    // Small local commits are searched in runs, since a task costs as much as reading one.
    let (files, run) = (log.newest_first(segment), if log.root.is_local() { 8 } else { 1 });
    let mut searches = pin!(at_once(
        log.root.concurrency(),
        files.chunks(run).map(|run| {
            let (log, run, wanted) = (log.clone(), run.to_vec(), wanted.clone());
            async move {
                let mut found = [const { None }; N];
                for file in &run {
                    search(&log, file, &wanted, &mut found).await?;
                }
                Ok(found)
            }
        })
    ));
    let mut newest = [const { None }; N];
    while newest.iter().any(Option::is_none)
        && let Some(older) = searches.try_next().await?
    {
        for (slot, older) in newest.iter_mut().zip(older) {
            *slot = slot.take().or(older);
        }
    }
    Ok(newest)
}

/// Fills the empty slots of `found` from one log file.
async fn search(
    log: &LogFolder,
    file: &Location,
    wanted: &[Wanted],
    found: &mut [Option<Found>],
) -> Result<()> {
    if found.iter().all(Option::is_some) {
        return Ok(());
    }
    let last = |actions: Vec<Value>, (_, key): &Wanted| {
        let is_wanted = |action: &Value| key.as_ref().is_none_or(|(name, id)| action[name] == *id);
        let action = actions.into_iter().rfind(is_wanted);
        action.map(|action| (action, file.clone()))
    };
    let open: Vec<usize> = (0..found.len()).filter(|&slot| found[slot].is_none()).collect();
    if file.name().ends_with(".json") {
        let bytes = log.read(file).await?;
        let text = commit_text(&bytes, file)?;
        for slot in open {
            found[slot] = last(json_actions(text, file, wanted[slot].0)?, &wanted[slot]);
        }
    } else {
        let parquet = log.open(file, None).await?;
        for slot in open {
            found[slot] = last(parquet_actions(&parquet, wanted[slot].0).await?, &wanted[slot]);
        }
    }
    Ok(())
}
