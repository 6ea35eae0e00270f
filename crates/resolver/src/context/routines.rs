//! Finds the SQL function that a call names.

use std::sync::Arc;

use limno_catalog::{DatabaseName, FullName};
use limno_plan::ObjectName;
use limno_types::limits::DEEPEST_VIEW;
use limno_types::{Error, Result, class};

use super::{Context, Surroundings};
use crate::objects::{Home, Routine};

impl Surroundings {
    /// Those of the body of a function that is called here.
    pub(super) fn inside(&self, routine: &Routine) -> Result<Self> {
        let call = format!("{}()", routine.name);
        if self.expanding.contains(&call) || self.expanding.len() > DEEPEST_VIEW {
            let message = format!(
                "the function `{}` calls itself, or functions nest over {DEEPEST_VIEW} deep. Use a recursive CTE",
                routine.own_name()
            );
            return Err(Error::of(class::CYCLIC_FUNCTION_REFERENCE, message));
        }
        Ok(Self {
            expanding: [&self.expanding[..], &[call]].concat(),
            home: Some(routine.home.clone()),
            parameters: routine.parameters.iter().map(|parameter| parameter.name.lower()).collect(),
            ..Self::default()
        })
    }
}

impl Context {
    /// A temporary one comes before a stored one. `name` is as a call has it.
    pub async fn routine(
        &self,
        name: &str,
        surroundings: &Surroundings,
    ) -> Result<Option<Arc<Routine>>> {
        let (temporary, home) = (self.names.functions.get(name), surroundings.home.as_ref());
        let knew_it = |home: &Home| home.functions.iter().any(|known| known == name);
        let found = match temporary.filter(|_| home.is_none_or(knew_it)) {
            Some(routine) => Some(routine.clone()),
            None => self.stored_routine(name, self.database_in(surroundings)).await?,
        };
        found.iter().for_each(|it| self.tables.note_definition(format!("{:?}", it.stored)));
        match found {
            Some(_) if self.names.is_defining_table => {
                let message = format!(
                    "a table's definition cannot call the SQL function `{name}`. Write its body out"
                );
                Err(Error::of(class::UNSUPPORTED_SQL_UDF_USAGE, message))
            }
            None if temporary.is_some() && surroundings.is_stored() => {
                let message = format!(
                    "what is stored cannot call the temporary function `{name}`. Store that too"
                );
                Err(Error::of(class::INVALID_TEMP_OBJ_REFERENCE, message))
            }
            found => Ok(found),
        }
    }

    async fn stored_routine(
        &self,
        name: &str,
        database: &DatabaseName,
    ) -> Result<Option<Arc<Routine>>> {
        let Ok(full) = FullName::of(&ObjectName::of_call(name), database) else { return Ok(None) };
        let Some(catalog) = self.names.catalogs.find(&full.catalog)? else { return Ok(None) };
        let name = full.with_catalog();
        if let Some(draft) = self.names.draft.as_ref().filter(|draft| draft.name == name) {
            return Ok(Some(draft.clone()));
        }
        let Some(stored) = catalog.function(&full).await? else { return Ok(None) };
        let database = DatabaseName::stored(stored.catalog.as_deref(), &stored.database);
        let home = Home::stored(database, &stored.settings);
        Ok(Some(Arc::new(Routine::new(name, stored, home)?)))
    }
}
