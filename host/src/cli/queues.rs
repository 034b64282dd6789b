//! `wasmill queues`.

use std::time::Duration;

use anyhow::Result;
use humantime::format_duration;
use wasmill_queue::{Database, QueueRecord};

use super::output::{OutputFormat, print_line};
use crate::terminal;

const HEADER: [&str; 5] = ["QUEUE", "STATE", "READY", "OLDEST", "HOSTS"];

#[derive(clap::Subcommand)]
pub enum QueuesCommand {
    /// List the queues and their backlogs
    List(OutputFormat),
    /// Stop starting a queue's jobs, on every host
    Pause { queue: String },
    /// Resume a paused queue
    Resume { queue: String },
}

impl QueuesCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        match self {
            Self::List(format) => format.print_list(&database.list_queues().await?, HEADER, format_row),
            Self::Pause { queue } => set_paused(database, &queue, true).await,
            Self::Resume { queue } => set_paused(database, &queue, false).await,
        }
    }
}

async fn set_paused(database: &Database, queue: &str, is_paused: bool) -> Result<()> {
    database.set_queue_paused(queue, is_paused).await?;
    print_line!("Queue {} is {}.", terminal::escape_line(queue), format_state(is_paused));
    Ok(())
}

fn format_state(is_paused: bool) -> &'static str {
    if is_paused { "paused" } else { "running" }
}

fn format_row(queue: &QueueRecord) -> [String; 5] {
    let oldest_age = queue.oldest_seconds.map(|seconds| Duration::from_secs(seconds as u64));
    [
        queue.queue.clone(),
        format_state(queue.paused).into(),
        format!("{}{}", if queue.estimated { "~" } else { "" }, queue.ready),
        oldest_age.map(|age| format_duration(age).to_string()).unwrap_or_default(),
        queue.hosts.to_string(),
    ]
}
