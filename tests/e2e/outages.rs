//! A database that refuses connections, holds locks or fails statements.

use serde_json::json;

use crate::access::create_login_role;
use crate::support::*;

/// Returns whether it succeeded, and its stdout.
fn run_doctor(project: &Project) -> (bool, String) {
    let output = project.build_command("doctor").output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

pub fn wait_for_doctor_error(project: &Project, parts: &[&str]) {
    let is_expected = |(is_success, text): &(bool, String)| !is_success && parts.iter().all(|part| text.contains(part));
    wait_until("doctor to report the failure", || run_doctor(project), is_expected);
}

#[test]
fn jobs_keep_their_leases_and_save_steps_when_no_further_connection_is_allowed() {
    let project = Project::empty().and_capabilities("");
    let (sql, (role, url)) = (&project.sql, create_login_role(&project, "host"));
    project.build_command(&format!("grant {role} host")).expect_success();
    let _host = project.start_debug_host(&format!("--database-url {url} --lease 4s"));
    // Only the listener and one other connection stay.
    sql.fetch_rows(&format!("alter role {role} connection limit 2"));
    sql.fetch_rows(&format!(
        "select pg_terminate_backend(pid) from (
            select pid from pg_stat_activity where usename = '{role}' and query !~ 'idle_session_timeout' offset 1) as extra"
    ));
    let script = json!([{ "step": ["s", [{ "echo": "x".repeat(600_000) }]] }, { "wait_ms": 9000 }]);
    let id = sql.enqueue("capabilities", script, "");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome"), ["ok"]);
}

#[test]
fn a_host_that_cannot_renew_leases_stops_claiming_and_reports_it() {
    let project = Project::with_probe("");
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command("run --lease 2s")));
    sql.fetch_rows("alter function wasmill.renew_leases rename to broken");
    let id = sql.enqueue("probe", json!({ "sleep_ms": 4000 }), "");
    api.wait_for_readiness(503, "cannot renew leases");
    wait_for_doctor_error(&project, &["cannot renew leases", "does not exist"]);
    sql.wait_for_state(id, "ready");
    sql.fetch_rows("alter function wasmill.broken rename to renew_leases");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome"), ["lost", "ok"]);
    api.wait_for_readiness(200, "ready");
}

#[test]
fn a_failing_maintenance_task_is_reported_while_the_others_succeed() {
    let project = Project::with_probe("");
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command("run")));
    sql.fetch_rows(
        "alter function wasmill.advance_order_keys rename to broken; select wasmill.set_retention('cancelled', '0')",
    );
    let ordered = sql.enqueue("probe", json!("count"), "order_key => 'k'");
    api.wait_for_readiness(503, "cannot admit waiting jobs");
    wait_for_doctor_error(&project, &["cannot admit waiting jobs", "advance_order_keys"]);
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "delay => '10 ms'"));
    sql.fetch_rows("alter function wasmill.broken rename to advance_order_keys");
    sql.wait_for_result(ordered);
    api.wait_for_readiness(200, "ready");
    wait_until("doctor to pass", || run_doctor(&project), |(is_success, _)| *is_success);
}

#[test]
fn a_claim_that_fails_or_cannot_be_decoded_is_reported() {
    let project = Project::with_probe("");
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command("run")));
    sql.fetch_rows("alter function wasmill.get_milliseconds_until rename to broken");
    api.wait_for_readiness(503, "cannot claim jobs");
    wait_for_doctor_error(&project, &["cannot claim jobs", "get_milliseconds_until"]);
    sql.fetch_rows("create function wasmill.get_milliseconds_until(timestamptz) returns bigint return -1");
    wait_for_doctor_error(&project, &["cannot decode a response from Postgres"]);
}

#[test]
fn a_host_that_loads_no_plugin_is_not_ready() {
    let project = Project::empty();
    project.deploy("probe.wasm", "garbage");
    let api = Api::start(&mut project.build_command("run"));
    api.wait_for_readiness(503, "cannot load any plugin");
    wait_for_doctor_error(&project, &["rejected probe, and cannot run its jobs"]);
}

#[test]
fn calls_that_wait_for_a_lock_end_on_the_server_and_commit_nothing_later() {
    let project = Project::with_probe("");
    let (sql, locker) = (&project.sql, project.open_session());
    let api = Api::start(&mut project.build_command("run"));
    locker.fetch_rows("begin; lock table wasmill.queue_entry");
    let id = locker.enqueue("probe", json!("count"), "");
    api.wait_for_readiness(503, "cannot");
    let blocked = "from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    // By now two calls have timed out. Neither may still be waiting on the server.
    assert!(sql.fetch_int(&format!("select count(*) {blocked} and query ~ 'claim_jobs'")) <= 1);
    assert!(sql.fetch_int(&format!("select count(*) {blocked}")) <= 9);
    locker.fetch_rows("commit");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome"), ["ok"]);
}

#[test]
fn a_batch_of_outcomes_that_times_out_is_split() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.fetch_rows(
        "create sequence timeout_count;
         create function time_out() returns trigger language plpgsql as $$ begin
            if (select count(*) from added) > 3 and nextval('public.timeout_count') > 0 then raise query_canceled; end if;
            return null;
         end $$;
         create trigger slow after insert on wasmill.attempt referencing new table as added execute function time_out()",
    );
    sql.enqueue_many("probe", json!("count"), 1000, "");
    let _host = project.start_host("");
    sql.wait_until_all_finished();
    assert_eq!(sql.fetch_rows("select outcome, count(*) from wasmill.attempts group by 1"), ["ok|1000"]);
    assert_eq!(sql.fetch_text("select is_called from timeout_count"), "t");
}

#[test]
fn an_outcome_that_postgres_keeps_rejecting_blocks_no_other() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.fetch_rows(
        "create function raise_error() returns trigger language plpgsql as 'begin raise out_of_memory; end';
         create trigger failing before insert on wasmill.attempt for each row
            when (new.result = '\"rejected\"' or length(new.result::text) > 200000) execute function raise_error()",
    );
    let api = Api::start(&mut project.build_command("run"));
    let [small, large] =
        [json!({ "echo": "rejected" }), json!({ "result_bytes": 300_000 })].map(|args| sql.enqueue("probe", args, ""));
    assert_contains_all(&sql.wait_for_failure(large), &["Postgres cannot store the result"]);
    wait_for_doctor_error(&project, &[&format!("cannot record one job's outcome: job {small}")]);
    api.wait_for_readiness(503, "cannot record");
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
    sql.fetch_rows("drop trigger failing on wasmill.attempt");
    assert_eq!(sql.wait_for_result(small), "rejected");
}

#[test]
fn a_schedule_that_cannot_fire_stops_no_other_and_is_named() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.fetch_rows(
        "select wasmill.schedule(name, '* * * * * *', 'probe', '\"count\"') from unnest('{bad,good}'::text[]) as name;
         update wasmill.cron_schedule set zone = 'Mars/Olympus' where name = 'bad'",
    );
    let _host = project.start_host("");
    sql.wait_until("exists (select from wasmill.jobs where state = 'succeeded')");
    wait_for_doctor_error(&project, &["schedule \"bad\" cannot fire", "Mars/Olympus"]);
}
