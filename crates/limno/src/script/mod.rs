//! A script as people write it, made into statements before any of them runs.
//!
//! `notebook` takes the SQL out of an exported notebook, and `fill` replaces each `${name}` from the
//! `variables`, following the script's own SETs as it goes. Both leave a trail in `source`, by which
//! an error points at the text as it was written.

mod fill;
mod notebook;
mod source;
mod variables;

use std::collections::HashMap;
use std::sync::Arc;

use limno_sql::{Effect, Parameters};
use limno_types::{Result, class};

pub(crate) use self::source::Source;
pub use self::variables::Variables;
use crate::Statement;

pub struct Script {
    source: Arc<Source>,
    /// By where each statement starts in the filled text.
    effects: HashMap<usize, Effect>,
    /// What `:name` stands for in a notebook.
    inputs: Option<Parameters>,
}

impl Script {
    /// Errors will name `file`. The variables become what they will be once the script has run.
    pub fn read(text: &str, file: Option<String>, variables: &mut Variables) -> Result<Self> {
        let mut source = Source::plain(text, file);
        let cell_ends = notebook::keep_sql(&mut source)?;
        let effects = fill::fill(&mut source, cell_ends.as_deref(), variables)?;
        let inputs = cell_ends.map(|_| variables.inputs());
        source.secrets = variables.secrets.clone();
        source.passwords = variables.passwords.clone();
        source.passwords.retain(|value| !text.contains(value));
        Ok(Self { source: Arc::new(source), effects, inputs })
    }

    /// Parses every statement and keeps none, so that a long script takes little memory.
    pub fn check(&self) -> Result<()> {
        self.statements().try_for_each(|statement| statement.map(drop))
    }

    pub fn statements(&self) -> impl Iterator<Item = Result<Statement>> + Send {
        let parsed = limno_sql::parse_script_with(self.source.sql.clone(), self.inputs.clone());
        parsed.map(|parsed| match parsed {
            Ok(parsed) => Ok(self.statement(parsed)),
            Err(error) if self.inputs.is_some() && error.is(class::UNBOUND_SQL_PARAMETER) => {
                let message = "the parameter has no value. In a notebook, write it as :name, and \
                               define it with CREATE WIDGET or -d name=VALUE";
                let span = error.span();
                Err(self.source.place(error.reworded(message.to_owned()).at(span)))
            }
            Err(error) => Err(self.source.place(error)),
        })
    }

    /// The statements, with each set of values bound to their markers.
    pub fn bind(&self, sets: &[Parameters]) -> Result<Vec<Statement>> {
        let parsed = limno_sql::bind(&self.source.sql, sets);
        let parsed = parsed.map_err(|error| self.source.place(error))?;
        Ok(parsed.into_iter().map(|parsed| self.statement(parsed)).collect())
    }

    fn statement(&self, parsed: limno_sql::Statement) -> Statement {
        let effect = parsed.span.offset().and_then(|start| self.effects.get(&start)).cloned();
        Statement { effect, ..Statement::of(parsed, &self.source) }
    }
}
