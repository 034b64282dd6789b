//! Begins and ends a handler's transaction, and tracks whether its session is still usable.

use std::time::{Duration, Instant};

use crate::connection::clock::Clock;
use crate::connection::pool::{Database, PooledSession};
use crate::connection::wire::Pipeline;
use crate::error::{Error, Result};
use crate::handler_sql::cursor::CursorSet;
use crate::handler_sql::response::Response;
use crate::worker::complete::{Completion, CompletionSummary, build_complete_call};

/// Added to the server's timeout. Without a response by then, the connection is treated as lost.
pub(super) const NETWORK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct TransactionTimeouts {
    pub statement: Duration,
    /// The server aborts a transaction that is idle for this long, so a suspended host holds no locks.
    pub idle: Duration,
}

/// From its methods, `Error::Server` means that the handler's SQL failed. Any other error is an outage.
pub struct Transaction {
    /// `None` during a request, so that dropping the request's future closes the connection.
    pub(super) session: Option<PooledSession>,
    /// The SQLSTATE and message of the error that ended the session. Every later call fails with it.
    pub(super) fatal_error: Option<(String, String)>,
    pub(super) timeouts: TransactionTimeouts,
    pub(super) cursors: CursorSet,
    pub last_used_at: Instant,
}

impl Database {
    /// Waits for a free connection.
    pub async fn begin(&self, timeouts: TransactionTimeouts) -> Result<Transaction> {
        // Keepalives end a session whose host became unreachable in the middle of a pipeline.
        let keepalives =
            self.get_target().keepalives.iter().map(|(setting, value)| format!("set local {setting} = {value};"));
        let statements = format!(
            "begin isolation level read committed; set local standard_conforming_strings = on;
             set local statement_timeout = {}; set local idle_in_transaction_session_timeout = {};
             set local log_parameter_max_length_on_error = 0; {} show transaction_read_only",
            timeouts.statement.as_millis(),
            timeouts.idle.as_millis(),
            keepalives.collect::<String>()
        );
        let mut session = self.acquire_session().await?;
        let check_writable = async {
            let rows = tokio::time::timeout(NETWORK_TIMEOUT, session.get_connection().fetch_rows(&statements)).await;
            match rows.map_err(|_| Error::Timeout(NETWORK_TIMEOUT))??.first().map(|row| row.get_text(0)) {
                Some(Ok("off")) => Ok(()),
                _ => Err(Error::Connection("the server has become read-only".into())),
            }
        };
        check_writable.await.inspect_err(|_| self.discard_idle_sessions())?;
        Ok(Transaction {
            session: Some(session),
            fatal_error: None,
            timeouts,
            cursors: CursorSet::default(),
            last_used_at: Instant::now(),
        })
    }
}

impl Transaction {
    /// False after the connection is closed, which rolls the transaction back.
    pub fn is_alive(&self) -> bool {
        self.session.is_some()
    }

    /// Resets the server's timer for `TransactionTimeouts::idle`.
    pub async fn keep_alive(&mut self) {
        let _ = self.send_statements(&["select"], NETWORK_TIMEOUT).await;
    }

    /// Commits the handler's writes and `completion` atomically. Returns `None`, after a rollback, if the
    /// lease was lost or the job was cancelled.
    pub async fn commit_with(mut self, completion: &Completion, clock: &Clock) -> Result<Option<CompletionSummary>> {
        let complete_job = build_complete_call(std::slice::from_ref(completion), clock)
            .to_sql("select wasmill.assert_completed(", ")");
        // Deferred constraints may wait for locks, and must not do so while the lease's row is locked. As a
        // separate statement, they also keep the job's result out of the server's log when they fail.
        let statements =
            ["close all", "set constraints all immediate", "set local statement_timeout = 0", &complete_job, "commit"];
        match self.send_statements(&statements, self.timeouts.statement * 2 + NETWORK_TIMEOUT).await {
            Ok(response) => {
                self.release_session();
                Ok(Some(serde_json::from_str(response.rows.first().map_or("", String::as_str))?))
            }
            Err(error) => {
                self.roll_back().await;
                if error.has_code(&["WM001"]) { Ok(None) } else { Err(error) }
            }
        }
    }

    /// Commits without completing a job, for `wasmill try`.
    pub async fn commit(self) -> Result<()> {
        self.end_transaction("commit").await
    }

    pub async fn roll_back(self) {
        let _ = self.end_transaction("rollback").await;
    }

    async fn end_transaction(mut self, command: &str) -> Result<()> {
        self.send_statements(&[command], self.timeouts.statement + NETWORK_TIMEOUT).await?;
        self.release_session();
        Ok(())
    }

    fn release_session(self) {
        if let Some(session) = self.session {
            session.release();
        }
    }

    pub(super) async fn send_statements(&mut self, statements: &[&str], timeout: Duration) -> Result<Response> {
        let mut pipeline = Pipeline::default();
        statements.iter().try_for_each(|statement| pipeline.add_statement(statement))?;
        self.send_pipeline(pipeline, timeout).await
    }

    pub(super) async fn send_pipeline(&mut self, pipeline: Pipeline, timeout: Duration) -> Result<Response> {
        let Some(mut session) = self.session.take() else {
            return Err(match self.fatal_error.clone() {
                Some((code, message)) => Error::Server { code, message, hint: None },
                None => Error::Connection("it was closed during an earlier call".into()),
            });
        };
        let mut response = Response::default();
        let request = session.get_connection().run_pipeline(pipeline, |message| response.add_message(message));
        let result = tokio::time::timeout(timeout, request).await.unwrap_or(Err(Error::Timeout(timeout)));
        self.last_used_at = Instant::now();
        if session.get_connection().is_ready() {
            self.session = Some(session);
        } else if let Err(error @ Error::Server { code, message, .. }) = &result {
            // A statement can exhaust its backend's resources or corrupt its state. Other FATAL errors come
            // from a shutdown, an administrator or a pooler.
            if !error.has_code(&["53", "XX"]) {
                return Err(Error::Connection(message.clone()));
            }
            self.fatal_error = Some((code.clone(), message.clone()));
        }
        result.map(|()| response)
    }
}
