//! Keeps this host's row in the database up to date.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use wasmill_queue::{Database, HostDescription, HostRegistration};

use super::host_group::get_host_group;
use super::retry::Retry;
use super::storable_text::escape_non_ascii;
use crate::config::HostConfig;
use crate::logging::LogEvent;
use crate::monitoring::{Failures, FloatGauge};
use crate::plugins::RegistrySnapshot;
use crate::terminal;

const INTERVAL: Duration = Duration::from_secs(30);

/// A change of any of these updates the row at once.
pub struct RegistrationInputs {
    pub registry: watch::Receiver<RegistrySnapshot>,
    pub is_listening: watch::Receiver<bool>,
    pub failures: Arc<Failures>,
}

pub struct Registration {
    host_id: i64,
    queues: Vec<String>,
    concurrency: usize,
    database: Database,
    inputs: RegistrationInputs,
    group_size: watch::Sender<u32>,
    notify_queue_usage: FloatGauge,
}

impl Registration {
    pub fn new(
        host_id: i64,
        config: &HostConfig,
        database: Database,
        inputs: RegistrationInputs,
        group_size: watch::Sender<u32>,
        notify_queue_usage: FloatGauge,
    ) -> Self {
        let (queues, concurrency) = (config.queues.clone(), config.concurrency);
        Self { host_id, queues, concurrency, database, inputs, group_size, notify_queue_usage }
    }

    pub async fn run(mut self) {
        let mut retry = Retry::new("report to the database", self.inputs.failures.clone());
        let (mut includes_plugins, mut has_logged_ready) = (true, false);
        loop {
            let is_complete = {
                let plugins = self.inputs.registry.borrow_and_update();
                // A deploy may have coincided with another reason to update the row.
                includes_plugins |= plugins.has_changed();
                plugins.is_complete
            };
            match self.register_host(includes_plugins).await {
                Ok(registration) if registration.is_registered => drop(retry.record_success()),
                Ok(_) => {
                    includes_plugins = true;
                    continue;
                }
                Err(error) => {
                    retry.wait_after_failure(&error).await;
                    continue;
                }
            }
            if is_complete && !std::mem::replace(&mut has_logged_ready, true) {
                let plugins = self.inputs.registry.borrow().versions.len();
                tracing::info!(event = ?LogEvent::HostReady, plugins, concurrency = self.concurrency, "ready");
            }
            includes_plugins = tokio::select! {
                Ok(()) = self.inputs.registry.changed() => true,
                Ok(()) = self.inputs.is_listening.changed() => false,
                () = self.inputs.failures.changed.notified() => false,
                () = tokio::time::sleep(INTERVAL) => false,
            };
        }
    }

    pub async fn register_host(&self, includes_plugins: bool) -> wasmill_queue::Result<HostRegistration> {
        let (plugins, listening) = (self.inputs.registry.borrow().clone(), *self.inputs.is_listening.borrow());
        let statuses = includes_plugins.then(|| plugins.list_statuses());
        let scheduled =
            plugins.versions.iter().filter(|(_, version)| includes_plugins && !version.schedules.is_empty());
        // Escaped, since the database's encoding may lack a character of the error.
        let describe_failure =
            |(operation, error): (_, String)| format!("cannot {operation}: {}", escape_non_ascii(&error));
        let failures: Vec<String> = self.inputs.failures.list().into_iter().map(describe_failure).collect();
        let host = HostDescription {
            id: self.host_id,
            name: &format!("{}:{}", sysinfo::System::host_name().unwrap_or_default(), std::process::id()),
            host_group: &get_host_group(&self.queues, &plugins),
            queues: &self.queues,
            plugins: statuses.as_deref(),
            schedules: scheduled.map(|(kind, version)| (&**kind, &*version.schedules)).collect(),
            listening,
            failures: &failures,
        };
        let registration = self.database.register_host(host).await?;
        self.group_size.send_replace(registration.group_size);
        self.notify_queue_usage.set(registration.notify_queue.usage);
        if let Some(warning) = registration.notify_queue.get_warning() {
            tracing::warn!(event = ?LogEvent::NotifyQueueFilling, "{}", terminal::escape_line(&warning));
        }
        Ok(registration)
    }
}
