//! Lists, sets and removes concurrency and rate limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Limit)]
pub struct LimitRecord {
    pub scope: String,
    pub name: String,
    /// The maximum number of running jobs.
    pub concurrency: Option<u32>,
    /// The maximum number of jobs that start in `per_seconds`.
    pub rate: Option<u32>,
    pub per_seconds: Option<f64>,
    /// The maximum number of jobs that start together after an idle period.
    pub burst: Option<u32>,
}

impl Database {
    pub async fn list_limits(&self) -> Result<Vec<LimitRecord>> {
        self.fetch_value(Call::new("list_limits")).await
    }

    pub async fn set_limit(&self, limit: &LimitRecord) -> Result<()> {
        let call = Call::new("set_limit").arg(&limit.scope).arg(&limit.name).arg(limit.concurrency).arg(limit.rate);
        self.fetch_rows(call.arg(limit.per_seconds.map(Duration::from_secs_f64)).arg(limit.burst)).await.map(drop)
    }

    /// Returns false if the limit did not exist.
    pub async fn remove_limit(&self, scope: &str, name: &str) -> Result<bool> {
        self.fetch_value(Call::new("remove_limit").arg(scope).arg(name)).await
    }
}
