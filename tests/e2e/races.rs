//! The operator's functions against claims, outcomes and each other, in chosen interleavings.

use serde_json::json;

use crate::bulk::wait_until_erased;
use crate::leases::build_claim_statement;
use crate::support::*;

const CONFLICT: &str = "could not serialize";

/// Records a success under lease 1, as a host would.
fn complete_job(sql: &Sql, id: i64) -> serde_json::Value {
    let response = sql.fetch_text(&format!(
        "select wasmill.complete_jobs('{{1}}', '{{{id}}}', '{{1}}', '{{ok}}', '{{succeeded}}', '{{}}', '{{}}', '{{7}}',
            '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{1}}', '{{2}}')"
    ));
    serde_json::from_str(&response).unwrap()
}

fn enqueue_running_job(sql: &Sql, options: &str) -> i64 {
    let id = sql.enqueue("probe", json!({}), options);
    sql.fetch_rows(&build_claim_statement(1, 60_000, id, 1));
    id
}

fn enqueue_succeeded_job(sql: &Sql) -> i64 {
    let id = enqueue_running_job(sql, "");
    complete_job(sql, id);
    id
}

/// Commits, and returns the statement's value. Only a fixed snapshot may give a serialization failure instead.
#[track_caller]
fn try_commit(session: &Sql, level: &str, statement: &str) -> Option<String> {
    let result = session.try_fetch_rows(&format!("{statement}; commit"));
    session.fetch_rows("rollback");
    let result = result.inspect_err(|error| assert!(error.contains(CONFLICT) && level != "read committed", "{error}"));
    result.ok().map(|rows| rows.concat())
}

#[test]
fn erasing_a_tenant_also_erases_the_children_that_commit_meanwhile() {
    let project = Project::empty().and_capabilities("children.kinds = ['nobody']");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let script = json!([{ "wait_ms": 20 }, { "spawn": { "kind": "nobody", "args": "erased_tenant's data" } }]);
    sql.enqueue_many("capabilities", script, 5000, "tenant => 'erased_tenant'");
    sql.wait_until("exists (select from wasmill.job where parent_id is not null)");
    sql.fetch_rows("select wasmill.erase_tenant('erased_tenant')");
    wait_until_erased(sql, "erased_tenant");
}

#[test]
fn a_job_whose_cancel_returned_true_ends_cancelled_however_late_the_commit() {
    let project = Project::empty()
        .and_capabilities("sql.statements.effect = 'insert into effects values (1)'\nchildren.kinds = ['x']");
    let (sql, canceller) = (&project.sql, project.open_session());
    sql.fetch_rows("create table effects (n integer)");
    let host = project.start_debug_host("");
    let last_actions =
        [json!({ "echo": 1 }), json!({ "execute": ["effect", [{}]] }), json!({ "spawn": { "kind": "x", "args": 1 } })];
    for (level, ending) in [("read committed", "commit"), ("serializable", "commit"), ("repeatable read", "rollback")] {
        let ids = last_actions.each_ref().map(|action| {
            sql.enqueue(
                "capabilities",
                json!([{ "progress": [1, 2] }, { "wait_ms": 2500 }, action]),
                "max_attempts => 1",
            )
        });
        sql.wait_until(&format!("count(*) = 3 from wasmill.progress where job_id >= {}", ids[0]));
        canceller.begin(level);
        assert_eq!(ids.map(|id| canceller.fetch_text(&format!("select wasmill.cancel({id})"))), ["t"; 3]);
        ids.iter().for_each(|id| drop(host.wait_for_attempt_end(*id)));
        sql.wait_for_result(sql.enqueue("capabilities", json!([]), ""));
        canceller.fetch_rows(ending);
        ids.into_iter()
            .for_each(|id| sql.wait_for_state(id, if ending == "commit" { "cancelled" } else { "succeeded" }));
    }
    assert_eq!(
        sql.fetch_text("select (select count(*) from effects), count(*) from wasmill.jobs where kind = 'x'"),
        "1|1"
    );
}

#[test]
fn cancel_and_delete_never_act_on_a_state_that_ended_after_the_snapshot() {
    let project = Project::empty();
    let (sql, session) = (&project.sql, project.open_session());
    for level in ISOLATION_LEVELS {
        for (call, expected) in [("cancel(ID)", "f"), ("cancel_jobs('{ID}')", "0"), ("delete_jobs('{ID}')", "1")] {
            let id = enqueue_running_job(sql, "");
            session.begin(level);
            complete_job(sql, id);
            let returned =
                try_commit(&session, level, &format!("select wasmill.{}", call.replace("ID", &id.to_string())));
            assert_eq!(returned, (level == "read committed").then(|| expected.into()), "{call} in {level}");
        }
    }
    assert_eq!(sql.fetch_int("select count(*) from wasmill.cancel_request"), 0);
}

