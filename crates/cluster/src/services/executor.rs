//! Starts an executor, the process that runs the tasks of a cluster's jobs. It picks its ports,
//! waits for the scheduler, and then runs Ballista's executor.

use std::net::{IpAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::metrics::ExecutorMetricCollectionPolicy;
use futures::FutureExt;
use limno::remote::runtime;
use limno_storage::default_memory_limit;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::scheduler::RESULTS_KEPT_SECONDS;
use super::tasks::Engine;
use super::{advertised, announce, cannot_listen, serve, written};
use crate::fragment::FragmentCodec;
use crate::{Address, MESSAGE_BYTES, Result, unavailable};

/// The scheduler may be starting at the same time.
const SCHEDULER_PATIENCE: Duration = Duration::from_secs(30);

pub struct ExecutorOptions {
    pub scheduler: Address,
    pub bind: IpAddr,
    pub host: Option<String>,
    pub port: u16,
    pub control_port: u16,
    pub cores: Option<usize>,
    pub memory_limit: Option<usize>,
    pub work_dir: Option<PathBuf>,
}

pub fn run_executor(options: ExecutorOptions) -> Result<()> {
    // Ballista empties the folder that it is given, so it gets one of its own.
    let parent = options.work_dir.clone().unwrap_or_else(std::env::temp_dir);
    let folder = std::fs::create_dir_all(&parent)
        .and_then(|()| tempfile::Builder::new().prefix("limno-executor-").tempdir_in(&parent))
        .map_err(|cause| {
            unavailable(format!(
                "cannot write in {}: {cause}. Choose another --work-dir",
                parent.display()
            ))
        })?;
    let work_dir = folder.path().to_string_lossy().into_owned();
    serve(async move {
        let ExecutorOptions {
            scheduler, bind, host, port, control_port, cores, memory_limit, ..
        } = options;
        let host = advertised(bind, host)?;
        await_scheduler(&scheduler).await?;
        let (port, grpc_port) = free_ports(bind, port, control_port)?;
        let event =
            json!({"event": "listening", "host": host, "port": port, "control_port": grpc_port});
        // Ballista opens this port last, when the scheduler has taken the executor on.
        tokio::spawn(async move {
            while TcpStream::connect((bind, port)).await.is_err() {
                sleep(Duration::from_millis(20)).await;
            }
            announce(event);
        });
        let memory = runtime(memory_limit.unwrap_or_else(default_memory_limit))?;
        let config = ExecutorProcessConfig {
            bind_host: written(bind),
            external_host: Some(host),
            port,
            grpc_port,
            scheduler_host: scheduler.host.clone(),
            scheduler_port: scheduler.port,
            vcores: cores.unwrap_or_default(),
            work_dir: Some(work_dir),
            executor_heartbeat_interval_seconds: 1,
            job_data_ttl_seconds: 4 * RESULTS_KEPT_SECONDS,
            job_data_clean_up_interval_seconds: RESULTS_KEPT_SECONDS,
            metric_collection_policy: ExecutorMetricCollectionPolicy::Off,
            grpc_max_decoding_message_size: MESSAGE_BYTES,
            grpc_max_encoding_message_size: MESSAGE_BYTES,
            override_physical_codec: Some(Arc::new(FragmentCodec::default())),
            override_execution_engine: Some(Arc::new(Engine::new(scheduler, memory))),
            ..ExecutorProcessConfig::default()
        };
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
        let mut signals = Vec::from_iter(kinds.into_iter().flat_map(signal));
        let ended = start_executor_process(Arc::new(config)).await;
        ended.map_err(|cause| unavailable(format!("the executor failed: {cause}")))?;
        match signals.iter_mut().any(|signal| signal.recv().now_or_never().is_some()) {
            true => Ok(()),
            false => Err(unavailable(
                "the scheduler gave this executor up, as it does after --executor-timeout. Start it again",
            )),
        }
    })
}

/// Ballista would tell the scheduler of port 0, and not say which port is taken.
fn free_ports(bind: IpAddr, port: u16, control_port: u16) -> Result<(u16, u16)> {
    let held = |port, flag| {
        let listener = TcpListener::bind((bind, port));
        let found = listener.and_then(|listener| Ok((listener.local_addr()?.port(), listener)));
        found.map_err(|cause| cannot_listen(bind, port, flag, cause))
    };
    let (data, control) = (held(port, "--port")?, held(control_port, "--control-port")?);
    Ok((data.0, control.0))
}

async fn await_scheduler(address: &Address) -> Result<()> {
    let mut last = "no answer".to_owned();
    let tries = async {
        while let Err(cause) = TcpStream::connect(address.to_string()).await {
            last = cause.to_string();
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(SCHEDULER_PATIENCE, tries).await.map_err(|_| {
        unavailable(format!(
            "cannot reach a scheduler at {address}: {last}. Start one with `limno-cluster scheduler`, or correct --scheduler"
        ))
    })
}
