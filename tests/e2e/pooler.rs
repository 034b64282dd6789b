//! Through a real PgBouncer in transaction mode, with fewer server connections than clients.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::support::*;

fn start_pgbouncer(project: &Project) -> (Process, String) {
    let port = find_free_port();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 2\n",
        project.postgres.port
    );
    std::fs::write(project.get_path("pgbouncer.ini"), settings).unwrap();
    let users = format!("\"postgres\" \"{PASSWORD}\"\n\"handler_{}\" \"{SECRET}\"\n", project.database);
    std::fs::write(project.get_path("users.txt"), users).unwrap();
    let search_path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    let mut command =
        Command::new(which::which_in("pgbouncer", Some(search_path), "/").expect("the tests need PgBouncer"));
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    let process = Process::spawn(command.arg("pgbouncer.ini").current_dir(project.directory.path()));
    process.wait_for_log_text("process up");
    (process, build_database_url(port, &project.database))
}

#[test]
fn everything_but_the_listener_works_through_the_pooler() {
    let project = Project::with_probe("");
    let (_pgbouncer, pooler_url) = start_pgbouncer(&project);
    let run_command = |command: &str| project.build_command(command).env("DATABASE_URL", &pooler_url).expect_success();
    let hosts = [0, 1, 2].map(|_| project.start_host(&format!("--database-url {pooler_url} --concurrency 16")));
    for host in &hosts {
        assert_contains_all(
            get_message(&host.wait_for_events(LogEvent::NotificationsUnavailable, 1)),
            &["--listen-url"],
        );
    }

    Sql::connect(&pooler_url).enqueue_many("probe", json!([{ "fail_attempts": 1 }, { "sleep_ms": 2 }]), 1000, "");
    assert_eq!(run_command("enqueue probe {\"echo\":5} --wait"), "5");
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.count_jobs("succeeded"), 1001);
    assert_contains_all(&run_command("doctor"), &["hosts on this path only poll", "gets no notifications"]);
    assert_eq!(hosts.map(|host| host.list_warnings().len()), [1; 3]);

    let direct = project.start_debug_host(&format!(
        "--database-url {pooler_url} --listen-url {} {}",
        project.url,
        crate::queue::NO_POLLING
    ));
    assert_eq!(run_command("enqueue probe {\"echo\":6} --wait"), "6");
    assert_eq!(direct.list_warnings().first(), None);
}

#[test]
fn eight_migrations_at_once_apply_once_although_one_is_killed() {
    let postgres = Postgres::shared();
    let project = Project::in_database(postgres, postgres.create_database(""));
    let (sql, (_pgbouncer, pooler_url)) = (&project.sql, start_pgbouncer(&project));
    let build_migrate_command = || project.build_command(&format!("migrate --database-url {pooler_url}"));
    // Stalls the first migration inside its transaction, while it holds the advisory lock.
    sql.fetch_rows(
        "create function stall() returns event_trigger language plpgsql as 'begin perform pg_sleep(1); end';
         create event trigger stall on ddl_command_end when tag in ('create schema') execute function stall()",
    );
    let killed_process = Process::spawn(&mut build_migrate_command());
    sql.wait_until(
        "exists (select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database())",
    );
    let outputs: Vec<String> = std::thread::scope(|scope| {
        let others: Vec<_> = (0..7).map(|_| scope.spawn(|| build_migrate_command().expect_success())).collect();
        drop(killed_process);
        others.into_iter().map(|other| other.join().unwrap()).collect()
    });
    assert_eq!(outputs.iter().filter(|output| output.starts_with("Applied")).count(), 1, "{outputs:?}");
    let locks =
        "pg_locks join pg_database on oid = database where locktype = 'advisory' and datname = current_database()";
    assert_eq!(sql.fetch_int(&format!("select count(*) from {locks}")), 0);
}

#[test]
fn handler_statements_work_through_the_pooler() {
    let project = crate::statements::create_notes_project("");
    let (_pgbouncer, pooler_url) = start_pgbouncer(&project);
    let _hosts = [0, 1].map(|_| project.start_host(&format!("--database-url {pooler_url}")));
    let rows = vec![json!({ "n": 1, "body": "x".repeat(100) }); 1000];
    let script = json!([
        { "catch": crate::statements::build_insert_action(-1) },
        { "execute": ["add_mine", rows] },
        { "step": ["read", [{ "query": ["mine", { "least": 2 }] }]] },
    ]);
    project.sql.enqueue_many("capabilities", script, 10, "tenant => 'acme', max_attempts => 1");
    project.sql.wait_until_all_finished();
    assert_eq!(
        (project.sql.count_jobs("succeeded"), project.sql.fetch_int("select count(*) from notes")),
        (10, 10_000)
    );
}
