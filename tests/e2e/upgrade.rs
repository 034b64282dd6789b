//! Upgrading a database that the released schema 1 has filled.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::migrations::dump_schema;
use crate::support::*;

/// Identifies the columns of schema 1 by oid and number, which a rename preserves. It excludes the private views
/// that changed, and the hosts, which register again.
const SAVE_COLUMNS: &str = "
    create temporary table schema_1_column as
    select attrelid, attnum from pg_attribute join pg_class on pg_class.oid = attrelid
    where relnamespace = 'wasmill'::regnamespace and relkind in ('r', 'v') and attnum > 0 and not attisdropped
        and relname not in ('migration', 'host', 'hosts', 'plugins', 'whereabouts', 'bundle_surplus')";

/// The arguments of `enqueue` for each of its code paths. Job 1 must exist.
const ENQUEUE_OPTIONS: [&str; 7] = [
    "",
    ", delay => '1 ms'",
    ", unique_key => random()::text",
    ", unique_key => pg_backend_pid()::text, debounce => '1 ms'",
    ", order_key => pg_backend_pid()::text",
    ", after => '{1}'",
    ", limit_key => 'k'",
];

/// Returns every row, with the columns that `SAVE_COLUMNS` has saved.
fn read_content(sql: &Sql) -> Vec<String> {
    let queries = sql.fetch_rows(
        "select format('select %s, (%s)::text from %s order by 2',
             attrelid, string_agg(quote_ident(attname), ',' order by attnum), attrelid::regclass)
         from pg_attribute join schema_1_column using (attrelid, attnum) group by attrelid order by attrelid",
    );
    queries.iter().flat_map(|query| sql.fetch_rows(query)).collect()
}

fn list_enqueue_statements() -> Vec<String> {
    let single = ENQUEUE_OPTIONS.map(|options| format!("select wasmill.enqueue('probe', '\"count\"'{options})"));
    let many = "select wasmill.enqueue_many('probe', array_fill('\"count\"'::jsonb, array[100]))";
    single.into_iter().chain([many.into()]).collect()
}

/// A schema 1 database with the parent job and the limit that `ENQUEUE_OPTIONS` need.
fn create_schema_1_project() -> Project<'static> {
    let project = Project::with_schema_1(Postgres::shared(), &["empty.sql"]).and_probe("");
    assert_eq!(project.sql.enqueue("probe", json!("count"), ""), 1);
    project.sql.fetch_rows("select wasmill.set_limit('limit_key', '*', 100)");
    project
}

/// Starts a host, and asserts that job 1 and the jobs in `job_ids` succeed, and that there are no others.
fn assert_jobs_succeed(project: &Project, job_ids: Vec<String>) {
    let _host = project.start_host("");
    project.sql.wait_until_all_finished();
    let expected = BTreeSet::from_iter(job_ids.into_iter().chain(["1".into()]).map(|id| format!("{id}|succeeded")));
    assert_eq!(BTreeSet::from_iter(project.sql.fetch_rows("select id, state from wasmill.jobs")), expected);
}

