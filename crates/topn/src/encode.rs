//! Turns key and order columns into words and bytes that compare as Spark compares the values.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use arrow::row::{RowConverter, Rows, SortField};
use foldhash::quality::RandomState;
use limno_storage::Result;

use crate::records::{Head, head};

/// The most digits of which every number fits in a word.
const WORD_DIGITS: u8 = 18;

/// The keys and orders of one batch. Floats must have one zero and one NaN.
pub(crate) struct Encoded<'a> {
    hasher: &'a RandomState,
    keys: Vec<KeyColumn>,
    /// The first order column, if it fits in a word.
    order_word: Option<(Words, SortOptions)>,
    /// The other order columns.
    order_tails: Option<Rows>,
}

enum KeyColumn {
    Words(Words),
    Text(StringViewArray),
    Other(Rows),
}

/// Values as unsigned numbers in the same order.
struct Words {
    values: Vec<u64>,
    nulls: Option<NullBuffer>,
}

impl<'a> Encoded<'a> {
    pub(crate) fn new(
        hasher: &'a RandomState,
        keys: &[ArrayRef],
        orders: &[ArrayRef],
        directions: &[SortOptions],
    ) -> Result<Self> {
        let keys = keys.iter().map(KeyColumn::new).collect::<Result<_>>()?;
        let words = orders.first().map(Words::new).transpose()?.flatten();
        let order_word = words.zip(directions.first().copied());
        let rest = usize::from(order_word.is_some());
        let order_tails = (rest < orders.len()).then(|| rows(&orders[rest..], &directions[rest..]));
        Ok(Self { hasher, keys, order_word, order_tails: order_tails.transpose()? })
    }

    pub(crate) fn has_tails(&self) -> bool {
        self.order_tails.is_some() || !matches!(self.keys[..], [] | [KeyColumn::Words(_)])
    }

    /// Leaves the key's tail, if it needs one, in `key_tail`.
    #[inline]
    pub(crate) fn head(&self, row: usize, position: u64, key_tail: &mut Vec<u8>) -> Head {
        let (key, null_key) = match &self.keys[..] {
            [] => (0, false),
            [KeyColumn::Words(words)] => words.get(row).map_or((0, true), |key| (mix(key), false)),
            columns => {
                key_tail.clear();
                columns.iter().for_each(|column| column.write(row, key_tail));
                (self.hasher.hash_one(&key_tail[..]), false)
            }
        };
        let (order, late) = match &self.order_word {
            Some((words, direction)) => match words.get(row) {
                Some(word) => {
                    (if direction.descending { !word } else { word }, direction.nulls_first)
                }
                None => (0, !direction.nulls_first),
            },
            None => (0, false),
        };
        head(key, null_key, order, late, position)
    }

    pub(crate) fn order_tail(&self, row: usize) -> &[u8] {
        self.order_tails.as_ref().map_or(&[], |rows| rows.row(row).data())
    }
}

impl KeyColumn {
    fn new(column: &ArrayRef) -> Result<Self> {
        Ok(match Words::new(column)? {
            Some(words) => Self::Words(words),
            None if matches!(column.data_type(), DataType::Utf8 | DataType::Utf8View) => {
                Self::Text(cast(column, &DataType::Utf8View)?.as_string_view().clone())
            }
            None => Self::Other(rows(std::slice::from_ref(column), &[SortOptions::default()])?),
        })
    }

    /// No value's bytes begin another's, so a key of several columns has one reading.
    #[inline]
    fn write(&self, row: usize, tail: &mut Vec<u8>) {
        match self {
            Self::Words(words) if let Some(word) = words.get(row) => {
                tail.push(1);
                tail.extend_from_slice(&word.to_ne_bytes());
            }
            Self::Text(texts) if texts.is_valid(row) => {
                tail.extend_from_slice(texts.value(row).as_bytes());
                // Neither this byte nor the one for null occurs in UTF-8.
                tail.push(0xfe);
            }
            Self::Other(rows) => tail.extend_from_slice(rows.row(row).data()),
            _ => tail.push(0xff),
        }
    }
}

impl Words {
    /// `None` if the type does not fit.
    fn new(column: &ArrayRef) -> Result<Option<Self>> {
        use DataType::*;
        let unsigned = |value: i64| value.cast_unsigned() ^ (1 << 63);
        let values = match column.data_type() {
            Boolean | Int8 | Int16 | Int32 | Int64 | Date32 | Timestamp(..) => {
                let numbers = cast(column, &Int64)?;
                numbers.as_primitive::<Int64Type>().values().iter().copied().map(unsigned).collect()
            }
            Decimal128(..=WORD_DIGITS, _) => {
                let numbers = column.as_primitive::<Decimal128Type>().values().iter();
                numbers.map(|&unscaled| unsigned(unscaled as i64)).collect()
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { values, nulls: column.nulls().filter(|n| n.null_count() > 0).cloned() }))
    }

    #[inline]
    fn get(&self, row: usize) -> Option<u64> {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| self.values[row])
    }
}

fn rows(columns: &[ArrayRef], directions: &[SortOptions]) -> Result<Rows> {
    let fields = columns.iter().zip(directions);
    let fields =
        fields.map(|(c, options)| SortField::new_with_options(c.data_type().clone(), *options));
    Ok(RowConverter::new(fields.collect())?.convert_columns(columns)?)
}

/// Spreads a word's bits. Each step can be undone, so equal hashes mean equal keys.
#[inline]
fn mix(word: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let fold = |word: u64| word ^ (word >> 32);
    fold(fold(fold(word).wrapping_mul(ODD)).wrapping_mul(ODD))
}
