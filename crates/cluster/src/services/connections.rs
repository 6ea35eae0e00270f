//! Keeps connections to other executors. One for each fetch would use up a machine's ports, and
//! Ballista's own pool is private.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::client_pool::{BallistaClientPool, PooledClient};
use ballista_core::error::Result;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::utils::GrpcClientConfig;

const KEPT_IDLE: Duration = Duration::from_secs(30);
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(20);

type Idle = HashMap<(String, u16), Vec<(BallistaClient, Instant)>>;

#[derive(Clone, Default)]
pub(super) struct Connections(Arc<Mutex<Idle>>);

impl Connections {
    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ballista would wait for ever on a peer that froze or lost power, since no reset comes from it.
fn watchful() -> Arc<BallistaConfigGrpcEndpoint> {
    Arc::new(BallistaConfigGrpcEndpoint::new(Arc::new(|endpoint| {
        let pinged = endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PATIENCE);
        Ok(pinged.connect_timeout(PATIENCE))
    })))
}

#[async_trait]
impl BallistaClientPool for Connections {
    async fn acquire(
        &self,
        host: &str,
        port: u16,
        config: &GrpcClientConfig,
        _: Option<Arc<BallistaConfigGrpcEndpoint>>,
    ) -> Result<PooledClient> {
        self.evict_idle().await;
        let (pool, place) = (self.clone(), (host.to_owned(), port));
        let kept = self.idle().get_mut(&place).and_then(Vec::pop);
        let client = match kept {
            Some((client, _)) => client,
            None => {
                let (retries, wait) = (config.io_retries_times, config.io_retry_wait_time_ms);
                let (all, each) =
                    (config.initial_connection_window_size, config.initial_stream_window_size);
                BallistaClient::try_new(
                    host,
                    port,
                    config.max_message_size,
                    false,
                    Some(watchful()),
                    retries,
                    wait,
                    all,
                    each,
                )
                .await?
            }
        };
        let keep =
            move |client| pool.idle().entry(place).or_default().push((client, Instant::now()));
        Ok(PooledClient::new(client, Box::new(keep)))
    }

    async fn evict_idle(&self) {
        self.idle().retain(|_, clients| {
            clients.retain(|(_, since)| since.elapsed() < KEPT_IDLE);
            !clients.is_empty()
        });
    }
}

impl std::fmt::Debug for Connections {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Connections")
    }
}
