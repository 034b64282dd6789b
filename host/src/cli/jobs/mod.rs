//! `wasmill jobs`.

mod bulk;
mod list;
mod show;
mod tail;

use anyhow::Result;
use wasmill_queue::{BulkAction, Database};

#[derive(clap::Subcommand)]
pub enum JobsCommand {
    /// List the newest jobs
    List(list::ListCommand),
    /// Show one job, with each attempt's error, logs and resource usage
    Show(show::ShowCommand),
    /// Print a line for each change of a job's state
    Tail(tail::TailCommand),
    /// Cancel jobs, including running ones
    Cancel(bulk::BulkCommand),
    /// Enqueue a copy of each finished job. A filter skips the jobs that already have one
    Retry(bulk::BulkCommand),
    /// Delete jobs with their history, and stop the unfinished ones
    Delete(bulk::BulkCommand),
}

impl JobsCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        match self {
            Self::List(command) => command.run(database).await,
            Self::Show(command) => command.run(database).await,
            Self::Tail(command) => command.run(database).await,
            Self::Cancel(command) => command.run(database, BulkAction::Cancel).await,
            Self::Retry(command) => command.run(database, BulkAction::Retry).await,
            Self::Delete(command) => command.run(database, BulkAction::Delete).await,
        }
    }
}
