//! Puts every name in a query into lower case. DataFusion would fold only unquoted ASCII.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, ObjectName, ObjectNamePart, OneOrManyWithParens, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, TableAlias, TableFactor, VisitMut, VisitorMut,
    WildcardAdditionalOptions,
};

pub(super) fn fold_case(query: &mut Query) {
    let ControlFlow::Continue(()) = query.visit(&mut Folder);
}

struct Folder;

impl VisitorMut for Folder {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        let tables = query.with.iter_mut().flat_map(|with| &mut with.cte_tables);
        tables.for_each(|table| fold_alias(&mut table.alias));
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        for item in &mut select.projection {
            match item {
                SelectItem::ExprWithAlias { alias, .. } => fold(alias),
                SelectItem::ExprWithAliases { aliases, .. } => aliases.iter_mut().for_each(fold),
                SelectItem::Wildcard(options) => fold_except(options),
                SelectItem::QualifiedWildcard(table, options) => {
                    if let SelectItemQualifiedWildcardKind::ObjectName(name) = table {
                        fold_parts(name);
                    }
                    fold_except(options);
                }
                SelectItem::UnnamedExpr(_) => {}
            }
        }

        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Infallible> {
        if let TableFactor::Table { name, .. } = factor {
            fold_parts(name);
        }
        if let TableFactor::Table { alias, .. }
        | TableFactor::Derived { alias, .. }
        | TableFactor::NestedJoin { alias, .. }
        | TableFactor::Function { alias, .. } = factor
        {
            alias.iter_mut().for_each(fold_alias);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        match expr {
            Expr::Identifier(name) => fold(name),
            Expr::CompoundIdentifier(parts) => parts.iter_mut().for_each(fold),
            Expr::Lambda(lambda) => match &mut lambda.params {
                OneOrManyWithParens::One(param) => fold(&mut param.name),
                OneOrManyWithParens::Many(params) => {
                    params.iter_mut().for_each(|p| fold(&mut p.name))
                }
            },
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

fn fold(name: &mut Ident) {
    name.value = name.value.to_lowercase();
    // Quoted, a name that starts with `@` is not taken for a variable.
    name.quote_style = name.value.starts_with('@').then_some('`');
}

fn fold_parts(name: &mut ObjectName) {
    for part in &mut name.0 {
        if let ObjectNamePart::Identifier(part) = part {
            fold(part);
        }
    }
}

fn fold_alias(alias: &mut TableAlias) {
    fold(&mut alias.name);
    alias.columns.iter_mut().for_each(|column| fold(&mut column.name));
}

fn fold_except(options: &mut WildcardAdditionalOptions) {
    if let Some(except) = &mut options.opt_except {
        fold(&mut except.first_element);
        except.additional_elements.iter_mut().for_each(fold);
    }
}
