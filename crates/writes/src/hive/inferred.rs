//! The columns of a table USING csv or json that declares none, found as Spark finds them.

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use limno_catalog::{FullName, StoredHive, StoredTable};
use limno_delta::{Field, FieldType};
use limno_exec::files::{Format, ReadOptions};
use limno_exec::relation::Relation;
use limno_exec::scan::table_rows;
use limno_hive::first_data_file;
use limno_plan::build::{bound, call, select};
use limno_plan::{HiveFormat, Ident, Layout, ObjectName, TableName};
use limno_resolver::{Context, Surroundings};
use limno_sql::parse_expr;
use limno_storage::Location;
use limno_types::{Error, Result, class};

use crate::definition::columns::storable;

/// The options that say where a line's fields are.
const SPLITTING: [&str; 5] = ["header", "sep", "delimiter", "quote", "escape"];

/// Each type with its family, and a test of the text `$`. A value has the first type whose test it
/// passes, and a column has the last of its values' types, if they are of one family.
const TYPES: [(&str, u8, &str); 7] = [
    ("integer", 0, "$ RLIKE '^[+-]?[0-9]+$' AND try_cast($ AS INT) IS NOT NULL"),
    ("long", 0, "$ RLIKE '^[+-]?[0-9]+$' AND try_cast($ AS BIGINT) IS NOT NULL"),
    ("decimal(38,0)", 0, "$ RLIKE '^[+-]?[0-9]{1,38}$'"),
    (
        "double",
        0,
        "$ RLIKE '^( *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *|NaN|-?Inf)$'",
    ),
    ("date", 1, "$ RLIKE '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' AND try_cast($ AS DATE) IS NOT NULL"),
    ("timestamp", 1, "$ RLIKE '^[0-9-]{10}[ T][0-9]' AND try_cast($ AS TIMESTAMP) IS NOT NULL"),
    ("boolean", 2, "lower($) IN ('true', 'false')"),
];

/// Takes the option `inferSchema` out of a new table's, since it says nothing of the files.
pub(super) fn take_inference(layout: &mut Layout) -> Result<bool> {
    let taken = layout.options.extract_if(.., |key, _| key.eq_ignore_ascii_case("inferSchema"));
    let value = taken.last().map_or_else(|| "false".to_owned(), |(_, value)| value.to_lowercase());
    value.parse().map_err(|_| {
        let message = format!("the option `inferSchema` must be true or false, not '{value}'");
        Error::of(class::INVALID_OPTIONS, message)
    })
}

/// The columns and the keys of the files at a path.
pub(super) async fn records_at(
    context: &Context,
    name: &FullName,
    path: &str,
    layout: &Layout,
    infers_types: bool,
) -> Result<(Vec<Field>, Vec<String>)> {
    let is_csv = layout.format == HiveFormat::Csv;
    let mut options =
        ReadOptions::new(if is_csv { Format::Csv } else { Format::Json }, &context.settings);
    if is_csv {
        let is_given = |name: &str| layout.options.keys().any(|key| key.eq_ignore_ascii_case(name));
        options.set("inferSchema", "false")?;
        (!is_given("header")).then(|| options.set("header", "false")).transpose()?;
        (!is_given("sep") && !is_given("delimiter"))
            .then(|| options.set("sep", ","))
            .transpose()?;
        for (key, value) in &layout.options {
            SPLITTING
                .contains(&key.to_lowercase().as_str())
                .then(|| options.set(key, value))
                .transpose()?;
        }
    }
    let (found, root) = (context.tables.files(path, &options, None).await?, Location::parse(path)?);
    let each = found.names.iter().zip(found.plan.schema().fields());
    let columns =
        each.map(|(name, field)| Ok(Field::new(name, storable(name, field.data_type())?)));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let first = first_data_file(&context.tables.storage, &root).await?;
    let below = first.and_then(|file| file.location.parent()).filter(|up| up.is_within(&root));
    let levels = below.map(|folder| folder.relative_to(&root)).unwrap_or_default();
    let width =
        columns.len().saturating_sub(levels.split('/').filter(|level| level.contains('=')).count());
    let files = StoredTable { location: root.to_string(), managed: false };
    let mut table = StoredHive {
        partitioning: found.names.iter().skip(width).cloned().collect(),
        ..StoredHive::new(files, columns, layout.clone())
    };
    if is_csv && infers_types {
        let types = types_of(context, unlisted_rows(context, name, table.clone())?, width).await?;
        for (field, name) in table.columns.iter_mut().zip(types) {
            field.field_type = FieldType::Named(name.to_owned());
        }
    }
    Ok((table.columns, table.partitioning))
}

/// The rows of a table that no catalog has, for a statement on the table `beside`.
pub(super) fn unlisted_rows(
    context: &Context,
    beside: &FullName,
    table: StoredHive,
) -> Result<Relation> {
    let name = FullName { name: format!("{} (files)", beside.name), ..beside.clone() };
    let (catalog, table) =
        (&context.names.catalogs.of(beside)?, StoredHive { is_unlisted: true, ..table });
    let table = context.tables.hive(catalog, name, table, None)?;
    table_rows(table.scan_name(), table)
}

/// The type of each of the first `width` columns, which are strings.
async fn types_of(context: &Context, rows: Relation, width: usize) -> Result<Vec<&'static str>> {
    let names = Vec::from_iter((0..rows.names.len()).map(|n| format!("c{n}")));
    let mut extremes = Vec::new();
    for name in names.iter().take(width) {
        let cases = TYPES.iter().enumerate().map(|(rank, (.., test))| {
            let test = test.replace("$ ", &format!("{name} ")).replace("($)", &format!("({name})"));
            format!("WHEN {test} THEN {rank}")
        });
        let (cases, other) = (Vec::from_iter(cases).join(" "), TYPES.len());
        let rank = parse_expr(&format!("CASE {cases} WHEN {name} IS NOT NULL THEN {other} END"))?;
        extremes.extend(["min", "max"].map(|end| call(end, [rank.clone()])));
    }
    let (alias, rows) = (Ident::new("files"), rows.project(rows.values(), names)?);
    let around =
        Surroundings::binding(&TableName::newest(ObjectName(vec![alias.clone()])), vec![rows]);
    let found = context
        .rows_of(context.plan_in(&select(extremes, bound(0, &alias)), &around).await?)
        .await?;
    let ranks = found.columns().iter().map(|end| {
        let rank = end.as_primitive_opt::<Int32Type>()?.iter().next()??;
        TYPES.get(usize::try_from(rank).ok()?)
    });
    let ranks = Vec::from_iter(ranks);
    let types = ranks.chunks(2).map(|ends| match ends {
        [Some((_, family, _)), Some((name, same, _))] if family == same => *name,
        _ => "string",
    });
    Ok(types.collect())
}
