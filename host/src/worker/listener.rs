//! Maintains one verified LISTEN connection, and forwards its notifications to the fetcher.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::sync::{mpsc, watch};
use wasmill_queue::{Database, Error, Listener, Target};

use super::messages::FetchTrigger;
use crate::logging::LogEvent;
use crate::monitoring::FloatGauge;

/// Leaders announce themselves every few seconds, so this long without a notification calls for a probe.
const IDLE_TIMEOUT: Duration = Duration::from_secs(12);
/// The jitter adds up to 100% to each delay.
const RECONNECT_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(80))
    .with_max_delay(Duration::from_millis(2500))
    .with_jitter()
    .without_max_times();
/// A lost probe usually means a transaction pooler, which a quick retry does not fix.
const PROBE_TIMEOUT_DELAY_FACTOR: u32 = 12;

pub struct NotificationListener {
    target: Target,
    /// Sends the probes.
    database: Database,
    triggers: mpsc::UnboundedSender<FetchTrigger>,
    is_listening: watch::Sender<bool>,
    listening_gauge: FloatGauge,
}

impl NotificationListener {
    pub fn new(
        target: Target,
        database: Database,
        triggers: mpsc::UnboundedSender<FetchTrigger>,
        is_listening: watch::Sender<bool>,
        listening_gauge: FloatGauge,
    ) -> Self {
        Self { target, database, triggers, is_listening, listening_gauge }
    }

    pub async fn run(self) {
        loop {
            let listener = self.connect_with_retries().await;
            tracing::debug!(event = ?LogEvent::ListenerConnected, "listening");
            self.set_listening(true);
            let error = self.forward_notifications(listener).await;
            tracing::info!(event = ?LogEvent::ListenerLost, "replacing the listener: {error}");
            self.set_listening(false);
        }
    }

    async fn connect_with_retries(&self) -> Listener {
        let mut has_warned = false;
        for (retry_count, delay) in RECONNECT_BACKOFF.build().enumerate() {
            let error = match Listener::connect(&self.target, &self.database).await {
                Ok(listener) => {
                    if has_warned {
                        tracing::info!(event = ?LogEvent::NotificationsRestored, "notifications arrive again");
                    }
                    return listener;
                }
                Err(error) => error,
            };
            let is_probe_timeout = matches!(error, Error::ProbeTimeout);
            if (is_probe_timeout || retry_count > 0) && !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(
                    event = ?LogEvent::NotificationsUnavailable,
                    "polling faster, because notifications do not reach this host: {error}"
                );
            }
            tokio::time::sleep(delay * if is_probe_timeout { PROBE_TIMEOUT_DELAY_FACTOR } else { 1 }).await;
        }
        unreachable!("the backoff has no maximum count")
    }

    fn set_listening(&self, is_listening: bool) {
        self.listening_gauge.set(is_listening.into());
        self.is_listening.send_replace(is_listening);
        let _ = self.triggers.send(FetchTrigger::ListenerChanged(is_listening));
    }

    async fn forward_notifications(&self, mut listener: Listener) -> Error {
        loop {
            let trigger = match tokio::time::timeout(IDLE_TIMEOUT, listener.receive()).await {
                Ok(notification) => notification.map(FetchTrigger::Notification),
                // The probe discards other notifications, so it counts as a gap.
                Err(_) => listener.probe(&self.database).await.map(|()| FetchTrigger::ListenerChanged(true)),
            };
            match trigger {
                Ok(trigger) => drop(self.triggers.send(trigger)),
                Err(error) => return error,
            }
        }
    }
}
