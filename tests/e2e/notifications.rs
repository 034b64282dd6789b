//! The notifications that producers send, and the hosts that they wake.

use rustix::process::Signal;
use serde_json::json;
use sqlx::postgres::PgListener;

use crate::queue::NO_POLLING;
use crate::support::*;

/// Runs `action`, and passes `read` the payloads that have been sent since before it.
fn read_notifications<T>(
    project: &Project,
    action: impl FnOnce(),
    read: impl FnOnce(&mut dyn Iterator<Item = String>) -> T,
) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut listener = runtime.block_on(PgListener::connect(&project.url)).unwrap();
    runtime.block_on(listener.listen("wasmill")).unwrap();
    action();
    let deadline = tokio::time::Instant::now() + get_test_timeout();
    let result = read(&mut std::iter::repeat_with(|| {
        let notification = runtime.block_on(async { tokio::time::timeout_at(deadline, listener.recv()).await });
        notification.expect("timed out waiting for a notification").unwrap().payload().to_owned()
    }));
    runtime.block_on(async { drop(listener) });
    result
}

/// The payloads that `action` causes.
fn collect_payloads(project: &Project, action: impl FnOnce()) -> Vec<String> {
    let run_and_mark_end = || {
        action();
        project.open_session().fetch_rows("notify wasmill, 'end'");
    };
    read_notifications(project, run_and_mark_end, |payloads| payloads.take_while(|payload| payload != "end").collect())
}

#[test]
fn a_transaction_notifies_once_per_queue_with_no_job_data_and_not_for_future_jobs() {
    let project = Project::empty();
    let sql = &project.sql;
    let sent = collect_payloads(&project, || {
        sql.fetch_rows("begin");
        sql.enqueue_many("kind", json!("secret"), 100, "queue => 'a'");
        ["a", "b", "a"].iter().for_each(|queue| _ = sql.enqueue("other", json!({}), &format!("queue => '{queue}'")));
        sql.enqueue("kind", json!({}), "queue => 'c', delay => '1 hour'");
        sql.fetch_rows("commit");
        sql.enqueue("kind", json!({}), "queue => 'a'");
    });
    assert_eq!(sent, ["queue a", "queue b", "queue a"]);
}

#[test]
fn at_most_two_commits_notify_at_a_time_and_none_waits() {
    let project = Project::empty();
    let sessions = [0; 5].map(|_| project.open_session());
    // The advisory locks are keyed by a time bucket of 100 ms, so the clock is frozen.
    let definition = project.sql.fetch_text("select pg_get_functiondef('wasmill.notify_hosts'::regproc)");
    assert_contains_all(&definition, &["clock_timestamp()"]);
    project.sql.fetch_rows(&definition.replace("clock_timestamp()", "timestamptz 'epoch'"));
    let sent = collect_payloads(&project, || {
        for (session, queue) in sessions.iter().zip(["a", "a", "b", "c", "b"]) {
            session.fetch_rows(&format!(
                "begin; select wasmill.enqueue('k', queue => '{queue}'); set constraints all immediate"
            ));
        }
        sessions.iter().for_each(|session| _ = session.fetch_rows("commit"));
    });
    assert_eq!(sent, ["queue a", "any"]);
}

#[test]
fn no_job_of_many_overlapping_producers_waits_for_a_poll() {
    let postgres = Postgres::start(&["commit_delay=1000", "commit_siblings=0"]);
    let project = Project::on(&postgres).and_probe("");
    let _hosts = ["--queue q0 --queue q1", "--queue q2"]
        .map(|queues| project.start_debug_host(&format!("{queues} {NO_POLLING}")));
    let producers = [0; 16].map(|_| project.open_session());
    for round in 1..=20 {
        std::thread::scope(|scope| {
            for (index, sql) in producers.iter().enumerate() {
                // No host serves q3, and its producers must suppress no other queue's notification.
                scope.spawn(move || {
                    sql.enqueue("probe", json!("count"), &format!("queue => 'q{}'", (index + round) % 4))
                });
            }
        });
        project.sql.wait_until(&format!("count(*) = {} from wasmill.jobs where state = 'succeeded'", round * 12));
    }
}

#[test]
fn with_notifications_off_polling_runs_everything_and_two_phase_commit_works() {
    let postgres = Postgres::start(&["max_prepared_transactions=1"]);
    let project = Project::on(&postgres).and_probe("");
    let sent = collect_payloads(&project, || {
        project.sql.fetch_rows("begin; set local wasmill.notify = off; select wasmill.enqueue('probe', '\"count\"')");
        project.sql.fetch_rows("prepare transaction 'one'");
        project.sql.fetch_rows("commit prepared 'one'");
        project.sql.fetch_rows(&format!("alter database {} set wasmill.notify = off", project.database));
        project.open_session().enqueue("probe", json!("count"), "");
    });
    assert_eq!(sent, [""; 0]);
    let _host = project.start_host("");
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.wait_for_result(project.open_session().enqueue("probe", json!("count"), "")), 1);
    assert_contains_all(&project.build_command("doctor").expect_success(), &["wasmill.notify is off"]);
}

const LISTENERS: &str =
    "from pg_stat_activity where datname = current_database() and query like 'set idle_session_timeout%'";

