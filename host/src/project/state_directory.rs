//! The project's directory for generated files that are not under version control.

use std::path::PathBuf;

use anyhow::Result;

use crate::files;

pub const STATE_DIRECTORY: &str = ".wasmill";

/// Creates the directory and its `.gitignore` if they are missing, and returns its absolute path.
pub fn create_state_directory() -> Result<PathBuf> {
    let directory = std::path::absolute(STATE_DIRECTORY)?;
    files::create_private_directory(&directory)?;
    files::write_if_changed(&directory.join(".gitignore"), b"*\n")?;
    Ok(directory)
}
