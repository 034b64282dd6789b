//! The lifecycle of a job, through the public SQL.

use serde_json::json;

use crate::support::*;

/// Only a notification or a timer can start a job in time.
pub const NO_POLLING: &str = "--poll-interval 1h --fallback-interval 1h";

#[test]
fn a_committed_job_runs_and_a_rolled_back_one_never_does() {
    let project = Project::empty();
    project.deploy("hello.wasm", build_guest("hello"));
    let (sql, _host) = (&project.sql, project.start_debug_host(NO_POLLING));
    sql.fetch_rows("begin; select wasmill.enqueue('hello', '{\"name\": \"nobody\"}'); rollback");
    sql.fetch_rows("begin; savepoint s; select wasmill.enqueue('hello', '{}'); rollback to s");
    let id = sql.enqueue("hello", json!({ "name": "Ada" }), "");
    sql.fetch_rows("commit");

    assert_eq!(sql.wait_for_result(id), "Hello, Ada!");
    assert_eq!(sql.fetch_int("select count(*) from wasmill.jobs"), 1);
    let columns = "kind, queue, tenant is null, attempt, created_at <= started_at and started_at <= finished_at";
    assert_eq!(sql.get_job(id, columns), "hello|default|t|1|t");
    assert_eq!(sql.list_attempts(id, "outcome, fuel > 0, memory_bytes > 1e6, length(plugin_version)"), ["ok|t|t|12"]);
}

#[test]
fn a_job_that_commits_after_later_ones_is_still_found() {
    let project = Project::with_probe("");
    let (slow, _host) = (project.open_session(), project.start_debug_host(NO_POLLING));
    slow.fetch_rows("begin");
    let early = slow.enqueue("probe", json!("count"), "");
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
    slow.fetch_rows("commit");
    assert_eq!(project.sql.wait_for_result(early), 1);
}

#[test]
fn enqueue_many_keeps_order_and_text_stays_text() {
    let project = Project::with_probe("");
    let _host = project.start_host("");
    let texts = ["'); drop schema wasmill; --", "\\", "\"{,}\"", "NULL", "é😀\n", "$$", "\\'"];
    let args: Vec<String> = texts.iter().map(|text| quote_literal(json!({ "echo": text }))).collect();
    let options = format!("queue => {0}, tenant => {0}", quote_literal("a'b\"\\,{}"));
    let ids = project
        .sql
        .fetch_rows(&format!("select wasmill.enqueue_many('probe', array[{}]::jsonb[], {options})", args.join(",")));
    assert_eq!(ids.iter().map(|id| project.sql.wait_for_result(id.parse().unwrap())).collect::<Vec<_>>(), texts);
    assert!(project.sql.fetch_rows("select wasmill.enqueue_many('probe', '{}')").is_empty());
}

#[test]
fn higher_priority_runs_first_even_when_it_arrives_later() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let blocker = sql.enqueue("probe", json!({ "sleep_ms": 3_600_000 }), "priority => 9");
    let [low, lowest] =
        [0, -1].map(|priority| sql.enqueue("probe", json!("count"), &format!("priority => {priority}")));
    let _host = project.start_debug_host("--concurrency 1");
    sql.wait_for_state(blocker, "running");
    let high = sql.enqueue("probe", json!("count"), "priority => 5");
    sql.fetch_rows(&format!("select wasmill.cancel({blocker})"));
    sql.wait_until_all_finished();
    assert_eq!(
        sql.fetch_rows("select id from wasmill.jobs order by started_at"),
        [blocker, high, low, lowest].map(|id| id.to_string())
    );
}

#[test]
fn a_host_serves_only_its_queues_and_jobs_without_a_plugin_wait() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host("--queue a --queue b"));
    let other_queue_id = sql.enqueue("probe", json!("count"), "queue => 'c'");
    let unknown = sql.enqueue("later", json!({}), "queue => 'a'");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "queue => 'b'"));
    assert_eq!([other_queue_id, unknown].map(|id| sql.get_job(id, "state, attempt")), ["ready|0", "ready|0"]);
    project.deploy("later.wasm", build_constant_guest("7"));
    assert_eq!(sql.wait_for_result(unknown), 7);
}

#[test]
fn delayed_jobs_and_retries_start_by_timer_and_never_early() {
    let project = Project::with_probe("backoff = '200ms'\nmax_attempts = 3");
    let sql = &project.sql;
    let delayed = [1500, 2500].map(|ms| sql.enqueue("probe", json!("count"), &format!("run_at => now() + '{ms} ms'")));
    assert_eq!(sql.get_job(delayed[0], "state"), "scheduled");
    let _host = project.start_debug_host(NO_POLLING);
    let failing = sql.enqueue("probe", json!({ "retry": "no luck" }), "");

    assert_eq!(sql.wait_for_failure(failing), "error|no luck");
    assert_eq!(sql.get_job(failing, "attempt, error"), "3|no luck");
    let waited =
        "coalesce(started_at - lag(finished_at) over (order by attempt) >= 2 ^ attempt * interval '25 ms', true)";
    assert_eq!(sql.list_attempts(failing, waited), ["t", "t", "t"]);
    sql.wait_until_all_finished();
    assert_eq!(delayed.map(|id| sql.get_job(id, "state, started_at >= run_at")), ["succeeded|t", "succeeded|t"]);
}

#[test]
fn failing_is_final_and_snoozing_uses_no_attempt() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let failed = sql.enqueue("probe", json!([{ "log": "why" }, { "fail": "for good" }]), "");
    assert_eq!(sql.wait_for_failure(failed), "error|for good");
    assert_eq!(sql.list_attempts(failed, "logs"), ["INFO why\n"]);
    assert_contains_all(
        &sql.wait_for_failure(sql.enqueue("probe", json!(5), "")),
        &["cannot deserialize the job's args"],
    );

    let snoozed = sql.enqueue("probe", json!({ "snooze_once_ms": 50 }), "max_attempts => 1");
    sql.wait_for_result(snoozed);
    assert_eq!(sql.list_attempts(snoozed, "attempt, outcome"), ["1|snoozed", "2|ok"]);
}

