//! The name that Spark gives to a column that has no alias.

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, DuplicateTreatment, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, OrderByExpr, Subscript, UnaryOperator, Value, WindowSpec,
    WindowType,
};

/// Deeper expressions are cut short: nobody types such a name, and building it is quadratic.
const DEEPEST_NAMED: usize = 64;

/// The arguments that a name shows though they were left out. The required ones are empty here.
const DEFAULTS: [(&str, &[&str]); 9] = [
    ("round", &["", "0"]),
    ("bround", &["", "0"]),
    ("split", &["", "", "-1"]),
    ("lag", &["", "1", "NULL"]),
    ("lead", &["", "1", "NULL"]),
    ("regexp_extract", &["", "", "1"]),
    ("regexp_replace", &["", "", "", "1"]),
    ("sort_array", &["", "true"]),
    ("from_unixtime", &["", "yyyy-MM-dd HH:mm:ss"]),
];

pub(super) fn column_name(expr: &Expr) -> String {
    match expr {
        Expr::Nested(inner) => column_name(inner),
        Expr::Cast { expr: inner, .. } if is_column(inner) => column_name(inner),
        Expr::CompoundFieldAccess { access_chain, .. }
            if let Some(AccessExpr::Dot(Expr::Identifier(field))) = access_chain.last()
                && is_column(expr) =>
        {
            field.value.clone()
        }
        _ => Printer(0).expr(expr),
    }
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => true,
        Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => is_column(inner),
        _ => false,
    }
}

/// Holds the depth.
#[derive(Clone, Copy)]
struct Printer(usize);

