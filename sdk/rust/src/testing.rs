//! Runs a handler natively, with no host and no database.
//!
//! ```
//! use wasmill_sdk::testing::{self, Test};
//! use wasmill_sdk::{Error, Job, Result, json};
//!
//! fn double(job: Job<i64>) -> Result<i64> {
//!     wasmill_sdk::info!("for {:?}", job.tenant());
//!     Ok(job.args * 2)
//! }
//!
//! assert_eq!(testing::run(double, 21), Ok(json!(42)));
//! assert!(matches!(testing::run(double, "21"), Err(Error::Fail(_))));
//!
//! let mut test = Test::default().tenant("acme").attempt(3);
//! assert_eq!(test.run(double, 1), Ok(json!(2)));
//! assert_eq!(test.logs(), "INFO for Some(\"acme\")\n");
//! ```

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::host::fake::state::{AttemptState, FakeState, STATE, Suspension};
pub use crate::host::fake::state::{FakeResponse, SentRequest};
use crate::job::Job;
use crate::run::run_handler;
use crate::{http, sql};

/// Runs the first attempt of a job. `args` and the result are serialized to JSON, as they are on a host.
pub fn run<Args: DeserializeOwned, Output: Serialize>(
    handler: impl FnOnce(Job<Args>) -> Result<Output>,
    args: impl Serialize,
) -> Result<Value> {
    Test::default().run(handler, args)
}

/// A fake job that records its handler's effects. The handler panics if it uses a capability that has no fake.
#[derive(Default)]
pub struct Test {
    state: FakeState,
}

impl Test {
    /// Sets the job's id. The default is 1.
    pub fn id(mut self, id: i64) -> Self {
        self.state.id = Some(id);
        self
    }

    /// Sets the number of the next attempt. The default is 1.
    pub fn attempt(mut self, attempt: u32) -> Self {
        self.state.previous_attempt_count = attempt.saturating_sub(1);
        self
    }

    /// Sets the job's tenant.
    pub fn tenant(mut self, tenant: &str) -> Self {
        self.state.tenant = Some(tenant.into());
        self
    }

    /// Sets the job's `meta`.
    pub fn meta(mut self, meta: Value) -> Self {
        self.state.meta = Some(meta.to_string());
        self
    }

    /// Sets the `[config]` table.
    pub fn config(mut self, config: Value) -> Self {
        self.state.config = Some(config.to_string());
        self
    }

    /// Grants the secret `name`.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        self.state.secrets.insert(name.into(), value.into());
        self
    }

    /// Grants the directory at `path` as `[files.NAME]`.
    pub fn folder(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.state.directories.insert(name.into(), path.into());
        self
    }

    /// Adds a parent that succeeded with `result`.
    pub fn parent(mut self, result: Value) -> Self {
        self.state.parent_results.push(result);
        self
    }

    /// Sets the HTTP fake, which returns the response to each request.
    pub fn http(mut self, fake: impl FnMut(&SentRequest) -> Result<FakeResponse, http::Error> + 'static) -> Self {
        self.state.http = Some(Box::new(fake));
        self
    }

    /// Sets the SQL fake, which receives a statement's name and parameters, and returns its rows. Each write reports
    /// one affected row.
    pub fn sql(mut self, fake: impl FnMut(&str, &Value) -> Result<Vec<Value>, sql::Error> + 'static) -> Self {
        self.state.sql = Some(Box::new(fake));
        self
    }

    /// Runs one attempt. Another call runs the next attempt, in which steps are saved and sleeps have elapsed.
    pub fn run<Args: DeserializeOwned, Output: Serialize>(
        &mut self,
        handler: impl FnOnce(Job<Args>) -> Result<Output>,
        args: impl Serialize,
    ) -> Result<Value> {
        let args = serde_json::to_string(&args).expect("`args` must be serializable to JSON");
        let state = &mut self.state;
        state.attempt = AttemptState::default();
        STATE.set(std::mem::take(state));
        let outcome = catch_unwind(AssertUnwindSafe(|| run_handler(handler, &args)));
        *state = STATE.take();
        let result = outcome.unwrap_or_else(|payload| {
            let Suspension(duration) = *payload.downcast().unwrap_or_else(|panic| resume_unwind(panic));
            *state = *state.suspended_state.take().expect("`suspend_attempt` has saved the state");
            Err(Error::Snooze(duration))
        });
        state.previous_attempt_count += 1;
        if result.is_err() {
            (state.attempt.children, state.attempt.writes) = Default::default();
        }
        Ok(serde_json::from_str(&result?)?)
    }

    /// The output of `info!` and the other log macros, from all attempts.
    pub fn logs(&self) -> &str {
        &self.state.logs
    }

    /// The HTTP requests of all attempts.
    pub fn requests(&self) -> &[SentRequest] {
        &self.state.requests
    }

    /// The kind and args of each child that the last attempt committed.
    pub fn children(&self) -> &[(String, Value)] {
        &self.state.attempt.children
    }

    /// The statement name and parameters of each `execute` that the last attempt committed.
    pub fn writes(&self) -> &[(String, Value)] {
        &self.state.attempt.writes
    }

    /// The latest `done` and `total` that the last attempt reported.
    pub fn progress(&self) -> Option<(u64, Option<u64>)> {
        self.state.attempt.progress
    }
}