#[test]
fn a_cancel_that_overlaps_a_claim_never_shows_a_final_state_too_early() {
    let project = Project::empty();
    let (sql, host, canceller) = (&project.sql, project.open_session(), project.open_session());
    let id = sql.enqueue("probe", json!({}), "");
    host.fetch_rows(&format!("begin; {}", build_claim_statement(1, 60_000, id, 1)));
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(canceller.fetch_text(&format!("select wasmill.cancel({id})")), "t"));
        sql.wait_for_blocked_sessions(1);
        assert_eq!(sql.get_job(id, "state"), "ready");
        host.fetch_rows("commit");
    });
    assert_eq!(sql.get_job(id, "state"), "running");
    complete_job(sql, id);
    assert_eq!(sql.get_job(id, "state"), "cancelled");

    let id = sql.enqueue("probe", json!({}), "");
    canceller.fetch_rows(&format!("begin; select wasmill.cancel({id})"));
    host.fetch_rows(&format!("begin; {}", build_claim_statement(1, 60_000, id, 1)));
    canceller.fetch_rows("commit");
    assert_eq!(sql.get_job(id, "state"), "cancelled");
    host.fetch_rows("commit");
    assert_eq!(sql.get_job(id, "state"), "cancelled");

    let id = sql.enqueue("probe", json!({}), "");
    canceller.begin("repeatable read");
    sql.fetch_rows(&build_claim_statement(1, 60_000, id, 1));
    assert_contains_all(&canceller.fetch_error(&format!("select wasmill.cancel({id})")), &[CONFLICT]);
}

#[test]
fn a_unique_key_never_returns_a_job_that_ended_after_the_snapshot() {
    let project = Project::empty();
    let (sql, session) = (&project.sql, project.open_session());
    for level in ISOLATION_LEVELS {
        for ending in ["succeeded", "cancelled", "deleted", "none"] {
            let key = format!("unique_key => '{level} {ending}'");
            let id = enqueue_running_job(sql, &key);
            session.begin(level);
            match ending {
                "succeeded" => drop(complete_job(sql, id)),
                "cancelled" => drop(sql.fetch_rows(&format!("select wasmill.cancel({id})"))),
                "deleted" => {
                    drop((complete_job(sql, id), sql.fetch_rows(&format!("select wasmill.delete_jobs('{{{id}}}')"))))
                }
                _ => {}
            }
            let returned = try_commit(&session, level, &format!("select wasmill.enqueue('probe', {key})"));
            assert_eq!(returned == Some(id.to_string()), ending == "none", "{ending} in {level}");
            complete_job(sql, id);
        }
    }
}

#[test]
fn a_debounced_enqueue_neither_waits_for_a_cancel_nor_joins_its_job() {
    let project = Project::empty();
    let (sql, canceller) = (&project.sql, project.open_session());
    let enqueue_debounced = || sql.enqueue("probe", json!({}), "unique_key => 'k', debounce => '1 h'");
    let id = enqueue_debounced();
    assert_eq!(enqueue_debounced(), id);
    canceller.fetch_rows(&format!("begin; select wasmill.cancel({id})"));
    assert_ne!(enqueue_debounced(), id);
}

#[test]
fn overlapping_bulk_retries_make_one_copy_and_none_of_a_running_job() {
    let project = Project::empty();
    let (sql, first, second) = (&project.sql, project.open_session(), project.open_session());
    for level in ISOLATION_LEVELS {
        let id = enqueue_succeeded_job(sql);
        let retry = format!("select wasmill.retry_jobs('{{{id}}}')");
        [&first, &second].into_iter().for_each(|session| session.begin(level));
        assert_eq!(first.fetch_int(&retry), 1);
        std::thread::scope(|scope| {
            scope.spawn(|| assert!(try_commit(&second, level, &retry).is_none_or(|count| count == "0")));
            sql.wait_for_blocked_sessions(1);
            first.fetch_rows("commit");
        });
        assert_eq!(sql.fetch_int(&format!("select count(*) from wasmill.jobs where original_id = {id}")), 1, "{level}");
    }
    let running = enqueue_running_job(sql, "");
    assert_eq!(
        sql.fetch_text(&format!("select wasmill.cancel({running}), wasmill.retry_jobs('{{{running}}}')")),
        "t|0"
    );
    let deleted = sql.enqueue("probe", json!({}), "");
    assert_eq!(
        sql.fetch_text(&format!("select wasmill.delete_jobs('{{{deleted}}}'), wasmill.retry_jobs('{{{deleted}}}')")),
        "1|0"
    );
}

#[test]
fn a_dependant_reads_the_result_of_a_parent_that_was_deleted_while_it_waited() {
    let project = Project::empty().and_capabilities("");
    let (sql, deleter, _host) = (&project.sql, project.open_session(), project.start_host(""));
    for level in ISOLATION_LEVELS {
        let parent = sql.enqueue("capabilities", json!([{ "echo": 7 }]), "");
        let blocker = sql.enqueue("capabilities", json!([{ "echo": 8 }]), "delay => '1 h'");
        sql.wait_for_result(parent);
        deleter.begin(level);
        let dependant =
            sql.enqueue("capabilities", json!([{ "parents": null }]), &format!("after => '{{{parent},{blocker}}}'"));
        assert_eq!(deleter.fetch_text(&format!("select wasmill.delete_jobs('{{{parent}}}'); commit")), "1");
        sql.wait_until("check_at > deleted_at from wasmill.retained_result");
        sql.fetch_rows("update wasmill.scheduled_job set run_at = now()");
        assert_eq!(sql.wait_for_result(dependant), json!([["succeeded", 7], ["succeeded", 8]]), "{level}");
        sql.wait_until("not exists (select from wasmill.retained_result)");
    }
}

