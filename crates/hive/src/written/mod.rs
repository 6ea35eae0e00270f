//! Writes rows into one file, in any of the formats that a Hive table can have.

mod codec;
mod orc;

use std::io::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::{Field, Schema, SchemaRef};
use limno_index::{Column, FileFormat, TableSchema, batch_of};
use limno_storage::{
    Error, Location, NewFile, ParquetEncoder, Result, Storage, parquet_writer, write_failed,
};

pub use self::codec::Codec;
use self::orc::OrcWriter;
use crate::StoredFile;
use crate::table::open_file;

/// Rows wait in memory until their row group or stripe has this size.
const GROUP_BYTES: usize = 32 << 20;

/// How files are written.
pub struct FileForm {
    /// Those that the files hold.
    pub columns: Vec<Column>,
    pub encoding: Encoding,
    pub codec: Codec,
}

pub enum Encoding {
    Parquet,
    /// Its timestamps are on the clocks of this zone.
    Orc {
        time_zone: Arc<str>,
    },
    Text {
        /// With its dot, if there is one.
        extension: String,
        header: Vec<u8>,
        encode: LineEncoder,
    },
}

pub type LineEncoder = Box<dyn Fn(&RecordBatch) -> Result<Vec<u8>> + Send + Sync>;

/// Dropped before it is finished, it deletes its file.
pub struct RowWriter<'a> {
    location: Location,
    schema: SchemaRef,
    body: Body<'a>,
}

enum Body<'a> {
    Parquet(Box<ParquetEncoder<NewFile>>),
    Orc(NewFile, Box<OrcWriter>),
    Text(NewFile, Codec, &'a LineEncoder),
}

impl FileForm {
    /// Starts a file whose name is `stem` and the form's extensions.
    pub async fn create(
        &self,
        storage: &Storage,
        folder: &Location,
        stem: &str,
    ) -> Result<RowWriter<'_>> {
        let location = folder.join(&format!("{stem}{}", self.extension()));
        let mut file = storage.create(&location).await?;
        let field = |column: &Column| Field::new(&column.name, column.data_type(), true);
        let schema = Arc::new(Schema::new(Vec::from_iter(self.columns.iter().map(field))));
        let body = match &self.encoding {
            Encoding::Parquet => {
                // That gives the parts of arrays and maps the names that Hive and Spark look for.
                let writer = parquet_writer(file, schema.clone(), |usual| {
                    usual.set_coerce_types(true).set_compression(self.codec.for_parquet())
                });
                let writer = writer.and_then(|writer| ParquetEncoder::new(writer, schema.clone()));
                Body::Parquet(Box::new(writer.map_err(|cause| write_failed(&location, &cause))?))
            }
            Encoding::Orc { time_zone } => {
                Body::Orc(file, Box::new(OrcWriter::new(&self.columns, self.codec, time_zone)?))
            }
            Encoding::Text { header, encode, .. } => {
                put(&mut file, &location, &self.codec.for_lines(header.clone())?)?;
                Body::Text(file, self.codec, encode)
            }
        };
        Ok(RowWriter { location, schema, body })
    }

    /// Hadoop chooses a text file's codec by the last one.
    fn extension(&self) -> String {
        let codec = self.codec.extension();
        match &self.encoding {
            Encoding::Parquet => format!("{codec}.parquet"),
            Encoding::Orc { .. } => ".orc".to_owned(),
            Encoding::Text { extension, .. } => format!("{extension}{codec}"),
        }
    }

    /// Deletes a staged Parquet file, and gives the file beside it that has its rows.
    pub async fn rewrite(&self, storage: &Storage, staged: Location) -> Result<Location> {
        let folder =
            staged.parent().ok_or_else(|| Error::internal("a staged file has no folder"))?;
        let stem = staged.name().split('.').next().unwrap_or_default();
        let mut writer = self.create(storage, &folder, stem).await?;
        let all = Vec::from_iter(0..self.columns.len());
        let table = TableSchema { columns: self.columns.clone(), partition_columns: Vec::new() };
        let schema = Arc::new(Schema::new(table.fields(&all)));
        let file = StoredFile { location: staged, size: 0, modified_ms: 0 };
        // These reads are not of the user's data.
        let reader = Arc::new(
            open_file(&Storage::default(), table.into(), &file, &FileFormat::Parquet).await?,
        );
        for group in reader.row_groups() {
            for rows in reader.read(group, &all, &schema, None).await? {
                writer.write(&rows?).await?;
            }
        }
        let location = writer.finish().await?;
        storage.sync_folder(&folder).await?;
        storage.delete(&file.location).await.map(|()| location)
    }
}

impl RowWriter<'_> {
    /// Takes the form's columns in order. Any that follow them are left out.
    pub async fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        let each = rows.columns().iter().zip(self.schema.fields());
        let columns = each.map(|(values, field)| cast(values, field.data_type()));
        let columns = columns.collect::<Result<_, _>>()?;
        let rows = batch_of(self.schema.clone(), columns, rows.num_rows())?;
        let failed = |cause| write_failed(&self.location, &cause);
        match &mut self.body {
            Body::Parquet(writer) => {
                writer.write(&rows, GROUP_BYTES, true).await.map_err(failed)?
            }
            Body::Orc(file, writer) => put(file, &self.location, &writer.write(&rows)?)?,
            Body::Text(file, codec, encode) => {
                put(file, &self.location, &codec.for_lines(encode(&rows)?)?)?
            }
        }
        // Ctrl-C is seen only where a task waits.
        tokio::task::yield_now().await;
        Ok(())
    }

    /// The memory that the unfinished row group or stripe takes.
    pub fn held_bytes(&self) -> usize {
        match &self.body {
            Body::Parquet(writer) => writer.group_bytes() + writer.footer_bytes(),
            Body::Orc(_, writer) => writer.held_bytes(),
            Body::Text(..) => 0,
        }
    }

    /// The file is durable once its folder is synced too.
    pub async fn finish(self) -> Result<Location> {
        let file = match self.body {
            Body::Parquet(writer) => {
                writer.finish().await.map_err(|cause| write_failed(&self.location, &cause))?
            }
            Body::Orc(mut file, writer) => {
                put(&mut file, &self.location, &writer.finish()?).map(|()| file)?
            }
            Body::Text(file, ..) => file,
        };
        let (location, _, syncing) = file.finish()?;
        syncing.await.map(|()| location)
    }
}

fn put(file: &mut NewFile, location: &Location, bytes: &[u8]) -> Result<()> {
    file.write_all(bytes).map_err(|cause| write_failed(location, &cause))
}
