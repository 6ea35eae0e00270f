//! What follows the name in `CREATE TEMPORARY VIEW v [(a INT)] USING format [OPTIONS (…)]`.

use limno_plan::build::{boolean, cast, filtered, null, select, string, table, table_function};
use limno_plan::{
    DECLARED_FILES, Expr, ExprKind, HiveFormat, Ident, ObjectName, Properties, Query, TableName,
};
use limno_types::{Error, Result, SparkType, quote_always};

use crate::parser::Parser;

pub(super) struct Declared {
    name: Ident,
    values: SparkType,
    type_text: String,
}

impl Parser<'_, '_> {
    pub(super) fn declared_columns(&mut self) -> Result<Vec<Declared>> {
        self.parenthesized(|parser| {
            let name = parser.identifier()?;
            let (values, type_text) = parser.with_text(Self::data_type)?;
            // Files are not trusted to have no NULLs.
            parser.words("NOT NULL");
            parser.after("COMMENT", Self::string)?;
            Ok(Declared { name, values, type_text })
        })
    }

    /// `format OPTIONS (path '…', …)`
    pub(super) fn data_source(&mut self, declared: Option<Vec<Declared>>) -> Result<Query> {
        let format = self.identifier()?;
        if declared.is_none() && !self.ahead("OPTIONS") {
            return self.expected("OPTIONS");
        }
        let options = self.after("OPTIONS", Self::properties)?.unwrap_or_default();
        let (paths, mut options): (Vec<_>, Vec<_>) =
            options.into_iter().partition(|(key, _)| key.eq_ignore_ascii_case("path"));
        let path = paths.into_iter().next_back().map(|(_, path)| path);
        if let Some(columns) = declared {
            return declared_files(format, path, columns, options);
        }
        let path = path.unwrap_or_default();
        if options.is_empty() && !is_only_read(&format) {
            return Ok(table(TableName::newest(ObjectName::of_path(format, &path))));
        }
        if format.value.eq_ignore_ascii_case("delta") {
            return Err(
                Error::unsupported(format!("the option `{}`", options[0].0)).at(format.span)
            );
        }
        options.push(("format".to_owned(), format.value));
        Ok(table_function("read_files", arguments([path], options), format.span))
    }
}

/// Whether only `read_files` has the format, and no table.
fn is_only_read(format: &Ident) -> bool {
    ["text", "binaryfile", "excel", "xlsx"].contains(&format.lower().as_str())
}

/// With no path there are no files, and so no rows.
fn declared_files(
    format: Ident,
    path: Option<String>,
    columns: Vec<Declared>,
    mut options: Properties,
) -> Result<Query> {
    if !is_only_read(&format) && HiveFormat::provided_by(&format.value).is_none() {
        let what = format!("a list of columns for a view USING {}", format.value);
        return Err(Error::unsupported(what).at(format.span));
    }
    let Some(path) = path else {
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let nulls = columns.into_iter().map(|column| cast(null(), column.values));
        let none = select(nulls, filtered(Query::OneRow, Some(boolean(false))));
        return Ok(Query::Alias { input: none.into(), name: None, columns: names });
    };
    let each = columns
        .iter()
        .map(|column| format!("{} {}", quote_always(&column.name.value), column.type_text));
    let schema = Vec::from_iter(each).join(", ");
    if is_only_read(&format) {
        options.extend([("format".to_owned(), format.value), ("schema".to_owned(), schema)]);
        return Ok(table_function("read_files", arguments([path], options), format.span));
    }
    let texts = [format.value, path, schema];
    Ok(table_function(DECLARED_FILES, arguments(texts, options), format.span))
}

fn arguments(texts: impl IntoIterator<Item = String>, options: Properties) -> Vec<Expr> {
    let named = options
        .into_iter()
        .map(|(key, value)| ExprKind::NamedArgument(Ident::new(key), string(value).into()).into());
    texts.into_iter().map(string).chain(named).collect()
}
