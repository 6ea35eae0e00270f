//! What the `cluster` crate needs of the engine. Any of it may change.
//!
//! The client plans as usual, and then deals its files out in shares (`dispatch`). Our operators
//! travel as `parcel`s, and our functions as recipes. Nothing here knows of Ballista.

mod dispatch;
mod files;
mod joins;
mod parcel;
mod subqueries;

use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::datatypes::Schema;
use async_trait::async_trait;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::dispatch::Dispatcher;
pub(crate) use self::files::{SentFiles, SentTable};
pub use self::joins::streams_right;
pub(crate) use self::parcel::Portable;
pub use self::parcel::{Parcel, Reads, Unpacking, needs_executors, pack, reads_text, unpack};
use crate::error::Result;
pub use crate::functions::{decode_aggregate, decode_function, encode_aggregate, encode_function};
use crate::{Error, ErrorKind};

#[async_trait]
pub trait Cluster: Debug + Send + Sync {
    /// Runs what executors can of a plan. The plan that it gives fetches their results, and does
    /// the rest.
    async fn run(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        context: Arc<TaskContext>,
        journal: &Journal,
    ) -> Result<Arc<dyn ExecutionPlan>>;
}

/// Encodes expressions.
pub trait Exprs {
    fn encode(&self, expr: &Arc<dyn PhysicalExpr>, input: &Schema) -> Result<Vec<u8>>;

    fn decode(&self, bytes: &[u8], input: &Schema) -> Result<Arc<dyn PhysicalExpr>>;
}

/// Where the parts of one statement ran.
#[derive(Clone, Debug, Default)]
pub struct Journal(Arc<Mutex<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    notes: Vec<String>,
    jobs: Vec<String>,
}

impl Journal {
    /// `deed` is what the cluster cannot do.
    pub fn ran_locally(&self, deed: &str) {
        let note = format!("this ran locally, in whole or in part: the cluster cannot {deed}");
        let notes = &mut self.entries().notes;
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Describes a job, for EXPLAIN ANALYZE.
    pub fn ran_remotely(&self, job: String) {
        self.entries().jobs.push(job);
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.entries().notes.clone()
    }

    pub(crate) fn jobs(&self) -> Vec<String> {
        self.entries().jobs.clone()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn failure(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error::new(kind, message)
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    compress(&serde_json::to_vec(value).map_err(Error::internal)?)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(&expand(bytes)?).map_err(Error::internal)
}

pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::compress(bytes, 1).map_err(Error::internal)
}

pub(crate) fn expand(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::decode_all(bytes).map_err(Error::internal)
}
