//! Changes and stored rows as events, whose keys and sequences are bytes that compare as they do.

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use limno_functions::canonical_floats;
use limno_types::Result;

use super::mapping::Mapping;
use super::part::Part;
use super::timeline::{Event, What};

/// Turns some columns into bytes and back. NULL comes first.
pub(super) struct Encoding {
    converter: RowConverter,
    types: Vec<DataType>,
}

pub(super) struct Events {
    keys: Encoding,
    pub(super) order: Encoding,
    /// Runs of keys and sequences, and what happened at each.
    runs: Vec<(Rows, Rows, Vec<Option<What>>)>,
}

/// Columns that go by their positions alone.
pub(super) fn unnamed(columns: impl IntoIterator<Item = ArrayRef>) -> Result<RecordBatch> {
    let columns = columns.into_iter().map(|values| ("", values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

impl Encoding {
    pub(super) fn of(mapping: &Mapping, columns: &[usize]) -> Result<Self> {
        Self::new(columns.iter().map(|&n| mapping.schema.columns[n].data_type()).collect())
    }

    /// Encodes some columns of a batch.
    pub(super) fn rows_of(rows: &RecordBatch, columns: &[usize]) -> Result<Rows> {
        let values = Vec::from_iter(columns.iter().map(|&n| rows.column(n).clone()));
        Self::new(values.iter().map(|it| it.data_type().clone()).collect())?.encode(&values)
    }

    pub(super) fn new(types: Vec<DataType>) -> Result<Self> {
        let converter = RowConverter::new(types.iter().cloned().map(SortField::new).collect())?;
        Ok(Self { converter, types })
    }

    pub(super) fn encode(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let columns = columns.iter().map(canonical_floats).collect::<Result<Vec<_>>>()?;
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// One row of NULLs.
    pub(super) fn null(&self) -> Result<Rows> {
        self.encode(&Vec::from_iter(self.types.iter().map(|it| new_null_array(it, 1))))
    }

    pub(super) fn decode<'a>(
        &self,
        all: impl IntoIterator<Item = Option<&'a [u8]>>,
    ) -> Result<RecordBatch> {
        let (null, parser) = (self.null()?, self.converter.parser());
        let rows = all.into_iter().map(|one| one.map_or(null.row(0), |bytes| parser.parse(bytes)));
        unnamed(self.converter.convert_rows(Vec::from_iter(rows))?)
    }
}

impl Events {
    /// All but the ledger's entries.
    pub(super) fn new(part: &Part) -> Result<Self> {
        let mapping = &part.mapping;
        let mut events = Self {
            keys: Encoding::of(mapping, &mapping.keys)?,
            order: Encoding::of(mapping, &mapping.order)?,
            runs: Vec::new(),
        };
        let is_delete = part.are_deletes();
        events.add(&part.changes.project(&mapping.identity())?, |row| {
            Some(if is_delete.value(row as usize) { What::Delete(row) } else { What::Upsert(row) })
        })?;
        events.add(&part.stored, |row| Some(What::Stored(row)))?;
        events.add(&part.deletes, |_| Some(What::Deleted))?;
        if let Some(ends) = part.ends() {
            let keys = &part.stored.columns()[..mapping.keys.len()];
            events.add(&unnamed(keys.iter().chain([ends]).cloned())?, |row| {
                ends.is_valid(row as usize).then_some(What::Ends(row))
            })?;
        }
        Ok(events)
    }

    /// The `rows` begin with the keys and the order.
    pub(super) fn add(
        &mut self,
        rows: &RecordBatch,
        what: impl Fn(u32) -> Option<What>,
    ) -> Result<()> {
        let (keys, rest) = rows.columns().split_at(self.keys.types.len());
        let (keys, sequences) =
            (self.keys.encode(keys)?, self.order.encode(&rest[..self.order.types.len()])?);
        self.runs.push((keys, sequences, (0..rows.num_rows() as u32).map(what).collect()));
        Ok(())
    }

    /// By key, and then by sequence.
    pub(super) fn sorted(&self) -> Vec<Event<'_>> {
        let each = self.runs.iter().flat_map(|(keys, sequences, whats)| {
            let rows = keys.iter().zip(sequences).zip(whats);
            rows.filter_map(|((key, at), what)| {
                Some(Event { key: key.data(), sequence: at.data(), what: (*what)? })
            })
        });
        let mut all = Vec::with_capacity(self.runs.iter().map(|(.., whats)| whats.len()).sum());
        all.extend(each);
        all.sort_unstable();
        all
    }
}
