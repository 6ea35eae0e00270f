//! Finds a file's true statistics: from its footer, or from all of its rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Schema};
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::Accumulator;
use limno_index::{ColumnPath, ColumnStats, DataReader, TableSchema, is_valid};
use limno_types::{Error, Result};

struct Gauge {
    data_type: DataType,
    nulls: usize,
    /// Unless the type has no order that a log could state.
    extremes: Option<(MinAccumulator, MaxAccumulator)>,
}

/// Those of the live rows, for columns and fields that are no structs.
pub(super) async fn measure(
    reader: &Arc<DataReader>,
    schema: &TableSchema,
    paths: &[ColumnPath],
    reads_rows: bool,
) -> Result<Vec<ColumnStats>> {
    if !reads_rows {
        return paths.iter().map(|path| Ok(reader.file_stats(path)?)).collect();
    }
    let mut columns = Vec::from_iter(paths.iter().map(|path| path[0]));
    columns.dedup();
    let fields = Arc::new(Schema::new(schema.fields(&columns)));
    let gauges = paths.iter().map(|path| Gauge::new(schema.data_type(path)));
    let mut gauges = gauges.collect::<Result<Vec<_>>>()?;
    for group in reader.row_groups() {
        let mut count = 0;
        for rows in reader.read(group, &columns, &fields, None).await? {
            let rows = rows?;
            count += rows.num_rows() as u64;
            for (gauge, path) in gauges.iter_mut().zip(paths) {
                gauge.add(leaf(&rows, columns.partition_point(|it| *it < path[0]), &path[1..])?)?;
            }
            // Ctrl-C is seen only where a task waits.
            tokio::task::coop::consume_budget().await;
        }
        if count != group.live_rows {
            let cause = format!("it has {count} rows, and its footer says {}", group.live_rows);
            return Err(Error::from(limno_storage::Error::corrupt("a row group", cause)));
        }
    }
    gauges.into_iter().map(Gauge::finish).collect()
}

/// A field is NULL wherever a struct around it is.
fn leaf(rows: &RecordBatch, column: usize, below: &[usize]) -> Result<ArrayRef> {
    below.iter().try_fold(rows.column(column).clone(), |parent, &field| {
        Ok(nullif(parent.as_struct().column(field), &is_null(&parent)?)?)
    })
}

impl Gauge {
    fn new(data_type: DataType) -> Result<Self> {
        let is_ordered = data_type.is_numeric()
            || data_type.is_string()
            || matches!(data_type, DataType::Boolean | DataType::Date32 | DataType::Timestamp(..));
        let extremes = match is_ordered {
            true => {
                Some((MinAccumulator::try_new(&data_type)?, MaxAccumulator::try_new(&data_type)?))
            }
            false => None,
        };
        Ok(Self { data_type, nulls: 0, extremes })
    }

    fn add(&mut self, values: ArrayRef) -> Result<()> {
        self.nulls += values.logical_null_count();
        if let Some((least, greatest)) = &mut self.extremes {
            least.update_batch(std::slice::from_ref(&values))?;
            greatest.update_batch(&[values])?;
        }
        Ok(())
    }

    fn finish(self) -> Result<ColumnStats> {
        let mut stats = ColumnStats::unknown(&self.data_type, 1);
        stats.null_count = vec![self.nulls as i64].into();
        if let Some((mut least, mut greatest)) = self.extremes {
            (stats.lower, stats.upper) =
                (least.evaluate()?.to_array()?, greatest.evaluate()?.to_array()?);
            (stats.lower_exact, stats.upper_exact) =
                (is_valid(&stats.lower), is_valid(&stats.upper));
        }
        Ok(stats)
    }
}
