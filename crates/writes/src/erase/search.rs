//! Reads every file that the log names for the rows that match, whether or not they are live.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array, make_array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use foldhash::HashSet;
use futures::TryStreamExt;
use limno_delta::{FileEntry, Inventory, LoggedFile, Suspects, describe_files};
use limno_exec::scan::{Fill, Piece, Pieces, Positions, Selection};
use limno_exec::table::Table;
use limno_functions::to_text;
use limno_index::{Column, IndexRequest, TableSchema};
use limno_plan::build::{alias as aliased, bound, cast, column, filtered, null, select};
use limno_plan::{Expr, ExprKind, Ident, Literal};
use limno_storage::{FileKind, Location};
use limno_types::{Result, SparkType};
use roaring::RoaringTreemap;

use crate::attempt::Job;
use crate::rows::expressions::columns_in;
use crate::target::picks::{Picks, first_address};
use crate::target::{ADDRESS, Target, address_column};

/// With more, every condition in the log is taken to show one.
const MOST_VALUES: usize = 10_000;

#[derive(Default)]
pub(super) struct Found {
    pub(super) suspects: Suspects,
    /// The entries of the live files that hold matches, each with their positions.
    pub(super) live: Vec<(FileEntry, RoaringTreemap)>,
    /// The matches in the files that have the table's present columns.
    pub(super) rows: Option<Pieces>,
    pub(super) checked: Vec<Location>,
    pub(super) matches: u64,
    /// Those that a query gives.
    pub(super) live_matches: u64,
}

struct Searching<'a> {
    job: &'a Job<'a>,
    table: &'a Arc<Table>,
    condition: &'a Expr,
    found: Found,
}

pub(super) async fn search(
    job: &Job<'_>,
    table: &Arc<Table>,
    inventory: &Inventory,
    condition: &Expr,
) -> Result<Found> {
    let (root, mut by_schema) = (table.index.root().canonical(), BTreeMap::<_, Vec<_>>::new());
    // A shallow clone's old versions have files of its source, which are not its to delete.
    for file in
        inventory.files().filter(|it| it.is_live || it.location.canonical().is_within(&root))
    {
        by_schema.entry(Arc::as_ptr(&file.schema).addr()).or_default().push(file);
    }
    let mut searching = Searching { job, table, condition, found: Found::default() };
    let literals = condition.parts_at_any_level().into_iter().filter_map(Expr::as_literal);
    searching.found.suspects.values = Some(literals.filter_map(spelling).collect());
    for files in by_schema.into_values() {
        searching.search(files).await?;
    }
    Ok(searching.found)
}

fn spelling(literal: &Literal) -> Option<String> {
    match literal {
        Literal::String(text) | Literal::Date(text) | Literal::Timestamp(text) => {
            Some(text.clone())
        }
        Literal::Int(_) | Literal::BigInt(_) | Literal::Decimal { .. } => {
            Some(literal.to_string().trim_end_matches(char::is_alphabetic).to_owned())
        }
        _ => None,
    }
    .filter(|text| !text.is_empty())
}

