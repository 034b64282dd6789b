//! The completions that have yet to be sent to the database.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use wasmill_queue::{Completion, Transition};

use super::capacity::Capacity;
use super::lease::Lease;
use crate::monitoring::Sample;

pub const MAX_BATCH_SIZE: usize = 4000;
const MAX_BATCH_BYTES: usize = 16 << 20;
/// Larger completions are sent in separate batches, so that they delay no small one.
pub const MAX_SMALL_BYTES: usize = 128 << 10;

/// What is kept with a completion until it is recorded.
pub struct CompletionContext {
    /// This reference keeps the lease renewed.
    _lease: Arc<Lease>,
    pub sample: Option<Sample>,
    pub byte_count: usize,
}

pub type PendingCompletion = (Completion, CompletionContext);

pub struct CompletionQueue {
    pub small: SizeClassQueue,
    pub large: SizeClassQueue,
    capacity: Arc<Capacity>,
}

#[derive(Default)]
pub struct SizeClassQueue {
    pending: Mutex<Vec<PendingCompletion>>,
    filled: Notify,
}

impl CompletionQueue {
    pub fn new(capacity: Arc<Capacity>) -> Self {
        Self { small: SizeClassQueue::default(), large: SizeClassQueue::default(), capacity }
    }

    pub fn push_completion(&self, completion: Completion, lease: Arc<Lease>, sample: Option<Sample>) {
        let byte_count = completion.count_bytes();
        self.capacity.add_pending_completion(byte_count);
        let queue = if byte_count > MAX_SMALL_BYTES { &self.large } else { &self.small };
        let mut pending = queue.pending.lock();
        pending.push((completion, CompletionContext { _lease: lease, sample, byte_count }));
        if pending.len() == 1 {
            queue.filled.notify_one();
        }
    }

    /// Returns a job that has not started to the database's queue.
    pub fn release_job(&self, job_id: i64, lease: &Arc<Lease>) {
        let completion = Completion { lease_id: lease.id, job_id, attempt: None, transition: Transition::Requeue };
        self.push_completion(completion, lease.clone(), None);
    }
}

impl SizeClassQueue {
    pub fn push_deferred(&self, completions: &mut Vec<PendingCompletion>) {
        self.pending.lock().append(completions);
    }

    /// It is cancel safe.
    pub async fn receive_batch(&self) -> Vec<PendingCompletion> {
        while self.pending.lock().is_empty() {
            self.filled.notified().await;
        }
        let mut pending = self.pending.lock();
        let (mut count, mut byte_count) = (0, 0);
        while count < pending.len().min(MAX_BATCH_SIZE) && byte_count < MAX_BATCH_BYTES {
            byte_count += pending[count].1.byte_count;
            count += 1;
        }
        let mut rest = Vec::with_capacity(pending.len());
        rest.extend(pending.drain(count..));
        std::mem::replace(&mut pending, rest)
    }
}
