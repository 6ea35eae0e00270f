//! A client for the Hive Metastore, with only calls that Hive 2.3, 3 and 4 all serve.
//!
//! Records keep every field that came with them, so changing one loses nothing that a later Hive
//! has added.

mod connection;
pub mod fields;
mod record;

use std::collections::BTreeMap;

use limno_storage::{Error, ErrorKind, Result};

use self::connection::{Link, Reply};
pub use self::record::{Record, Value};

/// Partitions or tables in one call.
const BATCH: usize = 500;
/// The parameter with the second of a table's last change.
const CHANGED_AT: &str = "transient_lastDdlTime";
/// How a metastore says that a parameter is not as expected. Its exception has no kind of its own.
const MODIFIED: &str = "The table has been modified";

#[derive(Debug)]
pub struct Metastore(Link);

fn args<const N: usize>(values: [Value; N]) -> Record {
    values.into_iter().zip(1..).fold(Record::default(), |all, (value, id)| all.with(id, value))
}

/// Who owns what this process creates.
pub fn user() -> String {
    let named =
        ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|key| std::env::var(key).ok());
    named.unwrap_or_else(|| "limno".to_owned())
}

impl Metastore {
    /// It connects when it is first used.
    pub fn new(uris: &str) -> Result<Self> {
        Link::new(uris).map(Self)
    }

    pub fn calls(&self) -> u64 {
        self.0.calls()
    }

    /// `None` if the call throws the exception with the field number `absent`.
    fn ask(&self, call: &str, args: Record, absent: i16) -> Result<Option<Value>> {
        self.outcome(call, self.0.read(call, &args)?, absent)
    }

    /// False if the call throws the exception with the field number `expected`.
    fn change(&self, call: &str, args: Record, expected: i16) -> Result<bool> {
        Ok(self.outcome(call, self.0.write(call, &args)?, expected)?.is_some())
    }

    fn outcome(&self, call: &str, reply: Reply, expected: i16) -> Result<Option<Value>> {
        match reply {
            Reply::Value(value) => Ok(Some(value)),
            Reply::Thrown(id, _) if id == expected => Ok(None),
            Reply::Thrown(_, cause) => Err(Error::new(
                ErrorKind::System,
                format!(
                    "the metastore at {} refused {call}: {cause}. Its log may say more",
                    self.0
                ),
            )),
        }
    }

    pub fn databases(&self) -> Result<Vec<String>> {
        Ok(self.ask("get_all_databases", args([]), 0)?.map(Value::into_texts).unwrap_or_default())
    }

    pub fn database(&self, name: &str) -> Result<Option<Record>> {
        Ok(self.ask("get_database", args([name.into()]), 1)?.and_then(Value::into_record))
    }

    /// False if the name is taken.
    pub fn create_database(&self, database: Record) -> Result<bool> {
        self.change("create_database", args([database.into()]), 1)
    }

    pub fn alter_database(&self, name: &str, database: Record) -> Result<()> {
        self.change("alter_database", args([name.into(), database.into()]), 0).map(drop)
    }

