//! Child processes that a test owns.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::log::Log;
use super::{LogEvent, wait_until_some};

/// The binary under test, without the settings in the developer's environment.
pub fn build_wasmill_command() -> Command {
    remove_inherited_settings(Command::new(env!("CARGO_BIN_EXE_wasmill")))
}

pub fn remove_inherited_settings(mut command: Command) -> Command {
    for (name, _) in std::env::vars() {
        if ["PG", "WASMILL_", "DATABASE_URL", "OTEL_"].iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

pub trait ExpectExit {
    /// Expects success, and returns stdout.
    fn expect_success(&mut self) -> String;
    /// Expects failure, and returns stdout and stderr.
    fn expect_failure(&mut self) -> String;
}

impl ExpectExit for Command {
    #[track_caller]
    fn expect_success(&mut self) -> String {
        let output = self.output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{self:?} failed:\n{stdout}{}", String::from_utf8_lossy(&output.stderr));
        stdout.trim_end().into()
    }

    #[track_caller]
    fn expect_failure(&mut self) -> String {
        let output = self.output().unwrap();
        assert!(!output.status.success(), "{self:?} succeeded");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

/// Spawns `wasmill run` or `wasmill dev` with the JSON log, and waits until it is ready.
#[track_caller]
pub fn spawn_ready_host(command: &mut Command) -> Process {
    let host = Process::spawn_with_json_log(command);
    host.wait_for_events(LogEvent::HostReady, 1);
    host
}

/// Killed when dropped. A failing test shows the end of its log.
pub struct Process {
    child: Child,
    pub(super) log: Arc<Mutex<Log>>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::<Mutex<Log>>::default();
        let (lines, shared) = (BufReader::new(child.stderr.take().unwrap()).lines(), log.clone());
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| shared.lock().push_line(&line)));
        Self { child, log }
    }

    /// Selects the JSON log through the environment, so that `command` may be a wrapper such as a shell.
    pub fn spawn_with_json_log(command: &mut Command) -> Self {
        Self::spawn(command.env("WASMILL_LOG_FORMAT", "json"))
    }

    /// Captures no log.
    pub fn spawn_with_stderr(command: &mut Command, stderr: Stdio) -> Self {
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).spawn().unwrap();
        Self { child, log: Arc::default() }
    }

    pub fn send_signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until_some("the process to exit", || self.get_exit_status())
    }

    pub fn get_exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn stop(mut self) {
        self.send_signal(Signal::TERM);
        assert!(self.wait_for_exit().success());
    }

    pub fn get_proc_path(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.child.id())
    }

    /// `field` is `VmRSS` for resident memory now, or `VmHWM` for its peak.
    pub fn get_memory_mib(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(self.get_proc_path("status")).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.read_log();
            eprintln!(
                "--- log of process {}:\n{}",
                self.child.id(),
                &log[log.ceil_char_boundary(log.len().saturating_sub(5000))..]
            );
        }
    }
}
