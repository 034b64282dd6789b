//! A blocking session that returns rows as text, as psql does.

use serde_json::Value;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgDatabaseError};
use sqlx::{AssertSqlSafe, ConnectOptions, Encode, Postgres, Row, Type};
use tokio::runtime::Runtime;

use super::wait_until;

pub struct Sql {
    connection: parking_lot::Mutex<PgConnection>,
    runtime: Runtime,
}

pub const ISOLATION_LEVELS: [&str; 3] = ["read committed", "repeatable read", "serializable"];

pub fn quote_literal(text: impl ToString) -> String {
    format!("'{}'", text.to_string().replace('\'', "''"))
}

impl Sql {
    pub fn try_connect(url: &str) -> Result<Self, sqlx::Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let options = url.parse::<PgConnectOptions>()?.extra_float_digits(None);
        Ok(Self { connection: runtime.block_on(options.connect())?.into(), runtime })
    }

    #[track_caller]
    pub fn connect(url: &str) -> Self {
        Self::try_connect(url).unwrap()
    }

    /// Columns are joined by `|`, and null is empty. An error comes with its hint.
    pub fn try_fetch_rows(&self, statement: &str) -> Result<Vec<String>, String> {
        let connection = &mut *self.connection.lock();
        let rows = self.runtime.block_on(sqlx::raw_sql(AssertSqlSafe(statement)).fetch_all(connection));
        let rows = rows.map_err(|error| match error.as_database_error() {
            Some(error) => {
                format!("{} {}", error.message(), error.downcast_ref::<PgDatabaseError>().hint().unwrap_or(""))
            }
            None => error.to_string(),
        })?;
        let get_cell =
            |row: &sqlx::postgres::PgRow, index| row.get_unchecked::<Option<String>, _>(index).unwrap_or_default();
        Ok(rows
            .iter()
            .map(|row| (0..row.len()).map(|index| get_cell(row, index)).collect::<Vec<_>>().join("|"))
            .collect())
    }

    #[track_caller]
    pub fn fetch_rows(&self, statement: &str) -> Vec<String> {
        match self.try_fetch_rows(statement) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\nin: {statement:.300}"),
        }
    }

    /// Prepares the statement once and binds `$1`, as an application's driver does.
    pub fn fetch_int_with_parameter(
        &self,
        statement: &str,
        value: impl for<'q> Encode<'q, Postgres> + Type<Postgres>,
    ) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(statement)).bind(value);
        self.runtime.block_on(query.fetch_one(&mut *self.connection.lock())).unwrap()
    }

    /// One line per row.
    #[track_caller]
    pub fn fetch_text(&self, statement: &str) -> String {
        self.fetch_rows(statement).join("\n")
    }

    #[track_caller]
    pub fn fetch_int(&self, statement: &str) -> i64 {
        self.fetch_text(statement).parse().unwrap()
    }

    /// A measure of work that does not depend on the machine's speed.
    #[track_caller]
    pub fn count_pages_read(&self, statement: &str) -> u64 {
        // Catalog pages are left out, because other tests' DDL can reset this session's caches at any time.
        let counter = "select sum(pg_stat_get_xact_blocks_fetched(oid))::bigint from pg_class
            where relnamespace = 'wasmill'::regnamespace";
        self.fetch_rows("begin");
        let previous_count = self.fetch_int(counter);
        self.fetch_rows(&format!("explain analyze {statement}"));
        let page_count = self.fetch_int(counter) - previous_count;
        self.fetch_rows("commit");
        assert!(page_count > 0, "no page was counted for {statement}");
        page_count as u64
    }

    #[track_caller]
    pub fn fetch_error(&self, statement: &str) -> String {
        self.try_fetch_rows(statement).expect_err(statement)
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        self.wait_for_text(&format!("select {condition}"), "t");
    }

    /// Polls `statement` until it returns `expected`. A timeout reports the last result.
    #[track_caller]
    pub fn wait_for_text(&self, statement: &str, expected: impl ToString) {
        let expected = expected.to_string();
        wait_until(
            &format!("{expected:?} from `{statement}`"),
            || self.fetch_text(statement),
            |text| *text == expected,
        );
    }

    /// Begins a transaction, and takes its first snapshot.
    pub fn begin(&self, isolation_level: &str) {
        self.fetch_rows(&format!("begin isolation level {isolation_level}; select 1"));
    }

    /// Waits until this many sessions of the database are waiting for a lock.
    #[track_caller]
    pub fn wait_for_blocked_sessions(&self, count: usize) {
        self.wait_until(&format!(
            "count(*) >= {count} from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
        ));
    }

    /// `options` are named arguments, such as `priority => 1`.
    #[track_caller]
    pub fn enqueue(&self, kind: &str, args: Value, options: &str) -> i64 {
        self.fetch_int(&format!(
            "select wasmill.enqueue('{kind}', {}{})",
            quote_literal(args),
            prefix_with_comma(options)
        ))
    }

    #[track_caller]
    pub fn enqueue_many(&self, kind: &str, args: Value, count: usize, options: &str) {
        let args = format!("array_fill({}::jsonb, array[{count}])", quote_literal(args));
        self.fetch_rows(&format!(
            "select count(*) from wasmill.enqueue_many('{kind}', {args}{})",
            prefix_with_comma(options)
        ));
    }

    #[track_caller]
    pub fn get_job(&self, id: i64, columns: &str) -> String {
        self.fetch_text(&format!("select {columns} from wasmill.jobs where id = {id}"))
    }

    #[track_caller]
    pub fn list_attempts(&self, id: i64, columns: &str) -> Vec<String> {
        self.fetch_rows(&format!("select {columns} from wasmill.attempts where job_id = {id} order by attempt"))
    }

    #[track_caller]
    pub fn wait_for_state(&self, id: i64, state: &str) {
        let is_expected_or_final = |actual: &String| [state, "succeeded", "failed", "cancelled"].contains(&&**actual);
        let actual = wait_until(&format!("job {id} to be {state}"), || self.get_job(id, "state"), is_expected_or_final);
        assert!(actual == state, "job {id} is {actual}, not {state}: {}", self.get_job(id, "error"));
    }

    #[track_caller]
    pub fn wait_for_result(&self, id: i64) -> Value {
        self.wait_for_state(id, "succeeded");
        serde_json::from_str(&self.get_job(id, "result")).unwrap()
    }

    /// Waits for the job to fail, and returns its last attempt's `outcome|error`.
    #[track_caller]
    pub fn wait_for_failure(&self, id: i64) -> String {
        self.wait_for_state(id, "failed");
        self.list_attempts(id, "outcome, error").pop().unwrap()
    }

    #[track_caller]
    pub fn count_jobs(&self, state: &str) -> i64 {
        self.fetch_int(&format!("select count(*) from wasmill.jobs where state = '{state}'"))
    }

    #[track_caller]
    pub fn wait_until_all_finished(&self) {
        self.wait_until(
            "not exists (select from wasmill.jobs where state in ('scheduled', 'waiting', 'ready', 'running'))",
        );
    }

    /// The maximum number of concurrent attempts, among the jobs that satisfy `condition`.
    #[track_caller]
    pub fn get_peak_concurrency(&self, condition: &str) -> i64 {
        self.fetch_int(&format!(
            "select max(running) from (
                select sum(change) over (order by at, change) as running
                from wasmill.attempts, lateral (values (started_at, 1), (finished_at, -1)) as edge (at, change)
                where job_id in (select id from wasmill.jobs where {condition})) as timeline"
        ))
    }
}

fn prefix_with_comma(options: &str) -> String {
    if options.is_empty() { String::new() } else { format!(", {options}") }
}
