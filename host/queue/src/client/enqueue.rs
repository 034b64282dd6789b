//! Adds jobs.

use std::time::Duration;

use super::jobs::CLIENT_TIMEOUT;
use crate::connection::call::Call;
use crate::connection::pool::{Database, PooledSession};
use crate::error::{Error, Result};

/// Applies the rule of the SQL function `enqueue` to a `kind` that comes from a file name.
pub fn is_valid_kind(kind: &str) -> bool {
    let is_word_character = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    kind.len() <= 128
        && kind.bytes().next().is_some_and(is_word_character)
        && kind.bytes().all(|byte| is_word_character(byte) || b".:-".contains(&byte))
}

#[derive(Debug, Default)]
pub struct EnqueueOptions {
    pub queue: Option<String>,
    pub tenant: Option<String>,
    pub priority: Option<i32>,
    pub run_at: Option<String>,
    pub delay: Option<Duration>,
    pub max_attempts: Option<u32>,
    pub fuel: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub timeout: Option<Duration>,
    pub meta: Option<String>,
    pub order_key: Option<String>,
    pub limit_key: Option<String>,
    pub after: Vec<i64>,
    pub regardless: bool,
    /// `unique_key`, `debounce` and `throttle` apply only to `Database::enqueue`.
    pub unique_key: Option<String>,
    pub debounce: Option<Duration>,
    pub throttle: Option<Duration>,
}

impl EnqueueOptions {
    fn append_arguments(&self, call: Call) -> Call {
        call.with_timeout(CLIENT_TIMEOUT)
            .named_arg("queue", &self.queue)
            .named_arg("tenant", &self.tenant)
            .named_arg("priority", self.priority)
            .named_arg("run_at", &self.run_at)
            .named_arg("delay", self.delay)
            .named_arg("max_attempts", self.max_attempts)
            .named_arg("fuel", self.fuel)
            .named_arg("memory_bytes", self.memory_bytes)
            .named_arg("timeout", self.timeout)
            .named_arg("meta", &self.meta)
            .named_arg("order_key", &self.order_key)
            .named_arg("limit_key", &self.limit_key)
            .named_arg("regardless", self.regardless)
            .named("after")
            .nullable_array(Some(&self.after).filter(|after| !after.is_empty()))
    }
}

impl Database {
    pub async fn enqueue(&self, kind: &str, args: &str, options: &EnqueueOptions) -> Result<i64> {
        let call = options
            .append_arguments(Call::new("enqueue").arg(kind).arg(args))
            .named_arg("unique_key", &options.unique_key)
            .named_arg("debounce", options.debounce)
            .named_arg("throttle", options.throttle);
        self.fetch_value(call).await
    }

    pub async fn begin_enqueue(&self) -> Result<EnqueueTransaction> {
        let mut transaction = EnqueueTransaction(self.acquire_session().await?);
        transaction.run_statement("begin").await?;
        Ok(transaction)
    }
}

/// Adds any number of jobs atomically. Dropping it rolls them back.
pub struct EnqueueTransaction(PooledSession);

impl EnqueueTransaction {
    /// Each of `args` must be exactly one JSON value. An invalid batch is rolled back alone, and earlier ones remain.
    pub async fn add_jobs(&mut self, kind: &str, args: &[String], options: &EnqueueOptions) -> Result<()> {
        let call = Call::new("enqueue_many").arg(kind).jsonb_array(args.iter().map(String::as_str));
        let statement = options.append_arguments(call).to_sql("select count(*) from ", "; release batch");
        self.run_statement("savepoint batch").await?;
        let result = self.run_statement(&statement).await;
        if result.as_ref().is_err_and(Error::is_invalid_data) {
            self.run_statement("rollback to batch").await?;
        }
        result
    }

    pub async fn commit(mut self) -> Result<()> {
        self.run_statement("commit").await.map(|()| self.0.release())
    }

    async fn run_statement(&mut self, statement: &str) -> Result<()> {
        let query = self.0.get_connection().fetch_rows(statement);
        tokio::time::timeout(CLIENT_TIMEOUT, query).await.map_err(|_| Error::Timeout(CLIENT_TIMEOUT))??;
        Ok(())
    }
}
