//! `wasmill doctor`.

mod checks;
mod report;

use std::process::ExitCode;

use anyhow::Result;
use wasmill_queue::Database;

use super::invocation::Invocation;
use super::output::OutputFormat;
use crate::config::Settings;

#[derive(clap::Args)]
pub struct DoctorCommand {
    /// Test notifications on this connection, as `run` would use it
    #[arg(long, value_name = "URL", env = "WASMILL_LISTEN_URL", hide_env_values = true)]
    listen_url: Option<String>,
    #[command(flatten)]
    format: OutputFormat,
}

impl DoctorCommand {
    pub async fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let flags = Settings { listen_url: self.listen_url, ..Settings::default() };
        let listen_target = flags.merge(invocation.settings.clone()).get_listen_target()?;
        let database = Database::new(invocation.get_target()?, 1);
        let report = checks::run_checks(&database, listen_target.as_ref().unwrap_or(database.get_target())).await?;
        database.close().await;
        report.print_findings(&self.format)?;
        Ok(if report.has_error() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
