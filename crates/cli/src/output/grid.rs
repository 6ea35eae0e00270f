//! The formats for people, which align their columns and so need every row first.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use unicode_width::UnicodeWidthStr;

use super::Encoder;
use super::value::Column;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Boxed,
    Markdown,
}

pub struct Grid {
    style: Style,
    header: Option<Vec<String>>,
    is_number: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new(style: Style, schema: &Schema, header: bool) -> Self {
        let fields = schema.fields().iter();
        Self {
            style,
            header: header
                .then(|| fields.clone().map(|field| escape(style, field.name())).collect()),
            is_number: fields.map(|field| field.data_type().is_numeric()).collect(),
            rows: Vec::new(),
        }
    }

    fn widths(&self) -> Vec<usize> {
        let least = if self.style == Style::Markdown { 3 } else { 0 };
        let cells = |column: usize| {
            self.header.iter().chain(&self.rows).flat_map(move |row| row[column].lines())
        };
        (0..self.is_number.len())
            .map(|column| cells(column).map(str::width).fold(least, usize::max))
            .collect()
    }

    fn write_row(&self, row: &[String], widths: &[usize], text: &mut String) {
        let mut cells: Vec<_> = row.iter().map(|cell| cell.lines()).collect();
        for _ in 0..row.iter().map(|cell| cell.lines().count()).fold(1, usize::max) {
            for ((cell, width), is_number) in cells.iter_mut().zip(widths).zip(&self.is_number) {
                let line = cell.next().unwrap_or_default();
                let padding = " ".repeat(width - line.width());
                text.extend(if *is_number {
                    ["| ", &padding, line, " "]
                } else {
                    ["| ", line, &padding, " "]
                });
            }
            text.push_str("|\n");
        }
    }
}

impl Encoder for Grid {
    fn batch(&mut self, batch: &RecordBatch, _: &mut String) -> Result<(), Failure> {
        let columns = batch
            .columns()
            .iter()
            .map(|column| Column::new(column))
            .collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            let cells = columns.iter().map(|column| {
                let mut value = String::new();
                match column.is_null(row) {
                    true => Ok("NULL".to_owned()),
                    false => {
                        column.write_text(row, &mut value).map(|()| escape(self.style, &value))
                    }
                }
            });
            self.rows.push(cells.collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    fn finish(&mut self, text: &mut String) {
        let widths = self.widths();
        let is_boxed = self.style != Style::Markdown;
        let rule = widths.iter().zip(&self.is_number).map(|(&width, &is_number)| match is_boxed {
            true => format!("+{}", "-".repeat(width + 2)),
            false => format!("| {}{} ", "-".repeat(width - 1), if is_number { ':' } else { '-' }),
        });
        let rule = rule.collect::<String>() + if is_boxed { "+\n" } else { "|\n" };
        text.extend(is_boxed.then_some(rule.as_str()));
        if let Some(header) = &self.header {
            self.write_row(header, &widths, text);
            text.push_str(&rule);
        }
        self.rows.iter().for_each(|row| self.write_row(row, &widths, text));
        text.extend((is_boxed && !self.rows.is_empty()).then_some(rule.as_str()));
    }
}

/// Control characters are spelled out, so that data cannot drive the terminal.
fn escape(style: Style, value: &str) -> String {
    let mut escaped = String::with_capacity(value.len());
    for c in value.chars() {
        match (c, style) {
            ('\n', Style::Markdown) => escaped.push_str("<br>"),
            ('|' | '\\', Style::Markdown) => escaped.extend(['\\', c]),
            _ if c.is_control() && c != '\n' => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
    }
    escaped
}