#[test]
fn a_parent_is_either_kept_for_an_uncommitted_dependant_or_rejected_as_deleted() {
    let project = Project::empty();
    let (sql, session) = (&project.sql, project.open_session());
    let [parent, unrelated] = [0, 1].map(|_| enqueue_succeeded_job(sql));
    let enqueue_dependant = format!("select wasmill.enqueue('probe', after => '{{{parent}}}')");
    session.fetch_rows(&format!("begin; {enqueue_dependant}"));
    sql.fetch_rows("select wasmill.set_retention('succeeded', '0'); select wasmill.prune_jobs()");
    session.fetch_rows("commit");
    assert_eq!([parent, unrelated].map(|id| sql.get_job(id, "result")), ["7", ""]);

    session.fetch_rows(&format!("begin; select wasmill.delete_jobs('{{{parent}}}')"));
    assert_contains_all(&sql.fetch_error(&enqueue_dependant), &["another transaction is deleting"]);
}

#[test]
fn a_plugins_schedule_stays_while_any_live_host_declares_it() {
    let project = Project::with_probe("[[schedule]]\ncron = '0 3 * * *'");
    let (sql, declaring_host) = (&project.sql, project.start_host(""));
    let start_other_host = |settings: &str| {
        let directory = create_temp_directory();
        std::fs::write(directory.path().join("probe.wasm"), build_guest("probe")).unwrap();
        std::fs::write(directory.path().join("probe.toml"), settings).unwrap();
        (project.start_host(&format!("--plugins {}", directory.path().display())), directory)
    };
    let list_crons = || sql.fetch_rows("select cron from wasmill.schedules");
    let _older = start_other_host("");
    assert_eq!(list_crons(), ["0 3 * * *"]);

    let (other_version, _directory) = start_other_host("[[schedule]]\ncron = '0 4 * * *'");
    assert_eq!(list_crons(), ["0 4 * * *"]);
    other_version.stop();
    sql.wait_until("cron = '0 3 * * *' from wasmill.schedules");
    declaring_host.stop();
    sql.wait_until("not exists (select from wasmill.schedules)");
}

#[test]
fn raising_a_rate_limit_unblocks_the_jobs_that_wait_under_the_old_one() {
    let project = Project::with_probe("");
    let (sql, operator, _host) = (&project.sql, project.open_session(), project.start_host(""));
    for (scope, name, options) in [("limit_key", "k", "limit_key => 'k'"), ("tenant", "free:*", "tenant => 'free:1'")] {
        sql.fetch_rows(&format!("select wasmill.set_limit('{scope}', '{name}', rate => 1, per => '1 day')"));
        // Its snapshot has no waiting job.
        operator.begin("repeatable read");
        sql.wait_for_result(sql.enqueue("probe", json!("count"), options));
        let waiting = sql.enqueue("probe", json!("count"), options);
        sql.wait_until("exists (select from wasmill.admission_request where due_at > now() + '23 h') and not exists (select from wasmill.admission_request where not is_timer)");
        assert_eq!(sql.get_job(waiting, "state"), "waiting");
        operator.fetch_rows(&format!("select wasmill.set_limit('{scope}', '{name}', rate => 1000); commit"));
        sql.wait_for_result(waiting);
    }
}

#[test]
fn a_job_whose_predecessor_finished_after_the_snapshot_still_runs() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let shapes = [
        "unique_key => 'KEY', debounce => '1 ms'",
        "unique_key => 'KEY', throttle => '1 ms'",
        "order_key => 'KEY'",
        "",
    ];
    for (level, shape) in ISOLATION_LEVELS.into_iter().flat_map(|level| shapes.map(|shape| (level, shape))) {
        let options = shape.replace("KEY", &sql.fetch_text("select gen_random_uuid()"));
        sql.fetch_rows("select wasmill.pause('default')");
        let (first_id, session) = (sql.enqueue("probe", json!("count"), &options), project.open_session());
        session.begin(level);
        sql.fetch_rows("select wasmill.resume('default')");
        sql.wait_for_result(first_id);
        let options = if options.is_empty() { format!("after => array[{first_id}]") } else { options };
        let statement = format!("select wasmill.enqueue('probe', '\"count\"', {options})");
        if let Some(second_id) = try_commit(&session, level, &statement) {
            assert_ne!(second_id, first_id.to_string(), "{level}: {options}");
            sql.wait_for_result(second_id.parse().unwrap());
        }
    }
}
