//! Keeps the text of a timestamp partition whose files are rewritten.
//!
//! Older writers leave the zone out, so each reader takes the text in its own. Writing our reading
//! of it in UTC would move the rows for all the others.

use arrow::datatypes::DataType;
use foldhash::{HashMap, HashSet};
use limno_index::{Column, parse_partition_values};
use limno_storage::Result;

use super::data::partition_texts;
use super::{Transaction, in_utc};
use crate::log::FileEntry;

impl Transaction {
    pub(super) fn keep_spellings(&mut self) -> Result<()> {
        let keys = self.schema.keys();
        for key in keys.filter(|key| matches!(key.data_type(), DataType::Timestamp(_, Some(_)))) {
            let theirs = spellings(key, &self.removed)?;
            if theirs.is_empty() {
                continue;
            }
            let new = HashSet::from_iter(self.staged.files().clone());
            for file in self.added.iter_mut().chain(&mut self.change_files) {
                if let Some(Some(text)) = file.partition_text(key).and_then(|own| theirs.get(own))
                    && new.contains(&self.log.root.resolve(&file.path)?)
                {
                    let values = file.partition_values.get_or_insert_default();
                    values.insert(key.physical_name.clone(), Some(text.clone()));
                }
            }
        }
        Ok(())
    }
}

/// For our text of each value, that of these files, unless they differ among themselves.
fn spellings(key: &Column, files: &[FileEntry]) -> Result<HashMap<String, Option<String>>> {
    let theirs = HashSet::from_iter(files.iter().filter_map(|file| file.partition_text(key)));
    let values = parse_partition_values(key, theirs.iter().map(|text| Some(*text)))?;
    let ours = partition_texts(key, &in_utc(&values), 0..theirs.len())?;
    let mut found = HashMap::default();
    for (ours, theirs) in ours.into_iter().zip(&theirs) {
        let Some(ours) = ours else { continue };
        found.entry(ours).and_modify(|text| *text = None).or_insert(Some((*theirs).to_owned()));
    }
    Ok(found)
}
