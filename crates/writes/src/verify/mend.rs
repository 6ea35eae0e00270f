//! ANALYZE TABLE … COMPUTE DELTA STATISTICS.

use std::sync::Arc;

use futures::TryStreamExt;
use limno_delta::{FileEntry, describe_files};
use limno_exec::rows::Rows;
use limno_exec::scan::Piece;
use limno_exec::table::Table;
use limno_index::{ColumnPath, FileBatch, IndexRequest};
use limno_storage::in_parallel;
use limno_types::Result;

use super::measure::measure;
use super::{data_leaves, statistics};
use crate::attempt::Job;

pub(crate) async fn mend_statistics(mut job: Job<'_>, table: &Arc<Table>) -> Result<Rows> {
    job.context.runs_locally("compute statistics");
    job.transaction.only_rearranges();
    let files = table.delta("ANALYZE")?.live_entries().await?;
    let (described, count) = (Arc::new(job.transaction.described_columns()), files.len() as u64);
    let jobs = files.into_iter().map(|file| {
        let (table, described) = (table.clone(), described.clone());
        async move { Ok((examine(&table, &file, &described).await, file)) }
    });
    let (mut examined, mut mended) = (std::pin::pin!(in_parallel(Vec::from_iter(jobs))), 0);
    while let Some((outcome, file)) = examined.try_next().await? {
        let (measured, are_wrong) = outcome?;
        mended += u64::from(job.transaction.mend(file, &measured, are_wrong)?);
    }
    job.commit("COMPUTE STATS", Vec::new(), vec![("numUpdatedFiles", mended)]).await?;
    Rows::numbers(&[("num_checked_files", Some(count)), ("num_updated_files", Some(mended))], false)
}

/// The statistics of all that a file stores, and whether the log's are wrong.
async fn examine(
    table: &Table,
    file: &FileEntry,
    described: &[ColumnPath],
) -> Result<(FileBatch, bool)> {
    let (schema, mut data) = (table.schema(), Piece::of(table.schema(), file)?.file);
    let (paths, mut reader) = (data_leaves(schema), Arc::new(table.open_file(&data).await?));
    let mut measured = measure(&reader, schema, &paths, true).await?;
    let are_wrong = !statistics::findings(schema, file, &reader, (&paths, &measured))?.is_empty();
    if data.deletion_vector.take().is_some() {
        reader = Arc::new(table.open_file(&data).await?);
        measured = measure(&reader, schema, &paths, true).await?;
    }
    let stats = paths.iter().zip(measured).filter(|(path, _)| described.contains(path));
    let stats = stats.map(|(_, stats)| stats).collect();
    let listed = describe_files(schema, std::slice::from_ref(file), &IndexRequest::default())?;
    Ok((
        FileBatch { live_rows: vec![reader.live_rows() as i64].into(), stats, ..listed },
        are_wrong,
    ))
}
