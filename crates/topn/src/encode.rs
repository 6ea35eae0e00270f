//! Turns key and order columns into words and bytes that compare as Spark compares the values.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use foldhash::quality::RandomState;
use limno_storage::Result;

use crate::Standing;
use crate::records::{Head, head};
use crate::words::{Words, mix};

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
        let standing = match &self.order_word {
            Some((words, direction)) => Standing::new(words.get(row), *direction),
            None => Standing::FIRST,
        };
        head(key, null_key, standing, position)
    }

    pub(crate) fn key_words(&self) -> Option<&Words> {
        match &self.keys[..] {
            [KeyColumn::Words(words)] => Some(words),
            _ => None,
        }
    }

    /// `None` if there are no rows.
    pub(crate) fn best_standing(&self) -> Option<Standing> {
        let Some((words, direction)) = &self.order_word else { return Some(Standing::FIRST) };
        let ends = words.span().into_iter().flat_map(|span| [*span.start(), *span.end()]);
        let values = ends.map(Some).chain(words.has_nulls().then_some(None));
        values.map(|value| Standing::new(value, *direction)).min()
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

fn rows(columns: &[ArrayRef], directions: &[SortOptions]) -> Result<Rows> {
    let fields = columns.iter().zip(directions);
    let fields =
        fields.map(|(c, options)| SortField::new_with_options(c.data_type().clone(), *options));
    Ok(RowConverter::new(fields.collect())?.convert_columns(columns)?)
}
