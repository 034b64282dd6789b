//! Cancels, retries and deletes many jobs at once.

use serde::Deserialize;
use utoipa::ToSchema;

use super::jobs::CLIENT_TIMEOUT;
use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;
use crate::worker::maintenance::MaintenanceTask;

const JOBS_PER_TRANSACTION: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BulkAction {
    Cancel,
    Retry,
    Delete,
}

impl Database {
    /// Returns the number of affected jobs. `on_batch` receives the size of each committed batch.
    pub async fn apply_action(&self, action: BulkAction, ids: &[i64], mut on_batch: impl FnMut(usize)) -> Result<u64> {
        let function = match action {
            BulkAction::Cancel => "cancel_jobs",
            BulkAction::Retry => "retry_jobs",
            BulkAction::Delete => "delete_jobs",
        };
        let mut affected_count = 0;
        for batch in ids.chunks(JOBS_PER_TRANSACTION) {
            let call = Call::new(function).array(batch).with_timeout(CLIENT_TIMEOUT);
            affected_count += self.fetch_value::<u64>(call).await?;
            if action != BulkAction::Retry {
                // Hosts run this task too, but none may be running.
                self.run_maintenance(MaintenanceTask::Cancel).await?;
            }
            on_batch(batch.len());
        }
        Ok(affected_count)
    }

    /// Returns the number of the tenant's jobs that it found. A running job is deleted once its host has stopped it.
    pub async fn erase_tenant(&self, tenant: &str) -> Result<u64> {
        self.fetch_value(Call::new("erase_tenant").arg(tenant).with_timeout(CLIENT_TIMEOUT)).await
    }
}
