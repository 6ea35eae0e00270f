//! CSV and TSV.
//!
//! A stream gets the plainest spelling, since shell scripts cut values out of it. A file gets what
//! it takes to read back with the same rows and values, as `limno::console::export` describes.

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use limno::console::export::{
    Likeness, NULL, guarded, is_guarded, is_total_label, is_typed, name_needs_quotes, needs_quotes,
};

use super::formulas::Guard;
use super::value::Column;
use super::{Encoder, HELD_BYTES};
use crate::failure::Failure;

/// A value may put a mark on its column's name, so the header is written once this much follows it.
const BYTES_BEFORE_HEADER: usize = HELD_BYTES / 2;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub has_header: bool,
    pub is_for_file: bool,
    pub guard: Guard,
}

pub struct Delimited {
    dialect: Dialect,
    fields: Vec<Field>,
    is_header_due: bool,
}

struct Field {
    name: String,
    /// Whether its values are any text, and not numbers, dates or booleans.
    is_text: bool,
    is_float: bool,
    /// Whether its values so far could pass for another type's, and no quotes say otherwise yet.
    is_unmarked: bool,
    has_marked_name: bool,
    /// Whether a value has shown that it is not text, so that `""` in it reads as NULL.
    has_typed_value: bool,
}

impl Delimited {
    pub fn new(dialect: Dialect, schema: &Schema) -> Self {
        let fields = schema.fields().iter().map(|field| {
            let kind = field.data_type();
            let is_text = !kind.is_numeric() && !kind.is_temporal() && *kind != DataType::Boolean;
            let may_mark = dialect.is_for_file && dialect.has_header;
            Field {
                name: field.name().clone(),
                is_text,
                is_float: kind.is_floating(),
                is_unmarked: is_text && may_mark && !kind.is_nested(),
                has_marked_name: false,
                has_typed_value: false,
            }
        });
        Self { dialect, fields: fields.collect(), is_header_due: dialect.has_header }
    }

    fn needs_quotes(&self, value: &str) -> bool {
        match self.dialect {
            Dialect { is_for_file: true, separator, .. } => {
                needs_quotes(value, Some(separator).filter(|_| self.fields.len() > 1))
            }
            _ => matches!(value, "" | NULL) || value.contains([',', '"', '\n', '\r']),
        }
    }

    fn header(&mut self, rows: &mut String) {
        if !std::mem::take(&mut self.is_header_due) {
            return;
        }
        let mut text = String::new();
        for (position, Field { name, has_marked_name, .. }) in self.fields.iter().enumerate() {
            text.extend((position > 0).then_some(char::from(self.dialect.separator)));
            let is_quoted = self.dialect.is_for_file && name_needs_quotes(name);
            let has_quotes = is_quoted || self.dialect.guard.covers(name) || is_guarded(name);
            let padding = if *has_marked_name && has_quotes { " " } else { "" };
            self.cell(&format!("{name}{padding}"), true, is_quoted || *has_marked_name, &mut text);
        }
        text.push('\n');
        rows.insert_str(0, &text);
    }

    fn cell(&self, value: &str, is_text: bool, is_quoted: bool, text: &mut String) {
        let Dialect { separator, is_for_file, guard, .. } = self.dialect;
        let is_formula = is_text && guard.covers(value);
        let is_escaped = separator == b'\t' && !is_for_file;
        let has_quotes = !is_escaped
            && (is_quoted || is_formula && is_for_file || is_text && self.needs_quotes(value));
        let has_guard = is_formula || has_quotes && is_for_file && is_guarded(value);
        let with_guard = has_guard.then(|| guarded(value));
        let value = with_guard.as_deref().unwrap_or(value);
        match () {
            () if is_escaped => push_escaped(value, text),
            () if has_quotes => text.extend(["\"", &value.replace('"', "\"\""), "\""]),
            () => text.push_str(value),
        }
    }

    /// Looks at a column before it is written. Gives the row whose quotes will mark it as text.
    fn foresee(
        &mut self,
        position: usize,
        column: &Column,
        rows: usize,
    ) -> Result<Option<usize>, Failure> {
        let mut value = String::new();
        for row in (0..rows).filter(|&row| !column.is_null(row)) {
            let field = &mut self.fields[position];
            if !field.is_unmarked && (field.is_text || field.has_typed_value) {
                break;
            }
            value.clear();
            column.write_text(row, &mut value)?;
            if !field.is_text {
                field.has_typed_value = is_typed(&value);
                break;
            }
            // A guard is a mark too.
            let likeness = if self.dialect.guard.covers(&value) {
                Likeness::Text
            } else {
                Likeness::of(&value)
            };
            field.is_unmarked = likeness == Likeness::Either;
            if likeness == Likeness::Typed {
                // Quotes on a name like `2024` mark the header, if none are below it.
                let has_typed_name = is_typed(&field.name);
                self.fields[position].has_marked_name = has_typed_name || self.needs_quotes(&value);
                return Ok(Some(row).filter(|_| !has_typed_name));
            }
        }
        Ok(None)
    }

    /// In CSV it would be a blank line, which readers skip. `""` keeps it where that cannot be a
    /// string, and most readers take that for NULL too.
    fn row_of_nulls(&self, text: &mut String) {
        let typed = self.fields.iter().position(|field| field.has_typed_value);
        let (position, filler) = typed.map_or((0, NULL), |position| (position, "\"\""));
        let after = self.fields.len() - 1 - position;
        text.extend([",".repeat(position).as_str(), filler, &",".repeat(after), "\n"]);
    }
}

impl Encoder for Delimited {
    fn batch(&mut self, batch: &RecordBatch, text: &mut String) -> Result<(), Failure> {
        let (Dialect { separator, is_for_file, .. }, rows) = (self.dialect, batch.num_rows());
        let (columns, mut marked_rows) = (Column::all_of(batch)?, Vec::new());
        if rows == 0 || columns.is_empty() {
            return Ok(());
        }
        for (position, column) in columns.iter().enumerate() {
            marked_rows.push(self.foresee(position, column, rows)?);
        }
        let mut value = String::new();
        for row in 0..rows {
            if is_for_file && separator == b',' && columns.iter().all(|column| column.is_null(row))
            {
                self.row_of_nulls(text);
                continue;
            }
            for (position, (column, field)) in columns.iter().zip(&self.fields).enumerate() {
                text.extend((position > 0).then_some(char::from(separator)));
                if column.is_null(row) {
                    text.extend((separator == b'\t').then_some(NULL));
                    continue;
                }
                value.clear();
                column.write_text(row, &mut value)?;
                // `1e20` alone would pass for a code.
                if is_for_file && field.is_float && !value.contains('.') {
                    value = value.replace('e', ".0e");
                }
                let is_misleading = is_for_file
                    && field.is_text
                    && (value == field.name && !is_typed(&value) || is_total_label(&value));
                self.cell(
                    &value,
                    field.is_text,
                    is_misleading || marked_rows[position] == Some(row),
                    text,
                );
            }
            text.push('\n');
        }
        if text.len() > BYTES_BEFORE_HEADER {
            self.header(text);
        }
        Ok(())
    }

    fn finish(&mut self, text: &mut String) {
        self.header(text);
    }
}

/// So that each line is a row, and each tab a separator.
fn push_escaped(value: &str, text: &mut String) {
    if !value.contains(['\\', '\t', '\n', '\r']) {
        return text.push_str(value);
    }
    let escaped = value.replace('\\', "\\\\").replace('\t', "\\t");
    text.push_str(&escaped.replace('\n', "\\n").replace('\r', "\\r"));
}
