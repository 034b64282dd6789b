//! Dependencies, durable steps and child jobs.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn build_after_option(parents: &[i64]) -> String {
    format!("after => array{parents:?}::bigint[]")
}

fn build_spawn_action(args: Value) -> Value {
    json!({ "spawn": { "kind": "capabilities", "args": args } })
}

#[test]
fn a_dependant_waits_for_its_parents_and_reads_their_results() {
    let project = Project::empty().and_capabilities("");
    let sql = &project.sql;
    let root = sql.enqueue("capabilities", json!([{ "wait_ms": 100 }, { "echo": "root" }]), "");
    let sides = ["left", "right"]
        .map(|name| sql.enqueue("capabilities", json!([{ "echo": name }]), &build_after_option(&[root])));
    let join =
        sql.enqueue("capabilities", json!([{ "parents": null }]), &build_after_option(&[sides[1], sides[0], sides[0]]));
    assert_eq!(sql.get_job(join, "state"), "waiting");
    let _host = project.start_host("");
    assert_eq!(sql.wait_for_result(join), json!([["succeeded", "left"], ["succeeded", "right"]]));
    assert_eq!(
        sql.wait_for_result(sql.enqueue("capabilities", json!([{ "parents": null }]), &build_after_option(&[root]))),
        json!([["succeeded", "root"]])
    );
    assert_eq!(crate::history::list_violated_rules(sql, &["parents"]), [""; 0]);
}

