//! The table or view that an unknown name may have been meant for.

use super::{FullName, Names};
use crate::nearest::nearest;

impl Names {
    /// A catalog that cannot be listed gives no suggestion.
    pub(crate) fn nearest_to(&self, unknown: &FullName) -> Option<String> {
        let Ok(stored) = self.catalog.names(&unknown.database) else {
            let databases = self.catalog.databases().ok()?;
            let databases = databases.iter().map(String::as_str);
            return Some(format!("{}.{}", nearest(&unknown.database, databases)?, unknown.name));
        };
        let stored = stored.iter().map(|(name, _)| name.as_str());
        if unknown.database != self.database {
            return Some(format!("{}.{}", unknown.database, nearest(&unknown.name, stored)?));
        }
        let temporary = self.temporary.0.keys().map(String::as_str);
        nearest(&unknown.name, stored.chain(temporary)).map(str::to_owned)
    }
}
