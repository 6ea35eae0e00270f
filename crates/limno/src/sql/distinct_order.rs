//! After SELECT DISTINCT, DataFusion sorts by a computed column only under its name. Spark also
//! takes its expression.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, OrderBy, OrderByKind, Query, SelectItem, SetExpr, VisitMut, VisitorMut,
};

use super::inspect::has_part;

/// Names in `query` are already in lower case.
pub(super) fn name_sort_keys(query: &mut Query) {
    let ControlFlow::Continue(()) = query.visit(&mut SortKeys);
}

struct SortKeys;

impl VisitorMut for SortKeys {
    type Break = Infallible;

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        if let (SetExpr::Select(select), Some(OrderBy { kind, .. })) =
            (&*query.body, &mut query.order_by)
            && let (Some(_), OrderByKind::Expressions(keys)) = (&select.distinct, kind)
        {
            let named = Vec::from_iter(select.projection.iter().filter_map(|item| match item {
                SelectItem::ExprWithAlias { expr, alias } => Some((expr, alias)),
                _ => None,
            }));
            // In ORDER BY, such a name means the result's column, and so the key is another value.
            let is_alias = |part: &Expr| matches!(part, Expr::Identifier(name) if named.iter().any(|own| own.1.value == name.value));
            for key in keys.iter_mut().filter(|key| !has_part(&key.expr, is_alias)) {
                if let Some((_, alias)) = named.iter().find(|own| *own.0 == key.expr)
                    && !matches!(key.expr, Expr::Value(_))
                {
                    key.expr = Expr::Identifier((*alias).clone());
                }
            }
        }
        ControlFlow::Continue(())
    }
}
