//! Finds the winners among some records. A loser among a few rows is a loser among them all, so
//! any subset can be reduced at any time.

use std::hint::select_unpredictable;

use crate::records::Records;
use crate::{Cut, Ranking};

const VACANT: u32 = u32::MAX;

impl Records {
    pub(crate) fn survivors(&self, cut: &Cut) -> Vec<u32> {
        match self.has_tails() {
            true => self.survivors_with::<true>(cut),
            false => self.survivors_with::<false>(cut),
        }
    }

    fn survivors_with<const TAILS: bool>(&self, cut: &Cut) -> Vec<u32> {
        if cut.limit == 1 {
            return self.firsts::<TAILS>(cut.ranking);
        }
        let mut survivors = Vec::with_capacity(self.len());
        self.each_key::<TAILS>(cut, |kept| survivors.extend(kept.iter()));
        survivors
    }

    /// With a limit of 1, a table of each key's best record is all that it takes.
    fn firsts<const TAILS: bool>(&self, ranking: Ranking) -> Vec<u32> {
        let mut table = self.new_table();
        let slots: Vec<u32> = (0..self.len() as u32)
            .map(|record| {
                let slot = self.slot::<TAILS>(&table, record);
                // Written without a branch, since no outcome is the likely one.
                let best = select_unpredictable(table[slot] == VACANT, record, table[slot]);
                let is_better = self.compare_strictly::<TAILS>(record, best).is_lt();
                table[slot] = select_unpredictable(is_better, record, best);
                slot as u32
            })
            .collect();
        let (mut winners, mut count) = (vec![0; self.len()], 0);
        for (record, slot) in (0..).zip(slots) {
            let best = table[slot as usize];
            winners[count] = record;
            count += usize::from(match ranking {
                Ranking::RowNumber => record == best,
                _ => self.compare::<TAILS>(record, best).is_eq(),
            });
        }
        winners.truncate(count);
        winners
    }

    /// A hash table of records, sparse enough that most probes end at once.
    fn new_table(&self) -> Vec<u32> {
        vec![VACANT; (3 * self.len()).next_power_of_two()]
    }

    /// The slot that has a record of the same key, or else a vacant one.
    #[inline]
    fn slot<const TAILS: bool>(&self, table: &[u32], record: u32) -> usize {
        let mask = table.len() - 1;
        let mut slot = self.heads[record as usize][0] as usize & mask;
        loop {
            let other = select_unpredictable(table[slot] == VACANT, record, table[slot]);
            if self.same_key::<TAILS>(other as usize, record as usize) {
                return slot;
            }
            slot = (slot + 1) & mask;
        }
    }

    /// Shows each key's winners in turn with their rankings, in the order of [`Ranking::ALL`]. If
    /// those are not `needed`, it shows the winners in any order, each as the first.
    pub(crate) fn number(&self, cut: &Cut, needed: bool, mut show: impl FnMut(usize, [u32; 3])) {
        match self.has_tails() {
            _ if !needed => {
                self.survivors(cut).into_iter().for_each(|record| show(record as usize, [1; 3]));
            }
            true => self.number_with::<true>(cut, show),
            false => self.number_with::<false>(cut, show),
        }
    }

    fn number_with<const TAILS: bool>(&self, cut: &Cut, mut show: impl FnMut(usize, [u32; 3])) {
        self.each_key::<TAILS>(cut, |kept| {
            kept.sort_unstable_by(|&a, &b| self.compare_strictly::<TAILS>(a, b));
            let mut row_number = 0;
            for (ties, dense_rank) in self.ties::<TAILS>(kept).zip(1..) {
                let rank = row_number + 1;
                for &record in ties {
                    row_number += 1;
                    show(record as usize, [row_number, rank, dense_rank]);
                }
            }
        });
    }

    /// Shows the winners of each key, in no order.
    fn each_key<const TAILS: bool>(&self, cut: &Cut, mut show: impl FnMut(&mut [u32])) {
        let (mut members, ends) = self.group::<TAILS>();
        let mut start = 0;
        for end in ends {
            let of_key = &mut members[start..end as usize];
            let kept = self.move_winners_first::<TAILS>(of_key, cut);
            show(&mut of_key[..kept]);
            start = end as usize;
        }
    }

    /// The records with each key's together, and where each key's end.
    fn group<const TAILS: bool>(&self) -> (Vec<u32>, Vec<u32>) {
        // A key's group is numbered by its first record.
        let mut table = self.new_table();
        let mut sizes = vec![0_u32; self.len()];
        let group_of: Vec<u32> = (0..self.len() as u32)
            .map(|record| {
                let slot = self.slot::<TAILS>(&table, record);
                table[slot] = table[slot].min(record);
                sizes[table[slot] as usize] += 1;
                table[slot]
            })
            .collect();
        let (mut next, mut total) = (sizes, 0);
        next.iter_mut().for_each(|size| total += std::mem::replace(size, total));
        let mut members = table;
        members.truncate(self.len());
        for (record, group) in (0..).zip(group_of) {
            members[next[group as usize] as usize] = record;
            next[group as usize] += 1;
        }
        next.dedup();
        (members, next)
    }

    /// Gives the number of winners among the records of one key.
    #[inline]
    fn move_winners_first<const TAILS: bool>(&self, records: &mut [u32], cut: &Cut) -> usize {
        if records.len() <= cut.limit || cut.limit == 0 {
            return records.len().min(cut.limit);
        }
        let strictly = |a: &u32, b: &u32| self.compare_strictly::<TAILS>(*a, *b);
        if cut.ranking == Ranking::DenseRank && cut.limit > 1 {
            records.sort_unstable_by(strictly);
            return self.ties::<TAILS>(records).take(cut.limit).map(<[u32]>::len).sum();
        }
        let (_, &mut last, _) = records.select_nth_unstable_by(cut.limit - 1, strictly);
        let mut kept = cut.limit;
        if cut.ranking != Ranking::RowNumber {
            for later in cut.limit..records.len() {
                if self.compare::<TAILS>(records[later], last).is_eq() {
                    records.swap(kept, later);
                    kept += 1;
                }
            }
        }
        kept
    }

    fn ties<'a, const TAILS: bool>(&self, sorted: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
        sorted.chunk_by(|&a, &b| self.compare::<TAILS>(a, b).is_eq())
    }
}
