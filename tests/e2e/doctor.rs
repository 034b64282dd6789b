//! Findings of `wasmill doctor` that no other test causes.

use serde_json::{Value, json};

use crate::access::create_login_role;
use crate::support::*;

#[test]
fn a_healthy_system_has_no_findings() {
    let project = Project::with_probe("");
    let _host = project.start_debug_host("");
    project.sql.wait_until("listening from wasmill.hosts");
    let findings: Vec<Value> = serde_json::from_str(&project.build_command("doctor --json").expect_success()).unwrap();
    assert!(findings.len() >= 10 && findings.iter().all(|finding| finding["level"] == "ok"), "{findings:?}");
}

#[test]
fn unserved_jobs_missing_privileges_and_a_dead_server_each_report_a_fix() {
    let project = Project::with_probe("");
    assert_contains_all(&project.build_command("doctor").expect_success(), &["no host is running"]);
    let _host = project.start_host("--queue default");
    project.sql.enqueue("mail", json!({}), "");
    project.sql.enqueue("probe", json!({}), "queue => 'night'");
    assert_contains_all(
        &project.build_command("doctor").expect_failure(),
        &["Deploy mail.wasm", "Run a host with --queue night"],
    );

    let (role, url) = create_login_role(&project, "app");
    assert_contains_all(
        &project.build_command("doctor").env("DATABASE_URL", &url).expect_failure(),
        &["permission denied", "wasmill grant"],
    );
    project.build_command(&format!("grant {role} enqueue")).expect_success();
    assert_contains_all(
        &project.build_command("doctor").env("DATABASE_URL", &url).expect_failure(),
        &[&format!("wasmill grant {role} read")],
    );
    assert_contains_all(
        &project
            .build_command("doctor")
            .env("DATABASE_URL", build_database_url(find_free_port(), "x"))
            .expect_failure(),
        &["that Postgres runs"],
    );
}

#[test]
fn a_filling_notification_queue_is_reported_with_its_stuck_listener() {
    let postgres = Postgres::start(&[]);
    let project = Project::on(&postgres);
    let stuck = project.open_session();
    stuck.fetch_rows("set application_name = 'stuck app'; listen other");
    stuck.fetch_rows("begin; select 1");
    // Each payload fills a page, and the queue holds a million.
    project.sql.fetch_rows("select pg_notify('other', repeat('x', 7000) || n) from generate_series(1, 11000) as n");
    assert_contains_all(
        &project.build_command("doctor").expect_failure(),
        &["notification queue is 1.0% full", "stuck app", "pg_terminate_backend"],
    );
    let host = project.start_host("");
    assert_contains_all(get_message(&host.wait_for_events(LogEvent::NotifyQueueFilling, 1)), &["stuck app"]);
}
