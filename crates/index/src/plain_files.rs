use limno_storage::{Error, FileKind, FileStatus, Location, Result, Storage};

/// The files that a path, a folder or a glob names, without hidden ones.
pub async fn list_files(
    storage: &Storage,
    root: &Location,
    format: &str,
) -> Result<Vec<(Location, FileStatus)>> {
    let is_hidden =
        |name: &str| name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
    let mut matches = vec![(root.clone(), None)];
    if storage.status(root).await?.is_none() {
        matches = storage.glob_statuses(root).await?;
        matches.retain(|(found, _)| !is_hidden(found.name()));
    }
    let mut files = Vec::new();
    for (found, status) in matches {
        let is_file = status.is_some_and(|own| !own.is_folder);
        let Some(entries) = (if is_file { None } else { storage.list(&found, "").await? }) else {
            files.push((found, status));
            continue;
        };
        if entries.iter().any(|entry| entry.name == "_delta_log") {
            return Err(Error::statement(format!(
                "{found} is a Delta table, whose folder also holds deleted rows. \
                 Read it as delta.`{found}`"
            )));
        }
        for entry in entries.iter().filter(|entry| !is_hidden(&entry.name)) {
            if entry.is_folder {
                return Err(Error::unsupported(format!(
                    "{found} has the subfolder {}, and partitioned folders are not \
                     supported. Name the files with a glob, such as {format}.`{found}/*/*.{format}`",
                    entry.name
                )));
            }
            files.push((found.join(&entry.name), entry.status));
        }
    }
    let mut described = Vec::new();
    for (file, status) in files {
        let status = match status {
            Some(status) => status,
            None => storage.require(&file, FileKind::Data).await?,
        };
        described.push((file, status));
    }
    Ok(described)
}
