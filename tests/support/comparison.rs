//! Runs one handler both on a host and natively, in Node.js or CPython.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    ExpectExit, LogEvent, Process, Project, build_node_command, build_python_command, find_free_port, get_message,
    get_repository_root, wait_until, wait_until_some,
};

pub struct Comparison {
    project: Project<'static>,
    host: Process,
    /// One line for each value that differs, and each handler that fails.
    pub differences: Vec<String>,
}

impl Comparison {
    pub fn start() -> Self {
        let project = Project::empty();
        let host = project.start_host("--compile-timeout 10m");
        Self { project, host, differences: Vec::new() }
    }

    /// Deploys `plugin` as `file_name`, and compares its result with that of `source` run natively. Without a `source`,
    /// the job only has to succeed. The args have an empty `directory`, and the `origin` of `server` if that exists.
    pub fn compare_handler(&mut self, file_name: &str, plugin: &[u8], source: Option<&Path>, server: &Path) {
        let (kind, port) = (file_name.rsplit_once('.').unwrap().0, find_free_port());
        let origin = format!("http://127.0.0.1:{port}");
        let _server = server.exists().then(|| {
            let process =
                Process::spawn(build_node_command("tests/scripts/harness/serve.js").arg(server).arg(port.to_string()));
            wait_until_some("the mock server", || TcpStream::connect(("127.0.0.1", port)).ok());
            process
        });
        let [host_directory, native_directory] =
            ["host", "native"].map(|side| self.project.get_path(&format!("{kind}-{side}")));
        [&host_directory, &native_directory].into_iter().for_each(|directory| fs::create_dir(directory).unwrap());
        let settings = format!("http.allow = ['{origin}']\nfiles.data = {{ path = {host_directory:?}, write = true }}");

        let actual =
            self.run_job(kind, file_name, plugin, &settings, json!({ "origin": origin, "directory": "/data" }));
        let expected =
            source.map(|source| run_natively(source, &json!({ "origin": origin, "directory": native_directory })));
        match (actual, expected) {
            (Err(error), _) => self.differences.push(format!("{kind} failed: {error}")),
            (Ok(actual), Some(expected)) => {
                assert!(![Value::Null, json!({})].contains(&expected), "{kind} returned {expected}");
                list_differences(kind, &actual, &expected, &mut self.differences);
            }
            (Ok(case_count), None) => assert!(case_count.as_u64() > Some(0), "{kind} returned {case_count}"),
        }
    }

    #[track_caller]
    pub fn assert_no_differences(&self) {
        assert!(self.differences.is_empty(), "{}", self.differences.join("\n"));
    }

    fn run_job(
        &self,
        kind: &str,
        file_name: &str,
        plugin: &[u8],
        settings: &str,
        args: Value,
    ) -> Result<Value, String> {
        let project = &self.project;
        project.deploy(&format!("{kind}.toml"), settings);
        deploy_and_wait(project, &self.host, file_name, plugin)?;
        let id = project.sql.enqueue(kind, args, "max_attempts => 1");
        match &*wait_until_some("the attempt", || project.sql.list_attempts(id, "outcome").pop()) {
            "ok" => Ok(project.sql.wait_for_result(id)),
            _ => Err(project.sql.list_attempts(id, "error").concat()),
        }
    }
}

/// Returns the message of the rejection, if `host` rejects the file.
pub fn deploy_and_wait(project: &Project, host: &Process, file_name: &str, contents: &[u8]) -> Result<(), String> {
    let count_loads = || [LogEvent::PluginLoaded, LogEvent::PluginRejected].map(|event| host.count_events(event));
    let earlier_counts = count_loads();
    project.deploy(file_name, contents);
    let counts = wait_until("the load", count_loads, |counts| *counts != earlier_counts);
    match host.list_events(LogEvent::PluginRejected).last().filter(|_| counts[1] > earlier_counts[1]) {
        Some(record) => Err(get_message(record).into()),
        None => Ok(()),
    }
}

/// Sorted by name. `HANDLERS`, a comma-separated list of file stems, selects some of them.
pub fn list_handlers(directory: &str, extension: &str) -> Vec<PathBuf> {
    let selection = std::env::var("HANDLERS").ok();
    let is_handler = |path: &PathBuf| {
        let stem = path.file_stem().unwrap().display().to_string();
        let is_selected = selection.as_ref().is_none_or(|names| names.split(',').any(|name| name == stem));
        path.extension() == Some(extension.as_ref()) && !stem.ends_with(".server") && is_selected
    };
    let entries = get_repository_root().join(directory).read_dir().unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).filter(is_handler).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{directory} has no selected .{extension} handler");
    paths
}

pub fn run_natively(source: &Path, args: &Value) -> Value {
    let mut command = build_node_command("tests/scripts/harness/run-in-node.js");
    if source.extension() == Some("py".as_ref()) {
        command = build_python_command("python");
        command.arg(get_repository_root().join("tests/scripts/harness/run_in_python.py"));
        command
            .env("PYTHONPATH", get_repository_root().join("target/python-packages"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
    }
    let output =
        command.arg(source).arg(args.to_string()).envs([("TZ", "UTC"), ("LC_ALL", "en_US.UTF-8")]).expect_success();
    serde_json::from_str(output.lines().last().unwrap()).unwrap()
}

fn list_differences(path: &str, actual: &Value, expected: &Value, differences: &mut Vec<String>) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) if actual.len() == expected.len() => {
            for (key, expected) in expected {
                list_differences(
                    &format!("{path}/{key}"),
                    actual.get(key).unwrap_or(&json!("absent")),
                    expected,
                    differences,
                );
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                list_differences(&format!("{path}/{index}"), actual, expected, differences);
            }
        }
        // Postgres changes a number's notation, as from 1e21 to its 22 digits.
        _ if actual == expected || actual.is_number() && actual.as_f64() == expected.as_f64() => {}
        _ => differences.push(format!("{path} is {actual}, and natively {expected}")),
    }
}
