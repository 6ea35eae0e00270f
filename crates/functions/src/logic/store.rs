//! Turns a value into what a table's column stores. As in Spark, one that does not fit is an error
//! even with ANSI mode off.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, NullArray, StructArray, UInt64Array,
    new_empty_array,
};
use arrow::compute::kernels::cmp::distinct;
use arrow::compute::{cast, nullif, take};
use arrow::datatypes::{DataType, Field};
use datafusion::common::ScalarValue;
use foldhash::HashSet;
use limno_index::{HIVE_NULL, Length, Lengths, Zone, pad};
use limno_sql::parse_type;
use limno_types::{Error, Result, class, is_variant, map_parts, quote_string, type_name};

use crate::call::{Call, Function, syntax};
use crate::cast::{can_cast, convert};
use crate::{Dialect, Typed, canonical_floats, to_text};

pub(crate) const FUNCTIONS: &[Function] = &[
    // A value, a NULL of the column's type, and the column's name. They differ on struct fields.
    syntax(
        "store by position|store by name|store by name or null|store exactly, by name or null",
        3..=3,
        store,
    ),
    // A partition column stores these as NULL.
    syntax("as a partition value", 1..=1, |call| {
        let stored = call.kernel(call.type_of(0).clone(), |args| {
            let bytes = cast(&args[0], &DataType::BinaryView)?;
            let is_null = bytes
                .as_binary_view()
                .iter()
                .map(|value| value.map(|text| text.is_empty() || text == HIVE_NULL.as_bytes()));
            Ok(nullif(&args[0], &is_null.collect())?)
        })?;
        Ok(Typed { declared: call.args[0].declared.clone(), ..stored })
    }),
    // A value from a PARTITION clause, and a NULL of its column's type.
    syntax("cast strictly", 2..=2, |call| {
        let strict = Dialect { is_ansi: true, ..call.dialect.clone() };
        call.args[0].clone().cast_as(&call.args[1].spark_type(), &strict, false)
    }),
    // A string, `char(n)` or `varchar(n)`, and the column's name.
    syntax("fit to", 3..=3, fit),
];

fn store(call: &Call) -> Result<Typed> {
    let (value, to, name) =
        (&call.args[0], call.type_of(1).clone(), call.constant_text(2)?.to_owned());
    if value.data_type == to || to.is_string() && value.spark_type().has_interval() {
        return value.clone().cast(&to, call.dialect);
    }
    let (by_name, or_null) = (call.name.contains("name"), call.name.ends_with("null"));
    let (title, zone): (_, Zone) = (format!("{} in {name}", call.name), call.dialect.zone.parse()?);
    let about = move |cause: Error| cause.prefixed(&format!("cannot write the column `{name}`: "));
    let target = to.clone();
    let in_order = move |values: &ArrayRef| match by_name {
        true => arranged(values, &target, or_null),
        false => Ok(values.clone()),
    };
    let given = in_order(&new_empty_array(&value.data_type)).map_err(&about)?;
    // A CAST makes a number of an interval or a time, which a write does not do unasked.
    let loses_unit = value.spark_type().has_fields() && to.is_numeric();
    if !can_cast(given.data_type(), &to) || loses_unit {
        let [from, to] =
            [&value.data_type, &to].map(|data_type| type_name(data_type).to_uppercase());
        return Err(about(Error::of(
            class::INCOMPATIBLE_DATA_FOR_TABLE,
            format!("it is {to}, and the value is {from}. Convert the value"),
        )));
    }
    let (is_exact, column_type) = (call.name.contains("exactly"), to.clone());
    let stored = move |values: &ArrayRef| {
        let converted = convert(&in_order(values)?, &column_type, zone, false)?;
        // A cast makes a NULL of NaN, which a write must not do in silence.
        if converted.logical_null_count() > values.logical_null_count() {
            let message =
                "NaN or an infinity cannot be stored as a DECIMAL. Use try_cast to get NULL";
            return Err(Error::of(class::CAST_OVERFLOW, message));
        }
        if is_exact { unrounded(values, converted, zone) } else { Ok(converted) }
    };
    if let Some(literal) = value.expr.as_literal()
        && let Ok(converted) = stored(&literal.to_array()?)
    {
        return Ok(Typed::constant(ScalarValue::try_from_array(&converted, 0)?));
    }
    call.step(&title, [value.clone()]).kernel(to, move |args| stored(&args[0]).map_err(&about))
}

/// Gives `stored` if it converts back into `values`. A float is taken to be approximate.
fn unrounded(values: &ArrayRef, stored: ArrayRef, zone: Zone) -> Result<ArrayRef> {
    let (from, to) = (values.data_type(), stored.data_type());
    if !(from.is_numeric() && (to.is_integer() || to.is_decimal())
        || from.is_temporal() && *to == DataType::Date32)
    {
        return Ok(stored);
    }
    let differs = distinct(&canonical_floats(values)?, &convert(&stored, from, zone, true)?)?;
    match differs.values().set_indices().next() {
        None => Ok(stored),
        Some(row) => Err(Error::statement(format!(
            "{} would be rounded to fit {}. Widen the column, or CAST the value in a query",
            to_text(&values.slice(row, 1))?.value(0),
            type_name(to).to_uppercase()
        ))),
    }
}

