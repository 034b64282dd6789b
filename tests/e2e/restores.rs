//! Databases that are published, cloned, restored, or owned by a role that is no superuser.

use std::process::Command;

use serde_json::json;

use crate::access::create_login_role;
use crate::support::*;

/// As hosted providers advise.
fn restore_without_acls<'a>(source: &Project<'a>) -> Project<'a> {
    let copy = Project::in_database(source.postgres, source.postgres.create_database("")).and_probe("");
    let archive = source.get_path("archive");
    Command::new(POSTGRES_BIN_DIRECTORY.join("pg_dump"))
        .args(["--format=custom", &source.url, "--file"])
        .arg(&archive)
        .expect_success();
    Command::new(POSTGRES_BIN_DIRECTORY.join("pg_restore"))
        .args(["--no-acl", "--no-owner", "--dbname", &copy.url])
        .arg(&archive)
        .expect_success();
    copy
}

#[test]
fn every_table_can_be_published() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.fetch_rows("create publication everything for all tables");
    for table in sql.fetch_rows("select tablename from pg_tables where schemaname = 'wasmill'") {
        sql.fetch_rows(&format!("delete from wasmill.{table} where false"));
    }
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "order_key => 'k'"));
}

#[test]
fn a_restore_without_acls_gives_a_role_no_more_than_its_grant() {
    let source = Project::empty();
    let (role, _) = create_login_role(&source, "app");
    for repair in ["migrate".to_owned(), format!("grant {role} enqueue")] {
        let copy = restore_without_acls(&source);
        assert_contains_all(&copy.build_command("doctor").expect_failure(), &["PUBLIC may execute", "wasmill migrate"]);
        copy.build_command(&repair).expect_success();
        copy.build_command("doctor").expect_success();
        copy.build_command(&format!("grant {role} enqueue")).expect_success();
        let application = Sql::connect(&copy.url.replace("//postgres:", &format!("//{role}:")));
        let id = application.enqueue("probe", json!({}), "");
        for call in [format!("get_job({id})"), "erase_tenant('acme')".into()] {
            assert_contains_all(&application.fetch_error(&format!("select wasmill.{call}")), &["permission denied"]);
        }
    }
}

#[test]
fn a_copy_of_a_database_keeps_old_idempotency_keys_and_issues_its_own() {
    let source = Project::with_probe("");
    // The sizes of args that a claim sends in different ways.
    let existing = [1, 5000, 600_000]
        .map(|size| source.sql.enqueue("probe", json!([{ "length": "x".repeat(size) }, "context"]), ""));
    let copy = restore_without_acls(&source);
    let [source_keys, copy_keys] = [&source, &copy].map(|project| {
        let (sql, _host) = (&project.sql, project.start_host(""));
        let new = sql.enqueue("probe", json!("context"), "");
        let keys = [existing[0], existing[1], existing[2], new].map(|id| {
            let key = sql.wait_for_result(id)["key"].as_str().unwrap().to_owned();
            assert_eq!(sql.fetch_text(&format!("select wasmill.get_job({id}) ->> 'idempotency_key'")), key);
            key
        });
        let retried = sql.fetch_int(&format!("select wasmill.retry({new})"));
        sql.fetch_rows(&format!("select wasmill.delete_jobs('{{{new}}}')"));
        assert_eq!(sql.wait_for_result(retried)["key"], keys[3]);
        keys
    });
    assert_eq!(source_keys[..3], copy_keys[..3]);
    assert_ne!(source_keys[3], copy_keys[3]);
}

#[test]
fn a_sequence_that_logical_replication_left_behind_is_reported_and_advanced() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    let enqueue = "select wasmill.enqueue('probe', '\"count\"')";
    sql.fetch_rows(enqueue);
    sql.fetch_rows("alter sequence wasmill.counter restart");
    assert_contains_all(&project.build_command("doctor").expect_failure(), &["logical replication", "wasmill migrate"]);
    assert_contains_all(&project.build_command("migrate").expect_success(), &["Advanced the sequence"]);
    sql.fetch_rows(enqueue);

    sql.fetch_rows("alter sequence wasmill.counter restart");
    let _host = project.start_host("");
    sql.wait_for_result(sql.fetch_int(enqueue));
}

#[test]
fn an_owner_that_is_no_superuser_can_turn_notifications_off() {
    let postgres = Postgres::start(&["max_prepared_transactions=1"]);
    let project = Project::in_database(&postgres, postgres.create_database("")).and_probe("");
    let [(owner, owner_url), (role, url)] = ["owner", "app"].map(|name| create_login_role(&project, name));
    project.sql.fetch_rows(&format!("alter database {} owner to {owner}", project.database));
    for command in ["migrate".to_owned(), format!("grant {role} enqueue")] {
        project.build_command(&command).env("DATABASE_URL", &owner_url).expect_success();
    }
    let (application, _host) = (Sql::connect(&url), project.start_host(""));
    let prepare = "begin; select wasmill.enqueue('probe', '\"count\"'); prepare transaction 'order'";
    assert_contains_all(&application.fetch_error(prepare), &["NOTIFY"]);

    Sql::connect(&owner_url).fetch_rows("select wasmill.set_notify(false)");
    let id = application.fetch_int(prepare);
    application.fetch_rows("commit prepared 'order'");
    project.sql.wait_for_result(id);
    assert_contains_all(
        &project.build_command("doctor").expect_success(),
        &["wasmill.notify is off", "set_notify(true)"],
    );
}
