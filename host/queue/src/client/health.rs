//! Reads the state of the database and the hosts, for `wasmill doctor`.

use std::time::Duration;

use serde::Deserialize;

use crate::connection::call::Call;
use crate::connection::pool::{Database, decode_json};
use crate::error::Result;
use crate::worker::hosts::NotifyQueue;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(120);
const ACCESS_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Deserialize)]
pub struct Health {
    pub hosts: Vec<HostHealth>,
    #[serde(rename = "unserved")]
    pub unserved_backlogs: Vec<UnservedBacklog>,
    #[serde(rename = "refused_plugins")]
    pub rejected_plugins: Vec<RejectedPlugin>,
    pub failing_schedules: Vec<String>,
    pub has_public_access: bool,
    pub is_counter_behind: bool,
    pub old_snapshots: Vec<String>,
    /// Whether the schema's owner can read other roles' rows of `pg_stat_activity`.
    #[serde(rename = "sees_all_sessions")]
    pub can_read_all_sessions: bool,
    #[serde(rename = "notify_off")]
    pub is_notify_disabled: bool,
    pub notify_queue: NotifyQueue,
    #[serde(rename = "durable")]
    pub is_durable: bool,
    #[serde(rename = "autovacuum")]
    pub is_autovacuum_enabled: bool,
    pub clock_us: i64,
}

#[derive(Debug, Deserialize)]
pub struct HostHealth {
    pub name: String,
    #[serde(rename = "listening")]
    pub is_listening: bool,
    #[serde(rename = "skew_s")]
    pub clock_skew_seconds: f64,
    pub failures: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct RejectedPlugin {
    pub kind: String,
    pub host: String,
    pub error: String,
    /// Whether an earlier version still runs jobs.
    pub is_serving: bool,
}

/// Ready jobs that no running host would claim.
#[derive(Debug, Deserialize)]
pub struct UnservedBacklog {
    pub queue: String,
    pub kind: String,
    #[serde(rename = "queue_served")]
    pub is_queue_served: bool,
}

impl Database {
    pub async fn get_health(&self) -> Result<Health> {
        self.fetch_value(Call::new("get_health").with_timeout(HEALTH_TIMEOUT)).await
    }

    /// Returns the name of the connected role, and the access levels that it was granted.
    pub async fn get_role_access(&self) -> Result<(String, Vec<String>)> {
        let statement = "select json_build_array(current_user, array(
            select access from unnest('{enqueue,read,operate,host,sql}'::text[]) as access
            where has_function_privilege('wasmill.may_' || access || '()', 'execute')))";
        decode_json(&self.run_statement(statement.into(), ACCESS_TIMEOUT).await?[0], 0)
    }
}
