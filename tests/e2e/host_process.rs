//! The host process on a constrained machine: its stderr, file descriptors, cache directory and cgroup.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::fs::{OFlags, fcntl_setfl};
use serde_json::{Value, json};

use crate::support::*;

const FILES_GRANT: &str = "files.data = { path = 'data', write = true }";

/// A `wasmill run` command that first runs the shell commands in `setup`.
fn build_host_command(project: &Project, shell: &[&str], setup: &str) -> Command {
    let mut command = project.configure_command(remove_inherited_settings(Command::new(shell[0])));
    command.args(&shell[1..]).args(["-ec", &format!("{setup}; exec \"$0\" run \"$@\""), env!("CARGO_BIN_EXE_wasmill")]);
    command
}

fn limit_descriptors(project: &Project, limit: usize) -> Command {
    build_host_command(project, &["bash"], &format!("ulimit -n {limit}"))
}

/// Only the host sees the mounts that `setup` makes.
fn start_in_mount_namespace(project: &Project, setup: &str) -> Process {
    spawn_ready_host(&mut build_host_command(project, &["unshare", "--map-root-user", "--mount", "bash"], setup))
}

fn create_project_with_files(settings: &str) -> Project<'static> {
    let project = Project::with_probe(&format!("{FILES_GRANT}\n{settings}"));
    fs::create_dir(project.get_path("data")).unwrap();
    fs::write(project.get_path("data/file"), "text").unwrap();
    project
}

fn enqueue_once(project: &Project, script: Value) -> i64 {
    project.sql.enqueue("probe", script, "max_attempts => 1")
}

/// A pipe on which the next write blocks.
fn create_full_pipe() -> (std::io::PipeReader, Stdio) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    while writer.write(b"\n").is_ok() {}
    fcntl_setfl(&writer, OFlags::empty()).unwrap();
    (reader, writer.into())
}

fn get_dropped_line_count(api: &Api) -> u64 {
    let metrics = api.get_text("/metrics");
    metrics.lines().find_map(|line| line.strip_prefix("wasmill_log_lines_dropped_total ")).unwrap().parse().unwrap()
}

#[test]
fn jobs_reloads_and_shutdown_continue_while_stderr_is_blocked_closed_or_full() {
    let (_unread_pipe, blocked) = create_full_pipe();
    let closed = std::io::pipe().unwrap().1.into();
    let full = File::create("/dev/full").unwrap().into();
    // Each failed job logs a line, and 12,000 lines overflow the buffer.
    for (stderr, job_count) in [(blocked, 12_000), (closed, 10), (full, 10)] {
        let project = Project::empty();
        project.deploy("kind.wasm", build_constant_guest("not JSON"));
        let api =
            Api::start_with(&mut project.build_command("run"), |command| Process::spawn_with_stderr(command, stderr));
        project.sql.enqueue_many("kind", json!({}), job_count, "");
        project.sql.wait_until_all_finished();
        assert!(get_dropped_line_count(&api) > 0);
        api.wait_for_readiness(503, "cannot write its log");
        crate::outages::wait_for_doctor_error(&project, &["cannot write its log"]);
        for kind in ["first", "second"] {
            project.deploy(&format!("{kind}.wasm"), build_constant_guest("1"));
            assert_eq!(project.sql.wait_for_result(project.sql.enqueue(kind, json!({}), "")), 1);
        }
        api.host.stop();
    }
}

#[test]
fn the_log_resumes_with_the_number_of_dropped_lines() {
    let project = Project::empty();
    project.deploy("kind.wasm", build_constant_guest("not JSON"));
    let (reader, stderr) = create_full_pipe();
    let mut command = project.build_command("run --log-format json");
    let api = Api::start_with(&mut command, |command| Process::spawn_with_stderr(command, stderr));
    drop(command);
    project.sql.enqueue_many("kind", json!({}), 8000, "");
    project.sql.wait_until_all_finished();
    let expected = format!("dropped {} log lines", get_dropped_line_count(&api));

    let mut lines = BufReader::new(reader).lines().map(Result::unwrap).filter(|line| !line.is_empty());
    let (sender, records) = std::sync::mpsc::channel::<Value>();
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap())));
    wait_until_some(&expected, || records.try_iter().find(|record| get_message(record).contains(&expected)));
    api.host.stop();
    assert_eq!(records.iter().last().unwrap()["event"], format!("{:?}", LogEvent::HostStopped));
}

#[test]
fn a_failing_command_exits_with_its_code_while_stderr_is_blocked_or_full() {
    let project = Project::empty();
    let (_unread_pipe, blocked) = create_full_pipe();
    for stderr in [blocked, File::create("/dev/full").unwrap().into()] {
        assert_eq!(
            Process::spawn_with_stderr(&mut project.build_command("run --plugins missing"), stderr)
                .wait_for_exit()
                .code(),
            Some(1)
        );
    }
}

