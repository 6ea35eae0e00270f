//! CREATE TABLE and REPLACE TABLE, with or without a query, or modelled on another table.

mod adopt;
mod clone;
mod like;

use async_trait::async_trait;
use limno_catalog::{Entry, FullName, StoredTable, already_exists, not_found};
use limno_delta::{Aside, Metadata, OldFiles, Original, Snapshot, Transaction};
use limno_exec::relation::Relation;
use limno_exec::rows::Rows;
use limno_hive::swap::LOG_FOLDER;
use limno_plan::{Creation, Kind, NewTable, ObjectName, Origin, Write};
use limno_resolver::Context;
use limno_storage::Location;
use limno_types::{Error, Result, class};
use serde_json::json;

use self::adopt::check_agreement;
use self::clone::Cloning;
use crate::attempt::{Gate, Job};
use crate::definition::claim::{Claim, register};
use crate::definition::columns::clustering;
use crate::definition::{check_outside_warehouse, columns_of, set_properties};
use crate::hive;
use crate::rows::new_rows::rows_from;
use crate::rows::shape::{Fields, Shape, Value};
use crate::sink::{append, write_metrics};
use crate::target::Target;

/// Writes a new table's first rows and commits it, in place of a query.
#[async_trait]
pub(crate) trait Filler: Sync {
    async fn fill(&self, job: Job<'_>) -> Result<()>;
}

struct Creating<'a> {
    context: &'a Context,
    write: &'a Write,
    gate: &'a Gate,
    table: &'a NewTable,
    /// What fills the table, if APPLY CHANGES is creating it.
    filler: Option<&'a dyn Filler>,
    model: Option<&'a Model>,
}

/// What a table starts from, beyond what its statement lists.
enum Model {
    Like(Metadata),
    Clone(Cloning),
}

/// What a new table is to hold.
#[allow(clippy::large_enum_variant, reason = "a statement has one")]
enum Content<'a> {
    Rows(Option<Relation>),
    Files(&'a Cloning, Box<Original>),
}

/// Only a clone has a result.
pub(super) async fn statement(
    context: &Context,
    write: &Write,
    gate: &Gate,
    table: &NewTable,
    asides: &'static [Aside],
) -> Result<Option<Rows>> {
    let (spelled_out, model) = match &table.origin {
        None => (None, None),
        Some(Origin::Like { source, has_format }) => {
            let like = like::spell_out(context, write, table, source, *has_format).await?;
            (Some(like.0), Some(Model::Like(like.1)))
        }
        Some(Origin::Clone { source, is_shallow }) => {
            (None, Some(Model::Clone(Cloning::open(context, source, *is_shallow, asides).await?)))
        }
    };
    let table = spelled_out.as_ref().unwrap_or(table);
    create(Creating { context, write, gate, table, filler: None, model: model.as_ref() }).await?;
    match model {
        Some(Model::Clone(cloning)) => cloning.result().map(Some),
        _ => Ok(None),
    }
}

pub(crate) async fn run(
    context: &Context,
    write: &Write,
    gate: &Gate,
    table: &NewTable,
    filler: Option<&dyn Filler>,
) -> Result<()> {
    create(Creating { context, write, gate, table, filler, model: None }).await
}