#[test]
fn a_released_database_is_upgraded_with_everything_in_it_and_its_plugin_runs() {
    let postgres = Postgres::start(&[]);
    let project = Project::with_schema_1(&postgres, &["roles.sql", "filled.sql"]).and_schema_1_plugin();
    let sql = &project.sql;
    sql.fetch_rows("create view open_jobs as select id, state from wasmill.jobs where finished_at is null");
    assert_eq!(sql.fetch_int("select count(distinct state) from wasmill.jobs"), 7);
    sql.fetch_rows(SAVE_COLUMNS);
    let content = read_content(sql);

    assert_contains_all(&project.build_command("run").expect_failure(), &["out of date", "wasmill migrate"]);
    assert_eq!(project.build_command("migrate").expect_success(), "Applied 002_upgrade.sql, code.");
    assert_eq!(read_content(sql), content);
    assert_eq!(dump_schema(&project), dump_schema(&Project::on(&postgres)));

    let get_url = |access| {
        format!("postgres://released_{access}:correct%20horse%2Fbattery@{}", project.url.split_once('@').unwrap().1)
    };
    let [application, reader, operator] = ["enqueue", "read", "operate"].map(|access| Sql::connect(&get_url(access)));
    let find_job =
        |name: &str| reader.fetch_int(&format!("select min(id) from wasmill.jobs where meta ->> 'name' = '{name}'"));
    assert_contains_all(&application.fetch_error("select wasmill.resume('paused')"), &["permission denied"]);
    operator.fetch_rows("select wasmill.resume('paused')");
    let _host = project.start_host(&format!("--database-url {}", get_url("host")));

    let installation = sql.fetch_text("select id from wasmill.installation");
    for name in ["running", "ordered", "limited", "ready"] {
        assert_eq!(
            reader.wait_for_result(find_job(name))["key"],
            format!("{installation}-{}", find_job(name)),
            "{name}"
        );
    }
    assert_eq!(reader.list_attempts(find_job("running"), "outcome"), ["lost", "ok"]);
    assert_eq!(reader.wait_for_result(find_job("dependant")).as_array().unwrap().len(), 2);
    let original = find_job("succeeded");
    let stored_copy = reader.fetch_int(&format!("select id from wasmill.jobs where original_id = {original}"));
    let new_copy = operator.fetch_int(&format!("select wasmill.retry({original})"));
    assert_eq!(
        [stored_copy, new_copy].map(|id| reader.wait_for_result(id)["key"].clone()),
        [0, 1].map(|_| reader.wait_for_result(original)["key"].clone())
    );

    for name in ["scheduled", "throttled"] {
        let options = format!("unique_key => '{name}'{}", if name == "throttled" { ", throttle => '1 h'" } else { "" });
        assert_eq!(application.enqueue("able", json!([]), &options), find_job(name));
    }
    let script = json!([{ "step": ["s", [{ "echo": 1 }]] }, { "spawn": { "kind": "able", "args": [] } }, { "query": ["add", { "a": 1 }] }]);
    assert_eq!(reader.wait_for_result(application.enqueue("able", script, "")), json!([{ "sum": 2 }]));

    sql.wait_until("count(*) = 3 from open_jobs");
    assert_eq!(
        ["scheduled", "sleeping", "rated"].map(|name| reader.get_job(find_job(name), "state")),
        ["scheduled", "scheduled", "waiting"]
    );
    assert_eq!(reader.fetch_rows("select name from wasmill.schedules order by name"), ["able.toml#default", "digest"]);
    operator.fetch_rows("select wasmill.set_limit('limit_key', 'slow', rate => 100)");
    reader.wait_for_result(find_job("rated"));
}

#[test]
fn applications_keep_enqueueing_through_an_upgrade_that_does_not_lock_the_history() {
    let project = create_schema_1_project();
    let (sql, vacuum) = (&project.sql, project.open_session());
    // This mode conflicts with every lock under which a table can be rewritten, validated or indexed.
    vacuum.fetch_rows("begin; lock table wasmill.job, wasmill.attempt, wasmill.step in share update exclusive mode");

    let (is_migrated, statements) = (AtomicBool::new(false), list_enqueue_statements());
    let enqueue_until_migrated = |statement: &str| {
        let (mut job_ids, mut session) = (Vec::new(), project.open_session());
        for call_count in (1..).take_while(|_| !is_migrated.load(Relaxed)) {
            job_ids.extend(session.fetch_rows(statement));
            // A new session has no cached plans, so it takes its locks in another order.
            if call_count % 20 == 0 {
                session = project.open_session();
            }
            sleep_ms(if statement.contains("enqueue_many") { 100 } else { 5 });
        }
        job_ids.extend(session.fetch_rows(statement));
        job_ids
    };
    let job_ids = std::thread::scope(|scope| {
        let producers =
            Vec::from_iter(statements.iter().map(|statement| scope.spawn(move || enqueue_until_migrated(statement))));
        sql.wait_until("count(*) > 200 from wasmill.job");
        let mut migration = Process::spawn(&mut project.build_command("migrate"));
        // After its commit, `migrate` waits for the transaction of `vacuum`.
        let is_committed = "select exists (select from wasmill.migration where name = '002_upgrade.sql')";
        let has_ended = |(is_committed, status): &(String, Option<_>)| is_committed == "t" || status.is_some();
        wait_until(
            "the migration to commit",
            || (sql.fetch_text(is_committed), migration.get_exit_status()),
            has_ended,
        );
        vacuum.fetch_rows("commit");
        let status = migration.wait_for_exit();
        is_migrated.store(true, Relaxed);
        assert!(status.success());
        producers.into_iter().flat_map(|producer| producer.join().unwrap()).collect()
    });
    assert_jobs_succeed(&project, job_ids);
}

