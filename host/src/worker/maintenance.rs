//! Runs each maintenance task when it is due.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use wasmill_queue::{BatchStatus, Database, MaintenanceTask};

use super::messages::{FetchTrigger, MaintenanceRequest};
use super::retry::Retry;
use crate::logging::LogEvent;
use crate::monitoring::Failures;

/// Bounds the calls made for jobs that are scheduled close together.
const MIN_PROMOTE_INTERVAL: Duration = Duration::from_millis(5);

pub struct Maintenance {
    database: Database,
    requests: mpsc::UnboundedReceiver<MaintenanceRequest>,
    triggers: mpsc::UnboundedSender<FetchTrigger>,
    failures: Arc<Failures>,
    due_times: HashMap<MaintenanceTask, Instant>,
    retries: HashMap<MaintenanceTask, Retry>,
    earliest_promotion_at: Instant,
}

impl Maintenance {
    pub fn new(
        database: Database,
        requests: mpsc::UnboundedReceiver<MaintenanceRequest>,
        triggers: mpsc::UnboundedSender<FetchTrigger>,
        failures: Arc<Failures>,
    ) -> Self {
        let (due_times, retries) = Default::default();
        Self { database, requests, triggers, failures, due_times, retries, earliest_promotion_at: Instant::now() }
    }

    /// One batch at a time, the most overdue task first, so that a long prune delays no scheduled job.
    pub async fn run(mut self) {
        loop {
            while let Ok(request) = self.requests.try_recv() {
                self.schedule_task(request.task, request.due_at);
            }
            match self.find_next_task() {
                Some((task, due_at)) if due_at <= Instant::now() => self.run_batch(task).await,
                next => {
                    let wake_at = next.map_or_else(|| Instant::now() + Duration::from_hours(24), |(_, due_at)| due_at);
                    match tokio::time::timeout_at(wake_at.into(), self.requests.recv()).await {
                        Ok(Some(request)) => self.schedule_task(request.task, request.due_at),
                        Ok(None) => return,
                        Err(_) => {}
                    }
                }
            }
        }
    }

    fn schedule_task(&mut self, task: MaintenanceTask, due_at: Instant) {
        self.due_times
            .entry(task)
            .and_modify(|scheduled_at| *scheduled_at = due_at.min(*scheduled_at))
            .or_insert(due_at);
    }

    fn find_next_task(&self) -> Option<(MaintenanceTask, Instant)> {
        let apply_promote_interval = |(&task, &due_at): (&MaintenanceTask, &Instant)| {
            (task, if task == MaintenanceTask::Promote { due_at.max(self.earliest_promotion_at) } else { due_at })
        };
        self.due_times.iter().map(apply_promote_interval).min_by_key(|(_, due_at)| *due_at)
    }

    async fn run_batch(&mut self, task: MaintenanceTask) {
        self.due_times.remove(&task);
        let retry =
            self.retries.entry(task).or_insert_with(|| Retry::new(task.get_description(), self.failures.clone()));
        let status = match self.database.run_maintenance(task).await {
            Ok(status) => status,
            Err(error) => {
                let delay = retry.record_failure(&error);
                tokio::time::sleep(delay).await;
                return self.schedule_task(task, Instant::now() + delay);
            }
        };
        retry.record_success();
        tracing::debug!(event = ?LogEvent::MaintenanceBatchFinished, ?task, ?status, "ran a maintenance batch");
        if status == BatchStatus::More {
            self.schedule_task(task, Instant::now());
        } else if task == MaintenanceTask::Promote {
            self.earliest_promotion_at =
                Instant::now() + MIN_PROMOTE_INTERVAL * if status == BatchStatus::Idle { 10 } else { 1 };
        }
        // The claim that follows returns the next due time.
        let _ = match (task, status) {
            (MaintenanceTask::Promote | MaintenanceTask::Admit, BatchStatus::Idle) => {
                self.triggers.send(FetchTrigger::MaintenanceIdle)
            }
            (MaintenanceTask::Prune, _) | (_, BatchStatus::Idle) => Ok(()),
            _ => self.triggers.send(FetchTrigger::JobsBecameReady),
        };
    }
}
