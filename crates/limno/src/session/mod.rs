//! The public entry to the engine: it runs each statement, and tries again after a conflict.

mod immediate;
mod inserts;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use datafusion::execution::SessionState;
use datafusion::execution::runtime_env::RuntimeEnv;
use limno_catalog::{Catalogs, Remote, Warehouse};
use limno_delta::back_off;
use limno_delta::properties::CONSTRAINT_PREFIX;
use limno_exec::execution::{Cluster, Dispatcher, Execution, Journal, new_state};
use limno_exec::frame::Frame;
use limno_exec::rows::Rows;
use limno_exec::settings::{
    APP_VERSION, APP_VERSION_RESETS, Settings, TIME_ZONE, WRITE_ATTEMPTS, local_time_zone,
};
use limno_exec::spill;
use limno_hive::metastore::{Metastore, user};
use limno_plan::{Action, Command, ObjectName, Read, Write};
use limno_resolver::{Context, Names, Surroundings, Variables, View};
use limno_storage::default_memory_limit;
use limno_storage::{ErrorKind, Storage};
use limno_types::{Error, Result, Secrets, class};
use limno_writes::{self as writes, Gate};
use tracing::Instrument;

use crate::console::Monitor;
use crate::output::{Output, without_panic};
use crate::remote::OPERATORS;
use crate::{Statement, commands};

const READ_ATTEMPTS: u32 = 20;

/// How to start a [`Session`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The bytes of memory that statements may take. Rows past that go to the temporary folder.
    /// The default is three quarters of the container's memory, or else of the machine's.
    pub memory_limit: Option<usize>,
    /// The folder of the catalog and of managed tables, which the first write to either makes.
    /// The default is `./limno-warehouse`.
    pub warehouse: Option<PathBuf>,
    /// A Hive Metastore, as `thrift://host:port`, which then takes the place of that catalog.
    pub metastore: Option<String>,
}

