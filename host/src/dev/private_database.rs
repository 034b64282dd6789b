//! Runs the project's own Postgres under `.wasmill/`, and publishes its URL for other commands.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::process::geteuid;

use super::binaries::{download_postgres, find_installed_postgres};
use super::cluster::{Cluster, Server};
use crate::files;
use crate::project::{STATE_DIRECTORY, create_state_directory};

/// Contains the clusters of root, whose project and home directories the server's user usually cannot access.
const SYSTEM_DIRECTORY: &str = "/var/lib/wasmill";
const LOCK_FILE_NAME: &str = "dev.lock";
const URL_FILE_NAME: &str = "database-url";

pub struct PrivateDatabase {
    pub url: String,
    pub port: u16,
    state_directory: PathBuf,
    _server: Server,
    /// Locked while the server runs. Fields drop in declaration order, so it is unlocked last.
    _lock_file: File,
}

impl PrivateDatabase {
    pub async fn start(port: Option<u16>, force_download: bool) -> Result<Self> {
        let state_directory = create_state_directory()?;
        let lock_file = File::create(state_directory.join(LOCK_FILE_NAME))?;
        lock_file.try_lock().ok().context("`wasmill dev` is already running in this directory")?;
        let _ = fs::remove_file(state_directory.join(URL_FILE_NAME));

        let base_directory = create_base_directory(&state_directory)?;
        let version_text = fs::read_to_string(base_directory.join("data/PG_VERSION"));
        let major_version = version_text.ok().and_then(|text| text.trim().parse().ok());
        let bin_directory = match find_installed_postgres(major_version).filter(|_| !force_download) {
            Some(bin_directory) => bin_directory,
            None => download_postgres(&get_download_directory(&base_directory)?, major_version).await?,
        };
        let cluster = Cluster { bin_directory, base_directory };
        let password_path = state_directory.join("password");
        if !cluster.get_data_directory().exists() {
            tracing::info!("creating a database in {}", cluster.base_directory.display());
            files::write_atomically(&password_path, uuid::Uuid::new_v4().simple().to_string().as_bytes())?;
            cluster.run_initdb(&fs::read_to_string(&password_path)?, &[])?;
        }
        let password = fs::read_to_string(&password_path)?;

        let port = port.map_or_else(|| select_port(&state_directory), Ok)?;
        let server = cluster.start_server(port, &[])?;
        let url = format!("postgres://postgres:{password}@127.0.0.1:{port}/postgres?sslmode=disable");
        Ok(Self { url, port, state_directory, _server: server, _lock_file: lock_file })
    }

    pub fn publish_url(&self) -> Result<()> {
        files::write_atomically(&self.state_directory.join(URL_FILE_NAME), self.url.as_bytes())
    }
}

/// Returns the database URL of a `wasmill dev` that this user is running in the working directory or an ancestor.
pub fn read_running_url() -> Option<String> {
    let working_directory = std::env::current_dir().ok()?;
    let state_directory = working_directory
        .ancestors()
        .map(|ancestor| ancestor.join(STATE_DIRECTORY))
        .find(|directory| files::is_exclusively_owned(directory) && is_locked(directory))?;
    fs::read_to_string(state_directory.join(URL_FILE_NAME)).ok()
}

fn is_locked(state_directory: &Path) -> bool {
    File::open(state_directory.join(LOCK_FILE_NAME)).is_ok_and(|lock_file| lock_file.try_lock_shared().is_err())
}

/// Creates `.wasmill/postgres`, which for root is a symbolic link into `SYSTEM_DIRECTORY`.
fn create_base_directory(state_directory: &Path) -> Result<PathBuf> {
    let path = state_directory.join("postgres");
    if path.symlink_metadata().is_err() && geteuid().is_root() {
        fs::DirBuilder::new().recursive(true).mode(0o755).create(SYSTEM_DIRECTORY)?;
        symlink(Path::new(SYSTEM_DIRECTORY).join(uuid::Uuid::new_v4().simple().to_string()), &path)?;
    }
    let base_directory = fs::read_link(&path).unwrap_or(path);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&base_directory)?;
    Ok(base_directory)
}

fn get_download_directory(base_directory: &Path) -> Result<PathBuf> {
    if geteuid().is_root() {
        return Ok(base_directory.into());
    }
    let data_directory = dirs::data_local_dir();
    Ok(data_directory.context("the current user has no home directory to download Postgres into")?.join("wasmill"))
}

/// Reuses the previous port if it is available, so that an application's connection string stays valid.
fn select_port(state_directory: &Path) -> Result<u16> {
    let port_path = state_directory.join("port");
    let previous_port: u16 = fs::read_to_string(&port_path).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    let listener = TcpListener::bind(("127.0.0.1", previous_port)).or_else(|_| TcpListener::bind("127.0.0.1:0"))?;
    let port = listener.local_addr()?.port();
    fs::write(port_path, port.to_string())?;
    Ok(port)
}
