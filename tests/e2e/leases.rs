//! Claims, leases and recovery.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::history::check_history;
use crate::support::*;

const FOREVER_MS: u64 = 3_600_000;

/// Claims as a host would, starting at sequence number `first_seq`.
pub fn build_claim_statement(lease_id: i64, lease_ms: u32, first_seq: i64, count: u32) -> String {
    format!(
        "select * from wasmill.claim_jobs(1, {lease_id}, {lease_ms}, pg_current_snapshot(), 0, true,
            '{{default}}', '{{probe}}', '{{0}}', '{{\"\"}}', '{{{first_seq}}}', '{{{count}}}')"
    )
}

/// The state `running` means only that the job is claimed. The host starts or releases a claimed job within
/// one interval of its lease checks.
#[track_caller]
fn wait_until_started(host: &Process, sql: &Sql, id: i64) {
    sql.wait_for_state(id, "running");
    host.wait_for_more_events(LogEvent::LeasesChecked, 3);
}

#[test]
fn eight_hosts_start_each_of_five_thousand_jobs_once() {
    let project = Project::with_probe("");
    let hosts: Vec<Process> = (0..8).map(|_| project.start_debug_host("--concurrency 20")).collect();
    project.sql.enqueue_many("probe", json!({ "sleep_ms": 5 }), 5000, "");
    project.sql.wait_until_all_finished();
    let count_attempts = || Vec::from_iter(hosts.iter().map(|host| host.count_events(LogEvent::AttemptEnded)));
    let attempt_counts =
        wait_until("every attempt to be logged", count_attempts, |counts| counts.iter().sum::<usize>() >= 5000);
    assert_eq!(attempt_counts.iter().sum::<usize>(), 5000);
    assert!(
        attempt_counts.iter().filter(|count| **count > 0).count() > 1,
        "the work was not shared: {attempt_counts:?}"
    );
    assert_eq!(project.sql.fetch_rows("select outcome, count(*) from wasmill.attempts group by 1"), ["ok|5000"]);
}

#[test]
fn jobs_that_finish_as_their_leases_end_get_one_outcome_per_attempt() {
    let project = Project::with_probe("");
    let (sql, _hosts) = (&project.sql, [project.start_host("--concurrency 8"), project.start_host("--concurrency 8")]);
    sql.enqueue_many("probe", json!([{ "sleep_ms": 10 }, "context"]), 400, "");
    let expire_lease_and_count_finished = || {
        sql.fetch_rows("update wasmill.lease set expires_at = now() where id = (select id from wasmill.lease limit 1 for update skip locked)");
        sql.fetch_rows("select wasmill.rescue_jobs()");
        sql.count_jobs("succeeded") + sql.count_jobs("failed")
    };
    wait_until("400 jobs to finish", expire_lease_and_count_finished, |count| *count == 400);
    assert!(sql.fetch_int("select count(*) from wasmill.attempts where outcome = 'lost'") > 0);
    // The leases were expired without the hosts' knowledge, so attempts may overlap in time.
    assert_eq!(check_history(sql).into_iter().filter(|rule| !rule.contains("overlap")).collect::<Vec<_>>(), [""; 0]);
}

/// The first host is frozen with the job until a second has finished it.
pub fn suspend_host_past_lease(project: &Project) -> (i64, Process) {
    let (sql, suspended_host) = (&project.sql, project.start_debug_host("--lease 2s"));
    let id = sql.enqueue("probe", json!([{ "sleep_ms": 2500 }, "context"]), "max_attempts => 1");
    wait_until_started(&suspended_host, sql, id);
    suspended_host.send_signal(Signal::STOP);
    let _other = project.start_host("");
    assert_eq!(sql.wait_for_result(id)["attempt"], 2);
    suspended_host.send_signal(Signal::CONT);
    suspended_host.wait_for_attempt_end(id);
    (id, suspended_host)
}

#[test]
fn a_resumed_host_cannot_write_for_a_job_that_another_host_claimed() {
    let project = Project::with_probe("");
    let (id, resumed_host) = suspend_host_past_lease(&project);
    resumed_host.wait_for_events(LogEvent::CompletionsFenced, 1);
    assert_eq!(project.sql.list_attempts(id, "outcome"), ["lost", "ok"]);
    assert_eq!(check_history(&project.sql), [""; 0]);
}

