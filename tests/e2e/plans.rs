//! Queries stay cheap under stale statistics, old snapshots and large tables.

use serde_json::json;

use crate::leases::build_claim_statement;
use crate::support::*;

#[test]
fn concurrency_holds_under_stale_statistics() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host("--concurrency 2"));
    sql.enqueue("nobody", json!({}), "");
    sql.fetch_rows("analyze");
    sql.enqueue_many("probe", json!({ "sleep_ms": 30 }), 1000, "");
    let count_succeeded = || {
        // A finished job stays `running` until its outcome is recorded, so the view may show twice the slots.
        assert!(sql.count_jobs("running") <= 6);
        sql.count_jobs("succeeded")
    };
    wait_until("60 jobs to succeed", count_succeeded, |count| *count >= 60);
    assert_eq!(sql.get_peak_concurrency("true"), 2);
}

#[test]
fn plans_made_on_empty_tables_stay_cheap_with_a_million_jobs() {
    let project = Project::empty();
    let sql = &project.sql;
    sql.fetch_rows("vacuum analyze");
    let count_pages_of_cycle = |lease_id: i64| {
        let first = sql.fetch_int("select min(job_id) from wasmill.queue_entry");
        let complete = format!(
            "select wasmill.complete_jobs(array_agg({lease_id}::bigint), array_agg(id), array_agg(1), array_agg('ok'::wasmill.outcome),
                array_agg('succeeded'::text), '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', array_agg(id), array_agg(id))
             from generate_series({first}::bigint, {first} + 99) as id"
        );
        [build_claim_statement(lease_id, 60_000, first, 100), complete, "select wasmill.scan_partitions()".into()]
            .map(|query| sql.count_pages_read(&query))
    };
    // Enough for indexes of two levels. A million jobs need three.
    sql.enqueue_many("probe", json!({}), 1000, "");
    count_pages_of_cycle(1);
    let small = count_pages_of_cycle(2);
    sql.enqueue_many("probe", json!({}), 1_000_000, "");
    let large = count_pages_of_cycle(3);
    assert!(small.iter().zip(large).all(|(small, large)| large < small * 2 + 20), "{small:?} grew to {large:?}");
    assert_eq!(sql.count_jobs("succeeded"), 300);
}

#[test]
fn plans_made_on_empty_tables_never_read_through_the_history() {
    let project = Project::with_probe("");
    let sql = project.open_session();
    sql.fetch_rows("alter table wasmill.job set (autovacuum_enabled = off); alter table wasmill.attempt set (autovacuum_enabled = off)");
    sql.fetch_rows("vacuum analyze");
    sql.fetch_rows("select wasmill.set_limit('limit_key', '*', 1)");
    let host = project.start_host("");
    let use_every_feature = || {
        let after = format!("after => array[{}]", sql.enqueue("probe", json!("count"), "unique_key => 'k'"));
        for options in ["order_key => 'k'", "limit_key => 'k'", "delay => '50 ms'", &after] {
            sql.enqueue_many("probe", json!("count"), 3, options);
        }
        let cancelled = sql.enqueue("probe", json!("count"), "delay => '1 h'");
        sql.fetch_rows(&format!("select wasmill.cancel({cancelled}), wasmill.retry({cancelled})"));
        sql.wait_until(
            "not exists (select from wasmill.queue_entry union all select from wasmill.lease
            union all select from wasmill.waiting_job union all select from wasmill.scheduled_job)",
        );
    };
    use_every_feature();
    sql.fetch_rows(
        "insert into wasmill.job select -n, now(), now(), 0, 'probe', 'default', '', '{}' from generate_series(1, 50000) as n;
         insert into wasmill.attempt (job_id, attempt, finished_at, charged, final_state)
         select -n, 1, now(), false, 'succeeded' from generate_series(1, 50000) as n",
    );
    use_every_feature();

    // A session reports what it has read when it ends.
    host.stop();
    drop(sql);
    project.sql.wait_until("count(*) = 1 from pg_stat_activity where datname = current_database()");
    let indexes = "from pg_stat_user_indexes where relname in ('job', 'attempt')";
    let read = project.sql.fetch_int(&format!("select sum(idx_tup_read) {indexes}"));
    assert!(
        (1..25_000).contains(&read),
        "{}",
        project.sql.fetch_text(&format!("select indexrelname, idx_tup_read {indexes}"))
    );
}

#[test]
fn an_open_snapshot_loses_nothing_slows_no_claim_and_is_named_by_doctor() {
    let project = Project::with_probe("");
    let (sql, snapshot_holder) = (&project.sql, project.open_session());
    snapshot_holder
        .fetch_rows("set application_name = 'forgotten report'; begin isolation level repeatable read; select 1");
    sql.enqueue_many("probe", json!("count"), 30_000, "");
    let host = project.start_host("");
    (0..1100).for_each(|_| _ = sql.enqueue("probe", json!("count"), ""));
    sql.wait_until_all_finished();
    assert_eq!(sql.count_jobs("succeeded"), 31_100);
    assert_contains_all(
        &project.build_command("doctor").expect_success(),
        &["forgotten report", "has held a snapshot"],
    );
    host.stop();

    sql.enqueue_many("probe", json!("count"), 20, "");
    sql.fetch_rows(&build_claim_statement(1, 60_000, 31_101, 10));
    assert!(sql.count_pages_read(&build_claim_statement(2, 60_000, 31_111, 10)) < 250);
}

#[test]
fn lookups_and_filters_on_the_view_read_few_pages() {
    let project = Project::empty();
    let sql = &project.sql;
    sql.enqueue_many("idle", json!({}), 50_000, "");
    sql.fetch_rows("create table mine as select 25000::bigint as job_id; analyze");
    for query in [
        "select * from wasmill.jobs where id = 25000",
        "select * from mine join wasmill.jobs on id = job_id",
        "select * from wasmill.jobs order by id desc limit 5",
        "select * from wasmill.jobs where state = 'failed'",
    ] {
        assert!(sql.count_pages_read(query) < 100, "{}", sql.fetch_text(&format!("explain {query}")));
    }
}

#[test]
fn a_page_of_jobs_reads_few_pages_with_or_without_statistics() {
    let sql = &Project::empty().sql;
    sql.fetch_rows("alter table wasmill.job set (autovacuum_enabled = off)");
    sql.enqueue_many("idle", json!({}), 300_000, "");
    let ids = Vec::from_iter(1000..1020);
    for statistics in ["select", "analyze wasmill.job, wasmill.queue_entry", "analyze"] {
        sql.fetch_rows(statistics);
        for query in [
            "select wasmill.list_jobs(null, null, null, null, null, 100)".into(),
            "select wasmill.list_jobs('ready', 'idle', null, null, 5000, 100)".into(),
            format!("select * from wasmill.jobs where id = any (array{ids:?})"),
        ] {
            sql.fetch_rows(&query);
            let pages = sql.count_pages_read(&query);
            assert!(pages < 10_000, "{pages} pages for {query}, after {statistics}");
        }
    }
}
