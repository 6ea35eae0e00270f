//! The `limno-cluster` command.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, value_parser};
use limno_cluster::{Address, ExecutorOptions, SchedulerOptions, run_executor, run_scheduler};

#[global_allocator]
static ALLOCATOR: limno_allocator::Allocator = limno_allocator::Allocator;

const EXAMPLES: &str = "\
Examples:
  limno-cluster scheduler
  limno-cluster executor --scheduler df://127.0.0.1:50050
  limno --cluster df://127.0.0.1:50050 -f reconcile.sql

There is no authentication: whoever reaches a service can use it.";

/// The services that run limno's SQL on several machines.
#[derive(Parser)]
#[command(name = "limno-cluster", version, after_help = EXAMPLES, disable_help_subcommand = true)]
enum Service {
    /// Take jobs from clients, and give their tasks to executors
    Scheduler {
        #[command(flatten)]
        place: Place,

        /// For clients and executors
        #[arg(long, default_value_t = Address::DEFAULT_PORT)]
        port: u16,

        #[arg(help = "Give up an executor that is silent for\nthis long")]
        #[arg(long, value_name = "SECS", default_value_t = 30, value_parser = value_parser!(u64).range(3..=86_400))]
        executor_timeout: u64,
    },
    /// Read and write tables' files for a scheduler
    Executor {
        #[arg(help = "The scheduler to work for\n")]
        #[arg(long, value_name = "URL", default_value = "df://127.0.0.1:50050")]
        scheduler: Address,

        #[command(flatten)]
        place: Place,

        #[arg(help = "The port for rows, which clients and executors use;\n0 is any free one")]
        #[arg(long, default_value_t = 0)]
        port: u16,

        #[arg(help = "The port for tasks, which the scheduler uses;\n0 is any free one")]
        #[arg(long, value_name = "PORT", default_value_t = 0)]
        control_port: u16,

        /// Partitions to work on at once [default: all cores]
        #[arg(long, value_name = "N")]
        cores: Option<NonZeroUsize>,

        #[arg(
            help = "Memory for all tasks, such as 8GB; past it they\nspill to disk [default: 75% of the machine's]"
        )]
        #[arg(long, value_name = "SIZE", value_parser = limno_cli::size)]
        memory_limit: Option<usize>,

        #[arg(help = "Where shuffled and spilled rows go\n[default: the temporary folder]")]
        #[arg(long, value_name = "DIR")]
        work_dir: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Place {
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,

    #[arg(help = "The name by which others reach this machine\n[default: that address]")]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

fn main() -> ExitCode {
    let ended = match Service::parse() {
        Service::Scheduler { place: Place { bind, host }, port, executor_timeout } => {
            run_scheduler(SchedulerOptions {
                bind,
                host,
                port,
                executor_timeout_seconds: executor_timeout,
            })
        }
        Service::Executor {
            scheduler,
            place: Place { bind, host },
            port,
            control_port,
            cores,
            memory_limit,
            work_dir,
        } => {
            let cores = cores.map(NonZeroUsize::get);
            run_executor(ExecutorOptions {
                scheduler,
                bind,
                host,
                port,
                control_port,
                cores,
                memory_limit,
                work_dir,
            })
        }
    };
    ended
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
