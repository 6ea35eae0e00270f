//! Says which files from elsewhere a swap has loaded, for as long as they are not deleted.
//!
//! A `.loaded` receipt is written before the swap. It names one of the swap's new files, and counts
//! only if the partition has that file. Users' tables may hold one, so a change needs a new version.

use limno_storage::{Error, ErrorKind, FileKind, IfPresent, Location, Result, Storage};
use limno_types::Logged;
use serde::{Deserialize, Serialize};

use super::{FOLDER, State, unique_name};
use crate::StoredFile;

pub(super) const LOADED: &str = ".loaded";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    format_version: u64,
    arrival: String,
    /// The address, the size and the time of each.
    sources: Vec<(String, u64, i64)>,
}

pub struct Receipt {
    file: Location,
    pub sources: Vec<StoredFile>,
}

impl Receipt {
    /// `arrival` is a staged file of the swap.
    pub async fn write(
        storage: &Storage,
        root: &Location,
        arrival: &Location,
        sources: &[StoredFile],
    ) -> Result<Self> {
        let described =
            sources.iter().map(|it| (it.location.to_encoded(), it.size, it.modified_ms));
        let stored = Stored {
            format_version: FORMAT_VERSION,
            arrival: arrival.name().to_owned(),
            sources: described.collect(),
        };
        let file = root.join(FOLDER).join(&(unique_name() + LOADED));
        let bytes = serde_json::to_vec(&stored).map_err(Error::internal)?;
        storage.put(&file, &bytes, IfPresent::Replace).await?;
        Ok(Self { file, sources: sources.to_vec() })
    }

    /// Those of the loads whose rows are in a partition's folder. No swap may be pending.
    pub async fn all_in(
        storage: &Storage,
        root: &Location,
        folder: &Location,
    ) -> Result<Vec<Self>> {
        let mut receipts = Vec::new();
        for name in State::of(storage, root).await?.receipts {
            let file = root.join(FOLDER).join(&name);
            let bytes = match storage.read(&file, FileKind::Log).await {
                Err(cause) if cause.kind == ErrorKind::NotFound => continue,
                bytes => bytes?,
            };
            let stored: Stored =
                serde_json::from_slice(&bytes).map_err(|cause| Error::corrupt(&file, cause))?;
            if stored.format_version > FORMAT_VERSION {
                return Err(Error::unsupported(format!("{file} is from a later limno. Upgrade")));
            }
            if storage.file_status(&folder.join(&stored.arrival)).await?.is_some() {
                let sources = stored.sources.into_iter().map(|(address, size, modified_ms)| {
                    Ok(StoredFile { location: Location::decode(&address)?, size, modified_ms })
                });
                receipts.push(Self { file, sources: sources.collect::<Result<_>>()? });
            }
        }
        Ok(receipts)
    }

    pub async fn discard(self, storage: &Storage) {
        storage.delete(&self.file).await.ok_or_debug("the receipt of a load stays");
    }
}
