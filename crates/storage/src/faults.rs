//! Lets a test watch the storage calls below a folder, and make any of them fail.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

/// Spill files have no names. To a judge, they are all at this path.
pub const SPILL_FILES: &str = "spill files";

/// What a storage call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Read,
    Write,
    Sync,
    /// Gives a finished file its name.
    Publish,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call fails and has no effect.
    Refused,
    /// The call takes effect, and still reports a failure.
    ReplyLost,
}

type Judge = Arc<dyn Fn(Call, &Path) -> Option<Fault> + Send + Sync>;

static JUDGES: RwLock<Vec<(PathBuf, Judge)>> = RwLock::new(Vec::new());

/// Ends an interception when it is dropped.
#[must_use]
pub struct Interception(Judge);

/// Asks `judge` before each call of this process on a path below `folder`.
pub fn intercept(
    folder: &Path,
    judge: impl Fn(Call, &Path) -> Option<Fault> + Send + Sync + 'static,
) -> Interception {
    let judge: Judge = Arc::new(judge);
    JUDGES.write().unwrap_or_else(PoisonError::into_inner).push((folder.into(), judge.clone()));
    Interception(judge)
}

impl Drop for Interception {
    fn drop(&mut self) {
        let mut judges = JUDGES.write().unwrap_or_else(PoisonError::into_inner);
        judges.retain(|(_, judge)| !Arc::ptr_eq(judge, &self.0));
    }
}

pub(crate) fn attempt<T>(
    call: Call,
    path: &Path,
    work: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let judges = JUDGES.read().unwrap_or_else(PoisonError::into_inner);
    let judge = judges.iter().find(|(folder, _)| path.starts_with(folder)).map(|(_, j)| j.clone());
    drop(judges);
    let injected = || io::Error::other("injected fault");
    match judge.and_then(|judge| judge(call, path)) {
        None => work(),
        Some(Fault::Refused) => Err(injected()),
        Some(Fault::ReplyLost) => work().and_then(|_| Err(injected())),
    }
}
