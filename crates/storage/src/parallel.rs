//! Runs async jobs on several threads, a bounded number at a time, and cancels them when nobody
//! waits for their results.

use std::task::Poll;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{Error, Result, threads};

/// Runs jobs on the runtime's threads, a few ahead of the reader, and yields their results in
/// order. Dropping the stream cancels the jobs.
pub fn in_parallel<T, F>(jobs: impl IntoIterator<Item = F>) -> impl Stream<Item = Result<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    at_once(2 * threads(), jobs)
}

/// The same with `count` jobs under way, which for calls to a store is its `concurrency`.
pub fn at_once<T, F>(
    count: usize,
    jobs: impl IntoIterator<Item = F>,
) -> impl Stream<Item = Result<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let jobs: Vec<F> = jobs.into_iter().collect();
    stream::iter(jobs).map(spawned).buffered(count.max(1))
}

/// Draws inputs on one thread and works on them on others, up to `ahead` of them before the reader
/// asks. Yields the results in order. Dropping the stream cancels the work.
pub fn pipelined<I: Send + 'static, T: Send + 'static>(
    ahead: usize,
    mut inputs: BoxStream<'static, I>,
    work: impl Fn(I) -> T + Clone + Send + 'static,
) -> BoxStream<'static, Result<T>> {
    let (sender, jobs) = mpsc::channel(ahead.max(1));
    let drawing = AbortOnDrop(tokio::spawn(async move {
        while let Ok(place) = sender.reserve().await
            && let Some(input) = inputs.next().await
        {
            let work = work.clone();
            place.send(AbortOnDrop(tokio::spawn(async move { work(input) })));
            give_way().await;
        }
    }));
    let results = stream::try_unfold((jobs, drawing), |(mut jobs, mut drawing)| async move {
        let Some(mut job): Option<AbortOnDrop<T>> = jobs.recv().await else {
            // A panic must not pass for the end of the inputs.
            return (&mut drawing.0).await.map(|()| None).map_err(Error::internal);
        };
        give_way().await;
        let result = (&mut job.0).await.map_err(Error::internal)?;
        Ok(Some((result, (jobs, drawing))))
    });
    results.boxed()
}

/// Divides `all` the places for work under way among some inputs that are read at the same time.
pub fn shares_by_size(all: usize, sizes: &[u64]) -> Vec<usize> {
    let total = sizes.iter().map(|size| *size as f64).sum::<f64>().max(1.0);
    sizes.iter().map(|size| (*size as f64 / total * all as f64).round() as usize).collect()
}

/// Runs a job on one of the runtime's threads. Dropping the future cancels the job.
pub async fn spawned<T: Send + 'static, E: From<Error> + Send + 'static>(
    job: impl Future<Output = Result<T, E>> + Send + 'static,
) -> Result<T, E> {
    let mut task = AbortOnDrop(tokio::spawn(job));
    (&mut task.0).await.map_err(Error::internal)?
}

/// Goes to the back of this thread's queue, from where an idle thread can take it. A task that this
/// one has woken cannot be taken, and would otherwise wait for it while other threads idle. Tokio's
/// `yield_now` does not do that: it keeps the task on this thread.
pub async fn give_way() {
    let mut has_given = false;
    std::future::poll_fn(|context| match std::mem::replace(&mut has_given, true) {
        true => Poll::Ready(()),
        false => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await
}

pub(crate) struct AbortOnDrop<T>(pub(crate) JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::shares_by_size;

    #[test]
    fn inputs_share_the_places_by_size() {
        assert_eq!(shares_by_size(128, &[500; 4]), vec![32_usize; 4]);
        assert_eq!(shares_by_size(128, &[1 << 30, 10, 0]), vec![128_usize, 0, 0]);
        assert_eq!(shares_by_size(128, &[0]), vec![0_usize]);
    }
}
