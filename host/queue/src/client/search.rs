//! Finds jobs by state, kind, queue and tenant.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::jobs::{CLIENT_TIMEOUT, JobState, JobSummary};
use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

const MAX_IDS_PER_PAGE: u32 = 100_000;

/// Matches the jobs that have every given value.
#[derive(Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobFilter {
    #[schema(value_type = Option<JobState>)]
    pub state: Option<String>,
    pub kind: Option<String>,
    pub queue: Option<String>,
    pub tenant: Option<String>,
}

impl JobFilter {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn build_call(&self, function: &'static str, before: Option<i64>, limit: u32) -> Call {
        let call = Call::new(function).arg(&self.state).arg(&self.kind).arg(&self.queue).arg(&self.tenant);
        call.arg(before).arg(limit).with_timeout(CLIENT_TIMEOUT)
    }
}

/// One page of a search, newest first. A search stops after 100 ms, so a short page may not be the last.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct JobPage {
    pub jobs: Vec<JobSummary>,
    /// The `before` parameter for the next page, or null on the last page.
    pub next: Option<i64>,
}

#[derive(Deserialize)]
struct IdPage {
    jobs: Vec<i64>,
    next: Option<i64>,
}

impl Database {
    pub async fn list_jobs(&self, filter: &JobFilter, before: Option<i64>, limit: u32) -> Result<JobPage> {
        self.fetch_value(filter.build_call("list_jobs", before, limit)).await
    }

    /// Returns every match, oldest first, which is the order in which order keys and workflows must be retried.
    /// `on_page` receives the number of matches so far.
    pub async fn find_job_ids(&self, filter: &JobFilter, mut on_page: impl FnMut(usize)) -> Result<Vec<i64>> {
        let (mut ids, mut before) = (Vec::new(), None);
        loop {
            let page: IdPage = self.fetch_value(filter.build_call("find_jobs", before, MAX_IDS_PER_PAGE)).await?;
            ids.extend(page.jobs);
            on_page(ids.len());
            before = page.next;
            if before.is_none() {
                ids.reverse();
                return Ok(ids);
            }
        }
    }
}
