//! Replays add and remove actions into the file index ("Action Reconciliation").
//!
//! The commits go first, newest to oldest, and the first action on a file decides it. The
//! checkpoint then supplies the files that no commit mentions. Only the commits' file keys are
//! kept: everything else is decoded in parallel, shown to the visitor and dropped.

mod add_rows;
mod checkpoint;
mod commits;
mod entries;
mod file_key;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use limno_index::{
    Column, FileBatch, FileIndex, IndexRequest, TableSchema, Visitor, batch_of,
    parse_partition_values,
};
use limno_storage::{Error, Location, Result};

pub(crate) use self::entries::Entries;
pub(crate) use self::file_key::file_key;
use crate::Snapshot;
use crate::log::{FileEntry, LogFolder};
use crate::stats::WantedStats;

/// What every task of one replay shares.
struct Replay {
    log: LogFolder,
    table: Arc<TableSchema>,
    request: IndexRequest,
    partition_schema: SchemaRef,
    stats: WantedStats,
    visitor: Visitor,
}

pub(crate) async fn replay(
    snapshot: &Snapshot,
    request: &IndexRequest,
    visitor: Visitor,
) -> Result<()> {
    let table = snapshot.schema().clone();
    let replay = Arc::new(Replay {
        log: snapshot.log.clone(),
        request: request.clone(),
        partition_schema: request.partition_schema(&table),
        stats: WantedStats::new(&table, &request.stats),
        table,
        visitor,
    });
    // A JSON checkpoint has the form of a commit, and is older than all of them.
    let (json, parquet): (Vec<Location>, Vec<Location>) = snapshot
        .segment
        .checkpoint
        .iter()
        .cloned()
        .partition(|part| part.name().ends_with(".json"));
    let commits = snapshot.segment.commits.clone().rev().map(|version| replay.log.commit(version));
    let commits: Vec<Location> = commits.chain(json.iter().cloned()).collect();
    let Some(decided) = commits::visit(&replay, &commits).await? else { return Ok(()) };
    checkpoint::visit(&replay, &json, &parquet, decided).await
}

/// What the index would say of some entries, whether or not they are live.
pub fn describe_files(
    table: &TableSchema,
    files: &[FileEntry],
    request: &IndexRequest,
) -> Result<FileBatch> {
    let keys = request.partition_columns.iter().map(|&position| {
        let key = &table.columns[position];
        parse_partition_values(key, files.iter().map(|file| file.partition_text(key)))
    });
    let (keys, wanted) = (keys.collect::<Result<_>>()?, WantedStats::new(table, &request.stats));
    let vectors = files.iter().map(|file| file.deletion_vector.clone().map(Arc::new));
    let deletion_vectors = Vec::from_iter(vectors);
    let logged = wanted.read_json(files.iter().map(|file| file.stats.as_deref()))?;
    let (live_rows, stats) = wanted.judge(logged, &deletion_vectors);
    Ok(FileBatch {
        paths: files.iter().map(|file| Some(file.path.as_str())).collect(),
        sizes: files.iter().map(|file| file.bytes() as i64).collect(),
        modified_ms: files.iter().map(|file| file.modification_time.unwrap_or(0)).collect(),
        deletion_vectors,
        live_rows,
        partition_values: batch_of(request.partition_schema(table), keys, files.len())?,
        stats,
    })
}

impl Replay {
    /// The requested partition columns of `rows` files, from the text that `texts` finds for each.
    fn partition_values<'a, Texts: Iterator<Item = Option<&'a str>>>(
        &'a self,
        rows: usize,
        texts: impl Fn(&'a Column) -> Texts,
    ) -> Result<RecordBatch> {
        let columns = self.request.partition_columns.iter().map(|&position| {
            let column = &self.table.columns[position];
            parse_partition_values(column, texts(column)).map_err(|error| {
                Error::new(error.kind, format!("in the log of {}, {error}", self.log.root))
            })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(batch_of(self.partition_schema.clone(), columns, rows)?)
    }
}
