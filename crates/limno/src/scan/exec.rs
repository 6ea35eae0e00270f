use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{
    ExecutionPlanMetricsSet, MetricBuilder, MetricType, MetricsSet,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
    StatisticsArgs,
};
use futures::{StreamExt, TryStreamExt};
use limno_index::FileBatch;
use limno_storage::{FileKind, threads};

use super::FileScan;

/// The cost of opening a file, in bytes of reading.
const OPENING_COST: u64 = 64 << 10;
/// Less work than this is not worth a thread.
const SMALLEST_SHARE: u64 = 1 << 20;
/// The share of rows assumed to pass a filter on data columns, which is DataFusion's default.
const FILTER_SELECTIVITY: f64 = 0.2;
const ASSUMED_ROW_BYTES: i64 = 64;

/// Reads a list of files, with an equal stretch of their bytes for each thread.
#[derive(Debug)]
pub(crate) struct ScanExec {
    scan: Arc<FileScan>,
    files: Arc<FileBatch>,
    /// Whether the consumer is known to stop after some rows.
    limited: bool,
    share: u64,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

pub(crate) fn leaf_properties(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    let equivalences = EquivalenceProperties::new(schema);
    Arc::new(PlanProperties::new(
        equivalences,
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

fn costs(files: &FileBatch) -> impl Iterator<Item = u64> {
    files.sizes.values().iter().map(|&size| size.clamp(0, 1 << 40) as u64 + OPENING_COST)
}

impl ScanExec {
    pub(crate) fn new(scan: Arc<FileScan>, files: FileBatch, limited: bool) -> Self {
        let total = costs(&files).fold(0, u64::saturating_add);
        let partitions =
            if limited { 1 } else { (total / SMALLEST_SHARE).clamp(1, threads() as u64) };
        Self {
            properties: leaf_properties(scan.schema.clone(), partitions as usize),
            scan,
            files: Arc::new(files),
            limited,
            share: total.div_ceil(partitions),
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    /// Fails now if a file that is certain to be read is missing, before any row is given out.
    pub(crate) async fn check_files(&self) -> crate::error::Result<()> {
        let table = &self.scan.selection.table;
        for row in (0..self.files.len()).filter(|_| !self.limited) {
            let file = table.index.root().resolve(self.files.paths.value(row))?;
            table.storage.require(&file, FileKind::Data).await?;
            if let Some(vector) = self.files.deletion_vector(row)
                && let Some(location) = vector.location(table.index.root(), &file)?
            {
                table.storage.require(&location, FileKind::DeletionVector).await?;
            }
        }
        Ok(())
    }

    /// The files of one partition, each with the bytes of it that fall to that partition.
    fn pieces(&self, partition: u64) -> Vec<(usize, Range<u64>)> {
        let own = partition * self.share..(partition + 1).saturating_mul(self.share);
        let mut end = 0_u64;
        let pieces = costs(&self.files).enumerate().filter_map(|(file, cost)| {
            let start = end;
            end = end.saturating_add(cost);
            // The last piece is open-ended, in case the file is larger than the log says.
            let until = if end <= own.end { u64::MAX } else { own.end.saturating_sub(start) };
            (start < own.end && end > own.start)
                .then(|| (file, own.start.saturating_sub(start)..until))
        });
        pieces.collect()
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Scan: {}, files={}", self.scan, self.files.len())
    }
}

impl ExecutionPlan for ScanExec {
    crate::operators::leaf_operator!("Scan");

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (scan, files) = (self.scan.clone(), self.files.clone());
        let rows =
            MetricBuilder::new(&self.metrics).with_type(MetricType::Summary).output_rows(partition);
        let batches = futures::stream::iter(self.pieces(partition as u64))
            .flat_map(move |(file, bytes)| scan.clone().read(files.file(file), bytes))
            .inspect_ok(move |batch| rows.add(batch.num_rows()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    /// Estimates, for the order of joins. DataFusion would answer aggregates from exact ones.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let files = self.files.live_rows.iter().zip(self.files.sizes.values());
        let mut rows: f64 =
            files.map(|(rows, size)| rows.unwrap_or(size / ASSUMED_ROW_BYTES) as f64).sum();
        if !self
            .scan
            .selection
            .filters
            .iter()
            .all(|f| super::partition_only(&self.scan.selection.table, f))
        {
            rows *= FILTER_SELECTIVITY;
        }
        if args.partition().is_some() {
            rows /= self.properties.partitioning.partition_count() as f64;
        }
        let statistics = Statistics::new_unknown(&self.schema());
        Ok(Arc::new(statistics.with_num_rows(Precision::Inexact(rows.ceil() as usize))))
    }
}
