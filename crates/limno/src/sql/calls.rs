//! Turns Spark's special forms, such as CASE and CAST, into calls of our functions.

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, CeilFloorKind, DateTimeField, Expr, Function,
    FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident, NullTreatment,
    Spanned, TrimWhereField, UnaryOperator, Value,
};

use super::build::{binary, call, number, string};
use crate::error::{Error, Result};
use crate::functions::{GENERATORS, is_scalar_function};

/// The parts of `expr` are already restated.
pub(super) fn restate(expr: Expr) -> Result<Expr> {
    let some = |parts: Vec<Option<Box<Expr>>>| parts.into_iter().flatten().map(|part| *part);
    Ok(match expr {
        Expr::Cast { kind, expr, data_type, format: None, array: false } => call(
            if kind == CastKind::TryCast { "try_cast as" } else { "cast as" },
            [*expr, string(data_type.to_string())],
        ),
        Expr::TypedString(typed) => {
            call("cast as", [Expr::Value(typed.value), string(typed.data_type.to_string())])
        }
        Expr::Case { operand, conditions, else_result, .. } => {
            let test = |value| match &operand {
                Some(operand) => binary((**operand).clone(), BinaryOperator::Eq, value),
                None => value,
            };
            let pairs =
                conditions.into_iter().flat_map(|branch| [test(branch.condition), branch.result]);
            call("case when", pairs.chain(else_result.map(|result| *result)))
        }
        Expr::Between { expr, negated, low, high } => {
            not(negated, call("is between", [*expr, *low, *high]))
        }
        Expr::InList { expr, list, negated } => {
            not(negated, call("is in", [*expr].into_iter().chain(list)))
        }
        Expr::IsDistinctFrom(left, right) => call("is distinct from", [*left, *right]),
        Expr::IsNotDistinctFrom(left, right) => call("<=>", [*left, *right]),
        Expr::Like { negated, any: false, expr, pattern, escape_char } => not(
            negated,
            call("like", [*expr, *pattern].into_iter().chain(escape_char.map(Expr::Value))),
        ),
        Expr::ILike { negated, any: false, expr, pattern, escape_char } => not(
            negated,
            call("ilike", [*expr, *pattern].into_iter().chain(escape_char.map(Expr::Value))),
        ),
        Expr::RLike { negated, expr, pattern, .. } => {
            not(negated, call("rlike", [*expr, *pattern]))
        }
        Expr::Substring { expr, substring_from, substring_for, .. } => {
            call("substring", some(vec![Some(expr), substring_from, substring_for]))
        }
        Expr::Position { expr, r#in } => call("position", [*expr, *r#in]),
        Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => call(
            "overlay",
            some(vec![Some(expr), Some(overlay_what), Some(overlay_from), overlay_for]),
        ),
        Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
            let name = match trim_where {
                Some(TrimWhereField::Leading) => "ltrim",
                Some(TrimWhereField::Trailing) => "rtrim",
                _ => "trim",
            };
            call(
                name,
                some(vec![trim_what, Some(expr)]).chain(trim_characters.into_iter().flatten()),
            )
        }
        Expr::Extract { field, expr, .. } => {
            call("extract", [string(field.to_string().trim_matches('\'')), *expr])
        }
        Expr::Ceil { expr, field } => rounding("ceil", *expr, field)?,
        Expr::Floor { expr, field } => rounding("floor", *expr, field)?,
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if !is_literal(&expr) => {
            call("negative", [*expr])
        }
        Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr } => call("~", [*expr]),
        Expr::UnaryOp { op: UnaryOperator::BangNot, expr } => not(true, *expr),
        Expr::Struct { values, fields } if fields.is_empty() => named_struct(values),
        Expr::Tuple(values) if !values.is_empty() => named_struct(values),
        Expr::CompoundFieldAccess { root, mut access_chain } => {
            // Names at the start may be those of a table and its column; later ones are fields.
            let is_name = |access: &&mut AccessExpr| {
                matches!((&*root, access), (Expr::Identifier(_), AccessExpr::Dot(_)))
            };
            for access in access_chain.iter_mut().skip_while(is_name) {
                if let AccessExpr::Dot(Expr::Identifier(field)) = access {
                    *access = AccessExpr::Dot(string(&field.value));
                }
            }
            Expr::CompoundFieldAccess { root, access_chain }
        }
        Expr::Lambda(mut lambda) => {
            type_literal(&mut lambda.body);
            Expr::Lambda(lambda)
        }
        Expr::Function(function) => restate_function(function)?,
        Expr::AtTimeZone { .. }
        | Expr::SimilarTo { .. }
        | Expr::Array(_)
        | Expr::Collate { .. }
        | Expr::Like { .. }
        | Expr::ILike { .. } => {
            return Err(Error::unsupported(format!("`{expr}`")).at(expr.span()));
        }
        other => other,
    })
}

