//! SHOW FUNCTIONS and DESCRIBE FUNCTION.

use limno_catalog::DatabaseName;
use limno_functions::function_kind;
use limno_plan::ShowFunctions;
use limno_resolver::{Context, Routine, Surroundings, built_in_names, manual};
use limno_types::{Error, Result, class, without_secrets};

use super::show::listed_database;

/// In order. A stored one has its catalog and its database, which the pattern does not see.
pub(super) async fn names(
    context: &Context,
    show: &ShowFunctions,
    matches: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Vec<String>> {
    let (catalog, DatabaseName { name: database, .. }) =
        listed_database(&context.names, show.database.as_ref()).await?;
    let built_in = built_in_names().into_iter().filter(|_| show.has_built_in);
    let temporary = context.names.functions.keys().map(String::as_str).filter(|_| show.has_users);
    let mut all = Vec::from_iter(temporary.filter(|name| matches(name)).map(str::to_owned));
    all.extend(built_in.filter(|name| matches(name)).map(str::to_owned));
    let stored = catalog
        .function_names(&database)
        .await?
        .into_iter()
        .filter(|name| show.has_users && matches(name));
    all.extend(stored.map(|name| format!("{}.{database}.{name}", catalog.name())));
    all.sort();
    Ok(all)
}

pub(super) async fn description(
    context: &Context,
    name: &str,
    is_extended: bool,
) -> Result<Vec<String>> {
    let is_operator = !name.contains(char::is_alphanumeric) && function_kind(name).is_some();
    let mut signatures = manual().into_iter().flat_map(|(_, signatures)| signatures);
    let signature = signatures.find(|known| known.names.split('|').any(|known| known == name));
    let usage = match signature {
        Some(signature) => format!("{name}({}) - {}", signature.parameters, signature.about),
        None if is_operator => "It is an operator.".to_owned(),
        None => {
            let routine =
                context.routine(name, &Surroundings::default()).await?.ok_or_else(|| {
                    Error::of(
                        class::UNRESOLVED_ROUTINE,
                        format!("the function `{name}` is not found. See SHOW FUNCTIONS"),
                    )
                })?;
            return Ok(routine_lines(&routine, is_extended));
        }
    };
    let mut lines = vec![format!("Function: {name}"), format!("Usage: {usage}")];
    let others = signature.into_iter().flat_map(|signature| signature.names.split('|'));
    let others = Vec::from_iter(others.filter(|other| *other != name)).join(", ");
    lines.extend((is_extended && !others.is_empty()).then(|| format!("Other names: {others}")));
    Ok(lines)
}

fn routine_lines(routine: &Routine, is_extended: bool) -> Vec<String> {
    let (name, stored) = (&routine.name, &routine.stored);
    let returns = if stored.is_table {
        format!("TABLE ({})", stored.returns)
    } else {
        stored.returns.clone()
    };
    let about = stored.comment.as_ref().map(|comment| format!(" - {comment}")).unwrap_or_default();
    let mut lines = vec![
        format!("Function: {name}"),
        format!("Usage: {name}({}) RETURNS {returns}{about}", stored.parameters),
    ];
    if is_extended {
        let access = |reads| if reads { "READS SQL DATA" } else { "CONTAINS SQL" };
        lines.extend(stored.is_deterministic.map(|flag| format!("Deterministic: {flag}")));
        lines.extend(stored.reads_data.map(|reads| format!("Data Access: {}", access(reads))));
        lines.push(format!("ANSI Mode: {}", stored.settings.is_ansi));
        lines.extend(stored.settings.time_zone.as_ref().map(|zone| format!("Time Zone: {zone}")));
        lines.push(format!("Body: {}", stored.body));
    }
    lines.iter().map(|line| without_secrets(line)).collect()
}
