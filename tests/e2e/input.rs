//! Invalid input to the SQL functions.

use crate::support::*;

#[test]
fn invalid_enqueue_input_is_rejected_with_its_cause_and_fix() {
    let project = Project::empty();
    for (arguments, cause, fix) in [
        ("''", "kind is empty", "1 to 128 bytes"),
        ("null", "kind is null", "1 to 128 bytes"),
        ("repeat('k', 129)", "kind is 129 bytes long", "1 to 128 bytes"),
        ("'../x'", "cannot be the name of a plugin file", "Use letters"),
        ("E'x\\n'", "cannot be the name of a plugin file", "Use letters"),
        ("'k', null", "args is null", "Pass a JSON value"),
        ("'k', to_jsonb(repeat('x', 8388607))", "args is 8388609 bytes", "pass a reference"),
        ("'k', queue => ''", "queue is empty", "1 to 128 bytes"),
        ("'k', tenant => repeat('t', 257)", "tenant is 257 bytes long", "1 to 256 bytes"),
        ("'k', max_attempts => 0", "max_attempts is 0", "positive number"),
        ("'k', fuel => -1", "fuel is -1", "positive number"),
        ("'k', memory_bytes => -5", "memory_bytes is -5", "positive number"),
        ("'k', timeout => '-1 s'", "timeout is -00:00:01", "in that range"),
        ("'k', delay => '1000 years'", "delay is 1000 years", "in that range"),
        ("'k', run_at => 'infinity'", "run_at is infinity", "finite time"),
        ("'k', run_at => now(), delay => '1 s'", "both run_at and delay", "one of them"),
        ("'k', meta => to_jsonb(repeat('x', 20000))", "meta is 20002 bytes", "pass a reference"),
    ] {
        assert_contains_all(&project.sql.fetch_error(&format!("select wasmill.enqueue({arguments})")), &[cause, fix]);
    }
    assert_contains_all(
        &project.sql.fetch_error("select wasmill.enqueue_many('k', array['1', null]::jsonb[])"),
        &["args is null"],
    );
    assert_contains_all(
        &project.sql.fetch_error("select wasmill.set_retention('ready', '1 day')"),
        &["not a final state"],
    );
    assert_eq!(project.sql.fetch_int("select count(*) from wasmill.jobs"), 0);
}

#[test]
fn the_host_and_the_database_agree_on_which_kinds_are_valid() {
    let project = Project::empty();
    for kind in
        ["a", "9", "_x", "My.App:send-mail", ".x", "-x", "a b", "é", "a/b", "", &"k".repeat(128), &"k".repeat(129)]
    {
        let accepted = project.sql.try_fetch_rows(&format!("select wasmill.enqueue({})", quote_literal(kind))).is_ok();
        assert_eq!(accepted, wasmill_queue::is_valid_kind(kind), "{kind}");
    }
}

#[test]
fn a_job_in_the_far_future_does_not_disturb_the_timer() {
    let project = Project::with_probe("");
    project.sql.enqueue("probe", "count".into(), "run_at => '290000-01-01'");
    let _host = project.start_host("");
    assert_eq!(project.sql.wait_for_result(project.sql.enqueue("probe", "count".into(), "delay => '10 ms'")), 1);
}

#[test]
fn the_queue_flag_takes_a_comma_separated_list() {
    let project = Project::with_probe("");
    let enqueue = |queue: &str| project.sql.enqueue("probe", "count".into(), &format!("queue => '{queue}'"));
    let literal_job_id = enqueue("mail,default");
    let host = spawn_ready_host(project.build_command("run --queue mail,default --queue").arg("a, b"));
    for queue in ["mail", "default", "a", "b"] {
        project.sql.wait_for_result(enqueue(queue));
    }
    host.stop();
    assert_eq!(project.sql.get_job(literal_job_id, "state"), "ready");
    assert_contains_all(&project.build_command("run --queue mail,").expect_failure(), &["1 to 128 bytes"]);

    std::fs::write(project.get_path("wasmill.toml"), "queues = ['mail,default']").unwrap();
    let _host = project.start_host("");
    project.sql.wait_for_result(literal_job_id);
}

#[test]
fn an_oversized_or_invalid_settings_file_is_rejected() {
    let project = Project::empty();
    let write_settings = |text: &str| std::fs::write(project.get_path("wasmill.toml"), text).unwrap();
    write_settings(&"#".repeat(1 << 20));
    project.build_command("jobs list").expect_success();
    write_settings(&"#".repeat((1 << 20) + 1));
    assert_contains_all(
        &project.build_command("jobs list").expect_failure(),
        &["wasmill.toml is over the limit of 1.0 MiB"],
    );
    assert_contains_all(
        &project.build_command("jobs list --config /dev/zero").expect_failure(),
        &["/dev/zero is over the limit"],
    );
    write_settings(r#"queues = ["a\u0000b"]"#);
    assert_contains_all(&project.build_command("run").expect_failure(), &["queues", "NUL"]);
}
