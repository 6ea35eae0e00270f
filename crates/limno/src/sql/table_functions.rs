//! Works out the arguments of the functions that stand in a FROM clause.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast::{DataType, Expr, Ident, Spanned};

use super::build::{call, cast};
use super::{LATEST_PARTITION, LISTED_PARTITIONS, Relation, Scope, TableName};
use crate::catalog::{AsOf, Table};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::{self, Format, ReadOptions};
use crate::relations;

impl Context {
    pub(super) async fn table_function(
        &self,
        function: &Ident,
        args: Vec<Expr>,
        options: Vec<(Ident, Expr)>,
        scope: &Scope,
    ) -> Result<Relation> {
        let name = function.value.to_lowercase();
        if name == "read_files" {
            return self.read_files(args, options, scope).await;
        }
        if let Some((option, _)) = options.first() {
            return Err(
                Error::unsupported(format!("the argument `{option}` of {name}")).at(option.span)
            );
        }
        let open: fn(Arc<Table>, &str) -> Result<Relation> = match name.as_str() {
            "range" => return self.range(args).await,
            "table_changes" | "table_changes_by_path" => {
                return self.table_changes(args, scope).await;
            }
            "files" => relations::files,
            "history" => relations::history,
            "partitions" => |table, zone| relations::partitions(table, zone, false),
            LATEST_PARTITION => |table, zone| relations::partitions(table, zone, true),
            LISTED_PARTITIONS => |table, _| relations::listed_partitions(table),
            _ => {
                return Err(Error::statement(format!(
                    "the table function `{name}` is unknown. \
                     There are files, history, partitions, range, read_files and table_changes"
                )));
            }
        };
        let table = args.first().filter(|_| args.len() == 1).and_then(TableName::from_argument);
        let table = table.ok_or_else(|| {
            Error::statement(format!("{name} takes one table, as in {name}(delta.`path`)"))
        })?;
        open(self.require_table_in(&table, scope, &name).await?, &self.settings.time_zone)
    }

    async fn read_files(
        &self,
        args: Vec<Expr>,
        named: Vec<(Ident, Expr)>,
        scope: &Scope,
    ) -> Result<Relation> {
        let text = async |expr: &Expr| {
            let value = self.constant(call("string", [expr.clone()])).await?;
            let text = value.try_as_str().flatten().map(str::to_owned);
            text.ok_or_else(|| {
                Error::statement("an argument of read_files is NULL").at(expr.span())
            })
        };
        let [path] = &args[..] else {
            return Err(Error::statement(
                "read_files takes a path and then options, as in read_files('day.csv', sep => ';')",
            ));
        };
        let (path, mut format, mut given) = (text(path).await?, None, Vec::new());
        scope.check_path(&path)?;
        for (name, value) in &named {
            let value = text(value).await?;
            match name.value.eq_ignore_ascii_case("format") {
                true => {
                    format = Some(Format::named(&value).ok_or_else(|| {
                        Error::unsupported(format!("the {value} format")).at(name.span)
                    })?)
                }
                false => given.push((name, value)),
            }
        }
        let format = match format.or(Format::of_file(&path)) {
            Some(format) => format,
            None => files::format_within(&self.tables.storage, &path).await?,
        };
        let mut options = ReadOptions::new(format, &self.settings);
        for (name, value) in given {
            options.set(&name.value, &value).map_err(|error| error.at(name.span))?;
        }
        self.tables.files(&path, &options, scope.destination.as_deref()).await
    }

    async fn range(&self, args: Vec<Expr>) -> Result<Relation> {
        let mut bounds = Vec::new();
        for arg in args {
            bounds.push(self.constant(cast(arg, DataType::BigInt(None))).await?);
        }
        relations::range(&self.state, bounds)
    }

    async fn table_changes(&self, args: Vec<Expr>, scope: &Scope) -> Result<Relation> {
        let name = args.first().filter(|_| (2..=3).contains(&args.len()));
        let name = name.and_then(TableName::from_argument).ok_or_else(|| {
            Error::statement(
                "table_changes takes a table, a first version or time, and perhaps a last, \
                 as in table_changes('events', 3, 5)",
            )
        })?;
        let mut bounds = Vec::new();
        for bound in &args[1..] {
            let value = self.constant(bound.clone()).await?;
            bounds.push(match value.cast_to(&arrow::datatypes::DataType::UInt64) {
                _ if !value.data_type().is_numeric() => AsOf::Micros(self.micros(bound).await?),
                Ok(ScalarValue::UInt64(Some(version))) if value.data_type().is_integer() => {
                    AsOf::Version(version)
                }
                _ => return Err(Error::statement("a version is a whole number, from 0")),
            });
        }
        let table = self.require_table_in(&name, scope, "table_changes").await?;
        relations::table_changes(self, &table, bounds[0], bounds.get(1).copied()).await
    }
}