fn not(negated: bool, expr: Expr) -> Expr {
    if negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(expr) } } else { expr }
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr, Expr::Interval(_))
        || matches!(expr, Expr::Value(literal) if matches!(literal.value, Value::Number(..)))
}

/// DataFusion takes every integer for a BIGINT. Our functions narrow their own arguments, so only a
/// literal elsewhere needs this for its type to be right while the query is planned.
pub(super) fn type_literal(expr: &mut Expr) {
    match expr {
        Expr::Nested(inner) => type_literal(inner),
        Expr::UnaryOp { expr: inner, .. } if !is_literal(inner) => {}
        _ if is_literal(expr) || matches!(expr, Expr::UnaryOp { .. }) => {
            *expr = call("a literal", [expr.clone()])
        }
        _ => {}
    }
}

fn rounding(name: &str, value: Expr, to: CeilFloorKind) -> Result<Expr> {
    match to {
        CeilFloorKind::Scale(places) => Ok(call(name, [value, Expr::Value(places)])),
        CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) => Ok(call(name, [value])),
        CeilFloorKind::DateTimeField(unit) => {
            Err(Error::unsupported(format!("{name} TO {unit}")).at(value.span()))
        }
    }
}

fn named_struct(values: Vec<Expr>) -> Expr {
    let fields = values.into_iter().zip(1..).flat_map(|(value, position)| match value {
        Expr::Named { expr, name } => [string(name.value), *expr],
        Expr::Identifier(ref name) => [string(&name.value), value],
        Expr::CompoundIdentifier(ref parts) if let Some(name) = parts.last() => {
            [string(&name.value), value]
        }
        _ => [string(format!("col{position}")), value],
    });
    call("named_struct", fields)
}

fn restate_function(mut function: Function) -> Result<Expr> {
    let (name, span) = (function.name.to_string().to_lowercase(), function.name.span());
    let mut has_clauses =
        function.filter.is_some() || function.over.is_some() || function.null_treatment.is_some();
    let mut args = Vec::new();
    if let FunctionArguments::List(list) = &mut function.args {
        has_clauses |= list.duplicate_treatment.is_some() || !list.clauses.is_empty();
        if let [FunctionArgumentClause::IgnoreOrRespectNulls(treatment)] = list.clauses[..] {
            (function.null_treatment, list.clauses) = (Some(treatment), Vec::new());
        }
        match (name.as_str(), &mut list.args[..]) {
            ("count", [FunctionArg::Unnamed(star @ FunctionArgExpr::Wildcard)]) => {
                *star = number(1).into()
            }
            ("first" | "last" | "any_value" | "first_value" | "last_value", [_, flag]) => {
                let ignores = flag.to_string().to_lowercase().parse::<bool>();
                let ignores = ignores.map_err(|_| {
                    Error::statement(format!("argument 2 of `{name}` must be true or false"))
                        .at(span)
                })?;
                function.null_treatment = ignores.then_some(NullTreatment::IgnoreNulls);
                list.args.pop();
            }
            _ => {}
        }
        for argument in &mut list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => args.push(expr),
                other => {
                    return Err(
                        Error::unsupported(format!("the argument `{other}` of `{name}`")).at(span)
                    );
                }
            }
        }
    }
    match (name.as_str(), &mut args[..]) {
        _ if GENERATORS.contains(&name.as_str()) => {
            return Err(Error::statement(format!(
                "`{name}` must be a whole item of a SELECT list, or follow LATERAL VIEW"
            ))
            .at(span));
        }
        (
            "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist" | "ntile" | "lag"
            | "lead" | "nth_value",
            _,
        ) if function.over.is_none() => {
            let message = format!("`{name}` is a window function. Add OVER (ORDER BY …)");
            return Err(Error::statement(message).at(span));
        }
        _ if has_clauses && is_scalar_function(&name) => {
            return Err(Error::statement(format!(
                "`{name}` is not an aggregate or window function"
            ))
            .at(span));
        }
        (
            "timestampadd" | "timestampdiff" | "dateadd" | "date_add" | "datediff" | "date_diff",
            [unit @ Expr::Identifier(_), _, _],
        ) => {
            **unit = string(unit.to_string());
        }
        ("forall", [_, Expr::Lambda(test)]) => *test.body = not(true, (*test.body).clone()),
        _ if !is_scalar_function(&name) && name != "map" => args.into_iter().for_each(type_literal),
        _ => {}
    }
    let renamed = match name.as_str() {
        "first" | "any_value" => "first_value",
        "last" => "last_value",
        "map" => "map of pairs",
        "forall" => "exists",
        same => same,
    };
    function.name = Ident::with_span(span, renamed).into();
    Ok(match name.as_str() {
        "row_number" | "rank" | "dense_rank" | "ntile" => call("int", [Expr::Function(function)]),
        _ => not(name == "forall", Expr::Function(function)),
    })
}
