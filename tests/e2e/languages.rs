//! The same scenarios against the Rust, Python and TypeScript SDKs.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use crate::numbers::{self, NUMBERS_STATEMENT};
use crate::support::*;
use crate::{http_encodings, suspension};

const SLOTS: usize = 150;

/// Runs the shared scenarios, then `run_specific_scenarios`. `crash_site` is the source file and the text of the line that throws.
fn assert_conforms(guest: &str, crash_site: (&str, &str), run_specific_scenarios: impl FnOnce(&Project, &HttpServer)) {
    let (project, server) = (create_notes_project(), HttpServer::start());
    fs::create_dir(project.get_path("data")).unwrap();
    let settings = format!(
        "memory = '128MiB'\nconfig.colour = 'grün'\nhttp.allow = ['{}']\nsecrets.key.file = 'secret'\n\
         files.data = {{ path = 'data', write = true }}\nchildren.kinds = ['capabilities']\n{STATEMENTS}\n{NUMBERS_STATEMENT}",
        server.origin
    );
    project.deploy("capabilities.toml", project.build_capabilities_settings(&settings));
    project.deploy("probe.wasm", build_guest("probe"));
    let host = project.start_debug_host(&format!("--compile-timeout 10m --concurrency {SLOTS} --memory-budget 16GiB"));

    // Jobs keep running while a large component compiles.
    project.deploy("capabilities.wasm", build_guest(guest));
    while host.count_events(LogEvent::PluginLoaded) < 2 {
        assert_eq!(host.list_events(LogEvent::PluginRejected).first(), None);
        project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
        sleep_ms(200);
    }

    assert_values_and_context(&project);
    assert_outcomes(&project, guest, crash_site);
    assert_workflows(&project);
    assert_capabilities(&project, &server);
    suspension::assert_sleep_runs_no_error_handling(&project);
    numbers::assert_common_numbers_are_exact(&project);
    http_encodings::assert_urls_are_normalized(&project, &server);
    http_encodings::assert_responses_are_decoded(&project, &server);
    assert_fresh_sandboxes_share_nothing(&project);
    assert_every_slot_can_be_filled(&project);
    run_specific_scenarios(&project, &server);

    project.deploy("capabilities.toml", project.build_capabilities_settings("reuse = true"));
    host.wait_for_events(LogEvent::PluginLoaded, 3);
    assert_eq!([0; 3].map(|_| project.run_script(json!([{ "count": null }]))), [1, 2, 3]);
    host.stop();
    // No compiler could finish in this time.
    let _restarted = project.start_host("--compile-timeout 1ms");
    assert_eq!(project.run_script(json!([{ "count": null }])), 1);
}

fn create_notes_project() -> Project<'static> {
    let project = Project::empty();
    project.create_handler_role();
    project.sql.fetch_rows("create table notes (id integer primary key, body text)");
    project
}

const STATEMENTS: &str = "[sql.statements]\nadd = 'insert into notes values ($id, $body)'\n\
                          read = 'select body from notes where id >= $from order by id'";

