//! The async runtime for a cluster's work. It has timers and sockets, which the command's runtime
//! lacks, and stacks large enough for deep plans, which Ballista's lacks.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use tokio::runtime::{Handle, Runtime};

use crate::{Result, unavailable};

pub(crate) fn new() -> std::io::Result<Runtime> {
    limno_storage::workers().enable_all().build()
}

pub(crate) fn handle() -> Result<&'static Handle> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(new);
    RUNTIME
        .as_ref()
        .map(Runtime::handle)
        .map_err(|cause| unavailable(format!("cannot start: {cause}")))
}

/// The caller still polls the work, and so dropping it ends it at once.
pub(crate) async fn within<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let (handle, mut work) = (handle()?, pin!(work));
    poll_fn(|waker| {
        let _entered = handle.enter();
        work.as_mut().poll(waker)
    })
    .await
}

pub(crate) fn stream_within<T>(
    mut items: BoxStream<'static, T>,
) -> Result<impl Stream<Item = T> + Send + use<T>> {
    let handle = handle()?;
    Ok(stream::poll_fn(move |waker| {
        let _entered = handle.enter();
        items.poll_next_unpin(waker)
    }))
}
