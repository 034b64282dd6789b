//! `wasmill dashboard`.

use anyhow::Result;
use wasmill_sandbox::DescriptorLimits;

use super::invocation::Invocation;
use crate::config::HttpSettings;
use crate::dev;
use crate::host::StopSignals;
use crate::web::HttpServer;

pub async fn serve_dashboard(flags: HttpSettings, invocation: &Invocation) -> Result<()> {
    DescriptorLimits::raise_soft_limit();
    let defaults = HttpSettings { listen: Some(dev::HTTP_PORT.to_string()), hosts: Vec::new() };
    let settings = flags.merge(invocation.settings.http.clone()).merge(defaults);
    let server = HttpServer::from_settings(&settings)?.expect("the defaults have an address");
    invocation.with_database(async |database| server.start(database.get_target().clone(), None)).await?;
    StopSignals::install()?.receive().await;
    Ok(())
}
