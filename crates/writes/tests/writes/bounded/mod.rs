//! Writes under a memory limit so small that everything spills.

mod full_disk;
mod order;
mod same_rows;

use limno::Options;
use limno_testing::Db;

fn spilling() -> Db {
    let mut options = Options::default();
    options.memory_limit = Some(1 << 10);
    Db::with_options(options)
}
