//! `wasmill schedules`.

use anyhow::{Result, ensure};
use wasmill_queue::{Database, Schedule, ScheduleRecord};

use super::input::read_args;
use super::output::{OutputFormat, format_timestamp, print_line};

const HEADER: [&str; 6] = ["NAME", "TENANT", "KIND", "CRON", "ZONE", "NEXT RUNS"];

#[derive(clap::Subcommand)]
pub enum SchedulesCommand {
    /// List the schedules, ordered by their next run
    List {
        #[arg(long)]
        tenant: Option<String>,
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: u32,
        #[command(flatten)]
        format: OutputFormat,
    },
    /// Add a schedule, or replace the one with the same name
    Set {
        name: String,
        /// A cron expression, such as '30 9 * * mon-fri'
        cron: String,
        kind: String,
        /// The args, @FILE to read them from a file, or - for stdin
        #[arg(value_name = "JSON", default_value = "{}")]
        args: String,
        /// An IANA time zone [default: UTC]
        #[arg(long)]
        zone: Option<String>,
        #[arg(long)]
        tenant: Option<String>,
        #[arg(long)]
        queue: Option<String>,
        #[arg(long, allow_negative_numbers = true)]
        priority: Option<i32>,
        /// Which missed ticks to run [default: latest]
        #[arg(long, value_parser = ["latest", "all", "none"])]
        catch_up: Option<String>,
        /// Skip a tick while the previous job is unfinished
        #[arg(long)]
        no_overlap: bool,
    },
    /// Remove a schedule. Its jobs are kept
    Remove {
        name: String,
        #[arg(long)]
        tenant: Option<String>,
    },
}

impl SchedulesCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        match self {
            Self::List { tenant, limit, format } => {
                format.print_list(&database.list_schedules(tenant.as_deref(), limit).await?, HEADER, format_row)?;
            }
            Self::Set { name, cron, kind, args, zone, tenant, queue, priority, catch_up, no_overlap } => {
                let (args, overlap) = (read_args(&args)?, Some(!no_overlap));
                let schedule = Schedule { name, cron, args, zone, tenant, queue, priority, catch_up, overlap };
                print_line!(
                    "The next run is at {}.",
                    format_timestamp(&database.set_schedule(&kind, &schedule).await?)
                );
            }
            Self::Remove { name, tenant } => {
                let is_removed = database.remove_schedule(&name, tenant.as_deref()).await?;
                ensure!(is_removed, "there is no such schedule. See `wasmill schedules list`, and pass its --tenant");
                print_line!("The schedule is removed.");
            }
        }
        Ok(())
    }
}

fn format_row(schedule: &ScheduleRecord) -> [String; 6] {
    let next_runs = schedule.next_runs.iter().map(|run| format_timestamp(run)).collect::<Vec<_>>().join("  ");
    let tenant = schedule.tenant.as_deref().unwrap_or_default();
    [&*schedule.name, tenant, &schedule.kind, &schedule.cron, &schedule.zone, &next_runs].map(Into::into)
}
