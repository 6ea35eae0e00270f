//! Makes pieces of syntax tree, whose structs have many fields that Spark's SQL never fills.

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, Function, FunctionArg, FunctionArgumentList,
    FunctionArguments, GroupByExpr, Ident, Join, JoinConstraint, JoinOperator, ObjectName, Query,
    Select, SelectFlavor, SelectItem, SetExpr, TableAlias, TableAliasColumnDef, TableFactor,
    TableFunctionArgs, TableVersion, TableWithJoins, Value,
};

use super::TableName;
use super::dialect::{TIMESTAMP_AS_OF, VERSION_AS_OF};
use super::resolve::BOUND;

pub(crate) fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

pub(crate) fn and(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(|all, next| binary(all, BinaryOperator::And, next))
}

pub(crate) fn string(text: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

pub(crate) fn number(value: impl ToString) -> Expr {
    Expr::value(Value::Number(value.to_string(), false))
}

pub(crate) fn cast(expr: Expr, data_type: DataType) -> Expr {
    Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, array: false, format: None }
}

pub(crate) fn call(name: &str, args: impl IntoIterator<Item = Expr>) -> Expr {
    let args = args.into_iter().map(|arg| FunctionArg::Unnamed(arg.into())).collect();
    Expr::Function(Function {
        name: Ident::new(name).into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: vec![],
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: vec![],
    })
}

/// A column of the relation that has this alias.
pub(crate) fn column(table: &Ident, name: &str) -> Expr {
    Expr::CompoundIdentifier(vec![Ident::new(&table.value), Ident::with_quote('`', name)])
}

/// The relation at some position of [`super::Scope::bound`], under an alias.
pub(crate) fn bound(position: usize, name: &Ident) -> TableFactor {
    let mut relation = factor(Ident::new(format!("{BOUND}{position}")).into(), None, None);
    if let TableFactor::Table { alias: own, .. } = &mut relation {
        *own = Some(alias(Ident::new(&name.value), []));
    }
    relation
}

/// `SELECT values FROM first JOIN second ON condition WHERE filter`. The columns are numbered.
pub(crate) fn select_from(
    values: impl IntoIterator<Item = Expr>,
    first: TableFactor,
    joined: Option<(TableFactor, Expr)>,
    filter: Option<Expr>,
) -> Query {
    let mut query = select_all(first, filter);
    if let SetExpr::Select(select) = &mut *query.body {
        let named =
            |(n, expr)| SelectItem::ExprWithAlias { expr, alias: Ident::new(format!("value {n}")) };
        select.projection = values.into_iter().enumerate().map(named).collect();
        let joins = joined.map(|(relation, condition)| {
            let join_operator = JoinOperator::Inner(JoinConstraint::On(condition));
            Join { relation, global: false, join_operator }
        });
        select.from.iter_mut().for_each(|from| from.joins.extend(joins.clone()));
    }
    query
}

pub(super) fn alias(name: Ident, columns: impl IntoIterator<Item = Ident>) -> TableAlias {
    let columns = columns.into_iter().map(|name| TableAliasColumnDef { name, data_type: None });
    TableAlias { explicit: true, name, columns: columns.collect(), at: None }
}

pub(super) fn derived(query: Query, alias: TableAlias) -> TableFactor {
    TableFactor::Derived {
        lateral: false,
        subquery: Box::new(query),
        alias: Some(alias),
        sample: None,
    }
}

pub(crate) fn table(table: TableName) -> TableFactor {
    factor(table.name, table.version, None)
}

/// `function(table)`
pub(crate) fn table_function(function: &str, table: TableName) -> TableFactor {
    let name = Expr::CompoundIdentifier(table.parts().into_iter().cloned().collect());
    let as_of = |clause: &str, at| binary(name.clone(), BinaryOperator::Custom(clause.into()), at);
    let argument = match table.version {
        Some(TableVersion::VersionAsOf(version)) => as_of(VERSION_AS_OF, version),
        Some(TableVersion::TimestampAsOf(time)) => as_of(TIMESTAMP_AS_OF, time),
        Some(other) => as_of(&other.to_string(), number(0)),
        None => name,
    };
    let args =
        TableFunctionArgs { args: vec![FunctionArg::Unnamed(argument.into())], settings: None };
    factor(Ident::new(function).into(), None, Some(args))
}

pub(super) fn factor(
    name: ObjectName,
    version: Option<TableVersion>,
    args: Option<TableFunctionArgs>,
) -> TableFactor {
    TableFactor::Table {
        name,
        alias: None,
        args,
        with_hints: vec![],
        version,
        with_ordinality: false,
        partitions: vec![],
        json_path: None,
        sample: None,
        index_hints: vec![],
    }
}

/// `SELECT value`
pub(crate) fn select_value(value: Expr) -> Query {
    select(SelectItem::UnnamedExpr(value), None, None)
}

/// `SELECT * FROM relation WHERE filter`
pub(crate) fn select_all(relation: TableFactor, filter: Option<Expr>) -> Query {
    select(SelectItem::Wildcard(Default::default()), Some(relation), filter)
}

pub(super) fn select(item: SelectItem, from: Option<TableFactor>, filter: Option<Expr>) -> Query {
    query(SetExpr::Select(Box::new(Select {
        select_token: AttachedToken::empty(),
        optimizer_hints: vec![],
        distinct: None,
        select_modifiers: None,
        top: None,
        top_before_distinct: false,
        projection: vec![item],
        exclude: None,
        into: None,
        from: from.into_iter().map(|relation| TableWithJoins { relation, joins: vec![] }).collect(),
        lateral_views: vec![],
        prewhere: None,
        selection: filter,
        connect_by: vec![],
        group_by: GroupByExpr::Expressions(vec![], vec![]),
        cluster_by: vec![],
        distribute_by: vec![],
        sort_by: vec![],
        having: None,
        named_window: vec![],
        qualify: None,
        window_before_qualify: false,
        value_table_mode: None,
        flavor: SelectFlavor::Standard,
    })))
}

pub(super) fn query(body: SetExpr) -> Query {
    Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: vec![],
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: vec![],
    }
}

/// Joins operands in their order, into the shallowest tree.
pub(crate) fn balanced<T>(mut operands: Vec<T>, join: &impl Fn(T, T) -> T) -> Option<T> {
    if operands.len() < 2 {
        return operands.pop();
    }
    let later = operands.split_off(operands.len() / 2);
    Some(join(balanced(operands, join)?, balanced(later, join)?))
}
