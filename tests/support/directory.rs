//! An empty directory outside the checkout, for `wasmill new` and `dev`.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{build_wasmill_command, get_toolchain_variables};

pub struct ProjectDirectory(pub TempDir);

impl ProjectDirectory {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = build_wasmill_command();
        command.args(arguments.split(' ')).current_dir(self.path());
        command.env("WASMILL_CACHE_DIR", self.path().join("cache")).envs(get_toolchain_variables());
        command
    }

    pub fn read_database_url(&self) -> String {
        fs::read_to_string(self.path().join(".wasmill/database-url")).unwrap()
    }
}

impl Drop for ProjectDirectory {
    /// When run as root, `dev` stores its database outside the directory.
    fn drop(&mut self) {
        let _ = fs::read_link(self.path().join(".wasmill/postgres")).map(fs::remove_dir_all);
    }
}