#[test]
fn a_killed_hosts_job_runs_again_on_default_settings_without_using_an_attempt() {
    let project = Project::with_probe("");
    let (sql, host) = (&project.sql, project.start_debug_host(""));
    let id = sql.enqueue("probe", json!({ "sleep_ms": 3000 }), "max_attempts => 1");
    wait_until_started(&host, sql, id);
    drop(host);
    assert_eq!(sql.fetch_text("select expires_at < clock_timestamp() + interval '20 s' from wasmill.lease"), "t");
    let _restarted = project.start_host("");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome"), ["lost", "ok"]);
}

#[test]
fn a_job_that_crashes_every_host_ends_as_failed() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let id = sql.enqueue("probe", json!({ "sleep_ms": FOREVER_MS }), "");
    for attempt in 1..=5 {
        let _killed_host = project.start_host("--lease 2s");
        sql.wait_until(&format!("(attempt = {attempt} and state = 'running') from wasmill.jobs"));
        sql.wait_until(&format!("cardinality(started_job_ids) = {} from wasmill.lease", i32::from(attempt > 1)));
    }
    let _last_host = project.start_host("");
    assert_contains_all(&sql.wait_for_failure(id), &["lost|", "5 hosts have now been lost"]);
}

#[test]
fn a_job_that_is_claimed_and_lost_but_never_started_uses_no_attempt() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let id = sql.enqueue("probe", json!("count"), "max_attempts => 1");
    for lease_id in 1..10 {
        sql.fetch_rows(&build_claim_statement(lease_id, 0, 0, 1));
        sql.fetch_rows("select wasmill.rescue_jobs()");
    }
    let _host = project.start_host("");
    assert_eq!(sql.wait_for_result(id), 1);
}

#[test]
fn a_job_that_lasts_five_leases_runs_once() {
    let project = Project::with_probe("");
    let _hosts = [project.start_host("--lease 3s"), project.start_host("--lease 3s")];
    let id = project.sql.enqueue("probe", json!({ "sleep_ms": 15_000 }), "");
    project.sql.wait_for_result(id);
    assert_eq!(project.sql.list_attempts(id, "outcome"), ["ok"]);
}

#[test]
fn an_outcome_waits_for_a_database_that_comes_back_within_the_lease() {
    let postgres = Postgres::start(&[]);
    let project = Project::on(&postgres).and_probe("");
    let host = project.start_debug_host("--lease 60s");
    let id = project.sql.enqueue("probe", json!({ "sleep_ms": 2000 }), "");
    wait_until_started(&host, &project.sql, id);
    postgres.crash();
    host.wait_for_event(LogEvent::OperationFailing, |failure| failure["operation"] == "record outcomes");
    postgres.start_server();
    let sql = project.open_session();
    sql.wait_for_result(id);
    assert_eq!(
        (sql.list_attempts(id, "outcome"), host.count_events(LogEvent::AttemptEnded)),
        (vec!["ok".to_owned()], 1)
    );
}

#[test]
fn a_host_that_is_disconnected_stops_its_guests_reports_unready_and_rejoins() {
    let project = Project::with_probe("");
    let (sql, (proxy, url)) = (&project.sql, project.start_proxy());
    let host = project.start_debug_host(&format!("--lease 3s --database-url {url}"));
    let id = sql.enqueue("probe", json!({ "sleep_ms": FOREVER_MS }), "max_attempts => 1");
    wait_until_started(&host, sql, id);
    proxy.drop_all_traffic();
    assert_eq!(host.wait_for_attempt_end(id)["outcome"], "lost");
    host.wait_for_events(LogEvent::OperationFailing, 1);
    proxy.restore_traffic();
    host.wait_for_events(LogEvent::OperationRecovered, 1);
    sql.wait_until("(attempt = 2 and state = 'running') from wasmill.jobs");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
}

#[test]
fn a_job_cancelled_while_its_dead_hosts_lease_expires_never_starts_again() {
    let project = Project::with_probe("");
    let (sql, host) = (&project.sql, project.start_debug_host("--lease 2s"));
    let id = sql.enqueue("probe", json!({ "sleep_ms": FOREVER_MS }), "");
    wait_until_started(&host, sql, id);
    drop(host);
    sql.fetch_rows(&format!("select wasmill.cancel({id})"));
    let host = project.start_debug_host("");
    sql.wait_for_state(id, "cancelled");
    let sentinel = sql.enqueue("probe", json!("count"), "");
    host.wait_for_attempt_end(sentinel);
    assert_eq!(host.count_events(LogEvent::AttemptEnded), 1);
    assert_eq!(sql.list_attempts(id, "outcome"), ["lost"]);
}