#[test]
fn a_killed_listener_is_replaced_and_catches_up() {
    let project = Project::with_probe("");
    let (sql, host) = (&project.sql, project.start_debug_host(NO_POLLING));
    for round in 2..5 {
        assert_eq!(sql.fetch_text(&format!("select pg_terminate_backend(pid) {LISTENERS}")), "t");
        sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
        host.wait_for_events(LogEvent::ListenerConnected, round);
    }
}

#[test]
fn the_listener_and_the_pool_survive_idle_session_timeout() {
    let project = Project::with_probe("");
    project.sql.fetch_rows(&format!("alter database {} set idle_session_timeout = '1s'", project.database));
    let host = project.start_debug_host(NO_POLLING);
    let listener = project.sql.fetch_text(&format!("select pid {LISTENERS}"));
    // The timeout ends this session, which has been idle for less time than the host's listener.
    let control = project.open_session();
    let control_pid = control.fetch_int("select pg_backend_pid()");
    project.sql.wait_until(&format!("not exists (select from pg_stat_activity where pid = {control_pid})"));
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
    assert_eq!(project.sql.fetch_text(&format!("select pid {LISTENERS}")), listener);
    assert_eq!((host.count_events(LogEvent::ListenerLost), host.list_warnings()), (0, vec![]));

    project.sql.fetch_rows(&format!("select pg_terminate_backend({listener})"));
    host.wait_for_events(LogEvent::ListenerLost, 1);
}

#[test]
fn a_half_open_listener_is_replaced_while_polling_runs_the_jobs() {
    let project = Project::with_probe("");
    let (proxy, url) = project.start_proxy();
    let host = project.start_debug_host(&format!("--database-url {url}"));
    proxy.drop_listener_traffic();
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
    assert_eq!(proxy.get_listen_count(), 1);
    host.wait_for_events(LogEvent::ListenerConnected, 2);
}

#[test]
fn a_host_does_not_wake_for_other_queues() {
    let project = Project::with_probe("");
    let host = project.start_debug_host(&format!("--queue mine {NO_POLLING}"));
    let initial_count = host.count_events(LogEvent::ClaimFinished);
    for _ in 0..80 {
        project.sql.enqueue("probe", json!("count"), "queue => 'other'");
        // Paced, so that a host that did wake could not serve many notifications with one claim.
        sleep_ms(10);
    }
    host.wait_for_attempt_end(project.sql.enqueue("probe", json!("count"), "queue => 'mine'"));
    // The claims at startup have follow-ups at doubling intervals while other tests have open transactions.
    let claims = host.list_events(LogEvent::ClaimFinished);
    let empty_claim_count = claims[initial_count..].iter().position(|claim| claim["job_count"] == 1).unwrap();
    assert!(empty_claim_count < 30, "{empty_claim_count} claims found no job");
}

#[test]
fn one_job_wakes_few_of_a_fleet_and_other_hosts_replace_dead_or_full_ones() {
    let postgres = Postgres::start(&[]);
    let project = Project::on(&postgres);
    project.deploy("noop.wasm", build_guest("probe"));
    let fleet = Fleet::start(&project, 12, NO_POLLING);
    // Each job outlasts the longest delay after which a follower would poll for it.
    let enqueue_slow_job = || project.sql.enqueue("noop", json!({ "sleep_ms": 600 }), "");
    let mut woken_counts =
        [(); 5].map(|()| fleet.list_hosts_woken_by(|| drop(project.sql.wait_for_result(enqueue_slow_job()))).len());
    // Followers do poll if the leader is descheduled, so the median is checked.
    woken_counts.sort_unstable();
    assert!((1..=3).contains(&woken_counts[2]), "hosts woken by each job: {woken_counts:?}");

    let job_id = project.sql.enqueue("noop", json!("count"), "");
    let has_run_job =
        |host: &&Process| host.list_events(LogEvent::AttemptEnded).iter().any(|record| record["job"] == job_id);
    project.sql.wait_for_result(job_id);
    wait_until_some("the leader to log the job", || fleet.hosts.iter().find(has_run_job)).send_signal(Signal::KILL);
    project.sql.wait_for_result(project.sql.enqueue("noop", json!("count"), ""));

    // Each host has 4 slots, so these need 5 hosts.
    for running in 1..=20 {
        project.sql.enqueue("noop", json!({ "sleep_ms": 3_600_000 }), "");
        project.sql.wait_until(&format!("count(*) = {running} from wasmill.jobs where state = 'running'"));
    }
}

#[test]
fn scheduled_jobs_still_start_after_the_leader_dies() {
    let project = Project::with_probe("");
    let hosts = [(); 2].map(|()| {
        let host = project.start_debug_host("");
        (host, project.sql.fetch_text("select id from wasmill.hosts order by started_at desc limit 1"))
    });
    let is_leading = |payload: &String| payload.starts_with("leading ");
    let announcement =
        read_notifications(&project, || {}, |mut payloads| Iterator::find(&mut payloads, is_leading).unwrap());
    let (leader, _) = hosts.iter().find(|(_, id)| announcement.split(' ').any(|field| field == id)).unwrap();
    leader.send_signal(Signal::KILL);
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), "delay => '100 ms'"));
}
