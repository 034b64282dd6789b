//! An HTTP client. It requires `[http]` in the plugin's `.toml`.
//!
//! ```
//! use wasmill_sdk::testing::{FakeResponse, Test};
//! use wasmill_sdk::{Job, Result, Value, http, json};
//!
//! fn charge(job: Job) -> Result<Value> {
//!     let request = http::post("https://api.example.com/charges").header("idempotency-key", job.idempotency_key());
//!     request.json(&job.args)?.send()?.success()?.json()
//! }
//!
//! let mut test = Test::default().http(|_| Ok(FakeResponse::new(201, r#"{"id": 7}"#)));
//! assert_eq!(test.run(charge, json!({ "cents": 500 })), Ok(json!({ "id": 7 })));
//! assert_eq!(test.requests()[0].body, br#"{"cents":500}"#);
//! ```

mod target;

use std::io::Read;
use std::time::Duration;

use serde::Serialize;

use crate::error::Result;
use crate::types::http::RequestHead;
pub use crate::types::http::{Error, Response};

/// Long enough that the job's timeout normally expires first.
const DEFAULT_TIMEOUT: Duration = Duration::from_hours(24);

/// Creates a GET request.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Creates a POST request.
pub fn post(url: impl Into<String>) -> Request {
    request("POST", url)
}

/// Creates a PUT request.
pub fn put(url: impl Into<String>) -> Request {
    request("PUT", url)
}

/// Creates a request with any `method`.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    let head = RequestHead { method: method.into(), url: url.into(), headers: Vec::new(), timeout: DEFAULT_TIMEOUT };
    Request { head, body: None }
}

/// A request builder. Finish it with [`Self::send`] or [`Self::send_from`].
#[must_use]
pub struct Request {
    head: RequestHead,
    body: Option<Vec<u8>>,
}

impl Request {
    /// Appends a header.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.head.headers.push((name.into(), value.to_string()));
        self
    }

    /// Sets the timeout for the first byte of the response, and between its later bytes. By default, only the
    /// job's timeout applies.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.head.timeout = timeout;
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Serializes `value` as the body, and sets `content-type` to `application/json`.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// Sends the request. It returns `Ok` for every status: use [`Response::success`] to require 2xx.
    pub fn send(mut self) -> Result<Response, Error> {
        match self.body.take() {
            Some(body) => self.send_from(body.as_slice(), Some(body.len() as u64)),
            None => self.send_to_host(None),
        }
    }

    /// Sends the request, and streams its body from `source`. `length` sets `content-length`, which object stores
    /// require.
    pub fn send_from(mut self, mut source: impl Read, length: Option<u64>) -> Result<Response, Error> {
        self.head.headers.extend(length.map(|length| ("content-length".into(), length.to_string())));
        self.send_to_host(Some(&mut source))
    }

    fn send_to_host(mut self, source: Option<&mut dyn Read>) -> Result<Response, Error> {
        let url = target::resolve_url(&mut self.head)?;
        crate::host::http::send(self.head, &url, source)
    }
}