#[test]
fn a_failed_or_cancelled_parent_cancels_its_dependants_unless_they_run_regardless() {
    let project = Project::empty().and_capabilities("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let failing = sql.enqueue("capabilities", json!([{ "wait_ms": 200 }, { "fail": "no" }]), "");
    let cancelled = sql.enqueue("capabilities", json!([]), "delay => '1 hour'");
    let child = sql.enqueue("capabilities", json!([]), &build_after_option(&[failing, cancelled]));
    let grandchild = sql.enqueue("capabilities", json!([]), &build_after_option(&[child]));
    let cleanup = sql.enqueue(
        "capabilities",
        json!([{ "parents": null }]),
        &(build_after_option(&[failing, cancelled]) + ", regardless => true"),
    );
    sql.wait_for_state(grandchild, "cancelled");
    assert_eq!(sql.get_job(child, "error"), format!("job {failing}, which it comes after, failed"));
    assert_eq!(sql.get_job(cleanup, "state"), "waiting");
    sql.fetch_rows(&format!("select wasmill.cancel({cancelled})"));
    assert_eq!(sql.wait_for_result(cleanup), json!([["failed", null], ["cancelled", null]]));
}

#[test]
fn an_unknown_parent_or_another_tenants_is_an_error() {
    let sql = &Project::empty().sql;
    let other_tenant_job = sql.enqueue("a", json!({}), "tenant => 'them'");
    assert_contains_all(
        &sql.fetch_error("select wasmill.enqueue('a', after => '{999}')"),
        &["job 999", "does not exist"],
    );
    assert_contains_all(
        &sql.fetch_error(&format!(
            "select wasmill.enqueue('a', tenant => 'us', {})",
            build_after_option(&[other_tenant_job])
        )),
        &["another tenant"],
    );
}

#[test]
fn a_parent_that_finishes_before_its_dependant_commits_still_unblocks_it() {
    let project = Project::with_probe("");
    let (parent, open_transaction) = (project.sql.enqueue("probe", json!("count"), ""), project.open_session());
    open_transaction.fetch_rows("begin");
    let dependant = open_transaction.enqueue("probe", json!("count"), &build_after_option(&[parent]));
    let _host = project.start_host("");
    project.sql.wait_for_result(parent);
    open_transaction.fetch_rows("commit");
    project.sql.wait_for_result(dependant);
}

#[test]
fn a_wide_fan_in_sees_every_parent_and_pruning_keeps_them() {
    let project = Project::empty().and_capabilities("");
    let sql = &project.sql;
    sql.enqueue_many("capabilities", json!([{ "echo": 1 }]), 5000, "");
    let join = sql.enqueue(
        "capabilities",
        json!([{ "parents": null }]),
        "after => array(select id from wasmill.jobs), delay => '3 s', unique_key => 'k', throttle => '1 hour'",
    );
    sql.fetch_rows("select wasmill.set_retention('succeeded', '0')");
    let _host = project.start_host("");
    assert_eq!(sql.wait_for_result(join), json!(vec![json!(["succeeded", 1]); 5000]));
}

#[test]
fn steps_are_skipped_after_a_retry_a_crash_a_new_version_and_in_a_copy() {
    let project = Project::empty().and_capabilities("");
    let (sql, killed_process) = (&project.sql, project.start_host("--lease 1s"));
    let charge = json!({ "step": ["charge", [{ "log": "charging" }, { "context": null }]] });
    let id = sql.enqueue(
        "capabilities",
        json!([charge, { "fail_attempts": 1 }, { "progress": [1, 2] }, { "wait_ms": 1500 }, { "fail": "no" }]),
        "",
    );
    sql.wait_until(&format!("(select progress from wasmill.jobs where id = {id}) = '{{\"done\": 1, \"total\": 2}}'"));
    killed_process.send_signal(Signal::KILL);
    project.deploy("capabilities.toml", project.build_capabilities_settings("timeout = '1m'"));
    let _host = project.start_host("");
    sql.wait_for_failure(id);
    sql.wait_for_failure(sql.fetch_int(&format!("select wasmill.retry({id})")));
    assert_eq!(sql.fetch_int("select count(*) from wasmill.attempts where logs like '%charging%'"), 1);
    assert_eq!(sql.fetch_rows("select name, value -> 'attempt' from wasmill.steps"), ["charge|1", "charge|1"]);
}

#[test]
fn steps_of_one_name_are_distinguished_and_misuse_fails_the_job() {
    let project = Project::empty().and_capabilities("children.kinds = ['capabilities']");
    let _host = project.start_host("");
    let step = json!({ "step": ["loop", [{ "count": null }]] });
    let id = project.sql.enqueue("capabilities", json!([{ "all": [step, step, { "fail_attempts": 1 }, step] }]), "");
    assert_eq!(project.sql.wait_for_result(id), json!([1, 2, null, 1]));
    assert_contains_all(
        &project.run_failing_script(json!([{ "step": ["outer", [step]] }])),
        &["inside step \"outer\""],
    );
    assert_contains_all(
        &project.run_failing_script(json!([{ "step": ["outer", [build_spawn_action(json!([]))]] }])),
        &["Move it out of the step"],
    );
    assert_contains_all(
        &project.run_failing_script(json!([{ "step": ["big", [{ "echo": "x".repeat(1 << 20) }]] }])),
        &["1 MiB"],
    );
}

#[test]
fn a_durable_sleep_frees_the_slot_and_uses_no_attempt() {
    let project = Project::empty().and_capabilities("");
    let (sql, _host) = (&project.sql, project.start_host("--concurrency 1"));
    sql.wait_for_state(sql.enqueue("capabilities", json!([{ "sleep": ["long", 3_600_000] }]), ""), "scheduled");
    let id = sql.enqueue(
        "capabilities",
        json!([{ "sleep": ["a", 300] }, { "sleep": ["b", 300] }, { "echo": 1 }]),
        "max_attempts => 1",
    );
    assert_eq!(sql.wait_for_result(id), json!(1));
    assert_eq!(sql.get_job(id, "finished_at - created_at >= '600 ms'"), "t");
}

#[test]
fn children_commit_with_success_and_inherit_tenant_queue_and_at_most_the_priority() {
    let project = Project::empty().and_capabilities("children.kinds = ['capabilities']");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let script = json!([
        { "spawn": { "kind": "capabilities", "args": [{ "echo": "first" }], "priority": 99 } },
        { "spawn": { "kind": "capabilities", "args": [{ "parents": null }], "priority": -1, "after": [0] } },
        { "fail_attempts": 1 },
    ]);
    let parent = sql.enqueue("capabilities", script, "tenant => 't', queue => 'q', priority => 3");
    project.run_failing_script(json!([build_spawn_action(json!([])), { "fail": "no" }]));
    sql.wait_until_all_finished();
    assert_eq!(
        sql.fetch_rows("select parent_id, tenant, queue, priority, result from wasmill.jobs where parent_id is not null order by id"),
        [format!("{parent}|t|q|3|\"first\""), format!("{parent}|t|q|-1|[[\"succeeded\", \"first\"]]")]
    );
}

#[test]
fn children_need_their_kind_granted_and_are_capped_in_count_and_depth() {
    let project =
        Project::empty().and_capabilities("[children]\nkinds = ['capabilities']\nmax_count = 3\nmax_depth = 2");
    let (sql, _host) = (&project.sql, project.start_host(""));
    assert_contains_all(
        &project.run_failing_script(json!([{ "repeat": [4, [build_spawn_action(json!([]))]] }])),
        &["at most 3 children", "max_count"],
    );
    project
        .run_script(json!([build_spawn_action(json!([build_spawn_action(json!([build_spawn_action(json!([]))]))]))]));
    sql.wait_until_all_finished();
    assert_contains_all(
        &sql.fetch_text("select error from wasmill.jobs order by id desc limit 1"),
        &["at most 2 deep", "max_depth"],
    );
    let denial = project.run_until_released("capabilities", json!([{ "spawn": { "kind": "payroll", "args": {} } }]));
    assert_contains_all(&denial, &["capabilities.toml", "kinds = [\"payroll\"]"]);
}

#[test]
fn retention_keeps_what_a_retry_needs_and_no_retry_runs_on_a_part_of_its_input() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let parent = sql.enqueue("probe", json!("count"), "");
    let dependant = sql.enqueue("probe", json!({ "fail": "no" }), &format!("after => '{{{parent}}}'"));
    let original = sql.enqueue("later", json!("count"), "");
    sql.fetch_rows(&format!("select wasmill.cancel({original}), wasmill.set_retention('cancelled', null)"));
    project.deploy("later.wasm", build_guest("probe"));
    let copy = sql.fetch_int(&format!("select wasmill.retry({original})"));
    let unneeded = sql.enqueue("probe", json!("count"), "");
    sql.wait_until_all_finished();
    sql.fetch_rows("select wasmill.set_retention('succeeded', '0')");
    sql.wait_until(&format!("not exists (select from wasmill.jobs where id = {unneeded})"));
    assert_eq!([parent, copy].map(|id| sql.get_job(id, "state")), ["succeeded"; 2]);

    sql.fetch_rows(&format!("select wasmill.delete_jobs('{{{parent}}}')"));
    assert_contains_all(&sql.fetch_error(&format!("select wasmill.retry({dependant})")), &["has been removed"]);
    assert_eq!(sql.fetch_int(&format!("select wasmill.retry_jobs('{{{dependant}, {original}}}')")), 0);
}
