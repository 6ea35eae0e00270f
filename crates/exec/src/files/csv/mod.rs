//! Delimited text. Each file has its own `layout`; the `evidence` of all of them gives the types.

mod builder;
mod evidence;
mod head;
mod header;
mod judged;
mod layout;
mod marks;
mod parts;
mod plain;
mod reader;
mod records;
mod regular;
mod rows;
mod spelling;
mod survey;
mod titles;
mod totals;
mod typed;
mod ways;

use std::sync::Arc;

use arrow::datatypes::{Field, Fields};
use futures::{FutureExt, TryStreamExt};
use limno_storage::{ErrorKind, in_parallel};
use limno_types::{Error, Result};

pub(super) use self::builder::Built;
pub use self::evidence::Likeness;
pub(super) use self::evidence::Reading;
use self::evidence::{Evidence, Habits};
use self::layout::Layout;
use self::reader::{CsvReader, Part};
pub(super) use self::spelling::is_float_word;
pub use self::spelling::is_typed;
use self::survey::{Body, Survey, column_names, survey};
pub use self::totals::is_total_label;
use super::assumed::AssumedHeader;
use super::content::TextFile;
use super::shown::{Shown, added_names};
use super::{Destination, ReadOptions};

pub(super) async fn infer(
    files: Vec<TextFile>,
    path: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<CsvReader> {
    let known = into.map(|into| Arc::new(Destination::new(into.schema.clone())));
    let jobs = files.into_iter().map(|file| survey(file, options.clone(), known.clone()).map(Ok));
    let surveys: Vec<_> = in_parallel(Vec::from_iter(jobs)).try_collect().await?;
    let mut parts = surveys.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    parts::leave_out_strangers(&mut parts, options);
    parts::settle_headers(&mut parts, options).await?;
    let (mut names, mut evidence, mut layouts) =
        (Vec::<String>::new(), Vec::<Evidence>::new(), Vec::new());
    for Survey { file, layout, body } in parts {
        let (Body { columns: found, chunks }, mut places) = (body?, Vec::new());
        for (name, seen) in column_names(&layout, &found, options).into_iter().zip(found) {
            places.push(name.map(|name| {
                let place = names
                    .iter()
                    .position(|known| known.to_lowercase() == name.to_lowercase())
                    .unwrap_or(names.len());
                names.extend((place == names.len()).then_some(name));
                evidence.resize_with(names.len(), Evidence::default);
                evidence[place].merge(seen.evidence);
                place
            }));
        }
        layouts.push(Arc::new(Part { name: file.to_string(), layout, places, chunks }));
    }
    layouts.sort_by(|one, other| one.name.cmp(&other.name));
    let Some(first) = layouts.first() else {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no text at {path}. Check the path"),
        ));
    };
    let has_header = first.layout.header.is_some();
    if let Some(other) = layouts.iter().find(|part| part.layout.header.is_some() != has_header) {
        return Err(Error::statement(format!(
            "only one of {} and {} seems to have a header. Say with header => true or \
             false in read_files",
            first.name, other.name
        )));
    }
    let names = Vec::from_iter(names.iter().map(String::as_str));
    options.check_declared(&names, path)?;
    let are_named = has_header || !options.schema.is_empty();
    let wanted = into.map_or(vec![None; names.len()], |into| {
        let all = names
            .iter()
            .copied()
            .chain(added_names(&options.bad_rows).filter(|it| into.is_filled(it)));
        into.types(&Vec::from_iter(all), are_named)
    });
    let is_assumed = |layout: &Layout| layout.header.as_ref().is_some_and(|names| names.is_assumed);
    let assumed_header = layouts.iter().all(|part| is_assumed(&part.layout));
    let assumed_header = assumed_header.then(|| Arc::new(AssumedHeader::new(path, &names)));
    let separators = Vec::from_iter(layouts.iter().map(|part| part.layout.separator()));
    let habits = Habits::of(&evidence, &separators);
    let each = names.iter().zip(&evidence).zip(wanted);
    let readings = Vec::from_iter(each.map(|((name, seen), wanted)| {
        seen.reading(options.declared(name).or(wanted), habits, options)
    }));
    let fields = names
        .iter()
        .zip(&readings)
        .map(|(name, reading)| Field::new(*name, reading.data_type.clone(), true));
    let fields: Fields = fields.collect();
    let chosen = match options.rescues_undeclared() {
        true => Vec::from_iter(options.schema.iter().filter_map(|declared| {
            names.iter().position(|name| name.to_lowercase() == declared.name().to_lowercase())
        })),
        false => Vec::from_iter(0..names.len()),
    };
    Ok(CsvReader {
        shown: Shown::new(&fields, chosen, &options.bad_rows, |_| false)?,
        fields,
        readings,
        parts: layouts,
        assumed_header,
        options: options.clone(),
    })
}
