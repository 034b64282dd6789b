//! The background tasks that any host may run.

use std::time::Duration;

use serde::Deserialize;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaintenanceTask {
    /// Fires schedules, and makes due scheduled jobs ready.
    Promote,
    /// Makes the waiting jobs ready that are no longer blocked.
    Admit,
    /// Requeues the jobs of expired leases.
    Rescue,
    /// Carries out cancel requests and deletions.
    Cancel,
    Prune,
}

impl MaintenanceTask {
    /// Completes "cannot …" in a message.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Promote => "start scheduled jobs",
            Self::Admit => "admit waiting jobs",
            Self::Rescue => "recover expired leases",
            Self::Cancel => "finish cancelled jobs",
            Self::Prune => "prune old jobs",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchStatus {
    /// The batch was empty, most likely because another host has just run the task.
    Idle,
    Done,
    More,
}

#[derive(Debug, Deserialize)]
pub struct DueMaintenance {
    pub tasks: Vec<MaintenanceTask>,
    /// How long until `MaintenanceTask::Promote` has work.
    pub next_promotion_ms: u64,
}

impl Database {
    /// Processes one bounded batch.
    pub async fn run_maintenance(&self, task: MaintenanceTask) -> Result<BatchStatus> {
        let function = match task {
            MaintenanceTask::Promote => "promote_jobs",
            MaintenanceTask::Admit => "admit_jobs",
            MaintenanceTask::Rescue => "rescue_jobs",
            MaintenanceTask::Cancel => "process_cancellations",
            MaintenanceTask::Prune => "prune_jobs",
        };
        self.fetch_value(Call::new(function).with_timeout(Duration::from_secs(60))).await
    }
}
