//! One attempt's access to its steps, progress and parents, through the journal service.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use wasmill_queue::{Error, JobOptions, JournalContent, JournalEntry};
use wasmill_sandbox::{HostCallError, Journal, Parent, async_trait};

use crate::attempt::to_parent;
use crate::worker::capacity::Capacity;
use crate::worker::job_source::JobSource;
use crate::worker::messages::{JournalRequest, JournalWrite, Responder};
use crate::worker::ready_queue::ClaimGroup;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// Progress is not worth delaying a completion for long.
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns `None` if the service drops the responder.
pub async fn send_request<Request, Response>(
    capacity: &Capacity,
    sender: &mpsc::UnboundedSender<Request>,
    build_request: impl FnOnce(oneshot::Sender<Response>) -> Request,
) -> Option<Response> {
    let (responder, response) = oneshot::channel();
    let _pending = capacity.track_request();
    sender.send(build_request(responder)).ok()?;
    response.await.ok()
}

pub struct JobJournal {
    source: Arc<JobSource>,
    capacity: Arc<Capacity>,
    lease_id: i64,
    job_id: i64,
    /// False for a first attempt, which therefore needs no lookups.
    may_have_steps: bool,
    has_parents: bool,
    progress: Mutex<Progress>,
    weak_self: Weak<Self>,
}

#[derive(Default)]
struct Progress {
    latest: Option<(u64, Option<u64>)>,
    is_save_scheduled: bool,
}

fn create_unreachable_error() -> HostCallError {
    HostCallError::Unavailable("the host could not reach the database".into())
}

impl JobJournal {
    pub fn new(
        group: &ClaimGroup,
        capacity: &Arc<Capacity>,
        job_id: i64,
        attempt_number: u32,
        options: &JobOptions,
    ) -> Arc<Self> {
        Arc::new_cyclic(|weak_self| Self {
            source: group.source.clone(),
            capacity: capacity.clone(),
            lease_id: group.lease.id,
            job_id,
            may_have_steps: attempt_number > 1 || options.original_id.is_some(),
            has_parents: options.has_parents,
            progress: Mutex::default(),
            weak_self: weak_self.clone(),
        })
    }

    async fn write_entry(&self, content: JournalContent) -> Result<(), HostCallError> {
        let (responder, response) = oneshot::channel();
        let entry = JournalEntry { lease_id: self.lease_id, job_id: self.job_id, content };
        let _ = self.source.journal_writes.send(JournalWrite { entry, responder });
        response.await.unwrap_or_else(|_| Err(create_unreachable_error()))
    }

    async fn request_read<T>(
        &self,
        build_request: impl FnOnce(Responder<T>) -> JournalRequest,
    ) -> Result<Result<T, Error>, HostCallError> {
        send_request(&self.capacity, &self.source.journal_requests, build_request)
            .await
            .ok_or_else(create_unreachable_error)
    }

    fn handle_outage(&self, error: &Error) -> HostCallError {
        tracing::warn!("job {} returns to the queue: {error}", self.job_id);
        create_unreachable_error()
    }

    pub async fn save_progress(&self) {
        let latest = {
            let mut progress = self.progress.lock();
            progress.is_save_scheduled = false;
            progress.latest
        };
        if let Some((done, total)) = latest {
            let _ = tokio::time::timeout(PROGRESS_TIMEOUT, self.write_entry(JournalContent::Progress { done, total }))
                .await;
        }
    }
}

#[async_trait]
impl Journal for JobJournal {
    fn get_time_ms(&self) -> u64 {
        self.source.clock.to_database_us(Instant::now()) as u64 / 1000
    }

    async fn load_step(&self, name: &str, repetition: u32) -> Result<Option<String>, HostCallError> {
        if !self.may_have_steps {
            return Ok(None);
        }
        let (job_id, name) = (self.job_id, name.to_owned());
        let step =
            self.request_read(|responder| JournalRequest::LoadStep { job_id, name, repetition, responder }).await?;
        step.map_err(|error| self.handle_outage(&error))
    }

    async fn save_step(&self, name: String, repetition: u32, value: String) -> Result<(), HostCallError> {
        self.write_entry(JournalContent::Step { name, repetition, value }).await
    }

    fn report_progress(&self, done: u64, total: Option<u64>) {
        let mut progress = self.progress.lock();
        progress.latest = Some((done, total));
        if !std::mem::replace(&mut progress.is_save_scheduled, true) {
            let journal = self.weak_self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                if let Some(journal) = journal.upgrade() {
                    journal.save_progress().await;
                }
            });
        }
    }

    async fn list_parents(&self, after_id: i64) -> Result<Vec<Parent>, HostCallError> {
        if !self.has_parents {
            return Ok(Vec::new());
        }
        match self
            .request_read(|responder| JournalRequest::ListParents { job_id: self.job_id, after_id, responder })
            .await?
        {
            Ok(page) => Ok(page.into_iter().map(to_parent).collect()),
            Err(error) if error.is_invalid_data() => {
                Err(HostCallError::Misuse(format!("cannot read a parent's result: {error}")))
            }
            Err(error) => Err(self.handle_outage(&error)),
        }
    }
}
