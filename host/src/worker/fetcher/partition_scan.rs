//! Scans for partitions concurrently with claims: all of them as a fallback, or the next page of an overflowing group.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use wasmill_queue::{Database, PageRequest, PartitionScan};

use super::overflow::{Discovery, Overflow};
use crate::logging::LogEvent;
use crate::monitoring::Failures;
use crate::worker::retry::Retry;

pub struct PartitionScanner {
    database: Database,
    failures: Arc<Failures>,
    fallback_interval: Duration,
    /// Notifications were missed, or partitions were ignored that now matter.
    is_full_scan_requested: bool,
    /// Absent while a full scan is running.
    fallback_due_at: Option<Instant>,
    is_reading_page: bool,
    scans: JoinSet<FinishedScan>,
}

struct FinishedScan {
    scan: PartitionScan,
    discovery: Discovery,
    duration: Duration,
}

impl PartitionScanner {
    pub fn new(database: Database, failures: Arc<Failures>, fallback_interval: Duration) -> Self {
        Self {
            database,
            failures,
            fallback_interval,
            is_full_scan_requested: true,
            fallback_due_at: Some(Instant::now()),
            is_reading_page: false,
            scans: JoinSet::new(),
        }
    }

    pub fn request_full_scan(&mut self) {
        self.is_full_scan_requested = true;
    }

    pub fn get_fallback_time(&self) -> Option<Instant> {
        self.fallback_due_at
    }

    /// It must follow a claim, whose snapshot covers everything that commits afterwards.
    pub fn start_full_scan_if_due(&mut self, now: Instant, is_follower: bool) {
        if self
            .fallback_due_at
            .take_if(|due_at| self.is_full_scan_requested || *due_at <= now && !is_follower)
            .is_some()
        {
            self.is_full_scan_requested = false;
            self.start_scan(None);
        }
    }

    pub fn start_page_scan_if_needed(&mut self, overflow: &mut Overflow) {
        if !self.is_reading_page
            && let Some(request) = overflow.take_page_request()
        {
            self.is_reading_page = true;
            self.start_scan(Some(request));
        }
    }

    fn start_scan(&mut self, request: Option<PageRequest>) {
        let (database, mut retry) = (self.database.clone(), Retry::new("search the queue", self.failures.clone()));
        self.scans.spawn(async move {
            let run_scan = || async {
                let started_at = Instant::now();
                Ok((database.scan_partitions(request.as_ref()).await?, started_at.elapsed()))
            };
            let (scan, duration) = retry.run_until_done(run_scan, |_| true).await.expect("every error is retried");
            FinishedScan {
                scan,
                discovery: if request.is_some() { Discovery::Page } else { Discovery::Bulk },
                duration,
            }
        });
    }

    pub fn try_receive_scan(&mut self) -> Option<(PartitionScan, Discovery)> {
        let finished = self.scans.try_join_next()?.expect("a partition scan has panicked");
        Some(self.record_scan(finished))
    }

    /// Returns `None` at once if no scan is running. It is cancel safe.
    pub async fn receive_scan(&mut self) -> Option<(PartitionScan, Discovery)> {
        let finished = self.scans.join_next().await?.expect("a partition scan has panicked");
        Some(self.record_scan(finished))
    }

    fn record_scan(&mut self, FinishedScan { scan, discovery, duration }: FinishedScan) -> (PartitionScan, Discovery) {
        tracing::debug!(event = ?LogEvent::PartitionScanFinished, partition_count = scan.partitions.len(), "scanned partitions");
        if discovery == Discovery::Page {
            self.is_reading_page = false;
        } else {
            // Under an old snapshot a scan reads many dead rows, so it is limited to 2% of the time.
            self.fallback_due_at = Some(Instant::now() + self.fallback_interval.max(duration * 50));
        }
        (scan, discovery)
    }
}
