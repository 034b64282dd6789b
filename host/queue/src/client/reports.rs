//! Reads the dashboard's reports.
//!
//! Postgres stores statistics as `float8`, and writes a whole number as `3` and a large one as `1e+15`. `Number`
//! accepts both, and unlike `f64` it does not turn `3` into `3.0`.

use serde::{Deserialize, Serialize};
use serde_json::Number;
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;
use crate::worker::complete::Outcome;

/// Estimated from a histogram, so each value is up to 20% too high.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Spread)]
pub struct Percentiles {
    #[schema(value_type = f64)]
    pub p50: Number,
    #[schema(value_type = f64)]
    pub p95: Number,
    #[schema(value_type = f64)]
    pub p99: Number,
    #[schema(value_type = f64)]
    pub max: Number,
}

/// The current number of jobs in each state, and of hosts. Counts of 20,000 or more are estimates.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    #[schema(format = DateTime)]
    pub now: String,
    pub ready: u64,
    pub scheduled: u64,
    pub waiting: u64,
    pub running: u64,
    pub failed: u64,
    pub hosts: u32,
    /// The periods of the last 15 minutes that have statistics, oldest first.
    pub periods: Vec<Period>,
}

/// The statistics of 5 seconds.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Period {
    /// The start of the period.
    #[schema(format = DateTime)]
    pub at: String,
    /// The number of attempts that succeeded.
    #[schema(value_type = f64)]
    pub succeeded: Number,
    /// The number of attempts that failed.
    #[schema(value_type = f64)]
    pub failures: Number,
    /// The number of ready jobs, if a host measured it in this period.
    #[schema(value_type = Option<f64>)]
    pub backlog: Option<Number>,
    /// The time from claimable to started, in microseconds.
    pub pickup_us: Option<Percentiles>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Host)]
pub struct HostRecord {
    pub name: String,
    /// Null if the host serves every queue.
    pub queues: Option<Vec<String>>,
    /// The number of loaded plugins.
    pub plugins: u32,
    /// Whether the host receives notifications. Otherwise it only polls.
    pub listening: bool,
    /// The host's clock minus the database's clock.
    #[schema(value_type = f64)]
    pub clock_skew_seconds: Number,
    #[schema(format = DateTime)]
    pub started_at: String,
    #[schema(format = DateTime)]
    pub seen_at: String,
}

/// The failed jobs that have the same kind, outcome and cause.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FailureGroup {
    pub kind: String,
    pub outcome: Outcome,
    /// The first line of the error, with `#` for each number except an HTTP status.
    pub cause: Option<String>,
    /// The number of jobs.
    pub jobs: u64,
    pub latest_job_id: i64,
    #[schema(format = DateTime)]
    pub latest_at: String,
}

/// One tenant's totals for one day.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantUsage {
    /// Null for the jobs that have no tenant.
    pub tenant: Option<String>,
    #[schema(value_type = f64)]
    pub attempts: Number,
    #[schema(value_type = f64)]
    pub failures: Number,
    #[schema(value_type = f64)]
    pub fuel: Number,
    /// The run time of the attempts.
    #[schema(value_type = f64)]
    pub seconds: Number,
}

impl Database {
    pub async fn get_overview(&self) -> Result<Overview> {
        self.fetch_value(Call::new("get_overview")).await
    }

    pub async fn list_hosts(&self) -> Result<Vec<HostRecord>> {
        self.fetch_value(Call::new("list_hosts")).await
    }

    pub async fn get_failure_report(&self) -> Result<Vec<FailureGroup>> {
        self.fetch_value(Call::new("get_failure_report")).await
    }

    pub async fn get_tenant_report(&self, days_ago: u32) -> Result<Vec<TenantUsage>> {
        self.fetch_value(Call::new("get_tenant_report").arg(days_ago)).await
    }
}
