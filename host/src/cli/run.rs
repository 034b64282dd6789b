//! `wasmill run`.

use anyhow::Result;

use super::invocation::Invocation;
use crate::config::Settings;
use crate::host::{self, StopSignals};
use crate::web::HttpServer;

pub async fn run_host(flags: Settings, invocation: Invocation) -> Result<()> {
    let target = invocation.get_target()?;
    let settings = flags.merge(invocation.settings);
    host::run(settings.resolve()?, target, HttpServer::from_settings(&settings.http)?, StopSignals::install()?).await
}
