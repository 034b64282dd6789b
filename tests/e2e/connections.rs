//! Connection strings, TLS and failover.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use serde_json::json;

use crate::history::check_history;
use crate::support::*;

#[test]
fn connection_strings_work_as_libpq_users_write_them() {
    let project = Project::empty();
    let (port, database, closed_port) = (project.postgres.port, &project.database, find_free_port());
    let (silent_proxy, _) = project.start_proxy();
    silent_proxy.drop_all_traffic();
    let build_list_command = || {
        let mut command = project.build_command("jobs list --json");
        command.env_remove("DATABASE_URL");
        command
    };
    for url in [
        format!(
            "host=127.0.0.1 port={port} user=postgres password='{PASSWORD}' dbname = {database} keepalives_idle=5 keepalives_count=2"
        ),
        format!(
            "postgresql://postgres:s3cret%2Dpw@127.0.0.1:{closed_port},localhost:{port}/{database}?target_session_attrs=read-write"
        ),
        format!(
            "postgres://postgres:{PASSWORD}@127.0.0.1:{},127.0.0.1:{port}/{database}?connect_timeout=2",
            silent_proxy.port
        ),
        format!(
            "postgres:///{database}?host=name.invalid&hostaddr=127.0.0.1&port={port}&user=postgres&password={PASSWORD}"
        ),
    ] {
        assert_eq!(build_list_command().env("DATABASE_URL", url).expect_success(), "[]");
    }
    let variables = [
        ("PGHOST", "127.0.0.1,127.0.0.1"),
        ("PGPORT", &format!("{closed_port},{port}")),
        ("PGUSER", "postgres"),
        ("PGDATABASE", database),
    ];
    assert_eq!(build_list_command().envs(variables).env("PGPASSWORD", PASSWORD).expect_success(), "[]");
    fs::write(project.get_path("pgpass"), format!("127.0.0.1:{port}:*:postgres:{PASSWORD}\n")).unwrap();
    fs::set_permissions(project.get_path("pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(
        build_list_command().envs(variables).env("PGPASSFILE", project.get_path("pgpass")).expect_success(),
        "[]"
    );

    for (url, expected) in [
        (project.url.replace(PASSWORD, "wrong-pw"), "password authentication failed"),
        (format!("{}&pasword={PASSWORD}", project.url), "\"pasword\" is not a supported parameter"),
        (project.url.replace("disable", "sometimes"), "sslmode must be one of"),
        (build_database_url(closed_port, database), "cannot connect to Postgres: 127.0.0.1:"),
    ] {
        let message = build_list_command().env("DATABASE_URL", url).expect_failure();
        assert!(message.contains(expected) && !message.contains("-pw"), "{message}");
    }
    assert_contains_all(&build_list_command().expect_failure(), &["no database", "DATABASE_URL"]);
}

#[test]
fn tls_verifies_against_a_private_authority() {
    let certificates = generate_certificates(&["localhost"]);
    let postgres = Postgres::start_with(&["ssl=on"], |cluster| {
        cluster.run_initdb(PASSWORD, &["--no-sync"]).unwrap();
        for (name, pem) in [("server.crt", certificates.server.pem()), ("server.key", certificates.key.serialize_pem())]
        {
            let path = cluster.get_data_directory().join(name);
            fs::write(&path, pem).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            chown(&path, Some(cluster.get_data_directory().metadata().unwrap().uid()), None).unwrap();
        }
    });
    let project = Project::on(&postgres).and_probe("");
    fs::write(project.get_path("ours.pem"), &certificates.authority).unwrap();
    fs::write(project.get_path("other.pem"), generate_certificates(&[]).authority).unwrap();
    let url = |host: &str, tls: &str| project.url.replace("127.0.0.1", host).replace("sslmode=disable", tls);
    for (host, tls, is_accepted) in [
        ("127.0.0.1", "sslmode=require", true),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ours.pem", true),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ours.pem", false),
        ("localhost", "sslmode=verify-full", false),
        ("localhost", "sslmode=require&sslrootcert=other.pem", false),
    ] {
        let output = project.build_command("jobs list").env("DATABASE_URL", url(host, tls)).output().unwrap();
        assert_eq!(output.status.success(), is_accepted, "{host} {tls}: {output:?}");
    }
    let _host = project
        .start_debug_host(&format!("--database-url {}", url("localhost", "sslmode=verify-full&sslrootcert=ours.pem")));
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
    assert_eq!(
        project.sql.fetch_text(
            "select bool_and(ssl) from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'wasmill'"
        ),
        "t"
    );
}

fn build_multi_host_url(first: &Postgres, second: &Postgres, database: &str) -> String {
    format!("postgres://postgres:{PASSWORD}@127.0.0.1:{},127.0.0.1:{}/{database}", first.port, second.port)
}

