//! Compares what the log says of a file's columns with what the file holds.
//!
//! Either side may have only a bound, so a finding is what no values could make true.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef};
use datafusion::common::ScalarValue;
use limno_delta::{Claims, FileEntry};
use limno_functions::to_text;
use limno_index::{ColumnPath, ColumnStats, DataReader, TableSchema};
use limno_types::Result;

use super::Finding;

/// `measured` has an entry for each of the `paths`.
pub(super) fn findings(
    schema: &TableSchema,
    file: &FileEntry,
    reader: &DataReader,
    (paths, measured): (&[ColumnPath], &[ColumnStats]),
) -> Result<Vec<Finding>> {
    let (claims, mut all) = (Claims::of(schema, file, paths)?, Vec::new());
    if claims.are_malformed {
        all.push(Finding::new(file, "statistics", "the log's statistics are malformed".into()));
    }
    let stored = reader.row_groups().last().map_or(0, |last| last.rows.end);
    if let Some(said) = claims.stored_rows.filter(|said| *said != stored as i64) {
        all.push(Finding::new(
            file,
            "row_count",
            format!("the log says {said}, and the file has {stored}"),
        ));
    }
    for ((path, claim), found) in paths.iter().zip(&claims.columns).zip(measured) {
        let mut note =
            |kind, detail| all.push(Finding::new(file, kind, detail).about(schema, path));
        let nulls = |stats: &ColumnStats| stats.null_count.iter().flatten().next();
        if let Some((said, has)) = nulls(claim).zip(nulls(found)).filter(|(said, has)| said != has)
        {
            note("null_count", format!("the log says {said}, and the file has {has}"));
        }
        let has_no_value =
            reader.live_rows() > 0 && nulls(found) == Some(reader.live_rows() as i64);
        let is_whole = file.deletion_vector.is_none();
        let lower = [claim, found].map(|it| Bound::new(&it.lower, it.lower_exact.value(0)));
        let upper = [claim, found].map(|it| Bound::new(&it.upper, it.upper_exact.value(0)));
        for (kind, outwards, [claim, found]) in
            [("minimum", Ordering::Less, lower), ("maximum", Ordering::Greater, upper)]
        {
            let detail = match (claim?, found?) {
                (Some(claim), Some(found)) if claim.contradicts(&found, outwards, is_whole) => {
                    let how = if claim.is_exact { "says" } else { "allows nothing beyond" };
                    format!("the log {how} {}, and the file has {}", claim.text, found.text)
                }
                (Some(claim), _) if claim.is_exact && has_no_value => {
                    format!("the log says {}, and the file has only NULL", claim.text)
                }
                _ => continue,
            };
            note(kind, detail);
        }
    }
    Ok(all)
}

struct Bound {
    value: ScalarValue,
    text: String,
    is_exact: bool,
}

impl Bound {
    fn new(values: &ArrayRef, is_exact: bool) -> Result<Option<Self>> {
        if values.logical_null_count() > 0 {
            return Ok(None);
        }
        let (value, text) =
            (ScalarValue::try_from_array(values, 0)?, to_text(values)?.value(0).to_owned());
        Ok(Some(Self { value, text, is_exact }))
    }

    /// `outwards` is how a value beyond the bound compares with it. A file `is_whole` with no vector.
    fn contradicts(&self, found: &Self, outwards: Ordering, is_whole: bool) -> bool {
        match found.value.partial_cmp(&self.value) {
            Some(Ordering::Equal) | None => false,
            Some(order) if order != outwards => self.is_exact,
            Some(_) if found.is_exact => true,
            // A footer's text may be cut, and then have its last character raised.
            Some(_) if is_whole && found.value.data_type().is_string() => {
                let mut start = found.text.clone();
                if outwards == Ordering::Greater {
                    start.pop();
                }
                !self.text.starts_with(&start) && start.cmp(&self.text) == outwards
            }
            Some(_) => false,
        }
    }
}
