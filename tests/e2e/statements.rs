//! Handlers' SQL.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

pub const STATEMENTS: &str = "[sql.statements]
add = 'insert into notes (n, body) values ($n, $body)'
add_mine = 'insert into notes (tenant, n, body) values ($tenant, $n, $body)'
add_returning = 'insert into notes (n) values ($n) returning n'
mine = 'select n, body from notes where tenant = $tenant and n >= $least order by n'
many = 'select generate_series(1, 300000) as n'
nap = 'select pg_sleep(60)::text'
";

pub fn create_notes_project(settings: &str) -> Project<'static> {
    let project = Project::empty().and_capabilities(&format!("{settings}\n{STATEMENTS}"));
    project.sql.fetch_rows("create table notes (tenant text, n integer check (n >= 0), body text)");
    project
}

pub fn build_insert_action(n: i32) -> Value {
    json!({ "execute": ["add", [{ "n": n, "body": "text" }]] })
}

#[test]
fn parameters_stay_values_and_the_host_binds_the_tenant() {
    let project = create_notes_project("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let body = "'); drop table notes; -- $n \\ \" é";
    let script = |n| json!([{ "execute": ["add_mine", [{ "n": n, "body": body, "tenant": "b" }]] }, { "query": ["mine", { "least": 0 }] }]);
    assert_eq!(
        sql.wait_for_result(sql.enqueue("capabilities", script(1), "tenant => 'a'")),
        json!([{ "n": 1, "body": body }])
    );
    assert_eq!(
        sql.wait_for_result(sql.enqueue("capabilities", script(2), "tenant => 'b'")),
        json!([{ "n": 2, "body": body }])
    );
    assert_eq!(sql.fetch_rows("select tenant from notes order by n"), ["a", "b"]);
    assert_eq!(project.run_script(json!([{ "query": ["add_returning", { "n": 5 }] }])), json!([{ "n": 5 }]));
    assert_contains_all(&project.run_failing_script(json!([{ "execute": ["add", [{ "n": 1 }]] }])), &["body"]);
    assert_contains_all(
        &project.run_until_released("capabilities", json!([{ "execute": ["other", [{}]] }])),
        &["[sql.statements]\n\"other\" ="],
    );
}

#[test]
fn writes_commit_only_with_success() {
    let project = create_notes_project("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.wait_for_result(sql.enqueue("capabilities", json!([build_insert_action(1), { "fail_attempts": 2 }]), ""));
    project.run_failing_script(json!([build_insert_action(2), { "crash": "no" }]));
    let cancelled =
        sql.enqueue("capabilities", json!([build_insert_action(3), { "progress": [1, 1] }, { "wait_ms": 1000 }]), "");
    sql.wait_until(&format!("(select progress is not null from wasmill.jobs where id = {cancelled})"));
    let was_in_time = sql.fetch_text(&format!("select wasmill.cancel({cancelled})")) == "t";
    sql.wait_until_all_finished();
    assert_eq!(sql.get_job(cancelled, "state") == "cancelled", was_in_time);
    assert_eq!(sql.fetch_text("select array_agg(n order by n) from notes"), if was_in_time { "{1}" } else { "{1,3}" });
}

#[test]
fn a_host_that_lost_its_lease_applies_nothing() {
    let project = create_notes_project("");
    let (sql, suspended_host) = (&project.sql, project.start_host("--lease 1s"));
    let id =
        sql.enqueue("capabilities", json!([build_insert_action(1), { "progress": [1, 1] }, { "wait_ms": 1500 }]), "");
    sql.wait_until(&format!("(select progress is not null from wasmill.jobs where id = {id})"));
    suspended_host.send_signal(Signal::STOP);
    let _host = project.start_host("");
    sql.wait_for_result(id);
    suspended_host.send_signal(Signal::CONT);
    suspended_host.stop();
    assert_eq!(sql.fetch_int("select count(*) from notes"), 1);
}

#[test]
fn an_error_can_be_caught_and_undoes_only_its_own_call() {
    let project = create_notes_project("");
    let _host = project.start_host("");
    let failing_call =
        json!({ "catch": { "execute": ["add", [{ "n": 2, "body": null }, { "n": -1, "body": null }]] } });
    assert_eq!(
        project.run_script(json!([{ "all": [build_insert_action(1), failing_call, build_insert_action(3)] }])),
        json!([1, "23514", 1])
    );
    assert_eq!(project.sql.fetch_rows("select n from notes order by n"), ["1", "3"]);
}

#[test]
fn rows_stream_in_and_bulk_writes_are_batched() {
    let project = create_notes_project("memory = '8MiB'");
    let (proxy, url) = project.start_proxy();
    let _host = project.start_host(&format!("--database-url {url}"));
    assert_eq!(project.run_script(json!([{ "count_rows": "many" }])), json!(300_000));
    let (before, rows) = (proxy.get_statement_count(), vec![json!({ "n": 1, "body": null }); 3000]);
    assert_eq!(project.run_script(json!([{ "execute": ["add", rows] }])), json!(3000));
    assert!(proxy.get_statement_count() - before < 100);
}

#[test]
fn statements_have_a_timeout_and_a_full_pool_uses_no_attempt() {
    let project = create_notes_project("[sql]\ntimeout = '300ms'\nconnections = 1");
    let (sql, _host) = (&project.sql, project.start_host(""));
    assert_contains_all(&project.run_failing_script(json!([{ "query": ["nap", {}] }])), &["57014"]);
    sql.enqueue_many(
        "capabilities",
        json!([build_insert_action(1), { "wait_ms": 200 }]),
        12,
        "max_attempts => 1, timeout => '2 s'",
    );
    sql.wait_until_all_finished();
    assert_eq!((sql.count_jobs("succeeded"), sql.fetch_int("select count(*) from notes")), (12, 12));
}

#[test]
fn a_statement_runs_under_its_own_login_and_an_invalid_one_is_rejected_at_load() {
    let project = Project::empty().and_capabilities("sql.statements.peek = 'select args from wasmill.jobs'");
    let host = project.start_host("");
    assert_contains_all(&project.run_failing_script(json!([{ "query": ["peek", {}] }])), &["permission denied"]);
    for (statement, expected) in
        [("select * from nowhere", "\"nowhere\" does not exist"), ("select 1; commit", "one statement")]
    {
        project.deploy(
            "capabilities.toml",
            project.build_capabilities_settings(&format!("sql.statements.bad = '{statement}'")),
        );
        host.wait_for_rejection(expected);
    }
}

#[test]
fn try_rolls_back_unless_it_is_told_to_commit() {
    let project = create_notes_project("");
    let script = json!([build_insert_action(1), { "step": ["s", [{ "echo": 2 }]] }]).to_string();
    assert_eq!(project.build_command("try plugins/capabilities.wasm").arg(&script).expect_success(), "2");
    assert_eq!(project.sql.fetch_int("select count(*) from notes"), 0);
    project.build_command("try plugins/capabilities.wasm --commit").arg(&script).expect_success();
    assert_eq!(project.sql.fetch_int("select count(*) from notes"), 1);
}

#[test]
fn a_query_that_writes_is_rejected_inside_a_step() {
    let project = Project::empty().and_capabilities(
        r#"[sql.statements]
        add = "insert into notes (n, body) values ($n, $body)"
        credit = "select add_note($n)"
        late_credit = "select case when n = 100 then add_note(n) end from generate_series(1, 200) as n"
        notify = "select pg_notify('channel', 'payload')"
        read = "select count(*) as row_count, nextval('numbers') as number from notes""#,
    );
    project.sql.fetch_rows(
        "create table notes (n integer, body text); create sequence numbers; grant usage on numbers to public;
         create function add_note(n integer) returns integer language plpgsql as
         'begin insert into notes values (n); return n; exception when others then return null; end'",
    );
    let _host = project.start_host("");
    let build_step = |name: &str| json!({ "step": ["pay", [{ "catch": { "query": [name, { "n": 5 }] } }]] });
    let sleep = json!({ "sleep": ["pause", 100] });
    for name in ["credit", "late_credit", "notify"] {
        for script in [json!([build_step(name), sleep]), json!([build_insert_action(1), build_step(name), sleep])] {
            assert_contains_all(&project.run_failing_script(script), &["an SQL write inside step \"pay\""]);
        }
    }
    assert_eq!(
        project.run_script(json!([build_insert_action(1), build_step("read")])),
        json!([{ "row_count": 1, "number": 1 }])
    );
    project.run_script(json!([build_step("read"), { "query": ["credit", { "n": 5 }] }, sleep]));
    assert_eq!(project.sql.fetch_rows("select n from notes order by n"), ["1", "5"]);
}

#[test]
fn parameters_are_bound_and_stay_out_of_the_server_log() {
    let project = Project::empty().and_capabilities(
        r#"[sql.statements]
        add = "insert into notes values (1 / $n, $body)"
        divide = "select 1 / $n, length($body)"
        add_returning = "insert into notes values (1 / $n, $body) returning n"
        typed = "insert into typed values ($id, $day, $amount, $mood, $tags, $document, $flag, $amount) returning *""#,
    );
    project.sql.fetch_rows(
        "create table notes (n integer unique deferrable initially deferred, body text);
         create type mood as enum ('calm');
         create table typed (id bigint, day date, amount numeric, mood mood, tags text[], document jsonb, flag boolean, label text)",
    );
    let _host = project.start_host("");
    let parameters = json!({ "n": 0, "body": "private-value" });
    for action in [
        json!({ "execute": ["add", [parameters]] }),
        json!({ "query": ["divide", parameters] }),
        json!({ "query": ["add_returning", parameters] }),
    ] {
        assert_eq!(project.run_script(json!([{ "catch": action }])), json!("22012"));
    }
    let deferred_failure = json!([build_insert_action(1), build_insert_action(1), { "echo": "private-value" }]);
    assert_contains_all(&project.run_failing_script(deferred_failure), &["could not be committed", "duplicate key"]);
    let log = project.postgres.read_log();
    assert!(log.contains("insert into notes values (1 / ($1), ($2))") && !log.contains("private-value"));

    let values = json!({
        "id": "7", "day": "2027-04-03", "amount": 1.5, "mood": "calm", "tags": "{a,b}", "document": { "a": [1] }, "flag": "yes",
    });
    let expected = json!([{
        "id": 7, "day": "2027-04-03", "amount": 1.5, "mood": "calm", "tags": ["a", "b"], "document": { "a": [1] },
        "flag": true, "label": "1.5",
    }]);
    assert_eq!(project.run_script(json!([{ "query": ["typed", values] }])), expected);
    assert_contains_all(
        &project.run_failing_script(json!([{ "query": ["add", parameters] }])),
        &["Run it with `execute`"],
    );
}

#[test]
fn a_failure_late_in_a_large_call_rolls_back_all_of_it() {
    let project = create_notes_project("");
    let _host = project.start_host("");
    // Several pipelines, and still one call for the SDK.
    let mut rows = vec![json!({ "n": 1, "body": "x".repeat(100) }); 400];
    rows.extend([json!({ "n": 1, "body": "x".repeat(100_000) }), json!({ "n": -1, "body": null })]);
    let script = json!([{ "all": [{ "catch": { "execute": ["add", rows] } }, build_insert_action(2)] }]);
    assert_eq!(project.run_script(script), json!(["23514", 1]));
    assert_eq!(project.sql.fetch_rows("select n from notes"), ["2"]);
}

#[test]
fn a_statement_error_of_any_class_uses_up_attempts_and_an_outage_does_not() {
    let project = Project::empty().and_capabilities(
        r#"[sql.statements]
        raise = "select raise_error($code)"
        defer = "insert into deferred_errors values ($code)"
        disconnect = "select case when nextval('calls') <= 2 then pg_terminate_backend(pg_backend_pid()) end""#,
    );
    let sql = &project.sql;
    sql.fetch_rows(
        "create function raise_error(code text) returns void language plpgsql as
         $$ begin raise exception 'raised %', code using errcode = code; end $$;
         create function raise_deferred() returns trigger language plpgsql as
         'begin perform raise_error(new.code); return null; end';
         create table deferred_errors (code text); create sequence calls; grant usage on calls to public;
         create constraint trigger raise_deferred after insert on deferred_errors initially deferred
         for each row execute function raise_deferred()",
    );
    let _host = project.start_host("");
    for code in ["53100", "53400", "XX000", "XX001", "58P01", "08006", "25001", "57P01"] {
        for name in ["raise", "defer"] {
            let script = json!([{ "execute": [name, [{ "code": code }]] }]);
            assert_contains_all(&project.run_failing_script(script), &["error|", &format!("raised {code}")]);
        }
    }
    let id = sql.enqueue("capabilities", json!([{ "query": ["disconnect", {}] }]), "max_attempts => 1");
    sql.wait_for_result(id);
    assert_eq!(sql.list_attempts(id, "outcome"), ["released", "released", "ok"]);
}