#[test]
fn sigterm_lets_a_short_job_finish_and_releases_an_endless_one_without_using_an_attempt() {
    let project = Project::with_probe("max_attempts = 1");
    let (sql, host) = (&project.sql, project.start_debug_host("--shutdown-grace 4s"));
    let [endless, short] = [FOREVER_MS, 1500].map(|ms| sql.enqueue("probe", json!({ "sleep_ms": ms }), ""));
    wait_until_started(&host, sql, short);
    host.stop();
    assert_eq!([short, endless].map(|id| sql.get_job(id, "state")), ["succeeded", "ready"]);
    assert_eq!(sql.list_attempts(endless, "outcome"), ["released"]);
    assert_eq!(sql.fetch_int("select count(*) from wasmill.hosts"), 0);

    let mut host = project.start_debug_host("--shutdown-grace 1h");
    wait_until_started(&host, sql, endless);
    host.send_signal(Signal::INT);
    host.wait_for_events(LogEvent::HostStopping, 1);
    host.send_signal(Signal::INT);
    assert!(host.wait_for_exit().success());
    assert_eq!(sql.list_attempts(endless, "outcome"), ["released", "released"]);
}

#[test]
fn heartbeats_completions_rescues_prunes_and_cancels_never_deadlock() {
    let postgres = Postgres::start(&["deadlock_timeout=20ms"]);
    let project = Project::on(&postgres).and_probe("");
    let _hosts = [0, 1].map(|_| project.start_host("--lease 1s --poll-interval 10ms --concurrency 100"));
    project.sql.fetch_rows("select wasmill.set_retention('succeeded', '0'), wasmill.set_retention('cancelled', '0')");
    let statements = [
        "select wasmill.enqueue('probe', jsonb_build_object('sleep_ms', (random() * 400)::int)) from generate_series(1, 5)",
        "select wasmill.cancel(id) from (select id from wasmill.jobs where state in ('running', 'ready') order by random() limit 3) as some_jobs",
        "update wasmill.lease set expires_at = now() where id = (select id from wasmill.lease order by random() limit 1)",
        "select wasmill.rescue_jobs()",
        "select wasmill.renew_leases(array_agg(id order by random()), array_agg(id), 1000) from wasmill.lease",
    ];
    std::thread::scope(|scope| {
        for statement in statements {
            let session = project.open_session();
            scope.spawn(move || {
                for _ in 0..300 {
                    // A job may be pruned between being picked and being cancelled.
                    let _ = session
                        .try_fetch_rows(statement)
                        .map_err(|error| assert_contains_all(&error, &["there is no job"]));
                    sleep_ms(15);
                }
            });
        }
    });
    project.sql.wait_until("not exists (select from wasmill.jobs where state <> 'failed')");
    assert!(!postgres.read_log().contains("deadlock"), "{}", postgres.read_log());
}

#[test]
fn host_clocks_that_are_ten_minutes_off_steal_no_lease_and_start_nothing_early() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let library =
        remove_inherited_settings(Command::new("faketime")).args(["now", "printenv", "LD_PRELOAD"]).expect_success();
    let _hosts = ["+10m", "-10m"].map(|offset| {
        let environment = [("LD_PRELOAD", &*library), ("FAKETIME", offset), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")];
        spawn_ready_host(project.build_command("run --lease 3s --concurrency 1").envs(environment))
    });
    let long = [0, 1].map(|_| sql.enqueue("probe", json!({ "sleep_ms": 4000 }), ""));
    sql.fetch_rows("begin; select pg_sleep(1.5)");
    let delayed = sql.enqueue("probe", json!("count"), "delay => '5 s'");
    let enqueued_at = sql.fetch_text("select now() + interval '1.5 s'");
    sql.fetch_rows("commit");
    sql.wait_until_all_finished();
    assert_eq!(long.map(|id| sql.list_attempts(id, "outcome")), [["ok"], ["ok"]]);
    assert_eq!(
        sql.get_job(delayed, &format!("started_at between '{enqueued_at}'::timestamptz + '5 s' and now()")),
        "t"
    );
    assert_contains_all(
        &project.build_command("doctor").expect_success(),
        &["is +600 s from the database", "is -600 s from the database"],
    );
}
