//! Atomic writes and ownership checks.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A reader sees either the old or the new contents, even after a power failure.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    let write_and_rename = || {
        let mut builder = tempfile::Builder::new();
        let directory = path.parent().unwrap_or(Path::new("."));
        let mut file = builder.permissions(fs::Permissions::from_mode(0o644)).tempfile_in(directory)?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|error| error.error)
    };
    write_and_rename().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Skips the write if the file already has these `contents`, so that file watchers get no event.
pub fn write_if_changed(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old_contents| old_contents == contents) {
        return Ok(());
    }
    write_atomically(path, contents)
}

/// Creates a directory with mode 0700. An existing one must satisfy `is_exclusively_owned`.
pub fn create_private_directory(path: &Path) -> Result<()> {
    let result = DirBuilder::new().recursive(true).mode(0o700).create(path);
    result.with_context(|| format!("cannot create {}", path.display()))?;
    ensure!(
        is_exclusively_owned(path),
        "{} must be owned by the current user, and not be writable by its group or others",
        path.display()
    );
    Ok(())
}

/// Whether `path` exists, is owned by the effective user, and is not writable by its group or others.
pub fn is_exclusively_owned(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|metadata| metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0)
}
