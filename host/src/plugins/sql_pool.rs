//! The connection pool for a plugin's own Postgres role, and each attempt's transaction on it.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use wasmill_queue::{Database, Error, Statement, Target, Transaction, TransactionTimeouts};
use wasmill_sandbox::{HostCallError, SecretSource, SqlFailure, SqlResult, Statements, async_trait};

const DEFAULT_MAX_CONNECTIONS: usize = 8;
const DEFAULT_STATEMENT_TIMEOUT: Duration = Duration::from_secs(30);
const VALIDATION_STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);

/// The `[sql]` table of `<kind>.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SqlGrant {
    user: String,
    password: Option<SecretSource>,
    /// The maximum on each host.
    connections: Option<NonZeroU16>,
    /// Applies to each statement.
    #[serde(default, with = "humantime_serde")]
    timeout: Option<Duration>,
    pub statements: BTreeMap<String, Statement>,
}

impl SqlGrant {
    pub fn is_password_readable(&self) -> bool {
        read_password(self.password.as_ref()).is_ok()
    }
}

fn read_password(source: Option<&SecretSource>) -> std::io::Result<String> {
    source.map_or(Ok(String::new()), SecretSource::read)
}

pub struct SqlPool {
    database: Database,
    statements: BTreeMap<String, Statement>,
    timeouts: TransactionTimeouts,
    max_connections: usize,
    /// The number of attempts that are waiting for a connection.
    waiter_count: AtomicUsize,
}

impl SqlPool {
    /// Does not connect. The password is read for each connection, so it can be rotated.
    pub(super) fn new(grant: &SqlGrant, target: &Target, idle_timeout: Duration) -> Result<Arc<Self>> {
        let statement_timeout = grant.timeout.unwrap_or(DEFAULT_STATEMENT_TIMEOUT);
        ensure!(
            (1..=86_400_000).contains(&statement_timeout.as_millis()),
            "`timeout` must be from 1ms to 24h, but is {}",
            humantime::format_duration(statement_timeout)
        );
        let max_connections = grant.connections.map_or(DEFAULT_MAX_CONNECTIONS, |count| count.get().into());
        let password = grant.password.clone();
        let target = target.with_login(&grant.user, move || read_password(password.as_ref()));
        Ok(Arc::new(Self {
            database: Database::new(target, max_connections),
            statements: grant.statements.clone(),
            timeouts: TransactionTimeouts { statement: statement_timeout, idle: idle_timeout },
            max_connections,
            waiter_count: 0.into(),
        }))
    }

    /// Connects to Postgres to validate the credentials, the role's privileges and every statement.
    pub(super) async fn validate_grant(&self, grant: &SqlGrant) -> Result<()> {
        read_password(grant.password.as_ref())?;
        let timeouts = TransactionTimeouts { statement: VALIDATION_STATEMENT_TIMEOUT, ..self.timeouts };
        let mut transaction = self.database.begin(timeouts).await?;
        if !transaction.may_commit_jobs().await? {
            let message = format!("role {0} cannot commit jobs. Run `wasmill grant {0} sql`", grant.user);
            return Err(Error::Schema(message).into());
        }
        for (name, statement) in &self.statements {
            transaction.check(statement).await.with_context(|| format!("statement {name}"))?;
        }
        transaction.roll_back().await;
        // This connection belongs to the I/O thread's runtime. Attempts open their own on the guest threads.
        self.database.close().await;
        Ok(())
    }

    /// Whether additional jobs would only wait for a connection.
    pub fn is_saturated(&self) -> bool {
        self.waiter_count.load(Relaxed) > self.max_connections
    }

    pub fn create_session(self: &Arc<Self>, tenant: Option<Arc<str>>, job_timeout: Duration) -> Arc<SqlSession> {
        let acquire_timeout = MAX_ACQUIRE_TIMEOUT.min(job_timeout / 2);
        Arc::new(SqlSession { pool: self.clone(), tenant, acquire_timeout, transaction: Arc::default() })
    }
}

