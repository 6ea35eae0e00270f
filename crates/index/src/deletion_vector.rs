//! The positions of a file's deleted rows. See "Deletion Vectors" in Delta's PROTOCOL.md.

use limno_storage::{Error, FileKind, Location, Result, Storage};
use roaring::{RoaringBitmap, RoaringTreemap};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const FORMAT_VERSION: u8 = 1;
const PORTABLE_MAGIC: u32 = 1_681_511_377;
const NATIVE_MAGIC: u32 = 1_681_511_376;
const ENCODED_UUID_LENGTH: usize = 20;
const CHECKED_AT_ONCE: usize = 1024;

/// Where a vector is, as the log describes it.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    pub size_in_bytes: u32,
    pub cardinality: u64,
}

/// The content of a new file of vectors.
pub struct VectorFile {
    id: Uuid,
    pub bytes: Vec<u8>,
}

impl VectorFile {
    pub fn new(id: Uuid) -> Self {
        Self { id, bytes: vec![FORMAT_VERSION] }
    }

    pub fn name(&self) -> String {
        file_name(self.id)
    }

    pub fn append(&mut self, mut rows: RoaringTreemap) -> Result<DeletionVector> {
        rows.optimize();
        let mut bitmap = PORTABLE_MAGIC.to_le_bytes().to_vec();
        rows.serialize_into(&mut bitmap).map_err(Error::internal)?;
        let small = |length: usize| i32::try_from(length).map(i32::cast_unsigned);
        let vector = DeletionVector {
            storage_type: "u".to_owned(),
            path_or_inline_dv: z85::encode(self.id.as_bytes()),
            offset: Some(small(self.bytes.len()).map_err(Error::internal)?),
            size_in_bytes: small(bitmap.len()).map_err(Error::internal)?,
            cardinality: rows.len(),
        };
        self.bytes.extend(vector.size_in_bytes.to_be_bytes());
        self.bytes.extend(&bitmap);
        self.bytes.extend(crc32fast::hash(&bitmap).to_be_bytes());
        Ok(vector)
    }
}

fn file_name(id: Uuid) -> String {
    format!("deletion_vector_{id}.bin")
}

impl DeletionVector {
    /// With the data file's path, this identifies a logical file.
    pub fn unique_id(&self) -> String {
        let Self { storage_type, path_or_inline_dv, .. } = self;
        match self.offset {
            Some(offset) => format!("{storage_type}{path_or_inline_dv}@{offset}"),
            None => format!("{storage_type}{path_or_inline_dv}"),
        }
    }

    /// The file that holds the vector of `data_file`, unless the log itself does.
    pub fn location(&self, root: &Location, data_file: &Location) -> Result<Option<Location>> {
        let text = &self.path_or_inline_dv;
        let invalid = |cause| Error::corrupt(describe(data_file), cause);
        match self.storage_type.as_str() {
            "i" => Ok(None),
            "p" => root.resolve(text).map(Some),
            "u" => {
                let split = text.len().checked_sub(ENCODED_UUID_LENGTH);
                let parts = split.and_then(|at| text.split_at_checked(at));
                let (folder, id) = parts
                    .and_then(|(folder, id)| Some((folder, z85::decode(id).ok()?)))
                    .and_then(|(folder, id)| Some((folder, Uuid::from_slice(&id).ok()?)))
                    .ok_or_else(|| invalid(format!("'{text}' does not end in a UUID")))?;
                Ok(Some(root.join(folder).join(&file_name(id))))
            }
            other => Err(invalid(format!("the storage type '{other}' is unknown"))),
        }
    }

    pub async fn load(
        &self,
        storage: &Storage,
        root: &Location,
        data_file: &Location,
    ) -> Result<RoaringTreemap> {
        let Some(location) = self.location(root, data_file)? else {
            let bytes = z85::decode(&self.path_or_inline_dv).map_err(|cause| cause.to_string());
            let rows = bytes.and_then(|bytes| self.decode(&bytes));
            return rows.map_err(|cause| Error::corrupt(describe(data_file), cause));
        };
        // The first byte of the file is its format version.
        let start = u64::from(self.offset.unwrap_or(1));
        let range = start..start + u64::from(self.size_in_bytes) + 8;
        let framed = storage.read_range(&location, range, FileKind::DeletionVector).await?;
        let rows = unframe(&framed).and_then(|bytes| self.decode(bytes));
        rows.map_err(|cause| Error::corrupt(location, cause))
    }

    fn decode(&self, bytes: &[u8]) -> Result<RoaringTreemap, String> {
        let (magic, rest) = bytes.split_first_chunk().ok_or("it is too short")?;
        let rows = if u32::from_le_bytes(*magic) == PORTABLE_MAGIC {
            RoaringTreemap::deserialize_from(rest).ok()
        } else if u32::from_le_bytes(*magic) == NATIVE_MAGIC {
            decode_native(rest, u32::from_le_bytes)
        } else if u32::from_be_bytes(*magic) == NATIVE_MAGIC {
            decode_native(rest, u32::from_be_bytes)
        } else {
            None
        };
        let rows = rows.ok_or("it is not a bitmap")?;
        if rows.len() != self.cardinality {
            return Err(format!(
                "it has {} rows, and the log says {}",
                rows.len(),
                self.cardinality
            ));
        }
        Ok(rows)
    }
}

/// Fails if one of some data files is missing, or the file of its vector.
pub async fn require_files(
    storage: &Storage,
    root: &Location,
    files: Vec<(&str, Option<&DeletionVector>)>,
) -> Result<()> {
    for some in files.chunks(CHECKED_AT_ONCE) {
        let (mut data, mut vectors) = (Vec::new(), Vec::new());
        for (path, vector) in some {
            let location = root.resolve(path)?;
            if let Some(vector) = vector {
                vectors.extend(vector.location(root, &location)?);
            }
            data.push(location);
        }
        vectors.sort_unstable();
        vectors.dedup();
        storage.require_all(&data, FileKind::Data).await?;
        storage.require_all(&vectors, FileKind::DeletionVector).await?;
    }
    Ok(())
}

fn describe(data_file: &Location) -> String {
    format!("the log's deletion vector for {data_file}")
}

/// Strips the length before a stored vector and the checksum after it.
fn unframe(framed: &[u8]) -> Result<&[u8], String> {
    let (length, rest) = framed.split_first_chunk().ok_or("it is too short")?;
    let (bytes, checksum) = rest.split_last_chunk().ok_or("it is too short")?;
    if u32::from_be_bytes(*length) as usize != bytes.len() {
        return Err("a vector's length is not the one in the log".to_owned());
    }
    if u32::from_be_bytes(*checksum) != crc32fast::hash(bytes) {
        return Err("a vector's checksum does not match".to_owned());
    }
    Ok(bytes)
}

/// The older layout: a count, then a length and a bitmap for each 2^32 rows.
fn decode_native(bytes: &[u8], number: fn([u8; 4]) -> u32) -> Option<RoaringTreemap> {
    let (count, mut rest) = bytes.split_first_chunk()?;
    let mut bitmaps = Vec::new();
    for high in 0..number(*count) {
        let (length, after) = rest.split_first_chunk()?;
        let (bitmap, after) = after.split_at_checked(number(*length) as usize)?;
        bitmaps.push((high, RoaringBitmap::deserialize_from(bitmap).ok()?));
        rest = after;
    }
    Some(RoaringTreemap::from_bitmaps(bitmaps))
}
