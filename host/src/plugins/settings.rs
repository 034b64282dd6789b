//! Parses and validates `<kind>.toml`, in which the operator sets a plugin's limits, grants and schedules.

use std::collections::{BTreeMap, HashSet};
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use humantime::format_duration;
use serde::Deserialize;
use serde_json::{Value, json};
use wasmill_queue::PluginSettingsSummary;
use wasmill_queue::{Schedule, is_valid_kind};
use wasmill_sandbox::{
    ChildrenGrant, DirectoryGrant, Environment, Grants, HttpGrant, Limits, SecretSource, SnapshotSettings,
};

use super::sql_pool::SqlGrant;
use crate::text::parse_toml;

const MAX_DURATION: Duration = Duration::from_secs(365 * 86_400);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSettings {
    fuel: NonZeroU64,
    memory: ByteSize,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    pub max_attempts: NonZeroU32,
    /// The maximum delay before the second attempt. It doubles for each later attempt.
    #[serde(with = "humantime_serde")]
    pub backoff: Duration,
    #[serde(with = "humantime_serde")]
    pub max_backoff: Duration,
    reuse: bool,
    config: toml::Table,
    http: Option<Arc<HttpGrant>>,
    secrets: Option<BTreeMap<String, SecretSource>>,
    pub files: Option<BTreeMap<String, DirectoryGrant>>,
    children: Option<ChildrenGrant>,
    pub sql: Option<SqlGrant>,
    schedule: Vec<ScheduleSettings>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScheduleSettings {
    name: Option<String>,
    cron: String,
    args: Option<toml::Value>,
    zone: Option<String>,
    tenant: Option<String>,
    queue: Option<String>,
    priority: Option<i32>,
    catch_up: Option<String>,
    overlap: Option<bool>,
}

impl Default for PluginSettings {
    fn default() -> Self {
        let Limits { fuel, memory, timeout } = Limits::default();
        Self {
            fuel: fuel.try_into().expect("the default is not zero"),
            memory,
            timeout,
            max_attempts: NonZeroU32::new(20).expect("20 is not zero"),
            backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(6 * 3600),
            reuse: false,
            config: toml::Table::new(),
            http: None,
            secrets: None,
            files: None,
            children: None,
            sql: None,
            schedule: Vec::new(),
        }
    }
}

impl PluginSettings {
    pub fn parse(text: &str) -> Result<Self> {
        let settings: Self = parse_toml(text)?;
        settings.validate_values()?;
        Ok(settings)
    }

    fn validate_values(&self) -> Result<()> {
        ensure!(i64::try_from(self.fuel.get()).is_ok(), "`fuel` must be below 2^63, but is {}", self.fuel);
        ensure!(
            self.memory >= ByteSize::kib(64),
            "`memory` must be at least 64KiB, but is {}. Specify a unit, as in \"64MiB\"",
            self.memory
        );
        ensure!(
            (Duration::from_millis(1)..=MAX_DURATION).contains(&self.timeout),
            "`timeout` must be from 1ms to 365days, but is {}",
            format_duration(self.timeout)
        );
        for (name, delay) in [("backoff", self.backoff), ("max_backoff", self.max_backoff)] {
            ensure!(delay <= MAX_DURATION, "`{name}` must be at most 365days, but is {}", format_duration(delay));
        }
        for kind in self.children.iter().flat_map(|children| &children.kinds) {
            ensure!(is_valid_kind(kind), "[children] lists {kind:?}, which is not a valid kind. List each full name");
        }
        let mut schedule_names = HashSet::new();
        for Schedule { name, .. } in self.get_schedules() {
            ensure!(!schedule_names.contains(&name), "two [[schedule]] tables are named {name:?}. Set a unique `name`");
            schedule_names.insert(name);
        }
        Ok(())
    }

    pub fn get_limits(&self) -> Limits {
        Limits { fuel: self.fuel.get(), memory: self.memory, timeout: self.timeout }
    }

    pub fn get_grants(&self) -> Grants {
        let classify_statements = |sql: &SqlGrant| {
            sql.statements.iter().map(|(name, statement)| (name.clone(), statement.is_write())).collect()
        };
        Grants {
            http: self.http.clone(),
            secrets: self.secrets.clone(),
            files: self.files.clone(),
            children: self.children.clone(),
            statements: self.sql.as_ref().map(classify_statements),
            config: to_json(self.config.clone().into()).to_string(),
            reuse: self.reuse,
            defers_secrets: false,
        }
    }

    pub fn get_snapshot_settings(&self) -> SnapshotSettings {
        let values = self.config.iter().filter_map(|(name, value)| match to_json(value.clone()) {
            Value::Array(_) | Value::Object(_) => None,
            Value::String(text) => Some((name.clone(), text)),
            scalar => Some((name.clone(), scalar.to_string())),
        });
        let secret_names = self.secrets.iter().flat_map(BTreeMap::keys).cloned().collect();
        let directory_names = self.files.iter().flat_map(BTreeMap::keys).cloned().collect();
        let environment = Environment { values: values.collect(), secret_names, directory_names };
        SnapshotSettings { memory: self.memory, environment }
    }

    pub fn get_schedules(&self) -> Vec<Schedule> {
        let to_schedule = |ScheduleSettings { name, cron, args, zone, tenant, queue, priority, catch_up, overlap }| {
            let args = args.map_or(json!({}), to_json).to_string();
            Schedule {
                name: name.unwrap_or("default".into()),
                cron,
                args,
                zone,
                tenant,
                queue,
                priority,
                catch_up,
                overlap,
            }
        };
        self.schedule.iter().cloned().map(to_schedule).collect()
    }

    /// The settings that are published in the database. They contain no secret, path or config value.
    pub fn get_summary(&self) -> PluginSettingsSummary {
        PluginSettingsSummary {
            fuel: self.fuel.into(),
            memory_bytes: self.memory.as_u64(),
            timeout: format_duration(self.timeout).to_string(),
            max_attempts: self.max_attempts.get(),
            reuse: self.reuse,
            grants: self.get_grants().list_granted().into_iter().map(String::from).collect(),
        }
    }
}

/// JSON has no date type, so a TOML datetime becomes a string.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(datetime) => datetime.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
        scalar => json!(scalar),
    }
}
