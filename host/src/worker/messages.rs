//! The messages that services send to each other.

use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use wasmill_queue::{CompletionSummary, JournalEntry, MaintenanceTask, Notification, ParentRecord};
use wasmill_sandbox::HostCallError;

/// A reason for the fetcher to reconsider when it claims next.
pub enum FetchTrigger {
    Notification(Notification),
    /// Whether the listener is now connected. Either way, notifications may have been missed.
    ListenerChanged(bool),
    /// A maintenance task on this host has made jobs ready.
    JobsBecameReady,
    /// A maintenance task that was due had no work, so its next due time is unknown.
    MaintenanceIdle,
}

pub struct MaintenanceRequest {
    pub task: MaintenanceTask,
    pub due_at: Instant,
}

#[derive(Clone)]
pub struct MaintenanceRequests(mpsc::UnboundedSender<MaintenanceRequest>);

impl MaintenanceRequests {
    pub fn create_channel() -> (Self, mpsc::UnboundedReceiver<MaintenanceRequest>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    pub fn request_task(&self, task: MaintenanceTask, delay: Duration) {
        let _ = self.0.send(MaintenanceRequest { task, due_at: Instant::now() + delay });
    }

    pub fn request_admission_if_needed(&self, summary: &CompletionSummary) {
        if summary.has_admission_requests {
            self.request_task(MaintenanceTask::Admit, Duration::ZERO);
        }
    }
}

pub type Responder<T> = oneshot::Sender<wasmill_queue::Result<T>>;

pub struct JournalWrite {
    pub entry: JournalEntry,
    pub responder: oneshot::Sender<Result<(), HostCallError>>,
}

/// The calls for one job that are not batched.
pub enum JournalRequest {
    LoadStep { job_id: i64, name: String, repetition: u32, responder: Responder<Option<String>> },
    ListParents { job_id: i64, after_id: i64, responder: Responder<Vec<ParentRecord>> },
    RecordStart { lease_id: i64, job_id: i64, responder: Responder<bool> },
}

/// The responder is dropped if the args cannot be loaded.
pub struct ArgsRequest {
    pub job_id: i64,
    pub responder: oneshot::Sender<String>,
}
