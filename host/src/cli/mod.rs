//! Parses the command line, and dispatches to one module for each command.

mod build;
mod dashboard;
mod doctor;
mod enqueue;
mod erase_tenant;
mod filter;
mod grant;
mod input;
mod invocation;
mod jobs;
mod limits;
mod migrate;
mod new;
mod output;
mod plugins;
mod queues;
mod run;
mod schedules;
mod try_job;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use invocation::Invocation;
use output::print_line;

use crate::config::{HttpSettings, Settings};
use crate::logging::{self, LogFormat};
use crate::plugins::CompileJob;
use crate::{dev, telemetry, terminal};

const EXIT_DATABASE_UNREACHABLE: u8 = 3;

/// A Postgres job runner whose handlers are sandboxed WebAssembly components.
#[derive(Parser)]
#[command(name = "wasmill", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A libpq URL or key=value string [default: a running `dev`, then DATABASE_URL]
    #[arg(long, global = true, value_name = "URL", help_heading = "Global options")]
    database_url: Option<String>,
    /// The settings file [default: wasmill.toml]
    #[arg(long, global = true, value_name = "FILE", env = "WASMILL_CONFIG", help_heading = "Global options")]
    config: Option<PathBuf>,
    /// The log format. WASMILL_LOG sets the level, such as `wasmill=debug` [default: text]
    #[arg(long, global = true, value_name = "FORMAT", env = "WASMILL_LOG_FORMAT", help_heading = "Global options")]
    log_format: Option<LogFormat>,
}

#[derive(Subcommand)]
enum Command {
    /// Start a private Postgres, build and watch plugin sources, and run a host
    Dev(dev::DevOptions),
    /// Run a host
    Run(Settings),
    /// Serve the dashboard and the API without running jobs
    Dashboard(HttpSettings),
    /// Create or upgrade the schema
    Migrate,
    /// Grant access to a database role
    Grant(grant::GrantCommand),
    /// Create a plugin's sources in plugins/NAME
    New(new::NewCommand),
    /// Compile plugin sources to plugins/KIND.wasm
    Build(build::BuildCommand),
    /// Run one job in this process, without the queue
    Try(try_job::TryCommand),
    /// Enqueue a job, or one for each line of a file
    Enqueue(enqueue::EnqueueCommand),
    /// List, follow, cancel, retry and delete jobs
    #[command(subcommand)]
    Jobs(jobs::JobsCommand),
    /// List the loaded plugins, or inspect a component
    #[command(subcommand)]
    Plugins(plugins::PluginsCommand),
    /// List, pause and resume queues
    #[command(subcommand)]
    Queues(queues::QueuesCommand),
    /// Limit concurrency and rates across all hosts
    #[command(subcommand)]
    Limits(limits::LimitsCommand),
    /// Run jobs on cron schedules
    #[command(subcommand)]
    Schedules(schedules::SchedulesCommand),
    /// Delete all of a tenant's jobs, schedules, keys and usage
    EraseTenant(erase_tenant::EraseTenantCommand),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Check the database and the hosts, and report what to fix
    Doctor(doctor::DoctorCommand),
    #[command(hide = true)]
    Compile,
}

pub fn main() -> ExitCode {
    let exit_code = run_cli(Cli::parse()).unwrap_or_else(|error| {
        logging::write_line(&format!("error: {}", terminal::indent_block(&format!("{error:#}"), "  ").trim_start()));
        let is_unreachable = error.downcast_ref().is_some_and(wasmill_queue::Error::is_unreachable);
        if is_unreachable { EXIT_DATABASE_UNREACHABLE.into() } else { ExitCode::FAILURE }
    });
    logging::flush();
    exit_code
}

fn run_cli(cli: Cli) -> Result<ExitCode> {
    if let Command::Compile = cli.command {
        return CompileJob::run_from_stdin();
    }
    let settings = Settings::read(cli.config.as_deref())?;
    logging::start(cli.log_format.or(settings.log_format).unwrap_or_default());
    wasmill_sandbox::install_tls_provider();
    let _exporter = matches!(cli.command, Command::Run(_) | Command::Dev(_)).then(telemetry::start).transpose()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(8).build()?;
    let result = runtime.block_on(run_command(cli.command, Invocation { database_url: cli.database_url, settings }));
    runtime.shutdown_background();
    result
}

async fn run_command(command: Command, invocation: Invocation) -> Result<ExitCode> {
    match command {
        Command::Dev(options) => dev::run(&options, options.settings.clone().merge(invocation.settings)).await?,
        Command::Run(flags) => run::run_host(flags, invocation).await?,
        Command::Dashboard(flags) => dashboard::serve_dashboard(flags, &invocation).await?,
        Command::Migrate => migrate::migrate_schema(&invocation).await?,
        Command::Grant(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::New(command) => command.run(&invocation.settings)?,
        Command::Build(command) => command.run(&invocation.settings).await?,
        Command::Try(command) => return command.run(&invocation).await,
        Command::Enqueue(command) => {
            return invocation.with_database(async |database| command.run(database).await).await;
        }
        Command::Jobs(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::Plugins(command) => command.run(&invocation).await?,
        Command::Queues(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::Limits(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::Schedules(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::EraseTenant(command) => invocation.with_database(async |database| command.run(database).await).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wasmill", &mut script);
            print_line!("{}", String::from_utf8(script)?);
        }
        Command::Doctor(command) => return command.run(&invocation).await,
        Command::Compile => unreachable!("run_cli handles it before the runtime starts"),
    }
    Ok(ExitCode::SUCCESS)
}
