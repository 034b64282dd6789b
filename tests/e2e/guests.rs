//! What a guest can and cannot do.

use std::process::Command;

use serde_json::json;

use crate::support::*;

const FOREVER_MS: u64 = 3_600_000;

#[test]
fn each_limit_names_its_value_and_the_setting_that_raises_it() {
    let project = Project::with_probe("fuel = 300_000_000\nmemory = '32MiB'\ntimeout = '3s'\nmax_attempts = 1");
    let (sql, _host) = (&project.sql, project.start_host("--concurrency 2"));
    let (spin, allocate, sleep) =
        (json!({ "spin_ms": FOREVER_MS }), json!({ "allocate_mib": 40 }), json!({ "sleep_ms": FOREVER_MS }));
    for (args, options, expected) in [
        (&sleep, "timeout => '1 day'", "timeout|timed out: the limit is 3s. Raise `timeout` in probe.toml"),
        (
            &sleep,
            "timeout => '50 ms'",
            "timeout|timed out: the limit is 50ms. Raise the `timeout` that the job was enqueued with",
        ),
        (&spin, "fuel => 999999999999", "out_of_fuel|out of fuel: the limit is 300000000. Raise `fuel` in probe.toml"),
        (
            &spin,
            "fuel => 100000",
            "out_of_fuel|out of fuel: the limit is 100000. Raise the `fuel` that the job was enqueued with",
        ),
        (
            &allocate,
            "memory_bytes => 1000000000",
            "out_of_memory|out of memory: the limit is 32.0 MiB. Raise `memory` in probe.toml",
        ),
        (
            &allocate,
            "memory_bytes => 1024",
            "out_of_memory|out of memory: the limit is 1.0 KiB. Raise the `memory_bytes` that the job was enqueued with",
        ),
    ] {
        assert_eq!(sql.wait_for_failure(sql.enqueue("probe", args.clone(), options)), expected);
    }
    assert_eq!(
        sql.fetch_rows("select fuel from wasmill.attempts where outcome = 'out_of_fuel' order by job_id"),
        ["300000000", "100000"]
    );
    let fits = sql.enqueue("probe", json!({ "allocate_mib": 20 }), "");
    sql.wait_for_result(fits);
    assert_eq!(sql.list_attempts(fits, "memory_bytes >> 20 between 20 and 22"), ["t"]);
}

#[test]
fn a_panic_shows_its_message_and_a_readable_backtrace() {
    let project = Project::with_probe("max_attempts = 1");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let failure = sql.wait_for_failure(sql.enqueue(
        "probe",
        json!([{ "print_lines": 20_000 }, { "panic": "out of cheese" }]),
        "",
    ));
    assert_contains_all(
        &failure,
        &["trap|panicked at ", "probe/src/lib.rs:", "out of cheese\nbacktrace:\n  probe::panic_with_message\n"],
    );
    assert_contains_all(
        &sql.wait_for_failure(sql.enqueue("probe", json!("recurse"), "")),
        &["trap|", "probe::recurse"],
    );
}

#[test]
fn logs_are_truncated_in_the_middle_and_marked() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let id = sql.enqueue("probe", json!({ "print_lines": 100_000 }), "");
    sql.wait_for_result(id);
    let logs = sql.list_attempts(id, "logs").remove(0);
    assert!(logs.len() <= 65_536 && logs.starts_with("line 0\n") && logs.ends_with("line 99999\n"));
    assert_contains_all(&logs, &[" bytes truncated]"]);
}

#[test]
fn every_job_gets_a_fresh_sandbox_with_no_access_to_the_host() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host("--concurrency 1"));
    sql.enqueue_many("probe", json!("count"), 200, "");
    sql.wait_until_all_finished();
    assert_eq!(sql.fetch_rows("select distinct result from wasmill.jobs"), ["1"]);
    assert_eq!(
        sql.wait_for_result(sql.enqueue("probe", json!("list_host_access"), "")),
        json!({ "environment": [], "directories": 0, "socket": false })
    );
    let random = || sql.wait_for_result(sql.enqueue("probe", json!({ "random_bytes": 16 }), ""));
    assert_ne!(random(), random());
}

#[test]
fn sleeping_guests_hold_no_thread() {
    let project = Project::with_probe("");
    let (sql, host) = (&project.sql, project.start_host(""));
    sql.enqueue_many("probe", json!({ "sleep_ms": FOREVER_MS }), 600, "");
    sql.wait_until("count(*) = 600 from wasmill.jobs where state = 'running'");
    let cores = std::thread::available_parallelism().unwrap().get();
    assert!(std::fs::read_dir(host.get_proc_path("task")).unwrap().count() < cores + 16);
    sql.wait_for_result(sql.enqueue("probe", json!("count"), ""));
}

