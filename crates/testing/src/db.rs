//! A session in the test's own process, with a temporary folder for its tables and ways to check a
//! query's answer.

use std::path::PathBuf;
use std::sync::LazyLock;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use limno::{Error, Options, Session, Statement, Stats};
use limno_fixtures::{Table, TableOptions};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(runtime);

pub(crate) fn runtime() -> Runtime {
    workers().build().unwrap()
}

pub(crate) fn workers() -> Builder {
    let mut workers = Builder::new_multi_thread();
    workers.thread_stack_size(64 << 20);
    workers
}

/// A session, and a folder for its tables.
pub struct Db {
    session: Option<Session>,
    folder: TempDir,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub names: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub stats: Stats,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn lines(&self) -> Vec<String> {
        self.rows.iter().map(|row| row.join("|")).collect()
    }

    pub fn sorted_lines(&self) -> Vec<String> {
        let mut lines = self.lines();
        lines.sort();
        lines
    }
}

impl Default for Db {
    fn default() -> Self {
        Self::new()
    }
}

impl Db {
    pub fn new() -> Self {
        Self::with_options(Options::default())
    }

    pub fn with_options(mut options: Options) -> Self {
        let folder = TempDir::new().unwrap();
        options.warehouse.get_or_insert(folder.path().canonicalize().unwrap().join("warehouse"));
        Self { session: Some(Session::new(options).unwrap()), folder }
    }

    pub fn session(&mut self) -> &mut Session {
        self.session.as_mut().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Creates a table, and a view of it under the same name.
    pub fn table(&mut self, name: &str, columns: &str, partition_by: &[&'static str]) -> Table {
        let partition_by = partition_by.to_vec();
        self.table_with(name, columns, TableOptions { partition_by, column_mapping: false })
    }

    pub fn table_with(&mut self, name: &str, columns: &str, options: TableOptions) -> Table {
        let table = Table::create(&self.path(name), columns, options);
        self.answer(&format!("CREATE TEMPORARY VIEW {name} AS SELECT * FROM {}", table.name()));
        table
    }

    /// The answer to a script's last statement.
    pub fn run(&mut self, script: &str) -> Result<Answer, Error> {
        let (mut session, script) = (self.session.take().unwrap(), script.to_owned());
        let job = RUNTIME.spawn(async move { (run(&mut session, &script).await, session) });
        let (answer, session) = RUNTIME.block_on(job).unwrap();
        self.session = Some(session);
        answer
    }

    #[track_caller]
    pub fn answer(&mut self, script: &str) -> Answer {
        match self.run(script) {
            Ok(answer) => answer,
            Err(error) => panic!("{script}\n{error}"),
        }
    }

    #[track_caller]
    pub fn error(&mut self, script: &str) -> String {
        match self.run(script) {
            Ok(answer) => panic!("{script}\ngave {:?}", answer.lines()),
            Err(error) => error.to_string(),
        }
    }

    #[track_caller]
    pub fn without_shortcuts(&mut self, query: &str) -> Answer {
        let answer = self.answer(&format!("SET limno.shortcuts = false; {query}"));
        self.answer("SET limno.shortcuts = true");
        answer
    }

    /// Checks a query's rows, in any order, with shortcuts off and on. Gives the data files that
    /// it read with them on.
    #[track_caller]
    pub fn check(&mut self, query: &str, expected: &[&str]) -> u64 {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        assert_eq!(self.without_shortcuts(query).sorted_lines(), expected, "plainly: {query}");
        let answer = self.answer(query);
        assert_eq!(answer.sorted_lines(), expected, "{query}");
        answer.stats.data_files_read
    }

    #[track_caller]
    pub fn explain(&mut self, query: &str) -> String {
        self.answer(&format!("EXPLAIN {query}")).lines().concat()
    }
}

pub(crate) async fn run(session: &mut Session, script: &str) -> Result<Answer, Error> {
    let mut answer = Answer::default();
    for statement in Statement::parse(script) {
        let mut output = session.execute(&statement?).await?;
        let fields = output.schema().into_iter().flat_map(|schema| schema.fields());
        answer.names = fields.map(|field| field.name().clone()).collect();
        answer.rows.clear();
        while let Some(batch) = output.next_batch().await? {
            let options = FormatOptions::new().with_null("NULL");
            let columns = batch.columns().iter().map(|c| ArrayFormatter::try_new(c, &options));
            let columns: Vec<_> = columns.map(Result::unwrap).collect();
            let row = |row| columns.iter().map(|column| column.value(row).to_string()).collect();
            answer.rows.extend((0..batch.num_rows()).map(row));
        }
        (answer.stats, answer.notes) = (output.stats(), output.notes());
        answer.warnings = output.warnings();
    }
    Ok(answer)
}