async fn create(creating: Creating<'_>) -> Result<()> {
    let Creating { context, write, gate, table, .. } = creating;
    let name = &write.table.name;
    if !table.partitioning.is_empty() && !table.clustering.is_empty() {
        return Err(Error::statement(
            "a table cannot have both PARTITIONED BY and CLUSTER BY. Keep one",
        ));
    }
    if let Some((format, path)) = context.names.path_of(name).await? {
        if format == "delta" && table.layout.is_some() {
            return Err(Error::statement(
                "only a Delta table can go by its path. Give it a name and a LOCATION",
            ));
        }
        if format != "delta" {
            return Err(Error::unsupported(format!("writing the {format} format")).at(name.span()));
        }
        let root = Location::parse(&path)?;
        return creating
            .at(&root, Snapshot::exists(&context.tables.storage, &root).await?, name)
            .await;
    }
    let (catalog, full) = context.names.catalogs.locate_new(name, &context.names.database)?;
    catalog.database(&full.database).await?;
    let entry = catalog.entry(&full).await?;
    if let Some(Entry::Hive(stored)) = entry.as_ref().filter(|_| table.query.is_some()) {
        hive::finish_creation(context, &full, stored).await;
    }
    match (entry, &table.location) {
        (Some(_), _) if table.creation == Creation::IfNotExists => Ok(()),
        (Some(Entry::View(_)), _) => Err(Error::of(
            class::TABLE_OR_VIEW_ALREADY_EXISTS,
            format!("{full} is a view. Drop it, or choose another name"),
        )),
        (Some(Entry::Delta(stored)), _) if table.layout.is_none() => {
            creating.at(&stored.root()?, true, name).await
        }
        (Some(_), _) => Err(Error::of(
            class::TABLE_OR_VIEW_ALREADY_EXISTS,
            format!(
                "the table {full} already exists, and only a Delta table can replace another. Drop it, \
             or choose another name"
            ),
        )),
        (None, _) if table.layout.is_some() => {
            hive::create(context, write, gate, table, &full).await
        }
        (None, _) if table.creation == Creation::Replace => Err(not_found(name)),
        (None, Some(location)) => creating.external(&full, &Location::parse(location)?).await,
        (None, None) => creating.managed(&full).await,
    }
}

