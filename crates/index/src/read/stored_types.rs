//! The columns that a file would give a table with no declared schema.

use arrow::datatypes::{DataType, Field, TimeUnit};
use limno_storage::{Error, Result};

use super::DataReader;
use crate::{Column, ColumnType};

impl DataReader {
    pub fn stored_columns(&self, time_zone: &str) -> Result<Vec<Column>> {
        let file = &self.location;
        let columns = self.fields.iter().map(|field| column(field, time_zone));
        let columns: Vec<Column> = columns
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::unsupported(format!("cannot read {file}: {cause}")))?;
        let mut names = std::collections::HashSet::new();
        match columns.iter().find(|column| !names.insert(column.name.to_lowercase())) {
            Some(Column { name, .. }) => Err(Error::unsupported(format!(
                "{file} has two columns named `{name}`, and names ignore case. Rename one"
            ))),
            None => Ok(columns),
        }
    }
}

impl Column {
    /// A column of a type that a statement spells out.
    pub fn declared(field: &Field, time_zone: &str) -> Result<Self> {
        column(field, time_zone).map_err(Error::unsupported)
    }
}

fn column(field: &Field, time_zone: &str) -> Result<Column, String> {
    Ok(Column::new(field.name(), column_type(field, time_zone)?))
}

/// The Spark type for what a file stores.
fn column_type(field: &Field, time_zone: &str) -> Result<ColumnType, String> {
    use DataType::*;
    let inner = |field| column_type(field, time_zone).map(Box::new);
    Ok(ColumnType::Primitive(match field.data_type() {
        Struct(fields) => {
            let children = fields.iter().map(|field| column(field, time_zone));
            return Ok(ColumnType::Struct(children.collect::<Result<_, _>>()?));
        }
        List(item) => return Ok(ColumnType::Array(inner(item)?)),
        Map(entries, _)
            if let Struct(parts) = entries.data_type()
                && let [key, value] = &parts[..] =>
        {
            return Ok(ColumnType::Map(inner(key)?, inner(value)?));
        }
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Utf8View => Utf8,
        FixedSizeBinary(_) => Binary,
        Timestamp(_, zone) => {
            Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| time_zone.into()))
        }
        same @ (Null
        | Boolean
        | Int8
        | Int16
        | Int32
        | Int64
        | Float32
        | Float64
        | Utf8
        | Binary
        | Date32
        | Decimal128(..)
        | Time32(_)
        | Time64(_)
        | Duration(TimeUnit::Microsecond)) => same.clone(),
        other => return Err(format!("the type {other} of `{}` is not supported", field.name())),
    }))
}
