//! Config, secrets, files and instance reuse.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_plugin_deployed_before_its_grants_uses_no_attempts() {
    let project = Project::empty();
    let (sql, host) = (&project.sql, project.start_host(""));
    sql.enqueue_many("capabilities", json!([]), 20, "max_attempts => 1");
    project.deploy("capabilities.wasm", build_guest("capabilities"));
    host.wait_for_rejection("needs a grant for");
    assert_contains_all(
        &project.build_command("plugins inspect plugins/capabilities.wasm").expect_success(),
        &["wasi:http/outgoing-handler", "missing grant: sql"],
    );
    project.deploy("capabilities.toml", project.build_capabilities_settings(""));
    sql.wait_until_all_finished();
    assert_eq!(sql.fetch_text("select outcome, count(*) from wasmill.attempts group by 1"), "ok|20");
}

#[test]
fn secrets_come_from_the_host_and_reach_neither_the_database_nor_its_log() {
    let project = Project::empty().and_capabilities(
        "config = { size = 3, day = 2030-01-31 }\n[secrets]\nfiled.file = 'secret'\nset.env = 'TOKEN'",
    );
    let host =
        spawn_ready_host(project.build_command("run").env("TOKEN", "quote\"d token").env("WASMILL_LOG", "debug"));
    assert_eq!(project.run_script(json!([{ "config": null }])), json!({ "size": 3, "day": "2030-01-31" }));
    assert_eq!(project.run_script(json!([{ "secret": "filed" }])), json!([SECRET.len(), "[secret]"]));
    assert_eq!(project.run_script(json!([{ "secret": "set" }])), json!([13, "[secret]"]));
    assert_contains_all(&project.run_failing_script(json!([{ "step_secret": "filed" }])), &["contains a secret"]);
    assert_contains_all(
        &project.run_until_released("capabilities", json!([{ "secret": "other" }])),
        &["[secrets]\n\"other\" = { env ="],
    );
    let all_rows_query = "select t::text from wasmill.attempt as t union all select t::text from wasmill.host as t
        union all select t::text from wasmill.step as t";
    let stored_text = project.sql.fetch_text(all_rows_query) + &host.read_log();
    assert_contains_all(&stored_text, &["the secret is [secret]"]);
    assert!(!stored_text.contains("horse") && !stored_text.contains("d token"));

    let script_with_secret = json!([{ "secret": "filed" }, { "crash": format!("bad key {SECRET}") }]);
    assert_contains_all(&project.run_failing_script(script_with_secret), &["bad key [secret]"]);
}

#[test]
fn a_secret_written_in_the_settings_is_rejected_and_not_repeated() {
    let project = Project::empty().and_capabilities("secrets.token = 'hunter2hunter2'");
    let host = project.start_host("");
    host.wait_for_rejection("a secret cannot be written inline");
    assert!(!host.read_log().contains("hunter2"));
}

fn create_project_with_directories() -> Project<'static> {
    let project = Project::empty().and_capabilities(
        "[files]\nread.path = 'read'\nwrite = { path = 'write', write = true }\n\
         tenants = { path = 'tenants', write = true, per_tenant = true }",
    );
    ["read", "write", "tenants"].iter().for_each(|name| fs::create_dir(project.get_path(name)).unwrap());
    fs::write(project.get_path("read/a.txt"), "alpha").unwrap();
    project
}

#[test]
fn directories_are_read_only_unless_writing_is_granted_and_cannot_be_escaped() {
    let project = create_project_with_directories();
    std::os::unix::fs::symlink(project.get_path("secret"), project.get_path("read/absolute")).unwrap();
    std::os::unix::fs::symlink("../secret", project.get_path("read/relative")).unwrap();
    let _host = project.start_host("");
    assert_eq!(
        project.run_script(json!([{ "write": ["write", "b.txt", "beta"] }, { "read": ["read", "a.txt"] }])),
        json!("alpha")
    );
    assert_eq!(fs::read_to_string(project.get_path("write/b.txt")).unwrap(), "beta");
    for script in [
        json!([{ "write": ["read", "a.txt", "changed"] }]),
        json!([{ "read": ["read", "../secret"] }]),
        json!([{ "read": ["read", "absolute"] }]),
        json!([{ "read": ["read", "relative"] }]),
        json!([{ "raw_path": project.get_path("secret") }]),
        json!([{ "link": ["write", "../secret"] }, { "read": ["write", "link"] }]),
    ] {
        assert!(project.run_failing_script(script).starts_with("error|"));
    }
    assert_contains_all(
        &project.run_until_released("capabilities", json!([{ "read": ["other", "a"] }])),
        &["[files.\"other\"]\npath ="],
    );
}

