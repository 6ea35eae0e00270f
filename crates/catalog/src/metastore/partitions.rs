//! A metastore's partitions and statistics. No change to them may reach a later table of the name.

use async_trait::async_trait;
use limno_hive::metastore::fields::{partition, storage, table};
use limno_hive::metastore::{Record, Value};
use limno_hive::{partition_name, partition_values};
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Result};

use super::folders::{is_outside, moves_folders};
use super::{Remote, buckets, keys, names, read, write};
use crate::entries::{Entry, Partition};
use crate::names::FullName;
use crate::store::{OpenedTable, Partitions, gone};

/// Each that fails has lost to another change of the table.
const ATTEMPTS: usize = 20;

/// The metastore counts these anew whenever a record that lacks them is stored.
fn is_size(key: &str) -> bool {
    key.starts_with("numFiles") || key == "totalSize"
}

#[async_trait]
impl Partitions for Remote {
    /// Through them, Hive would go on reading files that the log has removed.
    async fn forget_partitions(&self, table: &FullName) -> Result<()> {
        let (FullName { database, name, .. }, record) = (table, self.record(table)?);
        if record.records(table::PARTITION_KEYS).is_empty()
            || !matches!(read::entry(table, &record)?, Entry::Delta(_))
        {
            return Ok(());
        }
        let all = self.0.partition_names(database, name)?;
        Ok(self.0.drop_partitions(database, name, &all, false)?)
    }

    async fn partition_values(&self, table: OpenedTable<'_>) -> Result<Vec<Vec<String>>> {
        let names = self.0.partition_names(&table.name.database, &table.name.name)?;
        // The metastore gives no names, and no error, for a table that was just dropped or renamed.
        if names.is_empty() {
            self.record_of(table)?;
        }
        Ok(names.iter().map(|name| partition_values(name)).collect())
    }

    async fn partitions(
        &self,
        table: OpenedTable<'_>,
        wanted: &[Vec<String>],
    ) -> Result<Vec<Partition>> {
        let records = self.partition_records(table, wanted)?;
        records.iter().map(|record| read::partition(table.name, record)).collect()
    }

    async fn add_partitions(&self, table: OpenedTable<'_>, partitions: &[Partition]) -> Result<()> {
        self.add_to(table, partitions)
    }

    async fn rename_partition(
        &self,
        table: OpenedTable<'_>,
        from: &[String],
        to: &[String],
    ) -> Result<()> {
        self.rename_in(table, from, to)
    }

    async fn relocate_partition(&self, table: OpenedTable<'_>, moved: &Partition) -> Result<()> {
        let FullName { database, name, .. } = self.record_of(table).map(|_| table.name)?;
        let found = self.partition_records(table, std::slice::from_ref(&moved.values))?.pop();
        let uri = moved.location.to_uri();
        let record = found
            .ok_or_else(|| gone(table.name))?
            .within(partition::STORAGE, |stored| stored.with(storage::LOCATION, uri.as_str()));
        Ok(self.0.alter_partitions(database, name, &[record])?)
    }

    async fn check_buckets(&self, table: OpenedTable<'_>, wanted: &[Vec<String>]) -> Result<()> {
        let of = |record: &Record, field| record.record(field).and_then(buckets::of_hive);
        let usual = of(&self.record_of(table)?, table::STORAGE);
        let all = self.partition_records(table, wanted)?;
        let Some(odd) = all.iter().find(|found| of(found, partition::STORAGE) != usual) else {
            return Ok(());
        };
        Err(Error::statement(format!(
            "the partition {} has other buckets than {}. Drop it, and write it again",
            partition_name(&table.stored.partitioning, &odd.texts(partition::VALUES)),
            table.name
        )))
    }

    async fn drop_partitions(
        &self,
        table: OpenedTable<'_>,
        dropped: &[Vec<String>],
        deletes_files: bool,
    ) -> Result<Vec<Location>> {
        let (dropped, record) =
            (names(&table.stored.partitioning, dropped), self.record_of(table)?);
        if deletes_files {
            self.release_outside(table.name, &record, Some(&dropped))?;
        }
        self.0.drop_partitions(&table.name.database, &table.name.name, &dropped, deletes_files)?;
        Ok(Vec::new())
    }

