//! From a catalog's entry for a Hive table to its file index.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use limno_delta::fields::key;
use limno_delta::{FieldType, Metadata};
use limno_hive::{HiveTable, Place, Registry};
use limno_index::{Delimited, FileFormat, Notation, Records};
use limno_plan::{HiveFormat, Layout};
use limno_storage::{Location, Storage};
use limno_types::{Error, Result};

use crate::entries::{Partition, StoredHive};
use crate::names::FullName;
use crate::store::{Catalog, OpenedTable, Partitions, gone};

/// Spark gives it to a column that was added with a DEFAULT.
const BACKFILL: &str = "EXISTS_DEFAULT";
const BY_POSITION: [&str; 2] = ["orc.force.positional.evolution", "parquet.column.index.access"];

impl StoredHive {
    /// Its columns and keys, in the form that Delta's types and writers take.
    pub fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::new(self.columns.clone(), self.partitioning.clone())?)
    }

    /// OpenCSVSerde gives strings, whatever types are declared.
    pub fn with_serde_types(mut self) -> Self {
        if self.layout.format == HiveFormat::OpenCsv {
            for field in self.columns.iter_mut().rev().skip(self.partitioning.len()) {
                field.field_type = FieldType::Named("string".to_owned());
                field.metadata.remove(key::DECLARED_TYPE);
            }
        }
        self
    }

    pub fn file_format(&self, layout: &Layout, time_zone: &str) -> Result<FileFormat> {
        let is_on = |key: &&str| {
            let value = self.properties.get(*key).or(layout.options.get(*key));
            value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
        };
        if let Some(key) = BY_POSITION.into_iter().find(is_on) {
            return Err(Error::unsupported(format!("matching columns by position ('{key}')")));
        }
        // As in Hive, the table's properties win over the SerDe's.
        let all = || layout.options.clone().into_iter().chain(self.properties.clone()).collect();
        let matched = |is_contrib| -> Result<_> {
            let mut columns = self.metadata()?.plain_schema(time_zone)?.columns;
            columns.truncate(columns.len().saturating_sub(self.partitioning.len()));
            Ok(Delimited::matched(&all(), &columns, is_contrib)?)
        };
        Ok(match layout.format {
            HiveFormat::Parquet => FileFormat::Parquet,
            HiveFormat::Orc => FileFormat::Orc { time_zone: time_zone.into() },
            HiveFormat::Text => FileFormat::Text(Arc::new(Delimited::new(&all())?)),
            HiveFormat::Sequence => {
                FileFormat::Text(Arc::new(Delimited::new(&all())?.in_sequence()))
            }
            HiveFormat::OpenCsv if self.layout.format != HiveFormat::OpenCsv => {
                return Err(Error::unsupported("OpenCSVSerde for only some partitions"));
            }
            HiveFormat::OpenCsv => FileFormat::Text(Arc::new(Delimited::quoted(&all())?)),
            HiveFormat::Regex | HiveFormat::ContribRegex => {
                FileFormat::Text(Arc::new(matched(layout.format == HiveFormat::ContribRegex)?))
            }
            HiveFormat::HiveJson | HiveFormat::HCatalogJson | HiveFormat::OpenxJson => {
                let is_openx = layout.format == HiveFormat::OpenxJson;
                FileFormat::Text(Arc::new(Delimited::json(&all(), is_openx)?))
            }
            HiveFormat::Csv => self.records(Notation::Csv, layout, time_zone)?,
            HiveFormat::Json => self.records(Notation::Json, layout, time_zone)?,
        })
    }

    fn records(&self, notation: Notation, layout: &Layout, time_zone: &str) -> Result<FileFormat> {
        let mut records = Records::new(notation, &layout.options, time_zone)?;
        let schema = self.metadata()?.plain_schema(time_zone)?;
        records.declare(&schema.columns)?;
        Ok(FileFormat::Records(Arc::new(records)))
    }

    pub fn open(
        &self,
        catalog: &Arc<dyn Catalog>,
        name: &FullName,
        storage: Storage,
        time_zone: &str,
    ) -> Result<HiveTable> {
        let mut schema = self.metadata()?.plain_schema(time_zone)?;
        let data_columns = self.columns.len() - self.partitioning.len();
        for (column, field) in schema.columns.iter_mut().zip(&self.columns).take(data_columns) {
            column.is_backfilled =
                field.text(BACKFILL).is_some_and(|value| !value.eq_ignore_ascii_case("null"));
        }
        let format = self.file_format(&self.layout, time_zone)?;
        let listed = Listed {
            catalog: catalog.clone(),
            name: name.clone(),
            table: self.clone(),
            time_zone: time_zone.to_owned(),
        };
        let registry = (!self.is_unlisted).then(|| Arc::new(listed) as Arc<dyn Registry>);
        Ok(HiveTable::declared(storage, self.files.root()?, schema, format, registry))
    }
}

#[derive(Debug)]
struct Listed {
    catalog: Arc<dyn Catalog>,
    name: FullName,
    table: StoredHive,
    time_zone: String,
}

fn plain(error: Error) -> limno_storage::Error {
    limno_storage::Error::new(error.kind(), error.message())
}

impl Listed {
    fn lists(&self) -> limno_storage::Result<&dyn Partitions> {
        self.catalog.require_partition_lists().map_err(plain)
    }

    fn opened(&self) -> OpenedTable<'_> {
        OpenedTable { name: &self.name, stored: &self.table }
    }
}

#[async_trait]
impl Registry for Listed {
    fn table_id(&self) -> Option<&str> {
        self.table.id.as_deref()
    }

    async fn add(&self, partitions: Vec<(Vec<String>, Location)>) -> limno_storage::Result<()> {
        let each = partitions.into_iter().map(|(values, folder)| Partition::new(values, folder));
        let new = Vec::from_iter(each);
        self.lists()?.add_partitions(self.opened(), &new).await.map_err(plain)
    }

    async fn partitions(&self) -> limno_storage::Result<Vec<Vec<String>>> {
        self.lists()?.partition_values(self.opened()).await.map_err(plain)
    }

    async fn places(&self, wanted: &[Vec<String>]) -> limno_storage::Result<Vec<Place>> {
        let Self { name, table, time_zone, .. } = self;
        let found = self.lists()?.partitions(self.opened(), wanted).await.map_err(plain)?;
        let found = HashMap::<_, _>::from_iter(
            found.iter().map(|partition| (&partition.values, partition)),
        );
        let usual = table.file_format(&table.layout, time_zone).map_err(plain)?;
        let place = |values| {
            let partition = found.get(values).ok_or_else(|| gone(name))?;
            // Spark reads all partitions of a data source alike.
            let layout = partition
                .layout
                .as_ref()
                .filter(|layout| !table.is_data_source && **layout != table.layout);
            let format = layout.map(|layout| table.file_format(layout, time_zone)).transpose()?;
            Ok(Place {
                location: partition.location.clone(),
                format: format.filter(|format| *format != usual),
            })
        };
        wanted.iter().map(place).collect::<Result<_>>().map_err(plain)
    }
}