    /// Its folder stays, since anything may be in it.
    pub fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        self.change("drop_database", args([name.into(), false.into(), cascade.into()]), 1).map(drop)
    }

    /// The name and the type of each table and view.
    pub fn tables(&self, database: &str) -> Result<Vec<(String, String)>> {
        use fields::table_meta::*;
        let all = self.ask(
            "get_table_meta",
            args([database.into(), "*".into(), Value::texts::<&str>([])]),
            0,
        )?;
        // The database's name is taken for a pattern.
        let tables = all
            .into_iter()
            .flat_map(Value::into_records)
            .filter(|table| table.text(DATABASE) == Some(database));
        Ok(tables
            .filter_map(|table| Some((table.text(NAME)?.to_owned(), table.text(TYPE)?.to_owned())))
            .collect())
    }

    pub fn table(&self, database: &str, name: &str) -> Result<Option<Record>> {
        let request = args([database.into(), name.into()]);
        let reply =
            self.ask("get_table_req", args([request.into()]), 2)?.and_then(Value::into_record);
        Ok(reply.and_then(|result| result.record(1).cloned()))
    }

    /// Those that exist.
    pub fn tables_named(&self, database: &str, names: &[String]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for batch in names.chunks(BATCH) {
            let request = args([database.into(), Value::texts(batch)]);
            let reply = self.ask("get_table_objects_by_name_req", args([request.into()]), 3)?;
            found.extend(reply.and_then(Value::into_record).iter().flat_map(|all| all.records(1)));
        }
        Ok(found)
    }

    /// False if the name is taken.
    pub fn create_table(&self, table: Record) -> Result<bool> {
        self.change("create_table", args([table.into()]), 1)
    }

    /// With `cascade`, new columns reach its partitions too. It is a conflict if the table has changed
    /// since the record was read, unless the metastore is too old to check that.
    pub fn alter_table(
        &self,
        database: &str,
        name: &str,
        table: Record,
        cascade: bool,
    ) -> Result<()> {
        let mut context = BTreeMap::new();
        context.extend(cascade.then(|| ("CASCADE".to_owned(), "true".to_owned())));
        let mut parameters = table.pairs(fields::table::PARAMETERS);
        if let Some(changed) = parameters.get_mut(CHANGED_AT) {
            // It must differ even after two changes within a second.
            let next = changed.parse().map_or(0, |second: i64| second.saturating_add(1));
            let read =
                std::mem::replace(changed, next.max(chrono::Utc::now().timestamp()).to_string());
            context.insert("expected_parameter_key".to_owned(), CHANGED_AT.to_owned());
            context.insert("expected_parameter_value".to_owned(), read);
        }
        let table = table.with(fields::table::PARAMETERS, &parameters);
        let context = args([(&context).into()]);
        let call = "alter_table_with_environment_context";
        match self
            .0
            .write(call, &args([database.into(), name.into(), table.into(), context.into()]))?
        {
            Reply::Thrown(_, cause) if cause.contains(MODIFIED) => {
                let message =
                    format!("{database}.{name} was changed meanwhile. Run the statement again");
                Err(Error::new(ErrorKind::Conflict, message))
            }
            reply => self.outcome(call, reply, 0).map(drop),
        }
    }

    pub fn drop_table(&self, database: &str, name: &str, deletes_files: bool) -> Result<()> {
        self.change("drop_table", args([database.into(), name.into(), deletes_files.into()]), 1)
            .map(drop)
    }

    pub fn function_names(&self, database: &str) -> Result<Vec<String>> {
        let names = self.ask("get_functions", args([database.into(), "*".into()]), 0)?;
        Ok(names.map(Value::into_texts).unwrap_or_default())
    }

    pub fn function(&self, database: &str, name: &str) -> Result<Option<Record>> {
        Ok(self
            .ask("get_function", args([database.into(), name.into()]), 2)?
            .and_then(Value::into_record))
    }

    /// False if the name is taken.
    pub fn create_function(&self, function: Record) -> Result<bool> {
        self.change("create_function", args([function.into()]), 1)
    }

    /// False if there is none.
    pub fn drop_function(&self, database: &str, name: &str) -> Result<bool> {
        self.change("drop_function", args([database.into(), name.into()]), 1)
    }

    pub fn partition_names(&self, database: &str, table: &str) -> Result<Vec<String>> {
        let names = self.ask(
            "get_partition_names",
            args([database.into(), table.into(), Value::I16(-1)]),
            0,
        )?;
        Ok(names.map(Value::into_texts).unwrap_or_default())
    }

    pub fn partitions(&self, database: &str, table: &str, names: &[String]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for batch in names.chunks(BATCH) {
            let args = args([database.into(), table.into(), Value::texts(batch)]);
            found.extend(
                self.ask("get_partitions_by_names", args, 0)?
                    .into_iter()
                    .flat_map(Value::into_records),
            );
        }
        Ok(found)
    }

    /// Those that exist stay as they are.
    pub fn add_partitions(&self, database: &str, table: &str, partitions: &[Record]) -> Result<()> {
        for batch in partitions.chunks(BATCH) {
            let request = args([
                database.into(),
                table.into(),
                Value::records(batch.to_vec()),
                true.into(),
                false.into(),
            ]);
            if !self.change("add_partitions_req", args([request.into()]), 2)? {
                return Err(Error::new(ErrorKind::Conflict, "a partition was added meanwhile"));
            }
        }
        Ok(())
    }

    pub fn alter_partitions(
        &self,
        database: &str,
        table: &str,
        partitions: &[Record],
    ) -> Result<()> {
        partitions.chunks(BATCH).try_for_each(|batch| {
            let args = args([database.into(), table.into(), Value::records(batch.to_vec())]);
            self.change("alter_partitions", args, 0).map(drop)
        })
    }

    pub fn rename_partition(
        &self,
        database: &str,
        table: &str,
        old: &[String],
        new: Record,
    ) -> Result<()> {
        self.change(
            "rename_partition",
            args([database.into(), table.into(), Value::texts(old), new.into()]),
            0,
        )
        .map(drop)
    }

    pub fn drop_partitions(
        &self,
        database: &str,
        table: &str,
        names: &[String],
        deletes_files: bool,
    ) -> Result<()> {
        use fields::drop_request::*;
        names.chunks(BATCH).try_for_each(|batch| {
            let request = args([database.into(), table.into(), args([Value::texts(batch)]).into()]);
            let request = request
                .with(DELETE_DATA, deletes_files)
                .with(IF_EXISTS, true)
                .with(NEED_RESULT, false);
            self.change("drop_partitions_req", args([request.into()]), 0).map(drop)
        })
    }
}
