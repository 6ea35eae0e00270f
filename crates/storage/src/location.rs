use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::{Error, ErrorKind, Result};

/// The absolute address of a file or folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(PathBuf);

impl Location {
    /// Reads a path as a user types it: relative, absolute, or a `file:` URI.
    pub fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::statement("the table's path is empty"));
        }
        let mut path = PathBuf::from(strip_file_scheme(text)?);
        // Hadoop takes a `file:` path literally, while other tools escape it.
        if text.starts_with("file:") && !path.exists() {
            path = PathBuf::from(decode(strip_file_scheme(text)?));
        }
        let absolute = std::path::absolute(&path).map_err(|cause| {
            Error::new(ErrorKind::System, format!("cannot resolve the path {text}: {cause}"))
        })?;
        Ok(Self(absolute.components().collect()))
    }

    pub fn join(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.parent().map(|parent| Self(parent.into()))
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.0.starts_with(&folder.0)
    }

    /// Resolves a percent-encoded URI, as a Delta log holds them, against this folder.
    pub fn resolve(&self, uri: &str) -> Result<Self> {
        Ok(self.join(&decode(strip_file_scheme(uri)?)))
    }

    /// The inverse of [`Self::resolve`], for a location that is stored beside logged ones.
    pub fn to_encoded(&self) -> String {
        self.to_string().replace('%', "%25")
    }

    /// The same place with links followed, so that two spellings of one table compare equal.
    pub fn canonical(&self) -> Self {
        self.0.canonicalize().map_or_else(|_| self.clone(), Self)
    }

    /// The path below `folder`, or the whole path if it is elsewhere.
    pub fn relative_to(&self, folder: &Self) -> String {
        self.0.strip_prefix(&folder.0).unwrap_or(&self.0).to_string_lossy().into_owned()
    }

    pub fn is_local(&self) -> bool {
        true
    }

    /// How many calls are worth having under way at once in this location's store.
    pub fn concurrency(&self) -> usize {
        2 * crate::threads()
    }

    pub fn to_uri(&self) -> String {
        format!("file:{self}")
    }

    pub fn name(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub(crate) fn from_path(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn strip_file_scheme(text: &str) -> Result<&str> {
    let Some((scheme, rest)) = text.split_once(':') else { return Ok(text) };
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    if !is_scheme || !rest.starts_with('/') {
        return Ok(text);
    }
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    if scheme.eq_ignore_ascii_case("file") && path.starts_with('/') {
        return Ok(path);
    }
    Err(Error::unsupported(format!(
        "cannot read {text}: only local paths are supported, not {scheme}:// addresses. \
         Mount or copy the table"
    )))
}
