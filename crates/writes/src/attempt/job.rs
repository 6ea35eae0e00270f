//! One attempt at a statement: its transaction, and the commit that ends it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use limno_delta::properties::MATERIALIZED_VIEW;
use limno_delta::{Counters, Operation, PURGE_PARAMETER, Transaction};
use limno_exec::relation::Relation;
use limno_exec::settings::{APP_ID, APP_VERSION, USER_METADATA};
use limno_exec::table::Table;
use limno_plan::{Action, Condition, Query, Write};
use limno_resolver::{Context, Surroundings};
use limno_types::{Error, ErrorKind, Result, class, without_secrets};
use serde_json::json;
use tracing::Instrument;

use super::Gate;

pub(crate) struct Job<'a> {
    pub(crate) context: &'a Context,
    pub(crate) write: &'a Write,
    pub(crate) gate: &'a Gate,
    pub(crate) transaction: Transaction,
    /// The table as it was, unless it is new.
    pub(crate) base: Option<Arc<Table>>,
    /// The identity values that its new rows have taken.
    pub(crate) counters: Counters,
    started: Instant,
}

pub(crate) type Parameters = Vec<(&'static str, String)>;
pub(crate) type Metrics = Vec<(&'static str, u64)>;

impl<'a> Job<'a> {
    pub(crate) fn new(
        context: &'a Context,
        write: &'a Write,
        gate: &'a Gate,
        transaction: Transaction,
    ) -> Self {
        let (counters, started) = (Counters::default(), Instant::now());
        Self { context, write, gate, transaction, base: None, counters, started }
    }

    pub(crate) async fn on(
        context: &'a Context,
        write: &'a Write,
        gate: &'a Gate,
        table: &Arc<Table>,
    ) -> Result<Self> {
        let snapshot = table.delta("a write")?.clone();
        if table.is_pinned {
            let message =
                "an earlier version cannot be changed. Name the table alone, or use RESTORE";
            return Err(Error::statement(message).at(write.table.name.span()));
        }
        if snapshot.metadata().property(MATERIALIZED_VIEW).is_some()
            && write.action.changes_rows()
            && !matches!(write.action, Action::Create(_))
        {
            return Err(Error::statement(format!(
                "{} is a materialized view, whose rows come from its query. Change its sources, \
                 and run REFRESH MATERIALIZED VIEW",
                table.name
            )));
        }
        let transaction = Transaction::begin(snapshot).await?;
        // What ALTER may do is known only from its outcome, which the commit checks.
        if !matches!(write.action, Action::Alter(_)) {
            transaction.check_duties(!matches!(write.action, Action::Vacuum { .. }))?;
        }
        Ok(Self { base: Some(table.clone()), ..Self::new(context, write, gate, transaction) })
    }

    pub(crate) async fn open(
        context: &'a Context,
        write: &'a Write,
        gate: &'a Gate,
    ) -> Result<(Self, Arc<Table>)> {
        let table = context.require_table(&write.table, "a write").await?;
        Ok((Self::on(context, write, gate, &table).await?, table))
    }

    /// Whether the application has made this write before. If not, the commit will record it.
    pub(crate) async fn is_repeat(&mut self) -> Result<bool> {
        let settings = &self.context.settings;
        let (id, version): (String, i64) =
            match (settings.value(APP_ID), settings.value(APP_VERSION)) {
                _ if !self.write.action.changes_rows() => return Ok(false),
                (None, None) => return Ok(false),
                (Some(id), Some(version)) => (id, version),
                _ => {
                    return Err(Error::statement(format!(
                        "set both {APP_ID} and {APP_VERSION}, or neither"
                    )));
                }
            };
        self.transaction.record_app_version(&id, version);
        match self.base.as_ref().and_then(|table| table.as_delta()) {
            Some(snapshot) => Ok(snapshot.app_version(&id).await? >= Some(version)),
            None => Ok(false),
        }
    }

    /// Plans a query that may use the statement's common tables, and some bound relations.
    pub(crate) async fn plan(&self, query: Query, bound: Vec<Relation>) -> Result<Relation> {
        self.context
            .plan_in(&self.write.within(query), &Surroundings::binding(&self.write.table, bound))
            .await
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// Commits, unless the statement turned out to change nothing.
    pub(crate) async fn commit(
        self,
        name: &str,
        parameters: Parameters,
        metrics: Metrics,
    ) -> Result<()> {
        match self.transaction.is_empty() {
            true => Ok(()),
            false => self.record(name, parameters, metrics).await,
        }
    }

    pub(crate) async fn record(
        mut self,
        name: &str,
        parameters: Parameters,
        metrics: Metrics,
    ) -> Result<()> {
        let table = match parameters.iter().any(|(key, _)| *key == PURGE_PARAMETER) {
            true => "its source".to_owned(),
            false => self.write.table.name.to_string(),
        };
        // Some query of the statement read the table too.
        if self.base.is_some_and(|table| table.uses.load(Relaxed) > 1) {
            self.transaction.read_whole_table();
        }
        self.transaction.mark_identities(&self.counters)?;
        let user_metadata = self.context.settings.value(USER_METADATA);
        let parameters = parameters.into_iter().map(|(key, text)| {
            let is_condition = key.to_lowercase().contains("predicate");
            let text = if is_condition { self.context.secrets.hide(&text) } else { text };
            (key, without_secrets(&text))
        });
        let parameters = parameters.collect();
        let operation = Operation { name: name.to_owned(), parameters, metrics, user_metadata };
        self.gate.pass()?;
        let commit = self.transaction.commit(&operation).instrument(tracing::info_span!("commit"));
        let committed = commit.await.map(|version| self.gate.committed(table, version));
        committed.map_err(|cause| match cause.kind {
            ErrorKind::Conflict => Error::from(cause).classed(class::DELTA_CONCURRENT_WRITE),
            _ => cause.into(),
        })
    }
}

/// A condition as Spark's history shows one.
pub(crate) fn predicate(condition: Option<&Condition>) -> (&'static str, String) {
    ("predicate", json!(Vec::from_iter(condition.map(|condition| &condition.text))).to_string())
}