fn assert_values_and_context(project: &Project) {
    let value = json!({ "text": "é \u{1F600} \"\\\n", "list": [1, -2.5, null, true], "empty": {} });
    assert_eq!(project.run_script(json!([{ "echo": value }])), value);
    assert_eq!(project.run_script(json!([])), Value::Null);
    let id =
        project.sql.enqueue("capabilities", json!([{ "context": null }]), r#"tenant => 'acme', meta => '{"a": 1}'"#);
    let context = project.sql.wait_for_result(id);
    let key = context["key"].as_str().unwrap();
    assert!(key.ends_with(&format!("-{id}")));
    assert_eq!(context, json!({ "id": id, "attempt": 1, "tenant": "acme", "key": key, "meta": { "a": 1 } }));
}

fn assert_outcomes(project: &Project, guest: &str, (file, throwing_text): (&str, &str)) {
    let sql = &project.sql;
    let id =
        sql.enqueue("capabilities", json!([{ "log": "naïve" }, { "snooze_once_ms": 1 }, { "fail_attempts": 2 }]), "");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome, error"), ["snoozed|", "error|not yet", "ok|"]);
    assert_contains_all(&sql.list_attempts(id, "logs")[2], &["naïve"]);
    assert_eq!(sql.wait_for_failure(sql.enqueue("capabilities", json!([{ "fail": "no" }]), "")), "error|no");

    let source = read_source(&format!("tests/guests/{guest}/{file}"));
    let line = source.lines().position(|line| line.contains(throwing_text)).unwrap() + 1;
    let crash = project.run_failing_script(json!([{ "crash": "it broke" }]));
    assert_contains_all(&crash.replace("\", line ", ":"), &["it broke", &format!("{file}:{line}")]);
    assert_contains_all(&project.run_failing_script(json!([{ "allocate_mib": 200 }])), &["out_of_memory|", "128"]);
    let slow = sql.enqueue("capabilities", json!([{ "wait_ms": 600_000 }]), "max_attempts => 1, timeout => '200 ms'");
    assert_contains_all(&sql.wait_for_failure(slow), &["timeout|"]);
}

fn assert_workflows(project: &Project) {
    let sql = &project.sql;
    let attempt = json!({ "step": ["first", [{ "log": "working" }, { "echo": 7 }]] });
    let id = sql.enqueue(
        "capabilities",
        json!([attempt, { "sleep": ["nap", 300] }, { "progress": [2, 3] }, { "echo": 8 }]),
        "",
    );
    assert_eq!(sql.wait_for_result(id), 8);
    assert_eq!(sql.list_attempts(id, "outcome, logs like '%working%'"), ["snoozed|t", "ok|"]);
    assert_eq!(sql.get_job(id, "progress"), r#"{"done": 2, "total": 3}"#);

    let first = json!({ "spawn": { "kind": "capabilities", "args": [{ "echo": "one" }] } });
    let second = json!({ "spawn": { "kind": "capabilities", "args": [{ "parents": null }], "after": [0] } });
    let parent = sql.enqueue("capabilities", json!([first, second]), "");
    sql.wait_for_result(parent);
    let last = sql.fetch_int(&format!("select max(id) from wasmill.jobs where parent_id = {parent}"));
    assert_eq!(sql.wait_for_result(last), json!([["succeeded", "one"]]));
}

fn assert_capabilities(project: &Project, server: &HttpServer) {
    assert_eq!(project.run_script(json!([{ "config": null }])), json!({ "colour": "grün" }));
    let secret = project.run_script(json!([{ "secret": "key" }]));
    assert!(secret[0] == SECRET.len() && secret[1] != SECRET, "{secret}");
    assert_contains_all(
        &project.run_until_released("capabilities", json!([{ "secret": "other" }])),
        &["[secrets]", "other"],
    );

    let request = json!({ "method": "POST", "url": server.get_url("in?status=201"), "headers": { "x-a": "b" }, "body": "é".repeat(9000) });
    assert_eq!(project.run_script(json!([{ "http": request }])), json!([201, "18000"]));
    assert_eq!(server.list_requests()[0].headers["x-a"], "b");
    let other = HttpServer::start();
    assert_contains_all(
        &project.run_failing_script(json!([{ "http": { "method": "GET", "url": other.get_url("") } }])),
        &["capabilities.toml"],
    );
    assert_eq!(other.get_connection_count(), 0);

    let add = json!({ "execute": ["add", [{ "id": 1, "body": "it's" }, { "id": 2, "body": null }]] });
    project.run_failing_script(json!([add, { "fail": "undo" }]));
    assert_eq!(project.run_script(json!([add])), 2);
    assert_eq!(project.run_script(json!([{ "catch": add }])), "23505");
    assert_eq!(
        project.run_script(json!([{ "query": ["read", { "from": 1 }] }])),
        json!([{ "body": "it's" }, { "body": null }])
    );
}

fn assert_fresh_sandboxes_share_nothing(project: &Project) {
    let mut seen = HashSet::new();
    for _ in 0..5 {
        assert_eq!(project.run_script(json!([{ "count": null }])), 1);
        let now = || project.sql.fetch_text("select extract(epoch from clock_timestamp())").parse::<f64>().unwrap();
        let (before, random_values) = (now(), project.run_script(json!([{ "random": null }])));
        assert!((before - 0.01..now() + 0.01).contains(&random_values["now"].as_f64().unwrap()), "{random_values}");
        assert!(
            random_values["numbers"].as_array().unwrap().iter().all(|number| seen.insert(number.to_string())),
            "{random_values}"
        );
    }
}

fn assert_every_slot_can_be_filled(project: &Project) {
    let (sql, bulk_jobs) = (&project.sql, "wasmill.jobs where queue = 'bulk'");
    sql.enqueue_many("capabilities", json!([{ "progress": [1, 2] }, { "wait_ms": 600_000 }]), SLOTS, "queue => 'bulk'");
    sql.wait_until(&format!("count(progress) = {SLOTS} from {bulk_jobs}"));
    assert_eq!(sql.fetch_int(&format!("select max(attempt) from {bulk_jobs}")), 1);
    sql.fetch_rows(&format!("select wasmill.cancel(id) from {bulk_jobs}"));
}

fn assert_file_access(project: &Project) {
    assert_eq!(project.run_script(json!([{ "write": ["data", "a", "text"] }, { "read": ["data", "a"] }])), "text");
}

#[test]
fn rust_conforms() {
    assert_conforms("capabilities", ("src/lib.rs", "panic!"), |project, _| {
        assert_file_access(project);
        numbers::assert_long_numbers_are_rejected(project);
    });
}

#[test]
fn python_conforms_and_has_its_library_and_packages() {
    assert_conforms("capabilities_py", ("handler.py", "raise ValueError"), |project, server| {
        assert_file_access(project);
        numbers::assert_long_numbers_are_exact(project);
        assert_eq!(
            project.run_script(json!([{ "python_types": server.get_url("in") }])),
            json!(["deep", [{ "body": "\\x0061" }], "a set cannot be an SQL parameter", "100000"])
        );
        assert_eq!(project.run_script(json!([{ "package": "<a>" }])), "Hi &lt;A&gt;");
        assert_eq!(
            project.run_script(json!([{ "library": null }])),
            json!(["2030-07-01T12:00:00+02:00", ["e980", "e9a4", "00e920ac", "8edb"], "1/3", "&lt;"])
        );
    });
}

#[test]
fn typescript_conforms_and_loses_no_rejection() {
    assert_conforms("capabilities_js", ("handler.ts", "throw new RangeError"), |project, _| {
        numbers::assert_long_numbers_are_exact(project);
        assert_file_access(project);
        assert_eq!(project.run_script(json!([{ "package": "a" }])), "too_small");
        assert_contains_all(&project.run_failing_script(json!([{ "hang": null }])), &["promise"]);
        assert_contains_all(&project.run_failing_script(json!([{ "forget_rejection": "dropped" }])), &["dropped"]);
    });
}
