//! What the functions on arrays and maps share.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, interleave, take};
use arrow::datatypes::{DataType, Field};
use arrow::row::{RowConverter, Rows, SortField};
use limno_types::{Error, Result, SparkType, class, list_of, nested};

use crate::call::Call;
use crate::coerce::common_type;
use crate::{Typed, canonical_floats};

/// In all the arrays of a batch of rows. A short call can ask for more than memory holds.
const MOST_ITEMS: usize = 1 << 27;

/// Which of some arrays of values, and where in it.
pub(crate) type Place = (usize, usize);

impl<'a> Call<'a> {
    /// The type of the items of an argument that must be an array.
    pub(crate) fn item_type(&self, position: usize) -> Result<DataType> {
        match self.type_of(position) {
            DataType::List(item) => Ok(item.data_type().clone()),
            DataType::Null => Ok(DataType::Null),
            _ => Err(self.mismatch()),
        }
    }

    /// Casts the first argument to an array of the type that the second is cast to.
    pub(crate) fn array_and_item(&self) -> Result<Self> {
        let item = common_type([&self.item_type(0)?, self.type_of(1)], self.dialect)
            .ok_or_else(|| self.mismatch())?;
        self.taking(&[list_of(&item), nested(&item)])
    }

    /// Casts every argument to one type of array.
    pub(crate) fn arrays(&self) -> Result<Self> {
        let unified = self.unified()?;
        unified.taking(&[list_of(&unified.item_type(0)?)])
    }

    /// Refuses a first argument whose items cannot be compared.
    pub(super) fn comparing(self) -> Result<Self> {
        if is_comparable(&self.item_type(0)?) { Ok(self) } else { Err(self.mismatch()) }
    }

    /// A function whose result has the type of its first argument.
    pub(super) fn rearranged(
        &self,
        body: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Typed> {
        self.kernel(list_of(&self.item_type(0)?), body)
    }
}

pub(super) fn is_comparable(data_type: &DataType) -> bool {
    !SparkType::of(data_type).has(&|part| matches!(part, SparkType::Map(..) | SparkType::Variant))
}

/// The type of an array's items, or of a map's keys (0) or values (1).
pub(crate) fn part_type(whole: &Typed, position: usize) -> SparkType {
    whole.spark_type().parts().get(position).map_or(SparkType::Void, |part| (*part).clone())
}

/// Gives the parts of a result their types, where Arrow's say less.
pub(crate) fn declaring(result: Typed, mut spark_type: SparkType) -> Typed {
    spark_type.replace_strings(&SparkType::String);
    let says_more = spark_type.has_interval() || spark_type != SparkType::of(&result.data_type);
    Typed { declared: says_more.then_some(spark_type), ..result }
}

/// The positions of a row's items, or a map's entries, unless it is null.
pub(crate) fn span(lists: &ArrayRef, row: usize) -> Option<Range<usize>> {
    let offsets = lists
        .as_map_opt()
        .map_or_else(|| lists.as_list::<i32>().value_offsets(), |map| map.value_offsets());
    lists.is_valid(row).then(|| offsets[row] as usize..offsets[row + 1] as usize)
}

pub(crate) fn items(lists: &ArrayRef) -> &ArrayRef {
    lists.as_list::<i32>().values()
}

pub(crate) fn is_present(values: &ArrayRef, position: usize) -> bool {
    !values.data_type().is_null() && values.is_valid(position)
}

/// Each array of values as bytes that compare as the values do, with nulls first.
pub(crate) fn comparable<const N: usize>(values: [&ArrayRef; N]) -> Result<Vec<Rows>> {
    let field = SortField::new_with_options(values[0].data_type().clone(), SortOptions::default());
    let converter = RowConverter::new(vec![field])?;
    values
        .iter()
        .map(|column| Ok(converter.convert_columns(&[canonical_floats(column)?])?))
        .collect()
}

/// Makes an array for each row, from the places in `sources` that `choose` gives it.
pub(crate) fn build<Places: IntoIterator<Item = Place>>(
    sources: &[&ArrayRef],
    rows: usize,
    mut choose: impl FnMut(usize) -> Result<Option<Places>>,
) -> Result<ArrayRef> {
    let (mut places, mut offsets, mut valid) = (Vec::new(), vec![0], Vec::with_capacity(rows));
    for row in 0..rows {
        let chosen = choose(row)?.map(Places::into_iter);
        valid.push(chosen.is_some());
        if let Some(chosen) = chosen {
            check_length(places.len().saturating_add(chosen.size_hint().0))?;
            places.extend(chosen);
        }
        offsets.push(check_length(places.len())?);
    }
    let data_type = sources[0].data_type();
    let values = match data_type {
        DataType::Null => new_null_array(data_type, places.len()),
        _ => interleave(&Vec::from_iter(sources.iter().map(|source| source.as_ref())), &places)?,
    };
    assemble(OffsetBuffer::new(offsets.into()), values, Some(NullBuffer::from(valid)))
}

/// Makes arrays of some of the items of each array.
pub(crate) fn keep(
    lists: &ArrayRef,
    mut choose: impl FnMut(usize, Range<usize>) -> Result<Option<Vec<usize>>>,
) -> Result<ArrayRef> {
    build(&[items(lists)], lists.len(), |row| {
        let chosen = span(lists, row).map(|all| choose(row, all)).transpose()?.flatten();
        Ok(chosen.map(|chosen| chosen.into_iter().map(|item| (0, item))))
    })
}

pub(crate) fn assemble(
    offsets: OffsetBuffer<i32>,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(item, offsets, values, nulls)?))
}

/// Arrays with a value in the place of each item of some arrays, or of each entry of some maps.
pub(crate) fn with_items(shape: &ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
    let offsets =
        shape.as_map_opt().map_or_else(|| shape.as_list::<i32>().offsets(), |map| map.offsets());
    assemble(offsets.clone(), values, shape.nulls().cloned())
}

/// Takes a value, or null, for each row.
pub(crate) fn pick(
    values: &ArrayRef,
    rows: usize,
    choose: impl Fn(usize) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let chosen = (0..rows).map(|row| Ok(choose(row)?.map(|position| position as u32)));
    let chosen: UInt32Array = chosen.collect::<Result<_>>()?;
    Ok(if values.is_empty() {
        new_null_array(values.data_type(), rows)
    } else {
        take(values, &chosen, None)?
    })
}

/// A number of items as an offset, unless it is too high.
pub(crate) fn check_length(items: usize) -> Result<i32> {
    if items <= MOST_ITEMS {
        return Ok(items as i32);
    }
    Err(Error::of(
        class::COLLECTION_SIZE_LIMIT_EXCEEDED,
        "the arrays of one batch of rows have more than 134,217,728 items. Make them shorter",
    ))
}
