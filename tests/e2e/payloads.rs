//! Args and results, on their way between Postgres and a handler.

use serde_json::json;

use crate::support::*;

#[test]
fn args_and_results_work_up_to_their_limit() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let long =
        sql.fetch_int("select wasmill.enqueue('probe', jsonb_build_object('length', repeat('x', 8388608 - 14)))");
    assert_eq!(sql.wait_for_result(long), 8_388_608 - 14);
    let result = sql.wait_for_result(sql.enqueue("probe", json!({ "result_bytes": 8_388_606 }), ""));
    assert_eq!(result.as_str().unwrap().len(), 8_388_606);
}

#[test]
fn each_job_of_a_mixed_batch_gets_its_own_args_and_result() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.fetch_rows(
        r#"select wasmill.enqueue('probe',
            case when n % 200 = 7 then '{"fail": "no"}'
            else jsonb_build_object('echo', e'\n",[\'\\' || repeat(md5(n::text), case n % 100 when 1 then 3000 when 2 then 30000 else 1 end)) end,
            max_attempts => case when n % 3 = 0 then 2 end, tenant => (n % 2)::text)
        from generate_series(1, 2000) as n"#,
    );
    let _host = project.start_host("");
    sql.wait_until_all_finished();
    let final_states = "select state, count(*) from wasmill.jobs where result is not distinct from args -> 'echo' group by 1 order by 1";
    assert_eq!(sql.fetch_rows(final_states), ["failed|10", "succeeded|1990"]);
}

#[test]
fn jobs_with_large_args_are_claimed_no_faster_than_the_cores_can_run_them() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.enqueue_many("probe", json!([{ "length": "x".repeat(600_000) }, { "spin_ms": 600_000 }]), 400, "");
    let host = project.start_debug_host("--concurrency 300 --memory-budget 16GiB");
    // The fetcher rechecks its capacity several times for each lease check.
    host.wait_for_events(LogEvent::LeasesChecked, 15);
    let cores = std::thread::available_parallelism().unwrap().get() as i64;
    let running_count = sql.count_jobs("running");
    assert!((1..=32 * cores).contains(&running_count), "{running_count} jobs are running");
}

#[test]
fn text_that_postgres_cannot_store_fails_only_its_own_job() {
    let postgres = Postgres::shared();
    let project =
        Project::in_database(postgres, postgres.create_database("template template0 encoding 'LATIN1'")).and_probe("");
    project.build_command("migrate").expect_success();
    let unstorable =
        ["not json", "\"\\u0000\"", "\"\\ud800\"", "1e999999", "1e-999999", "\"😀\"", &"[".repeat(100_000)];
    for (index, result) in unstorable.iter().enumerate() {
        project.deploy(&format!("bad{index}.wasm"), build_constant_guest(result));
    }
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.fetch_rows("begin");
    let nul = sql.enqueue("probe", json!("nul"), "");
    let enqueue_with_other_jobs = |index| {
        sql.enqueue_many("probe", json!("count"), 20, "");
        sql.enqueue(&format!("bad{index}"), json!({}), "")
    };
    let invalid_ids: Vec<i64> = (0..unstorable.len()).map(enqueue_with_other_jobs).collect();
    sql.fetch_rows("commit");
    sql.wait_until_all_finished();
    invalid_ids.iter().for_each(|id| assert_contains_all(&sql.wait_for_failure(*id), &["error|", " store"]));
    assert_eq!(sql.list_attempts(nul, "error, logs")[0], "a?b|before\\u{fffd}after\n");
    assert_eq!(sql.count_jobs("succeeded"), 20 * unstorable.len() as i64);
}
