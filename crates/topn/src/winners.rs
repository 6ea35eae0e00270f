use arrow::array::UInt64Array;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::ToByteSlice;
use limno_storage::{Result, SpillFile, Spilled};

use crate::tally::Update;

/// The winners that one thread has found, by segment.
#[derive(Default)]
pub struct Winners {
    segments: Vec<Segment>,
    bytes: usize,
    /// The places that they take, where the tally has yet to hear of it.
    pub(crate) updates: Vec<Update>,
}

/// Each winner is its row, followed by its reported rankings.
#[derive(Default)]
struct Segment {
    numbers: Vec<u32>,
    spilled: Vec<Spilled>,
}

/// The winners of one segment.
pub struct Chosen {
    /// Ends at the last winner.
    pub rows: BooleanBuffer,
    /// Each reported ranking of the winners, in the order of their rows.
    pub rankings: Vec<UInt64Array>,
}

impl Winners {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub(crate) fn push(&mut self, segment: usize, row: u32, rankings: impl Iterator<Item = u32>) {
        if segment >= self.segments.len() {
            self.segments.resize_with(segment + 1, Segment::default);
        }
        let numbers = &mut self.segments[segment].numbers;
        let before = numbers.capacity();
        numbers.push(row);
        numbers.extend(rankings);
        self.bytes += (numbers.capacity() - before) * size_of::<u32>();
    }

    /// A segment keeps its winners until they outweigh its list of earlier spills. With many small
    /// files, those lists would otherwise take more memory than spilling frees.
    pub(crate) fn spill(&mut self, file: &SpillFile) -> Result<()> {
        let gains = |own: &Segment| size_of_val(&*own.numbers) > size_of_val(&*own.spilled);
        for segment in self.segments.iter_mut().filter(|segment| gains(segment)) {
            segment.spilled.push(file.write(std::mem::take(&mut segment.numbers).to_byte_slice())?);
        }
        self.bytes = 0;
        Ok(())
    }
}

impl Chosen {
    /// Gathers every thread's winners of a segment, each of which has `reported` rankings.
    pub fn gather(
        all: &[Winners],
        segment: usize,
        reported: usize,
        file: &SpillFile,
    ) -> Result<Self> {
        let mut numbers = Vec::new();
        for found in all.iter().filter_map(|winners| winners.segments.get(segment)) {
            numbers.extend_from_slice(&found.numbers);
            for run in &found.spilled {
                numbers
                    .extend(file.read(run)?.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
            }
        }
        let winners = || numbers.chunks_exact(1 + reported);
        let len = winners().map(|winner| winner[0] as usize + 1).max().unwrap_or(0);
        let mut words = vec![0_u64; len.div_ceil(64)];
        winners().for_each(|winner| words[winner[0] as usize / 64] |= 1 << (winner[0] % 64));

        let mut total = 0;
        let counts = words.iter().map(|word| word.count_ones() as usize);
        let before: Vec<usize> = counts
            .map(|count| {
                total += count;
                total - count
            })
            .collect();
        let place = |row: u32| {
            let earlier = words[row as usize / 64] & ((1 << (row % 64)) - 1);
            before[row as usize / 64] + earlier.count_ones() as usize
        };
        let rankings = (1..=reported).map(|ranking| {
            let mut values = vec![0; total];
            winners().for_each(|winner| values[place(winner[0])] = u64::from(winner[ranking]));
            UInt64Array::from(values)
        });
        let rankings = rankings.collect();
        Ok(Self { rows: BooleanBuffer::new(words.into(), 0, len), rankings })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilling_after_every_winner_frees_memory_and_loses_none() {
        let (file, mut winners) = (SpillFile::default(), Winners::default());
        let rows = (0..30_000).step_by(3);
        for row in rows.clone() {
            winners.push(0, row as u32, std::iter::empty());
            winners.spill(&file).unwrap();
        }
        let Segment { numbers, spilled } = &winners.segments[0];
        assert!(size_of_val(&**numbers) + size_of_val(&**spilled) < 4 * rows.len() / 10);
        let chosen = Chosen::gather(&[winners], 0, 0, &file).unwrap();
        assert!(chosen.rows.set_indices().eq(rows));
    }
}