#[test]
fn every_call_that_the_migration_blocks_succeeds() {
    let project = create_schema_1_project();
    let (sql, statements) = (&project.sql, list_enqueue_statements());
    let (mut job_ids, mut calls) = (Vec::new(), Vec::new());
    for statement in &statements {
        let with_cached_plans = project.open_session();
        job_ids.extend(with_cached_plans.fetch_rows(statement));
        calls.extend([(with_cached_plans, statement), (project.open_session(), statement)]);
    }
    let cancelled_id = sql.enqueue("nobody", json!({}), "");
    let operations = [
        format!("cancel({cancelled_id})"),
        "pause('paused')".into(),
        "resume('other')".into(),
        "set_limit('kind', 'nobody', 1)".into(),
        "remove_limit('kind', 'other')".into(),
        "schedule('yearly', '@yearly', 'nobody')".into(),
        "unschedule('other')".into(),
        "erase_tenant('other')".into(),
    ];
    // Suspends the migration at its first rename, when it holds all its table locks.
    let blocker = project.open_session();
    blocker.fetch_rows(
        "create function wait_for_test() returns event_trigger language plpgsql set lock_timeout = 0 as
             'begin perform pg_advisory_xact_lock(1); end';
         create event trigger suspend on ddl_command_end when tag in ('alter table') execute function wait_for_test();
         select pg_advisory_lock(1)",
    );

    let mut migration = Process::spawn(&mut project.build_command("migrate"));
    sql.wait_until(
        "exists (select from pg_stat_activity where wait_event = 'advisory' and datname = current_database())",
    );
    std::thread::scope(|scope| {
        let producers =
            Vec::from_iter(calls.iter().map(|(session, statement)| scope.spawn(|| session.fetch_rows(statement))));
        for (session, operation) in operations.iter().map(|operation| (project.open_session(), operation)) {
            scope.spawn(move || session.fetch_rows(&format!("select wasmill.{operation}")));
        }
        sql.wait_for_blocked_sessions(1 + calls.len() + operations.len());
        // A panic above closes the session too, so the producers can always be joined.
        drop(blocker);
        job_ids.extend(producers.into_iter().flat_map(|producer| producer.join().unwrap()));
    });
    assert!(migration.wait_for_exit().success());
    assert_eq!(sql.get_job(cancelled_id, "state"), "cancelled");
    sql.fetch_rows(&format!("select wasmill.delete_jobs(array[{cancelled_id}])"));
    assert_eq!(sql.fetch_rows("select kind from wasmill.schedules where name = 'yearly'"), ["nobody"]);
    assert_jobs_succeed(&project, job_ids);
}

#[test]
fn transactions_older_than_the_migration_enqueue_and_delay_only_the_drop_of_obsolete_objects() {
    let project = create_schema_1_project();
    let (sql, statements) = (&project.sql, list_enqueue_statements());
    let (mut job_ids, mut calls) = (Vec::new(), Vec::new());
    for level in ["read committed", "repeatable read"] {
        for statement in &statements {
            let session = project.open_session();
            job_ids.extend(session.fetch_rows(statement));
            session.begin(level);
            calls.push((session, statement));
        }
    }
    // The entry points of the released hosts, a private function, and a renamed table.
    let list_old_objects = || {
        sql.fetch_rows(
            "select proname from pg_proc
             where pronamespace = 'wasmill'::regnamespace and proname in ('claim_batch', 'renew', 'settle', 'job_model')
             union select relname from pg_class where relnamespace = 'wasmill'::regnamespace and relname = 'ticket'
             order by 1",
        )
    };
    assert_eq!(list_old_objects(), ["claim_batch", "job_model", "renew", "settle", "ticket"]);

    assert_contains_all(
        &project.build_command("migrate").expect_success(),
        &["Applied 002", "an older transaction is still open", "Run `wasmill migrate` again"],
    );
    assert_eq!(list_old_objects(), ["job_model", "ticket"]);
    for (session, statement) in calls {
        job_ids.extend(session.fetch_rows(&format!("{statement}; commit")));
    }

    assert_eq!(project.build_command("migrate").expect_success(), "The schema is up to date.");
    assert_eq!(dump_schema(&project), dump_schema(&Project::empty()));
    assert_jobs_succeed(&project, job_ids);
}
