//! Decides how a view is brought up to date.

use std::sync::Arc;

use limno_delta::{Difference, Snapshot};
use limno_exec::table::Table;
use limno_exec::views::{Change, Method};
use limno_index::{Column, FileIndex};
use limno_resolver::Context;
use limno_types::{ErrorKind, Result, counted};

use super::definition::Definition;
use super::record::{Refresh, Source};

pub(super) enum Way {
    UpToDate,
    Incremental(Vec<Change>),
    /// With the reason.
    Recompute(String),
}

/// What has become of a source since a refresh.
pub(super) enum News {
    None,
    Rows(Arc<Table>, Difference),
    /// Its changes cannot be followed, for this reason.
    Unknown(&'static str),
}

impl Way {
    pub(super) async fn choose(
        context: &Context,
        view: &Arc<Table>,
        last: &Refresh,
        now: &Definition,
        is_full: bool,
    ) -> Result<Self> {
        let recompute = |reason: &str| Ok(Self::Recompute(reason.to_owned()));
        if is_full {
            return recompute("FULL was asked for");
        }
        if let Some(reason) = &now.refresh.varies {
            return recompute(reason);
        }
        if let Some(reason) = own_change(context, view, last, now).await? {
            return recompute(reason);
        }
        let mut changes = Vec::new();
        for (table, source) in now.tables.iter().zip(&last.sources) {
            match News::of(context, table, source).await? {
                News::None => {}
                News::Rows(before, files) => {
                    changes.push(Change { now: table.clone(), before, files })
                }
                News::Unknown(reason) => return recompute(&format!("{} {reason}", table.name)),
            }
        }
        match now.method.obstacle(&changes) {
            _ if changes.is_empty() => Ok(Self::UpToDate),
            Some(reason) => recompute(reason),
            None if matches!(now.method, Method::Groups(_)) && last.totals.is_none() => {
                recompute("the view has no totals to go on from")
            }
            None => Ok(Self::Incremental(changes)),
        }
    }

    /// Its name and its reason.
    pub(super) fn described(&self) -> (&'static str, String) {
        match self {
            Self::UpToDate => ("up to date", "no source has other rows".to_owned()),
            Self::Recompute(reason) => ("recomputed", reason.clone()),
            Self::Incremental(changes) => {
                let each = changes.iter().map(|Change { now, before, files }| {
                    let [from, to] = [before, now].map(|it| it.format.version().unwrap_or(0));
                    let files = counted(files.came.len() + files.gone.len(), "file");
                    format!("{} differs in {files} from version {from} to {to}", now.name)
                });
                ("incremental", Vec::from_iter(each).join("; "))
            }
        }
    }
}

impl News {
    pub(super) async fn of(context: &Context, table: &Arc<Table>, then: &Source) -> Result<Self> {
        let now = table.delta("a materialized view")?;
        if now.metadata().id != then.id || now.version() < then.mark.version() {
            return Ok(Self::Unknown("has been replaced"));
        }
        let followed = async {
            let before = context.tables.version_of(table, then.mark.version()).await?;
            let earlier = before.delta("a materialized view")?;
            if earlier.bookmark().await? != then.mark {
                return Ok(Self::Unknown("has another history than it had"));
            }
            if !has_same_columns(now, earlier) {
                return Ok(Self::Unknown("has other columns than it had"));
            }
            let files = now.difference_from(earlier).await?;
            Ok(if files.is_empty() { Self::None } else { Self::Rows(before, files) })
        };
        match followed.await {
            Err::<_, limno_types::Error>(gone) if gone.kind() == ErrorKind::NotFound => {
                Ok(Self::Unknown("has lost files or commits that its changes need"))
            }
            news => news,
        }
    }
}

/// What has changed since the last refresh, apart from the rows of its sources.
pub(super) async fn own_change(
    context: &Context,
    view: &Arc<Table>,
    last: &Refresh,
    now: &Definition,
) -> Result<Option<&'static str>> {
    let locations = |all: &[Source]| Vec::from_iter(all.iter().map(|it| it.location.clone()));
    Ok(Some(match () {
        () if !has_columns(view, now)? => "the query gives other columns",
        () if locations(&last.sources) != locations(&now.refresh.sources) => {
            "the query reads other tables than it did"
        }
        () if now.refresh.varies.is_none() && last.meaning != now.refresh.meaning => {
            "a view, a function or a constant of the query has changed"
        }
        () if was_written(context, view, last).await? => {
            "another statement has changed the view's rows"
        }
        () => return Ok(None),
    }))
}

fn has_same_columns(now: &Snapshot, earlier: &Snapshot) -> bool {
    let meant = |column: &Column| {
        let Column { name, physical_name, declared_type, collations, .. } = column.clone();
        (name, physical_name, declared_type, collations, column.data_type())
    };
    let [new, old] = [now, earlier].map(|it| it.schema().columns.iter().map(meant));
    now.reads_files_of(earlier) && new.eq(old)
}

pub(super) fn has_columns(view: &Table, query: &Definition) -> Result<bool> {
    let stored = view.delta("a materialized view")?.metadata().fields()?;
    let outline = |field: &limno_delta::Field| (field.name.clone(), field.field_type.outline());
    Ok(stored.fields().iter().map(outline).eq(query.columns.iter().map(outline)))
}

/// Whether the view's rows may no longer be those of its last refresh.
async fn was_written(context: &Context, view: &Arc<Table>, last: &Refresh) -> Result<bool> {
    let now = view.delta("a materialized view")?;
    let compared = async {
        let then = context.tables.version_of(view, last.version.min(now.version())).await?;
        let then = then.delta("a materialized view")?;
        Ok(last.version > now.version()
            || !has_same_columns(now, then)
            || !now.difference_from(then).await?.is_empty())
    };
    match compared.await {
        Err::<_, limno_types::Error>(gone) if gone.kind() == ErrorKind::NotFound => Ok(true),
        was_written => was_written,
    }
}
