//! Works out the arguments of the functions that stand in a FROM clause.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use limno_exec::changes::table_changes;
use limno_exec::files::{self, Format, ReadOptions};
use limno_exec::relation::Relation;
use limno_exec::relations;
use limno_exec::table::Table;
use limno_exec::tables::AsOf;
use limno_plan::build::cast;
use limno_plan::{COPIED_FILES, Call, DECLARED_FILES, Expr, ExprKind, Ident};
use limno_sql::table_argument;
use limno_types::{Error, Result, SparkType};

use super::{Context, Surroundings};
use crate::expressions::unknown_table_function;

/// `partitions(t)`, stopping at the highest partition that passes the filter.
pub const LATEST_PARTITION: &str = "latest partition";
/// Like it, for the partitions that a catalog lists.
pub const LISTED_PARTITIONS: &str = "listed partitions";

impl Context {
    pub(super) async fn table_function(
        &self,
        call: &Call,
        surroundings: &Surroundings,
    ) -> Result<Relation> {
        let (name, mut args, mut options) = (&call.name, Vec::new(), Vec::new());
        for argument in call.args.iter().cloned() {
            match argument.kind {
                ExprKind::NamedArgument(option, value) => options.push((option, *value)),
                _ => args.push(argument),
            }
        }
        if name == "read_files" {
            return self.read_files(args, options, surroundings).await;
        }
        if let Some(files) = surroundings.copied.as_ref().filter(|_| name == COPIED_FILES) {
            return Ok(files.clone());
        }
        if name == DECLARED_FILES {
            return self.declared_files(&args, &options, surroundings).await;
        }
        if name == "diff" {
            return self.diff(&args, &options, surroundings).await;
        }
        if let Some((option, _)) = options.first() {
            return Err(
                Error::unsupported(format!("the argument `{option}` of {name}")).at(option.span)
            );
        }
        let open: fn(Arc<Table>, &str) -> Result<Relation> = match name.as_str() {
            "range" => return self.range(args, surroundings).await,
            "table_changes" | "table_changes_by_path" => {
                return self.table_changes(args, surroundings).await;
            }
            "files" => relations::files,
            "history" => relations::history,
            "partitions" => |table, zone| relations::partitions(table, zone, false),
            LATEST_PARTITION => |table, zone| relations::partitions(table, zone, true),
            LISTED_PARTITIONS => |table, _| relations::listed_partitions(table),
            _ => return Err(unknown_table_function(name)),
        };
        let table = args.first().filter(|_| args.len() == 1).and_then(table_argument);
        let table = table.ok_or_else(|| {
            Error::statement(format!("{name} takes one table, as in {name}(delta.`path`)"))
        })?;
        open(self.require_table_in(&table, surroundings, name).await?, &self.settings.time_zone)
    }

    async fn read_files(
        &self,
        args: Vec<Expr>,
        named: Vec<(Ident, Expr)>,
        surroundings: &Surroundings,
    ) -> Result<Relation> {
        let text = async |expr: &Expr| {
            let value =
                self.constant_in(cast(expr.clone(), SparkType::String), surroundings).await?;
            let text = value.try_as_str().flatten().map(str::to_owned);
            text.ok_or_else(|| Error::statement("an argument of read_files is NULL").at(expr.span))
        };
        let [path] = &args[..] else {
            return Err(Error::statement(
                "read_files takes a path and then options, as in read_files('day.csv', sep => ';')",
            ));
        };
        let (path, mut options, mut given) = (text(path).await?, None, Vec::new());
        surroundings.check_path(&path)?;
        for (name, value) in &named {
            let value = text(value).await?;
            match name.value.eq_ignore_ascii_case("format") {
                true => {
                    let named = ReadOptions::named(&value, &self.settings);
                    options = Some(named.map_err(|error| error.at(name.span))?)
                }
                false => given.push((name, value)),
            }
        }
        let pattern = given.iter().find(|(name, _)| name.lower() == "pathglobfilter");
        let spelled = Format::of_file(&path).or_else(|| Format::of_file(&pattern?.1));
        let mut options = match (options, spelled) {
            (Some(options), _) => options,
            (None, Some(format)) => ReadOptions::new(format, &self.settings),
            (None, None) => {
                let format = files::format_within(&self.tables.storage, &path).await?;
                ReadOptions::new(format, &self.settings)
            }
        };
        for (name, value) in given {
            options.set(&name.value, &value).map_err(|error| error.at(name.span))?;
        }
        self.tables.files(&path, &options, surroundings.destination.as_deref()).await
    }

    async fn range(&self, args: Vec<Expr>, surroundings: &Surroundings) -> Result<Relation> {
        let mut bounds = Vec::new();
        for arg in args {
            bounds.push(self.constant_in(cast(arg, SparkType::BigInt), surroundings).await?);
        }
        relations::range(&self.state, bounds)
    }

    async fn table_changes(
        &self,
        args: Vec<Expr>,
        surroundings: &Surroundings,
    ) -> Result<Relation> {
        let name = args.first().filter(|_| (2..=3).contains(&args.len()));
        let name = name.and_then(table_argument).ok_or_else(|| {
            Error::statement(
                "table_changes takes a table, a first version or time, and perhaps a last, \
                 as in table_changes('events', 3, 5)",
            )
        })?;
        let mut bounds = Vec::new();
        for bound in &args[1..] {
            bounds.push(self.version_or_time(bound, surroundings).await?);
        }
        let table = self.require_table_in(&name, surroundings, "table_changes").await?;
        table_changes(self, &table, bounds[0], bounds.get(1).copied()).await
    }

    pub(super) async fn version_or_time(
        &self,
        bound: &Expr,
        surroundings: &Surroundings,
    ) -> Result<AsOf> {
        let value = self.constant_in(bound.clone(), surroundings).await?;
        match value.cast_to(&DataType::UInt64) {
            _ if !value.data_type().is_numeric() => {
                self.micros(bound, surroundings).await.map(AsOf::Micros)
            }
            Ok(ScalarValue::UInt64(Some(version))) if value.data_type().is_integer() => {
                Ok(AsOf::Version(version))
            }
            _ => Err(Error::statement("a version is a whole number, from 0").at(bound.span)),
        }
    }
}
