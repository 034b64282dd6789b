//! Saves running jobs' steps and progress, and loads their steps and their parents' results.

use serde::Deserialize;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

pub struct JournalEntry {
    pub lease_id: i64,
    pub job_id: i64,
    pub content: JournalContent,
}

pub enum JournalContent {
    Step { name: String, repetition: u32, value: String },
    Progress { done: u64, total: Option<u64> },
}

#[derive(Clone, Debug, Deserialize)]
pub struct ParentRecord {
    pub id: i64,
    pub state: String,
    pub result: Option<String>,
}

impl JournalEntry {
    fn as_step(&self) -> Option<(&str, u32, &str)> {
        if let JournalContent::Step { name, repetition, value } = &self.content {
            Some((name, *repetition, value))
        } else {
            None
        }
    }

    fn as_progress(&self) -> Option<(u64, Option<u64>)> {
        if let JournalContent::Progress { done, total } = self.content { Some((done, total)) } else { None }
    }

    pub fn count_bytes(&self) -> usize {
        self.as_step().map_or(0, |(name, _, value)| name.len() + value.len())
    }
}

impl Database {
    /// Returns the indexes, from 1, of the entries whose lease no longer holds the job.
    pub async fn write_journal(&self, entries: &[JournalEntry]) -> Result<Vec<usize>> {
        let call = Call::new("write_journal")
            .array(entries.iter().map(|entry| entry.lease_id))
            .array(entries.iter().map(|entry| entry.job_id))
            .array(entries.iter().map(|entry| Some(entry.as_step()?.0)))
            .array(entries.iter().map(|entry| Some(entry.as_step()?.1)))
            .array(entries.iter().map(|entry| Some(entry.as_step()?.2)))
            .array(entries.iter().map(|entry| Some(entry.as_progress()?.0)))
            .array(entries.iter().map(|entry| entry.as_progress()?.1));
        self.fetch_value(call).await
    }

    pub async fn load_step(&self, job_id: i64, name: &str, repetition: u32) -> Result<Option<String>> {
        self.fetch_value(Call::new("load_step").arg(job_id).arg(name).arg(repetition)).await
    }

    /// The next page, in id order.
    pub async fn list_parents(&self, job_id: i64, after_id: i64) -> Result<Vec<ParentRecord>> {
        self.fetch_value(Call::new("list_parents").arg(job_id).arg(after_id)).await
    }
}
