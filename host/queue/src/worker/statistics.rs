//! Writes the sums that the reports read.

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

/// An amount to add to the current period of a series. `61_statistics.sql` lists the series.
#[derive(Debug)]
pub struct StatisticRow {
    pub series: &'static str,
    pub key: String,
    pub bucket: usize,
    pub amount: u64,
}

impl Database {
    pub async fn add_statistics(&self, rows: &[StatisticRow]) -> Result<()> {
        let call = Call::new("add_statistics")
            .array(rows.iter().map(|row| row.series))
            .array(rows.iter().map(|row| &row.key))
            .array(rows.iter().map(|row| row.bucket))
            .array(rows.iter().map(|row| row.amount));
        self.fetch_rows(call).await.map(drop)
    }
}
