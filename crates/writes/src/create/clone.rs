//! CREATE TABLE … CLONE, of a Delta table or of Parquet files.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use limno_catalog::FullName;
use limno_delta::properties::MAPPING_MODE;
use limno_delta::{Aside, Cloned, Depth, Field, Metadata, Original, Snapshot, Transaction};
use limno_exec::files::{Format, ReadOptions};
use limno_exec::rows::Rows;
use limno_exec::table::{Concrete, Table};
use limno_index::{FileFormat, IndexRequest, collect};
use limno_plan::{Creation, NewTable, TableName};
use limno_resolver::{Context, Named, Surroundings};
use limno_storage::Location;
use limno_types::{Error, Result, class, quote_name};

use super::Creating;
use super::like::definition_of_hive;
use crate::attempt::Job;
use crate::definition::columns::storable;
use crate::definition::set_properties;

/// Each figure's name in the history, and its column in the result.
const FIGURES: [(&str, &str); 6] = [
    ("sourceTableSize", "source_table_size"),
    ("sourceNumOfFiles", "source_num_of_files"),
    ("numRemovedFiles", "num_removed_files"),
    ("numCopiedFiles", "num_copied_files"),
    ("removedFilesSize", "removed_files_size"),
    ("copiedFilesSize", "copied_files_size"),
];

/// The source of a clone, which is open and not yet read.
pub(super) struct Cloning {
    source: Arc<Table>,
    /// As the history shows it.
    name: String,
    /// The path by which Parquet files were named. All that is below it is taken for theirs.
    tree: Option<Location>,
    depth: Depth,
    asides: &'static [Aside],
    /// Set by the commit.
    figures: OnceLock<[u64; 6]>,
}

impl Cloning {
    pub(super) async fn open(
        context: &Context,
        name: &TableName,
        is_shallow: bool,
        asides: &'static [Aside],
    ) -> Result<Self> {
        let unfit = || unfit_source(&name.name).at(name.name.span());
        let (named, mut tree) =
            (context.resolve(&name.name, &Surroundings::default()).await?, None);
        let source = match &named {
            Named::View(_) => return Err(unfit()),
            Named::Path { format, path } if format == "parquet" && name.version.is_none() => {
                let mut options = ReadOptions::new(Format::Parquet, &context.settings);
                options.set("mergeSchema", "true")?;
                tree = Some(Location::parse(path)?.canonical());
                context.tables.folders(path, &options).await?
            }
            _ => context.find_table(name, &Surroundings::default()).await?.ok_or_else(unfit)?,
        };
        if source.as_delta().is_none() && *source.hive("CLONE")?.format() != FileFormat::Parquet {
            return Err(unfit());
        }
        let name = match &named {
            Named::Delta(full, _) | Named::Hive(full, _) => {
                let FullName { catalog, database, name } = full;
                [catalog, database, name].map(|part| quote_name(part)).join(".")
            }
            Named::View(_) | Named::Path { .. } => source.name.clone(),
        };
        let depth = if is_shallow { Depth::Shallow } else { Depth::Deep };
        Ok(Self { source, name, tree, depth, asides, figures: OnceLock::new() })
    }

    /// The source's files and definition, and that definition as the statement changes it.
    pub(super) async fn read(
        &self,
        context: &Context,
        table: &NewTable,
    ) -> Result<(Original, Metadata)> {
        let original = match self.source.as_delta() {
            Some(snapshot) => Original::of(snapshot).await?,
            None => self.parquet_files(context).await?,
        };
        let inherited = original.definition()?;
        let mut metadata = inherited.clone();
        set_properties(&mut metadata, &table.properties)?;
        check_overrides(&inherited, &metadata)?;
        Ok((original, metadata))
    }

    fn check_apart(&self, root: &Location) -> Result<()> {
        let (source, name) = (self.source.index.root().canonical(), &self.name);
        if source != *root && source.is_within(root) {
            return Err(Error::statement(format!(
                "{name} is inside {root}, where the clone's VACUUM or DROP could delete its files. \
                 Choose another folder"
            )));
        }
        match self.tree.as_ref().filter(|tree| root.is_within(tree)) {
            Some(_) => Err(Error::statement(format!(
                "{root} is among the files of {name}. Choose another folder, or use CONVERT TO DELTA"
            ))),
            None => Ok(()),
        }
    }

    async fn parquet_files(&self, context: &Context) -> Result<Original> {
        let (source, root) = (&self.source, self.source.index.root());
        let schema = source.schema();
        let metadata = match source.format.concrete() {
            Concrete::Hive(_, entry) => definition_of_hive(&entry.stored)?,
            _ => {
                let fields = schema.columns.iter().map(|column| {
                    Ok(Field::new(&column.name, storable(&column.name, &column.data_type())?))
                });
                let keys = schema.keys().map(|key| key.name.clone());
                Metadata::new(fields.collect::<Result<_>>()?, keys.collect())?
            }
        };
        if let Some(column) = schema.columns.iter().find(|column| column.is_backfilled) {
            let what = format!("a clone of `{}`, which was added with a DEFAULT,", column.name);
            return Err(Error::unsupported(what));
        }
        let (storage, zone) = (context.tables.storage.clone(), &context.settings.time_zone);
        let mut described = Transaction::create(storage, root.clone(), metadata, zone)?;
        let request = IndexRequest {
            partition_columns: schema.partition_columns.clone(),
            row_counts: true,
            stats: described.described_columns(),
            ..IndexRequest::default()
        };
        for files in collect(source.index.as_ref(), &request, Ok, |_| false).await? {
            for path in files.paths.iter().flatten() {
                if source.index.format_of(&root.resolve(path)?) != FileFormat::Parquet {
                    return Err(unfit_source(&self.name));
                }
            }
            described.add_existing(&files)?;
        }
        Ok(Original::of_files(described)?)
    }

