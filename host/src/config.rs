//! Merges flags, environment variables, `wasmill.toml` and defaults, in that order of precedence, into plain data.

use std::fs::File;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use humantime::{format_duration, parse_duration};
use serde::Deserialize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};
use wasmill_queue::Target;

use crate::logging::LogFormat;
use crate::text::{decode_text, parse_toml};

const MAX_FILE_SIZE: ByteSize = ByteSize::mib(1);
/// `docker stop` sends SIGKILL after 10 s, and the host must release its unfinished jobs before that.
const DEFAULT_SHUTDOWN_GRACE_MS: u64 = 8000;
const MAX_CONCURRENCY: u32 = 20_000;

/// Each field is both a flag and a key of `wasmill.toml`.
#[derive(Clone, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[arg(skip)]
    pub database_url: Option<String>,
    #[arg(skip)]
    pub log_format: Option<LogFormat>,
    /// The directory of plugins and their KIND.toml files [default: plugins]
    #[arg(long, value_name = "DIR", env = "WASMILL_PLUGINS")]
    pub plugins: Option<PathBuf>,
    /// Serve these queues, separated by commas or in repeated flags [default: every queue]
    #[arg(long = "queue", value_name = "NAME", value_delimiter = ',', value_parser = parse_list_item)]
    pub queues: Vec<String>,
    /// The maximum number of concurrent jobs [default: 1000]
    #[arg(long, value_name = "N", env = "WASMILL_CONCURRENCY")]
    pub concurrency: Option<NonZeroU32>,
    /// A direct or session-mode connection for LISTEN, when the database URL goes through a pooler
    #[arg(long, value_name = "URL", env = "WASMILL_LISTEN_URL", hide_env_values = true)]
    pub listen_url: Option<String>,
    /// The total memory for all guests [default: half of the machine's memory or of the cgroup's limit]
    #[arg(long, value_name = "SIZE")]
    pub memory_budget: Option<ByteSize>,
    /// The directory for compiled code and each plugin's last good version [default: the user's cache directory]
    #[arg(long, value_name = "DIR", env = "WASMILL_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,
    /// How long to wait for running jobs after SIGTERM [default: 8s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub shutdown_grace: Option<Duration>,
    /// How long a host keeps its jobs without a heartbeat [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub lease: Option<Duration>,
    /// How often one host of each host group polls for due jobs and missed notifications [default: 500ms]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub poll_interval: Option<Duration>,
    /// How often that host scans the whole queue, regardless of notifications [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub fallback_interval: Option<Duration>,
    /// The timeout for compiling one plugin [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub compile_timeout: Option<Duration>,
    #[command(flatten)]
    pub http: HttpSettings,
}

/// The `[http]` table of `wasmill.toml`. Tokens are read only from environment variables.
#[derive(Clone, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// Serve the dashboard, the API and metrics on this port of 127.0.0.1, or on ADDRESS:PORT
    #[arg(long = "http", value_name = "PORT", env = "WASMILL_HTTP")]
    pub listen: Option<String>,
    /// A DNS name that clients use for the HTTP server; repeat the flag for several
    #[arg(long = "http-host", value_name = "NAME", env = "WASMILL_HTTP_HOSTS", value_delimiter = ',')]
    #[arg(value_parser = parse_list_item)]
    pub hosts: Vec<String>,
}

impl HttpSettings {
    /// Takes each unset field from `fallback`.
    pub fn merge(self, fallback: Self) -> Self {
        Self {
            listen: self.listen.or(fallback.listen),
            hosts: if self.hosts.is_empty() { fallback.hosts } else { self.hosts },
        }
    }

    pub fn get_address(&self) -> Result<Option<SocketAddr>> {
        let Some(text) = &self.listen else { return Ok(None) };
        let address = text.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))).or_else(|_| text.parse());
        let address = address
            .with_context(|| format!("--http takes a port, or an address such as 0.0.0.0:7878, not {text:?}"))?;
        Ok(Some(address))
    }
}

/// A host's validated settings, with defaults applied.
pub struct HostConfig {
    pub plugins: PathBuf,
    /// Sorted. If it is empty, the host serves every queue.
    pub queues: Vec<String>,
    pub concurrency: usize,
    /// The server for LISTEN, if it differs from that of the database URL.
    pub listen: Option<Target>,
    pub memory_budget: ByteSize,
    pub cache_dir: PathBuf,
    pub shutdown_grace: Duration,
    pub lease: Duration,
    pub poll_interval: Duration,
    pub fallback_interval: Duration,
    pub compile_timeout: Duration,
    /// Whether to log results and errors. They may contain args, so only `wasmill dev` sets it.
    pub show_results: bool,
}

