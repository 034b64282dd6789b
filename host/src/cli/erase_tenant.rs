//! `wasmill erase-tenant`.

use std::time::Duration;

use anyhow::{Result, ensure};
use wasmill_queue::{BulkAction, Database, JobFilter};

use super::filter::apply_to_matches;
use super::output::print_line;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct EraseTenantCommand {
    tenant: String,
}

impl EraseTenantCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        ensure!(!self.tenant.is_empty(), "the tenant's name is empty");
        let filter = JobFilter { tenant: Some(self.tenant.clone()), ..JobFilter::default() };
        let deleted_count = apply_to_matches(database, BulkAction::Delete, &filter).await?;
        let mut has_printed_notice = false;
        while let running_count @ 1.. = database.erase_tenant(&self.tenant).await? {
            if !std::mem::replace(&mut has_printed_notice, true) {
                eprintln!("waiting for hosts to stop {running_count} jobs");
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        print_line!("Erased {deleted_count} jobs, and the tenant's schedules, keys, limit and usage.");
        Ok(())
    }
}