#[test]
fn idle_http_connections_starve_neither_probes_nor_the_database() {
    let project = Project::with_probe("");
    let api = Api::start(&mut limit_descriptors(&project, 256));
    let address = &api.origin["http://".len()..];
    let _idle_connections: Vec<_> = (0..300).map(|_| TcpStream::connect(address).unwrap()).collect();
    assert_eq!(api.get_text("/healthz"), "ok");
    assert!(fs::read_dir(api.host.get_proc_path("fd")).unwrap().count() < 128);
    let (status, job) =
        api.send_json("POST /api/jobs", &json!({ "kind": "probe", "args": "count", "wait_ms": 60_000 }));
    assert_eq!((status, &job["result"]), (200, &json!(1)));
}

#[test]
fn a_job_over_its_open_file_limit_gets_an_error_that_names_the_limit() {
    let project = create_project_with_files("reuse = true");
    let _host = spawn_ready_host(&mut limit_descriptors(&project, 1024));
    for script in [
        json!({ "leak_files": ["/data/file", 2000] }),
        json!({ "leak_files": ["/data", 129] }),
        json!({ "leak_streams": ["file", 129] }),
    ] {
        let error = project.sql.wait_for_failure(enqueue_once(&project, script));
        assert_contains_all(&error, &["too many open files: the limit is 128", "`ulimit -n` from 1024"]);
    }
    // Neither closed files nor those of earlier jobs count.
    project.sql.wait_for_result(enqueue_once(&project, json!({ "read_file": ["/data/file", 600] })));
    for _ in 0..5 {
        let job_id = enqueue_once(&project, json!({ "leak_files": ["/data/file", 128] }));
        project.sql.wait_for_result(job_id);
        assert_eq!(project.sql.list_attempts(job_id, "outcome"), ["ok"]);
    }
}

/// Waits until a job is released for lack of descriptors, and asserts that none has failed.
fn wait_until_released(project: &Project) {
    project.sql.wait_until("exists (select from wasmill.attempts)");
    let outcomes = project.sql.fetch_rows("select distinct outcome, error from wasmill.attempts");
    assert_eq!(outcomes.len(), 1, "{outcomes:?}");
    assert_contains_all(&outcomes[0], &["released|", "no file descriptor", "`ulimit -n` from 256"]);
}

#[test]
fn jobs_that_exhaust_the_descriptors_with_files_use_up_no_attempt() {
    let project = create_project_with_files("");
    let _host = spawn_ready_host(&mut limit_descriptors(&project, 256));
    let script = json!([{ "leak_files": ["/data/file", 1] }, { "wait_until_exists": "/data/done" }]);
    project.sql.enqueue_many("probe", script, 150, "max_attempts => 1");
    wait_until_released(&project);
    // A job that opens no file needs no descriptor, although its plugin has a directory.
    let job_id = enqueue_once(&project, json!({ "sleep_ms": 1 }));
    project.sql.wait_for_result(job_id);
    assert_eq!(project.sql.list_attempts(job_id, "outcome"), ["ok"]);

    fs::write(project.get_path("data/done"), "").unwrap();
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.count_jobs("succeeded"), 151);
}

#[test]
fn jobs_that_exhaust_the_descriptors_with_sockets_use_up_no_attempt() {
    let server = HttpServer::start();
    let project = Project::empty().and_capabilities(&format!("http.allow = ['{}']", server.origin));
    let _host = spawn_ready_host(&mut limit_descriptors(&project, 256));
    let script = json!([{ "http": { "method": "GET", "url": server.get_url("?wait_ms=600000") } }]);
    project.sql.enqueue_many("capabilities", script, 300, "max_attempts => 1");
    project.sql.wait_until("(select count(distinct job_id) from wasmill.attempts) >= 300 - 128");
    wait_until_released(&project);
    wait_until("half of the descriptors to be in use", || server.get_connection_count(), |count| *count == 128);
}

#[test]
fn jobs_leave_the_last_descriptors_to_the_host() {
    let project = create_project_with_files("");
    let setup = "ulimit -n 256; for _ in {1..180}; do exec {descriptor}</dev/null; done";
    let _host = spawn_ready_host(&mut build_host_command(&project, &["bash"], setup));
    enqueue_once(&project, json!({ "read_file": ["/data/file", 1] }));
    wait_until_released(&project);
}

