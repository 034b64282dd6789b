//! `wasmill jobs list`.

use anyhow::Result;
use wasmill_queue::{Database, JobSummary};

use crate::cli::filter::FilterArgs;
use crate::cli::output::{OutputFormat, format_timestamp, get_first_line};

const MAX_PAGE_SIZE: u32 = 2000;
const HEADER: [&str; 8] = ["ID", "KIND", "QUEUE", "TENANT", "STATE", "ATTEMPT", "CREATED", "ERROR"];

#[derive(clap::Args)]
pub struct ListCommand {
    #[command(flatten)]
    filter: FilterArgs,
    /// List only smaller ids, to get the next page
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
    #[command(flatten)]
    format: OutputFormat,
}

impl ListCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        let (filter, mut before, mut jobs) = (self.filter.into(), self.before, Vec::new());
        loop {
            let page_size = (self.limit - jobs.len() as u32).min(MAX_PAGE_SIZE);
            let page = database.list_jobs(&filter, before, page_size).await?;
            jobs.extend(page.jobs);
            before = page.next;
            if before.is_none() || jobs.len() as u32 >= self.limit {
                return self.format.print_list(&jobs, HEADER, format_row);
            }
        }
    }
}

fn format_row(job: &JobSummary) -> [String; 8] {
    [
        job.id.to_string(),
        job.kind.clone(),
        job.queue.clone(),
        job.tenant.clone().unwrap_or_default(),
        job.state.to_string(),
        job.attempt.to_string(),
        format_timestamp(&job.created_at),
        get_first_line(job.error.as_deref()).into(),
    ]
}
