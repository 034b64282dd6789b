//! The inputs and the recorded effects of the test that is running on this thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::types::{http, sql};

thread_local! {
    pub static STATE: RefCell<FakeState> = RefCell::default();
}

type HttpFake = Box<dyn FnMut(&SentRequest) -> Result<FakeResponse, http::Error>>;
type SqlFake = Box<dyn FnMut(&str, &Value) -> Result<Vec<Value>, sql::Error>>;

#[derive(Default)]
pub struct FakeState {
    pub id: Option<i64>,
    pub previous_attempt_count: u32,
    pub tenant: Option<String>,
    pub meta: Option<String>,
    pub config: Option<String>,
    pub secrets: HashMap<String, String>,
    pub directories: HashMap<String, PathBuf>,
    pub parent_results: Vec<Value>,
    pub http: Option<HttpFake>,
    pub sql: Option<SqlFake>,
    /// Keyed by the step's name and the number of earlier steps with that name.
    pub saved_steps: HashMap<(String, u32), String>,
    pub attempt: AttemptState,
    pub logs: String,
    pub requests: Vec<SentRequest>,
    /// The test's real state, while the stack unwinds after a `sleep`.
    pub suspended_state: Option<Box<FakeState>>,
}

/// The state that is reset for each attempt.
#[derive(Default)]
pub struct AttemptState {
    pub completed_step_counts: HashMap<String, u32>,
    pub open_step: Option<String>,
    pub cursors: Vec<Vec<String>>,
    pub progress: Option<(u64, Option<u64>)>,
    pub children: Vec<(String, Value)>,
    pub writes: Vec<(String, Value)>,
}

/// The panic payload of a `sleep`.
pub struct Suspension(pub Duration);

/// Unwinds to `Test::run`, which skips the handler's error handling. Unlike on a host, destructors run, so they get
/// a temporary state that calls none of the test's fakes and is then discarded.
pub fn suspend_attempt(duration: Duration) -> ! {
    let state = STATE.take();
    STATE.set(FakeState {
        config: state.config.clone(),
        secrets: state.secrets.clone(),
        directories: state.directories.clone(),
        http: Some(Box::new(|_| Ok(FakeResponse::new(200, "null")))),
        sql: Some(Box::new(|_, _| Ok(Vec::new()))),
        suspended_state: Some(Box::new(state)),
        ..FakeState::default()
    });
    resume_unwind(Box::new(Suspension(duration)))
}

/// A request that the handler sent to the HTTP fake.
#[derive(Clone, Debug)]
pub struct SentRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A response for the HTTP fake to return.
#[derive(Clone, Debug)]
pub struct FakeResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl FakeResponse {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Appends a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}
