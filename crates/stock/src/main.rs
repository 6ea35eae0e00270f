//! DataFusion as it comes, for the benchmark to compare limno with. Each argument is a statement.

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> Result<()> {
    let session = SessionContext::new();
    for statement in std::env::args().skip(1) {
        session.sql(&statement).await?.show().await?;
    }
    Ok(())
}
