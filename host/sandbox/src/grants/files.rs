//! A `[files.NAME]` table: a directory that a handler may access.

use std::io;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryGrant {
    pub path: PathBuf,
    #[serde(default)]
    pub write: bool,
    /// Each tenant can access only its own subdirectory.
    #[serde(default)]
    pub per_tenant: bool,
}

impl DirectoryGrant {
    /// Checks that `name` is a valid mount point, and that `path` is readable.
    pub(super) fn check_directory(&self, name: &str) -> anyhow::Result<()> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        anyhow::ensure!(
            !name.is_empty() && name.bytes().all(is_allowed),
            "name the directory with letters, digits, _ and -"
        );
        let result = self.path.read_dir().map(drop);
        Ok(result.map_err(|error| io::Error::other(format!("cannot open {}: {error}", self.path.display())))?)
    }
}
