//! Where one slice of a key's history stops, and what the next one takes over from it.
//!
//! What becomes of a moment depends on the next one. So a slice leaves its last moment undecided,
//! and the next slice has that moment's rows again.

use arrow::array::RecordBatch;

use super::timeline::{Event, What};

/// The default stands for whole keys.
#[derive(Default)]
pub(super) struct Slice {
    pub(super) resume: Resume,
    /// The highest sequence that it has every row for, unless it is the key's last slice.
    pub(super) limit: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Resume {
    /// The first sequence that is not decided. It is empty at the start.
    pub(super) from: Vec<u8>,
    /// If the key had a row just before: the mapping's contents at that time.
    pub(super) values: Option<RecordBatch>,
    /// If that row's version goes on: its start.
    pub(super) start: Option<Vec<u8>>,
    /// The address of the stored row whose place that version is to take.
    pub(super) heir: Option<i64>,
}

/// The sequences that a slice decides: from one on, and until just before the cut.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub(super) from: &'a [u8],
    pub(super) cut: Option<&'a [u8]>,
}

impl Slice {
    pub(super) fn is_partial(&self) -> bool {
        self.limit.is_some() || !self.resume.from.is_empty()
    }

    /// The events are sorted.
    pub(super) fn window<'a>(&'a self, events: &[Event<'a>]) -> Window<'a> {
        let cut = self.limit.as_deref().and_then(|limit| {
            let is_own = |it: &&Event| it.sequence <= limit && !matches!(it.what, What::Ends(_));
            events.iter().rfind(is_own).map(|event| event.sequence)
        });
        Window { from: &self.resume.from, cut }
    }
}

impl Window<'_> {
    pub(super) fn decides(self, sequence: &[u8]) -> bool {
        self.has(sequence) && self.cut != Some(sequence)
    }

    /// This includes the cut.
    pub(super) fn has(self, sequence: &[u8]) -> bool {
        (self.from.is_empty() || self.from <= sequence) && self.cut.is_none_or(|it| sequence <= it)
    }

    /// For the next slice, if nothing but the cut goes over to it.
    pub(super) fn resume(self) -> Option<Resume> {
        self.cut.map(|cut| Resume { from: cut.to_vec(), ..Resume::default() })
    }
}
