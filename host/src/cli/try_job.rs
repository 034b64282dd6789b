//! `wasmill try`: one attempt in the real sandbox, which does not change the queue.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use wasmill_queue::{Database, JobOptions, Outcome};
use wasmill_sandbox::{Child, Grants, HostCallError, HttpGrant, Journal, Parent, async_trait};

use super::input::read_args;
use super::invocation::Invocation;
use super::output::{print_json, print_line};
use crate::attempt::{build_context, run_attempt, to_parent};
use crate::config::Settings;
use crate::plugins::{Loader, PluginSource, find_plugin_path, get_kind};
use crate::terminal;

#[derive(clap::Args)]
pub struct TryCommand {
    /// The .wasm, .ts, .js or .py file. A .toml beside it sets its limits and grants [default with --job: its kind's plugin]
    #[arg(value_name = "FILE", required_unless_present = "job")]
    file: Option<PathBuf>,
    /// The args, @FILE to read them from a file, or - for stdin [default: {}]
    #[arg(value_name = "JSON", allow_negative_numbers = true)]
    args: Option<String>,
    /// Replay a stored job, with its args, tenant, limits, parents and saved steps
    #[arg(long, value_name = "ID")]
    job: Option<i64>,
    #[arg(long)]
    tenant: Option<String>,
    /// Keep the handler's SQL writes if it succeeds
    #[arg(long)]
    commit: bool,
    /// With --job, send the handler's HTTP requests, which are otherwise denied
    #[arg(long)]
    allow_http: bool,
    /// With --job, let the handler write to its directories, which are otherwise read-only
    #[arg(long)]
    allow_file_writes: bool,
    /// Where --job finds its plugin [default: plugins]
    #[arg(long, value_name = "DIR", env = "WASMILL_PLUGINS")]
    plugins: Option<PathBuf>,
    /// Holds compiled code [default: the user's cache directory]
    #[arg(long, value_name = "DIR", env = "WASMILL_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    /// Print the whole report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct TryReport {
    outcome: &'static str,
    result: Option<Box<RawValue>>,
    error: Option<String>,
    logs: Option<String>,
    steps: Vec<NamedValue>,
    children: Vec<NamedValue>,
    progress: Option<(u64, Option<u64>)>,
    fuel: u64,
    memory_bytes: u64,
    seconds: f64,
}

#[derive(Serialize)]
struct NamedValue {
    name: String,
    value: Box<RawValue>,
}

/// Reads from a stored job if there is one, and writes only to memory.
#[derive(Default)]
struct DryRunJournal {
    stored_job: Option<(Database, i64)>,
    steps: Mutex<Vec<NamedValue>>,
    progress: Mutex<Option<(u64, Option<u64>)>>,
}

fn to_unavailable(error: wasmill_queue::Error) -> HostCallError {
    HostCallError::Unavailable(error.to_string())
}

#[async_trait]
impl Journal for DryRunJournal {
    fn get_time_ms(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
    }

    async fn load_step(&self, name: &str, repetition: u32) -> Result<Option<String>, HostCallError> {
        let Some((database, id)) = &self.stored_job else { return Ok(None) };
        database.load_step(*id, name, repetition).await.map_err(to_unavailable)
    }

    async fn save_step(&self, name: String, _: u32, value: String) -> Result<(), HostCallError> {
        self.steps
            .lock()
            .push(NamedValue { name, value: RawValue::from_string(value).expect("the sandbox has validated it") });
        Ok(())
    }

    fn report_progress(&self, done: u64, total: Option<u64>) {
        *self.progress.lock() = Some((done, total));
    }

    async fn list_parents(&self, after_id: i64) -> Result<Vec<Parent>, HostCallError> {
        let Some((database, id)) = &self.stored_job else { return Ok(Vec::new()) };
        Ok(database.list_parents(*id, after_id).await.map_err(to_unavailable)?.into_iter().map(to_parent).collect())
    }
}

impl TryCommand {
    /// A stored job has production arguments, so replaying it has no external effect unless a flag allows one.
    fn adjust_grants(&self, grants: &mut Grants) {
        grants.defers_secrets = true;
        if self.job.is_none() {
            return;
        }
        if let Some(http) = grants.http.as_mut().filter(|_| !self.allow_http) {
            *http = HttpGrant::deny_all("`try --job` denies HTTP requests. Add --allow-http to send them").into();
        }
        for (name, grant) in grants.files.iter_mut().flatten().filter(|(_, grant)| grant.write) {
            if !self.allow_file_writes {
                grant.write = false;
                eprintln!(
                    "note: /{} is read-only in a replay. Add --allow-file-writes to write to it",
                    terminal::escape_line(name)
                );
            }
        }
    }

