//! How the files of a table are written, by its format and its properties.

use std::sync::Arc;

use limno_catalog::StoredHive;
use limno_exec::table::RecordWriter;
use limno_hive::{Codec, Encoding, FileForm};
use limno_index::FileFormat;
use limno_types::Result;

/// In the order in which Spark looks for them.
const ORC_CODEC: [&str; 2] = ["compression", "orc.compress"];

pub(super) fn file_form(table: &StoredHive, time_zone: &str) -> Result<FileForm> {
    let mut columns = table.metadata()?.plain_schema(time_zone)?.columns;
    columns.truncate(columns.len().saturating_sub(table.partitioning.len()));
    let (encoding, codec) = match table.file_format(&table.layout, time_zone)? {
        FileFormat::Parquet => (Encoding::Parquet, Codec::Snappy),
        FileFormat::Orc { time_zone } => (Encoding::Orc { time_zone }, orc_codec(table)),
        FileFormat::Text(layout) => {
            let (columns, header) = (columns.clone(), layout.file_header());
            let encode = Box::new(move |rows: &_| layout.encode(rows, &columns));
            (Encoding::Text { extension: String::new(), header, encode }, Codec::None)
        }
        FileFormat::Records(layout) => {
            let extension = format!(".{}", layout.notation.name());
            let names = columns.iter().map(|column| column.name.clone()).collect();
            let writer = Arc::new(RecordWriter::new(layout, names)?);
            let header = writer.header.clone();
            let encode = Box::new(move |rows: &_| writer.encode(rows));
            (Encoding::Text { extension, header, encode }, Codec::None)
        }
    };
    Ok(FileForm { columns, encoding, codec })
}

/// Each file names its own codec, so a table may have files with another than it asks for. Every
/// release of Hive reads zlib.
fn orc_codec(table: &StoredHive) -> Codec {
    let asked = ORC_CODEC.iter().find_map(|wanted| {
        let mut all = table.layout.options.iter().chain(&table.properties);
        all.find(|(key, _)| key.eq_ignore_ascii_case(wanted))
    });
    asked.and_then(|(_, name)| Codec::named(name)).unwrap_or(Codec::Deflate)
}
