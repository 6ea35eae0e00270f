//! Writes against queries and models, and what they must never lose or leave behind.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is a failed test")]

mod apply_changes;
mod bounded;
mod delta_safety;
mod privacy;
mod random_writes;
mod versions;
