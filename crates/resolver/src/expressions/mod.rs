//! Resolves expressions in the current query block, from their operands up.

mod aggregates;
mod built_in;
mod calls;
mod constants;
mod equality;
mod frames;
mod input_files;
mod lambdas;
mod named_arguments;
mod names;
mod routines;
mod session;
mod signatures;
mod stars;
mod subqueries;
mod summaries;
mod truth;
mod windows;
mod zips;

use limno_functions::{Typed, apply};
use limno_plan::{Expr, ExprKind, Ident};
use limno_types::{Error, Result, SparkType, class};

pub use self::built_in::{built_in_names, is_built_in, manual};
pub(crate) use self::built_in::{is_table_function, unknown_table_function};
pub(crate) use self::constants::{constant_columns, needs_rows};
pub(crate) use self::input_files::{INPUT_FILE_FUNCTIONS, origin_function, without_a_file};
pub(crate) use self::routines::in_function;
pub use self::windows::WINDOW_FUNCTIONS;
use crate::resolver::{Resolver, with_stack};

impl Resolver<'_> {
    pub(crate) fn expr(&mut self, written: &Expr) -> Result<Typed> {
        let resolved = with_stack(|| match &written.kind {
            _ if let Some(test) = self.truth(written, Default::default())? => Ok(test),
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Column(parts, plan_id) => Ok(self.column(parts, *plan_id)?.value),
            ExprKind::Call(call) => self.call(call, written.span),
            ExprKind::Cast { value, to, or_null } => {
                self.expr(value)?.cast_as(to, self.dialect(), *or_null)
            }
            ExprKind::Field(parent, name) => {
                let parent = self.expr(parent)?;
                self.field(parent, name)
            }
            ExprKind::Subquery(subquery) => self.subquery(subquery),
            ExprKind::Alias(value, _) => self.expr(value),
            ExprKind::Star(_) => Err(Error::of(
                class::INVALID_USAGE_OF_STAR_OR_REGEX,
                "`*` can only be an item of a SELECT list or a function's argument. Name a column",
            )),
            ExprKind::Lambda(..) => Err(Error::of(
                class::INVALID_LAMBDA_FUNCTION_CALL,
                "a lambda can only be given to a function that takes one, such as transform",
            )),
            ExprKind::NamedArgument(name, _) => {
                Err(Error::unsupported(format!("the named argument `{}`", name.value))
                    .at(name.span))
            }
            ExprKind::Table(_) => Err(Error::statement(
                "AS OF must follow the name of a table, as in files(t VERSION AS OF 3)",
            )),
        });
        resolved.map_err(|error| error.or_at(written.span))
    }

    pub(crate) fn exprs(&mut self, written: &[Expr]) -> Result<Vec<Typed>> {
        written.iter().map(|value| self.expr(value)).collect()
    }

    /// A field of a struct or of each struct in an array, or a map's value.
    fn field(&self, parent: Typed, name: &Ident) -> Result<Typed> {
        let key = Typed::constant(name.value.as_str());
        // A name that cannot be one of the map's keys is a slip, even where there are no rows.
        if let SparkType::Map(keys, _) = parent.spark_type() {
            let as_key = key.clone().cast(&keys.to_arrow(&self.dialect().zone), self.dialect());
            as_key.and_then(|key| self.evaluate(key)).map_err(|error| error.or_at(name.span))?;
        }
        apply("[]", vec![parent, key], self.dialect()).map_err(|error| error.or_at(name.span))
    }
}
