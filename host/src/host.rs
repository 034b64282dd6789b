//! `wasmill run`: builds the process-wide state, starts the worker and the HTTP server, and handles signals.

use anyhow::{Result, anyhow};
use tokio::signal::unix::{Signal, SignalKind, signal};
use wasmill_queue::{Database, Target};
use wasmill_sandbox::DescriptorLimits;

use crate::config::HostConfig;
use crate::monitoring::Monitor;
use crate::plugins::{self, Loader};
use crate::web::HttpServer;
use crate::worker::Supervisor;

/// SIGTERM, SIGINT and SIGHUP.
pub struct StopSignals([Signal; 3]);

impl StopSignals {
    pub fn install() -> Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?]))
    }

    /// Completes once for each signal.
    pub async fn receive(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

/// Runs jobs until a stop signal, and then shuts down gracefully.
pub async fn run(
    config: HostConfig,
    target: Target,
    server: Option<HttpServer>,
    mut signals: StopSignals,
) -> Result<()> {
    DescriptorLimits::raise_soft_limit();
    let loader = Loader::for_host(&config, target.clone())?;
    let (registry, watcher) = plugins::watch_directory(config.plugins.clone(), loader.clone())?;
    let mut watcher = tokio::spawn(watcher);
    let database = Database::new(target.clone(), 4);
    database.check_schema().await?;

    let monitor = Monitor::new(registry.clone(), loader.sandbox.clone(), config.concurrency, server.is_some());
    let mut supervisor = Supervisor::start(&config, database, loader.sandbox.clone(), registry, &monitor).await?;
    if let Some(server) = server {
        server.start(target, Some(monitor))?;
    }

    // A service stops only by a panic, and a host that has lost one must not appear healthy.
    let stopped_service = tokio::select! {
        () = signals.receive() => None,
        name = supervisor.wait_for_stopped_service() => Some(name),
        _ = &mut watcher => Some("plugin watcher"),
    };
    if stopped_service.is_none() {
        supervisor.drain(config.shutdown_grace, signals.receive()).await;
    }
    supervisor.stop().await;
    stopped_service.map_or(Ok(()), |name| Err(anyhow!("the {name} service has stopped unexpectedly")))
}