    /// For a job whose table has the clone's definition.
    pub(super) async fn commit(&self, mut job: Job<'_>, original: &Original) -> Result<()> {
        job.context.runs_locally("run CLONE");
        let cloned = async {
            let cloned = job.transaction.clone_rows(original, self.depth, self.source.is_pinned);
            let cloned = cloned.await?;
            for aside in self.asides {
                job.transaction.clone_aside(original, aside).await?;
            }
            Ok::<_, Error>(cloned)
        };
        let cloned = cloned.await;
        // A write to a Hive table deletes files at once, and then the statement starts again.
        self.source.format.check_unchanged().await?;
        let Cloned { source, removed, copied } = cloned?;
        let figures = [source.1, source.0, removed.0, copied.0, removed.1, copied.1];
        let version = self.source.as_delta().map(|snapshot| snapshot.version().to_string());
        let parameters = vec![
            ("source", self.name.clone()),
            ("sourceVersion", version.unwrap_or_else(|| "-1".to_owned())),
            ("isShallow", (self.depth == Depth::Shallow).to_string()),
        ];
        let metrics = FIGURES.iter().map(|(metric, _)| *metric).zip(figures).collect();
        job.record("CLONE", parameters, metrics).await?;
        self.figures.get_or_init(|| figures);
        Ok(())
    }

    /// It has no row if the table was there, and was left alone.
    pub(super) fn result(&self) -> Result<Rows> {
        let figures = self.figures.get().map_or([None; 6], |figures| figures.map(Some));
        let columns = FIGURES.iter().map(|(_, column)| *column).zip(figures);
        let rows = Rows::numbers(&Vec::from_iter(columns), false)?;
        Ok(match self.figures.get() {
            Some(_) => rows,
            None => Rows::of(RecordBatch::new_empty(rows.schema)),
        })
    }
}

impl Creating<'_> {
    /// Gives the table the clone's definition. One that is replaced keeps its files so far.
    pub(super) async fn begin_clone(
        &self,
        root: &Location,
        cloning: &Cloning,
        (original, metadata): (&Original, Metadata),
        is_managed: bool,
    ) -> Result<Job<'_>> {
        let Self { context, write, gate, table, .. } = *self;
        let (storage, zone) = (&context.tables.storage, &context.settings.time_zone);
        cloning.check_apart(&root.canonical())?;
        let replaces = matches!(table.creation, Creation::OrReplace | Creation::Replace);
        let mut job = if replaces && Snapshot::exists(storage, root).await? {
            let old = context.tables.delta(&root.to_string(), None).await?;
            Job::on(context, write, gate, &old).await?
        } else {
            let new = Transaction::create(storage.clone(), root.clone(), metadata.clone(), zone)?;
            Job::new(context, write, gate, new)
        };
        job.transaction.define_clone(original, metadata)?;
        job.transaction.check_duties(true)?;
        check_row_counts(&job.transaction, original)?;
        if job.base.is_none() {
            self.reserve(root, is_managed).await?;
        }
        Ok(job)
    }
}

fn unfit_source(name: &dyn std::fmt::Display) -> Error {
    let message = format!(
        "CLONE takes a Delta table or a table of Parquet files, and {name} is neither. Copy it with \
         CREATE TABLE … AS SELECT"
    );
    Error::of(class::DELTA_CLONE_UNSUPPORTED_SOURCE, message)
}

/// The files are taken as they are, so no property may ask more of them.
fn check_overrides(inherited: &Metadata, changed: &Metadata) -> Result<()> {
    let [before, after] =
        [inherited, changed].map(|it| it.property(MAPPING_MODE).unwrap_or("none").to_lowercase());
    if before != after {
        let message = format!(
            "a clone cannot change {MAPPING_MODE} from '{before}' to '{after}', since the data \
             files would no longer match. Use ALTER TABLE afterwards, or CREATE TABLE … AS SELECT"
        );
        return Err(Error::of(class::DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE, message));
    }
    match changed.constraints().find(|new| !inherited.constraints().any(|old| old == *new)) {
        Some((name, _)) => Err(Error::statement(format!(
            "a clone reads no rows, so it cannot check the constraint `{name}`. Add it afterwards, \
             with ALTER TABLE"
        ))),
        None => Ok(()),
    }
}

/// The commit would find this out only after every file is copied.
fn check_row_counts(transaction: &Transaction, original: &Original) -> Result<()> {
    if !transaction.tracks_rows() || original.has_row_counts() {
        return Ok(());
    }
    let message = "row tracking needs each file's number of rows, which the source's log lacks. \
                   Clone it without row tracking, or use CREATE TABLE … AS SELECT";
    Err(Error::of(class::DELTA_CLONE_WITH_ROW_TRACKING_WITHOUT_STATS, message))
}
