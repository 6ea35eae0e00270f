//! Finds the few actions of one kind in a log file, without decoding its many file actions.

use arrow::array::{Array, BooleanArray, RecordBatch};
use arrow::json::ArrayWriter;
use limno_index::is_valid;
use limno_storage::{Error, Location, ParquetFile, Result};
use memchr::memmem;
use parquet::arrow::arrow_reader::RowSelection;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

/// The text of a JSON log file, checked for signs of having been cut short.
pub(crate) fn commit_text<'a>(bytes: &'a [u8], file: &Location) -> Result<&'a str> {
    let text = std::str::from_utf8(bytes).map_err(|cause| Error::corrupt(file, cause))?;
    let text = text.trim_start_matches('\u{feff}').trim_end();
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    if text.is_empty() {
        return Err(Error::corrupt(file, "it is empty"));
    }
    if serde_json::from_str::<IgnoredAny>(last_line).is_err() {
        let line = text.lines().count();
        return Err(Error::corrupt(file, format!("line {line} is not a whole JSON action")));
    }
    Ok(text)
}

/// The actions called `name` in a JSON log file, in order.
pub(crate) fn json_actions(text: &str, file: &Location, name: &str) -> Result<Vec<Value>> {
    let bytes = text.as_bytes();
    let mut actions = Vec::new();
    let mut parsed_until = 0;
    for hit in memmem::find_iter(bytes, &format!("\"{name}\"")) {
        if hit < parsed_until {
            continue;
        }
        let start = memchr::memrchr(b'\n', &bytes[..hit]).map_or(0, |newline| newline + 1);
        parsed_until = memchr::memchr(b'\n', &bytes[hit..]).map_or(bytes.len(), |n| hit + n);
        let mut line: Map<String, Value> = serde_json::from_slice(&bytes[start..parsed_until])
            .map_err(|cause| {
                Error::corrupt(file, format!("a {name} action is invalid ({cause})"))
            })?;
        actions.extend(line.remove(name).filter(|action| !action.is_null()));
    }
    Ok(actions)
}

/// The actions called `name` in a Parquet checkpoint, as a commit would spell them.
pub(crate) async fn parquet_actions(file: &ParquetFile, name: &str) -> Result<Vec<Value>> {
    // A checkpoint has one protocol and one metadata, so their search ends at the first.
    let (required_field, only_one) = match name {
        "protocol" => ("minReaderVersion", true),
        "metaData" => ("schemaString", true),
        "sidecar" => ("path", false),
        "txn" => ("appId", false),
        _ => ("domain", false),
    };
    let paths = || file.leaves().iter().map(|leaf| leaf.path().parts());
    let Some(probe) = paths().position(|path| path == [name, required_field]) else {
        return Ok(Vec::new());
    };
    let leaves: Vec<usize> =
        paths().enumerate().filter(|(_, path)| path[0] == name).map(|(leaf, _)| leaf).collect();
    let mut actions = Vec::new();
    for (index, group) in file.footer().row_groups().iter().enumerate() {
        let nulls = group.column(probe).statistics().and_then(|stats| stats.null_count_opt());
        if nulls == Some(group.num_rows() as u64) {
            continue;
        }
        let mut present = Vec::new();
        for batch in file.read(index, &[probe], None).await? {
            let column = batch?.column(0).clone();
            present.push(BooleanArray::new(is_valid(&column), None));
            if only_one && column.null_count() < column.len() {
                break;
            }
        }
        for batch in file.read(index, &leaves, Some(RowSelection::from_filters(&present))).await? {
            let rows = to_json(&batch?).map_err(|cause| Error::corrupt(file.location(), cause))?;
            actions.extend(rows.into_iter().filter_map(|mut row| row.remove(name)));
        }
        if only_one && !actions.is_empty() {
            break;
        }
    }
    Ok(actions)
}

fn to_json(batch: &RecordBatch) -> Result<Vec<Map<String, Value>>, Box<dyn std::error::Error>> {
    let mut writer = ArrayWriter::new(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    Ok(serde_json::from_slice(&writer.into_inner())?)
}
