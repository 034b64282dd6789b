//! The global options and the settings file, which select the database for every command.

use anyhow::{Context, Result};
use wasmill_queue::{Database, Target};

use crate::config::Settings;
use crate::{dev, logging};

const LIBPQ_VARIABLES: [&str; 4] = ["PGHOST", "PGHOSTADDR", "PGDATABASE", "PGSERVICE"];

pub struct Invocation {
    /// The value of `--database-url`.
    pub database_url: Option<String>,
    pub settings: Settings,
}

impl Invocation {
    pub fn get_target(&self) -> Result<Target> {
        let environment_url = std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty());
        let read_dev_url = || {
            let dev_url = dev::read_running_url()?;
            if environment_url.as_ref().is_some_and(|url| *url != dev_url) {
                logging::write_line(
                    "note: using the database of the running `wasmill dev`. Pass --database-url for another",
                );
            }
            Some(dev_url)
        };
        let has_libpq_variables = LIBPQ_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
        let url = self
            .database_url
            .clone()
            .or_else(read_dev_url)
            .or(environment_url.clone())
            .or(self.settings.database_url.clone())
            .or(has_libpq_variables.then(String::new))
            .context("no database. Set DATABASE_URL, pass --database-url, or start `wasmill dev` in this directory")?;
        Ok(url.parse()?)
    }

    /// Checks that the schema is current, runs `operation`, and closes the connection.
    pub async fn with_database<T>(&self, operation: impl AsyncFnOnce(&Database) -> Result<T>) -> Result<T> {
        let database = Database::new(self.get_target()?, 1);
        database.check_schema().await?;
        let result = operation(&database).await;
        database.close().await;
        result
    }
}
