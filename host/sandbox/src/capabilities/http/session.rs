//! One attempt's HTTP state, and the limits on its usage.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use wasmtime_wasi_http::Error;

use crate::capabilities::http::client::HttpClients;
use crate::grants::http::HttpGrant;
use crate::log::Log;
use crate::redaction::Redactor;

/// Per attempt. Each open exchange may hold a connection.
pub(crate) const MAX_OPEN_EXCHANGES: usize = 128;
/// These two bound the host's buffers, which no guest's memory limit counts.
pub(crate) const MAX_HEADER_BYTES: usize = 32 << 10;
pub(super) const OUTGOING_CHUNK_BYTES: usize = 64 << 10;

/// The guest holds one reference, and each open `Exchange` holds another.
pub(crate) struct HttpSession {
    pub kind: Arc<str>,
    pub grant: Arc<HttpGrant>,
    pub clients: Arc<HttpClients>,
    pub log: Log,
    pub trace: Option<opentelemetry::Context>,
    /// A server may echo a credential, so each is redacted like any other secret.
    pub redactor: Redactor,
    pub usage: HttpUsage,
}

#[derive(Default)]
pub(crate) struct HttpUsage {
    request_count: AtomicU32,
    byte_count: AtomicU64,
    /// Each Brotli or Zstandard decoder in use holds a reference.
    pub(super) large_decoder_counter: Arc<()>,
    last_error: Mutex<Option<String>>,
}

impl HttpSession {
    pub fn count_open_exchanges(self: &Arc<Self>) -> usize {
        Arc::strong_count(self) - 1
    }

    /// Returns the last denial or decoding error. WASI's error codes have no text, so the guest cannot report it.
    pub fn take_last_error(&self) -> Option<String> {
        self.usage.last_error.lock().take()
    }
}

/// One request, its redirects and its response.
pub(crate) struct Exchange {
    pub session: Arc<HttpSession>,
}

impl Exchange {
    /// `settings` are the lines under `[http]` that would allow the request.
    pub fn deny_with_settings(&self, reason: &str, settings: &str) -> Error {
        self.deny_request(format!("{reason}. To allow it, put this in {}.toml:\n[http]\n{settings}", self.session.kind))
    }

    pub fn deny_request(&self, message: String) -> Error {
        self.record_error(message);
        Error::HttpRequestDenied
    }

    pub fn record_error(&self, message: String) {
        self.session.log.append_bytes(format!("{message}\n").as_bytes());
        *self.session.usage.last_error.lock() = Some(message);
    }

    pub fn count_request(&self) -> Result<(), Error> {
        let max_requests = self.session.grant.max_requests;
        if self.session.usage.request_count.fetch_add(1, Relaxed) >= max_requests {
            let settings = format!("max_requests = {}", u64::from(max_requests.max(1)) * 2);
            return Err(
                self.deny_with_settings(&format!("the attempt made over {max_requests} HTTP requests"), &settings)
            );
        }
        self.check_open_count()
    }

    pub fn check_open_count(&self) -> Result<(), Error> {
        if self.session.count_open_exchanges() > MAX_OPEN_EXCHANGES {
            let message =
                format!("over {MAX_OPEN_EXCHANGES} HTTP requests are open. Read or drop some responses first");
            return Err(self.deny_request(message));
        }
        Ok(())
    }

    pub fn count_bytes(&self, byte_count: usize) -> Result<(), Error> {
        let (max_bytes, byte_count) = (self.session.grant.max_bytes, byte_count as u64);
        if self.session.usage.byte_count.fetch_add(byte_count, Relaxed) + byte_count > max_bytes.as_u64() {
            let settings = format!("max_bytes = \"{}\"", max_bytes * 2u64);
            return Err(
                self.deny_with_settings(&format!("the attempt transferred over {max_bytes} by HTTP"), &settings)
            );
        }
        Ok(())
    }
}