#[test]
fn retry_makes_a_linked_copy_with_the_same_idempotency_key() {
    let project = Project::with_probe("timeout = '100s'");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let first = sql.enqueue("probe", json!("context"), "tenant => 'acme', priority => 3, meta => '{\"a\": 1}'");
    let context = sql.wait_for_result(first);
    assert_eq!([&context["id"], &context["attempt"], &context["tenant"]], [&json!(first), &json!(1), &json!("acme")]);
    assert_eq!(context["meta"], json!({ "a": 1 }));
    assert!((1..=100).contains(&context["seconds_left"].as_u64().unwrap()));

    let second = sql.fetch_int(&format!("select wasmill.retry({first})"));
    sql.wait_for_result(second);
    let third = sql.fetch_int(&format!("select wasmill.retry({second})"));
    assert_eq!(sql.wait_for_result(third)["key"], context["key"]);
    assert_eq!(sql.get_job(third, "parent_id, tenant, priority"), format!("{second}|acme|3"));
    assert_ne!(sql.wait_for_result(sql.enqueue("probe", json!("context"), ""))["key"], context["key"]);

    let waiting = sql.enqueue("nobody", json!({}), "");
    assert_contains_all(
        &sql.fetch_error(&format!("select wasmill.retry({waiting})")),
        &["is still ready", "Only a finished job"],
    );
    assert_contains_all(&sql.fetch_error("select wasmill.retry(999)"), &["there is no job 999"]);
}

#[test]
fn cancel_works_in_every_unfinished_state() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let cancel = |id: i64| sql.fetch_text(&format!("select wasmill.cancel({id})"));
    let idle = ["", "delay => '1 hour'"].map(|options| sql.enqueue("probe", json!("count"), options));
    assert_eq!(idle.map(cancel), ["t", "t"]);
    assert_eq!(idle.map(|id| sql.get_job(id, "state, attempt, finished_at is not null")), ["cancelled|0|t"; 2]);

    let _host = project.start_host("");
    for endless in [json!({ "spin_ms": 3_600_000 }), json!({ "sleep_ms": 3_600_000 })] {
        let id = sql.enqueue("probe", endless, "");
        sql.wait_for_state(id, "running");
        assert_eq!(cancel(id), "t");
        sql.wait_for_state(id, "cancelled");
        assert_eq!(cancel(id), "f");
    }
    sql.wait_until("not exists (select from wasmill.cancel_request)");
    assert_eq!(idle.map(|id| sql.get_job(id, "state, attempt")), ["cancelled|0"; 2]);
    assert_eq!(sql.fetch_rows("select distinct outcome from wasmill.attempts"), ["cancelled"]);
}

#[test]
fn an_open_transaction_that_cancels_or_enqueues_delays_only_the_cancelled_job() {
    let project = Project::with_probe("");
    let (sql, open_transaction) = (&project.sql, project.open_session());
    let id = sql.enqueue("probe", json!("count"), "");
    open_transaction.fetch_rows(&format!("begin; select wasmill.cancel({id}), wasmill.enqueue('probe')"));
    let _host = project.start_host("");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
    assert_eq!(sql.get_job(id, "attempt"), "0");
    open_transaction.fetch_rows("rollback");
    sql.wait_for_result(id);
}

#[test]
fn cancelling_the_last_job_of_a_bulk_enqueue_hides_none_of_the_others() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_debug_host(NO_POLLING));
    sql.fetch_rows("set wasmill.notify = off");
    sql.enqueue_many("probe", json!("count"), 5, "");
    sql.fetch_rows("select wasmill.cancel(5); select wasmill.process_cancellations(); notify wasmill");
    sql.wait_until_all_finished();
    assert_eq!(sql.count_jobs("succeeded"), 4);
}

#[test]
fn pruning_never_waits_for_a_transaction_that_deletes_jobs() {
    let project = Project::empty();
    let (sql, deleter) = (&project.sql, project.open_session());
    sql.enqueue_many("k", json!({}), 2, "");
    sql.fetch_rows(
        "select wasmill.cancel_jobs('{1, 2}'), wasmill.process_cancellations(), wasmill.set_retention('cancelled', '0')",
    );
    deleter.fetch_rows("begin; select wasmill.delete_jobs('{1}')");
    sql.fetch_rows("set lock_timeout = '1s'; select wasmill.prune_jobs()");
    deleter.fetch_rows("rollback");
    sql.fetch_rows("select wasmill.prune_jobs()");
    assert_eq!(sql.fetch_int("select count(*) from wasmill.job"), 0);
}

#[test]
fn retention_removes_old_finished_jobs_and_keeps_failed_ones() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.wait_for_failure(sql.enqueue("probe", json!({ "fail": "kept" }), ""));
    sql.enqueue_many("probe", json!("count"), 6000, "");
    sql.wait_until_all_finished();
    sql.enqueue("nobody", json!({}), "");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
    sql.fetch_rows(
        "update wasmill.job set created_at = now() - interval '8 days';
         update wasmill.attempt set finished_at = now() - interval '8 days' where job_id <= 6001;
         select wasmill.set_retention('cancelled', '1 day')",
    );
    sql.wait_until("count(*) = 3 from wasmill.job");
    assert_eq!(sql.fetch_rows("select state from wasmill.jobs order by id"), ["failed", "ready", "succeeded"]);
    assert_eq!(sql.fetch_int("select count(*) from wasmill.attempt"), 2);
}
