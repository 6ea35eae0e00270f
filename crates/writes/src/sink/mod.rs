//! Writes rows into a transaction's files: here, or on a cluster's executors.

mod exec;
mod lanes;
mod ordered;

use std::ops::Range;
use std::sync::Arc;

use limno_delta::{Inbox, Tally, Transaction};
use limno_exec::portable::{Dealer, Share, whole};
use limno_exec::rules::optimize;
use limno_exec::scan::{Pieces, PiecesExec};
use limno_resolver::Context;
use limno_types::Result;
use serde::{Deserialize, Serialize};

pub use self::exec::WriteExec;
use self::exec::{Order, Source, reports};

use self::lanes::Lanes;
pub(crate) use self::ordered::{Arrangement, Curve};
use crate::attempt::{Job, Metrics};
use crate::rows::shape::{Checks, NewRows};

/// The rows of a file this large are copied into a file of their own, which keeps its statistics
/// tight.
const OWN_FILE_BYTES: i64 = 8 << 20;

pub(super) struct Sink(Place);

enum Place {
    Here(Lanes),
    Executors { order: Box<Order>, inbox: Inbox },
}

/// Where some rows go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    to_table: bool,
    checks: Option<Arc<Checks>>,
    /// For the change data feed, if it is written.
    change_type: Option<String>,
    /// The order for the rows of old files, unless they keep the one that they have.
    arrangement: Option<Arc<Arrangement>>,
}

/// Whether the files that are being written end around a piece's rows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Ends {
    before: bool,
    after: bool,
}

const COPY: Route = Route { to_table: true, checks: None, change_type: None, arrangement: None };

impl Sink {
    pub(super) fn new(job: &Job, writes_changes: bool) -> Result<Self> {
        let Job { context, transaction, .. } = job;
        if context.dispatcher.is_some() {
            let order = Box::new(Order { draft: transaction.draft(), writes_changes });
            return Ok(Self(Place::Executors { order, inbox: transaction.inbox() }));
        }
        let pool = &context.state.runtime_env().memory_pool;
        Ok(Self(Place::Here(Lanes::new(transaction, pool, writes_changes)?)))
    }

    /// Gives the number of rows, as do the next three.
    pub(super) async fn add(
        &mut self,
        job: &Job<'_>,
        rows: NewRows,
        change_type: &str,
    ) -> Result<u64> {
        let (context, change_type) = (job.context, Some(change_type.to_owned()));
        let route = Route { to_table: true, checks: Some(rows.checks), change_type, ..COPY };
        match &mut self.0 {
            Place::Here(lanes) => lanes.add(context.streams(rows.relation).await?, route).await,
            Place::Executors { order, inbox } => {
                let plan =
                    optimize(&context.execution, context.analyze(rows.relation.plan)?).await?;
                let source = Source::Query(context.plan_optimized(plan, true).await?);
                send(context, WriteExec::new(Order::clone(order), route, source), inbox).await
            }
        }
    }

    /// Moves rows from old files. The pieces have the columns that a writer takes.
    pub(super) async fn copy(&mut self, context: &Context, pieces: Pieces) -> Result<u64> {
        let ends_for =
            |size| Ends { before: size >= OWN_FILE_BYTES, after: size >= OWN_FILE_BYTES };
        let (ends, shares) =
            (pieces.sizes().into_iter().map(ends_for), self.shares(context, &pieces));
        self.pour(context, pieces, shares, ends.collect(), COPY).await
    }

    /// Puts rows of old files into the change data feed.
    pub(super) async fn report(
        &mut self,
        context: &Context,
        pieces: Pieces,
        change_type: &str,
    ) -> Result<u64> {
        let route = Route { to_table: false, change_type: Some(change_type.into()), ..COPY };
        let (ends, shares) =
            (vec![Ends::default(); pieces.pieces.len()], self.shares(context, &pieces));
        self.pour(context, pieces, shares, ends.into(), route).await
    }

