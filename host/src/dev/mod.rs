//! `wasmill dev`: runs a private Postgres, rebuilds plugins when their sources change, and runs a host.

mod binaries;
mod cluster;
mod private_database;
mod rebuild;

use std::net::Ipv4Addr;

use anyhow::Result;
pub use binaries::find_installed_postgres;
pub use cluster::{Cluster, Server};
use private_database::PrivateDatabase;
pub(crate) use private_database::read_running_url;
use wasmill_queue::{Database, Target};

use crate::config::{HostConfig, HttpSettings, Settings};
use crate::host::{self, StopSignals};
use crate::web::{Access, HttpServer};
use crate::{files, logging, project};

pub(crate) const HTTP_PORT: u16 = 7878;

#[derive(clap::Args)]
pub(crate) struct DevOptions {
    /// Postgres's port on 127.0.0.1 [default: the previous port, or an unused one]
    #[arg(long)]
    port: Option<u16>,
    /// Download Postgres even if it is installed
    #[arg(long)]
    download_postgres: bool,
    #[command(flatten)]
    pub settings: Settings,
}

pub(crate) async fn run(options: &DevOptions, settings: Settings) -> Result<()> {
    let config = HostConfig { show_results: true, listen: None, ..settings.resolve()? };
    std::fs::create_dir_all(&config.plugins)?;
    let postgres = PrivateDatabase::start(options.port, options.download_postgres).await?;
    let signals = StopSignals::install()?;
    let target: Target = postgres.url.parse()?;
    let database = Database::new(target.clone(), 1);
    database.migrate().await?;
    postgres.publish_url()?;
    tracing::info!("Postgres is on port {}. Connect with: psql \"$(cat .wasmill/database-url)\"", postgres.port);
    let http_server = bind_dashboard(&settings.http)?;

    let rebuild_task = tokio::spawn(rebuild::watch_sources(config.plugins.clone(), database.clone()));
    let result = host::run(config, target, Some(http_server), signals).await;
    rebuild_task.abort();
    database.close().await;
    result
}

/// The token is persisted, so that an open dashboard stays authenticated across restarts.
fn bind_dashboard(settings: &HttpSettings) -> Result<HttpServer> {
    let token_path = project::create_state_directory()?.join("token");
    let token = std::fs::read_to_string(&token_path).unwrap_or_else(|_| uuid::Uuid::new_v4().simple().to_string());
    files::write_if_changed(&token_path, token.as_bytes())?;
    let bind_address = |address| HttpServer::bind(address, Access::new(Some(&token), None, &settings.hosts)?);
    let bind_loopback = |port| bind_address((Ipv4Addr::LOCALHOST, port).into());
    let server = match settings.get_address()? {
        Some(address) => bind_address(address)?,
        None => bind_loopback(HTTP_PORT).or_else(|_| bind_loopback(0))?,
    };
    // Not a log record, because it contains the token.
    logging::write_line(&format!("Dashboard: http://{}/#token={token}", server.get_address()));
    Ok(server)
}
