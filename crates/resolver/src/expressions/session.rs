//! The values that a query takes from its session: variables, and functions such as `current_user()`.

use limno_functions::Typed;
use limno_plan::{Call, Ident};
use limno_types::{Error, Result, class};

use crate::resolver::Resolver;
use crate::scope::{Attribute, dotted};

pub(super) const SESSION_FUNCTIONS: [&str; 7] = [
    "current_catalog",
    "current_database",
    "current_schema",
    "current_timezone",
    "current_user",
    "session_user",
    "user",
];
/// These need no brackets.
const USER_WORDS: [&str; 3] = ["current_user", "session_user", "user"];

impl Resolver<'_> {
    pub(super) fn session_function(&self, call: &Call) -> Result<Typed> {
        if !call.args.is_empty() || call.has_clauses() {
            let message = format!("`{}` takes no arguments. Leave its brackets empty", call.name);
            return Err(Error::of(class::WRONG_NUM_ARGS, message));
        }
        Ok(Typed::constant(match call.name.as_str() {
            "current_catalog" => self.environment.database.catalog.as_str(),
            "current_database" | "current_schema" => self.environment.database.name.as_str(),
            "current_timezone" => self.environment.time_zone,
            _ => self.environment.user,
        }))
    }

    /// What a name stands for once no column has it.
    pub(super) fn session_value(&self, parts: &[Ident]) -> Result<Option<Attribute>> {
        let environment = self.environment;
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Ok(None) };
        if parts.len() == 1 && USER_WORDS.iter().any(|word| first.is_keyword(word)) {
            return Ok(Some(Attribute::new("current_user()", Typed::constant(environment.user))));
        }
        let found = environment
            .variables
            .find(parts)
            .filter(|_| !environment.parameters.contains(&first.lower()));
        let Some((variable, fields)) = found else { return Ok(None) };
        if environment.is_stored {
            let message = format!(
                "`{}` is a variable, which a table, a stored view or a stored function cannot use. Write its value out",
                dotted(&parts[..parts.len() - fields.len()])
            );
            return Err(Error::of(class::INVALID_TEMP_OBJ_REFERENCE, message).at(first.span));
        }
        let whole = variable.literal(&self.dialect().zone)?;
        let value = fields.iter().try_fold(whole, |parent, name| {
            self.field(parent, name).and_then(|field| self.folded(field))
        })?;
        Ok(Some(Attribute::new(&last.value, value)))
    }
}