impl Creating<'_> {
    /// For a name that already says where the table is.
    async fn at(&self, root: &Location, is_taken: bool, name: &ObjectName) -> Result<()> {
        match self.table.creation {
            Creation::IfNotExists if is_taken => return Ok(()),
            Creation::New if is_taken => {
                return Err(already_exists(Kind::Table, name).at(name.span()));
            }
            Creation::Replace if !is_taken => return Err(not_found(name)),
            _ => {}
        }
        let given = self.table.location.as_deref().map(Location::parse).transpose()?;
        if given.is_some_and(|given| given.canonical() != root.canonical()) {
            return Err(Error::statement(format!(
                "the table is at {root}, and LOCATION cannot move it. Leave that out"
            )));
        }
        self.write(root, self.definition().await?, false).await
    }

    async fn external(&self, full: &FullName, root: &Location) -> Result<()> {
        let NewTable { creation, query, columns, .. } = self.table;
        check_outside_warehouse(self.context, root).await?;
        let has_rows = query.is_some() || matches!(self.model, Some(Model::Clone(_)));
        let replaces = *creation == Creation::OrReplace && (has_rows || !columns.is_empty());
        if replaces || !Snapshot::exists(&self.context.tables.storage, root).await? {
            self.write(root, self.definition().await?, false).await?;
        } else if has_rows {
            let source = if query.is_some() { "query" } else { "CLONE" };
            let message = format!(
                "{root} already holds a table. Use CREATE OR REPLACE TABLE, or leave out the \
                 {source} to give it a name"
            );
            return Err(Error::of(class::DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION, message));
        } else {
            check_agreement(self.context, self.table, root).await?;
            self.gate.pass()?;
        }
        let table = StoredTable { location: root.to_string(), managed: false };
        register(self.context, full, &Entry::Delta(table), &[]).await
    }

    async fn managed(&self, full: &FullName) -> Result<()> {
        let (definition, claim) = (self.definition().await?, Claim::new(self.context, full).await?);
        let table = StoredTable { location: claim.root.to_string(), managed: true };
        let written = self.write(&claim.root, definition, true).await;
        claim.end(self.context, full, written.map(|()| (Entry::Delta(table), Vec::new()))).await
    }

    async fn definition(&self) -> Result<(Metadata, Content<'_>)> {
        let (mut metadata, source) = match self.model {
            Some(Model::Clone(cloning)) => {
                let (original, metadata) = cloning.read(self.context, self.table).await?;
                return Ok((metadata, Content::Files(cloning, original.into())));
            }
            Some(Model::Like(metadata)) => (metadata.clone(), None),
            None => {
                let (columns, source) = columns_of(self.context, self.table).await?;
                (Metadata::new(columns, self.table.partitioning.clone())?, source)
            }
        };
        let given = &self.table.properties;
        let defaults = self.context.settings.table_defaults();
        let defaults = defaults
            .filter(|(key, _)| !given.iter().any(|(other, _)| other.eq_ignore_ascii_case(key)));
        set_properties(&mut metadata, &defaults.chain(given.clone()).collect())?;
        metadata.description = self.table.comment.clone().or(metadata.description);
        Ok((metadata, Content::Rows(source)))
    }

    async fn write(
        &self,
        root: &Location,
        (metadata, content): (Metadata, Content<'_>),
        is_managed: bool,
    ) -> Result<()> {
        let Self { context, write, gate, table, filler, .. } = *self;
        let source = match content {
            Content::Rows(source) => source,
            Content::Files(cloning, original) => {
                let job = self.begin_clone(root, cloning, (&original, metadata), is_managed);
                return cloning.commit(job.await?, &original).await;
            }
        };
        let (storage, replaces) = (
            &context.tables.storage,
            matches!(table.creation, Creation::OrReplace | Creation::Replace),
        );
        let mut job = if replaces && Snapshot::exists(storage, root).await? {
            let old = context.tables.delta(&root.to_string(), None).await?;
            let mut job = Job::on(context, write, gate, &old).await?;
            job.transaction.check_removable()?;
            job.transaction.define(metadata, OldFiles::Go)?;
            let mut target = Target::new(old);
            let all = target.pick(&mut job, None).await?;
            target.load_entries(all.0.into_keys().collect()).await?;
            target.entries.into_values().for_each(|entry| job.transaction.remove(entry));
            job
        } else {
            let transaction = Transaction::create(
                storage.clone(),
                root.clone(),
                metadata,
                &context.settings.time_zone,
            )?;
            Job::new(context, write, gate, transaction)
        };
        if job.is_repeat().await? {
            return Ok(());
        }
        job.transaction.cluster_by(&clustering(job.transaction.schema(), &table.clustering)?);
        let shape = Shape::of(&job.transaction)?;
        shape.validate(&job).await?;
        if job.base.is_none() {
            self.reserve(root, is_managed).await?;
        }
        if let Some(filler) = filler {
            return filler.fill(job).await;
        }
        let mut metrics = Vec::new();
        if let Some(source) = &source {
            let all = Vec::from_iter(0..source.names.len());
            let rows = rows_from(
                &job,
                &shape,
                source,
                &all,
                vec![Value::Absent; all.len()],
                Fields::Positional,
            )
            .await?;
            let count = append(&mut job, rows).await?;
            metrics = write_metrics(job.transaction.tally(), count);
        }
        let verb = match table.creation {
            Creation::New | Creation::IfNotExists => "CREATE",
            Creation::OrReplace => "CREATE OR REPLACE",
            Creation::Replace => "REPLACE",
        };
        let metadata = job.transaction.metadata();
        let clustering = table.clustering.iter().map(|name| ObjectName(name.clone()).to_string());
        let mut parameters = vec![
            ("isManaged", is_managed.to_string()),
            ("partitionBy", json!(metadata.partition_columns).to_string()),
            ("clusterBy", json!(Vec::from_iter(clustering)).to_string()),
            ("properties", serde_json::Value::from_iter(metadata.properties()).to_string()),
        ];
        parameters.extend(metadata.description.clone().map(|text| ("description", text)));
        job.record(
            &format!("{verb} TABLE{}", if source.is_some() { " AS SELECT" } else { "" }),
            parameters,
            metrics,
        )
        .await
    }

    /// VACUUM would delete any stranger's file in a table's folder, so a new table needs one of its
    /// own. The log's folder comes first, and marks what an interrupted attempt leaves as ours.
    async fn reserve(&self, root: &Location, is_managed: bool) -> Result<()> {
        let storage = &self.context.tables.storage;
        if !is_managed {
            hive::check_new_delta(self.context, root).await?;
        }
        let entries = storage.list(root, "").await?.unwrap_or_default();
        if !entries.iter().any(|entry| entry.name == LOG_FOLDER)
            && !entries.iter().all(|entry| entry.name.starts_with('.'))
        {
            return Err(Error::statement(format!(
                "{root} holds files, and is not a Delta table. Choose an empty folder"
            )));
        }
        storage.claim_folder(&root.join(LOG_FOLDER)).await?;
        Ok(())
    }
}
