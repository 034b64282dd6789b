//! Installs and runs build tools.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::state_directory::create_state_directory;
use crate::logging;

/// `install_hint` is added to the error if the program cannot be started.
pub async fn run_tool(command: &mut Command, install_hint: &str) -> Result<()> {
    let program = Path::new(command.as_std().get_program()).file_name().unwrap_or_default().display().to_string();
    let status = command.stdout(std::io::stderr()).kill_on_drop(true).status().await;
    let status = status.with_context(|| format!("cannot run {program}. {install_hint}"))?;
    ensure!(status.success(), "{program} failed ({status}); see its output above");
    Ok(())
}

/// Returns the installation directory of `packages`. It calls `install` unless an earlier call with the same
/// `packages` and `cache_key` has completed.
pub async fn ensure_installed(
    name_prefix: &str,
    packages: &str,
    cache_key: &str,
    install: impl AsyncFnOnce(PathBuf) -> Result<()>,
) -> Result<PathBuf> {
    let tools_directory = match std::env::var_os("WASMILL_TOOLS_DIR") {
        Some(directory) => std::path::absolute(directory)?,
        None => create_state_directory()?.join("tools"),
    };
    let directory = tools_directory
        .join(format!("{name_prefix}-{}", &blake3::hash([packages, cache_key].concat().as_bytes()).to_hex()[..12]));
    fs::create_dir_all(&directory)?;
    let lock_file = File::create(directory.with_extension("lock"))?;
    let _lock_file = tokio::task::spawn_blocking(move || lock_file.lock().map(|()| lock_file)).await??;
    let marker_path = directory.join(".installed");
    if !marker_path.exists() {
        logging::write_line(&format!("installing {packages} into {}", directory.display()));
        fs::remove_dir_all(&directory).and_then(|()| fs::create_dir(&directory))?;
        install(directory.clone()).await?;
        fs::write(marker_path, packages)?;
    }
    Ok(directory)
}
