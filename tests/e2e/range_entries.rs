//! Jobs that share a range entry behave like jobs that have one queue entry each.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::leases::build_claim_statement;
use crate::support::*;

/// Returns the ids in start order.
fn claim_job_ids(sql: &Sql, lease_id: i64, count: u32) -> Vec<i64> {
    let ids = sql.fetch_text(&format!(
        "select taken_id_list from ({}) as claim",
        build_claim_statement(lease_id, 600_000, 0, count)
    ));
    ids.lines().map(|id| id.parse().unwrap()).collect()
}

fn list_ready_by_pages(sql: &Sql) -> Vec<i64> {
    let (mut ids, mut before) = (Vec::new(), Value::Null);
    loop {
        let search = format!("select wasmill.find_jobs('ready', null, null, null, {before}, 37)");
        let mut page: Value = serde_json::from_str(&sql.fetch_text(&search)).unwrap();
        ids.extend(page["jobs"].as_array().unwrap().iter().map(|id| id.as_i64().unwrap()));
        before = page["next"].take();
        if before.is_null() {
            return ids.into_iter().rev().collect();
        }
    }
}

#[test]
fn any_mix_of_enqueues_claims_and_cancels_leaves_each_job_in_one_state() {
    let sql = &Project::empty().sql;
    let (mut random, mut states) = (fastrand::Rng::with_seed(8), BTreeMap::<i64, &str>::new());
    let list_ready_ids = |states: &BTreeMap<i64, &str>| -> Vec<i64> {
        states.iter().filter(|(_, state)| **state == "ready").map(|(id, _)| *id).collect()
    };
    for step in 1..=80 {
        let count = random.choice([1, 2, 15, 16, 63, 64, 65, 128, 150]).unwrap();
        match random.u8(..5) {
            0 | 1 => {
                sql.enqueue_many("probe", json!({}), count as usize, "");
                let first = states.len() as i64 + 1;
                states.extend((first..first + i64::from(count)).map(|id| (id, "ready")));
            }
            2 => {
                let oldest: Vec<i64> = list_ready_ids(&states).into_iter().take(count as usize).collect();
                assert_eq!(claim_job_ids(sql, step, count), oldest);
                states.extend(oldest.into_iter().map(|id| (id, "running")));
            }
            _ => {
                let ids = random.choose_multiple(list_ready_ids(&states), 3);
                sql.fetch_rows(&format!("select wasmill.cancel_jobs(array{ids:?}::bigint[])"));
                states.extend(ids.iter().map(|id| (*id, "cancelled")));
                let cancelled_count_query = format!(
                    "select count(*) from wasmill.jobs where state = 'cancelled' and id = any (array{ids:?}::bigint[])"
                );
                assert_eq!(sql.fetch_int(&cancelled_count_query), ids.len() as i64);
                sql.fetch_rows("select wasmill.process_cancellations()");
            }
        }
        let expected: Vec<String> = states.iter().map(|(id, state)| format!("{id}|{state}")).collect();
        assert_eq!(sql.fetch_rows("select id, state from wasmill.jobs order by id"), expected, "step {step}");
        assert_eq!(list_ready_by_pages(sql), list_ready_ids(&states));
        let counts = sql.fetch_text("select wasmill.get_overview() -> 'ready', wasmill.list_queues() -> 0 -> 'ready'");
        assert_eq!(counts, format!("{0}|{0}", list_ready_ids(&states).len()));
    }
    assert!(sql.fetch_int("select count(*) from wasmill.queue_entry where job_count > 1") > 0);
}

#[test]
fn a_range_entry_never_spans_an_id_of_another_producer() {
    let sql = &Project::empty().sql;
    let entries = sql.fetch_rows(
        "select * from wasmill.group_into_ranges(array(select generate_series(1::bigint, 150) except select 70 order by 1))",
    );
    let singles = (65..=129).filter(|id| *id != 70).map(|id| format!("{id}|1"));
    assert_eq!(entries, [vec!["1|64".into()], singles.collect(), vec!["130|21".into()]].concat());
}

#[test]
fn a_claim_locks_only_the_range_entries_that_it_uses_and_announces_what_it_leaves() {
    let project = Project::empty();
    let (sql, other) = (&project.sql, project.open_session());
    sql.enqueue_many("probe", json!({}), 640, "");
    other.fetch_rows("begin");
    assert_eq!(claim_job_ids(&other, 1, 70), Vec::from_iter(1..=70));
    assert_eq!(claim_job_ids(sql, 2, 64), Vec::from_iter(129..=192));
    // `cancel` would wait for the open claim, which a host never leaves open.
    sql.fetch_rows("insert into wasmill.cancel_request values (100, now())");
    assert_eq!(sql.fetch_text("select wasmill.process_cancellations()"), "idle");

    let snapshot = sql.fetch_text("select pg_current_snapshot()");
    other.fetch_rows("commit");
    let added = sql.fetch_text(&format!(
        "select partitions::jsonb from wasmill.list_added_partitions('{snapshot}', pg_current_snapshot())"
    ));
    assert_eq!(added, r#"[["default", "probe", 0, "", 71, 58]]"#);
    assert_eq!(claim_job_ids(sql, 3, 59), Vec::from_iter((71..=128).chain([193])));
    assert_eq!(sql.get_job(100, "state"), "cancelled");
    // A small claim splits the rest of a range into single entries.
    assert_eq!(sql.fetch_int("select count(*) from wasmill.queue_entry where job_id between 194 and 256"), 63);
}

#[test]
fn hosts_share_one_range_entry_of_slow_jobs_without_a_partition_scan() {
    let project = Project::with_probe("");
    let _hosts = [(); 4].map(|()| project.start_host("--concurrency 5 --fallback-interval 1h"));
    project.sql.enqueue_many("probe", json!({ "sleep_ms": 600_000 }), 20, "");
    project.sql.wait_until("count(*) = 20 from wasmill.jobs where state = 'running'");
}

#[test]
fn a_stale_range_entry_stops_slowing_the_list_of_ready_jobs() {
    let sql = &Project::empty().sql;
    sql.enqueue_many("unserved", json!({}), 64, "");
    sql.fetch_rows("update wasmill.queue_entry set ready_us = wasmill.to_epoch_us(now() - interval '11 minutes')");
    sql.enqueue_many("probe", json!({}), 20_000, "delay => '1 h'");
    sql.enqueue_many("probe", json!({}), 64, "");
    assert_eq!([(); 2].map(|()| sql.fetch_text("select wasmill.prune_jobs()")), ["more", "done"]);
    sql.fetch_rows("analyze");
    assert_eq!(sql.count_jobs("ready"), 128);
    assert_eq!(sql.fetch_rows("select job_id from wasmill.queue_entry where job_count > 1"), ["20065"]);
    assert!(sql.count_pages_read("select id from wasmill.jobs where state = 'ready'") < 2000);
}
