//! `diff(t, from, to, keys => 'id')`: says of each row that differs what became of it.

use std::sync::Arc;

use limno_delta::{CHANGE_COLUMNS, column_paths};
use limno_exec::changes::{Diff, diff, refuse_columns};
use limno_exec::relation::{Relation, declared_type};
use limno_exec::table::Table;
use limno_exec::tables::AsOf;
use limno_plan::build::{boolean, call, cast, named, null, number, select, string};
use limno_plan::{
    Call, Expr, Frame, FrameBound, FrameUnits, Ident, Over, Query, SortKey, WindowSpec,
};
use limno_sql::table_argument;
use limno_types::{Error, Result, SparkType, class};

use super::{Context, Surroundings};

const CHANGE_TYPE: &str = CHANGE_COLUMNS[0];
const CHANGED_COLUMNS: &str = "_changed_columns";
const USAGE: &str = "diff takes a table, a version or a time, perhaps a later one, and perhaps keys, \
                     as in diff(orders, 5, 9, keys => 'id')";

impl Context {
    pub(super) async fn diff(
        &self,
        args: &[Expr],
        options: &[(Ident, Expr)],
        surroundings: &Surroundings,
    ) -> Result<Relation> {
        let name = args.first().filter(|_| (2..=3).contains(&args.len())).and_then(table_argument);
        let name = name.ok_or_else(|| Error::statement(USAGE))?;
        let newest = self.require_table_in(&name, surroundings, "diff").await?;
        let earlier = self.version_in_diff(&newest, &args[1], surroundings).await?;
        let later = match args.get(2) {
            Some(bound) => self.version_in_diff(&newest, bound, surroundings).await?,
            None => newest,
        };
        if let (Some(from), Some(to)) = (earlier.format.version(), later.format.version())
            && from > to
        {
            let message =
                format!("version {from} comes after version {to}. Give the earlier first");
            return Err(Error::statement(message));
        }
        let keys = match options {
            [] => None,
            [(name, list)] if name.lower() == "keys" => {
                Some(self.key_positions(&later, list, surroundings).await?)
            }
            [.., (name, _)] => return Err(Error::statement(USAGE).at(name.span)),
        };
        let added = &[CHANGE_TYPE, CHANGED_COLUMNS][..1 + usize::from(keys.is_some())];
        refuse_columns(&later, "diff", added)?;

        let Diff { rows, has_both_kinds } = diff(self, &earlier, &later).await?;
        let columns = &later.schema().columns;
        let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
        let values = labelled(&rows, &names, keys.as_deref(), has_both_kinds);
        let bound = Surroundings { bound: vec![rows], ..Surroundings::default() };
        let mut result = self.plan_in(&select(values, Query::Bound(0)), &bound).await?;
        result.names = names.iter().chain(added).map(|name| (*name).to_owned()).collect();
        result.types.splice(..columns.len(), columns.iter().map(declared_type));
        Ok(result)
    }

    /// A time stands for the last version by then.
    async fn version_in_diff(
        &self,
        newest: &Arc<Table>,
        bound: &Expr,
        surroundings: &Surroundings,
    ) -> Result<Arc<Table>> {
        let snapshot = newest.delta("diff")?;
        let version = match self.version_or_time(bound, surroundings).await? {
            AsOf::Version(version) => version,
            AsOf::Micros(micros) => match snapshot.versions_around(micros).await? {
                (None, Some(last)) => last,
                _ => snapshot.version_at(micros).await?,
            },
        };
        self.tables.version_of(newest, version).await
    }

    async fn key_positions(
        &self,
        table: &Table,
        list: &Expr,
        surroundings: &Surroundings,
    ) -> Result<Vec<usize>> {
        let text = self.constant_in(list.clone(), surroundings).await?;
        let paths = text.try_as_str().flatten().map(column_paths).filter(|all| !all.is_empty());
        let paths = paths.ok_or_else(|| {
            Error::statement("the keys are a string of names, as in keys => 'region, id'")
                .at(list.span)
        })?;
        let position = |path: Vec<String>| {
            let name = path.join(".");
            table.column(&name.to_lowercase()).ok_or_else(|| {
                let message = format!("{} has no column `{name}`. See DESCRIBE", table.name);
                Error::of(class::UNRESOLVED_COLUMN, message).at(list.span)
            })
        };
        paths.into_iter().map(position).collect()
    }
}

/// The table's columns, the kind of change, and with keys the names of the columns that changed.
fn labelled(rows: &Relation, names: &[&str], keys: Option<&[usize]>, may_pair: bool) -> Vec<Expr> {
    let mut values = Vec::from_iter(rows.names.iter().map(|name| named([Ident::new(name)])));
    let came = call(">", [values.pop().unwrap_or_else(null), number(0)]);
    let choose = |condition: &Expr, yes, no| call("if", [condition.clone(), yes, no]);
    let single = choose(&came, string("insert"), string("delete"));
    let no_names = cast(null(), SparkType::Array(SparkType::String.into()));
    let Some(keys) = keys.filter(|_| may_pair) else {
        return values.into_iter().chain([single]).chain(keys.map(|_| no_names)).collect();
    };
    let whole_key = Frame {
        units: FrameUnits::Rows,
        start: FrameBound::Preceding(None),
        end: FrameBound::Following(None),
    };
    let window = WindowSpec {
        partitioning: keys.iter().map(|&key| values[key].clone()).collect(),
        order: vec![SortKey { value: came.clone(), is_ascending: true, has_nulls_first: true }],
        frame: Some(whole_key.into()),
    };
    let over_key = |name: &str, value: &Expr| {
        let (name, over) = (name.to_owned(), Some(Box::new(Over::Spec(window.clone()))));
        Expr::from(Call { name, args: vec![value.clone()], over, ..Call::default() })
    };
    let differs = |value: &Expr| {
        call("differs from", [over_key("first_value", value), over_key("last_value", value)])
    };
    // With more rows of one key, nothing says which became which.
    let is_pair =
        call("and", [call("=", [over_key("count", &boolean(true)), number(2)]), differs(&came)]);
    let paired = choose(&came, string("update_postimage"), string("update_preimage"));
    let changed = values
        .iter()
        .zip(names)
        .map(|(value, name)| choose(&differs(value), string(*name), null()));
    let changed = call("array_compact", [call("array", changed)]);
    let added = [choose(&is_pair, paired, single), choose(&is_pair, changed, no_names)];
    values.into_iter().chain(added).collect()
}
