//! The file index of a Hive table. Statistics come from the files themselves.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use async_trait::async_trait;
use limno_index::{
    DataFile, DataReader, FileFormat, FileIndex, IndexRequest, TableSchema, Visitor,
};
use limno_storage::{Error, FileKind, Location, ParquetFile, Result, Storage};
use tokio::sync::OnceCell;

use crate::folder::StoredFile;
use crate::swap::{Watch, settle};
use crate::tree::{Key, Registry, Tree};
use crate::walk::Walk;

#[derive(Clone, Debug)]
pub struct HiveTable {
    pub(crate) tree: Arc<Tree>,
    pub(crate) schema: Arc<TableSchema>,
    format: FileFormat,
    /// Its catalog, also if it has no partitions to list.
    catalog: Option<Arc<dyn Registry>>,
    /// Set before anything is listed.
    watch: Arc<OnceCell<Watch>>,
}

impl HiveTable {
    pub(crate) fn new(
        tree: Arc<Tree>,
        schema: TableSchema,
        format: FileFormat,
        watch: Option<Watch>,
    ) -> Self {
        let watch = Arc::new(OnceCell::new_with(watch));
        Self { tree, schema: Arc::new(schema), format, catalog: None, watch }
    }

    /// With no registry, its folders are its partitions. Nothing is read until it is needed.
    pub fn declared(
        storage: Storage,
        root: Location,
        schema: TableSchema,
        format: FileFormat,
        registry: Option<Arc<dyn Registry>>,
    ) -> Self {
        let keys = schema
            .partition_columns
            .iter()
            .map(|&key| Key { column: schema.columns[key].clone(), is_inferred: false });
        let mut tree = Tree::of_folders(storage, root, keys.collect(), format.name());
        tree.registry = registry.clone().filter(|_| !tree.keys.is_empty());
        Self { catalog: registry, ..Self::new(Arc::new(tree), schema, format, None) }
    }

    /// Finishes any swap that is under way, and gives the number of the table's swaps.
    pub async fn settle(&self) -> Result<u64> {
        settle(&self.tree.storage, &self.tree.root, self.catalog.as_deref()).await
    }

    pub fn format(&self) -> &FileFormat {
        &self.format
    }

    pub fn registry(&self) -> Option<&Arc<dyn Registry>> {
        self.tree.registry.as_ref()
    }

    /// The texts and the typed values of the partitions that the catalog lists, empty ones too.
    pub async fn listed_partitions(&self) -> Result<(Vec<Vec<String>>, RecordBatch)> {
        let tops = self.tree.tops().await?.iter().filter(|_| self.registry().is_some());
        let folders = Vec::from_iter(tops.map(Arc::as_ref));
        let texts = folders
            .iter()
            .map(|folder| folder.values.iter().map(|text| text.to_string()).collect());
        let columns = (0..self.tree.keys.len()).map(|level| self.tree.values(level, &folders));
        let schema = Arc::new(Schema::new(self.schema.fields(&self.schema.partition_columns)));
        Ok((texts.collect(), RecordBatch::try_new(schema, columns.collect::<Result<_>>()?)?))
    }

    /// From here on, a swap counts as it does once the files have been listed.
    pub async fn start_watching(&self) -> Result<()> {
        self.watched().await.map(drop)
    }

    async fn watched(&self) -> Result<&Watch> {
        let Tree { storage, root, .. } = &*self.tree;
        self.watch.get_or_try_init(|| Watch::on(storage, root, self.catalog.clone())).await
    }

    /// The number of swaps that the table had had when its files were first listed, if they were.
    pub fn version_seen(&self) -> Option<u64> {
        self.watch.get().map(Watch::version)
    }

    /// A conflict if a swap has come since then, which explains a file that has gone.
    pub async fn check_unchanged(&self) -> Result<()> {
        match self.watch.get() {
            Some(watch) => watch.check(&self.tree.storage).await,
            None => Ok(()),
        }
    }

    /// Fails if a file from elsewhere is not in the table's format.
    pub async fn check_format(&self, file: &StoredFile) -> Result<()> {
        // Text may start as ORC does, so only the mark before a file's last byte tells them apart.
        if matches!(self.format, FileFormat::Text(_)) && file.size > 8 {
            let read = |range| self.tree.storage.read_range(&file.location, range, FileKind::Data);
            let end = file.size - 5..file.size - 1;
            if read(end).await? == "\x03ORC" && read(0..3).await? == "ORC" {
                return Err(Error::statement(format!(
                    "{} is ORC, where the table has UTF-8 text. Use INSERT INTO … SELECT",
                    file.location
                )));
            }
        }
        open_file(&Storage::default(), self.schema.clone(), file, &self.format).await.map(drop)
    }

    pub(crate) async fn open(&self, file: &StoredFile) -> Result<DataReader> {
        open_file(&self.tree.storage, self.schema.clone(), file, &self.format_of(&file.location))
            .await
    }

    pub(crate) async fn count_rows(&self, file: &StoredFile) -> Result<u64> {
        match self.format_of(&file.location) {
            FileFormat::Parquet => {
                ParquetFile::count_rows(&self.tree.storage, &file.location).await
            }
            // Boxed, or its large future would be copied about for Parquet files too.
            _ => Ok(Box::pin(self.open(file)).await?.live_rows()),
        }
    }
}

/// For its columns, counts and statistics.
pub(crate) async fn open_file(
    storage: &Storage,
    schema: Arc<TableSchema>,
    file: &StoredFile,
    format: &FileFormat,
) -> Result<DataReader> {
    let partition_values = RecordBatch::new_empty(Arc::new(Schema::empty()));
    let data_file =
        DataFile { path: file.location.to_encoded(), deletion_vector: None, partition_values };
    DataReader::open(storage, &file.location, schema, &data_file, format).await
}

#[async_trait]
impl FileIndex for HiveTable {
    fn root(&self) -> &Location {
        &self.tree.root
    }

    fn schema(&self) -> &Arc<TableSchema> {
        &self.schema
    }

    fn has_logged_statistics(&self) -> bool {
        false
    }

    fn format_of(&self, file: &Location) -> FileFormat {
        self.tree.other_format(file).unwrap_or_else(|| self.format.clone())
    }

    async fn visit(&self, request: &IndexRequest, visitor: Visitor) -> Result<()> {
        let watch = self.watched().await?;
        let walked = Walk::new(self, request, visitor).run().await;
        // A swap explains a file that went missing, so its error comes first.
        watch.check(&self.tree.storage).await.and(walked)
    }
}
