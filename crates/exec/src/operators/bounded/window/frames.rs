//! Finds each row's frame, as positions among the rows that a function sees.
//!
//! From row to row, neither end of a frame ever moves back.

use std::ops::Range;

use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalSortExpr;
use limno_types::Result;

use super::measured::Measured;
use super::runs::{Runs, TO_THE_END};
use super::sources::{Expression, Operands, Source, flags_of};
use super::tape::{Cursor, Tape};

/// What a window's rows are sorted by.
pub(super) struct Keys {
    pub(super) partition: Vec<Expression>,
    pub(super) order: Vec<PhysicalSortExpr>,
}

impl Keys {
    pub(super) fn of_peers(&self) -> Vec<Expression> {
        self.partition.iter().chain(self.order.iter().map(|key| &key.expr)).cloned().collect()
    }
}

pub(super) struct Frames {
    start: Bound,
    end: Bound,
    is_whole: bool,
    /// Whether frames start where their partition does.
    is_anchored: bool,
    /// For the starts and the ends, unless the function sees every row.
    counters: Option<[Counter; 2]>,
}

impl Frames {
    pub(super) fn new(
        tape: &mut Tape,
        frame: &WindowFrame,
        keys: &Keys,
        operands: &Operands,
    ) -> Result<Self> {
        Ok(Self {
            start: Bound::new(tape, frame.units, &frame.start_bound, keys)?,
            end: Bound::new(tape, frame.units, &frame.end_bound, keys)?,
            is_whole: is_whole(frame),
            is_anchored: frame.start_bound.is_unbounded(),
            counters: (!operands.sees_every_row())
                .then(|| [Counter::new(tape, operands), Counter::new(tape, operands)]),
        })
    }

    /// `rows` are the next page of the input.
    pub(super) async fn of(
        &mut self,
        tape: &mut Tape,
        rows: Range<usize>,
    ) -> Result<Vec<Range<usize>>> {
        let starts = self.start.positions(tape, rows.clone(), false).await?;
        let ends = self.end.positions(tape, rows.clone(), true).await?;
        let frames = starts.into_iter().zip(ends).map(|(start, end)| start..end.max(start));
        let frames = self.among_seen(tape, frames.collect()).await?;
        if let (true, Some([starts, _])) = (self.is_anchored, &mut self.counters) {
            // A later frame starts where the last did or after these rows, so the tape can let them go.
            starts.read_to(tape, rows.end).await?;
        }
        Ok(frames)
    }

    /// Ever more of a row's frame, while that is a partition whose end has not come.
    pub(super) async fn read_on(
        &mut self,
        tape: &mut Tape,
        row: usize,
    ) -> Result<Option<Range<usize>>> {
        let (true, Bound::Edge(partitions)) = (self.is_whole, &mut self.end) else {
            return Ok(None);
        };
        let part = partitions.read_on(tape, row).await?;
        Ok(self.among_seen(tape, Vec::from_iter(part)).await?.pop())
    }

    async fn among_seen(
        &mut self,
        tape: &mut Tape,
        mut frames: Vec<Range<usize>>,
    ) -> Result<Vec<Range<usize>>> {
        if let Some([starts, ends]) = &mut self.counters {
            starts.renumber(tape, &mut frames, |frame| &mut frame.start).await?;
            ends.renumber(tape, &mut frames, |frame| &mut frame.end).await?;
        }
        Ok(frames)
    }
}

pub(super) fn is_whole(frame: &WindowFrame) -> bool {
    frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded()
}

enum Bound {
    /// Where the row's run starts or ends.
    Edge(Runs),
    /// So many rows on, within the partition.
    Rows(Runs, isize),
    Measured(Box<Measured>),
}

