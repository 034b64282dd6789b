//! Fairness, limits, order keys and pausing.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn a_tenant_does_not_wait_for_anothers_backlog() {
    let project = Project::with_probe("");
    project.sql.enqueue_many("probe", json!("count"), 20_000, "tenant => 'big'");
    let small = project.sql.enqueue("probe", json!("count"), "tenant => 'small'");
    let _host = project.start_host("");
    project.sql.wait_for_result(small);
    let earlier_count_query = format!(
        "select count(*) from wasmill.jobs where started_at < {}",
        quote_literal(project.sql.get_job(small, "started_at"))
    );
    assert!(project.sql.fetch_int(&earlier_count_query) < 100);
}

#[test]
fn one_tenants_slow_jobs_leave_a_slot_for_others() {
    let project = Project::with_probe("");
    project.sql.enqueue_many("probe", json!({ "sleep_ms": 600_000 }), 50, "tenant => 'slow'");
    let _host = project.start_host("--concurrency 8");
    project.sql.wait_until("(select count(*) from wasmill.jobs where state = 'running') = 7");
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), "tenant => 'other'"));
}

#[test]
fn concurrency_limits_hold_across_hosts_for_each_scope() {
    let project = Project::with_probe("");
    project.deploy("narrow.wasm", build_guest("probe"));
    let (sql, sleep_script) = (&project.sql, json!({ "sleep_ms": 60 }));
    project.build_command("limits set kind narrow --concurrency 2").expect_success();
    sql.fetch_rows(
        "select wasmill.set_limit('tenant', 'acme', concurrency => 3), wasmill.set_limit('limit_key', 'api:*', 1)",
    );
    let _hosts = [0; 3].map(|_| project.start_host(""));
    sql.enqueue_many("narrow", sleep_script.clone(), 20, "");
    sql.enqueue_many("probe", sleep_script.clone(), 30, "tenant => 'acme'");
    sql.enqueue_many("narrow", sleep_script.clone(), 10, "tenant => 'acme', limit_key => 'api:a'");
    sql.enqueue_many("probe", sleep_script.clone(), 10, "limit_key => 'api:b'");
    sql.enqueue_many("probe", json!({ "sleep_ms": 1000 }), 10, "limit_key => 'no rule'");
    sql.wait_until_all_finished();
    let groups =
        ["kind = 'narrow'", "tenant = 'acme'", "limit_key = 'api:a'", "limit_key = 'api:b'", "limit_key = 'no rule'"];
    assert_eq!(groups.map(|jobs| sql.get_peak_concurrency(jobs)), [2, 3, 1, 1, 10]);
    assert_eq!((sql.count_jobs("succeeded"), sql.fetch_int("select count(*) from wasmill.permit")), (80, 0));
    assert_contains_all(&project.build_command("limits list").expect_success(), &["narrow", "api:*", "acme"]);
}

#[test]
fn a_crash_leaks_no_permit() {
    let project = Project::with_probe("");
    project.sql.fetch_rows("select wasmill.set_limit('kind', 'probe', 1)");
    let killed_process = project.start_host("--lease 1s");
    let first = project.sql.enqueue("probe", json!({ "sleep_ms": 1500 }), "");
    project.sql.wait_for_state(first, "running");
    let second = project.sql.enqueue("probe", json!("count"), "");
    assert_eq!(project.sql.get_job(second, "state"), "waiting");
    killed_process.send_signal(Signal::KILL);
    let _host = project.start_host("");
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.count_jobs("succeeded"), 2);
}

#[test]
fn a_new_limit_counts_running_jobs_and_removing_it_unblocks_the_rest() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.wait_for_state(sql.enqueue("probe", json!({ "sleep_ms": 600_000 }), "limit_key => 'k'"), "running");
    sql.fetch_rows("select wasmill.set_limit('limit_key', 'k', 1)");
    let blocked_id = sql.enqueue("probe", json!("count"), "limit_key => 'k'");
    // Once no admission request is pending, a host has checked the job against the limit.
    sql.wait_until(&format!(
        "state <> 'ready' and not exists (select from wasmill.admission_request where not is_timer)
         from wasmill.jobs where id = {blocked_id}"
    ));
    assert_eq!(sql.get_job(blocked_id, "state, attempt"), "waiting|0");
    project.build_command("limits remove limit_key k").expect_success();
    sql.wait_for_result(blocked_id);
}

#[test]
fn a_rate_limit_allows_its_burst_and_then_its_rate() {
    let project = Project::with_probe("");
    let (sql, _hosts) = (&project.sql, [0; 2].map(|_| project.start_host("")));
    sql.fetch_rows("select wasmill.set_limit('limit_key', 'slow', rate => 1, per => '1 hour', burst => 5)");
    sql.fetch_rows("select wasmill.set_limit('limit_key', 'fast', rate => 20, burst => 4)");
    sql.enqueue_many("probe", json!("count"), 20_000, "limit_key => 'slow'");
    sql.enqueue_many("probe", json!("count"), 44, "limit_key => 'fast'");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
    sql.wait_until("(select count(*) from wasmill.jobs where state = 'succeeded') = 50");
    let too_early = "select count(*) from (
        select started_at - created_at as waited, row_number() over (order by started_at) as n
        from wasmill.jobs where limit_key = 'fast') as job where waited < (n - 4) * interval '50 ms' - interval '5 ms'";
    assert_eq!((sql.fetch_int(too_early), sql.count_jobs("waiting")), (0, 19_995));
}

