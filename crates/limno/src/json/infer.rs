//! The type that Spark infers for some JSON values.

use std::collections::BTreeMap;

use arrow::datatypes::{DataType, Field};
use serde_json::value::RawValue;

use super::Json;
use crate::sql::list_of;

/// Values that are nested deeper are read as text.
const DEEPEST: usize = 100;
const BIGINT_DIGITS: usize = 20;
const DECIMAL_DIGITS: usize = 38;

#[derive(Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Unknown,
    Boolean,
    Long,
    /// A whole number with this many digits, which is too large for a BIGINT.
    Big(usize),
    Double,
    /// NaN or an infinity, which is a string unless there are numbers beside it.
    NumberWord,
    Text,
    List(Box<Shape>),
    Object(BTreeMap<String, Shape>),
}

impl Shape {
    pub(crate) fn include(&mut self, value: &RawValue) {
        self.include_at(value, 0);
    }

    fn include_at(&mut self, value: &RawValue, depth: usize) {
        let text = value.get();
        let seen = match (text.as_bytes().first(), &*self) {
            (Some(b'{'), Self::Object(_)) | (Some(b'['), Self::List(_)) | (Some(b'n'), _) => {
                Self::Unknown
            }
            (Some(b'{'), _) if depth < DEEPEST => Self::Object(BTreeMap::new()),
            (Some(b'['), _) if depth < DEEPEST => Self::List(Box::default()),
            (Some(b'"'), _) if ["\"NaN\"", "\"Infinity\"", "\"-Infinity\""].contains(&text) => {
                Self::NumberWord
            }
            (Some(b'"' | b'{' | b'['), _) => Self::Text,
            (Some(b't' | b'f'), _) => Self::Boolean,
            _ if text.parse::<i64>().is_ok() => Self::Long,
            _ => match text.trim_start_matches('-') {
                digits if digits.len() <= DECIMAL_DIGITS && !digits.contains(['.', 'e', 'E']) => {
                    Self::Big(digits.len())
                }
                _ => Self::Double,
            },
        };
        self.merge(seen);
        match self {
            Self::List(item) => value
                .items()
                .into_iter()
                .flatten()
                .for_each(|value| item.include_at(value, depth + 1)),
            Self::Object(fields) => {
                for (key, value) in value.members().into_iter().flatten() {
                    match fields.get_mut(&*key) {
                        Some(field) => field.include_at(value, depth + 1),
                        None => {
                            fields.entry(key.into_owned()).or_default().include_at(value, depth + 1)
                        }
                    }
                }
            }
            _ => {}
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        use Shape::*;
        *self = match (std::mem::take(self), other) {
            (Unknown, known) | (known, Unknown) => known,
            (Boolean, Boolean) => Boolean,
            (Long, Long) => Long,
            (NumberWord, NumberWord) => NumberWord,
            (Big(digits), Long) | (Long, Big(digits)) => Big(digits.max(BIGINT_DIGITS)),
            (Big(a), Big(b)) => Big(a.max(b)),
            (Long | Big(_) | Double | NumberWord, Long | Big(_) | Double | NumberWord) => Double,
            (List(mut item), List(other)) => {
                item.merge(*other);
                List(item)
            }
            (Object(mut fields), Object(others)) => {
                others
                    .into_iter()
                    .for_each(|(key, shape)| fields.entry(key).or_default().merge(shape));
                Object(fields)
            }
            _ => Text,
        };
    }

    /// At all levels.
    pub(crate) fn keys(&self) -> usize {
        match self {
            Self::List(item) => item.keys(),
            Self::Object(fields) => fields.values().map(|own| 1 + own.keys()).sum(),
            _ => 0,
        }
    }

    /// Whether some object has this key with a value other than null.
    pub(crate) fn has_values_for(&self, key: &str) -> bool {
        let Self::Object(fields) = self else { return false };
        fields.get(key).is_some_and(|own| !matches!(own, Self::Unknown))
    }

    /// `None` for an object that never has a field, which Spark leaves out.
    pub(crate) fn data_type(&self) -> Option<DataType> {
        Some(match self {
            Self::Boolean => DataType::Boolean,
            Self::Long => DataType::Int64,
            Self::Big(digits) => DataType::Decimal128(*digits as u8, 0),
            Self::Double => DataType::Float64,
            Self::Unknown | Self::NumberWord | Self::Text => DataType::Utf8,
            Self::List(item) => list_of(&item.data_type()?),
            Self::Object(fields) => {
                let fields = fields
                    .iter()
                    .filter_map(|(key, shape)| Some(Field::new(key, shape.data_type()?, true)));
                DataType::Struct(
                    Some(Vec::from_iter(fields)).filter(|fields| !fields.is_empty())?.into(),
                )
            }
        })
    }
}
