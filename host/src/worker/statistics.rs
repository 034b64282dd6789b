//! Writes the summed samples to the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmill_queue::Database;

use super::retry::Retry;
use super::sample_aggregator::SampleAggregator;
use crate::monitoring::Failures;

const INTERVAL: Duration = Duration::from_secs(1);
/// Daily sums are written less often when there are many, so that writing them stays under 1% of the time.
const DELAY_PER_ROW: Duration = Duration::from_millis(1);
const MAX_DAILY_INTERVAL: Duration = Duration::from_mins(5);
/// Daily sums are written at once for this many tenants, which bounds their memory.
const MAX_TENANTS: usize = 20_000;
const MAX_ROWS_PER_CALL: usize = 20_000;

pub struct StatisticsWriter {
    database: Database,
    samples: Arc<SampleAggregator>,
    retry: Retry,
}

impl StatisticsWriter {
    pub fn new(database: Database, samples: Arc<SampleAggregator>, failures: Arc<Failures>) -> Self {
        Self { database, samples, retry: Retry::new("write statistics", failures) }
    }

    pub async fn run(mut self) {
        let mut daily_due_at = Instant::now();
        loop {
            tokio::time::sleep(INTERVAL).await;
            let includes_daily = daily_due_at <= Instant::now() || self.samples.count_tenants() > MAX_TENANTS;
            let row_count = self.flush_rows(includes_daily).await;
            if includes_daily {
                daily_due_at = Instant::now() + (DELAY_PER_ROW * row_count).min(MAX_DAILY_INTERVAL);
            }
        }
    }

    /// Returns the row count. Rows that cannot be written are dropped, since no job depends on them.
    pub async fn flush_rows(&mut self, includes_daily: bool) -> u32 {
        let rows = self.samples.take_rows(includes_daily);
        // After failures, an empty call finds out whether writes work again.
        let probe = (rows.is_empty() && self.retry.is_failing()).then_some(&[][..]);
        for chunk in rows.chunks(MAX_ROWS_PER_CALL).chain(probe) {
            match self.database.add_statistics(chunk).await {
                Ok(()) => _ = self.retry.record_success(),
                Err(error) => _ = self.retry.record_failure(&error),
            }
        }
        rows.len() as u32
    }
}
