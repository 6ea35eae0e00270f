//! The `limno` binary. It sets up the allocator and calls the library in `lib.rs`, which is the
//! whole command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: limno_allocator::Allocator = limno_allocator::Allocator;

fn main() -> ExitCode {
    ExitCode::from(limno_cli::main(std::env::args_os().collect()))
}
