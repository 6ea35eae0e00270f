//! Counts the values that speak for each of two readings of a column, and keeps one that shows the doubt.

use std::fmt;

/// A value, and where it is.
#[derive(Clone, Debug)]
pub(super) struct Sighting {
    value: String,
    line: usize,
    file: String,
}

/// Which of two ways to read them the values of a column allow: a point or a comma, day or month
/// first.
#[derive(Clone, Debug, Default)]
pub(super) struct Ways {
    /// How many values each way cannot read.
    pub(super) misfits: [u64; 2],
    /// A value that the two ways read differently.
    pub(super) disputed: Option<Sighting>,
}

impl Ways {
    /// Takes a value that neither way reads.
    #[inline]
    pub(super) fn note_misfit(&mut self) {
        self.misfits = self.misfits.map(|count| count + 1);
    }

    pub(super) fn note<T: PartialEq>(
        &mut self,
        readings: [Option<T>; 2],
        place: impl FnOnce() -> Sighting,
    ) {
        (0..2).for_each(|way| self.misfits[way] += u64::from(readings[way].is_none()));
        if self.disputed.is_none() && matches!(&readings, [Some(a), Some(b)] if a != b) {
            self.disputed = Some(place());
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        (0..2).for_each(|way| self.misfits[way] += other.misfits[way]);
        self.disputed = self.disputed.take().or(other.disputed);
    }

    /// The way that reads every value, if the other does not.
    pub(super) fn only(&self) -> Option<usize> {
        (0..2).find(|&way| self.misfits[way] == 0 && self.misfits[1 - way] > 0)
    }

    /// The way that fits best, and a disputed value if nothing tells the two apart.
    pub(super) fn choose(
        &self,
        stated: Option<usize>,
        habit: Option<usize>,
    ) -> (usize, Option<&Sighting>) {
        let fitting = (self.misfits[0] != self.misfits[1])
            .then_some(usize::from(self.misfits[1] < self.misfits[0]));
        stated.or(fitting).or(habit).map_or((0, self.disputed.as_ref()), |way| (way, None))
    }
}

impl Sighting {
    pub(super) fn new(value: &str, line: usize) -> Self {
        Self { value: value.to_owned(), line, file: String::new() }
    }

    /// For one that a chunk has made, which knows neither its file nor all the lines above it.
    pub(super) fn locate(&mut self, file: &str, more_lines: usize) {
        (self.file, self.line) = (file.to_owned(), self.line + more_lines);
    }
}

impl fmt::Display for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "'{}' on line {} of {}", self.value, self.line, self.file)
    }
}
