//! `wasmill limits`.

use std::time::Duration;

use anyhow::{Result, ensure};
use humantime::{format_duration, parse_duration};
use wasmill_queue::{Database, LimitRecord};

use super::output::{OutputFormat, print_line};

const SCOPES: [&str; 3] = ["kind", "tenant", "limit_key"];
const HEADER: [&str; 5] = ["SCOPE", "NAME", "CONCURRENCY", "RATE", "BURST"];

#[derive(clap::Subcommand)]
pub enum LimitsCommand {
    /// List the limits
    List(OutputFormat),
    /// Limit a kind, a tenant or a key across all hosts
    Set {
        #[arg(value_parser = SCOPES)]
        scope: String,
        /// With a trailing *, the limit applies to each name with that prefix
        name: String,
        /// The maximum number of jobs that run at once
        #[arg(long, value_name = "N")]
        concurrency: Option<u32>,
        /// The maximum number of jobs that start in each period
        #[arg(long, value_name = "N")]
        rate: Option<u32>,
        /// The period of --rate [default: 1s]
        #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "rate")]
        per: Option<Duration>,
        /// The maximum number of jobs that start together after an idle period
        #[arg(long, value_name = "N")]
        burst: Option<u32>,
    },
    /// Remove a limit
    Remove {
        #[arg(value_parser = SCOPES)]
        scope: String,
        name: String,
    },
}

impl LimitsCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        match self {
            Self::List(format) => format.print_list(&database.list_limits().await?, HEADER, format_row)?,
            Self::Set { scope, name, concurrency, rate, per, burst } => {
                let per_seconds = per.map(|per| per.as_secs_f64().min(1e15));
                database.set_limit(&LimitRecord { scope, name, concurrency, rate, per_seconds, burst }).await?;
                print_line!("The limit is set.");
            }
            Self::Remove { scope, name } => {
                ensure!(
                    database.remove_limit(&scope, &name).await?,
                    "there is no such limit. See `wasmill limits list`"
                );
                print_line!("The limit is removed.");
            }
        }
        Ok(())
    }
}

fn format_row(limit: &LimitRecord) -> [String; 5] {
    let format_count = |count: Option<u32>| count.map(|count| count.to_string()).unwrap_or_default();
    let period = format_duration(Duration::from_secs_f64(limit.per_seconds.unwrap_or_default()));
    let rate = limit.rate.map(|rate| format!("{rate} per {period}")).unwrap_or_default();
    [limit.scope.clone(), limit.name.clone(), format_count(limit.concurrency), rate, format_count(limit.burst)]
}
