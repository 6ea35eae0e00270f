//! How much memory rows take.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use limno_index::packed::compacted;
use limno_types::Result;

/// What an array takes before it has a value, which counts where batches are tiny.
const ARRAY_BYTES: usize = 128;
const VIEW_BYTES: usize = 16;
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 4 << 20;

/// What the rows use. Batches may be slices of one array, whose whole size must not count for each.
pub fn bytes_of(rows: &RecordBatch) -> usize {
    rows.columns().iter().map(|column| ARRAY_BYTES + column_bytes(column)).sum()
}

pub fn column_bytes(column: &ArrayRef) -> usize {
    let rows = column.len();
    let items = |values: &ArrayRef, offsets: &[i32]| {
        let (first, last) = (offsets[0] as usize, offsets[rows] as usize);
        size_of_val(offsets) + column_bytes(&values.slice(first, last - first))
    };
    match column.data_type() {
        DataType::Utf8View => column.as_string_view().total_buffer_bytes_used() + VIEW_BYTES * rows,
        DataType::BinaryView => {
            column.as_binary_view().total_buffer_bytes_used() + VIEW_BYTES * rows
        }
        DataType::Struct(_) => column.as_struct().columns().iter().map(column_bytes).sum(),
        DataType::List(_) => {
            let lists = column.as_list::<i32>();
            items(lists.values(), lists.value_offsets())
        }
        DataType::Map(..) => {
            let maps = column.as_map();
            items(maps.keys(), maps.value_offsets()) + items(maps.values(), maps.value_offsets())
        }
        _ => column.to_data().get_slice_memory_size().unwrap_or(column.get_array_memory_size()),
    }
}

/// The same rows, fit to be held: a few strings may otherwise keep a whole page in memory.
pub fn trimmed(rows: RecordBatch) -> Result<RecordBatch> {
    Ok(compacted(rows, 2)?)
}

/// How many rows make a batch of a few MiB at most, if so many `rows` take so many `bytes`.
pub fn rows_per_batch(rows: usize, bytes: usize) -> usize {
    (rows.saturating_mul(BATCH_BYTES) / bytes.max(1)).clamp(1, BATCH_ROWS)
}

/// The same rows, in batches of that size.
pub fn sliced(all: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let (rows, step) = (all.num_rows(), rows_per_batch(all.num_rows(), bytes_of(&all)));
    (0..rows).step_by(step).map(move |first| all.slice(first, step.min(rows - first)))
}
