//! Validates, compiles and links a `PluginSource`, which yields a `PluginVersion`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::task::spawn_blocking;
use wasmill_queue::{Database, Schedule, Target};
use wasmill_sandbox::{CompiledCode, Grants, Sandbox, SandboxConfig};

use super::cache::Cache;
use super::machine_code::{MachineCode, get_code_hash};
use super::plugin_source::{PluginSource, list_plugin_paths};
use super::registry::PluginVersion;
use super::settings::PluginSettings;
use super::sql_pool::{SqlGrant, SqlPool};
use crate::config::{HostConfig, Settings};

/// For plugins that are deployed after startup. With more, replaced versions would accumulate in memory.
const EXTRA_WARM_SLOTS: usize = 100;
/// No host has this plugin directory, so no host shares its cache.
const ONE_JOB_CACHE_KEY: &str = "/wasmill try";

pub struct Loader {
    pub sandbox: Arc<Sandbox>,
    cache: Cache,
    /// `None` when `wasmill try` runs without a database.
    target: Option<Target>,
    /// Only a host runs schedules, and only its role has the privilege to validate them.
    validates_schedules: bool,
    /// A guest with write access to these could execute arbitrary code on the host.
    protected_directories: [PathBuf; 2],
    lease_duration: Duration,
    machine_code: MachineCode,
}

impl Loader {
    pub fn for_host(config: &HostConfig, target: Target) -> Result<Arc<Self>> {
        let plugin_count = list_plugin_paths(&config.plugins).map_or(0, |paths| paths.len());
        let loader = Self::new(config, &config.plugins, plugin_count, Some(target))?;
        Ok(Arc::new(Self { validates_schedules: true, ..loader }))
    }

    pub fn for_one_job(settings: &Settings, target: Option<Target>) -> Result<Arc<Self>> {
        let config = HostConfig { concurrency: 1, ..settings.resolve()? };
        let loader = Self::new(&config, Path::new(ONE_JOB_CACHE_KEY), 1, target)?;
        loader.prune_cache(|_| false);
        Ok(Arc::new(loader))
    }

    fn new(config: &HostConfig, cache_key: &Path, plugin_count: usize, target: Option<Target>) -> Result<Self> {
        let sandbox_config = SandboxConfig {
            max_instances: config.concurrency as u32,
            memory_budget: config.memory_budget,
            warm_slots: (EXTRA_WARM_SLOTS + plugin_count * std::thread::available_parallelism()?.get()) as u32,
        };
        let sandbox = Arc::new(Sandbox::new(sandbox_config)?);
        Ok(Self {
            cache: Cache::open(&config.cache_dir, cache_key)?,
            machine_code: MachineCode::new(sandbox.clone(), config.compile_timeout),
            sandbox,
            target,
            validates_schedules: false,
            protected_directories: [config.cache_dir.clone(), config.plugins.clone()],
            lease_duration: config.lease,
        })
    }

    /// Loads `source`, and saves it as the last good version of `kind`.
    pub(super) async fn load_and_save(
        self: &Arc<Self>,
        kind: &Arc<str>,
        source: Arc<PluginSource>,
    ) -> Result<PluginVersion> {
        let version = self.load_with_grants(kind, &source, |_| {}).await?;
        let (loader, kind) = (self.clone(), kind.clone());
        let code_hash = get_code_hash(&source, &version.settings.get_snapshot_settings());
        spawn_blocking(move || loader.cache.save_last_good(&kind, &source, code_hash)).await??;
        Ok(version)
    }

    pub(super) async fn load_last_good(&self, kind: &Arc<str>) -> Option<PluginVersion> {
        let source = Arc::new(self.cache.read_last_good(kind)?);
        self.load_with_grants(kind, &source, |_| {}).await.ok()
    }

    pub(super) fn prune_cache(&self, is_deployed: impl Fn(&str) -> bool) {
        self.cache.prune_files(is_deployed);
    }

    /// `adjust_grants` can override the grants from the plugin's settings.
    pub async fn load_with_grants(
        &self,
        kind: &Arc<str>,
        source: &Arc<PluginSource>,
        adjust_grants: impl FnOnce(&mut Grants),
    ) -> Result<PluginVersion> {
        let get_file_name = || format!("{kind}.toml");
        let settings = PluginSettings::parse(&source.settings).with_context(get_file_name)?;
        self.validate_writable_directories(&settings).with_context(get_file_name)?;
        let code = self.compile_source(kind, source, &settings).await?;

        let mut grants = settings.get_grants();
        adjust_grants(&mut grants);
        let defers_secrets = grants.defers_secrets;
        let (sandbox, plugin_kind, limits) = (self.sandbox.clone(), kind.clone(), settings.get_limits());
        let plugin = spawn_blocking(move || sandbox.link_plugin(&plugin_kind, code, limits, grants)).await??;

        let schedules = settings.get_schedules();
        self.validate_schedules(kind, &schedules).await.with_context(get_file_name)?;
        let sql_pool = match &settings.sql {
            Some(grant) => Some(self.create_sql_pool(kind, grant, defers_secrets).await?),
            None => None,
        };
        Ok(PluginVersion { plugin, id: source.get_version_id(), settings, schedules, sql_pool })
    }

    pub async fn compile_source(
        &self,
        kind: &str,
        source: &Arc<PluginSource>,
        settings: &PluginSettings,
    ) -> Result<CompiledCode> {
        self.machine_code.load_code(&self.cache, kind, source, settings.get_snapshot_settings()).await
    }

    fn validate_writable_directories(&self, settings: &PluginSettings) -> Result<()> {
        for (name, grant) in settings.files.iter().flatten().filter(|(_, grant)| grant.write) {
            let Ok(granted_path) = grant.path.canonicalize() else { continue };
            for protected_path in self.protected_directories.iter().flat_map(|path| path.canonicalize()) {
                ensure!(
                    !protected_path.starts_with(&granted_path) && !granted_path.starts_with(&protected_path),
                    "[files.{name}] would let the handler write to {}, and so execute arbitrary code. \
                     Grant a different directory",
                    protected_path.display()
                );
            }
        }
        Ok(())
    }

    async fn validate_schedules(&self, kind: &str, schedules: &[Schedule]) -> Result<()> {
        let Some(target) = self.target.as_ref().filter(|_| self.validates_schedules && !schedules.is_empty()) else {
            return Ok(());
        };
        let database = Database::new(target.clone(), 1);
        let result = database.validate_schedules(kind, schedules).await;
        database.close().await;
        // The load is retried after a database error, so an invalid schedule must have another error type.
        result.map_err(|error| if error.is_invalid_data() { anyhow!("{error}") } else { error.into() })
    }

    async fn create_sql_pool(&self, kind: &str, grant: &SqlGrant, defers_secrets: bool) -> Result<Arc<SqlPool>> {
        let target =
            self.target.as_ref().context("[sql] needs a database. Set DATABASE_URL, or start `wasmill dev`")?;
        let get_table_name = || format!("[sql] in {kind}.toml");
        let pool = SqlPool::new(grant, target, self.lease_duration).with_context(get_table_name)?;
        if !defers_secrets || grant.is_password_readable() {
            pool.validate_grant(grant).await.with_context(get_table_name)?;
        }
        Ok(pool)
    }
}