impl Settings {
    /// Reads `explicit_path`, or else `wasmill.toml` if it exists.
    pub fn read(explicit_path: Option<&Path>) -> Result<Self> {
        let path = explicit_path.unwrap_or(Path::new("wasmill.toml"));
        if explicit_path.is_none() && !path.exists() {
            return Ok(Self::default());
        }
        // The read is bounded, because a pipe or a device has no size to check.
        let mut bytes = Vec::new();
        let result = File::open(path).and_then(|file| file.take(MAX_FILE_SIZE.as_u64() + 1).read_to_end(&mut bytes));
        let size = ByteSize(result.with_context(|| format!("cannot read {}", path.display()))? as u64);
        ensure!(size <= MAX_FILE_SIZE, "{} is over the limit of {MAX_FILE_SIZE}. Reduce its size", path.display());
        decode_text(&bytes).and_then(|text| parse_toml(&text)).with_context(|| path.display().to_string())
    }

    /// Takes each unset field from `fallback`.
    pub fn merge(self, fallback: Self) -> Self {
        Self {
            database_url: self.database_url.or(fallback.database_url),
            log_format: self.log_format.or(fallback.log_format),
            plugins: self.plugins.or(fallback.plugins),
            queues: if self.queues.is_empty() { fallback.queues } else { self.queues },
            concurrency: self.concurrency.or(fallback.concurrency),
            listen_url: self.listen_url.or(fallback.listen_url),
            memory_budget: self.memory_budget.or(fallback.memory_budget),
            cache_dir: self.cache_dir.or(fallback.cache_dir),
            shutdown_grace: self.shutdown_grace.or(fallback.shutdown_grace),
            lease: self.lease.or(fallback.lease),
            poll_interval: self.poll_interval.or(fallback.poll_interval),
            fallback_interval: self.fallback_interval.or(fallback.fallback_interval),
            compile_timeout: self.compile_timeout.or(fallback.compile_timeout),
            http: self.http.merge(fallback.http),
        }
    }

    pub fn get_plugins_directory(&self) -> PathBuf {
        self.plugins.clone().unwrap_or_else(|| "plugins".into())
    }

    pub fn get_listen_target(&self) -> Result<Option<Target>> {
        self.listen_url.as_deref().map(str::parse).transpose().context("--listen-url")
    }

    pub fn resolve(&self) -> Result<HostConfig> {
        let mut queues = self.queues.clone();
        queues.sort();
        queues.dedup();
        for queue in &queues {
            let length = queue.len();
            ensure!((1..=128).contains(&length), "a queue name must have 1 to 128 bytes, but one has {length}");
            ensure!(!queue.contains('\0'), "a name in `queues` contains a NUL character. Remove it");
        }
        let concurrency = self.concurrency.map_or(1000, NonZeroU32::get);
        ensure!(
            concurrency <= MAX_CONCURRENCY,
            "concurrency is {concurrency}, but must be at most {MAX_CONCURRENCY}. For more, run more hosts"
        );
        let cache_dir = self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("wasmill")));
        let memory_budget = self.memory_budget.map_or_else(get_default_memory_budget, Ok)?;
        ensure!(memory_budget >= ByteSize::mib(8), "memory_budget is {memory_budget}. Set it to at least \"8MiB\"");
        Ok(HostConfig {
            plugins: self.get_plugins_directory(),
            queues,
            concurrency: concurrency as usize,
            listen: self.get_listen_target()?,
            memory_budget,
            cache_dir: cache_dir.context("the current user has no cache directory. Specify one with --cache-dir")?,
            shutdown_grace: resolve_duration("shutdown_grace", self.shutdown_grace, DEFAULT_SHUTDOWN_GRACE_MS, 0)?,
            lease: resolve_duration("lease", self.lease, 20_000, 1000)?,
            poll_interval: resolve_duration("poll_interval", self.poll_interval, 500, 10)?,
            fallback_interval: resolve_duration("fallback_interval", self.fallback_interval, 15_000, 100)?,
            compile_timeout: resolve_duration("compile_timeout", self.compile_timeout, 120_000, 1)?,
            show_results: false,
        })
    }
}

fn resolve_duration(name: &str, value: Option<Duration>, default_ms: u64, min_ms: u64) -> Result<Duration> {
    let (duration, minimum) = (value.unwrap_or(Duration::from_millis(default_ms)), Duration::from_millis(min_ms));
    ensure!(
        (minimum..=Duration::from_hours(24)).contains(&duration),
        "{name} must be between {minimum:?} and 24h, but is {}",
        format_duration(duration)
    );
    Ok(duration)
}

/// Half of the physical memory or of the cgroup's limit, whichever is lower.
fn get_default_memory_budget() -> Result<ByteSize> {
    let mut system = sysinfo::System::new()?;
    system.refresh_memory();
    // `System::cgroup_limits` reads only the root cgroup, and systemd sets `MemoryMax` on a nested one.
    let pid = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    let cgroup_limits = [system.cgroup_limits(), system.process(pid).and_then(sysinfo::Process::cgroup_limits)];
    let limits = cgroup_limits.into_iter().flatten().map(|limits| limits.total_memory);
    Ok(ByteSize(limits.fold(system.total_memory(), u64::min) / 2))
}

fn parse_list_item(text: &str) -> Result<String> {
    Ok(text.trim().into())
}
