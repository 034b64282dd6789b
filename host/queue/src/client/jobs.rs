//! Reads, cancels and retries single jobs.

use std::fmt;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;
use crate::worker::complete::Outcome;

/// For the calls whose cost grows with their input.
pub(super) const CLIENT_TIMEOUT: Duration = Duration::from_secs(300);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The state of a job. `succeeded`, `failed` and `cancelled` are final.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = State)]
pub enum JobState {
    Scheduled,
    Waiting,
    Ready,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl fmt::Display for JobState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A job without its args and result, which can be large.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct JobSummary {
    pub id: i64,
    pub kind: String,
    pub queue: String,
    pub tenant: Option<String>,
    pub state: JobState,
    pub attempt: u32,
    /// The first 500 characters of the latest error.
    pub error: Option<String>,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[schema(format = DateTime)]
    pub run_at: String,
    #[schema(format = DateTime)]
    pub started_at: Option<String>,
    #[schema(format = DateTime)]
    pub finished_at: Option<String>,
}

/// A job with its attempts and steps.
// The job's own JSON is a `RawValue`, so that its numbers keep every digit.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Job)]
pub struct JobRecord {
    pub id: i64,
    pub kind: String,
    pub queue: String,
    pub tenant: Option<String>,
    pub state: JobState,
    pub priority: i32,
    #[schema(value_type = Value)]
    pub args: Box<RawValue>,
    #[schema(value_type = Value)]
    pub result: Option<Box<RawValue>>,
    pub error: Option<String>,
    #[schema(value_type = Value)]
    pub meta: Option<Box<RawValue>>,
    pub attempt: u32,
    pub parent_id: Option<i64>,
    /// Set if this job is a copy that a retry created.
    pub original_id: Option<i64>,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[schema(format = DateTime)]
    pub run_at: String,
    #[schema(format = DateTime)]
    pub started_at: Option<String>,
    #[schema(format = DateTime)]
    pub finished_at: Option<String>,
    pub unique_key: Option<String>,
    pub order_key: Option<String>,
    pub limit_key: Option<String>,
    /// The ids of the jobs that this job depends on.
    pub after: Option<Vec<i64>>,
    pub progress: Option<Progress>,
    pub idempotency_key: String,
    /// The number of ancestors of a child job. Only `wasmill try` uses it.
    #[serde(skip_serializing)]
    pub depth: Option<u32>,
    pub max_attempts: Option<u32>,
    pub fuel: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub timeout_ms: Option<u64>,
    /// The last 100 attempts.
    pub attempts: Vec<AttemptRecord>,
    /// The last 100 saved steps.
    pub steps: Vec<StepRecord>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub done: u64,
    pub total: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Step)]
pub struct StepRecord {
    pub name: String,
    pub repetition: u32,
    #[schema(value_type = Value)]
    pub value: Box<RawValue>,
    #[schema(format = DateTime)]
    pub saved_at: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Attempt)]
pub struct AttemptRecord {
    pub attempt: u32,
    pub outcome: Outcome,
    pub error: Option<String>,
    pub fuel: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub plugin_version: Option<String>,
    pub logs: Option<String>,
    #[schema(format = DateTime)]
    pub started_at: String,
    #[schema(format = DateTime)]
    pub finished_at: String,
}

impl Database {
    pub async fn get_job(&self, id: i64) -> Result<JobRecord> {
        self.fetch_value(Call::new("get_job").arg(id).with_timeout(CLIENT_TIMEOUT)).await
    }

    pub async fn summarize_job(&self, id: i64) -> Result<JobSummary> {
        self.fetch_value(Call::new("summarize_job").arg(id)).await
    }

    /// Skips the `ids` of jobs that do not exist.
    pub async fn summarize_jobs(&self, ids: &[i64]) -> Result<Vec<JobSummary>> {
        self.fetch_value(Call::new("summarize_jobs").array(ids)).await
    }

    /// Polls until the job has finished or `timeout` has elapsed, and calls `on_poll` after every poll but the last.
    pub async fn wait_for_job(
        &self,
        id: i64,
        timeout: Option<Duration>,
        mut on_poll: impl FnMut(&JobSummary),
    ) -> Result<()> {
        let started_at = Instant::now();
        loop {
            let remaining = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started_at.elapsed()));
            let poll_interval = (started_at.elapsed() / 4).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
            tokio::time::sleep(poll_interval.min(remaining)).await;
            let job = self.summarize_job(id).await?;
            if job.finished_at.is_some() || remaining.is_zero() {
                return Ok(());
            }
            on_poll(&job);
        }
    }

    /// Returns false if the job had already finished.
    pub async fn cancel_job(&self, id: i64) -> Result<bool> {
        self.fetch_value(Call::new("cancel").arg(id)).await
    }

    /// Enqueues a copy of the job, and returns the id of the copy.
    pub async fn retry_job(&self, id: i64) -> Result<i64> {
        self.fetch_value(Call::new("retry").arg(id)).await
    }
}
