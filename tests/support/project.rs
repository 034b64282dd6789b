//! A directory with plugins, and a dedicated database.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{
    ExpectExit, LogEvent, Postgres, Process, Proxy, Sql, build_database_url, build_guest, build_wasmill_command,
    create_temp_directory, remove_inherited_settings, spawn_ready_host,
};

pub struct Project<'a> {
    pub sql: Sql,
    pub postgres: &'a Postgres,
    pub database: String,
    pub url: String,
    pub directory: TempDir,
    /// Replaces the binary under test.
    binary: Option<PathBuf>,
}

impl Project<'static> {
    /// Migrated, with no plugins.
    pub fn empty() -> Self {
        Self::on(Postgres::shared())
    }

    /// With the `probe` plugin, and `settings` as its TOML file.
    pub fn with_probe(settings: &str) -> Self {
        Self::empty().and_probe(settings)
    }
}

impl<'a> Project<'a> {
    pub fn on(postgres: &'a Postgres) -> Self {
        Self::in_database(postgres, postgres.create_migrated_database())
    }

    pub fn in_database(postgres: &'a Postgres, database: String) -> Self {
        let (directory, url) = (create_temp_directory(), postgres.get_url(&database));
        fs::create_dir(directory.path().join("plugins")).unwrap();
        Self { sql: Sql::connect(&url), postgres, database, url, directory, binary: None }
    }

    /// Uses another build of wasmill, in a database that this build has migrated.
    pub fn with_binary(postgres: &'a Postgres, binary: &Path) -> Self {
        let mut project = Self::in_database(postgres, postgres.create_database(""));
        project.binary = Some(binary.into());
        project.build_command("migrate").expect_success();
        project
    }

    pub fn and_probe(self, settings: &str) -> Self {
        self.deploy("probe.toml", settings);
        self.deploy("probe.wasm", build_guest("probe"));
        self
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Renames the file into the plugin directory.
    pub fn deploy(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.get_path("upload"), content).unwrap();
        fs::rename(self.get_path("upload"), self.get_path("plugins").join(name)).unwrap();
    }

    pub fn open_session(&self) -> Sql {
        Sql::connect(&self.url)
    }

    /// A proxy to the server, and this database's URL through it.
    pub fn start_proxy(&self) -> (Proxy, String) {
        let proxy = Proxy::start(self.postgres.port);
        let url = build_database_url(proxy.port, &self.database);
        (proxy, url)
    }

    pub fn configure_command(&self, mut command: Command) -> Command {
        command
            .current_dir(self.directory.path())
            .env("DATABASE_URL", &self.url)
            .env("WASMILL_CACHE_DIR", self.get_path("cache"));
        command
    }

    /// `arguments` are split at spaces.
    pub fn build_command(&self, arguments: &str) -> Command {
        let command = self
            .binary
            .as_ref()
            .map_or_else(build_wasmill_command, |binary| remove_inherited_settings(Command::new(binary)));
        let mut command = self.configure_command(command);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn start_host(&self, flags: &str) -> Process {
        let mut command = self.build_command(&format!("run {flags}"));
        if self.binary.is_none() {
            return spawn_ready_host(&mut command);
        }
        // Another build may log no events. This supports one host at a time.
        let host = Process::spawn(&mut command);
        self.sql.wait_until("exists (select from wasmill.plugins where version is not null)");
        host
    }

    /// Logs at debug level, which includes every claim and attempt. Returns once its listener is connected.
    pub fn start_debug_host(&self, flags: &str) -> Process {
        let host = spawn_ready_host(self.build_command(&format!("run {flags}")).env("WASMILL_LOG", "wasmill=debug"));
        host.wait_for_events(LogEvent::ListenerConnected, 1);
        host
    }
}

impl Drop for Project<'_> {
    fn drop(&mut self) {
        if let Ok(admin) = Sql::try_connect(&self.postgres.get_url("postgres")) {
            let _ = admin.try_fetch_rows(&format!("drop database {} with (force)", self.database));
        }
    }
}
