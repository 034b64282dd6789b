//! Registers a host, with its plugins and their schedules.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginStatus {
    pub kind: String,
    /// The version that serves, if any does.
    pub version: Option<String>,
    /// Why the newest files were rejected.
    pub error: Option<String>,
    pub settings: Option<PluginSettingsSummary>,
}

/// A plugin's limits, and the names of its grants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PluginSettingsSummary {
    pub fuel: u64,
    pub memory_bytes: u64,
    /// A duration, such as `1m 30s`.
    pub timeout: String,
    pub max_attempts: u32,
    pub reuse: bool,
    pub grants: Vec<String>,
}

/// SQL applies the defaults and validates it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Schedule {
    pub name: String,
    pub cron: String,
    /// JSON text.
    pub args: String,
    pub zone: Option<String>,
    pub tenant: Option<String>,
    pub queue: Option<String>,
    pub priority: Option<i32>,
    pub catch_up: Option<String>,
    pub overlap: Option<bool>,
}

pub struct HostDescription<'a> {
    pub id: i64,
    pub name: &'a str,
    pub host_group: &'a str,
    /// Empty for every queue.
    pub queues: &'a [String],
    /// Absent when unchanged since the last call.
    pub plugins: Option<&'a [PluginStatus]>,
    /// By kind. It counts only together with `plugins`.
    pub schedules: HashMap<&'a str, &'a [Schedule]>,
    pub listening: bool,
    /// One message for each operation that keeps failing.
    pub failures: &'a [String],
}

#[derive(Debug, Deserialize)]
pub struct HostRegistration {
    /// False if the database has no live row for this host, and needs its plugins again.
    pub is_registered: bool,
    pub installation_id: String,
    pub group_size: u32,
    pub notify_queue: NotifyQueue,
}

#[derive(Debug, Deserialize)]
pub struct NotifyQueue {
    /// From 0 to 1. At 1, every commit that notifies fails.
    pub usage: f64,
    pub suspect: Option<String>,
}

impl NotifyQueue {
    /// A healthy queue is almost empty, so even 1% means that a listener is stuck.
    pub fn get_warning(&self) -> Option<String> {
        let suspect = self.suspect.as_deref().unwrap_or("a session that only a member of pg_read_all_stats can see");
        (self.usage >= 0.01).then(|| {
            format!(
                "the notification queue is {:.1}% full, and at 100% commits that enqueue will fail. The stuck \
                 listener is most likely {suspect}. End its transaction, or stop it with pg_terminate_backend",
                self.usage * 100.0
            )
        })
    }
}

impl Database {
    pub async fn register_host(&self, host: HostDescription<'_>) -> Result<HostRegistration> {
        let call = Call::new("register_host")
            .arg(host.id)
            .arg(host.name)
            .arg(host.host_group)
            .nullable_array(Some(host.queues).filter(|queues| !queues.is_empty()))
            .arg(host.plugins.map(serde_json::to_string).transpose()?)
            .arg(host.listening)
            .arg(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros())
            .arg(serde_json::to_string(&host.schedules)?)
            .array(host.failures);
        self.fetch_value(call).await
    }

    pub async fn validate_schedules(&self, kind: &str, schedules: &[Schedule]) -> Result<()> {
        self.fetch_rows(Call::new("validate_plugin_schedules").arg(kind).arg(serde_json::to_string(schedules)?))
            .await
            .map(drop)
    }

    pub async fn unregister_host(&self, id: i64) -> Result<()> {
        self.fetch_rows(Call::new("unregister_host").arg(id)).await.map(drop)
    }
}