impl Printer {
    fn expr(self, expr: &Expr) -> String {
        if self.0 > DEEPEST_NAMED {
            return "…".to_owned();
        }
        let inner = Self(self.0 + 1);
        let show = |expr: &Expr| inner.expr(expr);
        let not =
            |negated: bool, text: String| if negated { format!("(NOT {text})") } else { text };
        match expr {
            Expr::Identifier(name) => name.value.clone(),
            Expr::CompoundIdentifier(parts) => {
                parts.last().map(|p| p.value.clone()).unwrap_or_default()
            }
            Expr::Nested(inner) => show(inner),
            Expr::Value(literal) => match &literal.value {
                Value::SingleQuotedString(text) => text.clone(),
                Value::Number(text, _) => text.trim_end_matches(char::is_alphabetic).to_owned(),
                other => other.to_string(),
            },
            Expr::BinaryOp { left, op, right } => match op {
                BinaryOperator::NotEq => format!("(NOT ({} = {}))", show(left), show(right)),
                BinaryOperator::StringConcat => format!("concat({}, {})", show(left), show(right)),
                BinaryOperator::MyIntegerDivide => format!("({} div {})", show(left), show(right)),
                _ => format!("({} {op} {})", show(left), show(right)),
            },
            Expr::UnaryOp { op: UnaryOperator::Minus, expr }
                if matches!(**expr, Expr::Value(_)) =>
            {
                format!("-{}", show(expr))
            }
            Expr::UnaryOp { op, expr } => format!("({op} {})", show(expr)),
            Expr::IsNull(inner) => format!("({} IS NULL)", show(inner)),
            Expr::IsNotNull(inner) => format!("({} IS NOT NULL)", show(inner)),
            Expr::InList { expr, list, negated } => {
                not(*negated, format!("({} IN ({}))", show(expr), inner.list(list)))
            }
            Expr::Between { expr, negated, low, high } => {
                not(*negated, format!("between({}, {}, {})", show(expr), show(low), show(high)))
            }
            Expr::Like { negated, expr, pattern, .. } => {
                not(*negated, format!("{} LIKE {}", show(expr), show(pattern)))
            }
            Expr::Cast { kind, expr, data_type, .. } => {
                let name = if *kind == CastKind::TryCast { "TRY_CAST" } else { "CAST" };
                format!("{name}({} AS {})", show(expr), data_type.to_string().to_uppercase())
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().map(|branch| {
                    let test = match operand {
                        Some(operand) => {
                            format!("({} = {})", show(operand), show(&branch.condition))
                        }
                        None => show(&branch.condition),
                    };
                    format!(" WHEN {test} THEN {}", show(&branch.result))
                });
                let otherwise = else_result.iter().map(|result| format!(" ELSE {}", show(result)));
                format!("CASE{} END", branches.chain(otherwise).collect::<String>())
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                access_chain.iter().fold(show(root), |text, access| match access {
                    AccessExpr::Dot(field) => format!("{text}.{}", show(field)),
                    AccessExpr::Subscript(Subscript::Index { index }) => {
                        format!("{text}[{}]", show(index))
                    }
                    other => format!("{text}{other}"),
                })
            }
            Expr::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let [from, length] = [substring_from, substring_for]
                    .map(|part| part.as_deref().map_or_else(|| i32::MAX.to_string(), show));
                let name = if *shorthand { "substr" } else { "substring" };
                format!("{name}({}, {from}, {length})", show(expr))
            }
            Expr::Trim { expr, trim_what: None, .. } => format!("trim({})", show(expr)),
            Expr::Function(function) => inner.function(function),
            Expr::RLike { negated, expr, pattern, .. } => {
                not(*negated, format!("RLIKE({}, {})", show(expr), show(pattern)))
            }
            Expr::Subquery(_) => "scalarsubquery()".to_owned(),
            other => other.to_string(),
        }
    }

    fn list<'a>(self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        exprs.into_iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    fn function(self, function: &Function) -> String {
        let name = function.name.to_string().to_lowercase();
        let is_shouted = ["if", "rank", "dense_rank", "percent_rank"].contains(&name.as_str());
        let mut text = format!("{}(", if is_shouted { name.to_uppercase() } else { name.clone() });
        if let FunctionArguments::List(list) = &function.args {
            if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) {
                text.push_str("DISTINCT ");
            }
            let args = list.args.iter().map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expr(expr),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" => {
                    "1".to_owned()
                }
                other => other.to_string(),
            });
            let mut args = Vec::from_iter(args);
            let defaults = DEFAULTS
                .iter()
                .filter(|(own, _)| *own == name)
                .flat_map(|(_, defaults)| defaults.iter());
            args.extend(defaults.skip(args.len()).map(|default| (*default).to_owned()));
            text.push_str(&args.join(", "));
        }
        text.push(')');
        if name == "if" {
            text = format!("({text})");
        }
        text.extend(function.filter.iter().map(|f| format!(" FILTER (WHERE {})", self.expr(f))));
        match &function.over {
            Some(WindowType::WindowSpec(window)) => {
                format!("{text} OVER ({})", self.window(&name, window))
            }
            Some(named) => format!("{text} OVER {named}"),
            None => text,
        }
    }

    fn window(self, function: &str, window: &WindowSpec) -> String {
        let order = |key: &OrderByExpr| {
            let ascending = key.options.asc.unwrap_or(true);
            let nulls = if key.options.nulls_first.unwrap_or(ascending) { "FIRST" } else { "LAST" };
            format!(
                "{} {} NULLS {nulls}",
                self.expr(&key.expr),
                if ascending { "ASC" } else { "DESC" }
            )
        };
        let mut parts = Vec::new();
        if !window.partition_by.is_empty() {
            parts.push(format!("PARTITION BY {}", self.list(&window.partition_by)));
        }
        if !window.order_by.is_empty() {
            parts.push(format!(
                "ORDER BY {}",
                window.order_by.iter().map(order).collect::<Vec<_>>().join(", ")
            ));
        }
        let ranks =
            ["row_number", "rank", "dense_rank", "percent_rank", "ntile"].contains(&function);
        parts.push(match &window.window_frame {
            Some(frame) => {
                let end =
                    frame.end_bound.as_ref().map_or("CURRENT ROW".to_owned(), ToString::to_string);
                format!("{} BETWEEN {} AND {end}", frame.units, frame.start_bound)
            }
            None if function == "lag" => "ROWS BETWEEN -1 FOLLOWING AND -1 FOLLOWING".to_owned(),
            None if function == "lead" => "ROWS BETWEEN 1 FOLLOWING AND 1 FOLLOWING".to_owned(),
            None if ranks => "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".to_owned(),
            None if window.order_by.is_empty() => {
                "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".to_owned()
            }
            None => "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".to_owned(),
        });
        parts.join(" ")
    }
}