#[test]
fn hosts_find_the_primary_and_follow_a_promotion_under_load() {
    let primary = Postgres::start(&[]);
    let project = Project::on(&primary).and_probe("");
    let standby = primary.start_standby();
    project.sql.fetch_rows("alter system set synchronous_standby_names = '*'");
    project.sql.fetch_rows("select pg_reload_conf()");
    project.sql.wait_until("exists (select from pg_stat_replication where sync_state = 'sync')");
    let hosts = [0, 1].map(|_| {
        project.start_debug_host(&format!(
            "--lease 4s --concurrency 10 --database-url {}",
            build_multi_host_url(&standby, &primary, &project.database)
        ))
    });
    project.sql.enqueue_many("probe", json!([{ "sleep_ms": 20 }, "context"]), 3000, "");
    project.sql.wait_until("count(*) > 200 from wasmill.attempts");

    primary.crash();
    let promoted = Sql::connect(&standby.get_url(&project.database));
    assert!(promoted.count_jobs("succeeded") < 3000);
    assert_eq!(promoted.fetch_text("select pg_promote()"), "t");
    promoted.wait_until_all_finished();
    assert_eq!((promoted.count_jobs("succeeded"), check_history(&promoted)), (3000, vec![]));
    hosts.iter().for_each(|host| drop(host.wait_for_events(LogEvent::ListenerConnected, 2)));
    promoted.wait_for_result(promoted.enqueue("probe", json!("count"), ""));
}

#[test]
fn sessions_that_have_become_read_only_are_dropped() {
    let old = Postgres::start(&[]);
    let project = Project::on(&old).and_probe("");
    let new = old.start_standby();
    let _host =
        project.start_debug_host(&format!("--database-url {}", build_multi_host_url(&old, &new, &project.database)));
    let promoted = Sql::connect(&new.get_url(&project.database));
    promoted.fetch_rows("select pg_promote()");
    project.sql.fetch_rows("alter system set default_transaction_read_only = on");
    project.sql.fetch_rows("select pg_reload_conf()");
    promoted.wait_for_result(promoted.enqueue("probe", json!("count"), ""));
}

#[test]
fn a_listener_on_a_standby_warns_once_and_polls() {
    let primary = Postgres::start(&[]);
    let project = Project::on(&primary).and_probe("");
    let standby = primary.start_standby();
    let proxy = Proxy::start(standby.port);
    let host = project.start_host(&format!("--listen-url {}", build_database_url(proxy.port, &project.database)));
    assert_contains_all(
        get_message(&host.wait_for_events(LogEvent::NotificationsUnavailable, 1)),
        &["it is a standby"],
    );
    let previous_count = proxy.get_connection_count();
    project.sql.wait_for_result(project.sql.enqueue("probe", json!("count"), ""));
    wait_until("three more connection attempts", || proxy.get_connection_count(), |count| *count >= previous_count + 3);
    assert_eq!(host.count_events(LogEvent::NotificationsUnavailable), 1);
}

#[test]
fn a_call_that_is_abandoned_midway_leaves_no_session_in_a_transaction() {
    let project = Project::empty();
    let (sql, blocker) = (&project.sql, project.open_session());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let database = wasmill_queue::Database::new(project.url.parse().unwrap(), 1);
    let lease = std::time::Duration::from_millis(400);
    blocker.fetch_rows("begin; lock wasmill.lease");
    for _ in 0..3 {
        // The server's timeouts are a little shorter than the client's, so any of the three may expire first.
        let error = runtime.block_on(database.renew_leases(&[1], &[], lease)).unwrap_err();
        assert!(matches!(error, wasmill_queue::Error::Timeout(_)) || error.to_string().contains("timeout"), "{error}");
        runtime
            .block_on(async { tokio::time::timeout(lease / 8, database.renew_leases(&[1], &[], lease * 100)).await })
            .unwrap_err();
    }
    blocker.fetch_rows("commit");
    runtime.block_on(database.renew_leases(&[1], &[], lease * 100)).unwrap();
    sql.wait_until("array_agg(state) = '{idle}' from pg_stat_activity where application_name = 'wasmill' and datname = current_database()");
}

#[test]
fn hosts_work_where_the_default_isolation_is_serializable() {
    let project = Project::with_probe("");
    project
        .sql
        .fetch_rows(&format!("alter database {} set default_transaction_isolation = serializable", project.database));
    let hosts = [0, 1, 2].map(|_| project.start_debug_host("--concurrency 8"));
    project.sql.enqueue_many("probe", json!({ "sleep_ms": 1 }), 1500, "");
    project.sql.wait_until_all_finished();
    let count_conflicts = || {
        let failures = hosts.iter().flat_map(|host| host.list_events(LogEvent::OperationFailed));
        failures.filter(|failure| get_message(failure).contains("could not serialize")).count()
    };
    assert_eq!(count_conflicts(), 0);

    project.sql.fetch_rows(
        "create function raise_conflict() returns trigger language plpgsql as $$
         begin raise serialization_failure using message = 'could not serialize'; end $$;
         create trigger conflict before insert on wasmill.lease for each row execute function raise_conflict()",
    );
    project.sql.enqueue("probe", json!("count"), "");
    wait_until("the injected conflict to be logged", count_conflicts, |count| *count > 0);
}
