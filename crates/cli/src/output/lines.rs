//! The formats that give each row a line as soon as it arrives: CSV, TSV and JSON.

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};

use super::Encoder;
use super::value::{Column, json_keys, write_object};
use crate::failure::Failure;

pub struct Delimited {
    separator: char,
    /// The columns whose values must not run as a spreadsheet's formulas.
    is_guarded: Vec<bool>,
}

impl Delimited {
    pub fn new(
        separator: char,
        schema: &Schema,
        header: bool,
        guards: bool,
        text: &mut String,
    ) -> Self {
        let is_text =
            |field: &FieldRef| !field.data_type().is_numeric() && !field.data_type().is_temporal();
        let encoder = Self {
            separator,
            is_guarded: schema.fields().iter().map(|field| guards && is_text(field)).collect(),
        };
        if header {
            for (position, field) in schema.fields().iter().enumerate() {
                text.extend((position > 0).then_some(separator));
                encoder.cell(Some(field.name()), guards, text);
            }
            text.push('\n');
        }
        encoder
    }

    /// In both formats NULL differs from the empty string.
    fn cell(&self, value: Option<&str>, is_guarded: bool, text: &mut String) {
        let is_formula = |value: &&str| {
            value.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        };
        if let Some(formula) = value.filter(|_| is_guarded).filter(is_formula) {
            return self.cell(Some(&format!("'{formula}")), false, text);
        }
        match (self.separator, value) {
            (',', None) => {}
            (',', Some(value))
                if matches!(value, "" | "\\N") || value.contains([',', '"', '\n', '\r']) =>
            {
                text.extend(["\"", &value.replace('"', "\"\""), "\""]);
            }
            (_, None) => text.push_str("\\N"),
            ('\t', Some(value)) if value.contains(['\\', '\t', '\n', '\r']) => {
                text.push_str(
                    &value
                        .replace('\\', "\\\\")
                        .replace('\t', "\\t")
                        .replace('\n', "\\n")
                        .replace('\r', "\\r"),
                );
            }
            (_, Some(value)) => text.push_str(value),
        }
    }
}

impl Encoder for Delimited {
    fn batch(&mut self, batch: &RecordBatch, text: &mut String) -> Result<(), Failure> {
        let columns = batch
            .columns()
            .iter()
            .map(|column| Column::new(column))
            .collect::<Result<Vec<_>, _>>()?;
        let mut value = String::new();
        for row in 0..batch.num_rows() {
            for (position, column) in columns.iter().enumerate() {
                text.extend((position > 0).then_some(self.separator));
                value.clear();
                let written = (!column.is_null(row))
                    .then(|| column.write_text(row, &mut value))
                    .transpose()?;
                self.cell(written.map(|()| value.as_str()), self.is_guarded[position], text);
            }
            text.push('\n');
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut String) {}
}

pub struct Json {
    keys: Vec<String>,
    as_array: bool,
    has_rows: bool,
}

impl Json {
    pub fn new(schema: &Schema, as_array: bool) -> Self {
        Self { keys: json_keys(schema.fields()), as_array, has_rows: false }
    }
}

impl Encoder for Json {
    fn batch(&mut self, batch: &RecordBatch, text: &mut String) -> Result<(), Failure> {
        let columns = batch
            .columns()
            .iter()
            .map(|column| Column::new(column))
            .collect::<Result<Vec<_>, _>>()?;
        let fields: Vec<_> = self.keys.iter().cloned().zip(columns).collect();
        for row in 0..batch.num_rows() {
            text.extend(self.as_array.then_some(if self.has_rows { ",\n" } else { "[" }));
            write_object(&fields, row, text)?;
            text.extend((!self.as_array).then_some('\n'));
            self.has_rows = true;
        }
        Ok(())
    }

    fn finish(&mut self, text: &mut String) {
        text.extend(self.as_array.then_some(if self.has_rows { "]\n" } else { "[]\n" }));
    }
}
