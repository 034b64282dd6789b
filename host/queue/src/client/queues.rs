//! Lists, pauses and resumes queues.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Queue)]
pub struct QueueRecord {
    pub queue: String,
    pub paused: bool,
    /// The number of ready jobs.
    pub ready: u64,
    /// Whether `ready` is an estimate, because there were too many jobs to count.
    pub estimated: bool,
    /// How long the oldest ready job has been ready.
    pub oldest_seconds: Option<f64>,
    /// The number of hosts that serve this queue.
    pub hosts: u32,
}

impl Database {
    pub async fn list_queues(&self) -> Result<Vec<QueueRecord>> {
        self.fetch_value(Call::new("list_queues")).await
    }

    pub async fn set_queue_paused(&self, queue: &str, is_paused: bool) -> Result<()> {
        self.fetch_rows(Call::new(if is_paused { "pause" } else { "resume" }).arg(queue)).await.map(drop)
    }
}