/// Runs statements, and remembers settings, variables, temporary views and functions, and the current
/// database between them.
///
/// It needs a Tokio runtime, whose threads do the work.
pub struct Session {
    memory_limit: usize,
    runtime: Arc<RuntimeEnv>,
    state: SessionState,
    settings: Settings,
    names: Names,
    gate: Gate,
    monitor: Option<Monitor>,
    dispatcher: Option<Dispatcher>,
    /// Those of the statement that is running.
    secrets: Arc<Secrets>,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let memory_limit = options.memory_limit.unwrap_or_else(default_memory_limit);
        let runtime = spill::runtime(memory_limit)?;
        let settings = Settings::default();
        let state = new_state(&settings, runtime.clone());
        let catalogs = match &options.metastore {
            Some(uri) => Catalogs::new(Arc::new(Remote(Metastore::new(uri)?))),
            None => Catalogs::of_warehouse(Warehouse::new(
                options.warehouse.unwrap_or_else(|| "limno-warehouse".into()),
            )?),
        };
        let names = Names::new(catalogs, user());
        Ok(Self {
            memory_limit,
            runtime,
            state,
            settings,
            names,
            gate: Gate::default(),
            monitor: None,
            dispatcher: None,
            secrets: Arc::default(),
        })
    }

    /// The same as the statement `SET key = value`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let mut settings = self.settings.clone();
        settings.set(key, value)?;
        self.apply(settings);
        Ok(())
    }

    pub async fn execute(&mut self, statement: &Statement) -> Result<Output> {
        let (started, storage) = (Instant::now(), Storage::within(self.memory_limit));
        let journal = Journal::default();
        self.secrets = Arc::new(statement.source.secrets());
        self.dispatcher.iter_mut().for_each(|dispatcher| dispatcher.journal = journal.clone());
        // Those of a statement that was cancelled.
        self.gate.take_commits();
        let earlier_calls = self.names.catalogs.calls();
        // The statement's text is not logged, since it may hold a user's data.
        let span = tracing::info_span!("statement", kind = statement.kind());
        let work = async {
            let finished = self.finish(statement.unfinished.as_deref(), &storage).await?;
            self.run(finished.as_ref().unwrap_or(&statement.command), storage.clone(), 0).await
        };
        let work = work.instrument(span.clone());
        let rows = without_panic(work).await;
        let (rows, commits) =
            (rows.map_err(|error| statement.placed(error)), self.gate.take_commits());
        let elapsed = started.elapsed();
        match &rows {
            Ok(_) => tracing::info!(parent: &span, ?elapsed, "done, but for rows that stream out"),
            Err(error) => {
                tracing::info!(parent: &span, ?elapsed, sql_state = error.sql_state(), "failed")
            }
        }
        Ok(Output {
            rows: rows?,
            storage,
            started,
            journal,
            commits,
            origin: statement.origin(),
            metastore_calls: self.names.catalogs.calls() - earlier_calls,
        })
    }

    /// Has the cluster's executors read and write data files from now on.
    #[doc(hidden)]
    pub fn use_cluster(&mut self, cluster: Arc<dyn Cluster>) {
        self.dispatcher =
            Some(Dispatcher { cluster, journal: Journal::default(), operators: OPERATORS });
    }

    #[doc(hidden)]
    pub fn gate(&self) -> Gate {
        self.gate.clone()
    }

    #[doc(hidden)]
    pub fn database(&self) -> String {
        self.names.database.to_string()
    }

    #[doc(hidden)]
    pub fn monitor(&mut self) -> Monitor {
        self.monitor.get_or_insert_default().clone()
    }

    /// Makes some rows a temporary view, in place of any of that name.
    #[doc(hidden)]
    pub fn register(&mut self, name: &str, schema: &Schema, rows: &[RecordBatch]) -> Result<()> {
        let frame = Frame::new(schema.fields(), rows, &self.settings.time_zone)?;
        let view = View::of_frame(name.to_lowercase(), frame);
        self.names.temporary.0.insert(view.name.clone(), Arc::new(view));
        Ok(())
    }

    /// False if there is no such temporary view.
    #[doc(hidden)]
    pub fn unregister(&mut self, name: &str) -> bool {
        self.names.temporary.0.remove(&name.to_lowercase()).is_some()
    }

    /// `depth` counts the EXECUTE IMMEDIATEs that it is inside.
    async fn run(
        &mut self,
        command: &Command,
        storage: Storage,
        depth: usize,
    ) -> Result<Option<Rows>> {
        match command {
            Command::Set { key, .. } if let Some(error) = self.misused_set(key) => {
                return Err(error);
            }
            Command::Set { key, value } => self.set(key, value)?,
            Command::SetLocalZone => self.set(TIME_ZONE, &local_time_zone()?)?,
            Command::Declare(new) => {
                self.names.variables = commands::declare(&self.context(storage), new).await?
            }
            Command::Assign(names, query) => {
                self.names.variables =
                    commands::assign(&self.context(storage), names, query).await?
            }
            Command::DropVariable { name, if_exists } => {
                commands::drop_variable(&mut self.names.variables, name, *if_exists)?
            }
            Command::Execute(execute) => {
                return Box::pin(self.execute_immediate(execute, storage, depth)).await;
            }
            Command::Reset(None) => self.apply(Settings::default()),
            Command::Reset(Some(key)) => {
                let mut settings = self.settings.clone();
                settings.reset(key)?;
                self.apply(settings);
            }
            Command::Use(name) | Command::UseDatabase(name) => {
                let may_be_catalog = matches!(command, Command::Use(_));
                self.names.database =
                    commands::use_database(&self.names, name, may_be_catalog).await?
            }
            Command::UseCatalog(name) => {
                self.names.database = commands::use_catalog(&self.names, name)?
            }
            Command::Check(None) => {}
            Command::Check(Some(read)) => _ = self.read(read, storage).await?,
            Command::Inserts(inserts) => self.insert_each(inserts, storage).await?,
            Command::Refresh(name) => {
                self.context(storage).resolve(name, &Surroundings::default()).await?;
            }
            Command::Name(naming) => {
                self.names = commands::rename(self.context(storage), naming).await?;
            }
            Command::Write(write) => return self.write(write, storage).await,
            Command::Read(read) => return self.read(read, storage).await.map(Some),
        }
        Ok(None)
    }

    /// The error for a plain SET of a variable.
    fn misused_set(&self, key: &str) -> Option<Error> {
        self.names.variables.0.get(&Variables::key(&ObjectName::of_call(key))?)?;
        Some(Error::of(
            class::UNSUPPORTED_FEATURE,
            format!("`{key}` is a variable. Use SET VAR {key} = …"),
        ))
    }

    /// It starts again if a Hive table is written while its files are listed, or a Delta table's
    /// version was guessed wrong. Both show before any row is given out.
    async fn read(&self, read: &Read, storage: Storage) -> Result<Rows> {
        let mut attempts = 1;
        loop {
            let context = self.context(storage.clone());
            // A cluster or EXPLAIN ANALYZE would run the whole query before the guess is checked.
            if attempts == 1 && self.dispatcher.is_none() && matches!(read, Read::Relational(_)) {
                context.tables.guesses.allow();
            }
            let rows = commands::read(&context, read).await;
            let is_sound = context.tables.guesses.hold().await;
            match rows {
                _ if !is_sound => tracing::debug!("a version was guessed wrong: reading again"),
                Err(lost) if lost.kind() != ErrorKind::Conflict => return Err(lost),
                Err(lost) if attempts == READ_ATTEMPTS => {
                    let message = format!(
                        "{} when it is quieter: it has failed {attempts} times",
                        lost.message()
                    );
                    return Err(lost.reworded(message));
                }
                Err(error) => {
                    tracing::debug!(attempts, %error, "reading again after a conflict");
                    back_off(attempts).await;
                }
                rows => return rows,
            }
            attempts += 1;
        }
    }

    /// A statement that loses to another writer starts again, from the table as it is then.
    async fn write(&mut self, write: &Write, storage: Storage) -> Result<Option<Rows>> {
        let (writing, mut applied) = (self.gate.begin(), None);
        let most: u64 = self.settings.value(WRITE_ATTEMPTS).unwrap_or(1);
        let mut attempts = 1;
        let outcome = loop {
            let mut context = self.context(storage.clone());
            context.names.is_defining_table = match &write.action {
                Action::Create(table) => {
                    table.query.is_none() && table.origin.is_none()
                        || table
                            .properties
                            .iter()
                            .any(|(key, _)| key.to_lowercase().starts_with(CONSTRAINT_PREFIX))
                }
                action => matches!(action, Action::Alter(_)),
            };
            let outcome = writes::run(&context, write, &self.gate, &mut applied).await;
            match writes::conflict_if_dropped(outcome, &context, &self.gate).await {
                Err(lost) if lost.kind() == ErrorKind::Conflict && attempts < most => {
                    tracing::warn!(attempts, error = %lost, "writing again after a conflict");
                    if applied.is_none() {
                        writing.starts_again();
                    }
                    back_off(attempts as u32).await;
                    attempts += 1;
                }
                outcome => break outcome,
            }
        };
        let rows = outcome.map_err(|error| match (error.kind(), applied) {
            (_, Some(_)) => {
                let message = format!(
                    "the changes are applied, but the source is not purged: {}. Run the \
                     statement again",
                    error.message()
                );
                error.reworded(message)
            }
            (ErrorKind::Conflict, None) => {
                let message = format!(
                    "the statement conflicts with another writer, and changed nothing: {}. \
                     Run it again, or raise {WRITE_ATTEMPTS} from {most}",
                    error.message().trim_end_matches(". Run the statement again")
                );
                error.reworded(message)
            }
            _ => error,
        })?;
        if write.action.changes_rows() && self.settings.value(APP_VERSION_RESETS) == Some(true) {
            self.set(APP_VERSION, "")?;
        }
        Ok(rows)
    }

    fn context(&self, storage: Storage) -> Context {
        let (stop, dispatcher) = (self.gate.stop(), self.dispatcher.clone());
        let mut execution = Execution::new(&self.state, &self.settings, storage, stop, dispatcher);
        execution.secrets = self.secrets.clone();
        let context = Context { execution, names: self.names.clone() };
        self.monitor.iter().for_each(|monitor| monitor.follow(&context.tables));
        context
    }

    fn apply(&mut self, settings: Settings) {
        if settings.time_zone != self.settings.time_zone {
            self.state = new_state(&settings, self.runtime.clone());
        }
        self.settings = settings;
    }
}
