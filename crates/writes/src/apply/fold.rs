//! Folds several changes into one row, for TRACK HISTORY, IGNORE NULL UPDATES and snapshots, and for
//! a target that lacks the sequence's column.
//!
//! A key's rows are made afresh from all its `facts`, so they cannot depend on the order in which
//! those came. Only the rows that then differ from the stored ones are written.

use limno_types::Result;

use super::cells::Cells;
use super::decided::Outcome;
use super::events::Events;
use super::facts::{Facts, Numbering};
use super::folding::Folding;
use super::part::Part;
use super::slices::Slice;
use super::sweeps::Sweeps;
use super::timeline::{Event, What};

impl Part {
    /// `bits` has the path of each cell that the ledger has a bit for, and gains the new ones.
    pub(super) fn fold(
        &self,
        slice: &Slice,
        sweeps: &Sweeps,
        bits: &mut Vec<Vec<String>>,
    ) -> Result<Outcome> {
        let (rule, numbering) = (&self.mapping.rule, Numbering::of(self));
        let mut encoded = Events::new(self)?;
        encoded.add(&self.entries, |entry| Some(What::Recalled(numbering.of_entry(entry))))?;
        let mut events = encoded.sorted();
        if rule.hides_sequence() && self.entries.num_rows() > 0 {
            let keys = events.chunk_by(|a, b| a.key == b.key);
            events = keys.filter(|of_key| !stays_deleted(of_key)).flatten().copied().collect();
        }
        let hosts = numbering.hosts(self, sweeps, &mut events);
        let cells = Cells::new(self, &hosts, slice.resume.values.as_ref(), bits)?;
        let (window, mut facts) = (slice.window(&events), Facts::default());
        let mut folding =
            Folding::new(self, &cells, &numbering, &sweeps.all, (window, &slice.resume));
        let takes_every_key = slice.is_partial() || sweeps.decide_every_key(&self.mapping);
        let is_news = |event: &Event| {
            matches!(event.what, What::Upsert(_) | What::Delete(_) | What::Recalled(_))
        };
        for of_key in events.chunk_by(|a, b| a.key == b.key) {
            facts.clear();
            let read = if !takes_every_key && !of_key.iter().any(is_news) {
                continue;
            } else if rule.from_snapshots {
                facts.read_snapshots(of_key, (&numbering, &hosts), (sweeps, &sweeps.all))
            } else if self.mapping.end.is_some() {
                facts.read_all(of_key, &numbering, window)
            } else {
                facts.read_latest(of_key, &numbering, sweeps.newest())
            };
            read.and_then(|()| folding.key(of_key, &facts))
                .or_else(|fault| Err(self.explain(fault)?))?;
        }
        folding.finish(&encoded.order)
    }
}

/// Whether another statement has deleted a key's row, and its changes are older than that row was.
/// A row made from them would pass for as new as the ledger says.
fn stays_deleted(events: &[Event]) -> bool {
    matches!(events.last(), Some(Event { what: What::Recalled(_), .. }))
        && !events.iter().any(|event| matches!(event.what, What::Stored(_)))
}
