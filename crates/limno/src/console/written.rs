//! Says what a statement has written, for the log of a scheduled job.

use limno_plan::Command;

use crate::{Output, Statement};

/// Such as `MERGE orders, version 12`. A Hive table has no version, and nor does a write that found
/// nothing to change. `None` for a statement that writes to no table.
pub fn written(statement: &Statement, output: &Output) -> Option<String> {
    let commits = output.commits.iter().enumerate();
    let mut tables = Vec::from_iter(commits.filter_map(|(at, (table, version))| {
        let is_last = output.commits.iter().skip(at + 1).all(|(later, _)| later != table);
        is_last.then(|| format!("{table}, version {version}"))
    }));
    match &statement.command {
        // Its Hive tables and folders have no commits.
        Command::Inserts(inserts) if statement.unfinished.is_none() => {
            for name in inserts.targets.iter().map(|target| target.name().to_string()) {
                let has_commit = output.commits.iter().any(|(table, _)| *table == name);
                if !has_commit && !tables.contains(&name) {
                    tables.push(name);
                }
            }
        }
        _ if !tables.is_empty() => {}
        Command::Write(write) if statement.unfinished.is_none() => {
            tables.push(write.table.name.to_string())
        }
        Command::Write(_) | Command::Inserts(_) => {}
        // An INSERT may have several targets, or a folder for one.
        _ if output.is_count() || statement.verb.starts_with("INSERT") => {}
        _ => return None,
    }
    let words = format!("{} {}", statement.verb, tables.join(" and "));
    Some(statement.source.hide(words.trim_end()))
}