    /// Copies each run of pieces into one file. The runs follow one another.
    pub(super) async fn combine(
        &mut self,
        context: &Context,
        pieces: Pieces,
        runs: Vec<Range<usize>>,
    ) -> Result<u64> {
        self.pour_runs(context, pieces, runs, COPY).await
    }

    /// Puts the rows of each run in order, in as many files as they fill.
    pub(super) async fn arrange(
        &mut self,
        context: &Context,
        pieces: Pieces,
        runs: Vec<Range<usize>>,
        arrangement: Arc<Arrangement>,
    ) -> Result<u64> {
        self.pour_runs(context, pieces, runs, Route { arrangement: Some(arrangement), ..COPY })
            .await
    }

    async fn pour_runs(
        &mut self,
        context: &Context,
        pieces: Pieces,
        runs: Vec<Range<usize>>,
        route: Route,
    ) -> Result<u64> {
        let end = |run: &Range<usize>| {
            let end = run.end;
            run.clone().map(move |piece| Ends { before: false, after: piece + 1 == end })
        };
        let (ends, sizes) = (runs.iter().flat_map(end).collect(), pieces.sizes());
        let shares = match self.0 {
            Place::Here(_) => runs.into_iter().map(whole).collect(),
            Place::Executors { .. } => {
                let bytes = |run: &Range<usize>| {
                    sizes[run.clone()].iter().copied().fold(0, i64::saturating_add)
                };
                let groups = Dealer::new(&context.settings, true)
                    .runs(&Vec::from_iter(runs.iter().map(bytes)));
                groups
                    .into_iter()
                    .map(|group| whole(runs[group].iter().cloned().flatten()))
                    .collect()
            }
        };
        self.pour(context, pieces, shares, ends, route).await
    }

    pub(super) async fn finish(self, transaction: &mut Transaction) -> Result<()> {
        match self.0 {
            Place::Here(lanes) => lanes.finish(transaction).await?,
            Place::Executors { inbox, .. } => transaction.take_inbox(inbox),
        }
        Ok(())
    }

    fn shares(&self, context: &Context, pieces: &Pieces) -> Vec<Share> {
        match self.0 {
            Place::Here(_) => pieces.shares(),
            Place::Executors { .. } => Dealer::new(&context.settings, true).deal(&pieces.sizes()),
        }
    }

    async fn pour(
        &mut self,
        context: &Context,
        pieces: Pieces,
        shares: Vec<Share>,
        ends: Arc<[Ends]>,
        route: Route,
    ) -> Result<u64> {
        match &mut self.0 {
            Place::Here(lanes) => lanes.copy(pieces, shares, ends, route).await,
            Place::Executors { .. } if shares.is_empty() => Ok(0),
            Place::Executors { order, inbox } => {
                let columns = pieces.all_columns();
                let source = Source::Files(PiecesExec::new(pieces, columns, shares).into(), ends);
                send(context, WriteExec::new(Order::clone(order), route, source), inbox).await
            }
        }
    }
}

/// Only the reports of the tasks that count reach the client. So the files of any other attempt
/// stay out of the table.
async fn send(context: &Context, write: WriteExec, inbox: &mut Inbox) -> Result<u64> {
    let mut count = 0;
    for (rows, written) in reports(&context.collect_plan(Arc::new(write)).await?)? {
        inbox.receive(written).await?;
        count += rows;
    }
    Ok(count)
}

/// Writes rows into finished files, and gives their number.
pub(super) async fn append(job: &mut Job<'_>, rows: NewRows) -> Result<u64> {
    let mut sink = Sink::new(job, false)?;
    let count = sink.add(job, rows, "insert").await?;
    sink.finish(&mut job.transaction).await.map(|()| count)
}

pub(super) fn write_metrics(files: Tally, rows: u64) -> Metrics {
    vec![
        ("numFiles", files.added_files),
        ("numOutputRows", rows),
        ("numOutputBytes", files.added_bytes),
    ]
}
