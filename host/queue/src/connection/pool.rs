//! A connection pool. Each call takes one round trip and has a timeout.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::connection::call::Call;
use crate::connection::target::{Session, Target};
use crate::connection::wire::{Connection, Row};
use crate::error::{Error, Result};

/// Shorter than the idle timeout of common firewalls and load balancers.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// How long to wait for another caller to release a session, when the server rejects a new connection.
const HANDOFF_TIMEOUT: Duration = Duration::from_millis(250);
const CONNECT_BACKOFF: Duration = Duration::from_secs(1);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Database {
    pool: Arc<Pool>,
    permits: Arc<Semaphore>,
}

struct Pool {
    target: Target,
    state: Mutex<PoolState>,
    /// Each `PooledSession` holds a reference, so the strong count is one more than the sessions in use.
    usage_counter: Arc<()>,
}

#[derive(Default)]
struct PoolState {
    idle: Vec<(Session, Instant)>,
    waiters: VecDeque<oneshot::Sender<Session>>,
    connect_failed_at: Option<Instant>,
}

/// Dropping it without `release` closes the connection, so no caller inherits an incomplete request.
pub(crate) struct PooledSession {
    session: Session,
    pool: Arc<Pool>,
    _guards: (OwnedSemaphorePermit, Arc<()>),
}

impl PooledSession {
    pub fn get_connection(&mut self) -> &mut Connection {
        &mut self.session.connection
    }

    /// Passes the session to a waiter or makes it idle, unless its last request is incomplete.
    pub fn release(self) {
        if !self.session.connection.is_ready() {
            return;
        }
        let (mut session, mut state) = (self.session, self.pool.state.lock());
        while let Some(waiter) = state.waiters.pop_front() {
            let Err(returned) = waiter.send(session) else { return };
            session = returned;
        }
        state.idle.push((session, Instant::now()));
    }
}

impl PoolState {
    fn take_idle_session(&mut self) -> Option<Session> {
        self.idle.retain(|(_, released_at)| released_at.elapsed() < IDLE_TIMEOUT);
        self.idle.pop().map(|(session, _)| session)
    }
}

impl Pool {
    /// At the role's connection limit, callers share the open connections in FIFO order.
    async fn get_session(&self) -> Result<Session> {
        let (idle, connect_failed_at) = {
            let mut state = self.state.lock();
            (state.take_idle_session(), state.connect_failed_at)
        };
        if let Some(session) = idle {
            return Ok(session);
        }
        if connect_failed_at.is_some_and(|failed_at| failed_at.elapsed() < CONNECT_BACKOFF)
            && let Some(session) = self.wait_for_handoff().await
        {
            return Ok(session);
        }
        match self.target.connect().await {
            Ok(session) => Ok(session),
            Err(error) => {
                self.state.lock().connect_failed_at = Some(Instant::now());
                self.wait_for_handoff().await.ok_or(error)
            }
        }
    }

    async fn wait_for_handoff(&self) -> Option<Session> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut state = self.state.lock();
            if !state.idle.is_empty() || Arc::strong_count(&self.usage_counter) == 1 {
                return state.take_idle_session();
            }
            state.waiters.retain(|waiter| !waiter.is_closed());
            state.waiters.push_back(sender);
        }
        tokio::time::timeout(HANDOFF_TIMEOUT, receiver).await.ok()?.ok()
    }
}

impl Database {
    /// Connects on first use.
    pub fn new(target: Target, max_connections: usize) -> Self {
        let pool = Arc::new(Pool { target, state: Mutex::default(), usage_counter: Arc::default() });
        Self { pool, permits: Semaphore::new(max_connections).into() }
    }

    /// Shares this pool's idle connections, but has its own semaphore of `max_connections` permits.
    pub fn with_separate_limit(&self, max_connections: usize) -> Self {
        Self { pool: self.pool.clone(), permits: Semaphore::new(max_connections).into() }
    }

    pub fn get_target(&self) -> &Target {
        &self.pool.target
    }

    pub(crate) async fn fetch_rows(&self, call: Call) -> Result<Vec<Row>> {
        self.run_statement(call.to_rows_query(), call.timeout).await
    }

    /// Calls a function that returns one value.
    pub(crate) async fn fetch_value<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        let rows = self.run_statement(call.to_json_query(), call.timeout).await?;
        decode_json(rows.first().ok_or_else(|| Error::Decode("expected one row, but received none".into()))?, 0)
    }

    pub(crate) async fn run_statement(&self, mut statement: String, timeout: Duration) -> Result<Vec<Row>> {
        let mut pooled = self.acquire_session().await?;
        // The server times out before the client. Otherwise an abandoned call would keep its backend, and could
        // commit later.
        let statement_timeout_ms = (timeout * 9 / 10).as_millis();
        // A lock timeout has its own SQLSTATE, so that callers do not retry it with a smaller batch.
        let lock_timeout_ms = (timeout * 8 / 10).as_millis();
        statement.insert_str(
            0,
            &format!(
                "set local statement_timeout = {statement_timeout_ms}; set local lock_timeout = {lock_timeout_ms}; "
            ),
        );
        if !pooled.session.is_read_committed {
            // Under a stricter default, locking a row that another host has concurrently updated is an error.
            statement.insert_str(0, "set transaction isolation level read committed; ");
        }
        let query = pooled.get_connection().fetch_rows(&statement);
        let result = tokio::time::timeout(timeout, query).await.unwrap_or(Err(Error::Timeout(timeout)));
        match &result {
            Err(error) if !error.leaves_session_usable() && !error.is_statement_timeout() => {
                self.discard_idle_sessions()
            }
            _ => pooled.release(),
        }
        result
    }

    pub(crate) async fn acquire_session(&self) -> Result<PooledSession> {
        let permit = self.permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        let session = self.pool.get_session().await?;
        Ok(PooledSession { session, pool: self.pool.clone(), _guards: (permit, self.pool.usage_counter.clone()) })
    }

    /// A restart, failover or network fault that breaks one session usually breaks the idle ones too.
    pub(crate) fn discard_idle_sessions(&self) {
        self.pool.state.lock().idle.clear();
    }

    /// Sends `Terminate` on each idle connection, so that the server logs no unexpected disconnect.
    pub async fn close(&self) {
        let idle = std::mem::take(&mut self.pool.state.lock().idle);
        for (session, _) in idle {
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, session.connection.close()).await;
        }
    }
}

pub(crate) fn decode_json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_nullable_text(column)?.unwrap_or("null"))?)
}
