//! Lets serde carry Arrow's values and other bytes, between two processes of one release.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, UInt32Array, make_array,
    new_empty_array,
};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::compute::take;
use arrow::datatypes::{ByteViewType, DataType, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use limno_storage::{Error, Result};
use roaring::RoaringTreemap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::batch_of;

pub trait Pack: Sized {
    fn to_bytes(&self) -> Result<Vec<u8>>;
    fn from_bytes(bytes: &[u8]) -> Result<Self>;
}

/// For values inside a collection. A field takes `#[serde(with = "packed")]` instead.
pub struct Packed<T>(pub T);

pub fn serialize<T: Pack, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&BASE64_STANDARD.encode(value.to_bytes().map_err(ser::Error::custom)?))
}

pub fn deserialize<'de, T: Pack, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(input)?).map_err(de::Error::custom)?;
    T::from_bytes(&bytes).map_err(de::Error::custom)
}

impl<T: Pack> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        serialize(&self.0, out)
    }
}

impl<'de, T: Pack> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        deserialize(input).map(Self)
    }
}

/// The same rows, without string pages that are over `slack` times as large as what is used of them.
pub fn compacted(rows: RecordBatch, slack: usize) -> Result<RecordBatch> {
    let (schema, columns, count) = rows.into_parts();
    let columns = columns.into_iter().map(|column| compact(column, slack));
    Ok(batch_of(schema, columns.collect::<Result<_>>()?, count)?)
}

fn compact(column: ArrayRef, slack: usize) -> Result<ArrayRef> {
    Ok(match column.data_type() {
        DataType::Utf8View => compact_views(column.as_string_view(), slack).unwrap_or(column),
        DataType::BinaryView => compact_views(column.as_binary_view(), slack).unwrap_or(column),
        nested if has_views(nested) => {
            // A slice of a list still has the items of the whole.
            let rows = UInt32Array::from_iter_values(0..column.len() as u32);
            let data = take(&column, &rows, None)?.into_data();
            let parts = data.child_data().iter().cloned().map(make_array);
            let parts = parts.map(|part| Ok(compact(part, slack)?.into_data()));
            let parts = parts.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(parts).build()?)
        }
        _ => column,
    })
}

fn compact_views<T: ByteViewType>(
    values: &GenericByteViewArray<T>,
    slack: usize,
) -> Option<ArrayRef> {
    let pages: usize = values.data_buffers().iter().map(Buffer::capacity).sum();
    (pages > 0 && pages > slack * values.total_buffer_bytes_used())
        .then(|| Arc::new(values.gc()) as ArrayRef)
}

fn has_views(data_type: &DataType) -> bool {
    match data_type {
        DataType::Utf8View | DataType::BinaryView => true,
        DataType::List(item) | DataType::Map(item, _) => has_views(item.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| has_views(field.data_type())),
        _ => false,
    }
}

pub fn write_batches(schema: &Schema, batches: &[RecordBatch]) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
    for batch in batches {
        writer.write(&compacted(batch.clone(), 1)?)?;
    }
    Ok(writer.into_inner()?)
}

pub fn read_batches(bytes: &[u8]) -> Result<Vec<RecordBatch>> {
    Ok(StreamReader::try_new(bytes, None)?.collect::<Result<_, _>>()?)
}

impl Pack for RecordBatch {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        write_batches(self.schema_ref(), std::slice::from_ref(self))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        read_batches(bytes)?.pop().ok_or_else(|| Error::internal("a packed batch is missing"))
    }
}

impl Pack for SchemaRef {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        write_batches(self, &[])
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(StreamReader::try_new(bytes, None)?.schema())
    }
}

impl Pack for ArrayRef {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        RecordBatch::try_from_iter_with_nullable([("", self.clone(), true)])?.to_bytes()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let column = RecordBatch::from_bytes(bytes)?.columns().first().cloned();
        column.ok_or_else(|| Error::internal("a packed array is missing"))
    }
}

impl Pack for DataType {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        new_empty_array(self).to_bytes()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(ArrayRef::from_bytes(bytes)?.data_type().clone())
    }
}

impl Pack for BooleanBuffer {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.iter().map(u8::from).collect())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(bytes.iter().map(|&bit| bit != 0).collect())
    }
}

impl Pack for RoaringTreemap {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.serialize_into(&mut bytes).map_err(Error::internal).map(|()| bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::deserialize_from(bytes).map_err(Error::internal)
    }
}

impl Pack for Vec<u8> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.clone())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(bytes.to_vec())
    }
}

/// The same for each value in a list.
pub mod each {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Pack, Packed};

    pub fn serialize<T: Pack + Clone, S: Serializer>(all: &[T], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(all.iter().cloned().map(Packed))
    }

    pub fn deserialize<'de, T: Pack, D: Deserializer<'de>>(input: D) -> Result<Vec<T>, D::Error> {
        Ok(Vec::<Packed<T>>::deserialize(input)?.into_iter().map(|one| one.0).collect())
    }
}
