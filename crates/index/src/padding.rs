//! A `CHAR(n)` value reads as at least `n` characters, as in Spark. Hive stores it with no padding.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray, StringViewArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use limno_storage::Result;

use crate::{Column, ColumnStats, Length, Lengths, is_valid};

impl Column {
    /// The `n` of a `CHAR(n)`.
    pub fn char_length(&self) -> Option<usize> {
        char_length(self.declared_type.as_deref()?)
    }

    /// Those of its strings, at any depth, if it declares any.
    pub fn lengths(&self) -> Option<Lengths> {
        Lengths::parse(self.declared_type.as_deref()?)
    }

    /// Values of this column at the top level of a table, with any padding that they lack.
    pub(crate) fn padded(&self, values: ArrayRef) -> Result<ArrayRef> {
        let Some(lengths) = self.lengths() else { return Ok(values) };
        lengths.apply(&values, &|texts, Length { most, is_padded }| {
            Ok(match is_padded && texts.iter().flatten().any(|text| is_short(text, most)) {
                true => StringViewArray::from_iter(texts.iter().map(|text| Some(pad(text?, most)))),
                false => texts.clone(),
            })
        })
    }

    /// What the statistics of the stored values prove of the padded ones.
    ///
    /// Padding only raises a value, and it keeps the order of two unless one has a control character,
    /// which sorts before a space. So a short minimum is a bound, and most maximums can be padded.
    pub(crate) fn padded_stats(&self, path: &[usize], stored: ColumnStats) -> ColumnStats {
        let Some(length) = self.char_length_at(path) else { return stored };
        let Some((lower, upper)) = views(&stored.lower).zip(views(&stored.upper)) else {
            return stored;
        };
        let is_full: BooleanBuffer =
            lower.iter().map(|text| text.is_some_and(|text| !is_short(text, length))).collect();
        let upper = upper.iter().map(|text| text.filter(|text| text.bytes().all(|b| b >= b' ')));
        let upper = StringViewArray::from_iter(upper.map(|text| Some(pad(text?, length))));
        ColumnStats {
            lower_exact: &stored.lower_exact & &is_full,
            upper_exact: &stored.upper_exact & &is_valid(&upper),
            upper: match stored.upper.data_type() {
                DataType::Utf8View => Arc::new(upper),
                _ => Arc::new(StringArray::from_iter(&upper)),
            },
            ..stored
        }
    }

    /// The `n` of the `CHAR(n)` at the end of a path, which starts at this column.
    fn char_length_at(&self, path: &[usize]) -> Option<usize> {
        let (mut lengths, mut column) = (&self.lengths()?, self);
        for &step in path.iter().skip(1) {
            column = column.children().get(step)?;
            lengths = lengths.field(&column.name);
        }
        match lengths {
            Lengths::Limited(length) if length.is_padded => Some(length.most),
            _ => None,
        }
    }
}

/// The strings inside a struct are not views.
fn views(texts: &ArrayRef) -> Option<StringViewArray> {
    texts.as_string_view_opt().cloned().or_else(|| texts.as_string_opt::<i32>().map(Into::into))
}

/// The `n` of a type that is spelled `char(n)`.
pub fn char_length(declared_type: &str) -> Option<usize> {
    declared_type.strip_prefix("char(")?.strip_suffix(')')?.parse().ok()
}

/// With spaces after it, up to `length` characters.
pub fn pad(text: &str, length: usize) -> Cow<'_, str> {
    match length.saturating_sub(text.chars().count()) {
        0 => text.into(),
        missing => (text.to_owned() + &" ".repeat(missing)).into(),
    }
}

fn is_short(text: &str, length: usize) -> bool {
    text.chars().count() < length
}
