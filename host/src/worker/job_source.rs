//! What an attempt needs of the database that its job came from.

use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;
use wasmill_queue::Clock;

use super::completion_queue::CompletionQueue;
use super::messages::{ArgsRequest, JournalRequest, JournalWrite, MaintenanceRequests};
use super::sample_aggregator::SampleAggregator;

pub struct JobSource {
    pub installation_id: Arc<str>,
    pub clock: Arc<Clock>,
    pub completions: Arc<CompletionQueue>,
    pub journal_writes: UnboundedSender<JournalWrite>,
    pub journal_requests: UnboundedSender<JournalRequest>,
    pub args_requests: UnboundedSender<ArgsRequest>,
    /// These two are for a completion that commits in the handler's transaction, and so bypasses the completer.
    pub samples: Arc<SampleAggregator>,
    pub maintenance: MaintenanceRequests,
}
