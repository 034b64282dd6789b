//! Postgres servers, started the way `wasmill dev` starts its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tempfile::TempDir;
use wasmill::dev::{Cluster, Server, find_installed_postgres};

use super::{ExpectExit, Sql, build_wasmill_command, find_free_port, wait_until_ok};

pub const PASSWORD: &str = "s3cret-pw";

/// Put another version's `initdb` first on the PATH to test against it.
pub static POSTGRES_BIN_DIRECTORY: LazyLock<PathBuf> =
    LazyLock::new(|| find_installed_postgres(None).expect("the tests need Postgres 14 or later; see the README"));

/// A directory that the server's user can access. Removes the directories of test processes that have exited.
pub fn create_temp_directory() -> TempDir {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let runs = std::env::temp_dir().join(format!("wasmill-tests-{}", rustix::process::geteuid().as_raw()));
        for run in fs::read_dir(&runs).into_iter().flatten().flatten() {
            let pid = run.file_name().to_string_lossy().parse().ok().and_then(Pid::from_raw);
            if pid.is_some_and(|pid| test_kill_process(pid).is_err()) {
                let _ = fs::remove_dir_all(run.path());
            }
        }
        let root = runs.join(std::process::id().to_string());
        fs::create_dir_all(&root).unwrap();
        root
    });
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir_in(&*ROOT).unwrap()
}

pub struct Postgres {
    server: Mutex<Option<Server>>,
    pub cluster: Cluster,
    pub port: u16,
    settings: Vec<String>,
    template: OnceLock<()>,
    _directory: TempDir,
}

impl Postgres {
    /// For tests that neither reconfigure nor stop the server.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Postgres> = LazyLock::new(|| Postgres::start(&[]));
        &SHARED
    }

    pub fn start(settings: &[&str]) -> Self {
        Self::start_with(settings, |cluster| cluster.run_initdb(PASSWORD, &["--no-sync"]).unwrap())
    }

    pub fn start_with(settings: &[&str], create: impl FnOnce(&Cluster)) -> Self {
        let directory = create_temp_directory();
        let cluster =
            Cluster { bin_directory: POSTGRES_BIN_DIRECTORY.clone(), base_directory: directory.path().into() };
        create(&cluster);
        let settings = ["max_connections=500"].iter().chain(settings).map(|setting| setting.to_string()).collect();
        let postgres = Self {
            server: None.into(),
            cluster,
            port: find_free_port(),
            settings,
            template: OnceLock::new(),
            _directory: directory,
        };
        postgres.start_server();
        postgres
    }

    /// A streaming standby of this server.
    pub fn start_standby(&self) -> Self {
        Self::start_with(&[], |cluster| {
            let mut backup = cluster.build_command("pg_basebackup").unwrap();
            backup.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "-d", &self.get_url("postgres")]);
            assert!(backup.arg("-D").arg(cluster.get_data_directory()).status().unwrap().success());
        })
    }

    pub fn get_url(&self, database: &str) -> String {
        build_database_url(self.port, database)
    }

    pub fn open_admin_session(&self) -> Sql {
        Sql::connect(&self.get_url("postgres"))
    }

    /// `options` follow `create database NAME`.
    pub fn create_database(&self, options: &str) -> String {
        static NEXT_INDEX: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", NEXT_INDEX.fetch_add(1, Relaxed));
        self.open_admin_session().fetch_rows(&format!("create database {name} {options}"));
        name
    }

    pub fn create_migrated_database(&self) -> String {
        self.template.get_or_init(|| {
            self.open_admin_session().fetch_rows("create database migrated");
            build_wasmill_command().args(["migrate", "--database-url", &self.get_url("migrated")]).expect_success();
        });
        self.create_database("template migrated")
    }

    /// Stops at once with no checkpoint, so the next start has to recover from the WAL.
    pub fn crash(&self) {
        let server = self.server.lock().take().unwrap();
        kill_process(server.pid, Signal::QUIT).unwrap();
    }

    pub fn start_server(&self) {
        let settings: Vec<&str> = self.settings.iter().map(String::as_str).collect();
        *self.server.lock() = Some(self.cluster.start_server(self.port, &settings).unwrap());
        wait_until_ok("Postgres to accept connections", || Sql::try_connect(&self.get_url("postgres")));
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(self.cluster.base_directory.join("postgres.log")).unwrap()
    }
}

pub fn build_database_url(port: u16, database: &str) -> String {
    format!("postgres://postgres:{PASSWORD}@127.0.0.1:{port}/{database}?sslmode=disable")
}