#[test]
fn each_tenant_has_a_separate_directory_for_any_name() {
    let project = create_project_with_directories();
    let (sql, _host) = (&project.sql, project.start_host(""));
    let enqueue_script = |tenant: &str, script: Value| {
        sql.enqueue("capabilities", script, &format!("max_attempts => 1, tenant => {}", quote_literal(tenant)))
    };
    let tenants = ["acme", "ACME", "..", ".", "../write", "acme/"];
    tenants.iter().for_each(|tenant| {
        _ = sql.wait_for_result(enqueue_script(tenant, json!([{ "write": ["tenants", "name", tenant] }])))
    });
    assert_eq!(
        tenants.map(|tenant| sql.wait_for_result(enqueue_script(tenant, json!([{ "read": ["tenants", "name"] }])))),
        tenants
    );
    assert_eq!(project.get_path("tenants").read_dir().unwrap().count(), tenants.len());
    sql.wait_for_failure(enqueue_script("other", json!([{ "read": ["tenants", "../acme/name"] }])));
    assert_contains_all(
        &project.run_failing_script(json!([{ "read": ["tenants", "acme/name"] }])),
        &["Enqueue the job with a tenant"],
    );
}

#[test]
fn no_handler_may_write_where_plugins_are_loaded_from() {
    let project = Project::empty().and_capabilities("files.all = { path = '.', write = true }");
    project.start_host("").wait_for_rejection("and so execute arbitrary code");
}

#[test]
fn a_reused_instance_serves_one_tenant_and_version_and_is_dropped_after_a_failure() {
    let project = Project::empty().and_capabilities("reuse = true");
    let (sql, host) = (&project.sql, project.start_host(""));
    let count = |tenant: &str| {
        sql.wait_for_result(sql.enqueue("capabilities", json!([{ "count": null }]), &format!("tenant => '{tenant}'")))
    };
    assert_eq!(["a", "a", "b", "a", "b"].map(count), [1, 2, 1, 3, 2]);
    sql.wait_for_failure(sql.enqueue("capabilities", json!([{ "fail": "no" }]), "tenant => 'a'"));
    assert_eq!(["a", "b"].map(count), [1, 3]);
    project.deploy("capabilities.toml", project.build_capabilities_settings("reuse = true\ntimeout = '1m'"));
    host.wait_for_events(LogEvent::PluginLoaded, 2);
    assert_eq!(count("b"), 1);
}

#[test]
fn a_reused_instance_keeps_each_jobs_limits_logs_and_context() {
    let project = Project::empty().and_capabilities("reuse = true");
    let (sql, _host) = (&project.sql, project.start_host(""));
    for (script, limit, outcome) in [
        (json!([{ "repeat": [10_000_000, []] }]), "fuel => 100000", "out_of_fuel|"),
        (json!([{ "allocate_mib": 20 }]), "memory_bytes => 16000000", "out_of_memory|"),
        (json!([{ "wait_ms": 60_000 }]), "timeout => '100 ms'", "timeout|"),
    ] {
        project.run_script(json!([{ "log": "earlier" }]));
        let id = sql.enqueue("capabilities", script, &format!("max_attempts => 1, {limit}"));
        assert_contains_all(&sql.wait_for_failure(id), &[outcome]);
        assert_eq!(sql.list_attempts(id, "logs"), [""]);
    }
    let ids = [0; 2].map(|_| project.run_script(json!([{ "context": null }]))["id"].as_i64().unwrap());
    assert!(ids[0] < ids[1]);
}

#[test]
fn the_lines_that_inspect_suggests_can_be_pasted() {
    let project = Project::empty();
    project.deploy("capabilities.wasm", build_guest("capabilities"));
    let inspect_plugin = || project.build_command("plugins inspect plugins/capabilities.wasm").expect_success();
    let report = inspect_plugin();
    let lines: Vec<&str> = report.lines().filter_map(|line| Some(line.split_once(" with: ")?.1)).collect();
    assert_eq!(lines.len(), 5, "{report}");
    project.deploy("capabilities.toml", lines.join("\n"));
    assert_contains_all(&inspect_plugin(), &["granted: http, secrets, files, children, sql"]);
}
