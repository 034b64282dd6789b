//! Creates and upgrades the schema, in one transaction so that it is safe behind a pooler.

mod functions;
mod steps;

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use functions::remove_outdated_functions;
pub use steps::get_code_revision;
use steps::{CODE, list_pending_steps};

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::connection::wire::Connection;
use crate::error::{Error, Result};

const MAX_LOCK_ATTEMPTS: usize = 60;
const READ_APPLIED: &str = "select name, checksum from wasmill.migration";

/// While a migration waits for a table, all other statements queue behind it, so it never waits long.
/// The idle timeout frees the locks of a migrator that is frozen or disconnected.
const BEGIN: &str = "
    begin isolation level read committed;
    set local idle_in_transaction_session_timeout = '10s';
    set local statement_timeout = 0;
    set local lock_timeout = 0;
    set local search_path = pg_catalog, pg_temp;
    set local check_function_bodies = off;
    set local client_min_messages = warning;
    select pg_advisory_xact_lock(hashtextextended('wasmill migrate', 0));
    set local lock_timeout = '200ms';
    do $$ begin
        if current_setting('server_version_num')::integer < 140000 then
            raise exception 'wasmill needs Postgres 14 or later';
        end if;
        if to_regnamespace('wasmill') is null then
            create schema wasmill;
        end if;
    end $$;
    create table if not exists wasmill.migration (
        name text primary key, checksum text not null, applied_at timestamptz not null default now());";

#[derive(Debug)]
pub struct MigrationReport {
    pub applied_steps: Vec<String>,
    /// A sentence for each.
    pub repairs: Vec<String>,
}

fn is_lock_conflict(error: &Error) -> bool {
    error.has_code(&["55P03", "40P01", "57014"])
}

impl Database {
    pub async fn migrate(&self) -> Result<MigrationReport> {
        let backoff = ConstantBuilder::new()
            .with_delay(Duration::from_millis(700))
            .with_jitter()
            .with_max_times(MAX_LOCK_ATTEMPTS - 1);
        let applied_steps = (|| self.try_apply_migrations())
            .retry(backoff)
            .when(is_lock_conflict)
            .notify(|_, _| tracing::info!("another transaction holds a lock on a wasmill table; retrying"))
            .await
            .map_err(|error| match is_lock_conflict(&error) {
                true => Error::Schema(format!(
                    "nothing was changed, because other transactions held locks on wasmill's tables in all \
                     {MAX_LOCK_ATTEMPTS} attempts ({error}). End the long ones in pg_stat_activity, and run it again"
                )),
                false => error,
            })?;
        let repairs = self.fetch_value(Call::new("repair_installation").with_timeout(Duration::from_hours(1))).await?;
        Ok(MigrationReport { applied_steps, repairs })
    }

    async fn try_apply_migrations(&self) -> Result<Vec<String>> {
        // A session of its own, since closing it is what rolls the transaction back after an error.
        let mut session = self.get_target().connect().await?;
        let result = apply_pending_steps(&mut session.connection).await;
        session.connection.close().await;
        result
    }

    /// Fails with the fix unless the schema is the one that this build expects.
    pub async fn check_schema(&self) -> Result<()> {
        match self.run_statement(READ_APPLIED.into(), Duration::from_secs(10)).await {
            Err(error) if error.has_code(&["42P01"]) => {
                Err(Error::Schema("this database has no wasmill schema. Run `wasmill migrate`".into()))
            }
            Err(error) => Err(error),
            Ok(applied) if list_pending_steps(&applied)?.is_empty() => Ok(()),
            Ok(_) => Err(Error::Schema("the schema is out of date. Run `wasmill migrate`".into())),
        }
    }

    pub async fn grant_access(&self, role: &str, access: &str) -> Result<()> {
        self.fetch_rows(Call::new("grant_access").arg(role).arg(access)).await.map(drop)
    }
}

async fn apply_pending_steps(connection: &mut Connection) -> Result<Vec<String>> {
    connection.fetch_rows(BEGIN).await?;
    let applied = connection.fetch_rows(READ_APPLIED).await?;
    let steps = list_pending_steps(&applied)?;
    for step in &steps {
        if step.name == CODE && !applied.is_empty() {
            remove_outdated_functions(connection, &step.sql).await?;
        }
        let record = format!(
            "insert into wasmill.migration values ('{}', '{}')
             on conflict (name) do update set checksum = excluded.checksum, applied_at = now()",
            step.name,
            step.get_checksum()
        );
        connection.fetch_rows(&format!("{}\n{record}", step.sql)).await?;
    }
    connection.fetch_rows("commit").await?;
    Ok(steps.into_iter().map(|step| step.name).collect())
}
