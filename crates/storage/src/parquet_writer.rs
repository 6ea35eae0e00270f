use std::io::Write;

use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

/// Starts a Parquet file that other engines read as we do.
pub fn parquet_writer<W: Write + Send>(
    file: W,
    schema: SchemaRef,
    adjust: impl FnOnce(WriterPropertiesBuilder) -> WriterPropertiesBuilder,
) -> Result<ArrowWriter<W>, ParquetError> {
    let usual =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_write_batch_size(4096);
    let mut properties = adjust(usual);
    // A float's bounds would leave NaN out, and Spark would then skip the rows that have it.
    for leaf in ArrowSchemaConverter::new().convert(&schema)?.columns() {
        if matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE) {
            properties = properties
                .set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
    }
    // Arrow's own schema would make other readers see our string views.
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(file, schema, options.with_properties(properties.build()))
}