/// The values, with the fields of their structs in the order of those of `to`.
fn arranged(values: &ArrayRef, to: &DataType, or_null: bool) -> Result<ArrayRef> {
    let field = |name: &str, of: &ArrayRef, nullable| {
        Arc::new(Field::new(name, of.data_type().clone(), nullable))
    };
    let nulls = values.nulls().cloned();
    Ok(match (values.data_type(), to) {
        (from, _) if is_variant(from) || is_variant(to) => values.clone(),
        (DataType::List(_), DataType::List(item)) => {
            let list = values.as_list::<i32>();
            let items = arranged(list.values(), item.data_type(), or_null)?;
            Arc::new(ListArray::try_new(
                field("item", &items, true),
                list.offsets().clone(),
                items,
                nulls,
            )?)
        }
        (DataType::Map(..), _) if let Some((key, value)) = map_parts(to) => {
            let map = values.as_map();
            let parts =
                [arranged(map.keys(), key, or_null)?, arranged(map.values(), value, or_null)?];
            let fields = vec![field("key", &parts[0], false), field("value", &parts[1], true)];
            let entries = StructArray::try_new(fields.into(), parts.into(), None)?;
            let entry = Arc::new(Field::new("entries", entries.data_type().clone(), false));
            Arc::new(MapArray::try_new(entry, map.offsets().clone(), entries, nulls, false)?)
        }
        (DataType::Struct(given), DataType::Struct(wanted)) => {
            let is_like = |a: &Field, b: &Field| a.name().to_lowercase() == b.name().to_lowercase();
            let times =
                |list: &[Arc<Field>], one: &Field| list.iter().filter(|f| is_like(f, one)).count();
            if let Some(extra) = given.iter().find(|one| times(wanted, one) != times(given, one)) {
                return Err(Error::of(
                    class::INCOMPATIBLE_DATA_FOR_TABLE,
                    format!(
                        "it has no place for the field `{}`. Leave that out, or add it with ALTER \
                     TABLE",
                        extra.name()
                    ),
                ));
            }
            let parts = wanted.iter().map(|one| match given.iter().position(|f| is_like(f, one)) {
                Some(position) => {
                    arranged(values.as_struct().column(position), one.data_type(), or_null)
                }
                None if or_null => Ok(Arc::new(NullArray::new(values.len())) as ArrayRef),
                None => Err(Error::of(
                    class::INCOMPATIBLE_DATA_FOR_TABLE,
                    format!("the value lacks the field `{}`. Add it", one.name()),
                )),
            });
            let parts: Vec<ArrayRef> = parts.collect::<Result<_>>()?;
            let fields = wanted.iter().zip(&parts).map(|(one, part)| field(one.name(), part, true));
            Arc::new(StructArray::try_new_with_length(
                fields.collect(),
                parts,
                nulls,
                values.len(),
            )?)
        }
        _ => values.clone(),
    })
}

/// Spaces past the limit are cut off, and a CHAR is padded to it.
fn fit(call: &Call) -> Result<Typed> {
    let (declared, name) = (call.constant_text(1)?, call.constant_text(2)?.to_owned());
    let (value, stored) = (call.args[0].clone(), call.type_of(0).clone());
    // Another engine would misread a column whose fields are not those that it declares.
    let lengths = Lengths::parse(declared).filter(|it| it.describes(&stored)).ok_or_else(|| {
        Error::unsupported(format!("writing other fields to `{name}`, which is {declared},"))
    })?;
    let (title, is_nested) = (format!("{name} as {declared}"), stored.is_nested());
    let fitted = call.step(&title, [value]).kernel(stored, move |args| {
        // A slice still has the items of the rows around it.
        let rows = || UInt64Array::from_iter_values(0..args[0].len() as u64);
        let values = if is_nested { take(&args[0], &rows(), None)? } else { args[0].clone() };
        let values = lengths.apply::<Error>(&values, &|texts, length| {
            texts.iter().map(|text| text.map(|it| fitted(it, length, &name)).transpose()).collect()
        })?;
        refuse_repeated_keys(&values, &name)?;
        Ok(values)
    })?;
    Ok(if is_nested { fitted } else { fitted.declared_as(parse_type(declared)?) })
}

/// Padding or cutting makes one key of two that differ only in their last spaces.
fn refuse_repeated_keys(values: &ArrayRef, column: &str) -> Result<()> {
    let inside = |part: &ArrayRef| refuse_repeated_keys(part, column);
    match values.data_type() {
        DataType::List(_) => inside(values.as_list::<i32>().values()),
        DataType::Struct(_) => values.as_struct().columns().iter().try_for_each(inside),
        DataType::Map(..) => {
            let map = values.as_map();
            let Some(keys) = map.keys().as_string_opt::<i32>() else { return inside(map.values()) };
            for ends in map.value_offsets().windows(2) {
                let mut seen: HashSet<&str> = HashSet::default();
                let mut own = (ends[0]..ends[1]).map(|n| keys.value(n as usize));
                if let Some(key) = own.find(|key| !seen.insert(*key)) {
                    let key = quote_string(key);
                    let message = format!(
                        "cannot write the column `{column}`: two keys of a map become {key}. Keep one"
                    );
                    return Err(Error::of(class::DUPLICATED_MAP_KEY, message));
                }
            }
            inside(map.values())
        }
        _ => Ok(()),
    }
}

fn fitted<'a>(text: &'a str, length: Length, column: &str) -> Result<Cow<'a, str>> {
    let Length { most, is_padded } = length;
    let (kept, rest) = text.split_at(text.char_indices().nth(most).map_or(text.len(), |it| it.0));
    if !rest.trim_start_matches(' ').is_empty() {
        let (text, kind) = (quote_string(text), if is_padded { "CHAR" } else { "VARCHAR" });
        let message = format!(
            "cannot write the column `{column}`: {text} is too long for {kind}({most}). Shorten it"
        );
        return Err(Error::of(class::EXCEED_LIMIT_LENGTH, message));
    }
    Ok(if is_padded { pad(kept, most) } else { kept.into() })
}
