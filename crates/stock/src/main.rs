//! DataFusion as it comes, with none of limno's tables or rules, for the benchmark to compare limno
//! with. Each argument is a statement, and they run in order.

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

#[global_allocator]
static ALLOCATOR: limno_allocator::Allocator = limno_allocator::Allocator;

fn main() -> Result<()> {
    limno_allocator::keep_freed_memory();
    run()
}

#[tokio::main]
async fn run() -> Result<()> {
    let session = SessionContext::new();
    for statement in std::env::args().skip(1) {
        session.sql(&statement).await?.show().await?;
    }
    Ok(())
}
