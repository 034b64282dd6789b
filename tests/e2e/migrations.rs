//! Creating and upgrading the schema.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

#[test]
fn a_missing_older_or_newer_schema_is_reported_with_a_fix() {
    let postgres = Postgres::shared();
    let project = Project::in_database(postgres, postgres.create_database(""));
    assert_contains_all(&project.build_command("run").expect_failure(), &["no wasmill schema", "wasmill migrate"]);
    assert_contains_all(&project.build_command("migrate").expect_success(), &["Applied 001_tables.sql"]);
    assert_eq!(project.build_command("migrate").expect_success(), "The schema is up to date.");

    project.sql.fetch_rows("update wasmill.migration set checksum = '' where name = 'code'");
    assert_contains_all(&project.build_command("run").expect_failure(), &["out of date", "wasmill migrate"]);
    for newer in [
        "update wasmill.migration set checksum = '999999 hash' where name = 'code'",
        "update wasmill.migration set name = '999_future.sql' where name = 'code'",
    ] {
        project.sql.fetch_rows(newer);
        for command in ["run", "migrate", "doctor"] {
            assert_contains_all(
                &project.build_command(command).expect_failure(),
                &["newer than this wasmill", "Upgrade wasmill"],
            );
        }
    }
}

/// Everything in the schema but its rows and grants.
pub fn dump_schema(project: &Project) -> BTreeSet<String> {
    let mut dump = std::process::Command::new(POSTGRES_BIN_DIRECTORY.join("pg_dump"));
    let text =
        dump.args(["--schema-only", "--schema=wasmill", "--no-acl", "--no-owner", &project.url]).expect_success();
    // Each object follows a comment. The first and last parts have psql's meta-commands, with a random key.
    text.split("\n--\n").filter(|part| !part.contains("restrict ")).map(String::from).collect()
}

#[test]
fn a_migration_renames_parameters_changes_return_types_and_drops_functions() {
    let project = Project::empty();
    let (sql, expected) = (&project.sql, dump_schema(&project));
    let (role, url) = crate::access::create_login_role(&project, "operator");
    project.build_command(&format!("grant {role} operate")).expect_success();
    sql.fetch_rows(
        "create view next_ticks as select wasmill.cron_ticks('@daily');
         drop function wasmill.pause, wasmill.resume, wasmill.cancel;
         create function wasmill.pause(old_name text) returns void language sql as '';
         create function wasmill.resume(queue text) returns integer language sql return 1;
         create function wasmill.cancel(id bigint default 1) returns boolean language sql return true;
         create function wasmill.enqueue(kind text, old_option point) returns void language sql as '';
         create function wasmill.removed() returns void language sql as '';
         update wasmill.migration set checksum = '0 older' where name = 'code'",
    );
    assert_eq!(project.build_command("migrate").expect_success(), "Applied code.");
    assert_eq!(dump_schema(&project), expected);
    Sql::connect(&url).fetch_rows("select wasmill.pause(queue => 'q'), wasmill.resume('q')");
    assert_eq!(sql.fetch_rows("select * from next_ticks").len(), 5);
}

#[test]
fn a_migration_under_load_waits_briefly_for_locks_and_loses_nothing() {
    let project = Project::with_probe("");
    let (sql, reader, _host) = (&project.sql, project.open_session(), project.start_host("--concurrency 4"));
    sql.enqueue_many("probe", json!({ "sleep_ms": 10 }), 1000, "");
    sql.fetch_rows("update wasmill.migration set checksum = '' where name = 'code'");
    reader.fetch_rows("begin; select count(*) from wasmill.jobs");
    let reader_pid = reader.fetch_int("select pg_backend_pid()");

    let mut migration = Process::spawn(&mut project.build_command("migrate"));
    // Each attempt has a new session, so a third blocked session means that two attempts have timed out.
    let blocked = format!("select pid from pg_stat_activity where {reader_pid} = any (pg_blocking_pids(pid))");
    let mut blocked_pids = BTreeSet::new();
    let count_attempts = || {
        blocked_pids.extend(sql.fetch_rows(&blocked));
        blocked_pids.len()
    };
    wait_until("three attempts of the migration", count_attempts, |count| *count >= 3);
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "priority => 1"));
    reader.fetch_rows("commit");
    assert!(migration.wait_for_exit().success());
    sql.wait_until_all_finished();
    assert_eq!(sql.fetch_rows("select outcome, count(*) from wasmill.attempts group by 1"), ["ok|1001"]);
}