impl Bound {
    fn new(
        tape: &mut Tape,
        units: WindowFrameUnits,
        bound: &WindowFrameBound,
        keys: &Keys,
    ) -> Result<Self> {
        let offset = match bound {
            _ if bound.is_unbounded() => return Ok(Self::Edge(Runs::new(tape, &keys.partition))),
            WindowFrameBound::Preceding(size) => Some((size, false)),
            WindowFrameBound::CurrentRow => None,
            WindowFrameBound::Following(size) => Some((size, true)),
        };
        Ok(match (units, offset) {
            (WindowFrameUnits::Rows, None) => Self::Rows(Runs::new(tape, &keys.partition), 0),
            (WindowFrameUnits::Rows, Some((size, follows))) => {
                let size = isize::try_from(u64::try_from(size.clone())?).unwrap_or(isize::MAX);
                Self::Rows(Runs::new(tape, &keys.partition), if follows { size } else { -size })
            }
            (_, None) => Self::Edge(Runs::new(tape, &keys.of_peers())),
            (_, Some((size, follows))) => {
                Self::Measured(Box::new(Measured::new(tape, units, keys, size, follows)?))
            }
        })
    }

    /// An end is the position after a frame's last row.
    async fn positions(
        &mut self,
        tape: &mut Tape,
        rows: Range<usize>,
        is_end: bool,
    ) -> Result<Vec<usize>> {
        Ok(match self {
            Self::Edge(runs) if is_end => {
                runs.of(tape, rows, TO_THE_END).await?.iter().map(|run| run.end).collect()
            }
            Self::Edge(runs) => runs.of(tape, rows, 0).await?.iter().map(|run| run.start).collect(),
            Self::Rows(partitions, offset) => {
                let (offset, reach) = (*offset, usize::try_from(*offset).unwrap_or(0));
                let partitions = partitions.of(tape, rows.clone(), reach).await?;
                let position = |(row, all): (usize, &Range<usize>)| {
                    let position = (row + usize::from(is_end)).saturating_add_signed(offset);
                    position.clamp(all.start, all.end)
                };
                rows.zip(&partitions).map(position).collect()
            }
            Self::Measured(measured) => measured.positions(tape, is_end).await?,
        })
    }
}

/// Counts the rows before a position that pass a FILTER, or are not NULL.
struct Counter {
    cursor: Cursor,
    rows: Range<usize>,
    /// The count at each of those rows, and after the last.
    counts: Vec<usize>,
    /// The last position that was asked for, and its count.
    latest: (usize, usize),
}

impl Counter {
    fn new(tape: &mut Tape, operands: &Operands) -> Self {
        let cursor = tape.cursor(Source::Seen(operands.clone()));
        Self { cursor, rows: 0..0, counts: vec![0], latest: (0, 0) }
    }

    async fn renumber(
        &mut self,
        tape: &mut Tape,
        frames: &mut [Range<usize>],
        side: impl Fn(&mut Range<usize>) -> &mut usize,
    ) -> Result<()> {
        for frame in frames {
            let position = side(frame);
            if *position != self.latest.0 {
                if *position > self.rows.end {
                    self.read_to(tape, *position).await?;
                }
                self.latest = (*position, self.counts[*position - self.rows.start]);
            }
            *position = self.latest.1;
        }
        Ok(())
    }

    async fn read_to(&mut self, tape: &mut Tape, position: usize) -> Result<()> {
        while self.rows.end < position {
            self.read_page(tape).await?;
        }
        Ok(())
    }

    async fn read_page(&mut self, tape: &mut Tape) -> Result<()> {
        let page = self.cursor.page(tape, self.rows.end).await?;
        let (seen, before) = (flags_of(&page.batch), self.counts[self.rows.len()]);
        self.counts.clear();
        if seen.count_set_bits() == seen.len() {
            self.counts.extend(before..before + seen.len() + 1);
        } else {
            let mut count = before;
            self.counts.push(before);
            self.counts.extend(seen.iter().map(|is_seen| {
                count += usize::from(is_seen);
                count
            }));
        }
        self.rows = page.rows.clone();
        self.cursor.release(tape, self.rows.end);
        Ok(())
    }
}
