//! Changes a table. A [`Transaction`] gathers new files and actions, and one commit shows them.

mod attached;
mod checkpoint;
mod checkpoint_rows;
mod checksum;
mod clean_up;
mod clone;
mod commit;
mod conflicts;
mod cubes;
mod data;
mod definition;
mod downgrade;
mod draft;
mod erasure;
mod identity;
mod in_use;
mod key_bounds;
mod lost;
mod manifests;
mod mended;
mod other_engines;
mod plain_files;
mod protocol;
mod repair;
mod restore;
mod spellings;
mod staged;
mod transaction;
mod upkeep;
mod vacuum;
mod vectors;

use std::time::Duration;

pub use clone::{Cloned, Depth, Original, check_unborrowed};
pub use commit::Operation;
pub use cubes::Cube;
pub use data::{Content, DataWriter, column_paths};
pub use definition::{CHANGE_COLUMNS, OldFiles};
pub use downgrade::Droppable;
pub use draft::{Draft, Inbox, Written};
pub use erasure::{Inventory, LoggedFile, Suspects, Traces};
pub use manifests::Obstacle;
pub use repair::Missing;
pub use restore::Restored;
pub use transaction::{Tally, Transaction};
pub use vacuum::{Aside, Garbage};

/// Waits for a random time that doubles with each attempt, so that rivals stop colliding.
pub async fn back_off(attempt: u32) {
    let longest_micros = 2000_u64 << attempt.min(9);
    let wait = Duration::from_micros(uuid::Uuid::new_v4().as_u64_pair().1 % longest_micros);
    // The caller's runtime may have no timer.
    _ = tokio::task::spawn_blocking(move || std::thread::sleep(wait)).await;
}
