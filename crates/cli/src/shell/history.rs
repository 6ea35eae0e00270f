//! The file of past statements, which only its owner can read.

use std::fs::{DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::editor::Editor;
use crate::failure::report;
use crate::tokens::tokens;

/// Parts of the names of settings that hold credentials.
const SECRETS: [&str; 6] = ["secret", "password", "token", "credential", ".key", "_key"];

/// With no file, it lasts for the session.
pub struct History(Option<PathBuf>);

impl History {
    pub fn load(editor: &mut Editor) -> Self {
        let folder =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|own| own.is_absolute());
        let state = folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")));
        let mut history = Self(state.map(|state| state.join("limno/history")));
        history.attempt(|file| {
            create_private(file)?;
            editor.load_history(file)
        });
        history
    }

    /// It is saved at once, so that it survives a kill and other shells do not write over it.
    pub fn add(&mut self, editor: &mut Editor, typed: &str) {
        if !sets_a_secret(typed) && matches!(editor.add_history_entry(typed.trim_end()), Ok(true)) {
            self.attempt(|file| editor.append_history(file));
        }
    }

    fn attempt(&mut self, work: impl FnOnce(&Path) -> rustyline::Result<()>) {
        if let Some(file) = &self.0
            && let Err(cause) = work(file)
        {
            report(format_args!(
                "warning: cannot keep the history in {}: {cause}. Set XDG_STATE_HOME to another folder",
                file.display()
            ));
            self.0 = None;
        }
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    match file.metadata()?.is_file() {
        true => file.set_permissions(Permissions::from_mode(0o600)),
        false => Err(io::Error::other("it is not a plain file")),
    }
}

fn sets_a_secret(typed: &str) -> bool {
    let lines = typed.lines().filter(|line| !line.trim_start().starts_with('.'));
    tokens(&Vec::from_iter(lines).join("\n")).split(|token| token.text == ";").any(|statement| {
        let is_set =
            statement.iter().find(|token| token.is_name()).is_some_and(|own| own.is_any("SET"));
        let key = statement.iter().map(|token| token.text).take_while(|text| *text != "=");
        let key = key.collect::<String>().to_lowercase();
        is_set && SECRETS.iter().any(|secret| key.contains(secret))
    })
}
