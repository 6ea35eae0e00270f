//! The files of the table that a statement changes, and the search for its rows in them.

pub(crate) mod edit;
pub(crate) mod picks;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::ScalarValue;
use foldhash::HashMap;
use futures::TryStreamExt;
use limno_delta::{FileEntry, Transaction};
use limno_exec::relation::Relation;
use limno_exec::rules::{Limits, limits_on};
use limno_exec::scan::{Fill, Piece, Pieces, Positions, Selection, table_rows};
use limno_exec::table::Table;
use limno_index::{
    Column, ColumnType, DataFile, FileBatch, IndexRequest, TableSchema, collect, select_bits,
};
use limno_plan::build::{bound, column, filtered, number, select};
use limno_plan::{Expr, Ident, Query};
use limno_types::{Error, Result};

use self::picks::{Picks, first_address};
use crate::attempt::Job;
use crate::rows::expressions::require_one_row;

/// No statement can name these columns.
pub(super) const ADDRESS: &str = "__limno address";
const TRACKING: [&str; 2] = [ROW_ID, "__limno row version"];
pub(super) const ROW_ID: &str = "__limno row id";

pub(super) struct Target {
    pub(super) table: Arc<Table>,
    /// Those that some search has found. A file's number is its position here.
    pub(super) files: Vec<Candidate>,
    numbers: HashMap<String, usize>,
    /// The log's own entries, for the files that are to change.
    pub(super) entries: BTreeMap<usize, FileEntry>,
}

pub(super) struct Candidate {
    pub(super) file: DataFile,
    pub(super) size: i64,
    pub(super) live_rows: Option<u64>,
}

/// The files that may hold a row within some limits.
pub(super) struct Found {
    /// Those in which every row is known to qualify.
    pub(super) certain: Vec<usize>,
    pub(super) unsure: Vec<usize>,
    pub(super) request: IndexRequest,
}

impl Found {
    pub(super) fn all(&self) -> Vec<usize> {
        [&self.certain[..], &self.unsure].concat()
    }
}

impl Target {
    pub(super) fn new(table: Arc<Table>) -> Self {
        Self { table, files: Vec::new(), numbers: HashMap::default(), entries: BTreeMap::new() }
    }

    /// The transaction does not come to depend on the answer.
    pub(super) async fn has_files(&self) -> Result<bool> {
        let (index, request) = (self.table.index.as_ref(), IndexRequest::default());
        let has_any = |files: FileBatch| Ok(!files.is_empty());
        Ok(collect(index, &request, has_any, |found| *found).await?.contains(&true))
    }

    /// What a query says of the rows of its bound relation 0, which is the table.
    pub(super) async fn limits(
        &self,
        job: &Job<'_>,
        query: Query,
        others: Vec<Relation>,
    ) -> Result<Limits> {
        const SCAN: &str = "the target";
        let scan = table_rows(SCAN.to_owned(), self.table.clone())?;
        let relation = job.plan(query, [vec![scan], others].concat()).await?;
        limits_on(&job.context.execution, job.context.analyze(relation.plan)?, SCAN).await
    }

    pub(super) async fn limits_of(&self, job: &Job<'_>, filter: Option<&Expr>) -> Result<Limits> {
        let query = select([number(1)], filtered(bound(0, &job.write.alias), filter.cloned()));
        self.limits(job, query, Vec::new()).await
    }

    /// With pruning switched off, a search that will read rows anyway reads them all.
    pub(super) async fn search(&mut self, job: &mut Job<'_>, limits: Limits) -> Result<Found> {
        self.find(job, &if self.table.prunes { limits } else { Limits::default() }).await
    }

    /// Records in the transaction that it depends on what was found.
    pub(super) async fn find(&mut self, job: &mut Job<'_>, limits: &Limits) -> Result<Found> {
        let (table, state) = (self.table.clone(), &job.context.state);
        let selection = Selection::with_keys(
            state,
            table.clone(),
            table.all_columns(),
            &limits.filters,
            &limits.keys,
        )?;
        let request = selection.request.clone();
        let candidates = move |files: FileBatch| {
            let outcomes = selection.outcomes(&files)?;
            Ok((
                files.keep(&outcomes.may_be_true)?,
                select_bits(&outcomes.always_true(), &outcomes.may_be_true),
            ))
        };
        let batches = collect(table.index.as_ref(), &request, candidates, |_| false).await?;
        let paths = batches.iter().flat_map(|(files, _)| files.paths.iter().flatten());
        job.transaction.read(request.clone(), Vec::from_iter(paths));
        let mut found = Found { certain: Vec::new(), unsure: Vec::new(), request };
        for (files, all_match) in &batches {
            for row in 0..files.len() {
                let is_certain = limits.is_exact && all_match.value(row);
                if is_certain { &mut found.certain } else { &mut found.unsure }
                    .push(self.number(files, row));
            }
        }
        Ok(found)
    }

    fn number(&mut self, files: &FileBatch, row: usize) -> usize {
        *self.numbers.entry(files.paths.value(row).to_owned()).or_insert_with(|| {
            let live_rows =
                files.live_rows.is_valid(row).then(|| files.live_rows.value(row) as u64);
            self.files.push(Candidate {
                file: files.file(row),
                size: files.sizes.value(row),
                live_rows,
            });
            self.files.len() - 1
        })
    }