    async fn forget_statistics(
        &self,
        table: OpenedTable<'_>,
        partitions: &[Vec<String>],
    ) -> Result<()> {
        self.clear_statistics(table, partitions, |key| !is_size(key))
    }

    async fn recount_sizes(
        &self,
        table: OpenedTable<'_>,
        partitions: &[Vec<String>],
    ) -> Result<()> {
        self.clear_statistics(table, partitions, is_size)
    }
}

impl Remote {
    /// It is a conflict if the name is now another table's.
    pub(super) fn record_of(&self, table: OpenedTable<'_>) -> Result<Record> {
        let record = self.record(table.name)?;
        match read::entry(table.name, &record) {
            Ok(Entry::Hive(now)) if now.is_same_table(table.stored) => Ok(record),
            _ => Err(gone(table.name)),
        }
    }

    fn partition_records(
        &self,
        OpenedTable { name, stored }: OpenedTable,
        wanted: &[Vec<String>],
    ) -> Result<Vec<Record>> {
        Ok(self.0.partitions(&name.database, &name.name, &names(&stored.partitioning, wanted))?)
    }

    /// The metastore takes them for whichever table has the name by then, so this looks again after.
    pub(super) fn add_to(&self, table: OpenedTable<'_>, partitions: &[Partition]) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let (name, record) = (table.name, self.record_of(table)?);
        let records = partitions.iter().map(|new| write::new_partition(name, &record, new));
        let added = self.0.add_partitions(&name.database, &name.name, &Vec::from_iter(records));
        let id = |record: &Record, field| record.record(field).and_then(read::written_id);
        let (old_id, now) = (id(&record, table::STORAGE), self.record(name)?);
        if (id(&now, table::STORAGE), now.number(table::CREATED))
            == (old_id.clone(), record.number(table::CREATED))
        {
            return Ok(added?);
        }
        // A partition has a copy of the id of the table that it was made for.
        if id(&now, table::STORAGE).is_some_and(|new_id| Some(new_id) != old_id) {
            let values = Vec::from_iter(partitions.iter().map(|new| new.values.clone()));
            let mut strays = self.partition_records(table, &values)?;
            strays.retain(|found| id(found, partition::STORAGE) == old_id);
            let values = Vec::from_iter(strays.iter().map(|found| found.texts(partition::VALUES)));
            let dropped = names(&table.stored.partitioning, &values);
            self.0.drop_partitions(&name.database, &name.name, &dropped, false)?;
        }
        Err(gone(name))
    }

    fn rename_in(&self, table: OpenedTable<'_>, from: &[String], to: &[String]) -> Result<()> {
        let (FullName { database, name, .. }, record) = (table.name, self.record_of(table)?);
        let found = self.partition_records(table, &[from.to_vec()])?.pop();
        let found = found.ok_or_else(|| gone(table.name))?;
        if moves_folders(&record) && is_outside(&found, &record) {
            return Err(Error::statement(format!(
                "the metastore would move this partition's folder into {}, though it may be \
                 another table's. Use DROP PARTITION, and ADD PARTITION … LOCATION",
                table.name
            )));
        }
        let renamed = found.with(partition::VALUES, Value::texts(to));
        Ok(self.0.rename_partition(database, name, from, renamed)?)
    }

    /// From each record that has one which `matters`.
    fn clear_statistics(
        &self,
        table: OpenedTable<'_>,
        partitions: &[Vec<String>],
        matters: fn(&str) -> bool,
    ) -> Result<()> {
        let cleared = |record: Record, parameters| {
            let mut kept = record.pairs(parameters);
            let removed = kept.extract_if(.., |key, _| keys::is_statistic(key));
            (removed.filter(|(key, _)| matters(key)).count() > 0)
                .then(|| record.with(parameters, &kept))
        };
        for attempt in 1..=ATTEMPTS {
            let Some(record) = cleared(self.record_of(table)?, table::PARAMETERS) else { break };
            match self.alter(table.name, record) {
                Ok(()) => break,
                Err(lost) if lost.kind() == ErrorKind::Conflict && attempt < ATTEMPTS => {}
                Err(error) => return Err(error),
            }
        }
        let records = self.partition_records(table, partitions)?.into_iter();
        let records = records.filter_map(|record| cleared(record, partition::PARAMETERS));
        let FullName { database, name, .. } = table.name;
        Ok(self.0.alter_partitions(database, name, &Vec::from_iter(records))?)
    }
}
