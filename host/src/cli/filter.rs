//! The flags that select jobs, and applying a bulk action to the jobs that match.

use anyhow::Result;
use wasmill_queue::{BulkAction, Database, JobFilter};

use super::output::create_progress_bar;

const STATES: [&str; 7] = ["scheduled", "waiting", "ready", "running", "succeeded", "failed", "cancelled"];

#[derive(clap::Args)]
pub struct FilterArgs {
    #[arg(long, value_parser = STATES)]
    state: Option<String>,
    #[arg(long)]
    kind: Option<String>,
    #[arg(long)]
    queue: Option<String>,
    #[arg(long)]
    tenant: Option<String>,
}

impl From<FilterArgs> for JobFilter {
    fn from(FilterArgs { state, kind, queue, tenant }: FilterArgs) -> Self {
        Self { state, kind, queue, tenant }
    }
}

/// Shows a progress bar, and returns the number of affected jobs.
pub async fn apply_to_matches(database: &Database, action: BulkAction, filter: &JobFilter) -> Result<u64> {
    let bar = create_progress_bar("{wide_bar} {human_pos} of {human_len} jobs, {eta} left");
    let ids = database.find_job_ids(filter, |match_count| bar.set_length(match_count as u64)).await?;
    Ok(database.apply_action(action, &ids, |batch_size| bar.inc(batch_size as u64)).await?)
}
