//! The commands for jobs, plugins and settings.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn jobs_are_enqueued_listed_shown_cancelled_and_retried() {
    let project = Project::with_probe("");
    let _host = project.start_host("");
    assert_eq!(
        project.build_command("enqueue probe {\"echo\":[1,\"a\"]} --wait --tenant acme --priority -2").expect_success(),
        "[1, \"a\"]"
    );
    assert_contains_all(
        &project.build_command("enqueue probe {\"fail\":\"nope\"} --wait").expect_failure(),
        &["job 2 failed", "nope"],
    );
    assert_eq!(
        project.build_command("enqueue probe 123456789012345678901234567890 --delay 1h --queue later").expect_success(),
        "3"
    );

    let list_ids = |filter: &str| {
        let jobs: Vec<Value> =
            serde_json::from_str(&project.build_command(&format!("jobs list --json {filter}")).expect_success())
                .unwrap();
        jobs.iter().map(|job| job["id"].to_string()).collect::<Vec<_>>().join(" ")
    };
    let filters = ["", "--state failed", "--tenant acme", "--queue later", "--kind other", "--before 3 --limit 1"];
    assert_eq!(filters.map(list_ids), ["3 2 1", "2", "1", "3", "", "2"]);
    assert_contains_all(&project.build_command("jobs list").expect_success(), &["STATE", "scheduled", "nope"]);
    assert_contains_all(
        &project.build_command("jobs show 2").expect_success(),
        &["attempt 1: error", " fuel, ", "nope"],
    );
    assert_contains_all(
        &project.build_command("jobs show 3 --json").expect_success(),
        &["\"args\": 123456789012345678901234567890"],
    );

    assert_eq!(project.build_command("jobs cancel 3").expect_success(), "Cancelled job 3.");
    assert_contains_all(&project.build_command("jobs cancel 1").expect_failure(), &["already finished"]);
    assert_eq!(
        project.sql.wait_for_result(project.build_command("jobs retry 1").expect_success().parse().unwrap()),
        json!([1, "a"])
    );
    assert_contains_all(&project.build_command("jobs show 99").expect_failure(), &["there is no job 99"]);
    assert_contains_all(
        &project.build_command("enqueue probe {name:Ada}").expect_failure(),
        &["not JSON", "quote them"],
    );
    assert_contains_all(&project.build_command("plugins list").expect_success(), &["probe", "serving"]);
}

#[test]
fn job_text_never_emits_control_characters() {
    let project = Project::with_probe("");
    let _host = project.start_host("");
    let control_characters = "\u{1b}[2J\u{9b}31m\r\u{7}";
    let id = project.sql.enqueue(
        "probe",
        json!([{ "log": control_characters }, { "fail": control_characters }]),
        &format!("tenant => '{control_characters}'"),
    );
    project.sql.wait_for_failure(id);
    let mut outputs = ["jobs list", "jobs show 1", "jobs show 1 --json"]
        .map(|command| project.build_command(command).expect_success())
        .to_vec();
    outputs.push(
        project
            .build_command("enqueue probe --wait")
            .arg(json!({ "echo": control_characters }).to_string())
            .expect_success(),
    );
    outputs.push(
        project
            .build_command("try plugins/probe.wasm")
            .arg(json!({ "panic": control_characters }).to_string())
            .expect_failure(),
    );
    for output in outputs {
        assert!(output.contains("[2J") && !output.contains(['\u{1b}', '\u{9b}', '\r', '\u{7}']), "{output:?}");
    }
}

#[test]
fn try_runs_one_job_with_no_database_under_the_plugins_limits() {
    let project = Project::with_probe("fuel = 1_000_000");
    let build_try_command = |args: &str| {
        let mut command = project.build_command(&format!("try plugins/probe.wasm {args}"));
        command.env_remove("DATABASE_URL");
        command
    };
    let output = build_try_command("[{\"log\":\"hi\"},{\"echo\":7}]").output().unwrap();
    assert_eq!(output.stdout, b"7\n");
    assert_contains_all(
        &String::from_utf8_lossy(&output.stderr),
        &["INFO hi", "ok in ", " fuel and 1.", " MiB of memory"],
    );
    assert_contains_all(
        &build_try_command("{\"spin_ms\":9999}").expect_failure(),
        &["out_of_fuel", "Raise `fuel` in probe.toml"],
    );
    fs::write(project.get_path("args.json"), "\u{feff}\"context\"\r\n").unwrap();
    let report: Value =
        serde_json::from_str(&build_try_command("@args.json --json --tenant acme").expect_success()).unwrap();
    assert_eq!([&report["outcome"], &report["result"]["tenant"]], ["ok", "acme"]);
    assert_contains_all(&project.build_command("try args.json").expect_failure(), &["not WebAssembly"]);
}

#[test]
fn the_settings_file_is_read_and_flags_override_it() {
    let project = Project::with_probe("");
    let settings =
        format!("\u{feff}database_url = '{}'\r\n\r\nconcurrency = 7\r\nlog_format = 'json'\r\n", project.url);
    fs::write(project.get_path("wasmill.toml"), settings).unwrap();
    for (flags, concurrency) in [("", 7), ("--concurrency 3", 3)] {
        let host = Process::spawn(project.build_command(&format!("run {flags}")).env_remove("DATABASE_URL"));
        assert_eq!(host.wait_for_events(LogEvent::HostReady, 1)["concurrency"], concurrency);
    }
    fs::write(project.get_path("wasmill.toml"), format!("\ndatabase_ulr = '{}'", project.url)).unwrap();
    let message = project.build_command("run").expect_failure();
    assert!(
        message.contains("wasmill.toml: line 2: unknown setting `database_ulr`") && !message.contains(PASSWORD),
        "{message}"
    );
}