    /// The rows that pass a filter, or all. Files in which every row does are not read.
    pub(super) async fn pick(&mut self, job: &mut Job<'_>, filter: Option<&Expr>) -> Result<Picks> {
        let Some(filter) = filter else {
            return Ok(Picks::whole(self.find(job, &Limits::default()).await?.all()));
        };
        require_one_row(filter, "a condition")?;
        let limits = self.limits_of(job, Some(filter)).await?;
        let found = self.search(job, limits).await?;
        let (mut picks, alias) = (Picks::whole(found.certain), &job.write.alias);
        if !found.unsure.is_empty() {
            let rows = self.addressed(picks.rest_of(&found.unsure), found.request).relation()?;
            let query =
                select([column(alias, ADDRESS)], filtered(bound(0, alias), Some(filter.clone())));
            let (_, mut batches) = job.context.stream(job.plan(query, vec![rows]).await?).await?;
            while let Some(batch) = batches.try_next().await? {
                let addresses = batch.column(0).as_primitive::<Int64Type>().values();
                addresses.iter().for_each(|address| _ = picks.insert(*address));
            }
        }
        Ok(picks)
    }

    /// `None` if the log has no count for a file that is picked whole.
    pub(super) fn count(&self, picks: &Picks) -> Option<u64> {
        let each = picks.0.iter().map(|(file, rows)| {
            rows.as_ref().map(|rows| rows.len()).or(self.files[*file].live_rows)
        });
        each.sum()
    }

    pub(super) async fn load_entries(&mut self, files: Vec<usize>) -> Result<()> {
        let paths = Vec::from_iter(files.iter().map(|&file| self.files[file].file.path.as_str()));
        let entries = self.table.delta("a write")?.entries_of(&paths).await?;
        self.entries.extend(files.into_iter().zip(entries));
        Ok(())
    }

    /// Rows with their [`ADDRESS`].
    pub(super) fn addressed(&self, rows: Vec<(usize, Positions)>, pruning: IndexRequest) -> Pieces {
        self.addressed_as(self.table.schema(), rows, pruning)
    }

    /// The same for a `schema` that has more columns or fields than the table had.
    pub(super) fn addressed_as(
        &self,
        schema: &TableSchema,
        rows: Vec<(usize, Positions)>,
        pruning: IndexRequest,
    ) -> Pieces {
        let pieces = rows
            .into_iter()
            .map(|(file, rows)| self.piece(file, rows, vec![Fill::Counting(first_address(file))]));
        let mut pieces =
            Pieces::new(self.table.clone(), schema, vec![address_column()], pieces.collect());
        pieces.pruning = pruning;
        pieces
    }

    /// Rows of files whose entries are loaded, with their [`ROW_ID`] and version if the table
    /// tracks them.
    pub(super) fn tracked(
        &self,
        transaction: &Transaction,
        rows: Vec<(usize, Positions)>,
    ) -> Result<Pieces> {
        self.pieces(transaction, transaction.schema(), rows, false)
    }

    fn pieces(
        &self,
        transaction: &Transaction,
        schema: &TableSchema,
        rows: Vec<(usize, Positions)>,
        is_addressed: bool,
    ) -> Result<Pieces> {
        let mut added = transaction.tracking_columns()?;
        added.iter_mut().zip(TRACKING).for_each(|(column, name)| column.name = name.to_owned());
        let pieces = rows.into_iter().map(|(file, rows)| {
            let mut fills = match self.entries.get(&file) {
                _ if added.is_empty() => Vec::new(),
                Some(FileEntry {
                    base_row_id: Some(first),
                    default_row_commit_version: version,
                    ..
                }) => {
                    vec![Fill::Counting(*first), Fill::Value(ScalarValue::Int64(*version))]
                }
                _ => {
                    let path = &self.files[file].file.path;
                    return Err(Error::unsupported(format!(
                        "rowTracking for {path}, which has no row ids,"
                    )));
                }
            };
            fills.extend(is_addressed.then(|| Fill::Counting(first_address(file))));
            Ok(self.piece(file, rows, fills))
        });
        let pieces = pieces.collect::<Result<_>>()?;
        added.extend(is_addressed.then(address_column));
        Ok(Pieces::new(self.table.clone(), schema, added, pieces))
    }

    /// The picked rows as they are before the statement, for it to compute new values from.
    /// They are tracked, and have their [`ADDRESS`].
    pub(super) fn old_rows(&self, job: &Job, picks: &Picks) -> Result<Relation> {
        self.pieces(&job.transaction, self.table.schema(), picks.positions(), true)?.relation()
    }

    fn piece(&self, file: usize, rows: Positions, fills: Vec<Fill>) -> Piece {
        let Candidate { file, size, .. } = &self.files[file];
        Piece { file: file.clone(), size: *size, rows, fills }
    }
}

pub(super) fn address_column() -> Column {
    Column::new(ADDRESS, ColumnType::Primitive(DataType::Int64))
}

/// The id that an updated row keeps, if the table tracks rows.
pub(super) fn row_id(transaction: &Transaction, alias: &Ident) -> Option<Expr> {
    transaction.tracks_rows().then(|| column(alias, ROW_ID))
}
