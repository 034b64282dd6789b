//! Finds the partitions that have ready jobs, independently of notifications.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

const SCAN_TIMEOUT: Duration = Duration::from_secs(120);

/// Jobs that are claimed in the order of their queue entries.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    pub queue: Arc<str>,
    pub kind: Arc<str>,
    pub priority: i32,
    /// Empty for jobs without a tenant.
    pub tenant: Arc<str>,
}

/// A partition that has ready jobs from `first_seq` on.
#[derive(Debug, Deserialize)]
#[serde(from = "HintRow")]
pub struct PartitionHint {
    pub partition: Arc<Partition>,
    pub first_seq: i64,
    /// `usize::MAX` where they were not counted.
    pub max_job_count: usize,
}

type HintRow = (Arc<str>, Arc<str>, i32, Arc<str>, i64, Option<usize>);

impl From<HintRow> for PartitionHint {
    fn from((queue, kind, priority, tenant, first_seq, max_job_count): HintRow) -> Self {
        let partition = Arc::new(Partition { queue, kind, priority, tenant });
        Self { partition, first_seq, max_job_count: max_job_count.unwrap_or(usize::MAX) }
    }
}

/// The partitions that differ only in their tenant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct PartitionGroup {
    pub queue: Arc<str>,
    pub kind: Arc<str>,
    pub priority: i32,
}

impl From<&Partition> for PartitionGroup {
    fn from(partition: &Partition) -> Self {
        Self { queue: partition.queue.clone(), kind: partition.kind.clone(), priority: partition.priority }
    }
}

/// Where the next page of a group begins.
#[derive(Debug, Deserialize)]
#[serde(from = "CursorRow")]
pub struct ScanCursor {
    pub group: PartitionGroup,
    pub tenant: Arc<str>,
}

type CursorRow = (Arc<str>, Arc<str>, i32, Arc<str>);

impl From<CursorRow> for ScanCursor {
    fn from((queue, kind, priority, tenant): CursorRow) -> Self {
        Self { group: PartitionGroup { queue, kind, priority }, tenant }
    }
}

/// Requests the next `page_size` partitions of each of these groups.
#[derive(Debug)]
pub struct PageRequest {
    pub cursors: Vec<ScanCursor>,
    pub page_size: usize,
}

#[derive(Debug, Deserialize)]
pub struct PartitionScan {
    pub partitions: Vec<PartitionHint>,
    /// The groups that have more.
    pub truncated: Vec<ScanCursor>,
}

impl Database {
    /// Without a request, it returns the first page of every group.
    pub async fn scan_partitions(&self, request: Option<&PageRequest>) -> Result<PartitionScan> {
        let mut call = Call::new("scan_partitions").with_timeout(SCAN_TIMEOUT);
        if let Some(PageRequest { cursors, page_size }) = request {
            call = call
                .array(cursors.iter().map(|cursor| &*cursor.group.queue))
                .array(cursors.iter().map(|cursor| &*cursor.group.kind))
                .array(cursors.iter().map(|cursor| cursor.group.priority))
                .array(cursors.iter().map(|cursor| &*cursor.tenant))
                .arg(page_size);
        }
        self.fetch_value(call).await
    }
}