/// One attempt's use of the pool. It acquires a connection for the first statement.
pub struct SqlSession {
    pool: Arc<SqlPool>,
    tenant: Option<Arc<str>>,
    /// Shorter than the job's timeout, because an exhausted pool must not count as a failed attempt.
    acquire_timeout: Duration,
    transaction: Arc<Mutex<Option<Transaction>>>,
}

/// Increments a count until it is dropped.
struct WaiterGuard<'a>(&'a AtomicUsize);

impl<'a> WaiterGuard<'a> {
    fn new(waiter_count: &'a AtomicUsize) -> Self {
        waiter_count.fetch_add(1, Relaxed);
        Self(waiter_count)
    }
}

impl Drop for WaiterGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl SqlSession {
    pub async fn take_transaction(&self) -> Option<Transaction> {
        self.transaction.lock().await.take()
    }

    /// The first call begins the transaction.
    async fn lock_transaction(&self) -> Result<MappedMutexGuard<'_, Transaction>, HostCallError> {
        let mut transaction = self.transaction.lock().await;
        if transaction.is_none() {
            *transaction = Some(self.begin_transaction().await.map_err(HostCallError::Unavailable)?);
            tokio::spawn(send_keepalives(Arc::downgrade(&self.transaction), self.pool.timeouts.idle / 4));
        }
        Ok(MutexGuard::map(transaction, |transaction| transaction.as_mut().expect("the transaction has begun")))
    }

    async fn begin_transaction(&self) -> Result<Transaction, String> {
        let _waiter = WaiterGuard::new(&self.pool.waiter_count);
        match tokio::time::timeout(self.acquire_timeout, self.pool.database.begin(self.pool.timeouts)).await {
            Ok(result) => result.map_err(|error| error.to_string()),
            Err(_) => Err(format!(
                "no SQL connection was available within {:?}. Increase `connections` under [sql]",
                self.acquire_timeout
            )),
        }
    }
}

/// Prevents the idle timeout from ending the transaction while its session exists.
async fn send_keepalives(weak_transaction: Weak<Mutex<Option<Transaction>>>, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let Some(mutex) = weak_transaction.upgrade() else { return };
        if let Some(transaction) = mutex.lock().await.as_mut()
            && transaction.last_used_at.elapsed() >= interval
        {
            transaction.keep_alive().await;
        }
    }
}

/// Separates the errors that the handler receives from those that end the attempt.
fn to_sql_result<T>(result: wasmill_queue::Result<T>, transaction: &Transaction) -> SqlResult<T> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.is_invalid_data() && !transaction.is_alive() => {
            Err(HostCallError::Misuse(error.to_string()))
        }
        Err(Error::Server { code, message, .. }) => Ok(Err(SqlFailure { code, message })),
        Err(error) => Err(HostCallError::Unavailable(error.to_string())),
    }
}

#[async_trait]
impl Statements for SqlSession {
    async fn execute(&self, statement: &str, parameters: &[String]) -> SqlResult<u64> {
        let mut transaction = self.lock_transaction().await?;
        let result = transaction.execute(&self.pool.statements[statement], parameters, self.tenant.as_deref()).await;
        to_sql_result(result, &transaction)
    }

    async fn query(&self, statement: &str, parameters: &str, step: Option<&str>) -> SqlResult<u32> {
        let mut transaction = self.lock_transaction().await?;
        let result =
            transaction.query(&self.pool.statements[statement], parameters, self.tenant.as_deref(), step).await;
        to_sql_result(result, &transaction)
    }

    async fn fetch(&self, cursor: u32, step: Option<&str>) -> SqlResult<Vec<String>> {
        let mut transaction = self.lock_transaction().await?;
        let result = transaction.fetch(cursor, step).await;
        to_sql_result(result, &transaction)
    }

    async fn close(&self, cursor: u32) {
        if let Some(transaction) = self.transaction.lock().await.as_mut() {
            transaction.close(cursor);
        }
    }
}