impl Searching<'_> {
    /// The files have one schema.
    async fn search(&mut self, files: Vec<&LoggedFile>) -> Result<()> {
        let (job, storage) = (self.job, &self.table.storage);
        let Some(schema) = files.first().map(|file| file.schema.clone()) else { return Ok(()) };
        let is_current = Arc::ptr_eq(&schema, self.table.index.schema());
        let statuses = storage
            .file_statuses(&Vec::from_iter(files.iter().map(|it| it.location.clone())))
            .await?;
        let (mut present, mut absent) = (Vec::new(), Vec::new());
        for (file, status) in files.into_iter().zip(statuses) {
            match status {
                None if file.is_live => _ = storage.require(&file.location, FileKind::Data).await?,
                // No version needs any other, so it is deleted unread.
                Some(_) if file.is_readable => present.push(file),
                _ => absent.push(file),
            }
        }
        let mut pruning = IndexRequest::default();
        if is_current && self.table.prunes {
            let limits =
                Target::new(self.table.clone()).limits_of(job, Some(self.condition)).await?;
            let (state, all) = (&job.context.state, self.table.all_columns());
            let selection = Selection::with_keys(
                state,
                self.table.clone(),
                all,
                &limits.filters,
                &limits.keys,
            )?;
            let entries = Vec::from_iter(absent.iter().map(|file| file.entry.clone()));
            let may_match =
                selection.outcomes(&describe_files(&schema, &entries, &selection.request)?)?;
            absent = may_match.may_be_true.set_indices().map(|file| absent[file]).collect();
            pruning = selection.request;
        }
        let each =
            present.iter().enumerate().map(|(n, file)| piece(&schema, file, n, Positions::All));
        let mut pieces = self.pieces(&schema, each.collect::<Result<_>>()?);
        pieces.pruning = pruning;
        let (alias, mut rows) = (&job.write.alias, bound(0, &job.write.alias));
        if !is_current {
            rows = aliased(select(self.present_columns(&schema)?, rows), alias);
        }
        let query = select([column(alias, ADDRESS)], filtered(rows, Some(self.condition.clone())));
        let plan = job.plan(query, vec![pieces.relation()?]).await?;
        self.found.checked.extend(present.iter().map(|file| file.location.clone()));
        self.found.suspects.vanished.extend(absent.iter().map(|file| file.location.clone()));
        let (mut picks, mut batches) = (Picks::default(), job.context.stream(plan).await?.1);
        while let Some(batch) = batches.try_next().await? {
            let addresses = batch.column(0).as_primitive::<Int64Type>().values();
            addresses.iter().for_each(|address| _ = picks.insert(*address));
        }
        let mut matches = Vec::new();
        for (number, positions) in picks.0.into_iter().filter_map(|(n, rows)| Some((n, rows?))) {
            self.note_holder(present[number], &positions).await?;
            matches.push(piece(&schema, present[number], number, Positions::Only(positions))?);
        }
        let matches = self.pieces(&schema, matches);
        self.note_values(&schema, &matches).await?;
        if is_current {
            self.found.rows = Some(matches);
        }
        Ok(())
    }

    /// A row of an earlier schema as the condition expects it, with its address.
    fn present_columns(&self, then: &TableSchema) -> Result<Vec<Expr>> {
        let (now, alias) = (self.table.schema(), &self.job.write.alias);
        let types = self.pieces(now, Vec::new()).relation()?.types;
        let each = now.columns.iter().zip(types).enumerate().map(|(n, (new, to))| {
            let old =
                forerunner(now, n, then).map(|old| (column(alias, &old.name), old.data_type()));
            let value = match (old, new.data_type()) {
                (Some((value, from)), into) if from.is_nested() && into.is_nested() => value,
                (Some((value, from)), into) if !from.is_nested() && !into.is_nested() => {
                    let value = if from == into { value } else { cast(value, SparkType::String) };
                    ExprKind::Cast { value: value.into(), to: to.values, or_null: true }.into()
                }
                _ => cast(null(), to.values),
            };
            ExprKind::Alias(value.into(), vec![Ident::new(&new.name)]).into()
        });
        Ok(each.chain([column(alias, ADDRESS)]).collect())
    }

    fn pieces(&self, schema: &TableSchema, pieces: Vec<Piece>) -> Pieces {
        let mut pieces = Pieces::new(self.table.clone(), schema, vec![address_column()], pieces);
        pieces.is_rewritten = false;
        pieces
    }

    async fn note_holder(&mut self, file: &LoggedFile, positions: &RoaringTreemap) -> Result<()> {
        let found = &mut self.found;
        found.matches += positions.len();
        found.suspects.holders.push(file.location.clone());
        if file.is_live {
            let deleted = self.table.delta("ERASE")?.deleted_rows(&file.entry).await?;
            found.live_matches += positions.difference_len(&deleted);
            let is_emptied =
                file.entry.stored_rows().is_none_or(|all| all <= positions.union_len(&deleted));
            found.suspects.emptied.extend(is_emptied.then(|| file.location.clone()));
            found.live.push((file.entry.clone(), positions.clone()));
        }
        Ok(())
    }

    /// Those that tell who a row is about: its texts, and what the condition looks at.
    async fn note_values(&mut self, schema: &TableSchema, matches: &Pieces) -> Result<()> {
        let named = columns_in(self.condition, self.table.schema(), &self.job.write.alias.value)
            .into_iter();
        let named =
            Vec::from_iter(named.filter_map(|n| forerunner(self.table.schema(), n, schema)));
        let is_telling = |n: &usize| {
            let values = schema.columns[*n].data_type();
            values.is_string()
                || values.is_nested()
                || named.iter().any(|it| it.name == schema.columns[*n].name)
        };
        let columns = Vec::from_iter((0..schema.columns.len()).filter(is_telling));
        let values = &mut self.found.suspects.values;
        for piece in 0..matches.pieces.len() {
            let mut batches = matches.read(piece, 0..u64::MAX, columns.clone());
            while let Some(all) = values.as_mut()
                && let Some(rows) = batches.try_next().await?
            {
                rows.columns().iter().try_for_each(|column| add_texts(all, column))?;
                values.take_if(|all| all.len() > MOST_VALUES);
            }
        }
        Ok(())
    }
}

/// The column of an earlier schema that a present one was: under another name, or else its namesake.
fn forerunner<'a>(now: &TableSchema, position: usize, then: &'a TableSchema) -> Option<&'a Column> {
    let new = &now.columns[position];
    let same = then.columns.iter().find(|old| old.physical_name == new.physical_name);
    same.or_else(|| {
        then.columns.iter().find(|old| old.name.to_lowercase() == new.name.to_lowercase())
    })
}

/// Of a nested column, only the strings inside it.
fn add_texts(all: &mut HashSet<String>, column: &ArrayRef) -> Result<()> {
    if !column.data_type().is_nested() {
        all.extend(
            to_text(column)?.iter().flatten().filter(|it| !it.is_empty()).map(str::to_owned),
        );
        return Ok(());
    }
    // A slice of a list still has the other rows' items.
    let rows = UInt64Array::from_iter_values(0..column.len() as u64);
    let parts = take(column, &rows, None)?.to_data().child_data().to_vec();
    let mut parts = parts.into_iter().map(make_array);
    parts.try_for_each(|part| match part.data_type().is_string() || part.data_type().is_nested() {
        true => add_texts(all, &part),
        false => Ok(()),
    })
}

/// With the rows that its deletion vector hides.
fn piece(schema: &TableSchema, file: &LoggedFile, number: usize, rows: Positions) -> Result<Piece> {
    let mut piece = Piece::of(schema, &file.entry)?;
    piece.file.deletion_vector = None;
    Ok(Piece { rows, fills: vec![Fill::Counting(first_address(number))], ..piece })
}