#[test]
fn tenants_are_served_round_robin_under_a_shared_limit() {
    let project = Project::with_probe("");
    project.sql.fetch_rows("select wasmill.set_limit('kind', 'probe', 1)");
    project.sql.enqueue_many("probe", json!({ "sleep_ms": 20 }), 500, "tenant => 'big'");
    let small = project.sql.enqueue("probe", json!("count"), "tenant => 'small'");
    let _host = project.start_host("");
    project.sql.wait_for_result(small);
    assert!(project.sql.count_jobs("succeeded") < 100);
}

#[test]
fn jobs_that_no_host_can_run_do_not_block_a_limit() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.fetch_rows("select wasmill.set_limit('limit_key', 'k', 1), wasmill.pause('paused')");
    sql.enqueue_many("unknown", json!({}), 50, "limit_key => 'k', priority => 1");
    sql.enqueue_many("probe", json!("count"), 50, "limit_key => 'k', priority => 1, queue => 'paused'");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "limit_key => 'k'"));
}

#[test]
fn an_invalid_limit_is_rejected() {
    let project = Project::empty();
    for (arguments, expected) in [
        ("'queue', 'a', 1", "kind, tenant, limit_key"),
        ("'kind', 'a'", "no concurrency and no rate"),
        ("'kind', 'a', 0", "must be above zero"),
        ("'kind', '', 1", "name is empty"),
        ("'kind', 'a', 1, burst => 2", "without a rate"),
    ] {
        assert_contains_all(&project.sql.fetch_error(&format!("select wasmill.set_limit({arguments})")), &[expected]);
    }
}

#[test]
fn an_order_key_runs_one_at_a_time_in_order_through_retries() {
    let project = Project::with_probe("");
    let (sql, _hosts) = (&project.sql, [0; 2].map(|_| project.start_host("")));
    for round in 0..10 {
        for key in ["a", "b"] {
            let first = if round == 6 { json!({ "fail": "no" }) } else { json!({ "fail_attempts": round % 3 }) };
            sql.enqueue(
                "probe",
                json!([first, { "sleep_ms": 5 }]),
                &format!("order_key => '{key}', priority => {round}"),
            );
        }
    }
    sql.wait_until_all_finished();
    assert_eq!((sql.count_jobs("succeeded"), sql.count_jobs("failed")), (18, 2));
    assert_eq!(crate::history::list_violated_rules(sql, &["order"]), [""; 0]);
}

#[test]
fn an_order_key_is_scoped_by_tenant_and_cancelling_its_first_job_unblocks_the_next() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let first = sql.enqueue("probe", json!("count"), "order_key => 'k', delay => '1 hour'");
    let second = sql.enqueue("probe", json!("count"), "order_key => 'k'");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "order_key => 'k', tenant => 'other'"));
    assert_eq!(sql.get_job(second, "state"), "waiting");
    sql.fetch_rows(&format!("select wasmill.cancel({first})"));
    sql.wait_for_result(second);
}

#[test]
fn an_open_transaction_blocks_no_keyed_job() {
    let project = Project::with_probe("");
    let (sql, open_transaction, _host) = (&project.sql, project.open_session(), project.start_host(""));
    sql.fetch_rows("select wasmill.set_limit('limit_key', 'k', 1)");
    open_transaction.fetch_rows("begin");
    let late = open_transaction.enqueue("probe", json!("count"), "order_key => 'k', limit_key => 'k'");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "order_key => 'k', limit_key => 'k'"));
    open_transaction.fetch_rows("commit");
    sql.wait_for_result(late);
}

#[test]
fn a_paused_queue_waits_on_every_host_until_it_resumes() {
    let project = Project::with_probe("");
    let (sql, _hosts) = (&project.sql, [0; 2].map(|_| project.start_host("")));
    project.build_command("queues pause mail").expect_success();
    let blocked_id = sql.enqueue("probe", json!("count"), "queue => 'mail'");
    // The claim that finds the first sentinel also finds the paused job, and the second sentinel needs a later claim.
    for _ in 0..2 {
        sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
    }
    assert_eq!(sql.get_job(blocked_id, "state"), "ready");
    assert_contains_all(&project.build_command("queues list").expect_success(), &["mail", "paused"]);
    project.build_command("queues resume mail").expect_success();
    sql.wait_for_result(blocked_id);
}

#[test]
fn a_bulk_enqueue_behind_a_limit_reads_pages_in_proportion_to_its_size() {
    let sql = &Project::empty().sql;
    sql.fetch_rows("select wasmill.set_limit('kind', 'k', 1)");
    assert!(
        sql.count_pages_read("select wasmill.enqueue_many('k', array_fill('0'::jsonb, array[10000]))") < 10_000 * 20
    );
}
