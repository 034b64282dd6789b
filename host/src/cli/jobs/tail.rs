//! `wasmill jobs tail`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use wasmill_queue::{Database, JobFilter, JobSummary};

use crate::cli::filter::FilterArgs;
use crate::cli::output::{OutputFormat, format_timestamp, get_first_line, print_line};
use crate::terminal;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const INITIAL_LINE_COUNT: usize = 10;
/// Each poll reads this many of the newest jobs.
const WINDOW_SIZE: u32 = 500;
/// The maximum number of unfinished jobs that are still polled after they have left the window.
const MAX_TRACKED_JOBS: usize = 2000;

type JobsById = BTreeMap<i64, JobSummary>;

#[derive(clap::Args)]
pub struct TailCommand {
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    format: OutputFormat,
}

impl TailCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        let filter = self.filter.into();
        let mut previous_jobs: Option<JobsById> = None;
        loop {
            let jobs = poll_jobs(database, &filter, previous_jobs.as_ref()).await?;
            let skip_count = if previous_jobs.is_none() { jobs.len().saturating_sub(INITIAL_LINE_COUNT) } else { 0 };
            for job in jobs.values().skip(skip_count) {
                let previous = previous_jobs.as_ref().and_then(|jobs| jobs.get(&job.id));
                if previous.is_some_and(|previous| (previous.state, previous.attempt) == (job.state, job.attempt)) {
                    continue;
                }
                if self.format.json {
                    print_line!("{}", terminal::escape_json(&serde_json::to_string(job)?));
                } else {
                    print_line!("{}", format_line(job).trim_end());
                }
            }
            previous_jobs = Some(jobs);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// Returns the newest jobs, and those of `previous_jobs` that are older and were unfinished.
async fn poll_jobs(database: &Database, filter: &JobFilter, previous_jobs: Option<&JobsById>) -> Result<JobsById> {
    let newest_jobs = database.list_jobs(filter, None, WINDOW_SIZE).await?.jobs;
    let lowest_id = newest_jobs.last().map_or(i64::MAX, |job| job.id);
    let has_no_overlap = previous_jobs.is_some_and(|jobs| jobs.range(lowest_id..).next().is_none());
    if has_no_overlap && newest_jobs.len() == WINDOW_SIZE as usize {
        eprintln!("… jobs arrive faster than they can be shown, so some are skipped");
    }
    let tracked_ids: Vec<i64> = previous_jobs
        .into_iter()
        .flat_map(|jobs| jobs.range(..lowest_id).rev())
        .filter(|(_, job)| job.finished_at.is_none() && filter.state.is_none())
        .map(|(id, _)| *id)
        .take(MAX_TRACKED_JOBS)
        .collect();
    let tracked_jobs = database.summarize_jobs(&tracked_ids).await?;
    Ok(newest_jobs.into_iter().chain(tracked_jobs).map(|job| (job.id, job)).collect())
}

fn format_line(job: &JobSummary) -> String {
    let changed_at = format_timestamp(job.finished_at.as_ref().or(job.started_at.as_ref()).unwrap_or(&job.created_at));
    let error = terminal::truncate_line(get_first_line(job.error.as_deref()), 120);
    format!("{changed_at}  {:<8} {:<10} {}  attempt {}  {error}", job.id, job.state, job.kind, job.attempt)
}