#[test]
fn a_hosts_log_never_contains_args_or_passwords() {
    let project = Project::with_probe("max_attempts = 1");
    let host = spawn_ready_host(project.build_command("run").env("WASMILL_LOG", "wasmill=trace"));
    for action in ["echo", "fail", "panic", "log", "sleep_ms"] {
        project.sql.enqueue("probe", json!({ action: "private words" }), "");
    }
    project.sql.wait_until_all_finished();
    host.wait_for_events(LogEvent::JobFailed, 3);
    let log = host.read_log();
    assert!(!log.contains("private words") && !log.contains(PASSWORD), "{log}");
    assert_contains_all(&project.sql.fetch_text("select error from wasmill.attempts"), &["private words"]);
}

#[test]
fn json_lines_are_enqueued_in_any_encoding_or_the_invalid_line_is_reported() {
    let project = Project::empty();
    let build_enqueue_command = |content: &[u8]| {
        std::fs::write(project.get_path("jobs.jsonl"), content).unwrap();
        project.build_command("enqueue k --lines jobs.jsonl")
    };
    for (content, line) in [("1\n\n{\n", "line 3"), ("1\r\n2\r\n\"\\u0000\"\r\n4", "line 3")] {
        assert_contains_all(
            &build_enqueue_command(content.as_bytes()).expect_failure(),
            &["nothing was enqueued", line],
        );
    }
    let utf16: Vec<u8> = "\u{FEFF}1\r\n\"é\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in
        ["1\n\"é\"".as_bytes(), "\u{FEFF}1\r\n\r\n  \"é\"\r\n\r\n".as_bytes(), "1\r\"é\"\r".as_bytes(), &utf16]
    {
        assert_eq!(build_enqueue_command(content).expect_success(), "Enqueued 2 jobs.");
    }
    let piped = std::fs::File::open(project.get_path("jobs.jsonl")).unwrap();
    project.build_command("enqueue k --lines -").stdin(piped).expect_success();
    assert_eq!(project.sql.fetch_rows("select args from wasmill.jobs order by id"), ["1", "\"é\""].repeat(5));

    let larger_than_read_buffer = format!("\"{}\"\r", "x".repeat(100_000)).repeat(100);
    assert_eq!(build_enqueue_command(larger_than_read_buffer.as_bytes()).expect_success(), "Enqueued 100 jobs.");
}

#[test]
fn tail_follows_a_job_to_its_end() {
    let project = Project::with_probe("");
    let mut shell = project.configure_command(remove_inherited_settings(std::process::Command::new("sh")));
    let tail = Process::spawn(shell.args(["-c", "exec \"$0\" jobs tail >&2", env!("CARGO_BIN_EXE_wasmill")]));
    project.sql.enqueue("probe", json!({ "fail": "red \u{1b}[31m" }), "");
    tail.wait_for_log_text("ready");
    let _host = project.start_host("");
    tail.wait_for_log_text("failed");
    assert!(tail.read_log().contains("red") && !tail.read_log().contains('\u{1b}'));
}

#[test]
fn try_replays_a_stored_job_and_changes_nothing_in_the_queue() {
    let project = Project::empty().and_capabilities("children.kinds = ['capabilities']");
    let host = project.start_host("");
    let step = json!({ "step": ["first", [{ "log": "working" }]] });
    let script =
        json!([step, { "fail_attempts": 1 }, { "spawn": { "kind": "capabilities", "args": [] } }, { "context": null }]);
    let id = project.sql.enqueue("capabilities", script, "max_attempts => 1, tenant => 'acme'");
    project.sql.wait_for_failure(id);
    host.stop();
    let report: serde_json::Value =
        serde_json::from_str(&project.build_command(&format!("try --job {id} --json")).expect_success()).unwrap();
    assert_eq!(
        [&report["result"]["tenant"], &report["logs"], &report["children"][0]["name"]],
        [&json!("acme"), &json!(null), &json!("capabilities")]
    );
    assert_eq!(project.sql.fetch_text("select count(*), max(attempt), max(state) from wasmill.jobs"), "1|1|failed");
}

#[test]
fn inspect_completions_and_exit_codes() {
    let project = Project::empty();
    project.deploy("capabilities.wasm", build_guest("capabilities"));
    project.deploy("capabilities.toml", "[http]");
    assert_contains_all(
        &project.build_command("plugins inspect plugins/capabilities.wasm").expect_success(),
        &["wasi:http/", "granted: http", "missing grant: sql"],
    );
    assert_contains_all(&project.build_command("completions bash").expect_success(), &["schedules", "--listen-url"]);
    let unreachable = format!("jobs list --database-url {}", build_database_url(find_free_port(), "none"));
    let codes = ["jobs list", "jobs show 1", "jobs lsit", &unreachable]
        .map(|line| project.build_command(line).output().unwrap().status.code());
    assert_eq!(codes, [0, 1, 2, 3].map(Some));
}
