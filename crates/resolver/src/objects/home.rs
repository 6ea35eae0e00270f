//! What names and settings meant when a view or a function was made, and so mean inside it.

use limno_catalog::DatabaseName;
use limno_functions::{Dialect, parse_zone, zone_name};
use limno_index::is_utc;
use limno_plan::KeptSettings;
use limno_types::Result;

#[derive(Clone, Debug)]
pub struct Home {
    pub database: DatabaseName,
    /// The temporary views that there were. What is in the catalog has `None`, and sees no temporary
    /// view, function or variable.
    pub temporary: Option<Vec<String>>,
    /// The temporary functions that there were.
    pub functions: Vec<String>,
    pub settings: KeptSettings,
}

impl Home {
    pub fn stored(database: DatabaseName, settings: &KeptSettings) -> Self {
        Self { database, temporary: None, functions: Vec::new(), settings: settings.clone() }
    }

    pub fn is_stored(&self) -> bool {
        self.temporary.is_none()
    }

    /// The session's, but for what is kept.
    pub(crate) fn dialect(&self, mut dialect: Dialect) -> Result<Dialect> {
        dialect.is_ansi = self.settings.is_ansi;
        if let Some(zone) = &self.settings.time_zone
            && !(is_utc(zone) && is_utc(&dialect.zone))
        {
            parse_zone(zone)?;
            dialect.zone = zone_name(zone).unwrap_or_default().into();
        }
        Ok(dialect)
    }
}
