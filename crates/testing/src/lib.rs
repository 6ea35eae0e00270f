//! What the tests of every crate share: a session with a folder for its tables, a look at the files
//! that it wrote, and the tools of a property test.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is a failed test")]

mod db;
mod folder;
mod full_disk;
pub mod properties;
mod race;

pub use db::{Answer, Db};
pub use folder::{Folder, rewrite, table};
pub use full_disk::with_full_disk;
pub use race::race;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// How many seeds a property test tries. `SEEDS=500` makes a long run of each.
pub fn seeds(usual: u64) -> u64 {
    std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub fn pick<T: Copy>(random: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}