    pub async fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let flags =
            Settings { plugins: self.plugins.clone(), cache_dir: self.cache_dir.clone(), ..Settings::default() };
        let settings = flags.merge(invocation.settings.clone());
        let (mut file, mut args, mut journal) = (self.file.clone(), "{}".to_owned(), DryRunJournal::default());
        let (mut attempt_number, mut tenant, mut priority, mut options, mut stored_key) =
            (1, None, 0, JobOptions::default(), None);
        if let Some(id) = self.job {
            let job = invocation.with_database(async |database| Ok(database.get_job(id).await?)).await?;
            options = JobOptions {
                fuel: job.fuel,
                memory_bytes: job.memory_bytes,
                timeout_ms: job.timeout_ms,
                meta: job.meta.map(|meta| meta.get().into()),
                depth: job.depth,
                ..options
            };
            (attempt_number, tenant, priority) = (job.attempt + 1, job.tenant, job.priority);
            (args, stored_key) = (job.args.get().into(), Some(job.idempotency_key.into()));
            file.get_or_insert_with(|| find_plugin_path(&settings.get_plugins_directory(), &job.kind));
            journal.stored_job = Some((Database::new(invocation.get_target()?, 1), id));
        }
        let (file, journal) = (file.context("name a plugin's file")?, Arc::new(journal));
        let args = self.args.as_deref().map_or(Ok(args), read_args)?;
        let tenant = self.tenant.clone().or(tenant).unwrap_or_default().into();
        // Without a stored job, a random installation id makes the idempotency key unique.
        let (installation_id, job_id) = (uuid::Uuid::new_v4().to_string().into(), self.job.unwrap_or(1));
        let mut context =
            build_context(&installation_id, job_id, attempt_number, &tenant, Default::default(), priority, options);
        (context.journal, context.stored_idempotency_key) = (Some(journal.clone() as Arc<_>), stored_key);

        let loader = Loader::for_one_job(&settings, invocation.get_target().ok())?;
        let source = Arc::new(PluginSource::read(&file)?);
        let version = loader.load_with_grants(&get_kind(&file), &source, |grants| self.adjust_grants(grants)).await;
        let version = version.with_context(|| format!("cannot load {}", file.display()))?;

        let attempt = run_attempt(&version, context, &args, std::future::pending()).await;

        let (outcome, duration) = (attempt.result.outcome, attempt.finished_at - attempt.started_at);
        if let Some(transaction) = attempt.transaction {
            if self.commit && outcome == Outcome::Ok {
                transaction.commit().await?;
            } else {
                transaction.roll_back().await;
                eprintln!("note: its SQL was rolled back. --commit keeps that of a success");
            }
        }
        let describe_child =
            |child: Child| Ok(NamedValue { name: child.kind, value: RawValue::from_string(child.args)? });
        let report = TryReport {
            outcome: outcome.as_str(),
            result: attempt.result.result.map(RawValue::from_string).transpose()?,
            error: attempt.result.error,
            logs: attempt.logs,
            steps: std::mem::take(&mut journal.steps.lock()),
            children: attempt.children.into_iter().map(describe_child).collect::<Result<_>>()?,
            progress: *journal.progress.lock(),
            fuel: attempt.fuel,
            memory_bytes: attempt.memory_bytes,
            seconds: duration.as_secs_f64(),
        };
        if self.json {
            print_json(&report)?
        } else {
            report.print_text(duration)
        }
        Ok(if outcome == Outcome::Ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl TryReport {
    fn print_text(&self, duration: std::time::Duration) {
        for (label, items) in [("step", &self.steps), ("child, not enqueued:", &self.children)] {
            for NamedValue { name, value } in items {
                eprintln!("{label} {} {}", terminal::escape_line(name), terminal::truncate_line(value.get(), 200));
            }
        }
        self.logs.iter().for_each(|logs| eprintln!("logs:\n{}", terminal::indent_block(logs, "  ")));
        self.error.iter().for_each(|error| eprintln!("error:\n{}", terminal::indent_block(error, "  ")));
        self.result.iter().for_each(|result| print_line!("{}", terminal::escape_json(result.get())));
        eprintln!(
            "{} in {duration:.1?}, with {} fuel and {} of memory",
            self.outcome,
            self.fuel,
            ByteSize(self.memory_bytes)
        );
    }
}
