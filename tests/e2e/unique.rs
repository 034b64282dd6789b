//! Unique keys, debouncing and throttling.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const KEY: &str = "unique_key => 'k'";

#[test]
fn a_key_is_scoped_by_tenant_and_kind() {
    let sql = &Project::empty().sql;
    let first = sql.enqueue("a", json!(1), KEY);
    assert_eq!(sql.enqueue("a", json!(2), KEY), first);
    assert_eq!(sql.get_job(first, "args"), "1");
    assert_ne!(sql.enqueue("b", json!(1), KEY), first);
    assert_ne!(sql.enqueue("a", json!(1), "unique_key => 'k', tenant => 't'"), first);
}

#[test]
fn of_two_transactions_with_one_key_exactly_one_makes_the_job() {
    for end in ["rollback", "commit"] {
        let project = Project::empty();
        let (first, second) = (project.open_session(), project.open_session());
        first.fetch_rows("begin");
        let first_id = first.enqueue("a", json!(1), KEY);
        let second_id = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| second.enqueue("a", json!(2), KEY));
            project.sql.wait_until("exists (select from pg_stat_activity where wait_event = 'transactionid' and datname = current_database())");
            first.fetch_rows(end);
            waiter.join().unwrap()
        });
        assert_eq!(project.sql.fetch_int("select id from wasmill.jobs"), second_id);
        assert_eq!(first_id == second_id, end == "commit");
    }
}

#[test]
fn a_key_is_held_while_its_job_runs_backs_off_or_is_orphaned_and_free_once_it_has_failed() {
    let project = Project::with_probe("backoff = '1h'");
    let (sql, host) = (&project.sql, project.start_host("--lease 1s"));
    let enqueue_again = |key: &str| sql.enqueue("probe", json!("count"), &format!("unique_key => '{key}'"));

    let backing_off = sql.enqueue("probe", json!({ "retry": "no" }), "unique_key => 'backs off'");
    let failed = sql.enqueue("probe", json!({ "fail": "no" }), "unique_key => 'fails'");
    let running = sql.enqueue("probe", json!({ "sleep_ms": 600_000 }), "unique_key => 'runs'");
    [(backing_off, "scheduled"), (failed, "failed"), (running, "running")]
        .into_iter()
        .for_each(|(id, state)| sql.wait_for_state(id, state));
    assert_eq!([enqueue_again("backs off"), enqueue_again("runs")], [backing_off, running]);
    assert_ne!(sql.wait_for_result(enqueue_again("fails")), json!(null));

    host.send_signal(Signal::KILL);
    sql.wait_until("not exists (select from wasmill.lease where expires_at > now())");
    assert_eq!(enqueue_again("runs"), running);
    sql.fetch_rows(&format!("select wasmill.cancel({running})"));
    assert_ne!(enqueue_again("runs"), running);
}

#[test]
fn racing_producers_make_one_job_for_each_key() {
    let project = Project::empty();
    std::thread::scope(|scope| {
        for session in [0; 8].map(|_| project.open_session()) {
            scope.spawn(move || {
                (0..100).for_each(|key| _ = session.enqueue("a", json!(0), &format!("unique_key => '{key}'")))
            });
        }
    });
    assert_eq!(project.sql.fetch_text("select count(*), count(distinct unique_key) from wasmill.jobs"), "100|100");
}

#[test]
fn debounce_keeps_the_latest_args_and_delays_the_start() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let enqueue_debounced = |value: i32, wait: &str| {
        sql.enqueue("probe", json!({ "echo": value }), &format!("{KEY}, debounce => '{wait}'"))
    };
    let id = enqueue_debounced(1, "1 hour");
    let first_start = quote_literal(sql.get_job(id, "run_at"));
    assert_eq!(enqueue_debounced(2, "1 hour"), id);
    assert_eq!(sql.get_job(id, &format!("run_at > {first_start}")), "t");
    assert_eq!(enqueue_debounced(3, "50 ms"), id);
    assert_eq!(sql.wait_for_result(id), json!(3));
    assert_eq!(sql.wait_for_result(enqueue_debounced(4, "1 ms")), json!(4));
}

#[test]
fn throttle_allows_one_job_in_each_period_even_after_it_has_finished() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.fetch_rows("select wasmill.set_retention('succeeded', '0')");
    let id = sql.enqueue("probe", json!("count"), "unique_key => 'long', throttle => '1 hour'");
    sql.wait_for_result(id);
    let short = sql.enqueue("probe", json!("count"), "unique_key => 'short', throttle => '1 ms'");
    sql.wait_until(&format!("not exists (select from wasmill.jobs where id = {short})"));
    assert_eq!(sql.enqueue("probe", json!("count"), "unique_key => 'long', throttle => '1 hour'"), id);
    assert_ne!(sql.enqueue("probe", json!("count"), "unique_key => 'short', throttle => '1 ms'"), short);
    assert_contains_all(&sql.fetch_error("select wasmill.enqueue('a', throttle => '1s')"), &["need a unique_key"]);
}

#[test]
fn a_retry_keeps_the_throttle_of_its_key() {
    let sql = &Project::empty().sql;
    let enqueue_throttled = || sql.enqueue("k", json!({}), "unique_key => 'k', throttle => '1 h'");
    let first = enqueue_throttled();
    let copy = sql.fetch_int(&format!("select wasmill.retry({first}) from wasmill.cancel({first})"));
    assert_eq!(enqueue_throttled(), copy);
}
