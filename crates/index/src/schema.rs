//! A table's columns and partition keys, whatever its format: their types, and the names and ids
//! under which data files store them.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use limno_types::variant_fields;
use serde::{Deserialize, Serialize};

/// A column, or a field inside structs: its position at each level.
pub type ColumnPath = Vec<usize>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    pub columns: Vec<Column>,
    /// Positions in `columns`, in the order of the partition keys.
    pub partition_columns: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// The name in data files, statistics and partition values.
    pub physical_name: String,
    /// When set, data files are matched by this Parquet field id and not by name.
    pub field_id: Option<i64>,
    pub column_type: ColumnType,
    /// Older files may hold the column as a narrower type.
    pub widened: bool,
    /// A file that lacks the column stands for a default there, and not for NULL.
    pub is_backfilled: bool,
    pub comment: Option<String>,
    /// Its whole type, if that is `char(n)` or `varchar(n)` or has one inside.
    pub declared_type: Option<String>,
    /// The name of each collation, by the way to its strings: none, or steps such as `.element`, `.key`
    /// and `.value`. A struct's fields have their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub collations: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnType {
    Primitive(#[serde(with = "crate::packed")] DataType),
    Struct(Vec<Column>),
    Array(Box<ColumnType>),
    Map(Box<ColumnType>, Box<ColumnType>),
    Variant,
}

impl TableSchema {
    /// The column at each level of a path.
    pub fn along(&self, path: &[usize]) -> Vec<&Column> {
        let mut level = self.columns.as_slice();
        let mut found = Vec::new();
        for column in path.iter().map_while(|&position| {
            let column = level.get(position)?;
            level = column.children();
            Some(column)
        }) {
            found.push(column);
        }
        found
    }

    /// The type at the end of a path.
    pub fn data_type(&self, path: &[usize]) -> DataType {
        match self.along(path).as_slice() {
            [column] => column.data_type(),
            [.., field] => field.column_type.data_type(),
            [] => DataType::Null,
        }
    }

    /// The names along a path, as data files and statistics have them.
    pub fn physical_path(&self, path: &[usize]) -> Vec<String> {
        self.along(path).iter().map(|column| column.physical_name.clone()).collect()
    }

    /// The paths of the columns that are not structs, at any depth of structs.
    pub fn leaves(&self) -> Vec<ColumnPath> {
        leaves(&self.columns)
    }

    /// The partition keys, in their order.
    pub fn keys(&self) -> impl Iterator<Item = &Column> {
        self.partition_columns.iter().map(|&key| &self.columns[key])
    }

    pub fn is_partition(&self, column: usize) -> bool {
        self.partition_columns.contains(&column)
    }

    /// The engine's fields for some columns.
    pub fn fields(&self, columns: &[usize]) -> Fields {
        columns.iter().map(|&column| self.columns[column].field()).collect()
    }
}

impl Column {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            physical_name: name.to_owned(),
            field_id: None,
            column_type,
            widened: false,
            is_backfilled: false,
            comment: None,
            declared_type: None,
            collations: Vec::new(),
        }
    }

    /// The type of this column at the top level of a table, where strings are views.
    pub fn data_type(&self) -> DataType {
        match self.column_type.data_type() {
            DataType::Utf8 => DataType::Utf8View,
            other => other,
        }
    }

    /// Plans name columns in lower case, which is what makes names case-insensitive. Every field
    /// is nullable, because a reader cannot rely on writers having enforced NOT NULL.
    pub fn field(&self) -> Field {
        Field::new(self.name.to_lowercase(), self.data_type(), true)
    }

    pub fn children(&self) -> &[Column] {
        match &self.column_type {
            ColumnType::Struct(children) => children,
            _ => &[],
        }
    }
}

impl ColumnType {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Primitive(data_type) => data_type.clone(),
            Self::Struct(children) => DataType::Struct(struct_fields(children)),
            Self::Array(item) => DataType::List(item_field(item)),
            Self::Map(key, value) => DataType::Map(entries_field(entry_fields(key, value)), false),
            Self::Variant => DataType::Struct(variant_fields()),
        }
    }
}

fn leaves(columns: &[Column]) -> Vec<ColumnPath> {
    let each = columns.iter().enumerate().flat_map(|(position, column)| {
        let below = match &column.column_type {
            ColumnType::Struct(children) => leaves(children),
            _ => vec![Vec::new()],
        };
        below.into_iter().map(move |rest| [vec![position], rest].concat())
    });
    each.collect()
}

pub(crate) fn struct_fields(children: &[Column]) -> Fields {
    children.iter().map(|c| Field::new(&c.name, c.column_type.data_type(), true)).collect()
}

pub(crate) fn item_field(item: &ColumnType) -> FieldRef {
    Arc::new(Field::new_list_field(item.data_type(), true))
}

pub(crate) fn entry_fields(key: &ColumnType, value: &ColumnType) -> Fields {
    let key = Field::new("key", key.data_type(), false);
    vec![key, Field::new("value", value.data_type(), true)].into()
}

pub(crate) fn entries_field(fields: Fields) -> FieldRef {
    Arc::new(Field::new("entries", DataType::Struct(fields), false))
}
