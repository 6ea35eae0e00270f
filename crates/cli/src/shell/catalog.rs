//! The names that completion offers. Each list is fetched when Tab first needs it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Mutex;

use crate::query;
use crate::runner::Runner;
use crate::state::State;

/// Nothing can be typed meanwhile, so a slow catalog offers no names.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Catalog {
    workers: Handle,
    state: Arc<Mutex<State>>,
    answers: RefCell<HashMap<String, Vec<String>>>,
}

impl Catalog {
    pub fn new(runner: &Runner) -> Self {
        let (workers, state) = runner.share();
        Self { workers, state, answers: RefCell::default() }
    }

    pub fn catalogs(&self) -> Vec<String> {
        self.ask("SHOW CATALOGS".to_owned(), "catalog")
    }

    pub fn databases(&self, catalog: Option<&str>) -> Vec<String> {
        let place = catalog.map(|name| format!(" IN {name}")).unwrap_or_default();
        self.ask(format!("SHOW DATABASES{place}"), "namespace")
    }

    pub fn tables(&self, database: Option<&str>) -> Vec<String> {
        let sql =
            database.map_or("SHOW TABLES".to_owned(), |name| format!("SHOW TABLES IN {name}"));
        self.ask(sql, "tableName")
    }

    /// `relation` is what would follow FROM.
    pub fn columns(&self, relation: &str) -> Vec<String> {
        self.ask(format!("DESCRIBE QUERY SELECT * FROM {relation}"), "col_name")
    }

    fn ask(&self, sql: String, column: &'static str) -> Vec<String> {
        let fetch = |sql: &String| {
            let (state, sql) = (self.state.clone(), sql.clone());
            let mut task = self.workers.spawn(async move {
                query::column(&mut state.lock().await.session, &sql, column).await.ok()
            });
            let answer =
                self.workers.block_on(async { tokio::time::timeout(PATIENCE, &mut task).await });
            task.abort();
            answer.ok().and_then(Result::ok).flatten().unwrap_or_default()
        };
        self.answers.borrow_mut().entry(sql).or_insert_with_key(fetch).clone()
    }
}