#[test]
fn a_full_disk_is_named_to_the_handler_and_in_the_error_and_log_of_its_attempt() {
    let project = create_project_with_files("").and_capabilities(FILES_GRANT);
    let _host = start_in_mount_namespace(&project, "mount -t tmpfs -o size=64k tmpfs data");
    assert_eq!(project.sql.wait_for_result(enqueue_once(&project, json!("fill_disk"))), "insufficient-space");
    let job_id =
        project.sql.enqueue("capabilities", json!([{ "write": ["data", "file", "text"] }]), "max_attempts => 1");
    assert_contains_all(&project.sql.wait_for_failure(job_id), &["No space left on device"]);
    assert_contains_all(&project.sql.list_attempts(job_id, "logs")[0], &["No space left on device"]);
}

#[test]
fn plugins_load_from_a_noexec_cache_directory() {
    let project = Project::with_probe("");
    let host = start_in_mount_namespace(&project, "mkdir cache; mount -t tmpfs -o noexec tmpfs cache");
    assert_eq!(host.count_events(LogEvent::PluginLoaded), 1);
    assert_eq!(project.sql.wait_for_result(enqueue_once(&project, json!("count"))), 1);
}

fn find_machine_code(project: &Project) -> PathBuf {
    let directories = fs::read_dir(project.get_path("cache")).unwrap();
    let mut paths = directories.flat_map(|entry| fs::read_dir(entry.unwrap().path()).unwrap());
    paths.find_map(|entry| Some(entry.unwrap().path()).filter(|path| path.extension().unwrap() == "cwasm")).unwrap()
}

#[test]
fn a_shared_cache_directory_works_and_code_that_others_could_write_is_not_loaded() {
    let [project, other_project] = ["1", "2"].map(|result| {
        let project = Project::empty();
        fs::create_dir(project.get_path("cache")).unwrap();
        fs::set_permissions(project.get_path("cache"), Permissions::from_mode(0o2777)).unwrap();
        // Only root can change a directory's owner.
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(project.get_path("cache"), Some(65534), None).unwrap();
        }
        project.deploy("kind.wasm", build_constant_guest(result));
        project.start_host("").stop();
        project
    });
    assert_eq!(project.start_debug_host("").count_events(LogEvent::CompileStarted), 0);

    let machine_code = find_machine_code(&project);
    let directory = machine_code.parent().unwrap();
    let assert_not_loaded = |expose: &dyn Fn() -> std::io::Result<()>| {
        fs::copy(find_machine_code(&other_project), &machine_code).unwrap();
        expose().unwrap();
        let host = project.start_debug_host("");
        assert_eq!(host.count_events(LogEvent::CompileStarted), 1);
        assert_eq!(project.sql.wait_for_result(project.sql.enqueue("kind", json!({}), "")), 1);
    };
    assert_not_loaded(&|| fs::set_permissions(directory, Permissions::from_mode(0o2770)));
    assert_not_loaded(&|| fs::set_permissions(&machine_code, Permissions::from_mode(0o664)));
    if rustix::process::geteuid().is_root() {
        assert_not_loaded(&|| std::os::unix::fs::chown(directory, Some(65534), None));
    }
}

#[test]
fn the_default_memory_budget_follows_the_limit_of_a_nested_cgroup() {
    let project = Project::with_probe("");
    // A mock of the cgroup v2 files that systemd creates for `MemoryMax=128M`.
    for (cgroup, limit) in [("", "max"), ("system.slice", "max"), ("system.slice/wasmill.service", "134217728")] {
        let directory = project.get_path("cgroups").join(cgroup);
        fs::create_dir(&directory).unwrap();
        for (name, content) in [("memory.max", limit), ("memory.current", "0"), ("memory.stat", "anon 0")] {
            fs::write(directory.join(name), content).unwrap();
        }
    }
    fs::write(project.get_path("cgroup"), "0::/system.slice/wasmill.service\n").unwrap();
    let mount = format!("1 1 0:1 / {} rw - cgroup2 cgroup2 rw\n", project.get_path("cgroups").display());
    fs::write(project.get_path("mountinfo"), mount).unwrap();
    let setup = "mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo";
    let _host = start_in_mount_namespace(&project, setup);
    assert_contains_all(
        &project.sql.wait_for_failure(enqueue_once(&project, json!({ "allocate_mib": 100 }))),
        &["64.0 MiB"],
    );
}

#[test]
fn the_default_grace_ends_before_docker_sends_sigkill() {
    let project = Project::with_probe("");
    let host = project.start_host("");
    let job_id = enqueue_once(&project, json!({ "sleep_ms": 600_000 }));
    project.sql.wait_for_state(job_id, "running");
    host.send_signal(rustix::process::Signal::TERM);
    assert_contains_all(get_message(&host.wait_for_events(LogEvent::HostStopping, 1)), &["8s to finish"]);
    host.wait_for_events(LogEvent::HostStopped, 1);
    assert_eq!(project.sql.get_job(job_id, "state"), "ready");
}
