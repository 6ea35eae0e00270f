//! The functions that give rows. Each expands to an array of structs, which the plan then unnests.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, ListArray, StructArray};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Field, Fields};

use super::arrays::array;
use super::lists::span;
use super::structs::{field_at, named_struct};
use super::{json, maps};
use crate::error::{Error, Result};
use crate::functions::call::{Call, Function, MANY, Typed, function};
use crate::sql::list_of;

pub(crate) const GENERATORS: [&str; 7] = [
    "explode",
    "explode_outer",
    "posexplode",
    "posexplode_outer",
    "inline",
    "inline_outer",
    "json_tuple",
];

pub(super) const FUNCTIONS: &[Function] = &[
    function("rows of explode|rows of posexplode|rows of inline", 1..=1, rows),
    function("rows of json_tuple", 2..=MANY, |call| {
        let values = call.args[1..].iter().map(|key| {
            json::member(&call.step("json_member", [call.args[0].clone(), key.clone()]))
        });
        let names = generator_columns("json_tuple", call.args.len());
        let row = named_struct(
            call,
            &Vec::from_iter(names.iter().map(String::as_str)),
            values.collect::<Result<_>>()?,
        )?;
        array(&call.step("array", [row]))
    }),
    function("column of row", 3..=3, |call| match call.type_of(0) {
        DataType::Struct(fields) if fields.len() as i32 == call.constant_int(2)? => {
            field_at(call, call.args[0].clone(), call.constant_int(1)? as usize)
        }
        DataType::Struct(fields) => {
            let names = Vec::from_iter(fields.iter().map(|field| field.name().as_str())).join(", ");
            Err(Error::statement(format!(
                "the generator gives {} columns. Name each, as in AS ({names})",
                fields.len()
            )))
        }
        _ => Err(call.mismatch()),
    }),
];

/// The columns that a generator gives, as far as they are known without its arguments' types.
pub(crate) fn generator_columns(name: &str, arguments: usize) -> Vec<String> {
    match name.trim_end_matches("_outer") {
        "posexplode" => vec!["pos".to_owned(), "col".to_owned()],
        "json_tuple" => (1..arguments).map(|n| format!("c{}", n - 1)).collect(),
        _ => vec!["col".to_owned()],
    }
}

fn rows(call: &Call) -> Result<Typed> {
    let (is_map, is_numbered) =
        (matches!(call.type_of(0), DataType::Map(..)), call.name.ends_with("posexplode"));
    let source =
        call.step(call.name, [if is_map { maps::entries(call)? } else { call.args[0].clone() }]);
    let is_spread = is_map || call.name.ends_with("inline");
    let mut fields = match source.item_type(0)? {
        DataType::Struct(fields) if is_spread => {
            Vec::from_iter(fields.iter().map(|f| f.as_ref().clone().with_nullable(true)))
        }
        item if !is_spread => vec![Field::new("col", item, true)],
        _ => return Err(call.mismatch()),
    };
    if is_numbered {
        fields.insert(0, Field::new("pos", DataType::Int32, true));
    }
    let fields = Fields::from(fields);
    let name = if is_map { format!("{} map", call.name) } else { call.name.to_owned() };
    let source = Call { name: &name, ..source.arrays()? };
    source.kernel(list_of(&DataType::Struct(fields.clone())), move |args| {
        let lists = args[0].as_list::<i32>();
        let mut columns = vec![lists.values().clone()];
        if is_spread {
            let absent = is_null(lists.values())?;
            columns = lists
                .values()
                .as_struct()
                .columns()
                .iter()
                .map(|c| nullif(c, &absent))
                .collect::<Result<_, _>>()?;
        }
        if is_numbered {
            let mut positions = vec![0; lists.values().len()];
            for all in (0..lists.len()).filter_map(|row| span(&args[0], row)) {
                all.zip(0..).for_each(|(item, position)| positions[item] = position);
            }
            columns.insert(0, Arc::new(Int32Array::from(positions)));
        }
        let rows: ArrayRef = Arc::new(StructArray::try_new(fields.clone(), columns, None)?);
        let item = Arc::new(Field::new_list_field(rows.data_type().clone(), true));
        Ok(Arc::new(ListArray::try_new(
            item,
            lists.offsets().clone(),
            rows,
            lists.nulls().cloned(),
        )?))
    })
}
