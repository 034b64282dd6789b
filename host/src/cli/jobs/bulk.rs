//! `wasmill jobs cancel`, `retry` and `delete`.

use anyhow::{Result, ensure};
use wasmill_queue::{BulkAction, Database, JobFilter};

use crate::cli::filter::{FilterArgs, apply_to_matches};
use crate::cli::output::print_line;

#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub struct BulkCommand {
    #[arg(value_name = "ID", conflicts_with_all = ["state", "kind", "queue", "tenant", "all"])]
    ids: Vec<i64>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Select every job
    #[arg(long)]
    all: bool,
    /// Only print the number of matching jobs
    #[arg(long, conflicts_with = "ids")]
    dry_run: bool,
}

impl BulkCommand {
    pub async fn run(self, database: &Database, action: BulkAction) -> Result<()> {
        if !self.ids.is_empty() {
            return apply_to_ids(database, action, &self.ids).await;
        }
        let filter = JobFilter::from(self.filter);
        ensure!(self.all || !filter.is_empty(), "no jobs are selected. Pass job ids, a filter or --all");
        if self.dry_run {
            print_line!("{} jobs match.", database.find_job_ids(&filter, |_| {}).await?.len());
            return Ok(());
        }
        let affected_count = apply_to_matches(database, action, &filter).await?;
        let verb = match action {
            BulkAction::Cancel => "Cancelled",
            BulkAction::Retry => "Retried",
            BulkAction::Delete => "Deleted",
        };
        print_line!("{verb} {affected_count} jobs.");
        Ok(())
    }
}

async fn apply_to_ids(database: &Database, action: BulkAction, ids: &[i64]) -> Result<()> {
    let mut finished_ids = Vec::new();
    for &id in ids {
        match action {
            BulkAction::Cancel if database.cancel_job(id).await? => print_line!("Cancelled job {id}."),
            BulkAction::Cancel => finished_ids.push(id.to_string()),
            BulkAction::Retry => print_line!("{}", database.retry_job(id).await?),
            BulkAction::Delete => {
                // Fails if the job does not exist, which `apply_action` would ignore.
                database.summarize_job(id).await?;
                database.apply_action(action, &[id], |_| {}).await?;
                print_line!("Deleted job {id}.");
            }
        }
    }
    ensure!(finished_ids.is_empty(), "already finished, so not cancelled: job {}", finished_ids.join(", "));
    Ok(())
}
