//! The part of a window's input that has been read and is still needed.
//!
//! It has a lane for each [`Source`], with a page for each batch of the input. So a function that
//! runs far ahead or stays far behind keeps and reads only its own columns.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use arrow::array::{ArrayRef, RecordBatch};
use futures::{StreamExt, TryStreamExt, stream};
use limno_storage::SpillFile;
use limno_types::{Error, Result};

use super::sources::{Inflow, Source};
use crate::scan::Batches;
use crate::spill::{Room, Share, Spool, bytes_of, trimmed};

/// A lane may always hold so many, which is all that it needs while frames are small.
const FREE_PAGES: usize = 3;
/// Under a tiny limit batches are cut into pages, as if a row took so much, but none has fewer rows.
const ROW_BYTES: usize = 16;
const FEWEST_PAGE_ROWS: usize = 32;

pub(super) struct Page {
    /// Their positions in the lane.
    pub(super) rows: Range<usize>,
    pub(super) batch: RecordBatch,
}

impl Page {
    pub(super) fn columns(&self, rows: Range<usize>) -> Vec<ArrayRef> {
        let part = |column: &ArrayRef| column.slice(rows.start - self.rows.start, rows.len());
        self.batch.columns().iter().map(part).collect()
    }
}

enum Stored {
    Held { page: Arc<Page>, counted_bytes: usize },
    Spilled(Box<Spool>),
}

struct Lane {
    source: Source,
    pages: VecDeque<(Range<usize>, Stored)>,
    rows: usize,
    /// The first position that each cursor may still ask for.
    needed_from: Vec<usize>,
}

pub(super) struct Tape {
    input: Batches,
    inflow: Inflow,
    lanes: Vec<Lane>,
    room: Room,
    share: Share,
    /// It goes with the last page that is in it.
    file: Weak<SpillFile>,
}

impl Tape {
    pub(super) fn new(input: Batches, room: &Room) -> Self {
        let (inflow, lanes, file) = Default::default();
        let step = (room.budget() / ROW_BYTES).max(FEWEST_PAGE_ROWS);
        let pages = move |batch: RecordBatch| {
            let rows = batch.num_rows();
            let page = move |first| Ok(batch.slice(first, step.min(rows - first)));
            stream::iter((0..rows).step_by(step).map(page))
        };
        let input = input.map_ok(pages).try_flatten().boxed();
        Self { input, inflow, lanes, room: room.clone(), share: room.share(), file }
    }

    /// All cursors are made before any reads.
    pub(super) fn cursor(&mut self, source: Source) -> Cursor {
        let lane = self.lanes.iter().position(|lane| lane.source == source).unwrap_or_else(|| {
            let (pages, needed_from) = Default::default();
            self.lanes.push(Lane { source, pages, rows: 0, needed_from });
            self.lanes.len() - 1
        });
        let needed_from = &mut self.lanes[lane].needed_from;
        needed_from.push(0);
        Cursor { lane, number: needed_from.len() - 1, current: None, previous: None }
    }

    async fn page(&mut self, lane: usize, row: usize) -> Result<Option<Arc<Page>>> {
        // Ctrl-C is seen only where a task waits.
        tokio::task::coop::consume_budget().await;
        while self.lanes[lane].rows <= row {
            let Some(batch) = self.input.try_next().await? else {
                // A sort gives its memory back once it is dropped.
                self.input = stream::empty().boxed();
                return Ok(None);
            };
            self.append(&batch)?;
        }
        let pages = &self.lanes[lane].pages;
        match pages.get(pages.partition_point(|(rows, _)| rows.end <= row)) {
            Some((rows, stored)) if rows.contains(&row) => Ok(Some(match stored {
                Stored::Held { page, .. } => page.clone(),
                Stored::Spilled(spool) => {
                    Arc::new(Page { rows: rows.clone(), batch: spool.batch(0)? })
                }
            })),
            _ => Err(Error::internal("a window needs a row that it has let go")),
        }
    }

    fn append(&mut self, input: &RecordBatch) -> Result<()> {
        for lane in &mut self.lanes {
            let batch = self.inflow.part(input, &lane.source)?;
            let rows = lane.rows..lane.rows + batch.num_rows();
            if rows.is_empty() {
                continue;
            }
            let held = |batch, counted_bytes| Stored::Held {
                page: Arc::new(Page { rows: rows.clone(), batch }),
                counted_bytes,
            };
            let stored = match (lane.pages.len() >= FREE_PAGES).then(|| bytes_of(&batch)) {
                None => held(batch, 0),
                Some(bytes) if self.share.allows(self.share.bytes() + bytes) => {
                    held(trimmed(batch)?, bytes)
                }
                Some(_) => {
                    let file = self.file.upgrade().unwrap_or_default();
                    self.file = Arc::downgrade(&file);
                    let mut spool = Spool::on_disk(&self.room, file);
                    spool.push(batch)?;
                    Stored::Spilled(Box::new(spool))
                }
            };
            lane.rows = rows.end;
            lane.pages.push_back((rows, stored));
        }
        self.inflow.end_batch();
        Ok(())
    }
}

/// A reader of one lane.
pub(super) struct Cursor {
    lane: usize,
    number: usize,
    current: Option<Arc<Page>>,
    /// A frame's two ends may be in two pages, which are then asked for in turn.
    previous: Option<Arc<Page>>,
}

impl Cursor {
    /// The page that has a row, or `None` if the input ends before it.
    pub(super) async fn find(&mut self, tape: &mut Tape, row: usize) -> Result<Option<&Page>> {
        if !self.is_at(row) {
            std::mem::swap(&mut self.current, &mut self.previous);
            if !self.is_at(row) {
                self.current = tape.page(self.lane, row).await?;
            }
        }
        Ok(self.current.as_deref())
    }

    /// For a row that is known to be there.
    pub(super) async fn page(&mut self, tape: &mut Tape, row: usize) -> Result<&Page> {
        let page = self.find(tape, row).await?;
        page.ok_or_else(|| Error::internal("a window needs a row after its last"))
    }

    fn is_at(&self, row: usize) -> bool {
        self.current.as_ref().is_some_and(|page| page.rows.contains(&row))
    }

    /// Promises to ask for no earlier row, except in the page that it last asked for.
    pub(super) fn release(&self, tape: &mut Tape, before: usize) {
        let lane = &mut tape.lanes[self.lane];
        lane.needed_from[self.number] = before;
        let needed = lane.needed_from.iter().copied().min().unwrap_or(before);
        while let Some((_, stored)) = lane.pages.pop_front_if(|(rows, _)| rows.end <= needed) {
            if let Stored::Held { counted_bytes: bytes @ 1.., .. } = stored {
                tape.share.hold(tape.share.bytes() - bytes);
            }
        }
    }
}
