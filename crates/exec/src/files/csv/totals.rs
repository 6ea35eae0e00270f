//! Notices a last line of totals, which as a row would count everything twice.

use std::sync::Arc;

use futures::TryStreamExt;
use limno_types::{Error, Result};

use super::head::table_text;
use super::layout::Layout;
use super::records::{Cell, Cursor};
use super::rows::Rows;
use super::spelling::number;
use crate::files::ReadOptions;
use crate::files::chunks::{Chunk, read_again};
use crate::files::content::TextFile;

const LABELS: [&str; 16] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "totale",
    "totaal",
    "totalt",
    "summe",
    "summa",
    "gesamt",
    "suma",
    "razem",
    "итого",
    "всего",
    "合計",
    "合计",
];

/// Whether text is a word that people put beside a table's totals.
pub fn is_total_label(text: &str) -> bool {
    let word = text.trim().trim_end_matches(':');
    let is_spelled = |label: &&str| {
        label.len() == word.len() && label.chars().eq(word.chars().flat_map(char::to_lowercase))
    };
    LABELS.iter().any(is_spelled)
}

/// `last` is the file's last row, on `line`. It is refused if it has such a word, and a number that
/// is the sum of those above it.
pub(super) async fn refuse_totals(
    file: &TextFile,
    layout: &Layout,
    chunks: Arc<[Chunk]>,
    (line, last): (usize, &[Cell<'_>]),
    options: &ReadOptions,
) -> Result<()> {
    let amounts = |cell: &Cell| {
        [false, true].map(|has_comma| number(cell.text.trim(), has_comma)?.parse::<f64>().ok())
    };
    let mut texts = read_again(table_text(file, options).await?.0, chunks);
    let mut sums = vec![[0.0; 2]; last.len()];
    while let Some((chunk, text)) = texts.try_next().await? {
        let rows = Rows::new(file, &text, layout, options);
        let (mut at, mut cells) = (Cursor { offset: 0, line: chunk.start.line }, Vec::new());
        while rows.next(&mut at, &mut cells)?.is_some_and(|current| current < line) {
            for (sums, cell) in sums.iter_mut().zip(&cells) {
                for (sum, amount) in sums.iter_mut().zip(amounts(cell)) {
                    *sum += amount.unwrap_or(0.0);
                }
            }
        }
    }
    let is_sum = |(sum, total): (&f64, Option<f64>)| {
        total.is_some_and(|total| (total - sum).abs() < total.abs() * 1e-9)
    };
    match sums.iter().zip(last).any(|(sums, cell)| sums.iter().zip(amounts(cell)).any(is_sum)) {
        true => Err(Error::statement(format!(
            "line {line} of {file} holds the totals of the lines above it. Leave it out with \
             skipFooter => 1 in read_files, or keep it with skipFooter => 0"
        ))),
        false => Ok(()),
    }
}
