//! Runs a Postgres server as a child of this process.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};

const READY_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Cluster {
    /// Contains `initdb` and `postgres`.
    pub bin_directory: PathBuf,
    /// Contains the data directory and `postgres.log`. The server's user must have access to this path.
    pub base_directory: PathBuf,
}

/// Stops the server when dropped.
pub struct Server {
    pub pid: Pid,
    parent_thread: Option<JoinHandle<()>>,
}

/// Returns a uid and a gid if this process runs as root, which Postgres does not allow.
fn find_unprivileged_user() -> Option<(u32, u32)> {
    let read_id = |flag, user| {
        String::from_utf8(Command::new("id").args([flag, user]).output().ok()?.stdout).ok()?.trim().parse().ok()
    };
    let mut candidates = ["postgres", "nobody"].into_iter().filter(|_| geteuid().is_root());
    candidates.find_map(|user| Some((read_id("-u", user)?, read_id("-g", user)?)))
}

impl Cluster {
    pub fn get_data_directory(&self) -> PathBuf {
        self.base_directory.join("data")
    }

    /// Returns a command that runs `program` from `bin_directory` as the server's user.
    pub fn build_command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(self.bin_directory.join(program));
        // In its own process group, it does not receive Ctrl-C before the host has recorded its jobs' outcomes.
        command.current_dir(&self.base_directory).process_group(0).env_remove("PGDATA").env_remove("PGPORT");
        if let Some((uid, gid)) = find_unprivileged_user() {
            std::os::unix::fs::chown(&self.base_directory, Some(uid), Some(gid))?;
            command.uid(uid).gid(gid);
        }
        Ok(command)
    }

    /// Creates the data directory atomically, with the superuser `postgres`.
    pub fn run_initdb(&self, password: &str, initdb_options: &[&str]) -> Result<()> {
        let temp_directory = self.base_directory.join("data.new");
        let _ = fs::remove_dir_all(&temp_directory);
        let mut password_file = tempfile::NamedTempFile::new_in(&self.base_directory)?;
        writeln!(password_file, "{password}")?;
        if let Some((uid, _)) = find_unprivileged_user() {
            std::os::unix::fs::chown(password_file.path(), Some(uid), None)?;
        }
        let mut initdb = self.build_command("initdb")?;
        initdb.args(["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        initdb.args(initdb_options).arg("--pwfile").arg(password_file.path()).arg(&temp_directory);
        let output =
            initdb.output().with_context(|| format!("cannot run initdb from {}", self.bin_directory.display()))?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(fs::rename(temp_directory, self.get_data_directory())?)
    }

    /// The server listens only on 127.0.0.1. Returns when it accepts connections.
    pub fn start_server(&self, port: u16, settings: &[&str]) -> Result<Server> {
        let log_path = self.base_directory.join("postgres.log");
        let mut postgres = self.build_command("postgres")?;
        postgres.arg("-D").arg(self.get_data_directory()).args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        postgres.args(settings.iter().flat_map(|setting| ["-c", setting])).stderr(File::create(&log_path)?);
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code)]
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe {
            postgres.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::INT))?));
        }
        // Linux sends that signal when the parent thread exits, so a dedicated thread spawns and waits for the server.
        let (pid_sender, pid_receiver) = std::sync::mpsc::channel();
        let parent_thread = thread::spawn(move || match postgres.spawn() {
            Ok(mut child) => drop((pid_sender.send(Ok(Pid::from_child(&child))), child.wait())),
            Err(error) => drop(pid_sender.send(Err(error))),
        });
        let pid = pid_receiver.recv()?.context("cannot start postgres")?;
        let server = Server { pid, parent_thread: Some(parent_thread) };
        while !self.is_ready(pid) {
            if !server.is_running() {
                bail!("Postgres did not start:\n{}", fs::read_to_string(&log_path)?.trim());
            }
            thread::sleep(READY_POLL_INTERVAL);
        }
        Ok(server)
    }

    /// Reads the status line of `postmaster.pid`, as pg_ctl does.
    fn is_ready(&self, pid: Pid) -> bool {
        let text = fs::read_to_string(self.get_data_directory().join("postmaster.pid")).unwrap_or_default();
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        lines.first() == Some(&&*pid.as_raw_nonzero().to_string())
            && matches!(lines.get(7), Some(&("ready" | "standby")))
    }
}

impl Server {
    fn is_running(&self) -> bool {
        self.parent_thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.is_running() {
            // SIGINT requests a fast shutdown, which terminates sessions and writes a checkpoint.
            let _ = kill_process(self.pid, Signal::INT);
        }
        let _ = self.parent_thread.take().map(JoinHandle::join);
    }
}
