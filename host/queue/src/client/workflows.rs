//! Reads the graph of the jobs that are related to one job.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::jobs::JobSummary;
use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Workflow {
    pub jobs: Vec<JobSummary>,
    /// Whether the graph is truncated, because it has more than 40 jobs.
    #[serde(rename = "cut")]
    pub is_truncated: bool,
    pub edges: Vec<WorkflowEdge>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkflowEdge {
    pub source: i64,
    pub target: i64,
    pub link: EdgeType,
}

/// Whether the target job depends on the source job, is its child, or is its copy.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EdgeType {
    After,
    Child,
    Retry,
}

impl Database {
    pub async fn get_workflow(&self, job_id: i64) -> Result<Workflow> {
        self.fetch_value(Call::new("get_workflow").arg(job_id)).await
    }
}
