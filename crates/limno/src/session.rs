use std::sync::Arc;
use std::time::Instant;

use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use limno_storage::Storage;

use crate::catalog::Views;
use crate::commands;
use crate::context::Context;
use crate::engine::new_state;
use crate::error::Result;
use crate::output::{Output, Rows, without_panic};
use crate::settings::Settings;
use crate::sql::{Command, Statement};

/// How to start a [`Session`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Bytes that operators may hold before they spill to the temporary folder.
    pub memory_limit: Option<usize>,
}

/// Runs statements, and remembers settings and temporary views between them.
///
/// It needs a Tokio runtime, whose threads do the work.
pub struct Session {
    runtime: Arc<RuntimeEnv>,
    state: SessionState,
    settings: Settings,
    views: Views,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let mut runtime = RuntimeEnvBuilder::new();
        if let Some(limit) = options.memory_limit {
            runtime = runtime.with_memory_pool(Arc::new(FairSpillPool::new(limit)));
        }
        let (runtime, settings) = (runtime.build_arc()?, Settings::default());
        let state = new_state(&settings, runtime.clone());
        Ok(Self { runtime, state, settings, views: Views::default() })
    }

    /// The same as the statement `SET key = value`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let mut settings = self.settings.clone();
        settings.set(key, value)?;
        self.apply(settings);
        Ok(())
    }

    pub async fn execute(&mut self, statement: &Statement) -> Result<Output> {
        let (started, storage) = (Instant::now(), Storage::default());
        let rows = without_panic(self.run(&statement.command, storage.clone())).await;
        let rows =
            rows.map_err(|error| error.or_at(statement.span).with_excerpt(&statement.source))?;
        Ok(Output { rows, storage, started })
    }

    async fn run(&mut self, command: &Command, storage: Storage) -> Result<Option<Rows>> {
        let context = |views: &Views| Context::new(&self.state, &self.settings, views, storage);
        match command {
            Command::Set { key, value } => self.set(key, value)?,
            Command::Reset(None) => self.apply(Settings::default()),
            Command::Reset(Some(key)) => self.set(key, &Settings::default().get(key)?.1)?,
            Command::CreateView { view, replace } => {
                let views = self.views.with(view.clone(), *replace)?;
                let context = context(&views);
                context.analyze(context.plan_view(view).await?.plan)?;
                self.views = views;
            }
            Command::DropView { name, if_exists } => self.views.remove(name, *if_exists)?,
            Command::Read(read) => {
                return commands::read(&context(&self.views), read).await.map(Some);
            }
        }
        Ok(None)
    }

    fn apply(&mut self, settings: Settings) {
        if settings.time_zone != self.settings.time_zone {
            self.state = new_state(&settings, self.runtime.clone());
        }
        self.settings = settings;
    }
}
