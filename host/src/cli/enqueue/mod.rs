//! `wasmill enqueue`.

mod lines;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytesize::ByteSize;
use humantime::parse_duration;
use wasmill_queue::{Database, EnqueueOptions, JobState, JobSummary};

use super::input::read_args;
use super::output::{format_timestamp, print_json, print_line};
use crate::terminal;

#[derive(clap::Args)]
pub struct EnqueueCommand {
    kind: String,
    /// The args, @FILE to read them from a file, or - for stdin
    #[arg(value_name = "JSON", default_value = "{}", allow_negative_numbers = true)]
    args: String,
    /// Wait for the job to finish, print its result, and fail unless it succeeded
    #[arg(long)]
    wait: bool,
    /// Print the whole job as JSON
    #[arg(long)]
    json: bool,
    #[arg(long)]
    queue: Option<String>,
    #[arg(long)]
    tenant: Option<String>,
    /// A job with a higher priority runs first
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<i32>,
    /// The earliest start time, such as 2030-01-31T09:00+01:00. Without a zone it is UTC
    #[arg(long, value_name = "TIME", conflicts_with = "delay")]
    run_at: Option<String>,
    /// The delay before the job can start, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    delay: Option<Duration>,
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// Lower the plugin's fuel limit
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Lower the plugin's memory limit
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Lower the plugin's timeout
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    #[arg(long, value_name = "JSON")]
    meta: Option<String>,
    /// Jobs with this key run one at a time, in order
    #[arg(long, value_name = "KEY")]
    order_key: Option<String>,
    /// Jobs with this key share the limit that is set for it
    #[arg(long, value_name = "KEY")]
    limit_key: Option<String>,
    /// Wait for these jobs to succeed
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    after: Vec<i64>,
    /// Run even if a job in --after fails or is cancelled
    #[arg(long, requires = "after")]
    regardless: bool,
    /// While a job of this kind and tenant with this key is unfinished, print its id instead
    #[arg(long, value_name = "KEY")]
    unique_key: Option<String>,
    /// Start this long after the last enqueue with the key, using that enqueue's args
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "unique_key")]
    debounce: Option<Duration>,
    /// Enqueue at most one job with the key in this interval
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "unique_key")]
    throttle: Option<Duration>,
    /// Enqueue one job for each line of JSON in FILE, or - for stdin, in one transaction
    #[arg(long, value_name = "FILE", conflicts_with_all = ["args", "wait", "json", "unique_key"])]
    lines: Option<PathBuf>,
}

impl EnqueueCommand {
    pub async fn run(self, database: &Database) -> Result<ExitCode> {
        let options = EnqueueOptions {
            queue: self.queue,
            tenant: self.tenant,
            priority: self.priority,
            run_at: self.run_at,
            delay: self.delay,
            max_attempts: self.max_attempts,
            fuel: self.fuel,
            memory_bytes: self.memory.map(|size| size.as_u64()),
            timeout: self.timeout,
            meta: self.meta,
            order_key: self.order_key,
            limit_key: self.limit_key,
            after: self.after,
            regardless: self.regardless,
            unique_key: self.unique_key,
            debounce: self.debounce,
            throttle: self.throttle,
        };
        if let Some(file) = &self.lines {
            print_line!("Enqueued {} jobs.", lines::enqueue_lines(database, &self.kind, file, &options).await?);
            return Ok(ExitCode::SUCCESS);
        }
        let id = database.enqueue(&self.kind, &read_args(&self.args)?, &options).await?;
        if self.wait {
            wait_for_job(database, id).await?;
        } else if !self.json {
            print_line!("{id}");
            return Ok(ExitCode::SUCCESS);
        }
        let job = database.get_job(id).await?;
        let has_succeeded = job.state == JobState::Succeeded;
        if self.json {
            print_json(&job)?;
        } else if has_succeeded {
            print_line!("{}", terminal::escape_json(job.result.as_ref().map_or("null", |result| result.get())));
        } else {
            eprintln!(
                "job {id} {}\n{}",
                job.state,
                terminal::indent_block(job.error.as_deref().unwrap_or_default(), "  ")
            );
        }
        Ok(if !self.wait || has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Reports on stderr each failed attempt, and whether the job is still unclaimed after a second.
async fn wait_for_job(database: &Database, id: i64) -> Result<()> {
    let (started_at, mut reported_attempt, mut has_reported_unclaimed) = (Instant::now(), 0, false);
    let report_delay = |job: &JobSummary| match (job.state, &job.error) {
        (JobState::Scheduled, Some(error)) if job.attempt > reported_attempt => {
            reported_attempt = job.attempt;
            let (retry_at, error) = (format_timestamp(&job.run_at), terminal::truncate_line(error, 200));
            eprintln!("attempt {} failed, next at {retry_at}: {error}", job.attempt);
        }
        (JobState::Ready, _) if !has_reported_unclaimed && started_at.elapsed().as_secs() >= 1 => {
            has_reported_unclaimed = true;
            eprintln!("job {id} is waiting for a host. `wasmill doctor` reports whether one serves it");
        }
        _ => {}
    };
    Ok(database.wait_for_job(id, None, report_delay).await?)
}
