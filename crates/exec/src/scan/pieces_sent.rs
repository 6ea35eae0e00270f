//! [`Pieces`] on their way to executors.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion::common::ScalarValue;
use limno_index::{IndexRequest, TableSchema, packed};
use limno_types::Result;
use serde::{Deserialize, Serialize};

use super::{Fill, Piece, Pieces, PiecesExec, Positions};
use crate::portable::{Dealer, Exprs, Portable, SentFiles, SentTable, Share, Unpacking};
use crate::table::Table;

#[derive(Serialize, Deserialize)]
pub struct Task {
    table: SentTable,
    schema: Arc<TableSchema>,
    pruning: IndexRequest,
    is_rewritten: bool,
    columns: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct SentPieces {
    files: SentFiles,
    rows: Vec<Positions>,
    fills: Vec<SentFills>,
}

/// One added column, with an entry for each piece.
#[derive(Serialize, Deserialize)]
struct SentFills {
    kinds: Vec<FillKind>,
    #[serde(with = "packed")]
    values: ArrayRef,
}

#[derive(Serialize, Deserialize)]
enum FillKind {
    Value,
    Counting(i64),
    Always,
}

impl Pieces {
    fn sent(&self, share: &Share) -> Result<SentPieces> {
        let pieces = Vec::from_iter(share.iter().map(|(piece, _)| &self.pieces[*piece]));
        let added = pieces.first().map_or(0, |piece| piece.fills.len());
        let mut fills = Vec::new();
        for (n, column) in
            self.schema.columns[self.schema.columns.len() - added..].iter().enumerate()
        {
            let null = ScalarValue::try_new_null(&column.data_type())?;
            let each = pieces.iter().map(|piece| match &piece.fills[n] {
                Fill::Counting(first) => (FillKind::Counting(*first), null.clone()),
                Fill::Value(value) => (FillKind::Value, value.clone()),
                Fill::Always(value) => (FillKind::Always, value.clone()),
            });
            let (kinds, values): (_, Vec<_>) = each.unzip();
            fills.push(SentFills { kinds, values: ScalarValue::iter_to_array(values)? });
        }
        let file = |n: usize| (self.pieces[n].file.clone(), self.pieces[n].size);
        let rows = pieces.iter().map(|piece| piece.rows.clone()).collect();
        Ok(SentPieces { files: SentFiles::new(&self.table, share, file)?, rows, fills })
    }
}

impl SentFills {
    fn of(&self, piece: usize) -> Result<Fill> {
        let value = ScalarValue::try_from_array(&self.values, piece)?;
        Ok(match self.kinds[piece] {
            FillKind::Value => Fill::Value(value),
            FillKind::Counting(first) => Fill::Counting(first),
            FillKind::Always => Fill::Always(value),
        })
    }
}

impl Portable for PiecesExec {
    type Task = Task;
    type Share = SentPieces;

    fn files(&self) -> Option<(&Arc<Table>, Vec<&str>)> {
        let paths = self.pieces.pieces.iter().map(|piece| piece.file.path.as_str());
        Some((&self.pieces.table, paths.collect()))
    }

    fn dealt(&self, dealer: Dealer) -> Result<Self> {
        Ok(Self::new(self.pieces.clone(), self.columns.clone(), dealer.deal(&self.pieces.sizes())))
    }

    fn pack(&self, _: &dyn Exprs) -> Result<(Task, Vec<SentPieces>)> {
        let Pieces { table, schema, pruning, is_rewritten, .. } = self.pieces.clone();
        let task = Task {
            table: SentTable::new(&table),
            schema,
            pruning,
            is_rewritten,
            columns: self.columns.clone(),
        };
        Ok((task, self.shares.iter().map(|share| self.pieces.sent(share)).collect::<Result<_>>()?))
    }

    fn unpack(task: Task, shares: Vec<SentPieces>, with: Unpacking) -> Result<Self> {
        let (mut files, mut details) = (Vec::new(), Vec::new());
        for share in shares {
            files.push(share.files);
            for (n, rows) in share.rows.into_iter().enumerate() {
                let fills = share.fills.iter().map(|column| column.of(n));
                details.push((rows, fills.collect::<Result<Vec<_>>>()?));
            }
        }
        let Task { table, schema, pruning, is_rewritten, columns } = task;
        let received = table.receive(files, with.storage)?;
        let pieces = details.into_iter().enumerate().map(|(n, (rows, fills))| Piece {
            file: received.files.file(n),
            size: received.files.sizes.value(n),
            rows,
            fills,
        });
        let pieces = Pieces {
            pieces: pieces.collect(),
            table: received.table,
            schema,
            pruning,
            is_rewritten,
            entries: None,
        };
        Ok(Self::new(pieces, columns, received.shares))
    }
}
