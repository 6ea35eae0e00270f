//! Files of JSON objects, with one schema inferred from all of them.

mod objects;
mod reader;
mod survey;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use futures::{FutureExt, TryStreamExt};
use limno_functions::json::Shape;
use limno_index::{CORRUPT_RECORD, Mode};
use limno_storage::{ErrorKind, in_parallel};
use limno_types::{Error, Result, is_variant};

use self::reader::JsonReader;
use self::survey::{Found, survey};
use super::content::TextFile;
use super::shown::{Shown, added_names};
use super::{Destination, ReadOptions};

pub(super) async fn infer(
    files: Vec<TextFile>,
    path: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<JsonReader> {
    let (has_files, mut all, mut cuts) = (!files.is_empty(), Found::default(), HashMap::new());
    let jobs = files.into_iter().map(|file| {
        let name = file.to_string();
        survey(file, options.clone()).map(|surveyed| Ok((name, surveyed)))
    });
    let mut surveys = std::pin::pin!(in_parallel(Vec::from_iter(jobs)));
    while let Some((name, surveyed)) = surveys.try_next().await? {
        let (found, cut) = surveyed?;
        all.merge(found, path)?;
        cuts.insert(name, cut);
    }
    let (shape, is_blank, has_malformed) = (all.shape, !all.has_text, all.has_malformed);
    // That is an export with no rows, but also what a failed job leaves. It must empty no table.
    let may_remove_rows = into.is_some_and(|into| !into.only_adds);
    if is_blank && into.is_some_and(|into| into.is_snapshot) {
        let message = format!(
            "there is no JSON object at {path}, so the snapshot would delete every row. Check the \
             path. To empty the table, give a query with no rows"
        );
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if is_blank && options.schema.is_empty() {
        if !has_files || may_remove_rows {
            let message = format!(
                "there is no JSON object at {path}. Check the path, or give schema => in \
                 read_files to take it for no rows"
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        options.warnings.add(format!("{path} is empty, and was taken for no rows"));
    }
    let mut found = match shape.data_type() {
        Some(DataType::Struct(fields)) => fields.to_vec(),
        _ => Vec::new(),
    };
    // A key that no object has is NULL, like one that only some have.
    let declared = options.schema.iter().map(|field| field.name());
    let is_wanted = |key: &&String| into.is_some_and(|into| into.has(key));
    let empty_objects = shape.members().map(|(key, _)| key).filter(is_wanted);
    // An export with no rows does not name its columns.
    let has_no_keys = shape.keys() == 0 && options.schema.is_empty();
    let filled = into.filter(|into| has_no_keys && into.expected.is_empty()).into_iter();
    let filled =
        filled.flat_map(|into| into.positions.iter().map(|&n| &into.schema.columns[n].name));
    let expected = into.iter().flat_map(|into| &into.expected);
    let is_added =
        |name: &str| added_names(&options.bad_rows).any(|it| it.eq_ignore_ascii_case(name));
    for name in
        declared.chain(expected).chain(empty_objects).chain(filled).filter(|it| !is_added(it))
    {
        if !found.iter().any(|field| field.name().to_lowercase() == name.to_lowercase()) {
            found.push(Arc::new(Field::new(name, DataType::Utf8, true)));
        }
    }
    if options.rescues_undeclared() {
        let spelled = options.schema.iter().filter_map(|declared| {
            let name = declared.name();
            let alike = found.iter().filter(|it| it.name().to_lowercase() == name.to_lowercase());
            alike.max_by_key(|field| field.name() == name).cloned()
        });
        found = spelled.collect();
    }
    // As in Spark, the column for bad rows appears once there is one.
    let mut options = options.clone();
    if has_malformed
        && options.bad_rows.mode() == Mode::Permissive
        && into.is_none_or(|into| into.has(CORRUPT_RECORD))
        && shape.member(CORRUPT_RECORD).is_none()
        && (options.schema.is_empty() || !options.has_whole_schema)
    {
        found.retain(|field| !field.name().eq_ignore_ascii_case(CORRUPT_RECORD));
        options.bad_rows.corrupt_column.get_or_insert_with(|| CORRUPT_RECORD.to_owned());
    }
    let (names, mut seen) =
        (Vec::from_iter(found.iter().map(|field| field.name().as_str())), HashSet::new());
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::statement(format!(
            "{path} spells the key `{name}` in two cases, and names ignore case. Rename one"
        )));
    }
    let wanted = into.map_or(vec![None; names.len()], |into| {
        let all = names
            .iter()
            .copied()
            .chain(added_names(&options.bad_rows).filter(|it| into.is_filled(it)));
        into.types(&Vec::from_iter(all), true)
    });
    let (mut fields, mut decoded) = (Vec::new(), Vec::new());
    for (field, wanted) in found.iter().zip(wanted) {
        let values = shape.member(field.name());
        let (read_as, typed) = match (options.declared(field.name()).or(wanted), values) {
            (Some(wanted), None | Some(Shape::Unknown)) => (wanted.clone(), wanted),
            (Some(wanted), _) if is_variant(&wanted) => (wanted.clone(), wanted),
            // As text, a number keeps every digit that the file has.
            (Some(wanted), Some(values)) => (DataType::Utf8, values.guided_by(&wanted)),
            (None, _) => {
                let found = match field.data_type() {
                    _ if !options.infers_types => DataType::Utf8,
                    found if options.has_text_leaves => with_text_leaves(found),
                    found => found.clone(),
                };
                (found.clone(), found)
            }
        };
        decoded.push(Field::new(field.name(), read_as, true));
        fields.push(Field::new(field.name(), typed, true));
    }
    // Keys are in order, and it goes among them.
    let corrupt = options.bad_rows.corrupt_column.as_deref().filter(|_| options.schema.is_empty());
    let (fields, follows) = (Fields::from(fields), |key: &str| corrupt.is_some_and(|it| it < key));
    let shown = Shown::new(&fields, 0..fields.len(), &options.bad_rows, follows)?;
    Ok(JsonReader { fields, decoded: decoded.into(), shown, cuts, options })
}

/// The same type with a STRING for each number and boolean.
fn with_text_leaves(data_type: &DataType) -> DataType {
    let field = |field: &Arc<Field>| {
        Arc::new(field.as_ref().clone().with_data_type(with_text_leaves(field.data_type())))
    };
    match data_type {
        DataType::List(item) => DataType::List(field(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        _ => DataType::Utf8,
    }
}