#[test]
fn spinning_guests_starve_neither_heartbeats_nor_timeouts_nor_short_jobs_nor_shutdown() {
    let project = Project::with_probe("");
    project.deploy("short.wasm", build_constant_guest("1"));
    project.deploy(
        "filling.wasm",
        build_wat_guest("1", "", "(loop (memory.fill (i32.const 0) (i32.const 0) (i32.const 262144)) br 0)"),
    );
    let (sql, host) = (&project.sql, project.start_host("--lease 4s --shutdown-grace 100ms"));
    let cores = std::thread::available_parallelism().unwrap().get();
    sql.enqueue_many("probe", json!({ "spin_ms": FOREVER_MS }), 200, "");
    sql.wait_until(&format!("count(*) > {cores} from wasmill.jobs where state = 'running'"));

    assert_contains_all(
        &sql.wait_for_failure(sql.enqueue("filling", json!({}), "timeout => '5 s', max_attempts => 1")),
        &["timeout|"],
    );
    sql.wait_for_result(sql.enqueue("short", json!({}), ""));
    assert!(sql.count_jobs("running") <= 17 * cores as i64, "the host took more than it can compute");
    host.stop();
    assert_eq!(
        sql.fetch_rows("select distinct outcome from wasmill.attempts order by 1"),
        ["ok", "released", "timeout"]
    );
    assert_eq!(sql.fetch_text("select bool_and(fuel > 0) from wasmill.attempts where outcome = 'timeout'"), "t");
}

#[test]
fn the_memory_limit_covers_all_memories_and_tables_together() {
    let project = Project::empty();
    project.deploy(
        "memories.wasm",
        build_wat_guest("1", &"(memory 768)".repeat(3), "(drop (memory.grow (i32.const 764)))"),
    );
    let grow = "(drop (table.grow 0 (ref.null func) (i32.const 150000)))";
    project.deploy("table.wasm", build_wat_guest("1", "(table 0 funcref)", grow));
    project.deploy("memories.toml", "memory = '64MiB'");
    project.deploy("table.toml", "memory = '1MiB'");
    let (sql, _host) = (&project.sql, project.start_host(""));
    for kind in ["memories", "table"] {
        assert_contains_all(
            &sql.wait_for_failure(sql.enqueue(kind, json!({}), "max_attempts => 1")),
            &["out_of_memory|"],
        );
    }
}

#[test]
fn huge_requests_fail_the_job_and_keep_the_hosts_memory_low() {
    let project = Project::with_probe("max_attempts = 1");
    let (sql, host) = (&project.sql, project.start_host(""));
    for (args, expected) in [
        (json!({ "result_bytes": 20_000_000 }), "over the limit of 8 MiB"),
        (json!({ "random_bytes": 4_000_000_000u64 }), "trap|"),
        (json!({ "handles": 1_000_000 }), "trap|"),
    ] {
        assert_contains_all(&sql.wait_for_failure(sql.enqueue("probe", args, "")), &[expected]);
    }
    assert!(host.get_memory_mib("VmHWM") < 256.0);
}

#[test]
fn a_full_memory_budget_uses_no_attempts() {
    let project = Project::with_probe("max_attempts = 1");
    let (sql, _host) = (&project.sql, project.start_host("--memory-budget 100MiB"));
    sql.enqueue_many("probe", json!([{ "sleep_ms": 100 }, { "allocate_mib": 40 }, { "sleep_ms": 100 }]), 6, "");
    sql.wait_until_all_finished();
    assert_eq!(sql.count_jobs("succeeded"), 6);
    assert_eq!(sql.fetch_rows("select distinct outcome from wasmill.attempts order by 1"), ["ok", "released"]);
    let too_large = sql.wait_for_failure(sql.enqueue("probe", json!({ "allocate_mib": 200 }), ""));
    assert_contains_all(&too_large, &["out_of_memory|", "100.0 MiB", "--memory-budget"]);
}

#[test]
fn a_host_runs_where_address_space_is_limited() {
    let project = Project::with_probe("");
    let mut limited = project.configure_command(remove_inherited_settings(Command::new("sh")));
    let host =
        spawn_ready_host(limited.args(["-c", "ulimit -v 8000000; exec \"$0\" run", env!("CARGO_BIN_EXE_wasmill")]));
    project.sql.enqueue_many("probe", json!([{ "allocate_mib": 30 }, { "sleep_ms": 50 }]), 20, "");
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.fetch_rows("select distinct outcome from wasmill.attempts"), ["ok"]);
    assert_contains_all(&host.read_log(), &["cannot reserve address space"]);
}

#[test]
fn the_sdk_links_only_what_a_handler_uses() {
    let hello = String::from_utf8_lossy(&build_guest("hello")).into_owned();
    assert!(!hello.contains("wasi:") && !hello.contains("wasmill:job/context"));
}
